//! Expressions.

use bumpalo::collections::Vec;

use super::{Parsed, Parser, finish};
use crate::ast::{Chain, Clause, Comprehension, Conditional, Expr, ForClause, Link};
use crate::lexer::Token;
use crate::{BinaryOp, CompareOp, Pos, UnaryOp};

// How tightly each operator binds. Those of `precedence` below bind tighter still.
const OR: u8 = 1;
const AND: u8 = 2;
const NOT: u8 = 3;
const COMPARE: u8 = 4;

/// How tightly a token binds after an operand, or 0 if it is no operator.
#[inline(always)]
fn precedence(token: Token) -> u8 {
    match token {
        Token::Or => OR,
        Token::And => AND,
        Token::Compare(_) | Token::In | Token::Not => COMPARE,
        Token::Binary(op) => match op {
            BinaryOp::Or => 5,
            BinaryOp::Xor => 6,
            BinaryOp::And => 7,
            BinaryOp::Shl | BinaryOp::Shr => 8,
            BinaryOp::Add | BinaryOp::Sub => 9,
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod => 10,
        },
        _ => 0,
    }
}

impl<'a> Parser<'a> {
    /// Reads an expression, or several as a tuple without parentheses.
    pub(super) fn expressions(&mut self) -> Parsed<Expr<'a>> {
        self.bare_tuple(Self::expression)
    }

    #[inline(always)]
    fn bare_tuple(&mut self, element: impl Fn(&mut Self) -> Parsed<Expr<'a>>) -> Parsed<Expr<'a>> {
        let pos = self.lexer.pos();
        let first = element(self)?;
        if !self.at(Token::Comma) {
            return Ok(first);
        }
        let start = self.exprs.len();
        self.exprs.push(first);
        while self.at(Token::Comma) {
            let comma = self.advance();
            match self.lexer.token {
                Token::CloseBracket => break,
                Token::Newline | Token::Equals | Token::Semicolon | Token::Colon | Token::In => {
                    let help = "remove the comma, or put the tuple in parentheses";
                    return Err(self.fail_with_help(comma, "a tuple without parentheses cannot end in a comma", help));
                }
                _ => {}
            }
            let next = element(self)?;
            self.exprs.push(next);
        }
        Ok(Expr::Tuple(pos, finish(self.arena, &mut self.exprs, start)))
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr<'a>> {
        // Most expressions in a build file are a lone string.
        if self.at(Token::String) && self.lexer.next_is(b',') {
            let symbol = self.lexer.symbol;
            return Ok(Expr::String(self.advance(), symbol));
        }
        if self.at(Token::Lambda) {
            return self.lambda(Self::expression);
        }
        let value = self.binary(OR)?;
        if self.at(Token::If) { self.conditional(value) } else { Ok(value) }
    }

    /// Reads the condition of an `if` clause, where another `if` starts the next clause.
    fn unconditional(&mut self) -> Parsed<Expr<'a>> {
        if self.at(Token::Lambda) { self.lambda(Self::unconditional) } else { self.binary(OR) }
    }

    #[inline(never)]
    fn conditional(&mut self, mut value: Expr<'a>) -> Parsed<Expr<'a>> {
        let (pos, start) = (self.lexer.pos(), self.exprs.len());
        while self.eat(Token::If) {
            let condition = self.binary(OR)?;
            self.exprs.extend([value, condition]);
            self.expect(Token::Else)?;
            value = if self.at(Token::Lambda) { self.expression()? } else { self.binary(OR)? };
        }
        let arms = finish(self.arena, &mut self.exprs, start).as_chunks().0;
        Ok(Expr::Conditional(pos, self.arena.alloc(Conditional { arms, otherwise: value })))
    }

    /// Reads operands and the operators that bind at least as tightly as `loosest`.
    #[inline(always)]
    fn binary(&mut self, loosest: u8) -> Parsed<Expr<'a>> {
        let first = match self.lexer.token {
            Token::Not if loosest <= NOT => self.prefix(UnaryOp::Not, NOT)?,
            Token::Binary(BinaryOp::Sub) => self.prefix(UnaryOp::Minus, u8::MAX)?,
            Token::Binary(BinaryOp::Add) => self.prefix(UnaryOp::Plus, u8::MAX)?,
            Token::Tilde => self.prefix(UnaryOp::Invert, u8::MAX)?,
            _ => self.primary()?,
        };
        if precedence(self.lexer.token) < loosest { Ok(first) } else { self.operators(first, loosest) }
    }

    #[inline(never)]
    fn prefix(&mut self, op: UnaryOp, loosest: u8) -> Parsed<Expr<'a>> {
        let pos = self.advance();
        let operand = self.nested(|parser| parser.binary(loosest))?;
        Ok(Expr::Unary(pos, op, self.arena.alloc(operand)))
    }

    #[inline(never)]
    fn operators(&mut self, mut left: Expr<'a>, loosest: u8) -> Parsed<Expr<'a>> {
        loop {
            left = match precedence(self.lexer.token) {
                level if level < loosest => return Ok(left),
                OR => Expr::Or(self.lexer.pos(), self.logical(left, Token::Or)?),
                AND => Expr::And(self.lexer.pos(), self.logical(left, Token::And)?),
                COMPARE => self.comparison(left)?,
                level => self.chain(left, level)?,
            };
        }
    }

    fn logical(&mut self, first: Expr<'a>, operator: Token) -> Parsed<&'a [Expr<'a>]> {
        let start = self.exprs.len();
        self.exprs.push(first);
        while self.eat(operator) {
            let operand = self.binary(precedence(operator) + 1)?;
            self.exprs.push(operand);
        }
        Ok(finish(self.arena, &mut self.exprs, start))
    }

    fn comparison(&mut self, left: Expr<'a>) -> Parsed<Expr<'a>> {
        let token = self.lexer.token;
        let pos = self.advance();
        let op = match token {
            Token::Compare(op) => op,
            Token::In => CompareOp::In,
            _ => self.expect(Token::In).map(|_| CompareOp::NotIn)?,
        };
        let right = self.binary(COMPARE + 1)?;
        if precedence(self.lexer.token) == COMPARE {
            let help = "join two comparisons with `and`, or add parentheses";
            return Err(self.fail_with_help(self.lexer.pos(), "comparisons cannot be chained", help));
        }
        Ok(Expr::Compare(pos, op, self.arena.alloc([left, right])))
    }

    fn chain(&mut self, first: Expr<'a>, level: u8) -> Parsed<Expr<'a>> {
        let mut links = Vec::with_capacity_in(1, self.arena);
        let mut pos = self.lexer.pos();
        while let Token::Binary(op) = self.lexer.token
            && precedence(self.lexer.token) == level
        {
            pos = self.advance();
            links.push(Link { pos, op, operand: self.binary(level + 1)? });
        }
        Ok(Expr::Binary(pos, self.arena.alloc(Chain { first, links: links.into_bump_slice() })))
    }

    /// Reads an operand and its suffixes.
    fn primary(&mut self) -> Parsed<Expr<'a>> {
        let deepest_outside = std::mem::replace(&mut self.deepest, self.depth);
        let mut expr = self.operand()?;
        while let token @ (Token::Dot | Token::OpenParen | Token::OpenBracket) = self.lexer.token {
            self.reach(self.deepest + 1)?;
            let open = self.advance();
            expr = match token {
                Token::Dot => self.identifier().map(|(pos, name)| Expr::Dot(pos, self.arena.alloc(expr), name))?,
                Token::OpenParen => self.nested(|parser| parser.call(expr, open))?,
                _ => self.nested(|parser| parser.subscript(expr, open))?,
            };
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(expr)
    }

    #[inline(always)]
    fn operand(&mut self) -> Parsed<Expr<'a>> {
        let (pos, symbol) = (self.lexer.pos(), self.lexer.symbol);
        let expr = match self.lexer.token {
            Token::Name => Expr::Name(self.new_name(pos, symbol)),
            Token::String => Expr::String(pos, symbol),
            Token::Literal => self.lexer.literal,
            Token::OpenBracket => self.nested(Self::list)?,
            Token::OpenParen => self.nested(Self::parenthesized)?,
            Token::OpenBrace => self.nested(Self::dict)?,
            Token::FString => self.nested(Self::f_string)?,
            // Annotations are dropped, so any expression can stand for this.
            Token::Ellipsis if self.in_annotation => Expr::Tuple(pos, &[]),
            _ => return Err(self.expected("an expression")),
        };
        // Each case has stopped at the operand's last token.
        self.lexer.advance();
        Ok(expr)
    }

    #[inline(never)]
    fn subscript(&mut self, object: Expr<'a>, pos: Pos) -> Parsed<Expr<'a>> {
        let mut bounds = [None; 3];
        if !self.at(Token::Colon) {
            let index = self.expressions()?;
            if self.eat(Token::CloseBracket) {
                return Ok(Expr::Index(pos, self.arena.alloc([object, index])));
            }
            bounds[0] = Some(index);
        }
        for bound in &mut bounds[1..] {
            if self.eat(Token::Colon) && !matches!(self.lexer.token, Token::Colon | Token::CloseBracket) {
                *bound = Some(self.expression()?);
            }
        }
        self.expect(Token::CloseBracket)?;
        Ok(Expr::Slice(pos, self.arena.alloc(object), self.arena.alloc(bounds)))
    }

    #[inline(never)]
    fn parenthesized(&mut self) -> Parsed<Expr<'a>> {
        let pos = self.advance();
        if self.at(Token::CloseParen) {
            return Ok(Expr::Tuple(pos, &[]));
        }
        let first = self.expression()?;
        if self.at(Token::CloseParen) {
            return Ok(first);
        }
        Ok(Expr::Tuple(pos, self.elements(first, Token::CloseParen)?))
    }

    #[inline(never)]
    fn list(&mut self) -> Parsed<Expr<'a>> {
        let pos = self.advance();
        if self.at(Token::CloseBracket) {
            return Ok(Expr::List(pos, &[]));
        }
        let first = self.expression()?;
        if self.at(Token::For) {
            return self.comprehension(pos, None, first, Token::CloseBracket);
        }
        Ok(Expr::List(pos, self.elements(first, Token::CloseBracket)?))
    }

    #[inline(always)]
    fn elements(&mut self, first: Expr<'a>, close: Token) -> Parsed<&'a [Expr<'a>]> {
        let start = self.exprs.len();
        let mut element = first;
        loop {
            self.exprs.push(element);
            self.separator(close)?;
            if self.at(close) {
                return Ok(finish(self.arena, &mut self.exprs, start));
            }
            element = self.expression()?;
        }
    }

    #[inline(never)]
    fn dict(&mut self) -> Parsed<Expr<'a>> {
        let (pos, start) = (self.advance(), self.exprs.len());
        while !self.at(Token::CloseBrace) {
            let is_first = self.exprs.len() == start;
            let key = self.expression()?;
            if is_first && matches!(self.lexer.token, Token::Comma | Token::CloseBrace | Token::For) {
                let help = "a dict's entries are `key: value`; for a set, write `set([...])`";
                return Err(self.fail_with_help(self.lexer.pos(), "expected `:` after the key", help));
            }
            self.expect(Token::Colon)?;
            let value = self.expression()?;
            if is_first && self.at(Token::For) {
                return self.comprehension(pos, Some(key), value, Token::CloseBrace);
            }
            self.exprs.extend([key, value]);
            self.separator(Token::CloseBrace)?;
        }
        Ok(Expr::Dict(pos, finish(self.arena, &mut self.exprs, start).as_chunks().0))
    }

    #[inline(never)]
    fn comprehension(&mut self, pos: Pos, key: Option<Expr<'a>>, value: Expr<'a>, close: Token) -> Parsed<Expr<'a>> {
        let mut clauses = Vec::with_capacity_in(2, self.arena);
        while !self.at(close) {
            clauses.push(if self.at(Token::For) {
                Clause::For(self.for_clause(|parser| parser.binary(OR))?)
            } else if self.eat(Token::If) {
                Clause::If(self.unconditional()?)
            } else {
                return Err(self.expected_one_of(&[Token::For, Token::If, close]));
            });
        }
        let comprehension = Comprehension { block: self.new_block(), key, value, clauses: clauses.into_bump_slice() };
        Ok(Expr::Comprehension(pos, self.arena.alloc(comprehension)))
    }

    pub(super) fn for_clause(&mut self, iterable: fn(&mut Self) -> Parsed<Expr<'a>>) -> Parsed<ForClause<'a>> {
        let pos = self.advance();
        let target = self.bare_tuple(Self::primary)?;
        self.check_target(&target)?;
        self.expect(Token::In)?;
        Ok(ForClause { pos, target, iterable: iterable(self)? })
    }
}
