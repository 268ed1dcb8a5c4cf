//! Installs call tracers. A Starlark thread has room for one, which the call and step profilers share.

use std::cell::RefCell;
use std::sync::{Arc, Once, OnceLock};

use larkspur::Value;
use larkspur::hooks::{CallTracer, FunctionInfo, Instr, Observer, ThreadHooks, add_observer};

use super::untracked::untracked;

type Tracer = Box<dyn CallTracer>;

/// Makes a profiler's tracer for the evaluation that is starting, unless that profiler is not running.
pub(super) type MakeTracer = fn() -> Option<Tracer>;

/// The profilers that trace calls.
pub(super) enum Profiler {
    Calls,
    Steps,
}

static MAKERS: [OnceLock<MakeTracer>; 2] = [const { OnceLock::new() }; 2];

thread_local! {
    /// The Starlark threads that are being traced here, outermost first: the id of each, and the tracer that it had before.
    static TRACED: RefCell<Vec<(u64, Option<Tracer>)>> = const { RefCell::new(Vec::new()) };
}

/// From now on, asks `make` for a tracer whenever an evaluation starts. The tracer is dropped when that ends.
pub(super) fn trace_with(profiler: Profiler, make: MakeTracer) {
    static OBSERVE: Once = Once::new();
    MAKERS[profiler as usize].get_or_init(|| make);
    OBSERVE.call_once(|| add_observer(&Installer));
}

struct Installer;

impl Observer for Installer {
    fn thread_entered(&self, thread: &ThreadHooks<'_>) {
        untracked(|| {
            let tracers = MAKERS.iter().filter_map(|make| make.get()?());
            if let Some(tracer) = tracers.reduce(|first, second| Box::new(Both([first, second]))) {
                // A thread that is ending may have lost its list, and is then not traced.
                _ = TRACED
                    .try_with(|all| all.borrow_mut().push((thread.id(), thread.replace_call_tracer(Some(tracer)))));
            }
        });
    }

    fn thread_left(&self, thread: &ThreadHooks<'_>) {
        if let Ok(Some((_, before))) = TRACED.try_with(|all| all.borrow_mut().pop_if(|(id, _)| *id == thread.id())) {
            untracked(|| drop(thread.replace_call_tracer(before)));
        }
    }
}

/// Passes every event to two tracers.
struct Both([Tracer; 2]);

impl CallTracer for Both {
    fn enter(&mut self, function: &Arc<FunctionInfo>) {
        self.0.iter_mut().for_each(|tracer| tracer.enter(function));
    }

    fn enter_from(&mut self, function: &Arc<FunctionInfo>, caller_pc: u32) {
        self.0.iter_mut().for_each(|tracer| tracer.enter_from(function, caller_pc));
    }

    fn leave(&mut self, function: &Arc<FunctionInfo>) {
        self.0.iter_mut().for_each(|tracer| tracer.leave(function));
    }

    fn counts_steps(&self) -> bool {
        self.0.iter().any(|tracer| tracer.counts_steps())
    }

    fn steps(&mut self, count: u64, pc: u32) {
        self.0.iter_mut().for_each(|tracer| tracer.steps(count, pc));
    }

    fn native_returned(&mut self, positional: &[Value<'_>], keywords: usize, result: Value<'_>) {
        self.0.iter_mut().for_each(|tracer| tracer.native_returned(positional, keywords, result));
    }

    fn instruction(&mut self, pc: u32, instr: &Instr, operands: Option<[Value<'_>; 2]>) {
        self.0.iter_mut().for_each(|tracer| tracer.instruction(pc, instr, operands));
    }
}
