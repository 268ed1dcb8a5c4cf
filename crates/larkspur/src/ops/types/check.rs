//! Whether a value has a type, and if not, where in the value the fault is.
//!
//! A check looks at every element, as deep as the type goes, and counts a step for each.

use std::fmt::{self, Write as _};

use crate::base::{Error, Result, catch_panic, clipped};
use crate::runtime::{Context, Head, Type, Typed, Value};
use crate::text::{Text, brief};

/// A frozen container is remembered if checking it took this many steps. For fewer, looking it up would gain nothing.
const WORTH_REMEMBERING: usize = 32;
/// A list is not checked in one go if it is longer than this, since the limits are looked at about so often.
const LONG: usize = 1024;
/// A check against a type no deeper than this takes too little of the native stack to need a look at that.
const SHALLOW: u32 = 6;

impl<'a> Context<'a> {
    /// `isinstance(value, want)`
    #[inline(always)]
    pub fn is_instance(self, value: Value<'a>, want: &Type) -> Result<bool> {
        if want.accepts_at_once(value) { Ok(true) } else { has_by_contents(self, value, want) }
    }

    /// Fails unless `value` has the type `want`. The error calls the value `subject`, and names the part that is wrong.
    #[inline(always)]
    pub fn check_type(self, value: Value<'a>, want: &Type, subject: impl fmt::Display) -> Result<()> {
        if self.is_instance(value, want)? { Ok(()) } else { Err(mismatch(self, value, want, &subject)) }
    }
}

/// The steps that it takes to find that `value` has the type `want`, if it is a list or a tuple whose elements are all
/// accepted at once. It leaves a long one, and one that may have been remembered.
#[inline(always)]
pub(crate) fn quick_steps(value: Value<'_>, want: &Type) -> Option<usize> {
    if let Some(list) = value.as_list() {
        let (element, len) = (want.list_element()?, list.len());
        if len >= WORTH_REMEMBERING && (len > LONG || value.is_frozen()) {
            return None;
        }
        for index in 0..len {
            element.accepts_at_once(list.get(index)?).then_some(())?;
        }
        return Some(len);
    }
    let (items, parts) = (Some(value.as_tuple()?.items()).filter(|it| it.len() < WORTH_REMEMBERING)?, want.parts());
    (matches!(want.head(), Head::FixedTuple) && items.len() == parts.len()).then_some(())?;
    for (&item, part) in items.iter().zip(parts) {
        part.accepts_at_once(item).then_some(())?;
    }
    Some(items.len())
}

/// Whether a value that `want` does not accept at once has that type all the same.
#[inline(never)]
pub(crate) fn has_by_contents<'a>(cx: Context<'a>, value: Value<'a>, want: &Type) -> Result<bool> {
    match quick_steps(value, want) {
        Some(steps) if cx.vm().meter.try_spend(steps).is_some() => Ok(true),
        _ => has_in_general(cx, value, want),
    }
}

/// Whether a value that `want` does not accept at once has that type, whatever the two are.
#[inline(never)]
pub(crate) fn has_in_general<'a>(cx: Context<'a>, value: Value<'a>, want: &Type) -> Result<bool> {
    let Some(len) = value.collection_len() else { return has_as_a_whole(cx, value, want) };
    let may_be_costly = len >= WORTH_REMEMBERING || want.depth() > 2;
    if want.depth() > SHALLOW || (may_be_costly && value.is_frozen()) {
        return has_deep_or_frozen(cx, value, want);
    }
    has_elements(cx, value, want)
}

#[inline(never)]
fn has_deep_or_frozen<'a>(cx: Context<'a>, container: Value<'a>, want: &Type) -> Result<bool> {
    let (vm, start) = (cx.vm(), cx.vm().meter.steps());
    if container.is_frozen() && vm.checked.contains(container, want) {
        // Finding that out has compared two types, which may be large.
        return cx.charge(want.size() / WORTH_REMEMBERING).map(|()| true);
    }
    let passes = cx.nested(|| has_elements(cx, container, want))?;
    // What a debugger has checked must not make the program's own check cheaper.
    if passes && container.is_frozen() && !vm.meter.is_apart() && vm.meter.steps() - start >= WORTH_REMEMBERING as u64 {
        vm.checked.insert(container, want);
    }
    Ok(passes)
}

#[inline(always)]
fn has_elements<'a>(cx: Context<'a>, container: Value<'a>, want: &Type) -> Result<bool> {
    // A list counts the same steps here as it does in `quick_steps`, which passes over a union's other alternatives.
    if let (Some(list), Some(element)) = (container.as_list(), want.list_element())
        && all_have(cx, list.items().iter().map(|&item| (item, element)))?
    {
        return Ok(true);
    }
    match want.head() {
        // Of a union, only a host's type can still accept a list.
        Head::Union if container.as_list().is_some() => {
            cx.charge_bytes(size_of_val(want.parts()))?;
            want.parts().iter().try_fold(false, |found, part| Ok(found || has_as_a_whole(cx, container, part)?))
        }
        _ => has_other_elements(cx, container, want),
    }
}

#[inline(never)]
fn has_other_elements<'a>(cx: Context<'a>, container: Value<'a>, want: &Type) -> Result<bool> {
    match (want.head(), want.parts()) {
        (Head::FixedTuple, parts) if let Some(tuple) = container.as_tuple() => {
            Ok(tuple.items().len() == parts.len() && all_have(cx, tuple.into_iter().zip(parts))?)
        }
        (Head::Tuple, [element]) if let Some(tuple) = container.as_tuple() => {
            all_have(cx, tuple.into_iter().map(|item| (item, element)))
        }
        (Head::Set, [element]) if let Some(set) = container.as_set() => {
            all_have(cx, set.elements().map(|item| (item, element)))
        }
        (Head::Dict, [keys, values]) if let Some(dict) = container.as_dict() => {
            cx.charge(dict.len())?;
            for (key, value) in dict.entries() {
                if !(cx.is_instance(key, keys)? && cx.is_instance(value, values)?) {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => has_as_a_whole(cx, container, want),
    }
}

#[inline(always)]
fn all_have<'a, 't>(cx: Context<'a>, pairs: impl ExactSizeIterator<Item = (Value<'a>, &'t Type)>) -> Result<bool> {
    cx.charge(pairs.len())?;
    for (item, want) in pairs {
        if !cx.is_instance(item, want)? {
            return Ok(false);
        }
    }
    Ok(true)
}

#[inline(never)]
fn has_any_of<'a>(cx: Context<'a>, value: Value<'a>, alternatives: &[Type]) -> Result<bool> {
    cx.charge_bytes(size_of_val(alternatives))?;
    for alternative in alternatives {
        if cx.is_instance(value, alternative)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The checks that look at no element.
#[inline(never)]
fn has_as_a_whole<'a>(cx: Context<'a>, value: Value<'a>, want: &Type) -> Result<bool> {
    match want.head() {
        Head::Union => has_any_of(cx, value, want.parts()),
        Head::Class(class) if let Some(test) = &class.test => catch_panic("a host type", || Ok(test(value))),
        Head::Callable if let Some(host) = value.as_host() => host.ask(cx, |data| Ok(data.is_callable())),
        Head::Iterable => Ok(cx.is_iterable(value)),
        Head::Type => Ok(value.denoted_type().is_some()),
        _ => Ok(false),
    }
}

/// The error for a value that does not have the type `want`.
#[cold]
pub(crate) fn mismatch<'a>(cx: Context<'a>, value: Value<'a>, want: &Type, subject: &dyn fmt::Display) -> Error {
    let (mut place, mut part, mut wanted) = (String::new(), value, want);
    loop {
        match wrong_element(cx, part, wanted) {
            Ok(Some((step, element, of_element))) => (_, part, wanted) = (place.write_str(&step), element, of_element),
            Ok(None) => break,
            Err(limit) => return limit,
        }
    }
    let (got, wanted) = (type_in_words(part), brief_type(cx, wanted));
    let twin = if got == wanted { ", another type of that name" } else { "" };
    let error = Error::new(format!("{subject}{}: got {got}, want {wanted}{twin}", clipped(&place)));
    if place.is_empty() { error } else { error.with_help(format!("the whole must be {}", brief_type(cx, want))) }
}

/// The first element that keeps `container` from having the type `want`: how to get to it, itself, and its own type.
fn wrong_element<'a, 't>(
    cx: Context<'a>,
    container: Value<'a>,
    want: &'t Type,
) -> Result<Option<(String, Value<'a>, &'t Type)>> {
    let is_meant = |it: &&Type| match (it.head(), container.typed()) {
        (Head::FixedTuple, Typed::Tuple(tuple)) => tuple.items().len() == it.parts().len(),
        (Head::List, Typed::List(_)) | (Head::Tuple, Typed::Tuple(_)) => true,
        (Head::Dict, Typed::Dict(_)) | (Head::Set, Typed::Set(_)) => true,
        _ => false,
    };
    // Of a union, only an alternative that the value must have been meant as is looked into.
    let [meant] = *Vec::from_iter(want.alternatives().iter().filter(is_meant).take(2)) else { return Ok(None) };
    for (index, element) in cx.iterate(container)?.enumerate() {
        let (element, want) = (element?, &meant.parts()[if *meant.head() == Head::FixedTuple { index } else { 0 }]);
        if !cx.is_instance(element, want)? {
            let step = match meant.head() {
                Head::Dict => format!(": key {}", brief(cx, element)),
                Head::Set => format!(": element {}", brief(cx, element)),
                _ => format!("[{index}]"),
            };
            return Ok(Some((step, element, want)));
        }
        if let Some(dict) = container.as_dict()
            && let Some(value) = dict.get(cx, element)?
            && !cx.is_instance(value, &meant.parts()[1])?
        {
            return Ok(Some((format!("[{}]", brief(cx, element)), value, &meant.parts()[1])));
        }
    }
    Ok(None)
}

/// The start of a type's text, for an error message.
fn brief_type(cx: Context<'_>, want: &Type) -> String {
    let mut text = Text::new(cx);
    _ = text.push_type(want);
    clipped(text.as_bytes())
}

/// A value's type, by the name that an annotation would use.
pub(super) fn type_in_words(value: Value<'_>) -> String {
    match value.typed() {
        Typed::None => "None".to_owned(),
        Typed::String(_) => "str".to_owned(),
        Typed::Function => "function".to_owned(),
        Typed::Tuple(tuple) => format!("a tuple of {}", tuple.items().len()),
        _ => clipped(value.declared_type_name().unwrap_or(value.type_name())),
    }
}
