//! `for` loops, whose state is three registers and no object.
//!
//! | Over | source | position | extra |
//! |---|---|---|---|
//! | a range of small integers | its step, an integer | the next element | how many are left |
//! | anything else | that value | the next index | `True` if the loop locked it |

use std::cell::Cell;

use crate::ops::iterate;
use crate::value::object::Kind;
use crate::{Context, Range, Result, Tuple, Value};

#[repr(C)]
pub(super) struct State<'a> {
    source: Cell<Value<'a>>,
    position: Cell<Value<'a>>,
    extra: Cell<Value<'a>>,
}

/// What the interpreter found out in line.
pub(super) enum Next<T> {
    Element(T),
    Done,
    Unknown,
}

impl<'a> State<'a> {
    #[inline(always)]
    fn index(&self) -> usize {
        self.position.get().bits() >> 1
    }

    #[inline(always)]
    fn advance_to(&self, index: usize) {
        self.position.set(Value::from_len(index));
    }

    /// The arguments of `range`, for `IterRange`.
    #[inline(always)]
    pub(super) fn arguments(&self) -> [Value<'a>; 3] {
        [self.source.get(), self.position.get(), self.extra.get()]
    }

    /// Starts a loop over `range`, if it can be counted in words.
    #[inline(always)]
    pub(super) fn start_range(&self, range: Range) -> bool {
        let (start, _, step) = range.bounds();
        let len = i64::try_from(range.len()).ok().and_then(Value::small_int);
        let (Some(step), Some(len), true) = (Value::small_int(step), len, range.is_small()) else { return false };
        self.source.set(step);
        self.position.set(Value::from_doubled(start * 2));
        self.extra.set(len);
        true
    }

    /// Starts a loop over the arguments of `range`, if there are `count` of them and all are small.
    #[inline(always)]
    pub(super) fn start_range_call(&self, count: u16) -> bool {
        let [first, second, third] = self.arguments().map(Value::as_small_int);
        let range = || match count {
            1 => Range::new(0, first?, 1),
            2 => Range::new(first?, second?, 1),
            3 => Range::new(first?, second?, third?),
            _ => None,
        };
        range().is_some_and(|range| self.start_range(range))
    }

    /// Starts a loop over `source`, if it is a collection.
    #[inline(always)]
    pub(super) fn start_collection(&self, source: Value<'a>) -> bool {
        let Some(object) = source.object() else { return false };
        let (mutable, first) = match object.kind() {
            Kind::List => (true, 0),
            Kind::Tuple | Kind::Pairs => (false, 0),
            _ => match source.as_table() {
                Some(table) => (true, table.first()),
                None => return false,
            },
        };
        // Loops end in the reverse order of their start, so the outermost's lock serves them all.
        let locks = mutable && !object.is_frozen() && object.header().locks.get() == 0;
        if locks {
            object.header().locks.set(1);
        }
        self.source.set(source);
        self.advance_to(first);
        self.extra.set(locks.into());
        true
    }

    /// Starts a loop over anything. The state is written only once nothing can call back.
    #[inline(never)]
    pub(super) fn start(&self, source: Value<'a>) {
        if !(self.start_collection(source) || source.as_range().is_some_and(|range| self.start_range(range))) {
            self.source.set(source);
            self.advance_to(0);
            self.extra.set(Value::FALSE);
        }
    }

    #[inline(always)]
    pub(super) fn next(&self) -> Next<Value<'a>> {
        let source = self.source.get();
        if let Some(step) = source.as_doubled() {
            let (element, left) = (self.position.get(), self.extra.get().bits() as i64);
            if left == 0 {
                return Next::Done;
            }
            self.extra.set(Value::from_doubled(left - 2));
            self.position.set(Value::from_doubled((element.bits() as i64).wrapping_add(step)));
            return Next::Element(element);
        }
        let index = self.index();
        let element = if let Some(list) = source.as_list() {
            list.get(index)
        } else if let Some(tuple) = source.as_tuple() {
            tuple.items().get(index).copied()
        } else {
            return Next::Unknown;
        };
        self.advance_to(index + 1);
        element.map_or(Next::Done, Next::Element)
    }

    #[inline(always)]
    pub(super) fn next_pair(&self) -> Next<[Value<'a>; 2]> {
        let (source, index) = (self.source.get(), self.index());
        let pair = if let Some(pairs) = source.as_pairs() {
            pairs.get(index)
        } else if let Some(list) = source.as_list() {
            match list.get(index).map(iterate::as_pair) {
                Some(None) => return Next::Unknown,
                pair => pair.flatten(),
            }
        } else {
            return Next::Unknown;
        };
        self.advance_to(index + 1);
        pair.map_or(Next::Done, Next::Element)
    }

    /// The next element of any loop.
    #[inline(never)]
    pub(super) fn next_slowly(&self, cx: Context<'a>) -> Result<Option<Value<'a>>> {
        match self.next() {
            Next::Element(element) => return Ok(Some(element)),
            Next::Done => return Ok(None),
            Next::Unknown => {}
        }
        let (source, mut index) = (self.source.get(), self.index());
        let element = match source.as_pairs() {
            Some(pairs) => {
                index += 1;
                pairs.get(index - 1).map(|pair| Tuple::new(cx, &pair).map(Value::from)).transpose()?
            }
            None => iterate::next(cx, source, &mut index)?,
        };
        self.advance_to(index);
        Ok(element)
    }
}

/// Ends a loop. Ending it again does nothing.
#[inline(always)]
pub(super) fn end(state: &State<'_>) {
    if state.extra.get().is(Value::TRUE)
        && let Some(object) = state.source.get().object()
    {
        object.header().locks.update(|locks| locks - 1);
        state.extra.set(Value::FALSE);
    }
}
