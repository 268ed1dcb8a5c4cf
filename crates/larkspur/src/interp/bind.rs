//! Matches the arguments of a call to the parameters of a Starlark function.

use std::cell::Cell;
use std::mem::MaybeUninit;

use super::code::NameSlot;
use crate::base::{Error, Result};
use crate::runtime::value::object::copy_few;
use crate::runtime::{Args, Context, Dict, Function, Key, Str, Table, Tuple, Value};
use crate::text::clipped;

/// Up to this many keyword arguments are no more work than a call, and are sorted on the native stack.
const FEW: usize = 32;

/// A keyword argument.
type Named<'a> = (Key<'a>, Value<'a>);

/// Fills `slots` from `args` and the call's `**` argument, if any.
///
/// # Safety
/// `slots` are the registers of the function's parameters, all unbound.
#[inline(always)]
pub(crate) unsafe fn bind<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more_keywords: Option<Dict<'a>>,
    slots: &[Cell<Value<'a>>],
) -> Result<()> {
    let parameters = &function.code().parameters;
    let (given, surplus) = args.positional().split_at(args.positional().len().min(parameters.positional));
    // SAFETY: there is a slot for every parameter, and an operand for every default value.
    unsafe {
        copy_few(given, slots.as_ptr().cast_mut().cast());
        if parameters.args {
            slots.get_unchecked(parameters.names.len()).set(Tuple::new(cx, surplus)?.into());
        } else if !surplus.is_empty() {
            return Err(too_many(function, args.positional().len()));
        }
        let mut missing = parameters.names.len() - given.len();
        let more = more_keywords.map(Dict::table).filter(|more| more.len() != 0);
        if args.keywords().len() != 0 || more.is_some() {
            missing -= bind_keywords(cx, function, args, more, slots)?;
        } else if parameters.kwargs {
            slots.get_unchecked(slots.len() - 1).set(Dict::with_capacity(cx, 0)?.into());
        }
        if missing == 0 {
            return Ok(());
        }
        for (index, &position) in parameters.defaults.iter().enumerate() {
            let slot = slots.get_unchecked(position as usize);
            if slot.get().is_unbound() {
                slot.set(*function.operands().get_unchecked(index));
                missing -= 1;
            }
        }
        if missing == 0 { Ok(()) } else { Err(missing_arguments(function, slots)) }
    }
}

/// Returns how many named parameters it has bound.
///
/// # Safety
/// There is a slot for every parameter.
#[inline(always)]
unsafe fn bind_keywords<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more: Option<Table<'a>>,
    slots: &[Cell<Value<'a>>],
) -> Result<usize> {
    let count = args.keywords().len() + more.map_or(0, Table::len);
    let mut few = MaybeUninit::<[Named<'a>; FEW]>::uninit();
    // SAFETY: as the caller promises, and there is room for them all.
    unsafe {
        if count > FEW {
            return bind_many(cx, function, args, more, slots, count);
        }
        sort_keywords(cx, function, args, more, slots, few.as_mut_ptr().cast()).map(|others| count - others)
    }
}

/// # Safety
/// As for [`bind_keywords`], which has found `count` arguments.
#[cold]
unsafe fn bind_many<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more: Option<Table<'a>>,
    slots: &[Cell<Value<'a>>],
    count: usize,
) -> Result<usize> {
    cx.charge(count)?;
    let mut room = cx.vec_with_capacity(count)?;
    // SAFETY: as the caller promises.
    unsafe { sort_keywords(cx, function, args, more, slots, room.as_mut_ptr()) }.map(|others| count - others)
}

/// Gives each keyword argument to its parameter, or else to `**kwargs`. Returns how many went there.
///
/// # Safety
/// As for [`bind_keywords`], and `room` has space for every one.
#[inline(always)]
unsafe fn sort_keywords<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more: Option<Table<'a>>,
    slots: &[Cell<Value<'a>>],
    room: *mut Named<'a>,
) -> Result<usize> {
    let parameters = &function.code().parameters;
    // SAFETY: as the caller promises. `place` writes from where it is told to, up to what it returns.
    let others = unsafe {
        let written = |start: *mut Named<'a>, end: *mut Named<'a>| {
            std::slice::from_raw_parts(start, end.offset_from_unsigned(start))
        };
        let mut end = place(function, args.keyed(), slots, room)?;
        if let Some(more) = more {
            for &(key, _) in written(room, end) {
                if more.has_string(key) {
                    return Err(repeated(function, key));
                }
            }
            let start = end;
            end = place(function, more.live_entries(), slots, start)?;
            for (key, _) in written(start, end) {
                keyword_name(key.value)?;
            }
        }
        written(room, end)
    };
    if parameters.kwargs {
        slots[slots.len() - 1].set(Dict::of_distinct(cx, others.iter().copied())?.into());
    } else if let Some(&(key, _)) = others.first() {
        return Err(unexpected(function, keyword_name(key.value)?));
    }
    Ok(others.len())
}

/// Puts each argument in its parameter's slot, and writes those that have none from `others` on.
///
/// # Safety
/// As for [`sort_keywords`].
#[inline(always)]
unsafe fn place<'a>(
    function: Function<'a>,
    arguments: impl Iterator<Item = Named<'a>>,
    slots: &[Cell<Value<'a>>],
    mut others: *mut Named<'a>,
) -> Result<*mut Named<'a>> {
    let by_name = &*function.code().parameters.by_name;
    for (key, value) in arguments {
        // SAFETY: as the caller promises.
        unsafe {
            match NameSlot::find(by_name, key) {
                Some(position) if slots.get_unchecked(position).replace(value).is_unbound() => {}
                Some(_) => return Err(repeated(function, key)),
                None => {
                    others.write((key, value));
                    others = others.add(1);
                }
            }
        }
    }
    Ok(others)
}

/// A key of a `**` argument.
#[inline(always)]
pub(crate) fn keyword_name(key: Value<'_>) -> Result<Str<'_>> {
    key.as_string().ok_or_else(|| not_a_name(key))
}

#[cold]
fn not_a_name(key: Value<'_>) -> Error {
    Error::new(format!("keywords must be strings, not {}", key.type_name()))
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
