//! Definitions of functions, and calls of them.

use bumpalo::collections::Vec;

use super::{Parsed, Parser, Rule, finish};
use crate::Pos;
use crate::ast::{AnnotationId, Call, Expr, Function, FunctionTypes, Name, Parameters, Stmt};
use crate::lexer::{Failed, Token};

impl<'a> Parser<'a> {
    pub(super) fn def(&mut self) -> Parsed<Stmt<'a>> {
        let pos = self.advance();
        let name = self.name()?;
        let type_parameters = self.type_parameters()?;
        self.expect(Token::OpenParen)?;
        let (parameters, typed) = self.parameters(Token::CloseParen)?;
        let types = FunctionTypes { type_parameters, parameters: typed, result: self.signature_type(Token::Arrow)? };
        let function = Function { pos, block: self.new_block(), parameters, types, body: self.suite()? };
        Ok(Stmt::Def(name, self.arena.alloc(function)))
    }

    #[inline(never)]
    pub(super) fn lambda(&mut self, body: Rule<'a>) -> Parsed<()> {
        self.nested(|parser| {
            let pos = parser.advance();
            let (parameters, _) = parser.parameters(Token::Colon)?;
            let value = parser.take(body)?;
            let body = parser.arena.alloc([Stmt::Return(value.pos(), Some(value))]);
            let function =
                Function { pos, block: parser.new_block(), parameters, types: FunctionTypes::default(), body };
            parser.push(Expr::Lambda(pos, parser.arena.alloc(function)))
        })
    }

    /// Reads parameters, and passes `close`. Also gives those that have annotations.
    fn parameters(&mut self, close: Token) -> Parsed<(Parameters<'a>, &'a [(Name, AnnotationId)])> {
        let mut typed = Vec::new_in(self.arena);
        let mut parameters = Parameters::default();
        let mut named = Vec::new_in(self.arena);
        let mut star = None;
        while !self.at(close) {
            let pos = self.lexer.pos();
            if parameters.kwargs.is_some() && matches!(self.lexer.token, Token::Name | Token::STAR | Token::StarStar) {
                return Err(self.fail(pos, "no parameter may follow `**kwargs`"));
            } else if self.eat(Token::StarStar) {
                parameters.kwargs = Some(self.parameter(close, &mut typed)?);
            } else if self.eat(Token::STAR) {
                if star.replace(pos).is_some() {
                    return Err(self.fail(pos, "a function may have only one `*` parameter"));
                }
                if self.at(Token::Name) {
                    parameters.args = Some(self.parameter(close, &mut typed)?);
                }
            } else {
                let name = self.parameter(close, &mut typed)?;
                let default = if self.eat(Token::Equals) { Some(self.take(Self::expression)?) } else { None };
                if star.is_none() {
                    if default.is_none() && matches!(named.last(), Some((_, Some(_)))) {
                        return Err(self.fail(pos, "a required parameter cannot follow an optional one"));
                    }
                    parameters.positional += 1;
                }
                named.push((name, default));
            }
            let comma = self.at(Token::Comma).then(|| self.lexer.pos());
            self.separator(close)?;
            if let Some(comma) = comma
                && close == Token::Colon
                && self.at(close)
            {
                return Err(self.fail_with_help(comma, "a lambda's parameters cannot end in a comma", "remove it"));
            }
        }
        if let Some(star) = star
            && parameters.args.is_none()
            && named.len() == parameters.positional
        {
            return Err(self.fail(star, "a bare `*` must be followed by a keyword-only parameter"));
        }
        self.advance();
        Ok((Parameters { named: named.into_bump_slice(), ..parameters }, typed.into_bump_slice()))
    }

    fn parameter(&mut self, close: Token, typed: &mut Vec<'a, (Name, AnnotationId)>) -> Parsed<Name> {
        let name = self.name()?;
        if close != Token::Colon {
            typed.extend(self.signature_type(Token::Colon)?.map(|annotation| (name, annotation)));
        }
        Ok(name)
    }

    /// Reads the arguments for the callee on the stack, after the parenthesis at `open`.
    #[inline(never)]
    pub(super) fn call(&mut self, open: Pos) -> Parsed<()> {
        let (first_argument, first_keyword) = (self.exprs.len(), self.keywords.len());
        let (mut args, mut kwargs) = (None, None);
        let mut previous = Argument::Positional;
        while !self.at(Token::CloseParen) {
            let pos = self.lexer.pos();
            let kind = if let Some(keyword) = self.name_and_equals() {
                self.keywords.push((pos, keyword));
                Argument::Keyword
            } else if self.eat(Token::STAR) {
                args = Some(pos);
                Argument::Args
            } else if self.eat(Token::StarStar) {
                kwargs = Some(pos);
                Argument::Kwargs
            } else {
                Argument::Positional
            };
            self.element(Token::CloseParen)?;
            // This comes last, because a missing parenthesis is the likelier fault.
            if kind < previous || (kind == previous && kind >= Argument::Args) {
                return Err(self.misplaced(pos, kind, previous));
            }
            previous = kind;
        }
        self.advance();
        let arguments = finish(self.arena, &mut self.exprs, first_argument);
        let keywords = finish(self.arena, &mut self.keywords, first_keyword);
        let callee = self.pop();
        let pos = if let Expr::Name(_) | Expr::Dot(..) = callee { callee.pos() } else { open };
        self.push(Expr::Call(pos, self.arena.alloc(Call { callee, arguments, keywords, args, kwargs })))
    }

    #[cold]
    fn misplaced(&mut self, pos: Pos, kind: Argument, previous: Argument) -> Failed {
        let describe = |kind| match kind {
            Argument::Positional => "a positional argument",
            Argument::Keyword => "a keyword argument",
            Argument::Args => "`*args`",
            Argument::Kwargs => "`**kwargs`",
        };
        if kind == previous {
            return self.fail(pos, &format!("a call may have only one {}", describe(kind)));
        }
        self.fail(pos, &format!("{} cannot follow {}", describe(kind), describe(previous)))
    }
}

/// The kinds of argument, in the order in which they must come.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Argument {
    Positional,
    Keyword,
    Args,
    Kwargs,
}
