//! A compiled file, linked for running: its constants made into values, and its caches.
//!
//! All of it is shared between threads. A cache is one relaxed word that is checked on use.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use cranelift_entity::EntityRef;
use larkspur_compile::{Constant, Local, LoopSpan, Reference, Run, Unit, Verified};
use larkspur_syntax::{Dialect, Pos, Source};

use crate::base::{Error, FunctionInfo, Result};
use crate::embed::Globals;
use crate::interp::machine::{self, Op};
use crate::ops::{fast, int};
use crate::runtime::heap::{FrozenBuilder, FrozenSet};
use crate::runtime::value::StructLayout;
use crate::runtime::{
    Builtin, Bytes, Context, FrozenHeap, Function, GlobalNames, GlobalSlots, Key, Kind, Str, Tuple, Value, Word,
};

/// What a frame says is running.
#[derive(Clone)]
pub(crate) struct Routine {
    pub(crate) info: Arc<FunctionInfo>,
    /// The address of the first instruction, or 0 for a native function.
    start: usize,
}

impl Routine {
    pub(crate) fn native(info: FunctionInfo) -> Self {
        Routine { info: Arc::new(info), start: 0 }
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> *const Op {
        ptr::with_exposed_provenance(self.start)
    }
}

/// A function's verified instructions, and what it takes to run them.
#[repr(C)]
pub(crate) struct Code {
    pub(crate) routine: Routine,
    /// The number of positional arguments that need no binding, or `usize::MAX` if all calls do.
    pub(crate) direct_arity: usize,
    /// The numbers of those that need only default values after them.
    pub(crate) plain_arities: Range<usize>,
    pub(crate) parameter_count: usize,
    pub(crate) local_count: usize,
    pub(crate) frame_size: usize,
    pub(crate) parameters: Parameters,
    pub(crate) may_recurse: bool,
    pub(crate) ops: Box<[Op]>,
    pub(crate) live: Box<[u16]>,
    pub(crate) loops: Box<[LoopSpan]>,
    pub(crate) locals: Box<[Variable]>,
    pub(crate) captures: Box<[Variable]>,
    program: *const Linked,
}

/// Entering a function unbinds this many registers at once, whether or not they are locals.
const VERY_FEW: usize = 4;
/// Or if that is not enough, this many.
const FEW: usize = 12;

pub(crate) struct Variable {
    pub(crate) name: Box<str>,
    pub(crate) in_cell: bool,
}

pub(crate) struct Parameters {
    pub(crate) positional: usize,
    /// Those that have a name: the positional and keyword-only ones.
    pub(crate) names: Box<[Word]>,
    pub(crate) defaults: Box<[u32]>,
    pub(crate) args: bool,
    pub(crate) kwargs: bool,
    /// A hash table of the names, probed linearly. An empty slot's hash is 0, which no string's is.
    pub(crate) by_name: Box<[NameSlot]>,
}

#[derive(Clone, Copy)]
pub(crate) struct NameSlot {
    hash: u32,
    position: u32,
    name: Word,
}

impl Parameters {
    fn new(signature: larkspur_compile::Signature, runs: &[Word]) -> Self {
        let names: Box<[Word]> = runs[signature.names.range()].into();
        let mut by_name =
            vec![NameSlot { hash: 0, position: 0, name: Value::NONE }; (names.len() * 2 + 1).next_power_of_two()];
        let mask = by_name.len() - 1;
        for (position, &name) in (0..).zip(&names) {
            let hash = name.as_string().map_or(0, Str::hash);
            let mut slot = hash as usize & mask;
            while by_name[slot].hash != 0 {
                slot = (slot + 1) & mask;
            }
            by_name[slot] = NameSlot { hash, position, name };
        }
        let larkspur_compile::Signature { positional, defaults, args, kwargs, .. } = signature;
        Parameters {
            positional: positional as usize,
            names,
            defaults: defaults.into(),
            args,
            kwargs,
            by_name: by_name.into(),
        }
    }
}

impl NameSlot {
    /// The position of the parameter that `key` names in `table`, which is [`Parameters::by_name`].
    #[inline(always)]
    pub(crate) fn find(table: &[NameSlot], key: Key<'_>) -> Option<usize> {
        let mut at = key.hash as usize;
        loop {
            // SAFETY: the table's length is a power of two.
            let slot = unsafe { table.get_unchecked(at & (table.len() - 1)) };
            if slot.hash == 0 {
                return None;
            }
            if slot.hash == key.hash && slot.is_named(key.value) {
                return Some(slot.position as usize);
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn is_named(&self, name: Value<'_>) -> bool {
        #[cold]
        fn is_same_string<'a>(a: Value<'a>, b: Value<'a>) -> bool {
            a.as_string() == b.as_string()
        }
        // SAFETY: the program keeps the name alive.
        let own = unsafe { self.name.rebrand() };
        fast::equals(own, name).unwrap_or_else(|| is_same_string(own, name))
    }
}

impl Code {
    #[inline(always)]
    pub(crate) fn program(&self) -> &Linked {
        // SAFETY: the program owns its code.
        unsafe { &*self.program }
    }

    /// Makes the locals after the parameters unbound, if they are no more than [`FEW`].
    ///
    /// # Safety
    /// `registers` has room for the frame.
    #[inline(always)]
    pub(crate) unsafe fn unbind_few_locals(&self, registers: *mut Word) {
        // SAFETY: a frame has at least that many registers after its parameters.
        unsafe {
            if self.local_count == self.parameter_count {
                return;
            }
            let first = registers.add(self.parameter_count);
            first.cast::<[Word; VERY_FEW]>().write([Value::UNBOUND; _]);
            if self.local_count > self.parameter_count + VERY_FEW {
                first.add(VERY_FEW).cast::<[Word; FEW - VERY_FEW]>().write([Value::UNBOUND; _]);
            }
        }
    }

    /// Makes all the locals unbound, parameters included.
    ///
    /// # Safety
    /// `registers` has room for the frame.
    #[inline(always)]
    pub(crate) unsafe fn unbind_locals(&self, registers: *mut Word) {
        // SAFETY: a frame has at least `FEW` registers, and all its locals.
        unsafe {
            registers.cast::<[Word; FEW]>().write([Value::UNBOUND; _]);
            (FEW..self.local_count).for_each(|local| registers.add(local).write(Value::UNBOUND));
        }
    }

    /// How many registers may be in use while the instruction at `pc` runs, and just after.
    pub(crate) fn live_registers(&self, pc: usize) -> usize {
        if self.live[pc] == u16::MAX { self.frame_size } else { self.live[pc].into() }
    }

    /// The number of default values and captures in a function with this code.
    #[inline(always)]
    pub(crate) fn operand_count(&self) -> usize {
        self.parameters.defaults.len() + self.captures.len()
    }
}

/// A dot expression.
pub(crate) struct AttrSite {
    name: Word,
    /// The id of the last struct shape seen here, then 16 bits of the field's position.
    pub(crate) field: AtomicU64,
    /// The last built-in method found here, which is never freed, then a byte of its receiver's kind.
    pub(crate) method: AtomicU64,
}

impl AttrSite {
    /// An `AttrSite::field` or `method` that matches nothing.
    const EMPTY: u64 = u64::MAX;

    #[inline(always)]
    pub(crate) fn name(&self) -> Str<'_> {
        // SAFETY: the verifier has checked that it is a string, and the program keeps it alive.
        unsafe { Str::assume(self.name.rebrand()) }
    }

    /// The built-in method for `receiver`, if that is what the cache has.
    #[inline(always)]
    pub(crate) fn cached_method<'a>(&self, receiver: Value<'a>) -> Option<Builtin<'a>> {
        let cached = self.method.load(std::sync::atomic::Ordering::Acquire);
        // SAFETY: a word that matches a kind was stored with a method that lives for ever.
        receiver
            .object()
            .filter(|it| it.kind() as u8 == cached as u8)
            .map(|_| unsafe { Builtin::assume(Value::from_bits((cached >> 8) as usize)) })
    }

    /// Caches `method`, which is one of the standard library's for `receiver`.
    pub(crate) fn cache_method(&self, receiver: Value<'_>, method: Value<'_>) {
        if let Some(receiver) = receiver.object().filter(|_| method.bits() >> 56 == 0) {
            self.method
                .store((method.bits() as u64) << 8 | receiver.kind() as u64, std::sync::atomic::Ordering::Release);
        }
    }
}

/// The names of a call's keyword arguments, which are all different strings.
pub(crate) struct Keywords {
    names: *const [Word],
    /// At a call site, where a struct with these fields keeps its shape.
    pub(crate) layout: Option<OnceLock<StructLayout>>,
}

// SAFETY: the names of those that are shared, in a program or in `NONE`, are frozen.
unsafe impl Sync for Keywords {}

impl Keywords {
    #[inline(always)]
    pub(crate) fn none() -> &'static Keywords {
        static NONE: Keywords = Keywords { names: &[], layout: None };
        &NONE
    }

    /// # Safety
    /// `names` are different strings that have been hashed, and outlive the result.
    pub(crate) unsafe fn of(names: &[Value<'_>]) -> Self {
        Keywords { names: ptr::slice_from_raw_parts(names.as_ptr().cast(), names.len()), layout: None }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    /// The names with their hashes, which a constant and a dict's key both have computed.
    #[inline(always)]
    pub(crate) fn keys<'a>(&'a self) -> impl ExactSizeIterator<Item = Key<'a>> + Clone {
        self.names().map(|name| Key { value: name.into(), hash: name.cached_hash() })
    }

    #[inline(always)]
    pub(crate) fn names<'a>(&'a self) -> impl ExactSizeIterator<Item = Str<'a>> + Clone {
        // SAFETY: they are strings that outlive `self`.
        unsafe { &*self.names }.iter().map(|name| unsafe { Str::assume(name.rebrand()) })
    }
}

pub(crate) struct CallSite {
    pub(crate) positional: usize,
    pub(crate) keywords: Keywords,
    pub(crate) args: bool,
    pub(crate) kwargs: bool,
}

pub(crate) struct LoadStatement {
    pub(crate) module: Box<str>,
    pub(crate) pos: Pos,
    /// The name in that module, where it is written, and the global that receives it.
    pub(crate) bindings: Box<[(Box<str>, Pos, usize)]>,
}

pub(crate) struct Linked {
    /// The heap that owns this, and keeps its constants alive.
    pub(crate) owner: *const FrozenHeap,
    pub(crate) source: Arc<Source>,
    pub(crate) globals: Arc<GlobalNames>,
    pub(crate) loads: Box<[LoadStatement]>,
    pub(crate) codes: Box<[Code]>,
    /// What the instructions point into.
    _tables: (Vec<Word>, Vec<AttrSite>, Vec<CallSite>),
}

// SAFETY: its values are frozen, its pointers lead to itself or its owner, and its caches are atomic.
unsafe impl Send for Linked {}
// SAFETY: likewise.
unsafe impl Sync for Linked {}

impl Linked {
    /// Links a file. The result is valid while the heap that comes with it is alive.
    pub(crate) fn new(
        unit: Verified<'_>,
        source: &Arc<Source>,
        globals: &Globals,
        dialect: Dialect,
    ) -> Result<(Arc<FrozenHeap>, Arc<Linked>)> {
        // The constants have a heap of their own, so that a module of mere data does not keep its code.
        let mut dependencies = FrozenSet::default();
        let unit = unit.into_unit();
        let constants = link_constants(&unit, source, globals, &mut dependencies)?;
        let owner = FrozenBuilder::new(0)?;
        let runs: Vec<Word> = unit.runs.iter().map(|id| constants[id.index()]).collect();
        let attr_site = |name: &larkspur_compile::ConstId| AttrSite {
            name: constants[name.index()],
            field: AttrSite::EMPTY.into(),
            method: AttrSite::EMPTY.into(),
        };
        let attrs: Vec<AttrSite> = unit.attrs.values().map(attr_site).collect();
        let sites = unit.sites.values().map(|site| CallSite {
            positional: site.positional as usize,
            keywords: Keywords { names: &raw const runs[site.names.range()], layout: Some(OnceLock::new()) },
            args: site.args,
            kwargs: site.kwargs,
        });
        let sites: Vec<CallSite> = sites.collect();
        let loads = unit.loads.values().map(|load| LoadStatement {
            module: load.module.into(),
            pos: load.pos,
            bindings: load.bindings.iter().map(|it| (it.name.into(), it.pos, it.global.index())).collect(),
        });
        let loads = loads.collect();
        let names = Arc::new(GlobalNames::new(unit.globals.values().map(|global| (global.name, global.loaded))));
        let linked = Arc::new_cyclic(|program| {
            let resolve = |reference| match reference {
                Reference::Const(id) => constants[id.index()].bits(),
                Reference::Run(run) => runs[run.range()].as_ptr().expose_provenance(),
                Reference::Attr(id) => ptr::from_ref(&attrs[id.index()]).expose_provenance(),
                Reference::Site(id) => ptr::from_ref(&sites[id.index()]).expose_provenance(),
            };
            let variable = |local: &Local<'_>| Variable { name: local.name.into(), in_cell: local.in_cell };
            let codes = unit.functions.into_iter().map(|(_, function)| {
                let parameters = Parameters::new(function.signature, &runs);
                let parameter_count =
                    parameters.names.len() + usize::from(parameters.args) + usize::from(parameters.kwargs);
                let info =
                    FunctionInfo::starlark(function.name, source.clone(), function.pos, function.positions.into());
                let required = parameters.names.len() - parameters.defaults.len();
                let plain = parameter_count == parameters.names.len()
                    && required <= parameters.positional
                    && parameters.defaults.first().is_none_or(|&first| first as usize == required)
                    && dialect.recursion
                    && function.locals.len() <= parameter_count + FEW;
                let direct = plain && parameter_count == parameters.positional;
                let mut code = Code {
                    routine: Routine::native(info),
                    direct_arity: if direct { parameter_count } else { usize::MAX },
                    plain_arities: if plain { required..parameters.positional + 1 } else { 0..0 },
                    parameter_count,
                    local_count: function.locals.len(),
                    frame_size: (function.frame_size as usize).max(parameter_count + FEW),
                    parameters,
                    may_recurse: dialect.recursion,
                    ops: machine::thread(&function.code, resolve),
                    live: function.live.into(),
                    loops: function.loops.into(),
                    locals: function.locals.iter().map(variable).collect(),
                    captures: function.captures.values().map(variable).collect(),
                    program: program.as_ptr(),
                };
                code.routine.start = code.ops.as_ptr().expose_provenance();
                code
            });
            let (codes, owner, source) = (codes.collect(), owner.address(), source.clone());
            Linked { owner, source, globals: names, loads, codes, _tables: (runs, attrs, sites) }
        });
        Ok((owner.finish_with(dependencies, Some(linked.clone())), linked))
    }

    /// The top level as a function of no arguments, whose variables are `globals`.
    pub(crate) fn top_level<'a>(&self, cx: Context<'a>, globals: GlobalSlots<'a>) -> Result<Value<'a>> {
        assert!(globals.cells().len() >= self.globals.len());
        // SAFETY: whoever holds a `Linked` holds its owner, which the heap then keeps alive.
        let code = unsafe {
            cx.heap().retain(&FrozenHeap::share(self.owner));
            &*ptr::from_ref(&self.codes[self.codes.len() - 1])
        };
        Function::new(cx, code, globals, &[]).map(Value::from)
    }
}

/// Makes a value of each constant, and adds the heaps that those are in to `dependencies`.
fn link_constants(
    unit: &Unit<'_>,
    source: &Arc<Source>,
    globals: &Globals,
    dependencies: &mut FrozenSet,
) -> Result<Vec<Word>> {
    let size = unit.constants.values().map(|constant| match *constant {
        Constant::None | Constant::Bool(_) | Constant::Predeclared(_) => 0,
        Constant::Int(n) => Value::small_int(n).map_or(Kind::BigInt.size(1), |_| 0),
        Constant::Float(x) => Value::inline_float(x).map_or(Kind::Float.size(0), |_| 0),
        Constant::BigInt { digits, .. } => Kind::BigInt.size(digits.len() / 16 + 1),
        Constant::String(text) | Constant::Bytes(text) => Kind::String.size(text.len()),
        Constant::Tuple(items) => Kind::Tuple.size(items.len as usize),
    });
    let heap = FrozenBuilder::new(size.sum())?;
    let mut values = Vec::with_capacity(unit.constants.len());
    let mut holds_predeclared = false;
    for constant in unit.constants.values() {
        let elements =
            |run: Run| unit.runs[run.range()].iter().map(|id| values[id.index()]).collect::<Vec<Value<'_>>>();
        values.push(match *constant {
            Constant::None => Value::NONE,
            Constant::Bool(value) => value.into(),
            Constant::Int(n) => Value::i128_in(&heap, n.into())?,
            Constant::Float(x) => Value::float_in(&heap, x)?,
            Constant::BigInt { digits, radix, pos } => int::parse_digits(digits, radix)
                .and_then(|n| int::allocate(&heap, &n))
                .map_err(|error| Error::of_kind(crate::ErrorKind::Syntax, error.message()).at(source, pos))?,
            Constant::String(text) => Str::new_in(&heap, text)?.into(),
            Constant::Bytes(contents) => Bytes::concat_in(&heap, &[contents])?.into(),
            Constant::Tuple(items) => {
                let elements = elements(items);
                holds_predeclared |=
                    unit.runs[items.range()].iter().any(|&id| matches!(unit.constants[id], Constant::Predeclared(_)));
                Tuple::new_in(&heap, &elements)?.into()
            }
            // SAFETY: the heap that it is in becomes a dependency below.
            Constant::Predeclared(id) => unsafe { globals.values().word(id as usize).rebrand() },
        });
    }
    // SAFETY: the program keeps the heap alive.
    let values = values.into_iter().map(|value| unsafe { value.rebrand() }).collect();
    let mut inner = FrozenSet::default();
    if holds_predeclared {
        globals.values().add_heap_to(&mut inner);
    }
    dependencies.insert(&heap.finish_with(inner, None));
    globals.values().add_heap_to(dependencies);
    Ok(values)
}
