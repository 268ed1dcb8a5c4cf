//! Code that has been *linked*: its constants are values, and each instruction has its handler.
//!
//! Threads share all of it. What an instruction remembers from one run to the next is one atomic word, or is
//! set only once. It is checked each time that it is used.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};

use larkspur_compile::LoopSpan;
use larkspur_syntax::{Dialect, Pos, Source};

use super::{
    Counters, FrameHook, GlobalNames, Key, Kind, MethodsByKind, NativeFunction, Op, Shape, Str, Struct, StructLayout,
    Value,
};
use crate::base::{FunctionInfo, PositionCache, Result};

/// What a frame says is running: a Starlark function's code, a native function or an activity.
#[derive(Clone, Debug)]
pub(crate) struct Routine {
    pub(crate) info: Arc<FunctionInfo>,
    /// A copy of `info`'s id, which every call in a dialect without recursion reads.
    pub(crate) id: usize,
    /// The address of the first instruction, or 0 if there is no code.
    pub(super) start: usize,
    /// If there is no code, the instruction that its frames are said to be at.
    pub(super) fixed_pc: u32,
    /// If the code has been specialised, the number that each of its instructions has in `info`.
    pub(super) origins: Box<[u32]>,
}

impl Routine {
    pub(crate) fn without_code(info: Arc<FunctionInfo>, fixed_pc: u32) -> Self {
        Routine { id: info.id() as usize, info, start: 0, fixed_pc, origins: Box::default() }
    }
}

/// One Starlark function's instructions, and what it takes to run them.
#[repr(C)]
pub(crate) struct Code<'a> {
    /// This comes first, so that a frame's pointer to it is also one to the code.
    pub(crate) routine: Routine,
    pub(crate) parameters: Parameters<'a>,
    /// How many registers a frame has. The first are its locals, which start with the parameters.
    pub(crate) frame_size: usize,
    pub(crate) may_recurse: bool,
    pub(crate) ops: Box<[Op]>,
    /// For each instruction, how many registers may be in use, or `u16::MAX` for all of them.
    pub(crate) live: Box<[u16]>,
    pub(crate) loops: Box<[LoopSpan]>,
    pub(crate) locals: Box<[Variable]>,
    pub(crate) captures: Box<[Variable]>,
    pub(crate) file: Arc<File>,
    /// How often the meter has run out in this code.
    pub(crate) heat: AtomicU64,
}

impl Code<'_> {
    /// Notes that the meter has run out here, and says whether to specialise the function that is running.
    ///
    /// Many functions may share the code. Asking less and less often bounds the memory that their copies take.
    pub(crate) fn has_become_hot(&self) -> bool {
        let hits = self.heat.fetch_add(1, Relaxed) + 1;
        hits > 1 && hits.is_power_of_two()
    }

    /// The same function with other `ops`, each of which stands for the one of this code that `origins` gives.
    pub(crate) fn with_instructions(&self, ops: Box<[Op]>, origins: Box<[u32]>, loops: Box<[LoopSpan]>) -> Self {
        let code = Code {
            live: origins.iter().map(|&pc| self.live[pc as usize]).collect(),
            routine: Routine { origins, ..self.routine.clone() },
            parameters: self.parameters.clone(),
            frame_size: self.frame_size,
            may_recurse: self.may_recurse,
            ops,
            loops,
            locals: self.locals.clone(),
            captures: self.captures.clone(),
            file: self.file.clone(),
            heat: AtomicU64::new(0),
        };
        code.with_start()
    }

    /// In specialised code, the instruction at which to go on with what the original does from `origin`.
    pub(crate) fn resumption_of(&self, origin: usize) -> &Op {
        &self.ops[self.routine.origins.partition_point(|&pc| (pc as usize) < origin)]
    }

    /// Makes the routine name the instructions, which stay where they are when the code moves.
    pub(crate) fn with_start(mut self) -> Self {
        self.routine.start = self.ops.as_ptr().expose_provenance();
        self
    }

    /// How many registers may be in use while the instruction at `pc` runs, and just after.
    pub(crate) fn live_registers(&self, pc: usize) -> usize {
        if self.live[pc] == u16::MAX { self.frame_size } else { self.live[pc].into() }
    }

    /// The number of default values and captured variables in a function with this code.
    #[inline(always)]
    pub(crate) fn operand_count(&self) -> usize {
        self.parameters.default_slots.len() + self.captures.len()
    }

    /// The first state register of each loop that is under way at `pc`.
    pub(crate) fn loops_at(&self, pc: usize) -> impl Iterator<Item = usize> {
        self.loops.iter().filter(move |span| span.pcs.contains(&(pc as u32))).map(|span| span.state.0 as usize)
    }
}

/// What the functions of one file share.
pub(crate) struct File {
    pub(crate) source: Arc<Source>,
    pub(crate) dialect: Dialect,
    pub(crate) globals: Arc<GlobalNames>,
    /// The address of the frozen heap that owns the file's code.
    pub(crate) owner: usize,
    /// What to call, with the top frame, when the meter runs out in this file's code. That happens every few
    /// thousand steps, and so samples where the time goes at no cost to the steps in between.
    pub(crate) on_sample: Option<FrameHook>,
    /// What its `Count` instructions add to.
    pub(crate) counters: Option<Arc<Counters>>,
    /// If it has stops, the `Globals` that it was compiled with, for the expressions that a debugger evaluates.
    pub(crate) predeclared: Option<Box<dyn Any + Send + Sync>>,
}

/// A local or captured variable.
#[derive(Clone)]
pub(crate) struct Variable {
    pub(crate) name: Box<str>,
    /// Whether it belongs to a comprehension, and so means nothing once that has ended.
    pub(crate) is_element: bool,
}

/// A function's parameters. In the order of their registers they are: positional, keyword-only, `*args`, `**kwargs`.
#[derive(Clone)]
pub(crate) struct Parameters<'a> {
    /// How many there are in all.
    pub(crate) count: usize,
    /// How many may be passed by position.
    pub(crate) positional: usize,
    /// The one number of positional arguments that is all the parameters, or `usize::MAX` if there is none.
    pub(crate) exact_arity: usize,
    /// The numbers of positional arguments after which the default values are all that is missing.
    pub(crate) arities_with_defaults: Range<usize>,
    /// The names of the positional and keyword-only ones.
    pub(crate) names: Box<[Str<'a>]>,
    /// The position of each that has a default value. The values are in the function, since each closure has its own.
    pub(crate) default_slots: Box<[u32]>,
    pub(crate) takes_args: bool,
    pub(crate) takes_kwargs: bool,
    /// A hash table of the names, probed linearly: each slot has a hash and a position. No string's
    /// hash is 0, which marks an empty slot.
    by_name: Box<[(u32, u32)]>,
}

impl<'a> Parameters<'a> {
    pub(crate) fn new(signature: larkspur_compile::Signature, names: Box<[Str<'a>]>) -> Self {
        let mut by_name = vec![(0, 0); (names.len() * 4 + 1).next_power_of_two()];
        let mask = by_name.len() - 1;
        for (position, name) in (0..).zip(&names) {
            let mut slot = name.hash() as usize & mask;
            while by_name[slot].0 != 0 {
                slot = (slot + 1) & mask;
            }
            by_name[slot] = (name.hash(), position);
        }
        let larkspur_compile::Signature { positional, defaults, args, kwargs, .. } = signature;
        let (positional, required) = (positional as usize, names.len() - defaults.len());
        let defaults_come_last = defaults.first().is_none_or(|&first| first as usize == required);
        let is_plain = !args && !kwargs && required <= positional && defaults_come_last;
        Parameters {
            count: names.len() + usize::from(args) + usize::from(kwargs),
            positional,
            exact_arity: if is_plain && positional == names.len() { positional } else { usize::MAX },
            arities_with_defaults: if is_plain { required..positional + 1 } else { 0..0 },
            names,
            default_slots: defaults.into(),
            takes_args: args,
            takes_kwargs: kwargs,
            by_name: by_name.into(),
        }
    }

    /// The position of the parameter that `key` names.
    #[inline(always)]
    pub(crate) fn position(&self, key: Key<'a>) -> Option<usize> {
        let mut slot = key.hash as usize;
        loop {
            let (hash, position) = self.by_name[slot & (self.by_name.len() - 1)];
            if hash == 0 {
                return None;
            }
            if hash == key.hash {
                let name = self.names[position as usize];
                if key.value.is(name.into()) || key.value.as_string() == Some(name) {
                    return Some(position as usize);
                }
            }
            slot += 1;
        }
    }
}

/// A dot expression.
pub(crate) struct AttrSite<'a> {
    pub(crate) name: Str<'a>,
    /// The built-in methods that have this name.
    pub(crate) methods: &'static MethodsByKind,
    /// A copy of [`MethodsByKind::usual`]. The processor can start on calling this before it has the receiver's kind.
    usual: Option<(Kind, &'static NativeFunction, Value<'a>)>,
    /// The field's position in the last shape that was seen here, by the shape's id.
    field: PositionCache,
}

impl<'a> AttrSite<'a> {
    pub(crate) fn new(name: Str<'a>, methods: &'static MethodsByKind) -> Self {
        AttrSite { name, methods, usual: methods.usual(), field: PositionCache::new() }
    }

    /// The built-in method of `receiver` that has this name.
    #[inline(always)]
    pub(crate) fn method_of(&self, receiver: Value<'a>) -> Option<&'static NativeFunction> {
        let (kind, method, _) = self.usual?;
        if receiver.object()?.kind() == kind {
            return Some(method);
        }
        std::hint::cold_path();
        self.methods.native_for(receiver)
    }

    /// What [`Self::method_of`] finds, as a value.
    #[inline(always)]
    pub(crate) fn method_value_of(&self, receiver: Value<'a>) -> Option<Value<'a>> {
        let (kind, _, method) = self.usual?;
        if receiver.object()?.kind() == kind {
            return Some(method);
        }
        std::hint::cold_path();
        self.methods.value_for(receiver)
    }

    /// The built-in method with this name of the first kind that has one.
    #[inline(always)]
    pub(crate) fn usual_method(&self) -> Option<&'static NativeFunction> {
        self.usual.map(|(_, method, _)| method)
    }

    /// The field, if `fields` have the shape that was last seen here.
    #[inline(always)]
    pub(crate) fn remembered_field(&self, fields: Struct<'a>) -> Option<Value<'a>> {
        fields.values().get(self.field.get(fields.shape().id())?).copied()
    }

    /// The field, whose position is remembered for the next time.
    pub(crate) fn find_field(&self, fields: Struct<'a>) -> Option<Value<'a>> {
        let (shape, name) = (fields.shape(), self.name);
        let position = shape.find(name.as_bytes(), name.hash())?;
        if shape.id() != Shape::UNCACHED && position <= u16::MAX.into() {
            self.field.set(shape.id(), position as u16);
        }
        Some(fields.values()[position])
    }
}

/// A call with keywords, `*` or `**`; or a dict literal whose keys are all string constants.
pub(crate) struct CallSite<'a> {
    pub(crate) positional: usize,
    /// The keywords, which all differ.
    pub(crate) names: Box<[Str<'a>]>,
    pub(crate) has_star: bool,
    pub(crate) has_star_star: bool,
    pub(super) struct_layout: OnceLock<StructLayout>,
    pub(crate) binding: OnceLock<Box<Binding>>,
    /// How often its keywords have been matched by name, up to [`Self::HOT`].
    calls: AtomicU8,
}

/// Where a site's keyword arguments go when it calls one function.
pub(crate) struct Binding {
    /// The id of the function's routine, which no other routine ever gets.
    pub(crate) callee: usize,
    /// How many of its parameters are filled by position.
    pub(crate) by_position: usize,
    /// For each of its other named parameters, a place among the site's keywords and then its default values.
    pub(crate) sources: Box<[usize]>,
    /// The places of the keywords that go to `**kwargs`.
    pub(crate) surplus: Box<[usize]>,
    /// Whether neither the site nor the function has a `*` or a `**`.
    pub(crate) is_plain: bool,
}

impl Binding {
    /// The values of the named parameters that are not filled by position.
    #[inline(always)]
    pub(crate) fn values<'a>(&self, keywords: &[Value<'a>], defaults: &[Value<'a>]) -> impl Iterator<Item = Value<'a>> {
        self.sources.iter().map(|&at| keywords.get(at).copied().unwrap_or_else(|| defaults[at - keywords.len()]))
    }
}

impl<'a> CallSite<'a> {
    const HOT: u8 = 16;

    pub(crate) fn new(site: &larkspur_compile::Site, names: Box<[Str<'a>]>) -> Self {
        let &larkspur_compile::Site { positional, args: has_star, kwargs: has_star_star, .. } = site;
        let (struct_layout, binding, calls) = Default::default();
        CallSite { positional: positional as usize, names, has_star, has_star_star, struct_layout, binding, calls }
    }

    /// Notes that the keywords have been matched by name. Says, once, that remembering the outcome would pay.
    #[inline(always)]
    pub(crate) fn has_become_hot(&self) -> bool {
        let calls = self.calls.load(Relaxed);
        (calls < Self::HOT).then(|| self.calls.store(calls + 1, Relaxed)).is_some() && calls + 1 == Self::HOT
    }

    /// How many registers the arguments take.
    #[inline(always)]
    pub(crate) fn argument_count(&self) -> usize {
        self.positional + self.names.len() + usize::from(self.has_star) + usize::from(self.has_star_star)
    }

    /// How its keyword arguments become a struct, which is worked out when they first do.
    #[inline(always)]
    pub(super) fn struct_layout(&self, is_ordered: bool) -> Result<&StructLayout> {
        match self.struct_layout.get() {
            Some(layout) => Ok(layout),
            None => StructLayout::new(&self.names, is_ordered).map(|layout| self.struct_layout.get_or_init(|| layout)),
        }
    }
}

/// A `load` statement.
pub(crate) struct LoadStatement {
    pub(crate) module: Box<str>,
    pub(crate) pos: Pos,
    /// For each name in that module: the name, where it is written, and the global that receives it.
    pub(crate) bindings: Box<[(Box<str>, Pos, usize)]>,
}
