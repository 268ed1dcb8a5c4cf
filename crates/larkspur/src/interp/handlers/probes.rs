//! The instructions of code that is compiled for coverage or for a debugger.

use std::cell::RefCell;

use larkspur_compile::StopKind;

use crate::base::Result;
use crate::interp::machine::{Next, next};
use crate::runtime::observer::notify;
use crate::runtime::{Context, Counters, Lane, Vm};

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

#[inline(never)]
pub(crate) fn stop<'a>(cx: Context<'a>, kind: StopKind) -> Result<Next<'a>> {
    let failure = RefCell::new(None);
    notify(|observer| observer.stop(cx, kind).unwrap_or_else(|error| _ = failure.replace(Some(error))));
    failure.into_inner().map_or(Ok(next()), Err)
}
