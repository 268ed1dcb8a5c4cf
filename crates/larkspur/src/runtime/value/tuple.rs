//! Tuples.

use super::kind::layout;
use super::object::{Allocate, Object, Parts};
use super::{CellVariable, Value, view};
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

    /// The elements that a list or a tuple has now, each with its number from `start` on.
    ///
    /// A long list is not copied, since the loop may be left early. It is read in place, through a cell, until
    /// it is about to change. [`Self::stop_reading`] then puts a copy in the cell.
    #[inline]
    pub(crate) fn numbering(cx: Context<'a>, sequence: Value<'a>, start: i32) -> Result<Self> {
        const LONG: usize = 64;
        let source = match sequence.as_list().filter(|_| !sequence.is_frozen()) {
            Some(list) if list.len() < LONG => Tuple::new(cx, &list.items())?.into(),
            Some(_) => {
                sequence.object().into_iter().for_each(Object::mark_enumerated);
                CellVariable::new(cx, sequence)?.into()
            }
            None => sequence,
        };
        Parts::new_variant(cx, true, (), (), &[[start.into(), source]]).map(Pairs)
    }

    /// Gives a copy of `list` to every loop under way that reads it in place.
    #[cold]
    pub(super) fn stop_reading(cx: Context<'a>, list: Value<'a>) -> Result<()> {
        let cell_of = |source: Value<'a>| {
            let pairs = source.as_pairs().filter(|pairs| pairs.0.is_variant())?;
            pairs.0.items().first()?[1].as_cell().filter(|cell| cell.get().is_some_and(|it| it.is(list)))
        };
        for view in cx.frames() {
            let Some((function, registers)) = view.running else { continue };
            let sources = function.code().loops_at(view.frame.pc as usize).filter_map(|state| registers.get(state));
            for cell in sources.filter_map(|&source| cell_of(source)) {
                cell.set(cx, Tuple::new(cx, list.as_items().as_deref().unwrap_or_default())?.into())?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> Option<[Value<'a>; 2]> {
        if !self.0.is_variant() {
            return self.0.items().get(index).copied();
        }
        let &[start, source] = self.0.items().first()?;
        let sequence = match source.as_cell() {
            Some(cell) => cell.get()?,
            None => source,
        };
        Some([Value::from_doubled(start.as_doubled()? + index as i64 * 2), sequence.as_sequence()?.get(index)?])
    }
}
