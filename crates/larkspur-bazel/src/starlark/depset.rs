//! `depset`: a set that shares the sets that it was made from.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use larkspur::{
    Context, Error, Handle, Host, HostType, List, Methods, NativeFunction, Result, Set, Tuple, Typed, Value, methods,
    native,
};

use crate::cost;

const ORDERS: [&str; 4] = ["default", "postorder", "preorder", "topological"];

/// The slot has a tuple of elements and other depsets, in the order in which a walk takes them.
struct Depset {
    order: &'static str,
    /// The type of its elements, unless it is empty.
    element_type: Option<Box<str>>,
    /// The longest chain of sets within it, counted as Bazel counts it.
    depth: u32,
}

/// A depset that another includes, in the slot. An element may be a depset itself, so the two must differ.
struct Included;

impl HostType for Included {
    fn type_name(&self) -> &str {
        "depset.transitive"
    }
}

/// The elements of the depsets that a thread has flattened lately. A frozen depset cannot keep them itself, and a
/// cache that threads shared would make a file's steps depend on the others.
#[derive(Default)]
pub(super) struct Flattened(RefCell<(HashMap<u64, Handle, RandomState>, usize)>);

/// How many elements the cache may hold, besides those of the last depset.
const MAX_CACHED: usize = 1 << 16;

pub(super) fn function(max_depth: u32) -> NativeFunction {
    native!(fn depset(
        cx, direct: Value<'_> = Value::NONE, order: &str = "default", *, transitive: Value<'_> = Value::NONE
    ) {
        let known = ORDERS.into_iter().find(|known| *known == order);
        let order = known.ok_or_else(|| Error::new(format!("unknown order {order:?}")).with_suggestion(order, ORDERS))?;
        let direct = sequence(cx, direct).map_err(|error| error.context("parameter direct"))?;
        let transitive = sequence(cx, transitive).map_err(|error| error.context("parameter transitive"))?;
        new(cx, order, &direct, &transitive, max_depth)
    })
}

fn sequence<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Vec<Value<'a>>> {
    match value.typed() {
        Typed::None => Ok(Vec::new()),
        Typed::List(_) | Typed::Tuple(_) | Typed::Range(_) => Ok(cx.to_items(value)?.to_vec()),
        _ => Err(Error::wrong_type(value, "list or None")),
    }
}

fn new<'a>(
    cx: Context<'a>,
    order: &'static str,
    direct: &[Value<'a>],
    transitive: &[Value<'a>],
    max_depth: u32,
) -> Result<Host<'a>> {
    cx.charge(direct.len() + transitive.len())?;
    let mut element_type = None;
    let mut admit = |its: &'a str| match *element_type.get_or_insert(its) {
        first if first == its => Ok(()),
        first => Err(Error::new(format!("a depset of {first} cannot also hold {its}"))),
    };
    let unique = Set::with_capacity(cx, direct.len())?;
    for &element in direct {
        if let Typed::List(_) | Typed::Dict(_) = element.typed() {
            return Err(Error::new(format!("a depset cannot hold a {}, which is not hashable", element.type_name())));
        }
        admit(element.type_name())?;
        unique.insert(cx, element)?;
    }
    let (mut members, mut seen) = (Vec::<(Host<'a>, &Depset)>::new(), HashSet::with_hasher(RandomState::default()));
    for &member in transitive {
        let its = member.as_host().and_then(|host| Some((host, host.downcast::<Depset>()?)));
        let (host, its) = its.ok_or_else(|| Error::wrong_type(member, "depset").context("parameter transitive"))?;
        let Some(element_type) = &its.element_type else { continue };
        if its.order != order && its.order != "default" && order != "default" {
            return Err(Error::new(format!("a {order} depset cannot include a {} one", its.order)));
        }
        admit(element_type)?;
        members.extend(seen.insert(host.identity_hash()).then_some((host, its)));
    }
    if let ([], [(only, its)]) = (direct, &members[..])
        && its.order == order
    {
        return Ok(*only);
    }
    let deepest = members.iter().map(|(_, its)| its.depth).fold(u32::from(!direct.is_empty()), u32::max);
    let depth = deepest + u32::from(unique.len() + members.len() > 1);
    if depth > max_depth {
        return Err(Error::new(format!("depsets may nest only {max_depth} deep")));
    }
    let included = members.iter().map(|&(host, _)| cx.alloc(Host::new(cx, Included, &[host.into()])?));
    let (mut direct, mut members) = (Vec::from_iter(unique.elements()), included.collect::<Result<Vec<_>>>()?);
    // A topological order is the reverse of a right-to-left postorder.
    if order == "topological" {
        direct.reverse();
        members.reverse();
    }
    let children = if order == "preorder" { [direct, members] } else { [members, direct] }.concat();
    let depset = Depset { order, element_type: element_type.map(Box::from), depth };
    Host::new(cx, depset, &[Tuple::new(cx, &children)?.into()])
}

/// The elements of `host`, if it is a depset.
pub(super) fn flatten<'a>(cx: Context<'a>, host: Host<'a>) -> Result<Option<Tuple<'a>>> {
    let Some(depset) = host.downcast::<Depset>() else { return Ok(None) };
    let Ok(Flattened(cache)) = cx.state() else { return walk(cx, host, depset.order).map(Some) };
    let (known, count) = &mut *cache.borrow_mut();
    if let Some(elements) = known.get(&host.identity_hash()) {
        return Ok(elements.get(cx)?.as_tuple());
    }
    let elements = walk(cx, host, depset.order)?;
    if *count > MAX_CACHED {
        known.clear();
        *count = 0;
    }
    *count += 8 + elements.items().len();
    known.insert(host.identity_hash(), Handle::new(cx, elements.into()));
    Ok(Some(elements))
}

fn walk<'a>(cx: Context<'a>, root: Host<'a>, order: &str) -> Result<Tuple<'a>> {
    let children = |set: Host<'a>| set.slot(0).as_tuple().map_or(&[][..], Tuple::items).iter().rev().copied();
    let (elements, mut walked) = (Set::with_capacity(cx, 0)?, HashSet::with_hasher(RandomState::default()));
    let mut pending: Vec<_> = children(root).collect();
    while let Some(child) = pending.pop() {
        cx.charge(1)?;
        match child.as_host().filter(|child| child.downcast::<Included>().is_some()).and_then(|it| it.slot(0).as_host())
        {
            Some(set) if walked.insert(set.identity_hash()) => pending.extend(children(set)),
            Some(_) => {}
            None => drop(elements.insert(cx, child)?),
        }
    }
    let mut elements: Vec<_> = elements.elements().collect();
    cost::count(|weights| weights.flattened_element, elements.len());
    if order == "topological" {
        elements.reverse();
    }
    Tuple::new(cx, &elements)
}

fn to_list<'a>(cx: Context<'a>, depset: Host<'a>) -> Result<List<'a>> {
    let elements = flatten(cx, depset)?.map_or(&[][..], Tuple::items);
    cx.charge(elements.len() / 8)?;
    List::new(cx, elements)
}

impl HostType for Depset {
    fn type_name(&self) -> &str {
        "depset"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let elements = cx.nested(|| cx.repr(to_list(cx, this)?.into()))?;
        Ok(match self.order {
            "default" => format!("depset({elements})"),
            order => format!("depset({elements}, order = {order:?})"),
        })
    }

    fn truth(&self) -> bool {
        self.element_type.is_some()
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "depset";
            fn to_list(cx, this: Host<'_>) {
                to_list(cx, this)
            }
        })
    }

    /// Bazel has one empty depset for each order.
    fn equals<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(other.downcast::<Self>().is_some_and(|other| !self.truth() && !other.truth() && self.order == other.order))
    }

    fn hash<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<u64>> {
        Ok(Some(if self.truth() { this.identity_hash() } else { 0 }))
    }
}
