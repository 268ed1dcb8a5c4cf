//! Expressions.
//!
//! Each rule leaves its result on the parser's stack, where the elements of a sequence are wanted anyway. Handing
//! nodes up through every rule by value costs more than all the rest of parsing.

use bumpalo::collections::Vec;

use super::{Parsed, Parser, Rule};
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
    /// An expression, or several as a tuple without parentheses.
    pub(super) fn expressions(&mut self) -> Parsed<()> {
        self.bare_tuple(Self::expression)
    }

    #[inline(always)]
    fn bare_tuple(&mut self, element: Rule<'a>) -> Parsed<()> {
        let (pos, start) = (self.lexer.pos(), self.exprs.len());
        element(self)?;
        if !self.at(Token::Comma) {
            return Ok(());
        }
        while self.at(Token::Comma) {
            let comma = self.advance();
            match self.lexer.token {
                Token::CloseBracket => break,
                Token::Newline | Token::Equals | Token::Semicolon | Token::Colon | Token::In => {
                    let help = "remove the comma, or put the tuple in parentheses";
                    return Err(self.fail_with_help(comma, "a tuple without parentheses cannot end in a comma", help));
                }
                _ => element(self)?,
            }
        }
        self.reduce(start, |items| Expr::Tuple(pos, items))
    }

    pub(super) fn expression(&mut self) -> Parsed<()> {
        if self.at(Token::Lambda) {
            return self.lambda(Self::expression);
        }
        self.binary(OR)?;
        if self.at(Token::If) { self.conditional() } else { Ok(()) }
    }

    /// An expression in brackets that `close` ends, with any comma after it.
    #[inline(always)]
    pub(super) fn element(&mut self, close: Token) -> Parsed<()> {
        if self.string_before(b',') {
            return Ok(());
        }
        self.expression()?;
        self.separator(close)
    }

    /// A string and the punctuation mark directly after it, if those are next. Most of a build file is this.
    #[inline(always)]
    fn string_before(&mut self, mark: u8) -> bool {
        let found = self.at(Token::String) && self.lexer.eat(mark);
        if found {
            self.exprs.push(Expr::String(self.lexer.pos(), self.lexer.symbol));
            self.next_token();
        }
        found
    }

    /// The condition of an `if` clause, where another `if` starts the next clause.
    fn unconditional(&mut self) -> Parsed<()> {
        if self.at(Token::Lambda) { self.lambda(Self::unconditional) } else { self.disjunction() }
    }

    fn disjunction(&mut self) -> Parsed<()> {
        self.binary(OR)
    }

    /// The rest of a conditional expression, whose first value is on the stack.
    #[inline(never)]
    fn conditional(&mut self) -> Parsed<()> {
        let (pos, start, arena) = (self.lexer.pos(), self.exprs.len() - 1, self.arena);
        while self.eat(Token::If) {
            self.disjunction()?;
            self.expect(Token::Else)?;
            if self.at(Token::Lambda) { self.expression()? } else { self.disjunction()? }
        }
        let otherwise = self.pop();
        self.reduce(start, |arms| {
            Expr::Conditional(pos, arena.alloc(Conditional { arms: arms.as_chunks().0, otherwise }))
        })
    }

    /// Operands, and the operators that bind at least as tightly as `loosest`.
    #[inline(always)]
    fn binary(&mut self, loosest: u8) -> Parsed<()> {
        match self.lexer.token {
            Token::Not if loosest <= NOT => self.prefix(UnaryOp::Not, NOT)?,
            Token::Binary(BinaryOp::Sub) => self.prefix(UnaryOp::Minus, u8::MAX)?,
            Token::Binary(BinaryOp::Add) => self.prefix(UnaryOp::Plus, u8::MAX)?,
            Token::Tilde => self.prefix(UnaryOp::Invert, u8::MAX)?,
            _ => self.primary()?,
        }
        if precedence(self.lexer.token) < loosest { Ok(()) } else { self.operators(loosest) }
    }

    #[inline(never)]
    fn prefix(&mut self, op: UnaryOp, loosest: u8) -> Parsed<()> {
        let pos = self.advance();
        self.nested(|parser| parser.binary(loosest))?;
        let [operand] = self.pop_array();
        self.push(Expr::Unary(pos, op, operand))
    }

    /// Operators and their right operands. The left one is on the stack.
    #[inline(never)]
    fn operators(&mut self, loosest: u8) -> Parsed<()> {
        loop {
            match precedence(self.lexer.token) {
                level if level < loosest => return Ok(()),
                OR => self.logical(Token::Or, Expr::Or)?,
                AND => self.logical(Token::And, Expr::And)?,
                COMPARE => self.comparison()?,
                level => self.chain(level)?,
            }
        }
    }

    fn logical(&mut self, operator: Token, node: fn(Pos, &'a [Expr<'a>]) -> Expr<'a>) -> Parsed<()> {
        let (pos, start) = (self.lexer.pos(), self.exprs.len() - 1);
        while self.eat(operator) {
            self.binary(precedence(operator) + 1)?;
        }
        self.reduce(start, |operands| node(pos, operands))
    }

    fn comparison(&mut self) -> Parsed<()> {
        let token = self.lexer.token;
        let pos = self.advance();
        let op = match token {
            Token::Compare(op) => op,
            Token::In => CompareOp::In,
            _ => self.expect(Token::In).map(|_| CompareOp::NotIn)?,
        };
        self.binary(COMPARE + 1)?;
        if precedence(self.lexer.token) == COMPARE {
            let help = "join two comparisons with `and`, or add parentheses";
            return Err(self.fail_with_help(self.lexer.pos(), "comparisons cannot be chained", help));
        }
        let operands = self.pop_array();
        self.push(Expr::Compare(pos, op, operands))
    }

    fn chain(&mut self, level: u8) -> Parsed<()> {
        let mut links = Vec::with_capacity_in(1, self.arena);
        let mut pos = self.lexer.pos();
        while let Token::Binary(op) = self.lexer.token
            && precedence(self.lexer.token) == level
        {
            pos = self.advance();
            self.binary(level + 1)?;
            links.push(Link { pos, op, operand: self.pop() });
        }
        let chain = Chain { first: self.pop(), links: links.into_bump_slice() };
        self.push(Expr::Binary(pos, self.arena.alloc(chain)))
    }

    /// An operand and its suffixes.
    #[inline(always)]
    fn primary(&mut self) -> Parsed<()> {
        let deepest_outside = std::mem::replace(&mut self.deepest, self.depth);
        self.operand()?;
        self.next_token();
        while let token @ (Token::Dot | Token::OpenParen | Token::OpenBracket) = self.lexer.token {
            self.reach(self.deepest + 1)?;
            let open = self.advance();
            match token {
                Token::Dot => {
                    let ((pos, name), [object]) = (self.identifier()?, self.pop_array());
                    self.push(Expr::Dot(pos, object, name))?;
                }
                Token::OpenParen => self.nested(|parser| parser.call(open))?,
                _ => self.nested(|parser| parser.subscript(open))?,
            }
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(())
    }

    /// A name, a literal or something in brackets. It leaves the operand's last token for the caller to pass.
    #[inline(always)]
    fn operand(&mut self) -> Parsed<()> {
        let (pos, symbol) = (self.lexer.pos(), self.lexer.symbol);
        match self.lexer.token {
            Token::Name => {
                let name = self.new_name(pos, symbol);
                self.push(Expr::Name(name))
            }
            Token::String => self.push(Expr::String(pos, symbol)),
            Token::Literal => self.push(self.lexer.literal),
            Token::OpenBracket => self.nested(Self::list),
            Token::OpenParen => self.nested(Self::parenthesized),
            Token::OpenBrace => self.nested(Self::dict),
            Token::FString => self.nested(Self::f_string),
            Token::Ellipsis => self.ellipsis(),
            _ => Err(self.expected("an expression")),
        }
    }

    /// An index or slice of the object on the stack, after the bracket at `pos`.
    #[inline(never)]
    fn subscript(&mut self, pos: Pos) -> Parsed<()> {
        let mut bounds = [None; 3];
        if !self.at(Token::Colon) {
            self.expressions()?;
            if self.eat(Token::CloseBracket) {
                let operands = self.pop_array();
                return self.push(Expr::Index(pos, operands));
            }
            bounds[0] = Some(self.pop());
        }
        for bound in &mut bounds[1..] {
            if self.eat(Token::Colon) && !matches!(self.lexer.token, Token::Colon | Token::CloseBracket) {
                *bound = Some(self.take(Self::expression)?);
            }
        }
        self.expect(Token::CloseBracket)?;
        let [object] = self.pop_array();
        self.push(Expr::Slice(pos, object, self.arena.alloc(bounds)))
    }

    #[inline(never)]
    fn parenthesized(&mut self) -> Parsed<()> {
        let (pos, start) = (self.advance(), self.exprs.len());
        if !self.at(Token::CloseParen) {
            self.expression()?;
            if self.at(Token::CloseParen) {
                return Ok(());
            }
            self.separator(Token::CloseParen)?;
        }
        while !self.at(Token::CloseParen) {
            self.element(Token::CloseParen)?;
        }
        self.reduce(start, |items| Expr::Tuple(pos, items))
    }

    #[inline(never)]
    fn list(&mut self) -> Parsed<()> {
        let (pos, start) = (self.advance(), self.exprs.len());
        if !self.at(Token::CloseBracket) && !self.string_before(b',') {
            self.expression()?;
            if self.at(Token::For) {
                return self.comprehension(pos, Token::CloseBracket);
            }
            self.separator(Token::CloseBracket)?;
        }
        while !self.at(Token::CloseBracket) {
            self.element(Token::CloseBracket)?;
        }
        self.reduce(start, |items| Expr::List(pos, items))
    }

    #[inline(never)]
    fn dict(&mut self) -> Parsed<()> {
        let (pos, start) = (self.advance(), self.exprs.len());
        if !self.at(Token::CloseBrace) {
            self.key()?;
            self.expression()?;
            if self.at(Token::For) {
                return self.comprehension(pos, Token::CloseBrace);
            }
            self.separator(Token::CloseBrace)?;
        }
        while !self.at(Token::CloseBrace) {
            self.key()?;
            self.element(Token::CloseBrace)?;
        }
        self.reduce(start, |entries| Expr::Dict(pos, entries.as_chunks().0))
    }

    /// A dict's key, and its colon.
    fn key(&mut self) -> Parsed<()> {
        if self.string_before(b':') {
            return Ok(());
        }
        self.expression()?;
        if matches!(self.lexer.token, Token::Comma | Token::CloseBrace | Token::For) {
            let help = "a dict's entries are `key: value`; for a set, write `set([...])`";
            return Err(self.fail_with_help(self.lexer.pos(), "expected `:` after the key", help));
        }
        self.expect(Token::Colon).map(drop)
    }

    /// The clauses of a comprehension, whose element or entry is on the stack.
    #[inline(never)]
    fn comprehension(&mut self, pos: Pos, close: Token) -> Parsed<()> {
        let (value, key) = (self.pop(), (close == Token::CloseBrace).then(|| self.pop()));
        let mut clauses = Vec::with_capacity_in(2, self.arena);
        while !self.at(close) {
            clauses.push(if self.at(Token::For) {
                Clause::For(self.for_clause(Self::disjunction)?)
            } else if self.eat(Token::If) {
                Clause::If(self.take(Self::unconditional)?)
            } else {
                return Err(self.expected_one_of(&[Token::For, Token::If, close]));
            });
        }
        let comprehension = Comprehension { block: self.new_block(), key, value, clauses: clauses.into_bump_slice() };
        self.push(Expr::Comprehension(pos, self.arena.alloc(comprehension)))
    }

    pub(super) fn for_clause(&mut self, iterable: Rule<'a>) -> Parsed<ForClause<'a>> {
        let pos = self.advance();
        let target = self.take(|parser| parser.bare_tuple(Self::primary))?;
        self.check_target(&target)?;
        self.expect(Token::In)?;
        Ok(ForClause { pos, target, iterable: self.take(iterable)? })
    }
}
