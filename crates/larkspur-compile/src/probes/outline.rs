//! The lines, functions and decisions of a file. They are read from its tree, so they include what is never compiled.

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashSet};
use larkspur_syntax::ast::{Branch, Clause, Comprehension, Expr, ForClause, Function, Module, Stmt};
use larkspur_syntax::{Pos, Source, with_stack};

/// Something that can happen at a position. The outline and the code generator name it in the same way.
pub(crate) type Key = (Pos, Event);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Event {
    /// The function that is defined here is called.
    Called,
    /// A simple statement, a `def`, or a comprehension's element starts.
    Started,
    /// A condition or an operand of `and` or `or` is about to be evaluated, or a loop is about to ask for an element.
    Reached,
    /// That condition has this truth. For a loop, it is whether there was an element.
    Was(bool),
}

/// Why code pauses for a debugger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum StopKind {
    /// The first statement of a line is about to run, or a comprehension's element that has a line of its own.
    Line,
    /// A comprehension is about to take another element.
    Turn,
    /// A call or a `load` has just returned.
    Returned,
}

/// The places in a file that coverage counts, and those at which a debugger stops.
#[derive(Debug, Default)]
pub struct Outline {
    /// For each function, the first thing that it does on each of its lines.
    pub(crate) lines: Vec<(u32, Key)>,
    /// Each function's name, position, and line and column.
    pub(crate) functions: Vec<(Box<str>, Pos, (u32, u32))>,
    /// The line and the position of each *decision*: a condition, a loop, or an operand that may end an `and` or `or`.
    pub(crate) decisions: Vec<(u32, Pos)>,
    /// Each event before which the code stops, with the position to show.
    pub(crate) stops: HashMap<Key, (Pos, StopKind), RandomState>,
    /// The line and the last token of each statement or element that has a stop, without any block that it introduces.
    spans: Vec<(u32, Pos)>,
}

impl Outline {
    /// Walks a parsed file.
    pub fn of(module: &Module<'_>) -> Self {
        let mut walk = Walk { module, outline: Outline::default(), taken: Taken::default(), farthest: Pos(0) };
        walk.statements(module.body);
        walk.outline.spans.sort_unstable();
        walk.outline
    }

    /// The line at which a breakpoint that is set on `line` takes effect: the start of the statement that it is in,
    /// or else the next statement. `source` is the file that was walked.
    pub fn breakpoint_line(&self, source: &Source, line: u32) -> Option<u32> {
        let (before, after) = self.spans.split_at(self.spans.partition_point(|&(first, _)| first <= line));
        before.iter().rfind(|&&(_, last)| line <= source.line(last)).or(after.first()).map(|&(first, _)| first)
    }
}

/// The lines on which the function that is being walked has something to count, and a stop.
#[derive(Default)]
struct Taken {
    counted: HashSet<u32, RandomState>,
    stopped: HashSet<u32, RandomState>,
}

/// Visits a tree in the order in which it runs.
struct Walk<'m, 'a> {
    module: &'m Module<'a>,
    outline: Outline,
    taken: Taken,
    /// The last position in the source that has been visited.
    farthest: Pos,
}

impl Walk<'_, '_> {
    /// Makes `key` the count of the line at `pos`, unless something comes before it there.
    fn count_line(&mut self, pos: Pos, key: Key) -> u32 {
        let line = self.module.source.line(pos);
        if self.taken.counted.insert(line) {
            self.outline.lines.push((line, key));
        }
        line
    }

    /// Adds a statement or an element that starts at `pos`, and whose expressions `visit` goes through.
    fn step(&mut self, pos: Pos, key: Key, visit: impl FnOnce(&mut Self)) {
        let line = self.count_line(pos, key);
        let is_first = self.taken.stopped.insert(line);
        let outer = std::mem::replace(&mut self.farthest, pos);
        visit(self);
        if is_first {
            self.outline.stops.insert(key, (pos, StopKind::Line));
            self.outline.spans.push((line, self.farthest));
        }
        self.farthest = self.farthest.max(outer);
    }

    fn statements(&mut self, body: &[Stmt<'_>]) {
        with_stack(|| body.iter().for_each(|statement| self.statement(statement)));
    }

    fn statement(&mut self, statement: &Stmt<'_>) {
        let start = statement_start(statement);
        let started = (start, Event::Started);
        match *statement {
            // A string by itself is documentation.
            Stmt::Expr(Expr::String(..)) => {}
            Stmt::Expr(ref value) | Stmt::Return(_, Some(ref value)) => self.step(start, started, |it| it.expr(value)),
            Stmt::Assign(_, [target, value]) => self.step(start, started, |it| it.exprs([value, target])),
            Stmt::Augmented(_, _, sides) => self.step(start, started, |it| it.exprs(sides)),
            Stmt::Def(name, function) => {
                self.step(start, started, |it| it.defaults(function));
                self.function(self.module.symbols.name(name.symbol), function);
            }
            Stmt::If(branches, otherwise) => {
                branches.iter().for_each(|branch| self.branch(branch));
                self.statements(otherwise);
            }
            Stmt::While(branch) => self.branch(branch),
            Stmt::For(clause, body) => {
                self.step(start, (start, Event::Reached), |it| it.for_clause(clause));
                self.statements(body);
            }
            Stmt::Load(load) => {
                self.step(start, started, |it| it.farthest = load.items.last().map_or(start, |item| item.pos))
            }
            Stmt::Return(_, None) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Pass(_) => {
                self.step(start, started, |_| {})
            }
        }
    }

    fn branch(&mut self, Branch { pos, condition, body }: &Branch<'_>) {
        self.step(*pos, (condition.pos(), Event::Reached), |it| it.condition(condition));
        self.statements(body);
    }

    fn for_clause(&mut self, ForClause { pos, target, iterable }: &ForClause<'_>) {
        self.decision(*pos, *pos);
        self.exprs([iterable, target]);
    }

    fn condition(&mut self, condition: &Expr<'_>) {
        self.decision(expr_start(condition), condition.pos());
        self.expr(condition);
    }

    fn decision(&mut self, start: Pos, pos: Pos) {
        let line = self.count_line(start, (pos, Event::Reached));
        self.outline.decisions.push((line, pos));
    }

    /// Visits an expression that is evaluated only after `event` at `cause`.
    fn consequence(&mut self, expr: &Expr<'_>, cause: &Expr<'_>, event: Event) {
        self.count_line(expr_start(expr), (cause.pos(), event));
        self.expr(expr);
    }

    fn defaults(&mut self, function: &Function<'_>) {
        self.farthest = function.parameters.names().fold(self.farthest, |farthest, name| farthest.max(name.pos));
        self.exprs(function.parameters.named.iter().filter_map(|(_, default)| default.as_ref()));
    }

    fn function(&mut self, name: &str, function: &Function<'_>) {
        self.outline.functions.push((name.into(), function.pos, self.module.source.line_column(function.pos)));
        let outer = std::mem::take(&mut self.taken);
        self.statements(function.body);
        self.taken = outer;
    }

    fn comprehension(&mut self, Comprehension { key, value, clauses, .. }: &Comprehension<'_>) {
        for clause in *clauses {
            match clause {
                Clause::For(clause) => {
                    self.outline.stops.insert((clause.pos, Event::Reached), (clause.pos, StopKind::Turn));
                    self.for_clause(clause);
                }
                Clause::If(condition) => self.condition(condition),
            }
        }
        let first = key.as_ref().unwrap_or(value);
        self.step(expr_start(first), (first.pos(), Event::Started), |it| it.exprs(key.iter().chain([value])));
    }

    fn exprs<'e, 'a: 'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr<'a>>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &Expr<'_>) {
        self.farthest = self.farthest.max(expr.pos());
        with_stack(|| match *expr {
            Expr::Name(_) | Expr::Int(..) | Expr::BigInt(..) | Expr::Float(..) | Expr::String(..) | Expr::Bytes(..) => {
            }
            Expr::Ellipsis(_) | Expr::Alias(..) => {}
            Expr::Checked(_, _, (_, value)) => self.expr(value),
            Expr::FString(_, pieces) => self.exprs(pieces.iter().map(|piece| &piece.value)),
            Expr::List(_, items) | Expr::Tuple(_, items) => self.exprs(items),
            Expr::Dict(_, entries) => self.exprs(entries.as_flattened()),
            Expr::Comprehension(_, comprehension) => self.comprehension(comprehension),
            Expr::Unary(_, _, operand) | Expr::Dot(_, operand, _) => self.expr(operand),
            Expr::Binary(_, chain) => self.exprs(chain.operands()),
            Expr::Compare(_, _, operands) | Expr::Index(_, operands) => self.exprs(operands),
            Expr::And(_, operands) | Expr::Or(_, operands) => {
                if let [others @ .., last] = operands {
                    others.iter().for_each(|operand| self.condition(operand));
                    self.consequence(last, last, Event::Reached);
                }
            }
            Expr::Conditional(_, conditional) => {
                for [value, condition] in conditional.arms {
                    self.condition(condition);
                    self.consequence(value, condition, Event::Was(true));
                }
                if let Some([_, condition]) = conditional.arms.last() {
                    self.consequence(&conditional.otherwise, condition, Event::Was(false));
                }
            }
            Expr::Slice(_, object, bounds) => self.exprs([object].into_iter().chain(bounds.iter().flatten())),
            Expr::Call(_, call) => self.exprs([&call.callee].into_iter().chain(call.arguments)),
            Expr::Lambda(_, function) => {
                self.defaults(function);
                self.function("lambda", function);
            }
        });
    }
}

/// The first token of a statement, other than a parenthesis.
pub(crate) fn statement_start(statement: &Stmt<'_>) -> Pos {
    match *statement {
        Stmt::Expr(ref first) | Stmt::Assign(_, &[ref first, _]) | Stmt::Augmented(_, _, &[ref first, _]) => {
            expr_start(first)
        }
        Stmt::Def(_, function) => function.pos,
        Stmt::If(branches, _) => branches.first().map_or(Pos(0), |branch| branch.pos),
        Stmt::For(clause, _) => clause.pos,
        Stmt::While(branch) => branch.pos,
        Stmt::Load(load) => load.pos,
        Stmt::Return(pos, _) | Stmt::Break(pos) | Stmt::Continue(pos) | Stmt::Pass(pos) => pos,
    }
}

/// The first token of an expression, other than a parenthesis.
fn expr_start(mut expr: &Expr<'_>) -> Pos {
    loop {
        expr = match *expr {
            Expr::Binary(_, chain) => &chain.first,
            Expr::Compare(_, _, [first, _]) | Expr::Index(_, [first, _]) => first,
            Expr::And(_, [first, ..]) | Expr::Or(_, [first, ..]) => first,
            Expr::Conditional(_, conditional) => &conditional.arms[0][0],
            Expr::Dot(_, object, _) | Expr::Slice(_, object, _) => object,
            Expr::Call(_, call) => &call.callee,
            _ => return expr.pos(),
        };
    }
}
