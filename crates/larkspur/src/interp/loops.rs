//! `for` loops, whose state is three registers and no object.
//!
//! | Over | source | position | extra |
//! |---|---|---|---|
//! | a range of small integers | its step, an integer | the next element | the one after the last |
//! | anything else | that value | the next index | `True` if the loop locked it |

use std::cell::Cell;
use std::hint::cold_path;

use larkspur_compile::Regs;

use super::machine::{Machine, Successor, safepoint_if_wanted};
use crate::base::Result;
use crate::ops::iterate;
use crate::runtime::{Context, Kind, Range, Tuple, Value};

#[repr(C)]
pub(crate) struct State<'a> {
    source: Cell<Value<'a>>,
    position: Cell<Value<'a>>,
    extra: Cell<Value<'a>>,
}

/// What the interpreter found out in line.
pub(crate) enum Next<T> {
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

    /// Starts a loop over `range`, if it can be counted in words.
    #[inline(always)]
    pub(crate) fn start_range(&self, range: Range) -> bool {
        let (start, stop, step) = range.bounds();
        // With these bounds, the element after the last fits a word too.
        let is_modest = |n: i64| n.unsigned_abs() < 1 << 61;
        if !(is_modest(start) && is_modest(stop) && is_modest(step)) {
            return false;
        }
        self.count(start * 2, range.at(range.len()) * 2, step * 2);
        true
    }

    /// Sets up a loop over a range, from doubled integers.
    #[inline(always)]
    fn count(&self, start: i64, end: i64, step: i64) {
        self.source.set(Value::from_doubled(step));
        self.position.set(Value::from_doubled(start));
        self.extra.set(Value::from_doubled(end));
    }

    /// Starts a loop over the arguments of `range`, if there are `count` of them and all are small.
    #[inline(always)]
    pub(crate) fn start_range_call(&self, count: u16) -> bool {
        let (first, second) = (self.source.get(), self.position.get());
        let bounds = if count == 1 { Value::ZERO.both_doubled(first) } else { first.both_doubled(second) };
        let Some((start, stop)) = bounds else { return false };
        if count < 3 {
            self.count(start, stop.max(start), 2);
            return true;
        }
        cold_path();
        let range = self.extra.get().as_small_int().and_then(|step| Range::new(start >> 1, stop >> 1, step));
        range.is_some_and(|range| self.start_range(range))
    }

    /// Starts a loop over `source`, if it is a collection.
    #[inline(always)]
    pub(crate) fn start_collection(&self, source: Value<'a>) -> bool {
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

    /// The next element of a range or a list.
    #[inline(always)]
    pub(crate) fn next(&self) -> Next<Value<'a>> {
        let source = self.source.get();
        if let Some(step) = source.as_doubled() {
            let element = self.position.get();
            if element.is(self.extra.get()) {
                cold_path();
                return Next::Done;
            }
            self.position.set(Value::from_doubled((element.bits() as i64).wrapping_add(step)));
            return Next::Element(element);
        }
        source.as_list().map_or(Next::Unknown, |list| self.take(list.get(self.index())))
    }

    /// The same, for a tuple, a dict, a set or the bytes of a string.
    #[inline(always)]
    pub(crate) fn next_in_others(&self) -> Next<Value<'a>> {
        let source = self.source.get();
        if let Some(tuple) = source.as_tuple() {
            return self.take(tuple.items().get(self.index()).copied());
        }
        let Some(table) = source.as_table() else {
            let Some(elements) = source.as_elements() else { return Next::Unknown };
            return match elements.text().get(self.index()) {
                Some(byte) if !byte.is_ascii() && !elements.is_bytewise() => Next::Unknown,
                byte => self.take(byte.map(|&byte| elements.kind().of_byte(byte))),
            };
        };
        let Some((number, key, _)) = table.entry_from(self.index()) else { return Next::Done };
        self.advance_to(number + 1);
        Next::Element(key)
    }

    #[inline(always)]
    fn take<T>(&self, element: Option<T>) -> Next<T> {
        let Some(element) = element else {
            cold_path();
            return Next::Done;
        };
        self.position.set(Value::from_doubled(self.position.get().bits() as i64 + 2));
        Next::Element(element)
    }

    #[inline(always)]
    pub(crate) fn next_pair(&self) -> Next<[Value<'a>; 2]> {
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
        self.take(pair)
    }

    /// The next element of any loop, or the unbound marker at its end.
    #[inline(never)]
    pub(crate) fn next_slowly(&self, cx: Context<'a>) -> Result<Value<'a>> {
        match self.next() {
            Next::Element(element) => return Ok(element),
            Next::Done => return Ok(Value::UNBOUND),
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
        Ok(element.unwrap_or(Value::UNBOUND))
    }
}

/// Starts a loop over anything, and returns the reloaded machine.
///
/// # Safety
/// As for the methods of [`Machine`].
#[inline(always)]
pub(crate) unsafe fn start_any<'a, S: Successor>(
    machine: Machine<'a, S>,
    state: Regs<3>,
    iterable: Value<'a>,
) -> Result<Machine<'a, S>> {
    let source = iterate::source_of(machine.cx, iterable)?;
    // SAFETY: as the caller promises.
    let (machine, state) = unsafe { (machine.reloaded(), machine.reloaded().state(state)) };
    if !(state.start_collection(source) || source.as_range().is_some_and(|range| state.start_range(range))) {
        state.source.set(source);
        state.advance_to(0);
        state.extra.set(Value::FALSE);
    }
    // SAFETY: the source is in its register. Unwinding ends only the loops that the pc is already in.
    unsafe { safepoint_if_wanted(machine.cx) }.map(|()| machine).inspect_err(|_| end(state))
}

/// Ends a loop. Ending it again does nothing.
#[inline(always)]
pub(crate) fn end(state: &State<'_>) {
    if state.extra.get().is(Value::TRUE)
        && let Some(object) = state.source.get().object()
    {
        object.header().locks.update(|locks| locks - 1);
        state.extra.set(Value::FALSE);
    }
}
