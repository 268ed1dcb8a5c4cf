//! Follows one evaluation, and turns the VM's events into counts.

use std::cell::RefCell;
use std::rc::{self, Rc};
use std::sync::{Arc, Mutex};

use larkspur::Value;
use larkspur::hooks::{CallTracer, FunctionInfo, Instr, Stack, with_current_stack};

use super::counts::Counts;
use super::model::{CostModel, Picoseconds};
use crate::profile::{MAX_FRAMES, TOPLEVEL};
use crate::record::lock::lock;
use crate::record::recorder::Recorder;
use crate::record::untracked::untracked;

/// One run of the step profiler.
pub(super) struct Session {
    pub(super) model: Option<Box<dyn CostModel>>,
    pub(super) recorder: Mutex<Recorder>,
}

thread_local! {
    /// The innermost evaluation that is being traced on this OS thread.
    static CURRENT: RefCell<rc::Weak<RefCell<Evaluation>>> = const { RefCell::new(rc::Weak::new()) };
}

/// The tracer of one evaluation. Dropping it adds the counts to the profile.
pub(super) struct StepTracer {
    evaluation: Rc<RefCell<Evaluation>>,
    /// The evaluation that this one runs inside.
    outer: rc::Weak<RefCell<Evaluation>>,
}

struct Evaluation {
    session: Arc<Session>,
    counts: Counts,
    /// The calls that the tracer has seen start and not end.
    open_calls: usize,
    /// Whether the innermost call is of a native function. Only native code can change the labels.
    in_native: bool,
    /// The price of a step in the instruction or call that is under way.
    step_price: Picoseconds,
}

impl StepTracer {
    pub(super) fn new(session: Arc<Session>) -> Self {
        let evaluation = Evaluation { session, counts: Counts::new(), open_calls: 0, in_native: true, step_price: 0 };
        let evaluation = Rc::new(RefCell::new(evaluation));
        let outer = CURRENT.try_with(|current| current.replace(Rc::downgrade(&evaluation))).unwrap_or_default();
        StepTracer { evaluation, outer }
    }

    /// Charges `cost` to the innermost evaluation on this OS thread, at the place where it is.
    pub(super) fn add_cost(cost: Picoseconds) {
        let Ok(Some(evaluation)) = CURRENT.try_with(|current| current.borrow().upgrade()) else { return };
        // It is in use if the model itself calls this.
        let Ok(mut evaluation) = evaluation.try_borrow_mut() else { return };
        with_current_stack(|stack| {
            if evaluation.in_native {
                evaluation.follow_labels(stack);
            }
            let top = evaluation.counts.function().map(|function| function.id());
            let pc = stack.frames().find(|frame| Some(frame.function.id()) == top).map_or(0, |frame| frame.pc);
            evaluation.counts.counter(pc).cost += cost;
        });
    }
}

impl Drop for StepTracer {
    fn drop(&mut self) {
        _ = CURRENT.try_with(|current| current.replace(self.outer.clone()));
        self.evaluation.borrow_mut().flush();
    }
}

impl Evaluation {
    #[cold]
    fn flush(&mut self) {
        untracked(|| self.counts.move_to(&mut lock(&self.session.recorder)));
    }

    #[inline]
    fn follow_labels(&mut self, stack: Stack<'_>) {
        if !stack.has_labels(self.counts.labels()) {
            self.counts.relabel(stack.labels());
        }
    }

    /// Opens the evaluation's first call, below the frames that the host is running it from.
    ///
    /// A file's top level has no callers. Which of several files loads it first is a matter of chance.
    #[cold]
    fn enter_first(&mut self, function: &Arc<FunctionInfo>) {
        let mut caller_pc = 0;
        if function.name() != TOPLEVEL {
            with_current_stack(|stack| {
                let mut outer = untracked(|| Vec::from_iter(stack.frames().skip(1).take(MAX_FRAMES)));
                let toplevel = outer.iter().position(|frame| frame.function.name() == TOPLEVEL);
                outer.truncate(toplevel.map_or(MAX_FRAMES, |index| index + 1));
                for frame in outer.iter().rev() {
                    self.counts.enter(frame.function, caller_pc, &self.session.recorder);
                    caller_pc = frame.pc;
                }
            });
        }
        self.counts.enter(function, caller_pc, &self.session.recorder);
    }
}

impl CallTracer for StepTracer {
    fn enter(&mut self, function: &Arc<FunctionInfo>) {
        let caller_pc = with_current_stack(|stack| stack.frames().nth(1).map_or(0, |frame| frame.pc));
        self.enter_from(function, caller_pc);
    }

    fn enter_from(&mut self, function: &Arc<FunctionInfo>, caller_pc: u32) {
        let this = &mut *self.evaluation.borrow_mut();
        if this.counts.is_full() {
            this.flush();
        }
        let is_native = function.source().is_none();
        let price = this.session.model.as_ref().map(|model| model.call(function));
        if let Some(price) = price.filter(|_| !is_native && this.open_calls > 0) {
            this.counts.counter(caller_pc).cost += price.once;
        }
        if this.open_calls == 0 {
            this.enter_first(function)
        } else {
            this.counts.enter(function, caller_pc, &this.session.recorder)
        }
        if this.in_native {
            with_current_stack(|stack| this.follow_labels(stack));
        }
        if let Some(price) = price {
            this.step_price = price.per_step;
            if is_native {
                this.counts.counter(0).cost += price.once;
            }
        }
        (this.open_calls, this.in_native) = (this.open_calls + 1, is_native);
    }

    fn leave(&mut self, _: &Arc<FunctionInfo>) {
        let this = &mut *self.evaluation.borrow_mut();
        this.counts.leave();
        this.open_calls = this.open_calls.saturating_sub(1);
        while this.open_calls == 0 && this.counts.function().is_some() {
            this.counts.leave();
        }
        this.in_native = this.counts.function().is_none_or(|function| function.source().is_none());
        this.step_price = 0;
    }

    fn counts_steps(&self) -> bool {
        true
    }

    fn steps(&mut self, count: u64, pc: u32) {
        let this = &mut *self.evaluation.borrow_mut();
        if this.in_native {
            with_current_stack(|stack| this.follow_labels(stack));
        }
        let counter = this.counts.counter(pc);
        counter.steps += count;
        counter.cost += count * this.step_price;
    }

    fn native_returned(&mut self, positional: &[Value<'_>], keywords: usize, result: Value<'_>) {
        let this = &mut *self.evaluation.borrow_mut();
        if let (Some(model), Some(function)) = (&this.session.model, this.counts.function()) {
            let cost = model.native_work(function, positional, keywords, result);
            this.counts.counter(0).cost += cost;
        }
    }

    fn instruction(&mut self, pc: u32, instr: &Instr, operands: Option<[Value<'_>; 2]>) {
        let this = &mut *self.evaluation.borrow_mut();
        let Some(price) = this.session.model.as_ref().map(|model| model.instruction(instr, operands)) else { return };
        this.step_price = price.per_step;
        if price.once != 0 {
            this.counts.counter(pc).cost += price.once;
        }
    }
}
