//! Type syntax: annotations, type parameters and aliases. It is checked against the grammar, and leaves no node.

use super::{Parsed, Parser};
use crate::Pos;
use crate::ast::{Expr, Stmt};
use crate::lexer::Token;

impl<'a> Parser<'a> {
    /// Passes over a type, if `introducer` is next.
    pub(super) fn annotation(&mut self, introducer: Token) -> Parsed<()> {
        if self.at(introducer) {
            self.start_type_syntax()?;
            self.in_annotation = true;
            self.take(Self::expression)?;
            self.in_annotation = false;
        }
        Ok(())
    }

    /// Passes over `[T, U]`, if that is next.
    pub(super) fn type_parameters(&mut self) -> Parsed<()> {
        if self.at(Token::OpenBracket) {
            self.start_type_syntax()?;
            loop {
                self.identifier()?;
                self.separator(Token::CloseBracket)?;
                if self.eat(Token::CloseBracket) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Whether the expression that starts this statement is the word `type` of an alias. Elsewhere it is a name.
    pub(super) fn starts_type_alias(&self, first: &Expr<'a>) -> bool {
        self.at(Token::Name) && matches!(first, Expr::Name(name) if self.lexer.symbols.bytes(name.symbol) == b"type")
    }

    /// Reads the rest of `type Name[T] = definition`, which binds nothing.
    #[cold]
    pub(super) fn type_alias(&mut self) -> Parsed<Stmt<'a>> {
        let pos = self.lexer.pos();
        self.start_type_syntax()?;
        self.type_parameters()?;
        if !self.at(Token::Equals) {
            return Err(self.expected_one_of(&[Token::Equals]));
        }
        self.annotation(Token::Equals).map(|()| Stmt::Pass(pos))
    }

    /// Reads `...`, which may appear only in a type.
    ///
    /// Whether `cast(a, b)` has a type in it depends on what `cast` means, which is not known yet. So this leaves a
    /// name that nothing can bind, and the resolver refuses it unless it is in a type.
    #[cold]
    pub(super) fn ellipsis(&mut self) -> Parsed<()> {
        let text = self.lexer.text;
        let is_cast = |open: &Pos| text[..open.0 as usize].ends_with(b"cast");
        if !(self.in_annotation || self.lexer.brackets.iter().any(is_cast)) {
            return Err(self.expected("an expression"));
        }
        let symbol = self.lexer.symbols.intern(b"...");
        let name = self.new_name(self.lexer.pos(), symbol);
        self.push(Expr::Name(name))
    }

    /// Passes the current token, which starts type syntax, if the dialect has that.
    fn start_type_syntax(&mut self) -> Parsed<()> {
        if !self.lexer.dialect.type_annotations {
            return Err(self.not_in_dialect("type annotations"));
        }
        self.next_token();
        Ok(())
    }
}
