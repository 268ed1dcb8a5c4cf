//! Locals, cells, captured variables, globals and `load`.

use larkspur_syntax::with_stack;

use super::malformed;
use crate::base::{Error, ErrorKind, Result};
use crate::interp::machine::{Named, Next, Register, Store, next};
use crate::runtime::{CellVariable, Context, Function, Load, LoadStatement, Value, Variable};

/// How many Starlark threads may be nested on one OS thread, as in a chain of loads.
const MAX_LOAD_DEPTH: usize = 5_000;

/// About what a thread that waits in a `load` takes outside its heap, mostly on the native stack.
const WAITING_BYTES: usize = 12 << 10;

#[inline(always)]
pub(crate) fn load_bound<'a>(dst: Register<'a>, value: Value<'a>) -> Option<Store<'a>> {
    Some(dst.store(value.bound()?))
}

#[inline(always)]
pub(crate) fn load_from_cell<'a>(dst: Register<'a>, cell: Value<'a>) -> Option<Store<'a>> {
    Some(dst.store(cell.as_cell()?.get()?))
}

#[inline(always)]
pub(crate) fn check_bound(local: Register<'_>) -> Option<Next<'_>> {
    local.get().bound().map(|_| next())
}

#[cold]
pub(crate) fn unbound_local<'a>(variables: &[Variable], index: usize) -> Result<Next<'a>> {
    let name = variables.get(index).map_or("", |variable| &variable.name);
    Err(Error::new(format!("local variable {name} referenced before assignment")))
}

#[cold]
pub(crate) fn unbound_global<T>(function: Function<'_>, global: Named<'_>) -> Result<T> {
    let name = function.code().file.globals.name(global.index);
    Err(Error::new(format!("global variable {name} referenced before assignment")))
}

#[inline(always)]
pub(crate) fn new_cell<'a>(cx: Context<'a>, local: Register<'a>) -> Result<Store<'a>> {
    Ok(local.store(CellVariable::new(cx, local.get())?))
}

#[inline(always)]
pub(crate) fn store_in_cell<'a>(cx: Context<'a>, cell: Register<'a>, src: Register<'a>) -> Result<Next<'a>> {
    cell.get().as_cell().ok_or_else(malformed)?.set(cx, src.get()).map(|()| next())
}

/// Assigns to a global. A host's value is told the first one that it is assigned to.
#[inline(never)]
pub(crate) fn store_global<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    index: usize,
    value: Value<'a>,
) -> Result<Next<'a>> {
    function.globals().set(cx, index, value)?;
    if let Some(host) = value.as_host() {
        host.offer_name(cx, function.code().file.globals.name(index))?;
    }
    Ok(next())
}

/// Runs a `load` statement. The loader works for this thread's job.
#[inline(never)]
pub(crate) fn load<'a>(cx: Context<'a>, function: Function<'a>, statement: &LoadStatement) -> Result<Next<'a>> {
    let (vm, source, name) = (cx.vm(), &function.code().file.source, &*statement.module);
    let refuse = |kind, why: &str| Err(Error::of_kind(kind, format!("cannot load {name}: {why}")));
    let request = Load { module: name, from: source.name(), limits: cx.limits(), budget: cx.budget() };
    let _waiting = request.budget.reserve(WAITING_BYTES)?;
    let module = match (cx.loader(), vm.link_depth.get()) {
        (None, _) => refuse(ErrorKind::Load, "this thread has no loader"),
        (_, MAX_LOAD_DEPTH..) => refuse(ErrorKind::DepthLimit, "loads are nested too deeply"),
        (Some(loader), _) => with_stack(|| cx.while_loading(|| request.budget.enter(|| loader(&request)))),
    };
    let module = module.map_err(|error| error.at(source, statement.pos))?;
    for (wanted, pos, global) in &statement.bindings {
        let Some(value) = module.value(cx, wanted) else {
            let error = Error::of_kind(ErrorKind::Load, format!("{name} does not define {wanted}"));
            return Err(error.with_suggestion(wanted, module.names()).at(source, *pos));
        };
        function.globals().set(cx, *global, value)?;
    }
    Ok(next())
}
