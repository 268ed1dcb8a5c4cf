//! The pieces of an f-string.
//!
//! The lexer has found the literal's end. Each field is read by pointing the same lexer into the literal, so
//! positions inside are exact. A field with a format specification becomes a call: `{x:>{n}}` is
//! `"{:>{}}".format(x, n)`.

use bumpalo::collections::Vec;
use memchr::memchr2;

use super::{Parsed, Parser};
use crate::Pos;
use crate::ast::{Call, Expr, Piece};
use crate::lexer::{Quoted, Token};

impl<'a> Parser<'a> {
    /// Reads the current token's contents, and leaves the lexer at that token.
    #[inline(never)]
    pub(super) fn f_string(&mut self) -> Parsed<()> {
        if !self.lexer.dialect.f_strings {
            return Err(self.not_in_dialect("f-strings"));
        }
        let (pos, file, after) = (self.lexer.pos(), self.lexer.text, self.lexer.offset);
        self.lexer.text = &file[..self.lexer.quoted.end];
        let pieces = self.pieces(pos).inspect_err(|_| {
            if let (true, Some(error)) = (std::mem::take(&mut self.lexer.incomplete), &mut self.lexer.error) {
                error.help = Some("the f-string ends at the next quote of its kind, even in a field".to_owned());
            }
        })?;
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
            quoted.end = next_brace(source, quoted.start);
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
                [b'{', ..] => pieces.push(self.field(quoted)?),
                _ => {
                    let pos = Pos(quoted.end as u32);
                    return Err(self.fail_with_help(pos, "unmatched `}` in an f-string", "write `}}` for a brace"));
                }
            }
            quoted.start = self.lexer.offset;
        }
    }

    /// Reads from the `{` at the end of `before`, and stops at its `}`.
    fn field(&mut self, before: Quoted) -> Parsed<Piece<'a>> {
        let piece = self.value_of_field(before.end)?;
        if !self.at(Token::Colon) {
            return Ok(piece);
        }
        if !self.lexer.dialect.format_specifications {
            return Err(self.not_in_dialect("format specifications"));
        }
        let pos = self.lexer.pos();
        let (mut template, mut arguments) = (Vec::new_in(self.arena), Vec::new_in(self.arena));
        self.specified_field(piece, before, &mut template, &mut arguments)?;
        let template = self.arena.alloc(Expr::String(pos, self.lexer.symbols.intern(template.into_bump_slice())));
        let callee = Expr::Dot(pos, template, self.lexer.symbols.intern(b"format"));
        let call = Call { callee, arguments: arguments.into_bump_slice(), keywords: &[], args: None, kwargs: None };
        Ok(Piece { value: Expr::Call(pos, self.arena.alloc(call)), repr: false })
    }

    /// Adds a field to a call of `format`, with any specification, which it reads from the colon that the lexer is at.
    fn specified_field(
        &mut self,
        piece: Piece<'a>,
        mut quoted: Quoted,
        template: &mut Vec<'a, u8>,
        arguments: &mut Vec<'a, Expr<'a>>,
    ) -> Parsed<()> {
        let source = self.lexer.text;
        arguments.push(piece.value);
        template.push(b'{');
        // A number that has been through `!s` is formatted as a string.
        if piece.repr || source[..self.lexer.start].trim_ascii_end().ends_with(b"!s") {
            template.extend_from_slice_copy(if piece.repr { b"!r" } else { b"!s" });
        }
        if self.at(Token::Colon) {
            template.push(b':');
            loop {
                quoted.start = self.lexer.offset;
                quoted.end = next_brace(source, quoted.start);
                self.lexer.decode(quoted, template)?;
                if source.get(quoted.end) != Some(&b'{') {
                    break;
                }
                let inner = self.value_of_field(quoted.end)?;
                self.nested(|parser| parser.specified_field(inner, quoted, template, arguments))?;
            }
            self.lexer.offset = quoted.end;
            self.next_token();
            if !self.at(Token::CloseBrace) {
                return Err(self.expected_one_of(&[Token::CloseBrace]));
            }
        }
        template.push(b'}');
        Ok(())
    }

    /// Reads from the `{` at an offset, and stops at the `:` or `}` after the expression and any `!r` or `!s`.
    fn value_of_field(&mut self, open: usize) -> Parsed<Piece<'a>> {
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
            Token::CloseBrace | Token::Colon => Ok(piece),
            _ => Err(self.expected_one_of(&[Token::CloseBrace])),
        }
    }
}

/// The offset of the first brace from `start` on, or else the end of the text.
fn next_brace(text: &[u8], start: usize) -> usize {
    memchr2(b'{', b'}', &text[start..]).map_or(text.len(), |len| start + len)
}
