//! Finds the variable that each name stands for, and every static error that the grammar allows.
//!
//! This file walks the tree. The blocks that are open along the way are in [`blocks`], and the rules for types
//! in [`annotations`].

mod annotations;
mod blocks;

use cranelift_entity::SecondaryMap;

use self::blocks::{Binder, Frame, Meaning};
use crate::ast::{Annotation, Branch, Call, Clause, Comprehension, Expr, Function, Load, Module, Name, Stmt};
use crate::diagnostic::quote;
use crate::scope::{LocalKind, Resolution};
use crate::{Diagnostic, Dialect, Pacer, Pos, Source, Symbol, Symbols, with_stack};

/// The most errors that are reported for one file.
pub const MAX_ERRORS: usize = 1000;

// What the resolver's tables take for each part of a file, in bytes, rounded up.
const BYTES_PER_NAME: usize = 16;
const BYTES_PER_SYMBOL: usize = 28;
const BYTES_PER_BLOCK: usize = 96;
const BYTES_PER_CAPTURE: usize = 40;

/// The names that a file may use without binding them.
pub trait Universe {
    /// A number of the caller's choice for a predeclared name.
    fn lookup(&mut self, name: &str) -> Option<u32>;

    /// Every predeclared name, for suggestions.
    fn names(&self) -> Vec<&str>;
}

/// Resolves a module's names, or gives its errors in the order of the source: all of them, up to [`MAX_ERRORS`].
///
/// `prior_globals` are globals from a REPL's earlier inputs. They come first, and may be bound again.
pub fn resolve(
    module: &mut Module<'_>,
    universe: &mut dyn Universe,
    prior_globals: &[&str],
) -> Result<Resolution, Vec<Diagnostic>> {
    let prior_globals: Vec<_> =
        prior_globals.iter().map(|name| module.symbols.intern(module.arena.alloc_str(name).as_bytes())).collect();
    let mut resolver = Resolver {
        source: module.source,
        dialect: module.dialect,
        symbols: &module.symbols,
        annotations: module.annotations,
        top_level_statement: 0,
        universe,
        resolution: Resolution::default(),
        errors: Vec::new(),
        meanings: SecondaryMap::new(),
        shadowed: Vec::new(),
        frames: vec![Frame::default()],
        first_bindings: Vec::new(),
        captures: 0,
        last_call: SecondaryMap::new(),
        pacer: Pacer::new(module.supervisor),
        tree_memory: module.memory(),
    };
    resolver.resolution.memory = module.names as usize * BYTES_PER_NAME
        + module.symbols.count() * BYTES_PER_SYMBOL
        + module.blocks as usize * BYTES_PER_BLOCK;
    if resolver.must_stop_after(module.names as usize + module.symbols.count()) {
        resolver.pacer.finish().map_err(|error| vec![error])?;
    }
    resolver.resolution.bindings.resize(module.names as usize);
    resolver.meanings.resize(module.symbols.count());
    resolver.last_call.resize(module.symbols.count());
    for symbol in prior_globals {
        resolver.new_global(symbol, None);
    }
    resolver.declare_all(module.body);
    resolver.nested(|resolver| {
        for statement in module.body {
            resolver.statement(statement);
            resolver.top_level_statement += 1;
        }
    });
    if module.dialect.bazel_version.is_some() && !module.dialect.global_reassignment {
        let is_preamble = |statement: &&Stmt<'_>| matches!(statement, Stmt::Load(_) | Stmt::Expr(Expr::String(..)));
        for statement in module.body.iter().skip_while(is_preamble) {
            if let Stmt::Load(load) = statement {
                resolver.error(load.pos, "in a .bzl file, `load` must come before every other statement");
            }
        }
    }

    let Resolver { mut resolution, mut errors, mut frames, pacer, .. } = resolver;
    pacer.finish().map_err(|error| vec![error])?;
    if !errors.is_empty() {
        errors.sort_by_key(|error| error.pos);
        return Err(errors);
    }
    resolution.top_level = frames.swap_remove(0).scope;
    Ok(resolution)
}

struct Resolver<'a> {
    source: &'a Source,
    dialect: Dialect,
    symbols: &'a Symbols<'a>,
    annotations: &'a [Annotation<'a>],
    /// The index of the top-level statement that is being resolved.
    top_level_statement: usize,
    universe: &'a mut dyn Universe,
    resolution: Resolution,
    errors: Vec<Diagnostic>,
    /// What each name means here.
    meanings: SecondaryMap<Symbol, Meaning>,
    /// The meanings to restore as the open blocks close.
    shadowed: Vec<(Symbol, Meaning)>,
    /// The top level and the open functions.
    frames: Vec<Frame>,
    /// Where this file first binds each global.
    first_bindings: Vec<Option<Pos>>,
    /// How many captures all functions have.
    captures: u32,
    /// For each keyword, the last call that had it, which finds duplicates in linear time. A call is identified by the
    /// position of its first keyword.
    last_call: SecondaryMap<Symbol, Pos>,
    pacer: Pacer<'a>,
    /// The bytes that the tree takes.
    tree_memory: usize,
}

impl Resolver<'_> {
    #[cold]
    fn error(&mut self, pos: Pos, message: impl Into<String>) {
        self.report(Diagnostic::new(pos, message));
    }

    #[cold]
    fn report(&mut self, error: Diagnostic) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(error);
        }
    }

    fn quote(&self, symbol: Symbol) -> String {
        quote(self.symbols.bytes(symbol))
    }

    fn in_function(&self) -> bool {
        self.frames.len() > 1
    }

    /// Visits something one level deeper, unless the supervisor has stopped the pass.
    #[inline(always)]
    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        if !self.must_stop_after(1) {
            with_stack(|| visit(self));
        }
    }

    /// Counts the work of visiting `nodes`, and says whether the supervisor has stopped the pass.
    #[inline(always)]
    fn must_stop_after(&mut self, nodes: usize) -> bool {
        self.pacer.is_due_after(nodes) && !self.may_continue()
    }

    #[cold]
    #[inline(never)]
    fn may_continue(&mut self) -> bool {
        self.pacer.may_continue(self.tree_memory + self.resolution.memory)
    }

    /// Declares every name that these statements bind, since a binding's scope is its whole block.
    fn declare_all(&mut self, body: &[Stmt<'_>]) {
        let mut declare = |resolver: &mut Self, name| resolver.declare(name, Binder::Assignment);
        self.nested(|resolver| {
            for statement in body {
                match *statement {
                    Stmt::Assign(_, [target, _]) | Stmt::Augmented(_, _, [target, _]) => {
                        resolver.each_bound_name(target, &mut declare);
                    }
                    Stmt::Def(name, _) => declare(resolver, name),
                    Stmt::If(branches, otherwise) => {
                        branches.iter().for_each(|branch| resolver.declare_all(branch.body));
                        resolver.declare_all(otherwise);
                    }
                    Stmt::For(clause, body) => {
                        resolver.each_bound_name(&clause.target, &mut declare);
                        resolver.declare_all(body);
                    }
                    Stmt::While(branch) => resolver.declare_all(branch.body),
                    Stmt::Load(load) => load.items.iter().for_each(|item| resolver.declare(item.local, Binder::Load)),
                    Stmt::Expr(_) | Stmt::Return(..) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Pass(_) => {}
                }
            }
        });
    }

    fn each_bound_name(&mut self, target: &Expr<'_>, visit: &mut impl FnMut(&mut Self, Name)) {
        match *target {
            Expr::Name(name) => visit(self, name),
            Expr::List(_, targets) | Expr::Tuple(_, targets) => {
                self.nested(|resolver| targets.iter().for_each(|target| resolver.each_bound_name(target, visit)));
            }
            _ => {}
        }
    }

    fn statements(&mut self, body: &[Stmt<'_>]) {
        self.nested(|resolver| body.iter().for_each(|statement| resolver.statement(statement)));
    }

    fn statement(&mut self, statement: &Stmt<'_>) {
        match *statement {
            Stmt::Expr(ref value) => self.expr(value),
            Stmt::Assign(_, sides) | Stmt::Augmented(_, _, sides) => self.exprs(sides),
            Stmt::Def(name, function) => {
                self.use_name(name);
                self.function(function);
            }
            Stmt::If(branches, otherwise) => self.control(branches[0].pos, "if", false, |resolver| {
                branches.iter().for_each(|branch| resolver.branch(branch));
                resolver.statements(otherwise);
            }),
            Stmt::For(clause, body) => self.control(clause.pos, "for", true, |resolver| {
                resolver.expr(&clause.iterable);
                resolver.expr(&clause.target);
                resolver.statements(body);
            }),
            Stmt::While(branch) => self.control(branch.pos, "while", true, |resolver| resolver.branch(branch)),
            Stmt::Return(pos, ref value) => {
                if !self.in_function() {
                    self.error(pos, "`return` is outside any function");
                }
                self.exprs(value.as_slice());
            }
            Stmt::Break(pos) if !self.frame().in_loop => self.error(pos, "`break` is outside any loop"),
            Stmt::Continue(pos) if !self.frame().in_loop => self.error(pos, "`continue` is outside any loop"),
            Stmt::Break(_) | Stmt::Continue(_) | Stmt::Pass(_) => {}
            Stmt::Load(load) => self.load(load),
        }
    }

    fn branch(&mut self, branch: &Branch<'_>) {
        self.expr(&branch.condition);
        self.statements(branch.body);
    }

    /// Visits the parts of an `if`, `for` or `while` statement.
    fn control(&mut self, pos: Pos, keyword: &str, is_loop: bool, visit: impl FnOnce(&mut Self)) {
        let Frame { in_loop, in_control, .. } = *self.frame();
        if !(self.dialect.top_level_control || self.in_function() || in_control) {
            let help = match (self.dialect.functions, is_loop) {
                (true, _) => "move it into a function",
                (false, true) => "use a list comprehension",
                (false, false) => "use a conditional expression: `a if condition else b`",
            };
            let message = format!("this dialect does not allow `{keyword}` statements outside a function");
            self.report(Diagnostic::new(pos, message).with_help(help));
        }
        (self.frame().in_loop, self.frame().in_control) = (in_loop || is_loop, true);
        visit(self);
        (self.frame().in_loop, self.frame().in_control) = (in_loop, in_control);
    }

    fn load(&mut self, load: &Load<'_>) {
        if self.in_function() || self.frame().in_control {
            self.error(load.pos, "`load` must be at the top level, outside any other statement");
        }
        for item in load.items {
            self.use_name(item.local);
            if item.name.starts_with('_') {
                let error = Diagnostic::new(item.pos, format!("cannot load {}", quote(item.name.as_bytes())));
                self.report(error.with_help("a name that starts with `_` is private to its file"));
            }
        }
    }

    fn function(&mut self, function: &Function<'_>) {
        if !self.dialect.functions {
            let error = Diagnostic::new(function.pos, "this dialect does not allow defining functions");
            self.report(error.with_help("define it in another file, and `load` it"));
        }
        for (_, default) in function.parameters.named {
            self.exprs(default.as_slice());
        }
        let block = self.shadowed.len();
        self.signature(&function.types);
        self.frames.push(Frame::default());
        for name in function.parameters.names() {
            if self.declare_local(name.symbol, LocalKind::Parameter, 0).is_some() {
                self.error(name.pos, format!("duplicate parameter {}", self.quote(name.symbol)));
            }
            self.use_name(name);
        }
        self.declare_all(function.body);
        self.statements(function.body);
        self.close_block(block);
        self.resolution.functions[function.block] = self.frames.pop().unwrap_or_default().scope;
    }

    #[inline(always)]
    fn exprs(&mut self, exprs: &[Expr<'_>]) {
        exprs.iter().for_each(|expr| self.expr(expr));
    }

    #[inline(always)]
    fn expr(&mut self, expr: &Expr<'_>) {
        match *expr {
            Expr::String(..) => {}
            Expr::Name(name) => self.use_name(name),
            _ => self.nested(|resolver| resolver.parts(expr)),
        }
    }

    fn parts(&mut self, expr: &Expr<'_>) {
        match *expr {
            Expr::Name(_) | Expr::Int(..) | Expr::BigInt(..) | Expr::Float(..) | Expr::String(..) | Expr::Bytes(..) => {
            }
            Expr::FString(_, pieces) => pieces.iter().for_each(|piece| self.expr(&piece.value)),
            Expr::List(_, items) | Expr::Tuple(_, items) | Expr::And(_, items) | Expr::Or(_, items) => {
                self.exprs(items)
            }
            Expr::Dict(_, entries) => self.exprs(entries.as_flattened()),
            Expr::Comprehension(_, comprehension) => self.comprehension(comprehension),
            Expr::Unary(_, _, operand) | Expr::Dot(_, operand, _) => self.expr(operand),
            Expr::Binary(_, chain) => chain.operands().for_each(|operand| self.expr(operand)),
            Expr::Compare(_, _, operands) | Expr::Index(_, operands) => self.exprs(operands),
            Expr::Conditional(_, conditional) => {
                self.exprs(conditional.arms.as_flattened());
                self.expr(&conditional.otherwise);
            }
            Expr::Slice(_, object, bounds) => {
                self.expr(object);
                bounds.iter().flatten().for_each(|bound| self.expr(bound));
            }
            Expr::Call(_, call) => self.call(call),
            Expr::Lambda(_, function) => self.function(function),
            Expr::Ellipsis(_) if self.dialect.has_type_values() => {}
            Expr::Ellipsis(pos) => self.error(pos, "`...` may appear only in a type"),
            Expr::Checked(_, annotation, (_, value)) => {
                self.annotation(annotation);
                self.expr(value);
            }
            Expr::Alias(_, definition, parameters) => self.alias(definition, parameters),
        }
    }

    fn call(&mut self, call: &Call<'_>) {
        if let [(this_call, _), _, ..] = *call.keywords {
            for &(pos, keyword) in call.keywords {
                if std::mem::replace(&mut self.last_call[keyword], this_call) == this_call {
                    self.error(pos, format!("duplicate keyword argument {}", self.quote(keyword)));
                }
            }
        }
        if !self.dialect.star_arguments {
            for pos in [call.args, call.kwargs].into_iter().flatten() {
                self.error(pos, "this dialect does not allow `*args` or `**kwargs` in a call");
            }
        }
        if let (Expr::Name(callee), [_, value]) = (call.callee, call.arguments)
            && call.positional() == 2
            && self.is_cast(callee)
        {
            return self.expr(value);
        }
        self.expr(&call.callee);
        self.exprs(call.arguments);
    }

    /// Whether a name is the `cast` of `cast(type, value)`, which it is unless the file or the host defines it.
    fn is_cast(&mut self, name: Name) -> bool {
        matches!(self.meanings[name.symbol], Meaning::Unknown)
            && self.dialect.type_annotations
            && self.symbols.bytes(name.symbol) == b"cast"
            && self.universe.lookup("cast").is_none()
    }

    #[inline(never)]
    fn comprehension(&mut self, comprehension: &Comprehension<'_>) {
        // The first iterable is outside the block.
        if let Clause::For(first) = &comprehension.clauses[0] {
            self.expr(&first.iterable);
        }
        let (block, first_local) = (self.shadowed.len(), self.frame().scope.locals.len() as u32);
        for clause in comprehension.clauses {
            if let Clause::For(clause) = clause {
                self.each_bound_name(&clause.target, &mut |resolver, name| {
                    resolver.declare_local(name.symbol, LocalKind::Element, first_local);
                });
            }
        }
        self.resolution.comprehensions[comprehension.block] = first_local..self.frame().scope.locals.len() as u32;
        for (index, clause) in comprehension.clauses.iter().enumerate() {
            match clause {
                Clause::For(clause) => {
                    if index > 0 {
                        self.expr(&clause.iterable);
                    }
                    self.element_target(&clause.target);
                }
                Clause::If(condition) => self.expr(condition),
            }
        }
        self.exprs(comprehension.key.as_slice());
        self.expr(&comprehension.value);
        self.close_block(block);
    }

    /// Visits a clause's target in the order in which it is assigned.
    fn element_target(&mut self, target: &Expr<'_>) {
        match *target {
            Expr::Name(name) => self.assign_element(name),
            Expr::List(_, targets) | Expr::Tuple(_, targets) => {
                self.nested(|resolver| targets.iter().for_each(|target| resolver.element_target(target)));
            }
            _ => self.expr(target),
        }
    }
}
