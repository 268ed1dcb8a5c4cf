//! The arguments of a call, seen where they are.

use super::Keywords;
use crate::base::Result;
use crate::runtime::{Context, Key, Str, Value, Word};

/// The arguments of a call of a native function or a host value.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    /// The positional arguments, then the value of each keyword.
    values: *const Value<'a>,
    positional: usize,
    keywords: *const Keywords,
    receiver: Value<'a>,
}

impl<'a> Args<'a> {
    /// # Safety
    /// `values` has the positional arguments and one more for each of `keywords`. Both stay unchanged
    /// until the call returns, and the result is only passed to code that is generic in `'a`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(values: *const Value<'a>, positional: usize, keywords: *const Keywords) -> Self {
        Args { values, positional, keywords, receiver: Value::NONE }
    }

    /// # Safety
    /// As for [`Self::from_raw`], and the receiver's slot is before `values`.
    #[inline(always)]
    pub(crate) unsafe fn in_registers(values: *const Word, positional: usize, keywords: *const Keywords) -> Self {
        // SAFETY: as the caller promises.
        Args { values: values.cast(), positional, keywords, receiver: unsafe { values.sub(1).read().rebrand() } }
    }

    #[inline(always)]
    pub(crate) fn with_receiver(self, receiver: Value<'a>) -> Self {
        Args { receiver, ..self }
    }

    /// For a method, the value before the dot. Otherwise `None`.
    #[inline(always)]
    pub fn receiver(self) -> Value<'a> {
        self.receiver
    }

    /// The positional arguments.
    #[inline(always)]
    pub fn positional(self) -> &'a [Value<'a>] {
        // SAFETY: as the maker promised.
        unsafe { std::slice::from_raw_parts(self.values, self.positional) }
    }

    /// The positional arguments, then the values of the keyword arguments.
    #[inline(always)]
    pub(crate) fn all(self) -> &'a [Value<'a>] {
        // SAFETY: as the maker promised.
        unsafe { std::slice::from_raw_parts(self.values, self.positional + self.keyword_names().len()) }
    }

    #[inline(always)]
    pub(crate) fn keyword_names(self) -> &'a Keywords {
        // SAFETY: as the maker promised.
        unsafe { &*self.keywords }
    }

    #[inline(always)]
    pub(crate) fn keyword_values(self) -> &'a [Value<'a>] {
        // SAFETY: as the maker promised.
        unsafe { std::slice::from_raw_parts(self.values.add(self.positional), self.keyword_names().len()) }
    }

    /// The keyword arguments, as the entries of a dict.
    #[inline(always)]
    pub(crate) fn keyed(self) -> impl ExactSizeIterator<Item = (Key<'a>, Value<'a>)> {
        self.keyword_names().keys().zip(self.keyword_values().iter().copied())
    }

    /// The keyword arguments, in order. No two have the same name.
    #[inline(always)]
    pub fn keywords(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> + Clone {
        self.keyword_names().names().zip(self.keyword_values().iter().copied())
    }
}

/// The body of a native function. It takes [`Args`] apart, so that they travel in machine registers.
#[expect(clippy::type_complexity, reason = "this is the name for it")]
pub(crate) struct Body(
    Box<
        dyn for<'a> Fn(Context<'a>, *const Value<'a>, usize, *const Keywords, Value<'a>) -> Result<Value<'a>>
            + Send
            + Sync,
    >,
);

impl Body {
    pub(crate) fn new(
        body: impl for<'a> Fn(Context<'a>, Args<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Self {
        Body(Box::new(move |cx, values, positional, keywords, receiver| {
            body(cx, Args { values, positional, keywords, receiver })
        }))
    }

    #[inline(always)]
    pub(crate) fn call<'a>(&self, cx: Context<'a>, args: Args<'a>) -> Result<Value<'a>> {
        self.0(cx, args.values, args.positional, args.keywords, args.receiver)
    }
}
