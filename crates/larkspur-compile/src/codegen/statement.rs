//! Statements, other than assignments and loops.

use larkspur_syntax::Pos;
use larkspur_syntax::ast::{self, Expr, Stmt};
use larkspur_syntax::scope::Binding;

use super::{Generator, Known, Value};
use crate::{GlobalId, Instr, Load, LoadBinding};

impl<'a> Generator<'a, '_> {
    pub(super) fn statements(&mut self, body: &[Stmt<'a>]) {
        let free = self.free();
        self.nested(|generator| {
            for statement in body {
                if !generator.body.reachable || generator.must_stop_after(1) {
                    break;
                }
                generator.code.mark_boundary();
                generator.probe(|it| it.statement_starts(statement));
                generator.statement(statement);
                generator.free_from(free);
            }
        });
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        match *statement {
            Stmt::Expr(ref value) => _ = self.evaluate(value, self.free()),
            Stmt::Assign(pos, sides) => self.assignment(sides, pos),
            Stmt::Augmented(pos, op, sides) => self.augmented_assignment(op, sides, pos),
            Stmt::Def(name, function) => {
                let target = Expr::Name(name);
                let function = self.new_function(function, Some(name), self.destination(&target));
                self.assign(&target, function, name.pos);
            }
            Stmt::If([branch], []) if self.probes.is_none() && self.guard(branch) => {}
            Stmt::If(branches, otherwise) => {
                let arms = branches.iter().map(|branch| (&branch.condition, branch.body));
                self.choose(arms, (!otherwise.is_empty()).then_some(otherwise), Self::statements);
            }
            Stmt::For(clause, body) => self.for_loop(clause, body),
            Stmt::While(branch) => self.while_loop(branch),
            Stmt::Return(pos, Some(ref value)) => self.return_expr(value, pos),
            Stmt::Return(pos, None) => self.return_value(Value::Known(Known::None), pos),
            Stmt::Break(pos) => self.break_loop(pos),
            Stmt::Continue(pos) => self.continue_loop(pos),
            Stmt::Pass(_) => {}
            Stmt::Load(load) => self.load(load),
        }
    }

    pub(super) fn return_expr(&mut self, expr: &Expr<'a>, pos: Pos) {
        let free = self.free();
        // In a loop, each branch would repeat the instructions that end it.
        if let (Expr::Conditional(_, conditional), true) = (expr, self.optimize && self.body.loops.is_empty()) {
            self.nested(|generator| {
                generator.conditional(conditional, |generator, arm| generator.return_expr(arm, pos))
            });
        } else {
            let value = self.operand(expr);
            self.return_value(value, pos);
        }
        self.free_from(free);
    }

    pub(super) fn return_value(&mut self, value: Value, pos: Pos) {
        let value = self.check_result(value, pos);
        let instr = match self.known(value) {
            Some(known) => Instr::ReturnConst { constant: self.constant(known) },
            None => Instr::Return { src: self.in_register(value, pos) },
        };
        self.end_loops(pos);
        self.emit(instr, pos);
        self.body.reachable = false;
    }

    #[inline(never)]
    fn load(&mut self, load: &ast::Load<'a>) {
        let bindings = load.items.iter().map(|item| {
            let binding @ Binding::Global(index) = self.binding(item.local) else {
                unreachable!("`load` is only at the top level")
            };
            self.now_bound(binding);
            LoadBinding { name: item.name, pos: item.pos, global: GlobalId::from_u32(index) }
        });
        let entry = Load { module: load.module, pos: load.module_pos, bindings: bindings.collect() };
        let id = self.unit.loads.push(entry);
        self.emit(Instr::Load { load: id }, load.pos);
        self.probe(|it| it.returned(None, load.pos));
    }
}
