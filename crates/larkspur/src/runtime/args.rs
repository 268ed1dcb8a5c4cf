//! The arguments of a call, seen where they are.

use std::fmt;

use super::{CallSite, Key, Str, Value};

/// The arguments of a call of a native function or a host value.
#[derive(Clone, Copy)]
pub struct Args<'a>(pub(crate) Arguments<'a, 'a>);

/// Arguments that are lent for `'s`. They are few enough words to be passed in the processor's registers.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'s, 'a> {
    pub(crate) receiver: Value<'a>,
    pub(crate) positional: &'s [Value<'a>],
    pub(crate) keywords: Option<&'s Keywords<'s, 'a>>,
}

/// Keyword arguments, whose names all differ.
#[derive(Clone, Copy)]
pub(crate) struct Keywords<'s, 'a> {
    pub(crate) names: &'s [Str<'a>],
    pub(crate) values: &'s [Value<'a>],
    /// The call site, if these are just the keywords that are written there.
    pub(crate) site: Option<&'a CallSite<'a>>,
}

impl<'s, 'a> Arguments<'s, 'a> {
    /// Only positional arguments.
    #[inline(always)]
    pub(crate) fn of(positional: &'s [Value<'a>]) -> Self {
        Arguments { receiver: Value::NONE, positional, keywords: None }
    }

    #[inline(always)]
    pub(crate) fn with_receiver(self, receiver: Value<'a>) -> Self {
        Arguments { receiver, ..self }
    }

    #[inline(always)]
    pub(crate) fn keyword_names(self) -> &'s [Str<'a>] {
        self.keywords.map_or(&[], |keywords| keywords.names)
    }

    #[inline(always)]
    pub(crate) fn keyword_values(self) -> &'s [Value<'a>] {
        self.keywords.map_or(&[], |keywords| keywords.values)
    }

    /// The keyword arguments, as the entries of a dict.
    #[inline(always)]
    pub(crate) fn keyed(self) -> impl ExactSizeIterator<Item = (Key<'a>, Value<'a>)> + use<'s, 'a> {
        self.keyword_names().iter().map(|&name| Key::from(name)).zip(self.keyword_values().iter().copied())
    }
}

impl<'a> Args<'a> {
    /// For a method, the value before the dot. Otherwise `None`.
    #[inline(always)]
    pub fn receiver(self) -> Value<'a> {
        self.0.receiver
    }

    /// The positional arguments.
    #[inline(always)]
    pub fn positional(self) -> &'a [Value<'a>] {
        self.0.positional
    }

    /// The keyword arguments, in order. No two have the same name.
    #[inline(always)]
    pub fn keywords(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> + Clone {
        self.0.keyword_names().iter().copied().zip(self.0.keyword_values().iter().copied())
    }
}

impl fmt::Debug for Args<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keywords = fmt::from_fn(|f| f.debug_map().entries(self.keywords()).finish());
        f.debug_tuple("Args").field(&self.positional()).field(&keywords).finish()
    }
}
