//! Tuples.

use super::kind::layout;
use super::object::{Allocate, Parts};
use super::{Value, view};
use crate::base::Result;
use crate::runtime::{Context, Nursery};

view! {
    /// A tuple.
    pub struct Tuple(Parts<'a, layout::Tuple>) = as_tuple(Parts::of)
}

impl<'a> Tuple<'a> {
    /// A tuple of `items`.
    #[inline(always)]
    pub fn new(cx: Context<'a>, items: &[Value<'a>]) -> Result<Self> {
        Self::new_in(cx, items)
    }

    #[inline(always)]
    pub(crate) fn new_in(heap: impl Allocate<'a>, items: &[Value<'a>]) -> Result<Self> {
        if items.is_empty() { Ok(Tuple(Parts::empty())) } else { Parts::new(heap, (), (), items).map(Tuple) }
    }

    /// A tuple of `items`, if they are few and the nursery has room.
    #[inline(always)]
    pub(crate) fn try_new(nursery: Nursery<'a>, items: &[Value<'a>]) -> Option<Self> {
        if items.is_empty() { None } else { Parts::try_new(nursery, (), (), items).map(Tuple) }
    }

    /// A tuple of the first `len` of `items`, at a cost in steps. The iterator must not allocate.
    #[inline]
    pub(crate) fn of_exactly(cx: Context<'a>, len: usize, items: impl Iterator<Item = Value<'a>>) -> Result<Self> {
        if len == 0 {
            return Ok(Tuple(Parts::empty()));
        }
        Parts::build(cx, (), (), len, |to| cx.fill_counted(to, len, items)).map(Tuple)
    }

    /// A tuple of `parts`, which have `len` elements in all. The work is counted.
    #[inline(always)]
    pub(crate) fn concat<'p>(cx: Context<'a>, parts: impl Iterator<Item = &'p [Value<'a>]>, len: usize) -> Result<Self>
    where
        'a: 'p,
    {
        if !(1..Context::COPY_BATCH / 8).contains(&len) {
            return Self::of_exactly(cx, len, parts.flatten().copied());
        }
        let tuple = Parts::build(cx, (), (), len, |to| {
            parts.for_each(|part| to.push_slice(part));
            cx.charge_bytes(len * 8)
        });
        tuple.map(Tuple)
    }

    /// The elements.
    #[inline(always)]
    pub fn items(self) -> &'a [Value<'a>] {
        self.0.items()
    }
}

impl<'a> IntoIterator for Tuple<'a> {
    type Item = Value<'a>;
    type IntoIter = std::iter::Copied<std::slice::Iter<'a, Value<'a>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.items().iter().copied()
    }
}

view! {
    /// Stands in for a list of pairs that a loop is about to unpack, and saves making a tuple of each.
    pub(crate) struct Pairs(Parts<'a, layout::Pairs>) = as_pairs(Parts::of)
}

impl<'a> Pairs<'a> {
    /// The first `count` of `pairs`. The iterator must not allocate.
    #[inline]
    pub(crate) fn new(cx: Context<'a>, count: usize, pairs: impl Iterator<Item = [Value<'a>; 2]>) -> Result<Self> {
        let pairs = Parts::build(cx, (), (), count, |to| {
            to.extend(pairs);
            Ok(())
        });
        pairs.map(Pairs)
    }

    /// The elements of a list or a tuple that will not change, each with its number from `start` on.
    #[inline]
    pub(crate) fn numbering(cx: Context<'a>, sequence: Value<'a>, start: i32) -> Result<Self> {
        Parts::new_variant(cx, true, (), (), &[[start.into(), sequence]]).map(Pairs)
    }

    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> Option<[Value<'a>; 2]> {
        if !self.0.is_variant() {
            return self.0.items().get(index).copied();
        }
        let &[start, sequence] = self.0.items().first()?;
        Some([Value::from_doubled(start.as_doubled()? + index as i64 * 2), sequence.as_sequence()?.get(index)?])
    }
}
