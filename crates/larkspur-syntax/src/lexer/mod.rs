//! Text to tokens, one at a time, as the parser asks for them.
//!
//! The lexer holds the current token and its value, and allocates only for a string with escapes. Advancing
//! cannot fail: bad text becomes [`Token::Error`], which no rule of the grammar accepts.

mod number;
mod string;
mod token;

use bstr::ByteSlice;

pub(crate) use self::string::Quoted;
pub(crate) use self::token::Token;
use crate::ast::Expr;
use crate::{BinaryOp, Bump, CompareOp, Diagnostic, Dialect, Pos, Symbol, Symbols};

/// Says that an error has been left in [`Lexer::error`].
pub(crate) struct Failed;

/// The ASCII bytes that may continue a name.
static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

pub(crate) struct Lexer<'a> {
    pub token: Token,
    /// Where the token starts.
    pub start: usize,
    /// Where it ends.
    pub offset: usize,
    /// The value of a `Name` or `String`.
    pub symbol: Symbol,
    /// The value of a `Literal`.
    pub literal: Expr<'a>,
    /// The contents of an `FString`.
    pub quoted: Quoted,

    /// The file, up to the end of the f-string while one of its fields is read.
    pub text: &'a [u8],
    pub arena: &'a Bump,
    pub dialect: Dialect,
    pub symbols: Symbols<'a>,
    /// The first error.
    pub error: Option<Diagnostic>,
    /// Whether more lines could mend that error.
    pub incomplete: bool,
    /// Where each open bracket is.
    pub brackets: Vec<Pos>,
    /// The white space before the current statement.
    indentation: &'a [u8],
    /// The width of each open block's indentation.
    blocks: Vec<usize>,
    at_line_start: bool,
}

impl<'a> Lexer<'a> {
    /// Makes a lexer that is just before its first token, at `offset`.
    pub fn new(text: &'a [u8], offset: usize, arena: &'a Bump, dialect: Dialect) -> Self {
        Self {
            token: Token::Newline,
            start: offset,
            offset,
            symbol: Symbol::default(),
            literal: Expr::Int(Pos(0), 0),
            quoted: Quoted::default(),
            text,
            arena,
            dialect,
            symbols: Symbols::with_capacity((text.len() / 32).min(1 << 12)),
            error: None,
            incomplete: false,
            brackets: Vec::new(),
            indentation: b"",
            blocks: Vec::new(),
            at_line_start: true,
        }
    }

    /// The length of the token that `text` starts with, or of its first character if that starts none.
    pub fn token_len(text: &[u8]) -> usize {
        let arena = Bump::new();
        let mut lexer = Lexer::new(text, 0, &arena, Dialect { raw_bytes: true, ..Dialect::DEFAULT });
        match lexer.scan() {
            token if lexer.start > 0 || matches!(token, Token::Error | Token::Newline) => bstr::decode_utf8(text).1,
            _ => lexer.offset,
        }
    }

    /// Where the token is.
    #[inline(always)]
    pub fn pos(&self) -> Pos {
        Pos(self.start as u32)
    }

    /// The token as it is written.
    pub fn spelling(&self) -> &'a [u8] {
        &self.text[self.start..self.offset]
    }

    /// Moves to the next token.
    #[inline(never)]
    pub fn advance(&mut self) {
        self.token = if self.at_line_start { self.start_line() } else { self.scan() };
    }

    /// Whether a byte comes directly after the token.
    #[inline(always)]
    pub fn next_is(&self, byte: u8) -> bool {
        self.byte(self.offset) == byte
    }

    /// Whether the next token is `=`. This is for use inside brackets, where a line end is white space.
    #[inline(always)]
    pub fn next_is_equals(&self) -> bool {
        let mut at = self.offset;
        loop {
            match self.byte(at) {
                b'=' => return self.byte(at + 1) != b'=',
                b' ' | b'\t' | b'\r' | b'\n' => at += 1,
                b'\\' if matches!(self.byte(at + 1), b'\r' | b'\n') => at += 1,
                b'#' => at = self.line_end(at),
                _ => return false,
            }
        }
    }

    /// Says where an open bracket is.
    pub fn still_open(&self, Pos(open): Pos) -> String {
        let (before, rest) = self.text.split_at(open as usize);
        format!("the `{}` on line {} is still open", rest[0] as char, memchr::memchr_iter(b'\n', before).count() + 1)
    }

    /// Records an error, unless there is one already.
    #[cold]
    pub fn fail(&mut self, error: Diagnostic) -> Failed {
        self.error.get_or_insert(error);
        Failed
    }

    #[cold]
    fn reject(&mut self, error: Diagnostic) -> Token {
        self.fail(error);
        Token::Error
    }

    /// The byte at an offset, or 0 past the end.
    #[inline(always)]
    fn byte(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn skip(&self, mut offset: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while self.text.get(offset).is_some_and(|&byte| wanted(byte)) {
            offset += 1;
        }
        offset
    }

    /// Skips spaces eight at a time, as indentation comes in runs.
    #[inline(always)]
    fn skip_spaces(&self, mut offset: usize) -> usize {
        while let Some(&word) = self.text[offset..].first_chunk() {
            let others = u64::from_le_bytes(word) ^ u64::from_le_bytes([b' '; 8]);
            if others != 0 {
                return offset + others.trailing_zeros() as usize / 8;
            }
            offset += 8;
        }
        self.skip(offset, |byte| byte == b' ')
    }

    fn line_end(&self, offset: usize) -> usize {
        memchr::memchr(b'\n', &self.text[offset..]).map_or(self.text.len(), |len| offset + len)
    }

    /// Passes over blank lines, then opens or closes one block if the indentation calls for it.
    #[inline(never)]
    fn start_line(&mut self) -> Token {
        // After an `Outdent` the line has been measured, and may close more blocks.
        if self.token != Token::Outdent
            && let Err(Failed) = self.measure_indentation()
        {
            return Token::Error;
        }
        let (width, open) = (self.indentation.len(), self.blocks.last().copied().unwrap_or(0));
        if width < open {
            self.blocks.pop();
            return Token::Outdent;
        }
        self.at_line_start = false;
        if width == open {
            self.scan()
        } else if self.token == Token::Outdent {
            self.reject(Diagnostic::new(self.pos(), "this line's indentation matches no outer block"))
        } else {
            self.blocks.push(width);
            Token::Indent
        }
    }

    fn measure_indentation(&mut self) -> Result<(), Failed> {
        let mut line = self.offset;
        let (indentation, spaces) = loop {
            let spaces = self.skip_spaces(line);
            let end = self.skip(spaces, |byte| matches!(byte, b' ' | b'\t'));
            self.offset = self.skip(end, |byte| matches!(byte, b' ' | b'\t' | b'\r'));
            match self.text.get(self.offset) {
                Some(b'\n') => line = self.offset + 1,
                Some(b'#') => line = self.line_end(self.offset),
                Some(_) => break (&self.text[line..end], spaces - line),
                None => break (&b""[..], 0),
            }
        };
        self.start = self.offset;
        if spaces < indentation.len() && !self.dialect.tab_indentation {
            let error = Diagnostic::new(Pos((line + spaces) as u32), "this dialect does not allow tabs in indentation");
            return Err(self.fail(error.with_help("indent with spaces")));
        }
        // Unless one indentation extends the other, which is deeper depends on the width of a tab.
        let shared = indentation.len().min(self.indentation.len());
        if self.dialect.tab_indentation && indentation[..shared] != self.indentation[..shared] {
            let error = Diagnostic::new(self.pos(), "indentation mixes tabs and spaces ambiguously");
            return Err(self.fail(error.with_help("indent this line with the same characters as the lines above it")));
        }
        self.indentation = indentation;
        Ok(())
    }

    #[inline(always)]
    fn scan(&mut self) -> Token {
        let mut start = self.offset;
        loop {
            start += usize::from(self.byte(start) == b' ');
            self.start = start;
            let Some(&byte) = self.text.get(start) else { return self.end() };
            self.offset = start + 1;
            start = match byte {
                b' ' | b'\t' | b'\r' => start + 1,
                b'\n' if !self.brackets.is_empty() => self.skip_spaces(start + 1),
                b'\n' => {
                    self.start -= usize::from(self.byte(start.wrapping_sub(1)) == b'\r');
                    self.at_line_start = true;
                    return Token::Newline;
                }
                b'#' => self.line_end(start),
                b'\\' => match self.continue_line() {
                    Ok(next) => next,
                    Err(Failed) => return Token::Error,
                },
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => return self.word(),
                b'"' | b'\'' => return self.plain_string(byte),
                b'0'..=b'9' => return self.number(),
                b',' => return Token::Comma,
                b':' => return Token::Colon,
                b';' => return Token::Semicolon,
                b'~' => return Token::Tilde,
                b'(' => return self.open(Token::OpenParen),
                b'[' => return self.open(Token::OpenBracket),
                b'{' => return self.open(Token::OpenBrace),
                b')' => return self.close(Token::CloseParen),
                b']' => return self.close(Token::CloseBracket),
                b'}' => return self.close(Token::CloseBrace),
                b'=' => return if self.eat(b'=') { Token::Compare(CompareOp::Eq) } else { Token::Equals },
                b'.' => return self.dot(),
                _ => return self.operator(byte),
            };
        }
    }

    fn end(&mut self) -> Token {
        self.offset = self.start;
        if self.brackets.is_empty() && !matches!(self.token, Token::Newline | Token::Outdent | Token::End) {
            self.at_line_start = true;
            return Token::Newline;
        }
        Token::End
    }

    /// Gives the start of the line after a backslash.
    #[cold]
    fn continue_line(&mut self) -> Result<usize, Failed> {
        self.eat(b'\r');
        let ends_line = self.eat(b'\n');
        if self.offset == self.text.len() {
            self.incomplete = true;
            return Err(self.fail(Diagnostic::new(self.pos(), "the file ends after a backslash")));
        }
        if !ends_line {
            return Err(self.fail(Diagnostic::new(self.pos(), "a backslash outside a string must end its line")));
        }
        Ok(self.offset)
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.next_is(byte);
        self.offset += usize::from(found);
        found
    }

    #[inline(always)]
    fn open(&mut self, token: Token) -> Token {
        self.brackets.push(self.pos());
        token
    }

    #[inline(always)]
    fn close(&mut self, token: Token) -> Token {
        match self.brackets.pop() {
            // In ASCII, each closing bracket is one or two after its opening one.
            Some(open) if matches!(self.byte(self.start).wrapping_sub(self.byte(open.0 as usize)), 1 | 2) => token,
            open => self.unmatched(open),
        }
    }

    #[cold]
    fn unmatched(&mut self, open: Option<Pos>) -> Token {
        let mut error = Diagnostic::new(self.pos(), format!("unmatched `{}`", self.spelling().as_bstr()));
        error.help = open.map(|open| self.still_open(open));
        self.reject(error)
    }

    fn dot(&mut self) -> Token {
        match self.text[self.offset..] {
            [b'0'..=b'9', ..] => self.number(),
            [b'.', b'.', ..] => {
                self.offset += 2;
                Token::Ellipsis
            }
            _ => Token::Dot,
        }
    }

    #[inline(never)]
    fn operator(&mut self, byte: u8) -> Token {
        let op = match byte {
            b'-' if self.eat(b'>') => return Token::Arrow,
            b'*' if self.eat(b'*') => return Token::StarStar,
            b'/' if self.eat(b'/') => BinaryOp::FloorDiv,
            b'<' if self.eat(b'<') => BinaryOp::Shl,
            b'>' if self.eat(b'>') => BinaryOp::Shr,
            b'<' => return Token::Compare(if self.eat(b'=') { CompareOp::Le } else { CompareOp::Lt }),
            b'>' => return Token::Compare(if self.eat(b'=') { CompareOp::Ge } else { CompareOp::Gt }),
            b'!' => return if self.eat(b'=') { Token::Compare(CompareOp::Ne) } else { Token::Bang },
            b'+' => BinaryOp::Add,
            b'-' => BinaryOp::Sub,
            b'*' => BinaryOp::Mul,
            b'/' => BinaryOp::Div,
            b'%' => BinaryOp::Mod,
            b'&' => BinaryOp::And,
            b'|' => BinaryOp::Or,
            b'^' => BinaryOp::Xor,
            _ => return self.other_character(),
        };
        if self.eat(b'=') { Token::Augmented(op) } else { Token::Binary(op) }
    }

    #[cold]
    fn other_character(&mut self) -> Token {
        let message = match bstr::decode_utf8(&self.text[self.start..]).0 {
            Some(letter) if letter.is_alphabetic() => return self.unicode_word(),
            Some(other) if other.is_ascii_graphic() => format!("unexpected character `{other}`"),
            Some(other) => format!("unexpected character {other:?} (U+{:04X})", other as u32),
            None => format!("unexpected byte 0x{:02x}", self.byte(self.start)),
        };
        self.reject(Diagnostic::new(self.pos(), message))
    }

    /// Reads a name or keyword, or a string with a prefix.
    #[inline(never)]
    fn word(&mut self) -> Token {
        let end = self.skip(self.offset, |byte| IN_NAME[usize::from(byte)]);
        self.offset = end;
        let word = &self.text[self.start..end];
        match self.byte(end) {
            b'"' | b'\'' if matches!(word, b"r" | b"b" | b"f" | b"rb" | b"br" | b"rf" | b"fr") => {
                return self.string(word);
            }
            0x80.. => return self.unicode_word(),
            _ => {}
        }
        match Token::of_word(word) {
            Token::Name => self.name(word),
            Token::Reserved if word == b"assert" && self.dialect.assert_as_name => self.name(word),
            keyword => keyword,
        }
    }

    #[cold]
    fn unicode_word(&mut self) -> Token {
        let rest = &self.text[self.start..];
        let len = rest.char_indices().find(|&(_, _, c)| !continues_name(c)).map_or(rest.len(), |(start, ..)| start);
        self.offset = self.start + len;
        self.name(&rest[..len])
    }

    #[inline(always)]
    fn name(&mut self, word: &'a [u8]) -> Token {
        self.symbol = self.symbols.intern(word);
        Token::Name
    }
}

fn continues_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether a text is spelt as a name or keyword is.
pub(crate) fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_') && text.chars().all(continues_name)
}
