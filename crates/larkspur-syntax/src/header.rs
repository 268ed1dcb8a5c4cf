//! Reads how a function was declared, long after it was compiled. Compiled code then need keep none of that.

use bstr::ByteSlice;

use crate::lexer::{Lexer, Token};
use crate::{Bump, Dialect, Pos, Source};

/// The start of a `def` or a `lambda`, as text. Comments are left out, and white space is a single space.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The parameters, in the order of the source.
    pub parameters: Vec<HeaderParameter>,
    /// The annotation after `->`.
    pub returns: Option<String>,
    /// The value of the string that the body starts with.
    pub docstring: Option<String>,
}

/// One parameter in a [`Header`].
#[derive(Debug, PartialEq, Eq)]
pub struct HeaderParameter {
    /// The name, after any stars. A bare `*` has no more.
    pub name: String,
    /// The annotation after `:`.
    pub annotation: Option<String>,
    /// The expression after `=`.
    pub default: Option<String>,
}

impl Header {
    /// The header whose keyword is at `pos`, in a file that has parsed. It takes time in proportion to its own length.
    pub fn at(source: &Source, pos: Pos, dialect: Dialect) -> Self {
        let arena = Bump::new();
        let mut lexer = Lexer::new(source.text(), pos.0 as usize, &arena, dialect);
        lexer.scan();
        if lexer.token == Token::Lambda {
            // It may be inside brackets, where a line end is white space.
            lexer.brackets.push(pos);
            return Header { parameters: parameters(&mut lexer, false), ..Header::default() };
        }
        while !matches!(lexer.token, Token::OpenParen | Token::End | Token::Error) {
            lexer.scan();
        }
        let parameters = parameters(&mut lexer, true);
        lexer.scan();
        let returns = (lexer.token == Token::Arrow).then(|| next_part(&mut lexer));
        Header { parameters, returns, docstring: docstring(&mut lexer) }
    }
}

/// Reads from the token before the first parameter to the one after the last.
fn parameters(lexer: &mut Lexer<'_>, may_be_annotated: bool) -> Vec<HeaderParameter> {
    let mut parameters = Vec::new();
    loop {
        let name = next_part(lexer).replace(' ', "");
        let annotation = (may_be_annotated && lexer.token == Token::Colon).then(|| next_part(lexer));
        let default = (lexer.token == Token::Equals).then(|| next_part(lexer));
        if !name.is_empty() {
            parameters.push(HeaderParameter { name, annotation, default });
        }
        if lexer.token != Token::Comma {
            return parameters;
        }
    }
}

/// The text after the current token, up to the next `,`, `:`, `=` or `)` that is not within a part of it.
fn next_part(lexer: &mut Lexer<'_>) -> String {
    let (depth, mut open_lambdas, mut text) = (lexer.brackets.len(), 0, String::new());
    loop {
        let (previous, previous_end) = (lexer.token, lexer.offset);
        lexer.scan();
        match lexer.token {
            Token::Newline | Token::End | Token::Error => return text,
            _ if lexer.brackets.len() < depth => return text,
            _ if lexer.brackets.len() > depth => {}
            Token::Lambda => open_lambdas += 1,
            Token::Comma | Token::Colon | Token::Equals if open_lambdas == 0 => return text,
            Token::Colon => open_lambdas -= 1,
            _ => {}
        }
        let hugs_bracket = matches!(previous, Token::OpenParen | Token::OpenBracket | Token::OpenBrace)
            || matches!(lexer.token, Token::CloseParen | Token::CloseBracket | Token::CloseBrace);
        if lexer.start > previous_end && !text.is_empty() && !hugs_bracket {
            text.push(' ');
        }
        text.push_str(&lexer.spelling().to_str_lossy());
    }
}

/// The first statement after the colon that the lexer is at, if that is a string and no more.
fn docstring(lexer: &mut Lexer<'_>) -> Option<String> {
    lexer.scan();
    if lexer.token == Token::Newline {
        lexer.start_line();
        lexer.scan();
    }
    while lexer.token == Token::OpenParen {
        lexer.scan();
    }
    let text = (lexer.token == Token::String).then(|| lexer.symbols.bytes(lexer.symbol).to_str_lossy().into_owned())?;
    lexer.scan();
    while lexer.token == Token::CloseParen {
        lexer.scan();
    }
    matches!(lexer.token, Token::Newline | Token::Semicolon).then_some(text)
}
