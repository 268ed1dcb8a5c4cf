//! The methods of lists.

use super::parameters::Clamped;
use crate::base::{Error, Result};
use crate::methods;
use crate::ops::{index, iterate, membership};
use crate::runtime::{Context, List, Methods, Value};
use crate::text::brief;

pub(super) fn methods() -> &'static Methods {
    methods! { "list";
        fn append(cx, this: List, x: Value, /) { this.push(cx, x) }
        fn clear(cx, this: List) { this.clear(cx) }
        fn extend(cx, this: List, x: Value, /) { iterate::extend(cx, this, x) }
        fn index(cx, this: List, x: Value, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            find(cx, this, x, start, end)
        }
        fn insert(cx, this: List, index: Clamped, x: Value, /) {
            let at = if index.0 < 0 { this.len().saturating_add_signed(index.0 as isize) } else { index.0 as usize };
            this.insert(cx, at, x)
        }
        fn pop(cx, this: List, index: Value = Value::from(-1), /) { pop(cx, this, index) }
        fn remove(cx, this: List, x: Value, /) { this.remove(cx, find(cx, this, x, Value::NONE, Value::NONE)?).map(drop) }
    }
}

/// What `string.elems()` has in common with the list that Bazel returns.
pub(super) fn elems_methods() -> &'static Methods {
    methods! { "string.elems";
        fn index(cx, this: Value, x: Value, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            find(cx, cx.to_list(this)?, x, start, end)
        }
    }
}

#[inline(always)]
fn pop<'a>(cx: Context<'a>, list: List<'a>, index: Value<'a>) -> Result<Value<'a>> {
    let last = list.len().checked_sub(1).filter(|_| index.is(Value::from(-1)));
    list.remove(cx, last.map_or_else(|| index::position(cx, list.into(), list.len(), index), Ok)?)
}

fn find<'a>(cx: Context<'a>, list: List<'a>, wanted: Value<'a>, start: Value<'a>, end: Value<'a>) -> Result<usize> {
    let (items, span) = (list.items(), index::span(list.len(), start, end)?);
    let found = membership::position(cx, items.get(span.clone()).unwrap_or_default(), wanted)?;
    found
        .map(|offset| span.start + offset)
        .ok_or_else(|| Error::new(format!("{} is not in the list", brief(cx, wanted))))
}
