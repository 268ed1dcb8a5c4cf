//! Text to tokens, one at a time, as the parser asks for them.
//!
//! The lexer holds the current token and its value, and allocates only for a string with escapes. Advancing
//! cannot fail: bad text becomes [`Token::Error`], which no rule of the grammar accepts.

mod number;
mod string;
mod token;
mod window;
mod word;

use bstr::ByteSlice;

pub(crate) use self::string::Quoted;
pub(crate) use self::token::Token;
pub(crate) use self::word::is_word;
use crate::ast::Expr;
use crate::{BinaryOp, Bump, CompareOp, Diagnostic, Dialect, Pos, Symbol, Symbols};

/// Says that an error has been left in [`Lexer::error`].
pub(crate) struct Failed;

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
    pub at_line_start: bool,
    /// From this offset on, the parser calls [`Self::start_line`] or its supervisor instead of [`Self::scan`]. It is
    /// 0 at the start of a line, so that one test for each token serves both purposes.
    pub pause_at: usize,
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
            symbols: Symbols::with_capacity((text.len() / 24).min(1 << 12)),
            error: None,
            incomplete: false,
            brackets: Vec::new(),
            indentation: b"",
            blocks: Vec::new(),
            at_line_start: true,
            pause_at: 0,
        }
    }

    /// The length of the token that `text` starts with, or of its first character if that starts none.
    pub fn token_len(text: &[u8]) -> usize {
        let arena = Bump::new();
        let mut lexer = Lexer::new(text, 0, &arena, Dialect { raw_bytes: true, ..Dialect::DEFAULT });
        lexer.scan();
        bstr::decode_utf8(text).1.max(if lexer.start == 0 { lexer.offset } else { 0 })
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

    /// Sets the token by a rule, in a function of its own. Every call in [`Self::scan`] is then its last action, which
    /// spares that hot function from saving registers.
    #[inline(never)]
    fn read(&mut self, rule: impl FnOnce(&mut Self) -> Token) {
        self.token = rule(self);
    }

    /// If the token is a name and `=` follows it, extends the token over the `=` and gives the name. This is for use
    /// inside brackets, where a line end is white space.
    #[inline(always)]
    pub fn name_and_equals(&mut self) -> Option<Symbol> {
        if self.token != Token::Name {
            return None;
        }
        let mut at = self.offset + usize::from(self.byte(self.offset) == b' ');
        while self.byte(at) != b'=' {
            at = match self.byte(at) {
                b' ' | b'\t' | b'\r' | b'\n' => at + 1,
                b'\\' if matches!(self.byte(at + 1), b'\r' | b'\n') => at + 1,
                b'#' => self.line_end(at),
                _ => return None,
            };
        }
        let name = (self.byte(at + 1) != b'=').then_some(self.symbol)?;
        self.offset = at + 1;
        Some(name)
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

    /// Fails at the start of the token, which is `what`.
    #[cold]
    fn not_in_bazel(&mut self, what: &str) -> Token {
        self.fail(Diagnostic::new(self.pos(), format!("Bazel does not allow {what}")));
        Token::Error
    }

    #[cold]
    pub fn reject(&mut self, error: Diagnostic) -> Token {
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
        while let Some(&word) = self.text.get(offset..).and_then(<[u8]>::first_chunk) {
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

    #[inline(always)]
    fn expect_line_start(&mut self) {
        (self.at_line_start, self.pause_at) = (true, 0);
    }

    /// Passes over blank lines, then opens or closes one block if the indentation calls for it.
    #[inline(never)]
    pub fn start_line(&mut self) {
        // After an `Outdent` the line has been measured, and may close more blocks.
        if self.token != Token::Outdent
            && let Err(Failed) = self.measure_indentation()
        {
            return self.read(|_| Token::Error);
        }
        let (width, open) = (self.indentation.len(), self.blocks.last().copied().unwrap_or(0));
        self.at_line_start = false;
        self.token = if width == open {
            return self.scan();
        } else if width < open {
            self.blocks.pop();
            self.expect_line_start();
            Token::Outdent
        } else if self.token == Token::Outdent {
            self.reject(Diagnostic::new(self.pos(), "this line's indentation matches no outer block"))
        } else {
            self.blocks.push(width);
            Token::Indent
        };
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

    /// Reads the next token, with no regard to indentation.
    #[inline(always)]
    pub fn scan(&mut self) {
        let mut start = self.offset;
        let mut byte = self.byte(start);
        if byte == b' ' {
            start += 1;
            byte = self.byte(start);
        } else if byte == b'\n' && !self.brackets.is_empty() {
            start = self.skip_spaces(start + 1);
            byte = self.byte(start);
        }
        (self.start, self.offset) = (start, start + 1);
        // Branches for the commonest tokens predict better than the jump table does.
        if byte == b'"' {
            return self.read(|lexer| lexer.plain_string(b'"'));
        } else if byte.is_ascii_lowercase() {
            return self.read(Self::word);
        }
        self.token = match byte {
            b'\n' if self.brackets.is_empty() => {
                self.expect_line_start();
                Token::Newline
            }
            b' ' | b'\t' | b'\r' | b'\n' | b'#' | b'\\' => return self.scan_after_blanks(),
            b'A'..=b'Z' | b'_' => return self.read(Self::word),
            b'\'' => return self.read(|lexer| lexer.plain_string(b'\'')),
            b'0'..=b'9' => return self.read(Self::number),
            b',' => Token::Comma,
            b':' => Token::Colon,
            b';' => Token::Semicolon,
            b'~' => Token::Tilde,
            b'(' => return self.open(Token::OpenParen),
            b'[' => return self.open(Token::OpenBracket),
            b'{' => return self.open(Token::OpenBrace),
            b')' => return self.close(b'(', Token::CloseParen),
            b']' => return self.close(b'[', Token::CloseBracket),
            b'}' => return self.close(b'{', Token::CloseBrace),
            b'=' if self.eat(b'=') => Token::Compare(CompareOp::Eq),
            b'=' => Token::Equals,
            b'.' if !matches!(self.byte(self.offset), b'0'..=b'9' | b'.') => Token::Dot,
            b'.' => return self.read(Self::dot),
            _ if start == self.text.len() => return self.read(Self::end),
            _ => return self.read(|lexer| lexer.operator(byte)),
        };
    }

    /// Passes all white space and comments from the token's start, so that `scan` does not come back here.
    #[inline(never)]
    fn scan_after_blanks(&mut self) {
        loop {
            self.offset = self.start + 1;
            self.start = match self.byte(self.start) {
                b' ' | b'\t' | b'\r' => self.offset,
                b'\n' if !self.brackets.is_empty() => self.skip_spaces(self.offset),
                b'#' => self.line_end(self.start),
                b'\\' => match self.continue_line() {
                    Ok(next) => next,
                    Err(Failed) => return self.read(|_| Token::Error),
                },
                _ => break,
            };
        }
        self.offset = self.start;
        self.scan();
    }

    fn end(&mut self) -> Token {
        self.offset = self.start;
        if self.brackets.is_empty() && !matches!(self.token, Token::Newline | Token::Outdent | Token::End) {
            self.expect_line_start();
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

    /// Passes a byte, if it comes directly after the token.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.byte(self.offset) == byte;
        self.offset += usize::from(found);
        found
    }

    #[inline(never)]
    fn open(&mut self, token: Token) {
        self.token = token;
        self.brackets.push(self.pos());
    }

    #[inline(always)]
    fn close(&mut self, opener: u8, token: Token) {
        match self.brackets.pop() {
            Some(open) if self.byte(open.0 as usize) == opener => self.token = token,
            open => self.read(|lexer| lexer.unmatched(open)),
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
}
