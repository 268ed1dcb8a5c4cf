//! Statements and blocks.

use bumpalo::collections::Vec;

use super::{Parsed, Parser, finish};
use crate::ast::{Branch, Expr, Load, LoadItem, Stmt};
use crate::diagnostic::quote;
use crate::lexer::{Token, is_word};
use crate::{Pos, Symbol};

impl<'a> Parser<'a> {
    /// Reads statements, and passes `end`.
    pub(super) fn statements_until(&mut self, end: Token) -> Parsed<&'a [Stmt<'a>]> {
        let start = self.stmts.len();
        while !self.eat(end) {
            let compound = match self.lexer.token {
                Token::Def => self.def()?,
                Token::If => self.if_statement()?,
                Token::For => Stmt::For(self.arena.alloc(self.for_clause(Self::expressions)?), self.suite()?),
                Token::While if !self.lexer.dialect.while_loops => return Err(self.not_in_dialect("`while` loops")),
                Token::While => Stmt::While(self.arena.alloc(self.branch()?)),
                Token::Else | Token::Elif => return Err(self.expected("a statement")),
                _ => {
                    self.line()?;
                    continue;
                }
            };
            self.stmts.push(compound);
        }
        Ok(finish(self.arena, &mut self.stmts, start))
    }

    /// Reads a colon and the statements that it introduces.
    pub(super) fn suite(&mut self) -> Parsed<&'a [Stmt<'a>]> {
        if self.at(Token::Equals) {
            return Err(self.fail_with_help(self.lexer.pos(), "expected `:`, found `=`", "use `==` to compare"));
        }
        let colon = self.expect(Token::Colon)?;
        if !self.eat(Token::Newline) {
            let start = self.stmts.len();
            self.line()?;
            return Ok(finish(self.arena, &mut self.stmts, start));
        }
        if !self.eat(Token::Indent) {
            self.wants_block = self.lexer.start == self.lexer.text.len();
            return Err(self.fail(colon, "expected an indented block after this `:`"));
        }
        self.nested(|parser| parser.statements_until(Token::Outdent))
    }

    fn branch(&mut self) -> Parsed<Branch<'a>> {
        Ok(Branch { pos: self.advance(), condition: self.take(Self::expression)?, body: self.suite()? })
    }

    fn if_statement(&mut self) -> Parsed<Stmt<'a>> {
        let mut branches = Vec::with_capacity_in(1, self.arena);
        while branches.is_empty() || self.at(Token::Elif) {
            branches.push(self.branch()?);
        }
        let otherwise = if self.eat(Token::Else) { self.suite()? } else { &[] };
        Ok(Stmt::If(branches.into_bump_slice(), otherwise))
    }

    /// Pushes the simple statements of one line.
    fn line(&mut self) -> Parsed<()> {
        loop {
            let statement = self.simple_statement()?;
            self.stmts.push(statement);
            let more = self.eat(Token::Semicolon);
            if self.eat(Token::Newline) {
                return Ok(());
            }
            if !more {
                return Err(self.expected("the end of the line"));
            }
        }
    }

    fn simple_statement(&mut self) -> Parsed<Stmt<'a>> {
        Ok(match self.lexer.token {
            Token::Return => {
                let pos = self.advance();
                let bare = matches!(self.lexer.token, Token::Newline | Token::Semicolon);
                Stmt::Return(pos, if bare { None } else { Some(self.take(Self::expressions)?) })
            }
            Token::Break => Stmt::Break(self.advance()),
            Token::Continue => Stmt::Continue(self.advance()),
            Token::Pass => Stmt::Pass(self.advance()),
            Token::Load => self.load()?,
            _ => self.expression_or_assignment()?,
        })
    }

    fn expression_or_assignment(&mut self) -> Parsed<Stmt<'a>> {
        let left = self.take(Self::expressions)?;
        let mut annotation = None;
        if self.at(Token::Colon) && matches!(left, Expr::Name(_) | Expr::Dot(..) | Expr::Index(..)) {
            annotation = self.statement_type()?;
            match self.lexer.token {
                Token::Equals => {}
                Token::Newline | Token::Semicolon if matches!(left, Expr::Name(_)) => {
                    return Ok(Stmt::Pass(left.pos()));
                }
                _ => return Err(self.expected("`=` after the type")),
            }
        }
        let op = match self.lexer.token {
            Token::Equals => None,
            Token::Augmented(_) if matches!(left, Expr::List(..) | Expr::Tuple(..)) => {
                return Err(self.fail(left.pos(), "an augmented assignment must have a single target"));
            }
            Token::Augmented(op) => Some(op),
            _ if self.starts_type_alias(&left) => return self.type_alias(),
            _ => return Ok(Stmt::Expr(left)),
        };
        self.check_target(&left)?;
        let pos = self.advance();
        let sides = self.arena.alloc([left, self.take(Self::expressions)?]);
        if let Some(annotation) = annotation {
            let name = if let Expr::Name(name) = left { Some(name.symbol) } else { None };
            sides[1] = Expr::Checked(pos, annotation, self.arena.alloc((name, sides[1])));
        }
        if self.at(Token::Equals) {
            let help = "assign to each target in a statement of its own";
            return Err(self.fail_with_help(self.lexer.pos(), "assignments cannot be chained", help));
        }
        Ok(match op {
            Some(op) => Stmt::Augmented(pos, op, sides),
            None => Stmt::Assign(pos, sides),
        })
    }

    pub(super) fn check_target(&mut self, target: &Expr<'a>) -> Parsed<()> {
        let what = match *target {
            Expr::Name(_) | Expr::Dot(..) | Expr::Index(..) => return Ok(()),
            Expr::List(_, targets) | Expr::Tuple(_, targets) => {
                return self.nested(|parser| targets.iter().try_for_each(|target| parser.check_target(target)));
            }
            Expr::Int(..) | Expr::BigInt(..) | Expr::Float(..) | Expr::String(..) | Expr::Bytes(..) => "a literal",
            Expr::Slice(..) => "a slice",
            Expr::Call(..) => "a call",
            _ => "this expression",
        };
        Err(self.fail(target.pos(), &format!("cannot assign to {what}")))
    }

    fn load(&mut self) -> Parsed<Stmt<'a>> {
        let pos = self.advance();
        self.expect(Token::OpenParen)?;
        let (module_pos, _, module) = self.load_string("the module to load, as a string literal")?;
        self.separator(Token::CloseParen)?;
        let mut items = Vec::new_in(self.arena);
        while !self.eat(Token::CloseParen) {
            let start = self.lexer.pos();
            let alias = self.name_and_equals().map(|symbol| self.new_name(start, symbol));
            let (pos, symbol, name) = self.load_string("a name to load, in quotes")?;
            if !is_word(name) {
                return Err(self.fail(pos, &format!("cannot load {}, which is not a name", quote(name.as_bytes()))));
            }
            items.push(LoadItem { local: alias.unwrap_or_else(|| self.new_name(pos, symbol)), name, pos });
            self.separator(Token::CloseParen)?;
        }
        if items.is_empty() {
            let help = "list them after the module: `load(\"file\", \"name\")`";
            return Err(self.fail_with_help(pos, "`load` needs at least one name to load", help));
        }
        Ok(Stmt::Load(self.arena.alloc(Load { pos, module, module_pos, items: items.into_bump_slice() })))
    }

    fn load_string(&mut self, wanted: &str) -> Parsed<(Pos, Symbol, &'a str)> {
        if !self.at(Token::String) {
            return Err(self.expected(wanted));
        }
        let symbol = self.lexer.symbol;
        match str::from_utf8(self.lexer.symbols.bytes(symbol)) {
            Ok(text) => Ok((self.advance(), symbol, text)),
            Err(_) => Err(self.fail(self.lexer.pos(), "a string in `load` must be valid UTF-8")),
        }
    }
}
