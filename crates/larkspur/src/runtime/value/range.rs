//! Ranges: three integers, and the arithmetic on them.

use super::Value;
use super::kind::layout;
use super::object::Parts;
use crate::base::Result;
use crate::runtime::Context;

/// What `range` returns.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    start: i64,
    stop: i64,
    step: i64,
}

impl Value<'_> {
    /// The value as a [`Range`], if it is one.
    #[inline]
    pub fn as_range(self) -> Option<Range> {
        Parts::<layout::Range>::of(self).map(|range| *range.raw())
    }
}

impl Range {
    /// `range(start, stop, step)`, unless the step is 0.
    pub fn new(start: i64, stop: i64, step: i64) -> Option<Self> {
        (step != 0).then_some(Range { start, stop, step })
    }

    #[inline(always)]
    pub(crate) fn allocate(self, cx: Context<'_>) -> Result<Value<'_>> {
        Parts::<layout::Range>::new::<()>(cx, self, (), &[]).map(Parts::value)
    }

    /// The start, stop and step.
    pub fn bounds(self) -> (i64, i64, i64) {
        (self.start, self.stop, self.step)
    }

    /// The number of elements.
    #[inline]
    pub fn len(self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let (span, step) = (self.stop.abs_diff(self.start), self.step.unsigned_abs());
        (if step == 1 { span } else { span.div_ceil(step) }) as usize
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(self) -> bool {
        if self.step > 0 { self.start >= self.stop } else { self.start <= self.stop }
    }

    /// The element at `index`, which is below the length.
    #[inline(always)]
    pub(crate) fn at(self, index: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(index as i64))
    }

    /// Whether `n` is an element.
    #[inline]
    pub fn contains(self, n: i64) -> bool {
        let within = if self.step > 0 { self.start <= n && n < self.stop } else { self.stop < n && n <= self.start };
        within && (self.step == 1 || n.abs_diff(self.start).is_multiple_of(self.step.unsigned_abs()))
    }

    /// Whether every element fits a word.
    #[inline]
    pub(crate) fn is_small(self) -> bool {
        Value::small_int(self.start).and(Value::small_int(self.stop)).is_some()
    }
}

/// Ranges are equal if their elements are.
impl PartialEq for Range {
    fn eq(&self, other: &Self) -> bool {
        let len = self.len();
        len == other.len() && (len == 0 || self.start == other.start && (len == 1 || self.step == other.step))
    }
}
