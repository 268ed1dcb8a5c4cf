//! Tuples: a header, then the elements.

use super::object::{Allocate, Header, Kind, Object, SHORT, flag};
use super::{Value, view};
use crate::base::Result;
use crate::runtime::{COPY_BATCH, Context};

view! {
    /// A tuple.
    pub struct Tuple: Kind::Tuple => as_tuple
}

static EMPTY: [usize; 1] = [Header::word(Kind::Tuple, flag::FROZEN, 0)];

impl<'a> Tuple<'a> {
    /// A tuple of `items`.
    #[inline(always)]
    pub fn new(cx: Context<'a>, items: &[Value<'a>]) -> Result<Self> {
        Self::new_in(cx, items)
    }

    #[inline(always)]
    pub(crate) fn new_in(heap: impl Allocate<'a>, items: &[Value<'a>]) -> Result<Self> {
        if items.is_empty() {
            return Ok(Tuple(Object::of_static(&EMPTY)));
        }
        // SAFETY: the elements are all that follows the header.
        unsafe {
            let object = heap.allocate(Kind::Tuple, items.len())?;
            object.init_values(8, items);
            Ok(Tuple(object))
        }
    }

    /// The same, if there are a few and the chunk has room.
    #[inline(always)]
    pub(crate) fn try_new(cx: Context<'a>, items: &[Value<'a>]) -> Option<Self> {
        let start = cx.heap().bump((1..=SHORT).contains(&items.len()).then(|| Kind::Tuple.size(items.len()))?)?;
        // SAFETY: the memory has room, and the elements are all that follows the header.
        unsafe {
            let object = Object::create(start, Kind::Tuple, items.len());
            object.init_values(8, items);
            Some(Tuple(object))
        }
    }

    /// A tuple of `len` elements, where `item` gives each from its index without allocating.
    #[inline]
    pub(crate) fn from_fn(cx: Context<'a>, len: usize, mut item: impl FnMut(usize) -> Value<'a>) -> Result<Self> {
        if len == 0 {
            return Self::new(cx, &[]);
        }
        // SAFETY: the elements are all that follows the header. If they are not all written, the
        // object becomes a buffer of the same size, which nothing looks into.
        unsafe {
            let object = cx.allocate(Kind::Tuple, len)?;
            let filled = cx.in_batches(len, |batch| batch.for_each(|index| object.init(8 + index * 8, item(index))));
            filled.map(|()| Tuple(object)).inspect_err(|_| object.init(0, Kind::ListBuffer))
        }
    }

    /// A tuple of `parts`, which have `len` elements in all, counting the work.
    #[inline(always)]
    pub(crate) fn concat<'p>(cx: Context<'a>, parts: impl Iterator<Item = &'p [Value<'a>]>, len: usize) -> Result<Self>
    where
        'a: 'p,
    {
        if !(1..COPY_BATCH / 8).contains(&len) {
            let mut elements = parts.flatten();
            return Self::from_fn(cx, len, |_| elements.next().copied().unwrap_or(Value::NONE));
        }
        cx.charge_bytes(len * 8)?;
        // SAFETY: the elements are all that follows the header, and the assertions keep them to that.
        unsafe {
            let (object, mut filled) = (cx.allocate(Kind::Tuple, len)?, 0);
            for part in parts {
                assert!(part.len() <= len - filled);
                object.init_values(8 + filled * 8, part);
                filled += part.len();
            }
            assert!(filled == len);
            Ok(Tuple(object))
        }
    }

    /// The elements.
    #[inline(always)]
    pub fn items(self) -> &'a [Value<'a>] {
        // SAFETY: the elements follow the header. The collector rewrites one only when what it
        // names moves, and nothing that existed when `'a` called back into Starlark moves.
        unsafe { self.0.slice(8, self.0.len()) }
    }
}

view! {
    /// Stands in for a list of pairs that a loop is about to unpack: the pairs' elements, in a row.
    pub(crate) struct Pairs: Kind::Pairs => as_pairs
}

impl<'a> Pairs<'a> {
    /// The first `count` of `pairs`.
    #[inline]
    pub(crate) fn new(cx: Context<'a>, count: usize, mut pairs: impl Iterator<Item = [Value<'a>; 2]>) -> Result<Self> {
        // SAFETY: every element is written, and the iterators that the VM passes do not call back.
        unsafe {
            let object = cx.allocate(Kind::Pairs, count * 2)?;
            for index in 0..count {
                object.init(8 + index * 16, pairs.next().unwrap_or([Value::NONE; 2]));
            }
            Ok(Pairs(object))
        }
    }

    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> Option<[Value<'a>; 2]> {
        // SAFETY: `new` wrote half as many pairs as the length.
        unsafe { self.0.slice::<[Value<'a>; 2]>(8, self.0.len() / 2).get(index).copied() }
    }
}
