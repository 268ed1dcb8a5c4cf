//! The wording of syntax errors, with advice for habits that come from Python and elsewhere.

use super::Parser;
use crate::diagnostic::quote;
use crate::lexer::{Failed, Token};
use crate::{BinaryOp, Diagnostic, MAX_NESTING, Pos};

impl Parser<'_> {
    #[cold]
    pub(super) fn fail(&mut self, pos: Pos, message: &str) -> Failed {
        self.lexer.fail(Diagnostic::new(pos, message))
    }

    #[cold]
    pub(super) fn fail_with_help(&mut self, pos: Pos, message: &str, help: &str) -> Failed {
        self.lexer.fail(Diagnostic::new(pos, message).with_help(help))
    }

    /// Refuses the current token, which starts a feature that the dialect lacks.
    #[cold]
    pub(super) fn not_in_dialect(&mut self, feature: &str) -> Failed {
        self.fail(self.lexer.pos(), &format!("this dialect does not allow {feature}"))
    }

    #[cold]
    pub(super) fn too_deep(&mut self) -> Failed {
        self.fail(self.lexer.pos(), &format!("the code is nested more than {MAX_NESTING} levels deep"))
    }

    #[cold]
    pub(super) fn expected_one_of(&mut self, tokens: &[Token]) -> Failed {
        let spellings: Vec<_> = tokens.iter().map(|token| quote(token.spelling())).collect();
        match &spellings[..] {
            [others @ .., last] if !others.is_empty() => self.expected(&format!("{} or {last}", others.join(", "))),
            only => self.expected(&only.concat()),
        }
    }

    /// Refuses the current token.
    #[cold]
    pub(super) fn expected(&mut self, wanted: &str) -> Failed {
        let spelling = self.lexer.spelling();
        let found = match self.lexer.token {
            Token::Error => return Failed,
            Token::End if let Some(&open) = self.lexer.brackets.last() => {
                self.lexer.incomplete = true;
                let bracket = self.lexer.text[open.0 as usize] as char;
                return self.fail(open, &format!("this `{bracket}` is never closed"));
            }
            Token::Indent => return self.fail(self.lexer.pos(), "unexpected indentation"),
            Token::End => "the end of the file".to_owned(),
            Token::Newline => "the end of the line".to_owned(),
            Token::Outdent => "the end of the block".to_owned(),
            Token::String | Token::FString => "a string".to_owned(),
            Token::Reserved => format!("the reserved word {}", quote(spelling)),
            _ => quote(spelling),
        };
        let mut error = Diagnostic::new(self.lexer.pos(), format!("expected {wanted}, found {found}"));
        error.help = self.advice().map(str::to_owned).or_else(|| self.open_bracket_advice());
        self.lexer.fail(error)
    }

    fn advice(&self) -> Option<&'static str> {
        let before = self.lexer.text[..self.lexer.start].trim_ascii_end();
        Some(match (self.lexer.token, self.lexer.spelling()) {
            (Token::Reserved, b"import" | b"from") => "use `load(\"file\", \"name\")` to take names from another file",
            (Token::Reserved, b"is") => "use `==` or `!=`",
            (Token::Reserved, b"class") => "Starlark has no classes; use functions with a `struct` or dict",
            (Token::Reserved, b"try" | b"except" | b"finally") => "Starlark cannot catch errors",
            (Token::Reserved, b"raise" | b"assert") => "use `fail(message)` to stop with an error",
            (Token::Reserved, b"del") => "use the `pop` method to remove an element",
            (Token::Reserved, b"global" | b"nonlocal") => "a function cannot assign to a variable outside itself",
            (Token::Reserved, b"yield") => "Starlark has no generators; return a list",
            (Token::StarStar, _) if !matches!(before.last(), Some(b'{' | b',')) => "Starlark has no power operator",
            (Token::Bang, _) => "use `not`",
            (Token::Binary(BinaryOp::And), _) if before.ends_with(b"&") => "use `and`",
            (Token::Binary(BinaryOp::Or), _) if before.ends_with(b"|") => "use `or`",
            (Token::Binary(BinaryOp::FloorDiv), _) => "a comment starts with `#`",
            (Token::For, _)
                if self.lexer.brackets.last().is_some_and(|open| self.lexer.text[open.0 as usize] == b'(') =>
            {
                "Starlark has no generator expressions; use a list comprehension"
            }
            (Token::If, _) if before.ends_with(b"else") => "use `elif`",
            (Token::String | Token::FString, _) if matches!(before.last(), Some(b'"' | b'\'')) => {
                "put `,` between strings to separate them, or `+` to join them"
            }
            _ => return None,
        })
    }

    /// A bracket that is left open shows up as an error on some later line.
    fn open_bracket_advice(&self) -> Option<String> {
        let open = *self.lexer.brackets.last()?;
        self.lexer.text[open.0 as usize..self.lexer.start].contains(&b'\n').then(|| self.lexer.still_open(open))
    }
}
