//! Linking: making a compiled file, or the specialised copy of a hot function, ready to run.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use larkspur_compile::{Constant, GlobalId, Instr, Local, Reference, Run, Unit, Verified};
use larkspur_syntax::{Dialect, Source};

use super::call::UNBOUND_RUN;
use super::machine::{Machine, Unknown};
use super::specialise::{Line, Names, Specialised, specialise};
use super::table::{constant_of, link_instructions, site_of};
use crate::base::{Budget, Error, ErrorKind, FunctionInfo, Result, as_vm_allocation};
use crate::number::int;
use crate::runtime::observer::{any_observer, notify};
use crate::runtime::{
    self, AttrSite, Builtins, Bytes, Code, Context, Counters, File, FrameRecord, Frozen, FrozenBuilder, FrozenHeap,
    Function, GlobalNames, GlobalSlots, Kind, LoadStatement, Op, Parameters, Routine, Runnable, SharedNames, Str,
    Tuple, Value, Variable, Word,
};

/// A file that is ready to run.
#[derive(Clone)]
pub(crate) struct Linked {
    tables: Arc<Tables>,
    /// The heap that owns the tables too, and that a function of this file keeps alive.
    owner: Arc<FrozenHeap>,
}

/// What a file's instructions point into. None of it moves once they do.
struct Tables {
    file: Arc<File>,
    /// Inner functions come first, and the top level last.
    codes: Vec<Code<'static>>,
    loads: Vec<LoadStatement>,
    runs: Vec<Word>,
    attrs: Vec<AttrSite<'static>>,
    sites: Vec<runtime::CallSite<'static>>,
}

// SAFETY: its values are frozen, and what its sites remember is atomic.
unsafe impl Send for Tables {}
// SAFETY: likewise.
unsafe impl Sync for Tables {}

impl Linked {
    /// Links a file, whose predeclared values are the elements of the tuple `predeclared`. It is charged to the
    /// current budget. `for_debugger` becomes [`File::predeclared`]. If the file has `shared` globals, its code uses
    /// their slots.
    pub(crate) fn new(
        unit: Verified<'_>,
        source: &Arc<Source>,
        dialect: Dialect,
        predeclared: &Frozen,
        builtins: &'static Builtins,
        for_debugger: Option<Box<dyn Any + Send + Sync>>,
        shared: Option<&SharedNames>,
    ) -> Result<Self> {
        let (mut unit, owner, budget) = (unit.into_unit(), FrozenBuilder::new(0), Budget::current());
        let charge = budget.as_ref().map(|budget| budget.reserve(linked_size(&unit))).transpose()?;
        let counters = unit.counting.take().map(|plan| Arc::new(Counters::new(plan)));
        let globals = Arc::new(match shared {
            Some(shared) => move_globals(&mut unit, shared),
            None => GlobalNames::new(unit.globals.values().map(|global| (global.name, global.loaded))),
        });
        let constants = link_constants(&unit, source, predeclared, &owner, budget.as_ref())?;
        let names = |run: Run| unit.runs[run.range()].iter().map(|id| as_name(constants[id.index()])).collect();
        let attr = |name: Str<'static>| AttrSite::new(name, builtins.methods_named(name.as_bytes()));
        let load = |load: &larkspur_compile::Load<'_>| LoadStatement {
            module: load.module.into(),
            pos: load.pos,
            bindings: load.bindings.iter().map(|it| (it.name.into(), it.pos, it.global.index())).collect(),
        };
        let reports_instructions = any_observer(|observer| observer.wants_probes());
        let on_sample = (!reports_instructions).then_some(specialise_if_hot as _);
        let mut tables = Tables {
            file: Arc::new(File {
                source: source.clone(),
                dialect,
                globals,
                owner: owner.address(),
                on_sample,
                counters,
                predeclared: for_debugger,
            }),
            codes: Vec::with_capacity(unit.functions.len()),
            loads: unit.loads.values().map(load).collect(),
            runs: unit.runs.iter().map(|id| constants[id.index()]).collect(),
            attrs: unit.attrs.values().map(|name| attr(as_name(constants[name.index()]))).collect(),
            sites: unit.sites.values().map(|site| runtime::CallSite::new(site, names(site.names))).collect(),
        };
        for (_, function) in unit.functions {
            budget.iter().try_for_each(Budget::check_interrupted)?;
            let ops = link_instructions(&function.code, reports_instructions, &|pc| {
                tables.resolve(&function.code[pc], &constants, builtins)
            });
            let code = tables.code_of(function, ops);
            tables.codes.push(code);
        }
        tables.file.counters.iter().for_each(|counters| notify(|observer| observer.counters_made(source, counters)));
        let tables = Arc::new(tables);
        let owner = owner.finish(Some(tables.clone()));
        Ok(Linked { tables, owner: charge.into_iter().fold(owner, FrozenHeap::paid_with) })
    }

    pub(crate) fn file(&self) -> &File {
        &self.tables.file
    }

    pub(crate) fn loads(&self) -> &[LoadStatement] {
        &self.tables.loads
    }

    /// Runs the top level, with its variables in `globals`.
    pub(crate) fn run<'a>(&self, cx: Context<'a>, globals: GlobalSlots<'a>) -> Result<Value<'a>> {
        let codes = &self.tables.codes;
        notify(|observer| {
            observer.program_started(&codes.iter().map(|code| code.routine.info.clone()).collect::<Vec<_>>())
        });
        cx.heap().retain(&self.owner);
        // SAFETY: the heap now retains the owner, which keeps the code and its constants alive.
        let top_level = unsafe { Runnable::new(&*ptr::from_ref(&codes[codes.len() - 1]).cast::<Code<'a>>()) };
        cx.call(Function::new(cx, top_level, globals, &[])?.into(), &[])
    }
}

impl Tables {
    /// What [`Op::resolved`] is for `instr`.
    fn resolve(&self, instr: &Instr, constants: &[Word], builtins: &Builtins) -> usize {
        fn address<T: ?Sized>(target: &T) -> usize {
            ptr::from_ref(target).expose_provenance()
        }
        match (instr.reference(), *instr) {
            (Some(Reference::Const(id)), _) => constants[id.index()].bits(),
            (Some(Reference::Run(run)), _) => address(&self.runs[run.range()]),
            (Some(Reference::Attr(id)), _) => address(&self.attrs[id.index()]),
            (Some(Reference::Site(id)), _) => address(&self.sites[id.index()]),
            (None, Instr::NewFunction { function, .. }) => address(&self.codes[function.index()]),
            (None, Instr::Load { load }) => address(&self.loads[load.index()]),
            (None, Instr::Count { .. }) => self.file.counters.as_deref().map_or(0, address),
            (None, _) => instr.intrinsic().map_or(0, |intrinsic| address(builtins.intrinsic(intrinsic))),
        }
    }

    fn code_of(&self, function: larkspur_compile::Function<'_>, ops: Box<[Op]>) -> Code<'static> {
        let variable = |it: &Local<'_>| Variable { name: it.name.into(), is_element: it.is_element };
        let names = self.runs[function.signature.names.range()].iter().map(|&name| as_name(name)).collect();
        let info =
            FunctionInfo::starlark(function.name, self.file.source.clone(), function.pos, function.positions.into());
        let code = Code {
            routine: Routine::without_code(info.into(), 0),
            parameters: Parameters::new(function.signature, names),
            frame_size: (function.frame_size as usize).max(function.locals.len() + UNBOUND_RUN),
            may_recurse: self.file.dialect.recursion,
            ops,
            live: function.live.into(),
            loops: function.loops.into(),
            locals: function.locals.iter().map(variable).collect(),
            captures: function.captures.values().map(variable).collect(),
            file: self.file.clone(),
            heat: 0.into(),
        };
        code.with_start()
    }
}

/// Makes a unit's code use the slots that `shared` finds for its globals. Returns names for at least all those slots.
#[cold]
fn move_globals(unit: &mut Unit<'_>, shared: &SharedNames) -> GlobalNames {
    let (slots, names) = shared.place(unit.globals.values().map(|global| global.name));
    let in_code = unit.functions.values_mut().flat_map(|it| &mut it.code).filter_map(Instr::global_mut);
    let in_loads = unit.loads.values_mut().flat_map(|it| &mut it.bindings).map(|it| &mut it.global);
    in_code.chain(in_loads).for_each(|global| *global = GlobalId::new(slots[global.index()]));
    names
}

/// A constant that the verifier has checked to be a string.
fn as_name(constant: Word) -> Str<'static> {
    constant.as_string().unwrap_or(Str::empty())
}

/// The bytes that a constant takes in a heap.
fn constant_size(constant: &Constant<'_>) -> usize {
    match *constant {
        Constant::None | Constant::Bool(_) | Constant::Ellipsis | Constant::Predeclared(_) => 0,
        Constant::Int(n) => Value::small_int(n).map_or(Kind::BigInt.size(1), |_| 0),
        Constant::Float(x) => Value::inline_float(x).map_or(Kind::Float.size(0), |_| 0),
        Constant::BigInt { digits, .. } => Kind::BigInt.size(digits.len() / 16 + 1),
        Constant::String(text) | Constant::Bytes(text) => Kind::String.size(text.len()),
        Constant::Tuple(items) => Kind::Tuple.size(items.len as usize),
    }
}

/// About how many bytes a unit takes once it is linked.
fn linked_size(unit: &Unit<'_>) -> usize {
    const PER_NAME: usize = 64;
    let function = |it: &larkspur_compile::Function<'_>| {
        size_of::<Code<'_>>()
            + it.code.len() * (size_of::<Op>() + 6)
            + (it.locals.len() + it.captures.len() + 2) * PER_NAME
    };
    let tables = unit.runs.len() * 16
        + unit.attrs.len() * size_of::<AttrSite<'_>>()
        + unit.sites.len() * size_of::<runtime::CallSite<'_>>()
        + unit.counting.as_ref().map_or(0, Counters::memory_for);
    let code: usize = unit.functions.values().map(function).sum();
    code + tables + unit.globals.len() * PER_NAME + unit.constants.values().map(constant_size).sum::<usize>()
}

/// Makes a value of each constant. They are valid for as long as `owner`'s heap is.
fn link_constants(
    unit: &Unit<'_>,
    source: &Arc<Source>,
    predeclared: &Frozen,
    owner: &FrozenBuilder,
    budget: Option<&Budget>,
) -> Result<Vec<Word>> {
    // They have a heap of their own, so that a module of mere data does not keep its code.
    let heap = FrozenBuilder::new(unit.constants.values().map(constant_size).sum());
    let predeclared = predeclared.peek(|tuple| owner.adopt(tuple)).as_tuple().map_or(&[][..], Tuple::items);
    let mut words = Vec::<Word>::with_capacity(unit.constants.len());
    for constant in unit.constants.values() {
        let value = match *constant {
            Constant::None => Value::NONE,
            Constant::Ellipsis => heap.adopt(Value::ellipsis()),
            Constant::Bool(value) => value.into(),
            Constant::Int(n) => Value::i128_in(&heap, n.into())?,
            Constant::Float(x) => Value::float_in(&heap, x)?,
            Constant::BigInt { digits, radix, pos } => {
                budget.into_iter().try_for_each(Budget::check_interrupted)?;
                let value = int::parse_digits(digits, radix).and_then(|n| int::allocate(&heap, &n));
                value.map_err(|error| Error::of_kind(ErrorKind::Syntax, error.message()).at(source, pos))?
            }
            Constant::String(text) => Str::new_in(&heap, text)?.into(),
            Constant::Bytes(contents) => Bytes::new_in(&heap, contents)?.into(),
            Constant::Tuple(items) => {
                let elements: Vec<_> =
                    unit.runs[items.range()].iter().map(|id| heap.adopt(words[id.index()])).collect();
                Tuple::new_in(&heap, &elements)?.into()
            }
            // SAFETY: the owner has adopted the tuple that it is in.
            Constant::Predeclared(id) => unsafe { predeclared[id as usize].rebrand() },
        };
        // SAFETY: the owner is about to depend on the heap.
        words.push(unsafe { value.rebrand() });
    }
    owner.depend_on(&heap.finish(None));
    Ok(words)
}

/// Counts a sample against the running function. If that is frozen and has proved hot, it gets specialised
/// code, in which this call goes on too.
///
/// # Safety
/// `frame` is the top frame, and is at the start of a Starlark function or at the target of a jump.
#[inline(never)]
unsafe fn specialise_if_hot(cx: Context<'_>, frame: *mut FrameRecord) {
    // SAFETY: as the caller promises. The rewrite assumes nothing about the registers at such a place,
    // and leaves them their meanings.
    unsafe {
        let (function, stack) = (Machine::<Unknown>::in_frame(cx, frame).function(), &cx.vm().stack);
        let Some((code, pc)) = (*frame).running() else { return };
        // While every step is reported, the meter runs out at each.
        if !Value::from(function).is_frozen() || cx.vm().meter.is_stepwise() || !ptr::eq(code, function.code()) {
            return;
        }
        if ptr::eq(code, function.entry()) && code.has_become_hot() {
            as_vm_allocation(|| specialised_code(function).map(|code| function.set_entry(code)));
        }
        let entry = function.entry();
        if !ptr::eq(code, entry) {
            // The frame is off the stack while it changes, since a signal handler may read it.
            let (registers, result) = ((*frame).registers(), (*frame).result());
            stack.set_top(frame.sub(1));
            (*stack.push(frame.sub(1), entry, registers, result)).set_pc(entry.resumption_of(pc));
        }
    }
}

/// The code of a frozen function, rewritten for its globals and linked.
fn specialised_code<'a>(function: Function<'a>) -> Option<Code<'a>> {
    let code = function.code();
    let lines = code.ops.iter().enumerate().map(|(origin, op)| {
        let names = match op.instr.reference() {
            Some(Reference::Const(_)) => Names::Constant(constant_of(op)),
            Some(Reference::Attr(_)) => Names::Attribute(site_of(op)),
            _ => Names::Other,
        };
        Line { instr: op.instr, names, origin }
    });
    let Specialised { lines, loops } = specialise(code, lines, function.globals())?;
    let resolve = |pc: usize| match lines[pc].names {
        Names::Constant(value) => value.bits(),
        Names::Attribute(_) | Names::Other => code.ops[lines[pc].origin].resolved,
    };
    let ops = link_instructions(&lines.iter().map(|line| line.instr).collect::<Vec<_>>(), false, &resolve);
    Some(code.with_instructions(ops, lines.iter().map(|line| line.origin as u32).collect(), loops))
}
