//! Matches the arguments of a call to the parameters of a Starlark function.

use std::cell::Cell;
use std::mem::MaybeUninit;

use crate::text::clipped;
use crate::value::{Function, Key, Table};
use crate::{Args, Context, Dict, Error, Result, Str, Tuple, Value};

/// Up to this many keyword arguments are no more work than a call, and are sorted on the native stack.
const FEW: usize = 32;

/// Fills `slots`, the parameters' registers, from `args` and the call's `**` argument, if any. They
/// start out unbound.
#[inline(always)]
pub(super) fn bind<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more_keywords: Option<Dict<'a>>,
    slots: &[Cell<Value<'a>>],
) -> Result<()> {
    let parameters = &function.code().parameters;
    let (given, surplus) = args.positional().split_at(args.positional().len().min(parameters.positional));
    if given.len() < parameters.names.len() {
        for (&position, &default) in parameters.defaults.iter().zip(function.operands()) {
            slots[position as usize].set(default);
        }
    }
    for (slot, value) in slots.iter().zip(given) {
        // SAFETY: it is a reference. Volatile only so that this short loop is not made a long one.
        slot.set(unsafe { std::ptr::read_volatile(value) });
    }
    if parameters.args {
        slots[parameters.names.len()].set(Tuple::new(cx, surplus)?.into());
    } else if !surplus.is_empty() {
        return Err(too_many(function, args.positional().len()));
    }
    let mut missing = parameters.required - given.len().min(parameters.required_positional);
    if args.keywords().len() != 0 || more_keywords.is_some() || parameters.kwargs {
        missing -= bind_keywords(cx, function, args, more_keywords, slots)?;
    }
    if missing == 0 { Ok(()) } else { Err(missing_arguments(function, slots)) }
}

/// Returns how many parameters it has bound that have no default value.
#[inline(never)]
fn bind_keywords<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
    slots: &[Cell<Value<'a>>],
) -> Result<usize> {
    let more = more.map(Dict::table).filter(|more| more.len() != 0);
    let most = args.keywords().len() + more.map_or(0, Table::len);
    let (mut few, mut many) = ([const { MaybeUninit::uninit() }; FEW], Vec::new());
    if most > FEW {
        cx.charge(most)?;
        many = cx.vec_with_capacity(most)?;
    }
    let room = if most > FEW { many.spare_capacity_mut() } else { &mut few[..] };

    let parameters = &function.code().parameters;
    let given = args.positional().len().min(parameters.positional);
    // `seen` has a bit for each position that a named keyword has been bound to, modulo 64.
    let (mut others, mut required, mut seen) = (0, 0, 0u64);
    // SAFETY: there is a slot for every parameter, and room for every argument.
    unsafe {
        for (key, value) in args.keyed() {
            match parameters.find(key) {
                Some(position) if position < given => return Err(repeated(function, key)),
                Some(position) => {
                    required += usize::from(slots.get_unchecked(position).replace(value).is_unbound());
                    seen |= 1 << (position % 64);
                }
                None if more.is_some_and(|more| more.has_string(key)) => return Err(repeated(function, key)),
                None => {
                    room.get_unchecked_mut(others).write((key, value));
                    others += 1;
                }
            }
        }
        let mut bind_entry = |(key, value): (Key<'a>, Value<'a>)| {
            keyword_name(key.value)?;
            match parameters.find(key) {
                Some(position) if position < given || seen & 1 << (position % 64) != 0 && is_named(args, key) => {
                    return Err(repeated(function, key));
                }
                Some(position) => required += usize::from(slots.get_unchecked(position).replace(value).is_unbound()),
                None => {
                    room.get_unchecked_mut(others).write((key, value));
                    others += 1;
                }
            }
            Ok(())
        };
        if let Some(more) = more {
            for entry in more.live_entries() {
                bind_entry(entry)?;
            }
        }
    }
    // SAFETY: that many have been written.
    let others = unsafe { room.get_unchecked(..others).assume_init_ref() };
    if parameters.kwargs {
        slots[slots.len() - 1].set(Dict::of_distinct(cx, others.iter().copied())?.into());
    } else if let Some(&(key, _)) = others.first() {
        return Err(unexpected(function, keyword_name(key.value)?));
    }
    Ok(required)
}

#[cold]
fn is_named<'a>(args: Args<'a>, key: Key<'a>) -> bool {
    args.keywords().any(|(name, _)| Some(name) == key.value.as_string())
}

/// A key of a `**` argument.
#[inline(always)]
pub(super) fn keyword_name(key: Value<'_>) -> Result<Str<'_>> {
    key.as_string().ok_or_else(|| Error::new(format!("keywords must be strings, not {}", key.type_name())))
}

fn name_of(function: Function<'_>) -> &str {
    function.code().routine.info.name()
}

#[cold]
fn repeated(function: Function<'_>, key: Key<'_>) -> Error {
    keyword_name(key.value).map_or_else(|error| error, Error::repeated_argument).context(name_of(function))
}

#[cold]
fn too_many(function: Function<'_>, given: usize) -> Error {
    Error::too_many_arguments(given, function.code().parameters.positional).context(name_of(function))
}

#[cold]
fn unexpected(function: Function<'_>, name: Str<'_>) -> Error {
    let names = function.code().parameters.names.iter().filter_map(|name| name.as_string()?.to_str());
    Error::unexpected_keyword(name, names.map(|name| -> &str { name })).context(name_of(function))
}

#[cold]
fn missing_arguments(function: Function<'_>, slots: &[Cell<Value<'_>>]) -> Error {
    let locals = function.code().locals.iter().zip(slots);
    let names: Vec<&str> = locals.filter(|(_, slot)| slot.get().is_unbound()).map(|(local, _)| &*local.name).collect();
    Error::missing_arguments(&names).context(name_of(function))
}

/// The errors of a call that does not fit its callee, alike for Starlark functions and native ones.
impl Error {
    #[cold]
    pub(crate) fn not_callable(callee: Value<'_>) -> Self {
        Self::new(format!("{} is not callable", callee.type_name()))
    }

    #[cold]
    pub(crate) fn too_many_arguments(given: usize, most: usize) -> Self {
        let plural = if given == 1 { "" } else { "s" };
        let want = if most == 0 { "none".to_owned() } else { format!("at most {most}") };
        Self::new(format!("got {given} positional argument{plural}, want {want}"))
    }

    #[cold]
    pub(crate) fn missing_arguments(names: &[&str]) -> Self {
        let (plural, more) = (if names.len() == 1 { "" } else { "s" }, if names.len() > 10 { ", ..." } else { "" });
        Self::new(format!("missing argument{plural} for {}{more}", names[..names.len().min(10)].join(", ")))
    }

    #[cold]
    pub(crate) fn repeated_argument(name: Str<'_>) -> Self {
        Self::new(format!("got multiple values for argument {}", clipped(name)))
    }

    #[cold]
    pub(crate) fn unexpected_keyword<'n>(name: Str<'_>, known: impl IntoIterator<Item = &'n str>) -> Self {
        let name = clipped(name);
        Self::new(format!("unexpected keyword argument {name}")).with_suggestion(&name, known)
    }
}
