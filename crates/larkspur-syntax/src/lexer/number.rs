//! Integer and float literals.

use super::{Lexer, Token};
use crate::Diagnostic;
use crate::ast::Expr;

impl<'a> Lexer<'a> {
    /// Reads the number at the token's start, which is a digit, or a dot before one.
    #[inline(never)]
    pub(super) fn number(&mut self) -> Token {
        let start = self.start;
        match self.text[start..] {
            [b'0', b'x' | b'X', ..] => return self.prefixed_int(16, "hexadecimal"),
            [b'0', b'o' | b'O', ..] => return self.prefixed_int(8, "octal"),
            [b'0', b'b' | b'B', ..] if self.dialect.bazel_version.is_some() => {
                return self.not_in_bazel("binary literals");
            }
            [b'0', b'b' | b'B', ..] => return self.prefixed_int(2, "binary"),
            _ => {}
        }
        let whole = self.digits(start);
        let mut end = if self.byte(whole) == b'.' { self.digits(whole + 1) } else { whole };
        if matches!(self.byte(end), b'e' | b'E') {
            let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if self.byte(exponent).is_ascii_digit() {
                end = self.digits(exponent);
            }
        }
        self.offset = end;
        if self.byte(end) == b'_' {
            return self.reject(Diagnostic::new(self.pos(), "a number cannot contain `_`"));
        }
        if end > whole {
            return self.float();
        }
        if self.byte(start) == b'0' && end > start + 1 {
            let error = Diagnostic::new(self.pos(), "a decimal integer cannot start with 0");
            return self.reject(error.with_help("an octal integer starts with `0o`, as in `0o755`"));
        }
        self.int(start, 10)
    }

    fn digits(&self, offset: usize) -> usize {
        self.skip(offset, |byte| byte.is_ascii_digit())
    }

    /// The token's text from an offset.
    fn ascii(&self, start: usize) -> &'a str {
        str::from_utf8(&self.text[start..self.offset]).expect("a number is ASCII")
    }

    fn prefixed_int(&mut self, radix: u8, base: &str) -> Token {
        let start = self.start + 2;
        self.offset = self.skip(start, |byte| char::from(byte).is_digit(radix.into()));
        let message = match self.byte(self.offset) {
            bad @ (b'0'..=b'9' | b'_') => format!("invalid digit `{}` in this {base} integer", bad as char),
            _ if self.offset == start => format!("this {base} integer has no digits"),
            _ => return self.int(start, radix),
        };
        self.reject(Diagnostic::new(self.pos(), message))
    }

    fn int(&mut self, start: usize, radix: u8) -> Token {
        let digits = self.ascii(start);
        self.literal = match i64::from_str_radix(digits, radix.into()) {
            Ok(value) => Expr::Int(self.pos(), value),
            Err(_) => Expr::BigInt(self.pos(), radix, digits),
        };
        Token::Literal
    }

    fn float(&mut self) -> Token {
        match self.ascii(self.start).parse::<f64>() {
            Ok(value) if value.is_finite() => {
                self.literal = Expr::Float(self.pos(), value);
                Token::Literal
            }
            _ => self.reject(Diagnostic::new(self.pos(), "this number is too large for a float")),
        }
    }
}
