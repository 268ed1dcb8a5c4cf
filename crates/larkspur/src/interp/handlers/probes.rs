//! The instructions of code that is compiled for coverage or for a debugger.

use std::cell::RefCell;

use larkspur_compile::{Instr, StopKind};

use crate::base::Result;
use crate::interp::machine::{Next, next};
use crate::runtime::observer::notify;
use crate::runtime::{Context, Counters, FrameView, Lane, Vm};

#[inline(always)]
pub(crate) fn quick_count<'a>(counters: &Counters, vm: &Vm, counter: usize) -> Option<Next<'a>> {
    counters.try_add(vm.lane.get(), counter).map(|()| next())
}

#[inline(never)]
pub(crate) fn count<'a>(counters: &Counters, vm: &Vm, counter: usize) -> Next<'a> {
    vm.lane.set(Lane::current());
    counters.add(vm.lane.get(), counter);
    next()
}

/// Tells a file's counters that an error is ending a call, so that what comes after it is not taken to have run.
pub(crate) fn count_failure(view: FrameView<'_>) {
    if let Some(code) = view.running.map(|(function, _)| function.code())
        && let (Some(counters), Instr::Count { counter }) = (&code.file.counters, code.ops[0].instr)
    {
        counters.add_failure((counter, view.frame.pc));
    }
}

#[inline(never)]
pub(crate) fn stop<'a>(cx: Context<'a>, kind: StopKind) -> Result<Next<'a>> {
    let failure = RefCell::new(None);
    notify(|observer| observer.stop(cx, kind).unwrap_or_else(|error| _ = failure.replace(Some(error))));
    failure.into_inner().map_or(Ok(next()), Err)
}
