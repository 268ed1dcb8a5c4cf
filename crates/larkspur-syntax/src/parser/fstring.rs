//! The pieces of an f-string.
//!
//! The lexer has found the literal's end. Each field is read by pointing the same lexer into the literal, so
//! positions inside are exact.

use bumpalo::collections::Vec;
use memchr::memchr2;

use super::{Parsed, Parser};
use crate::Pos;
use crate::ast::{Expr, Piece};
use crate::lexer::Token;

impl<'a> Parser<'a> {
    /// Reads the current token's contents, and leaves the lexer at that token.
    #[inline(never)]
    pub(super) fn f_string(&mut self) -> Parsed<()> {
        if !self.lexer.dialect.f_strings {
            return Err(self.not_in_dialect("f-strings"));
        }
        let (pos, file, after) = (self.lexer.pos(), self.lexer.text, self.lexer.offset);
        self.lexer.text = &file[..self.lexer.quoted.end];
        let pieces = self.pieces(pos).inspect_err(|_| self.lexer.incomplete = false)?;
        (self.lexer.token, self.lexer.text, self.lexer.offset) = (Token::FString, file, after);
        let expr = match *pieces {
            [] => Expr::String(pos, self.lexer.symbols.intern(b"")),
            [Piece { value: text @ Expr::String(..), repr: false }] => text,
            _ => Expr::FString(pos, pieces),
        };
        self.push(expr)
    }

    fn pieces(&mut self, pos: Pos) -> Parsed<&'a [Piece<'a>]> {
        let (source, mut quoted) = (self.lexer.text, self.lexer.quoted);
        let mut pieces = Vec::new_in(self.arena);
        let mut text = Vec::new_in(self.arena);
        loop {
            quoted.end = memchr2(b'{', b'}', &source[quoted.start..]).map_or(source.len(), |len| quoted.start + len);
            self.lexer.decode(quoted, &mut text)?;
            let rest = &source[quoted.end..];
            if let [brace @ b'{', b'{', ..] | [brace @ b'}', b'}', ..] = *rest {
                text.push(brace);
                quoted.start = quoted.end + 2;
                continue;
            }
            if !text.is_empty() {
                let symbol = self.lexer.symbols.intern(self.arena.alloc_slice_copy(&text));
                pieces.push(Piece { value: Expr::String(pos, symbol), repr: false });
                text.clear();
            }
            match rest {
                [] => return Ok(pieces.into_bump_slice()),
                [b'{', ..] => pieces.push(self.field(quoted.end)?),
                _ => {
                    let pos = Pos(quoted.end as u32);
                    return Err(self.fail_with_help(pos, "unmatched `}` in an f-string", "write `}}` for a brace"));
                }
            }
            quoted.start = self.lexer.offset;
        }
    }

    /// Reads from the `{` at an offset, and stops at its `}`.
    fn field(&mut self, open: usize) -> Parsed<Piece<'a>> {
        self.lexer.offset = open;
        self.next_token();
        self.next_token();
        let mut piece = Piece { value: self.take(Self::expressions)?, repr: false };
        if self.eat(Token::Bang) {
            piece.repr = match self.lexer.spelling() {
                b"r" => true,
                b"s" => false,
                _ => return Err(self.expected("`r` or `s`")),
            };
            self.advance();
        }
        match self.lexer.token {
            Token::CloseBrace => Ok(piece),
            Token::Colon => Err(self.fail(self.lexer.pos(), "an f-string's field cannot have a format specifier")),
            _ => Err(self.expected_one_of(&[Token::CloseBrace])),
        }
    }
}
