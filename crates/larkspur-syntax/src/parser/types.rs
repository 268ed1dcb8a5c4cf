//! Type syntax: annotations, type parameters and aliases. What the dialect ignores leaves no node.

use bumpalo::collections::Vec;

use super::{Parsed, Parser};
use crate::ast::{Annotation, AnnotationId, Expr, Stmt};
use crate::lexer::Token;
use crate::{Pos, Symbol};

impl<'a> Parser<'a> {
    /// Reads the type of a parameter or a result, if `introducer` is next. Bazel looks at those even if it checks none.
    pub(super) fn signature_type(&mut self, introducer: Token) -> Parsed<Option<AnnotationId>> {
        let dialect = &self.lexer.dialect;
        let is_kept = dialect.type_checks || dialect.bazel_version.is_some();
        if self.at(introducer) { self.annotation(is_kept) } else { Ok(None) }
    }

    /// Reads the `:` or `=` that is next, and the type of a variable or an alias. Bazel ignores those.
    pub(super) fn statement_type(&mut self) -> Parsed<Option<AnnotationId>> {
        self.annotation(self.lexer.dialect.type_checks && self.lexer.dialect.has_type_values())
    }

    fn annotation(&mut self, is_kept: bool) -> Parsed<Option<AnnotationId>> {
        self.start_type_syntax()?;
        let start = self.lexer.start;
        self.in_annotation = true;
        let expr = self.take(Self::expression)?;
        self.in_annotation = false;
        Ok(is_kept.then(|| {
            self.annotations.push(Annotation { expr, text: &self.lexer.text[start..self.lexer.start] });
            AnnotationId::from_u32(self.annotations.len() as u32 - 1)
        }))
    }

    /// Reads `[T, U]`, if that is next.
    pub(super) fn type_parameters(&mut self) -> Parsed<&'a [Symbol]> {
        let mut names = Vec::new_in(self.arena);
        if self.at(Token::OpenBracket) {
            self.start_type_syntax()?;
            while names.is_empty() || !self.eat(Token::CloseBracket) {
                names.push(self.identifier()?.1);
                self.separator(Token::CloseBracket)?;
            }
        }
        Ok(names.into_bump_slice())
    }

    /// Whether the expression that starts this statement is the word `type` of an alias. Elsewhere it is a name.
    pub(super) fn starts_type_alias(&self, first: &Expr<'a>) -> bool {
        self.at(Token::Name) && matches!(first, Expr::Name(name) if self.lexer.symbols.bytes(name.symbol) == b"type")
    }

    /// Reads the rest of `type Name[T] = definition`. It binds the name only where annotations can use it.
    #[cold]
    pub(super) fn type_alias(&mut self) -> Parsed<Stmt<'a>> {
        let (start, symbol) = (self.lexer.pos(), self.lexer.symbol);
        self.start_type_syntax()?;
        let parameters = self.type_parameters()?;
        if !self.at(Token::Equals) {
            return Err(self.expected_one_of(&[Token::Equals]));
        }
        let pos = self.lexer.pos();
        let Some(definition) = self.statement_type()? else { return Ok(Stmt::Pass(start)) };
        let alias = Expr::Alias(pos, definition, self.arena.alloc(parameters));
        Ok(Stmt::Assign(pos, self.arena.alloc([Expr::Name(self.new_name(start, symbol)), alias])))
    }

    /// Reads `...`. Unless types are values, it may appear only in a type.
    ///
    /// Whether `cast(a, b)` has a type in it depends on what `cast` means, so the resolver has the last word.
    #[cold]
    pub(super) fn ellipsis(&mut self) -> Parsed<()> {
        let text = self.lexer.text;
        let is_cast = |open: &Pos| text[..open.0 as usize].ends_with(b"cast");
        if !(self.lexer.dialect.has_type_values() || self.in_annotation || self.lexer.brackets.iter().any(is_cast)) {
            return Err(self.expected("an expression"));
        }
        self.push(Expr::Ellipsis(self.lexer.pos()))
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
