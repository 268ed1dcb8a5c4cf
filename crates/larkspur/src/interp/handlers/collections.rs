//! Making values, and reading and writing their elements and fields.

use super::malformed;
use crate::base::Result;
use crate::interp::machine::{Next, Outputs, Quick, Register, Spread, Store, next};
use crate::ops::{attr, index, iterate, percent};
use crate::runtime::{
    AttrSite, CallSite, Context, Dict, Flat, Function, IfPresent, Key, KeyClass, List, Runnable, Tuple, Value,
};
use crate::text;

/// `x[i]`, for a sequence and a small integer.
#[inline(always)]
pub(crate) fn element<'a>(dst: Register<'a>, object: Register<'a>, index: Value<'a>) -> Option<Store<'a>> {
    Some(dst.store(index::quick_element(object.get(), index.as_small_int()?)?))
}

/// `d[key]`, for a dict that has the key. It declines both if the key is absent and if it cannot tell quickly.
#[inline(always)]
pub(crate) fn entry<'a>(dst: Register<'a>, object: Register<'a>, key: Value<'a>, class: KeyClass) -> Option<Store<'a>> {
    Some(dst.store(object.get().as_dict()?.table().try_get(class.key(key)?, class)??))
}

/// `d["key"]`, for a dict that has the key.
#[inline(always)]
pub(crate) fn entry_of_constant<'a>(dst: Register<'a>, object: Register<'a>, key: Flat<'a>) -> Option<Store<'a>> {
    Some(dst.store(object.get().as_dict()?.table().try_get_constant(key)?))
}

/// Any `x[key]`. Every error comes from here.
#[inline(always)]
pub(crate) fn index<'a>(cx: Context<'a>, dst: Register<'a>, object: Register<'a>, key: Value<'a>) -> Result<Store<'a>> {
    Ok(dst.store(index::get(cx, object.get(), key)?))
}

/// `x[i] = src`, for a list. A negative index becomes a huge one, and so goes on to the general handler.
#[inline(always)]
pub(crate) fn set_element<'a>(object: Register<'a>, index: Value<'a>, src: Register<'a>) -> Option<Next<'a>> {
    object.get().as_list()?.try_set(index.as_small_int()? as usize, src.get()).map(|()| next())
}

/// `d[key] = src`, for a dict and a key of this `class`.
#[inline(always)]
pub(crate) fn set_entry<'a>(
    object: Register<'a>,
    key: Value<'a>,
    class: KeyClass,
    src: Register<'a>,
) -> Option<Next<'a>> {
    object.get().as_dict()?.table().try_insert(class.key(key)?, class, src.get(), IfPresent::Replace).map(|_| next())
}

/// Adds an entry of a dict literal. If the key is there already, nothing changes, and the next handler says so.
#[inline(always)]
pub(crate) fn add_entry<'a>(dict: Register<'a>, key: Register<'a>, src: Register<'a>) -> Option<Next<'a>> {
    let table = dict.get().as_dict()?.table();
    let len = table.len();
    table
        .try_insert(KeyClass::Atom.key(key.get())?, KeyClass::Atom, src.get(), IfPresent::Keep)
        .filter(|_| table.len() > len)
        .map(|_| next())
}

/// Any `x[key] = src`.
#[inline(always)]
pub(crate) fn set_index<'a>(
    cx: Context<'a>,
    object: Register<'a>,
    key: Value<'a>,
    src: Register<'a>,
) -> Result<Next<'a>> {
    index::set(cx, object.get(), key, src.get()).map(|()| next())
}

#[inline(always)]
pub(crate) fn insert_new<'a>(
    cx: Context<'a>,
    dict: Register<'a>,
    key: Register<'a>,
    src: Register<'a>,
) -> Result<Next<'a>> {
    index::insert_new(cx, dict.get().as_dict().ok_or_else(malformed)?, key.get(), src.get()).map(|()| next())
}

#[inline(always)]
pub(crate) fn short_substring<'a>(
    quick: Quick<'a>,
    dst: Register<'a>,
    object: Register<'a>,
    bounds: [Value<'a>; 3],
) -> Option<Store<'a>> {
    Some(dst.store(index::short_substring(quick.nursery(), object.get().as_flat_string()?, bounds)?))
}

#[inline(always)]
pub(crate) fn slice<'a>(
    cx: Context<'a>,
    dst: Register<'a>,
    object: Register<'a>,
    [start, stop, step]: [Value<'a>; 3],
) -> Result<Store<'a>> {
    Ok(dst.store(index::slice(cx, object.get(), start, stop, step)?))
}

#[inline(always)]
pub(crate) fn field<'a>(dst: Register<'a>, object: Register<'a>, site: &AttrSite<'a>) -> Option<Store<'a>> {
    let object = object.get();
    let fields = object.as_struct().or_else(|| {
        std::hint::cold_path();
        // The fence keeps the tests for the other kinds from being merged with that for a struct, which would slow it.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        object.instance_fields()
    });
    Some(dst.store(site.remembered_field(fields?)?))
}

#[inline(always)]
pub(crate) fn get_attr<'a>(
    cx: Context<'a>,
    dst: Register<'a>,
    object: Register<'a>,
    site: &AttrSite<'a>,
) -> Result<Store<'a>> {
    Ok(dst.store(attr::get_at(cx, site, object.get())?))
}

#[inline(always)]
pub(crate) fn set_attr<'a>(
    cx: Context<'a>,
    object: Register<'a>,
    site: &AttrSite<'a>,
    src: Register<'a>,
) -> Result<Next<'a>> {
    attr::set(cx, object.get(), site.name, src.get()).map(|()| next())
}

#[inline(always)]
pub(crate) fn short_list<'a>(quick: Quick<'a>, dst: Register<'a>, items: &[Value<'a>]) -> Option<Store<'a>> {
    Some(dst.store(List::try_new(quick.nursery(), items)?))
}

#[inline(always)]
pub(crate) fn new_list<'a>(cx: Context<'a>, dst: Register<'a>, items: &[Value<'a>]) -> Result<Store<'a>> {
    Ok(dst.store(List::new(cx, items)?))
}

#[inline(always)]
pub(crate) fn short_tuple<'a>(quick: Quick<'a>, dst: Register<'a>, items: &[Value<'a>]) -> Option<Store<'a>> {
    Some(dst.store(Tuple::try_new(quick.nursery(), items)?))
}

#[inline(always)]
pub(crate) fn new_tuple<'a>(cx: Context<'a>, dst: Register<'a>, items: &[Value<'a>]) -> Result<Store<'a>> {
    Ok(dst.store(Tuple::new(cx, items)?))
}

#[inline(always)]
pub(crate) fn new_dict<'a>(cx: Context<'a>, dst: Register<'a>, capacity: usize) -> Result<Store<'a>> {
    Ok(dst.store(Dict::with_capacity(cx, capacity)?))
}

/// A dict whose keys are the names of `site`.
#[inline(always)]
pub(crate) fn new_named_dict<'a>(
    cx: Context<'a>,
    dst: Register<'a>,
    site: &CallSite<'a>,
    values: &[Value<'a>],
) -> Result<Store<'a>> {
    let keys = site.names.iter().map(|&name| Key::from(name));
    Ok(dst.store(Dict::of_distinct(cx, keys.zip(values.iter().copied()))?))
}

/// A function of `code`, which is defined inside `outer`.
#[inline(always)]
pub(crate) fn new_function<'a>(
    cx: Context<'a>,
    dst: Register<'a>,
    outer: Function<'a>,
    code: Runnable<'a>,
    operands: &[Value<'a>],
) -> Result<Store<'a>> {
    Ok(dst.store(Function::new(cx, code, outer.globals(), operands)?))
}

#[inline(always)]
pub(crate) fn push_with_room<'a>(list: Register<'a>, src: Register<'a>) -> Option<Next<'a>> {
    list.get().as_list()?.try_push(src.get()).map(|()| next())
}

#[inline(always)]
pub(crate) fn push<'a>(cx: Context<'a>, list: Register<'a>, src: Register<'a>) -> Result<Next<'a>> {
    list.get().as_list().ok_or_else(malformed)?.push(cx, src.get()).map(|()| next())
}

#[inline(always)]
fn spread<'a>(outputs: Outputs<'a>, tuple: Tuple<'a>) -> Option<Spread<'a, impl Iterator<Item = Value<'a>>>> {
    outputs.store(tuple.items().len(), tuple.into_iter())
}

#[inline(always)]
pub(crate) fn unpack_tuple<'a>(
    outputs: Outputs<'a>,
    src: Register<'a>,
) -> Option<Spread<'a, impl Iterator<Item = Value<'a>>>> {
    spread(outputs, src.get().as_tuple()?)
}

#[inline(always)]
pub(crate) fn unpack_list<'a>(
    outputs: Outputs<'a>,
    src: Register<'a>,
) -> Option<Spread<'a, impl Iterator<Item = Value<'a>>>> {
    let list = src.get().as_list()?;
    outputs.store(list.len(), (0..).map_while(move |index| list.get(index)))
}

#[inline(always)]
pub(crate) fn unpack<'a>(
    cx: Context<'a>,
    outputs: Outputs<'a>,
    src: Register<'a>,
) -> Result<Spread<'a, impl Iterator<Item = Value<'a>>>> {
    spread(outputs, iterate::unpack(cx, src.get(), outputs.count())?).ok_or_else(malformed)
}

#[inline(always)]
pub(crate) fn store_pair<'a>([first, second]: [Register<'a>; 2], pair: [Value<'a>; 2]) -> Store<'a, 2> {
    Store([(first, pair[0]), (second, pair[1])])
}

#[inline(always)]
pub(crate) fn quick_unpack_pair<'a>(outputs: [Register<'a>; 2], src: Register<'a>) -> Option<Store<'a, 2>> {
    Some(store_pair(outputs, iterate::as_pair(src.get())?))
}

#[inline(always)]
pub(crate) fn unpack_pair<'a>(cx: Context<'a>, outputs: [Register<'a>; 2], src: Register<'a>) -> Result<Store<'a, 2>> {
    Ok(store_pair(outputs, iterate::unpack_pair(cx, src.get())?))
}

/// `template % (items, ...)`
#[inline(always)]
pub(crate) fn interpolate<'a>(
    cx: Context<'a>,
    dst: Register<'a>,
    template: Flat<'a>,
    items: &[Value<'a>],
) -> Result<Store<'a>> {
    Ok(dst.store(percent::interpolate(cx, template.into(), items, None)?))
}

/// `template % operand`
#[inline(always)]
pub(crate) fn percent<'a>(
    cx: Context<'a>,
    dst: Register<'a>,
    template: Flat<'a>,
    operand: Register<'a>,
) -> Result<Store<'a>> {
    Ok(dst.store(percent::apply(cx, template.into(), operand.get())?))
}

#[inline(always)]
pub(crate) fn repr<'a>(cx: Context<'a>, dst: Register<'a>, src: Register<'a>) -> Result<Store<'a>> {
    Ok(dst.store(cx.repr(src.get())?))
}

/// An f-string.
#[inline(always)]
pub(crate) fn join<'a>(cx: Context<'a>, dst: Register<'a>, items: &[Value<'a>]) -> Result<Store<'a>> {
    Ok(dst.store(text::join(cx, items)?))
}
