//! Annotations: evaluating each one once, and checking values against them.
//!
//! An annotation's type is kept in a global of its own, which is set just before the top-level statement that holds
//! the annotation. So a function needs no room for types, and a call of one that has none does nothing more.
//!
//! One of Bazel's types is not evaluated, since its names are not variables. Its global holds its syntax as data: a
//! string for a name, a tuple of a name and its arguments for `dict[K, V]`, and a list for a union.

use cranelift_entity::{EntityRef, SecondaryMap};
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use larkspur_syntax::ast::{self, Annotation, AnnotationId, Expr, FunctionTypes, Name, Parameters, Stmt};
use larkspur_syntax::scope::{Binding, Hoisted};
use larkspur_syntax::{Dialect, Pos, Symbol};

use super::{Generator, Known, Value};
use crate::{Global, GlobalId, Instr, Predeclared, Reg, Role};

/// A file's annotations, and where their types are.
pub(super) struct Types<'a> {
    annotations: &'a [Annotation<'a>],
    dialect: Dialect,
    globals: SecondaryMap<AnnotationId, Option<GlobalId>>,
    /// The global of each annotation that means the same wherever it is, by its text.
    constants: HashMap<&'a [u8], GlobalId, RandomState>,
}

impl<'a> Types<'a> {
    pub fn new(annotations: &'a [Annotation<'a>], dialect: Dialect) -> Self {
        Self { annotations, dialect, globals: SecondaryMap::new(), constants: HashMap::default() }
    }

    pub fn global(&self, annotation: AnnotationId) -> GlobalId {
        // It is missing only if the supervisor has stopped the pass, whose code is then dropped.
        self.globals[annotation].unwrap_or(GlobalId::new(0))
    }
}

/// An annotation, and what an error says that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct Check {
    annotation: AnnotationId,
    role: Role,
    name: Symbol,
}

impl<'a> Generator<'a, '_> {
    /// Compiles the file's statements, each after the annotations in it.
    pub(super) fn top_level(&mut self, body: &[Stmt<'a>]) {
        let mut start = 0;
        for hoisted in &self.resolution.annotations {
            self.statements(&body[std::mem::replace(&mut start, hoisted.statement)..hoisted.statement]);
            if !self.body.reachable {
                break;
            }
            self.types.globals[hoisted.id] = Some(self.hoist(hoisted));
        }
        self.statements(&body[start..]);
    }

    /// Evaluates an annotation into a new global, unless one has its type already.
    fn hoist(&mut self, &Hoisted { id, is_constant, .. }: &Hoisted) -> GlobalId {
        let (Annotation { expr, text }, global) = (self.types.annotations[id.index()], self.unit.globals.next_key());
        if is_constant {
            let first = *self.types.constants.entry(text.trim_ascii_end()).or_insert(global);
            if first != global {
                return first;
            }
        }
        let name = self.arena.alloc_str(&format!("$type{}", global.index()));
        self.unit.globals.push(Global { name, loaded: true });
        let src = self.push_type(&expr);
        if self.types.dialect.has_type_values() && !matches!(expr, Expr::Binary(..)) {
            self.emit(Instr::NewType { dst: src, src }, expr.pos());
        }
        self.emit(Instr::StoreGlobal { global, src }, expr.pos());
        self.free_from(src);
        global
    }

    /// Evaluates a part of an annotation into the first free register, and takes that.
    ///
    /// It differs from an expression only in that `|` makes a union even of two tuples.
    fn push_type(&mut self, expr: &Expr<'a>) -> Reg {
        let (dst, pos, is_bazel) = (self.free(), expr.pos(), !self.types.dialect.has_type_values());
        self.nested(|generator| {
            let mut push_all = |parts: &mut dyn Iterator<Item = &Expr<'a>>| {
                parts.fold(0, |_, part| generator.push_type(part).0 - dst.0 + 1)
            };
            let instr = match expr {
                Expr::Name(name) if is_bazel => {
                    return generator.put(Value::Known(Known::String(name.symbol)), dst, pos);
                }
                Expr::Index(_, [generic, arguments]) if is_bazel => {
                    let count = push_all(&mut std::iter::once(generic).chain(arguments.subscripts()));
                    Instr::NewTuple { dst, items: dst, count }
                }
                Expr::Index(_, operands) => {
                    push_all(&mut operands.iter());
                    Instr::Index { dst, object: dst, index: Reg(dst.0 + 1) }
                }
                Expr::Tuple(_, items) => Instr::NewTuple { dst, items: dst, count: push_all(&mut items.iter()) },
                Expr::List(_, items) => Instr::NewList { dst, items: dst, count: push_all(&mut items.iter()) },
                Expr::Binary(_, chain) => Instr::NewList { dst, items: dst, count: push_all(&mut chain.operands()) },
                _ => return generator.evaluate_into(expr, dst),
            };
            generator.result(instr, dst, pos);
            if !is_bazel && matches!(expr, Expr::Binary(..)) {
                generator.emit(Instr::NewType { dst, src: dst }, pos);
            }
        });
        self.free_from(dst);
        self.temporary()
    }

    fn check(&mut self, Check { annotation, role, name }: Check, src: Reg, pos: Pos) {
        let (want, name) = (self.types.global(annotation), self.string(name));
        self.result(Instr::CheckType { role, src, want, name }, src, pos);
    }

    /// Checks the default values of the parameters at `positions`, which are in the registers from `first` on.
    pub(super) fn check_defaults(&mut self, function: &ast::Function<'a>, positions: &[u32], first: Reg) {
        for &(name, annotation) in function.types.parameters {
            if let Binding::Local(position) = self.binding(name)
                && let Ok(offset) = positions.binary_search(&position)
                && self.types.dialect.type_checks
            {
                let check = Check { annotation, role: Role::Default, name: name.symbol };
                self.check(check, Reg(first.0 + offset as u32), name.pos);
            }
        }
    }

    /// Starts a function's body: checks its arguments, and notes what its results have to be.
    pub(super) fn check_signature(&mut self, function: Name, parameters: &Parameters<'a>, types: &FunctionTypes<'a>) {
        if !self.types.dialect.type_checks {
            return;
        }
        // Bazel does not check `*args`.
        let unchecked = parameters.args.filter(|_| !self.types.dialect.has_type_values()).map(|name| name.id);
        for &(name, annotation) in types.parameters.iter().filter(|(name, _)| Some(name.id) != unchecked) {
            let (free, src) = (self.free(), self.register(&Expr::Name(name)));
            self.check(Check { annotation, role: Role::Parameter, name: name.symbol }, src, name.pos);
            self.free_from(free);
        }
        self.body.result =
            types.result.map(|annotation| Check { annotation, role: Role::Result, name: function.symbol });
    }

    /// Checks a value that is about to be returned, and says where it then is.
    pub(super) fn check_result(&mut self, value: Value, pos: Pos) -> Value {
        let Some(check) = self.body.result else { return value };
        if let Expr::Name(name) = self.types.annotations[check.annotation.index()].expr
            && let Binding::Predeclared(index) = self.binding(name)
            && self.predeclared[index as usize] == Predeclared::None
            && self.known(value) == Some(Known::None)
        {
            return value;
        }
        let src = self.in_register(value, pos);
        self.check(check, src, pos);
        Value::Reg(src)
    }

    /// Evaluates the right side of `name: T = value`. If the check fails, a local that is `dst` keeps its old value.
    #[inline(never)]
    pub(super) fn checked(
        &mut self,
        annotation: AnnotationId,
        name: Option<Symbol>,
        value: &Expr<'a>,
        dst: Reg,
        pos: Pos,
    ) -> Value {
        let (src, name) = (self.scratch(dst), name.unwrap_or_else(|| self.symbols.intern(b"value")));
        self.evaluate_into(value, src);
        self.check(Check { annotation, role: Role::Assignment, name }, src, pos);
        self.put(Value::Reg(src), dst, pos);
        Value::Reg(dst)
    }
}
