//! Variables by name: loading them, reporting unbound ones, and showing them to a debugger.

use super::code::{Code, LoadStatement, Variable};
use super::{FrameRecord, MAX_LOAD_DEPTH};
use crate::base::{Error, ErrorKind, Location, Result, Site};
use crate::embed::Load;
use crate::runtime::{Context, Function, GlobalSlots, Value};

#[cold]
pub(crate) fn unbound_local(variables: &[Variable], index: usize) -> Error {
    let name = variables.get(index).map_or("", |variable| &variable.name);
    Error::new(format!("local variable {name} referenced before assignment"))
}

#[cold]
pub(crate) fn unbound_global(code: &Code, index: usize) -> Error {
    Error::new(format!("global variable {} referenced before assignment", code.program().globals.name(index)))
}

/// Assigns to a global, and tells a host value so.
#[inline(never)]
pub(crate) fn store_global<'a>(cx: Context<'a>, function: Function<'a>, index: usize, value: Value<'a>) -> Result<()> {
    function.globals().set(cx, index, value)?;
    match value.as_host() {
        Some(host) if host.claim_name() => {
            host.data().assigned(cx, host, function.code().program().globals.name(index))
        }
        _ => Ok(()),
    }
}

/// Runs a `load` statement.
#[inline(never)]
pub(crate) fn load<'a>(
    cx: Context<'a>,
    code: &Code,
    globals: GlobalSlots<'a>,
    statement: &LoadStatement,
) -> Result<()> {
    let (vm, source, name) = (cx.vm(), &code.program().source, &*statement.module);
    let refuse = |kind, why: &str| Err(Error::of_kind(kind, format!("cannot load {name}: {why}")));
    let request = Load { module: name, from: source.name(), limits: &vm.meter.limits, budget: cx.budget() };
    vm.heap.report_as_alive();
    let module = match (&vm.loader, vm.link_depth.get()) {
        (None, _) => refuse(ErrorKind::Load, "this thread has no loader"),
        (_, MAX_LOAD_DEPTH..) => refuse(ErrorKind::DepthLimit, "loads are nested too deeply"),
        (Some(loader), _) => larkspur_syntax::with_stack(|| request.budget.enter(|| loader.load(&request))),
    };
    let module = module.map_err(|error| error.at(source, statement.pos))?;
    for (wanted, pos, global) in &statement.bindings {
        let Some(value) = module.value(cx, wanted) else {
            let error = Error::of_kind(ErrorKind::Load, format!("{name} does not define {wanted}"));
            return Err(error.with_suggestion(wanted, module.names()).at(source, *pos));
        };
        globals.set(cx, *global, value)?;
    }
    Ok(())
}

/// A call that is under way, as [`Context::call_stack`] found it.
pub struct DebugFrame<'a> {
    /// The function, and the point in it.
    pub site: Site,
    /// The parameters, locals and captured variables that have a value.
    pub locals: Vec<(&'a str, Value<'a>)>,
}

impl<'a> Context<'a> {
    /// Calls `read` with the calls under way on this thread, innermost first. Costs only as many as it reads.
    pub fn with_frames<R>(self, read: impl FnOnce(&mut dyn Iterator<Item = crate::hooks::Frame<'_>>) -> R) -> R {
        // SAFETY: the frames belong to the callers of this.
        read(&mut unsafe { FrameRecord::walk_pushed(self.vm().stack.top()) })
    }

    /// The innermost place in Starlark source: for a native function, where it was called.
    pub fn location(self) -> Option<Location> {
        self.with_frames(|frames| {
            frames
                .filter_map(|frame| frame.function.position(frame.pc))
                .map(|(source, pos)| Location::new(source, pos))
                .next()
        })
    }

    /// The calls under way on this thread, innermost first, with their variables.
    pub fn call_stack(self) -> Vec<DebugFrame<'a>> {
        // SAFETY: the frames belong to the callers of this, whose values are all under the floor of
        // any callback. A Starlark function's frame has it in the register before its locals.
        unsafe {
            let frames = FrameRecord::records(self.vm().stack.top()).filter_map(|frame| {
                let function = frame.routine()?.info.clone();
                let Some((code, pc)) = frame.running() else {
                    return Some(DebugFrame { site: Site { function, pc: 0 }, locals: Vec::new() });
                };
                let registers = frame.registers.get().cast::<Value<'a>>();
                let captures = &Function::assume(*registers.sub(1)).operands()[code.parameters.defaults.len()..];
                let locals = code.locals.iter().zip(std::slice::from_raw_parts(registers, code.local_count));
                let locals = locals.chain(code.captures.iter().zip(captures)).filter_map(|(variable, &value)| {
                    let value =
                        value.as_cell().filter(|_| variable.in_cell).map_or(value, crate::runtime::value::Cell::get);
                    Some((&*variable.name, value.bound()?))
                });
                Some(DebugFrame { site: Site { function, pc: pc as u32 }, locals: locals.collect() })
            });
            frames.collect()
        }
    }
}
