//! `depset`: a set that shares the sets that it was made from.

use std::collections::HashSet;

use larkspur::{
    Context, Error, Host, HostType, List, Methods, NativeFunction, Result, Set, Tuple, Value, methods, native,
};

const ORDERS: [&str; 4] = ["default", "postorder", "preorder", "topological"];

/// The slot has a tuple of elements and other depsets, in the order in which a walk takes them.
struct Depset {
    order: &'static str,
    is_empty: bool,
}

pub(super) fn function() -> NativeFunction {
    native!(fn depset(
        cx, direct: Option<Vec<Value<'_>>> = None, order: &str = "default", *, transitive: Option<Vec<Value<'_>>> = None
    ) {
        let known = ORDERS.into_iter().find(|known| *known == order);
        let order = known.ok_or_else(|| Error::new(format!("unknown order {order:?}")).with_suggestion(order, ORDERS))?;
        let (mut direct, mut members) = (direct.unwrap_or_default(), Vec::new());
        for &element in &direct {
            cx.hash(element)?;
        }
        for member in transitive.unwrap_or_default() {
            let not_a_depset = || Error::wrong_type(member, "depset").context("parameter transitive");
            let its: &Depset = member.downcast().ok_or_else(not_a_depset)?;
            if its.is_empty {
                continue;
            } else if its.order != order && its.order != "default" && order != "default" {
                return Err(Error::new(format!("a {order} depset cannot include a {} one", its.order)));
            }
            // An element may be a depset itself, so the sets to walk into are wrapped.
            members.push(cx.alloc(Host::new(cx, Included, &[member])?)?);
        }
        // A topological order is the reverse of a right-to-left postorder.
        if order == "topological" {
            direct.reverse();
            members.reverse();
        }
        let children = if order == "preorder" { [direct, members] } else { [members, direct] }.concat();
        Host::new(cx, Depset { order, is_empty: children.is_empty() }, &[Tuple::new(cx, &children)?.into()])
    })
}

/// A depset that another includes, in the slot.
struct Included;

impl HostType for Included {
    fn type_name(&self) -> &str {
        "depset.transitive"
    }
}

/// The elements of `host`, if it is a depset.
pub(super) fn flatten<'a>(cx: Context<'a>, host: Host<'a>) -> Result<Option<List<'a>>> {
    let Some(depset) = host.downcast::<Depset>() else { return Ok(None) };
    let children = |set: Host<'a>| set.slot(0).as_tuple().map_or(&[][..], Tuple::items).iter().rev().copied();
    let (elements, mut walked) = (Set::with_capacity(cx, 0)?, HashSet::new());
    let mut pending: Vec<_> = children(host).collect();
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
    if depset.order == "topological" {
        elements.reverse();
    }
    List::new(cx, &elements).map(Some)
}

impl HostType for Depset {
    fn type_name(&self) -> &str {
        "depset"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let elements = cx.nested(|| cx.repr(cx.alloc(flatten(cx, this)?)?))?;
        Ok(match self.order {
            "default" => format!("depset({elements})"),
            order => format!("depset({elements}, order = {order:?})"),
        })
    }

    fn truth(&self) -> bool {
        !self.is_empty
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "depset";
            fn to_list(cx, this: Host<'_>) {
                flatten(cx, this)
            }
        })
    }
}
