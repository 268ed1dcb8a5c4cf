//! Dicts and sets, as hosts see them. Both are a [`Table`].

use super::object::Kind;
use super::table::{Key, KeyedEntries, Table};
use super::{Value, view};
use crate::base::Result;
use crate::runtime::Context;

view! {
    /// A dict.
    pub struct Dict: Kind::Dict => as_dict
}

view! {
    /// A set.
    pub struct Set: Kind::Set => as_set
}

/// The keys and values of a dict, which cannot change while they are borrowed.
pub struct Entries<'a>(KeyedEntries<'a>);

impl<'a> Iterator for Entries<'a> {
    type Item = (Value<'a>, Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(key, value)| (key.value, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Entries<'_> {}

macro_rules! table_methods {
    ($name:ident) => {
        impl<'a> $name<'a> {
            /// An empty one, with room for `capacity` entries.
            #[inline]
            pub fn with_capacity(cx: Context<'a>, capacity: usize) -> Result<Self> {
                Table::new(cx, Kind::$name, capacity).map(|table| $name(table.0))
            }

            #[inline(always)]
            pub(crate) fn table(self) -> Table<'a> {
                Table(self.0)
            }

            /// A copy that may be changed, with room for `more` entries.
            #[inline]
            pub fn copy(self, cx: Context<'a>, more: usize) -> Result<Self> {
                self.table().copy(cx, more).map(|table| $name(table.0))
            }

            /// The number of entries.
            #[inline(always)]
            pub fn len(self) -> usize {
                self.0.len()
            }

            /// Whether there are no entries.
            #[inline(always)]
            pub fn is_empty(self) -> bool {
                self.len() == 0
            }

            /// Whether `key` is present.
            #[inline]
            pub fn contains(self, cx: Context<'a>, key: Value<'a>) -> Result<bool> {
                Ok(self.table().find(cx, cx.key(key)?)?.is_some())
            }

            /// Removes all entries.
            pub fn clear(self, cx: Context<'a>) -> Result<()> {
                self.table().clear(cx)
            }
        }
    };
}

table_methods!(Dict);
table_methods!(Set);

impl<'a> Dict<'a> {
    /// A dict of exactly `entries`, whose keys all differ.
    #[inline(always)]
    pub(crate) fn of_distinct(
        cx: Context<'a>,
        entries: impl ExactSizeIterator<Item = (Key<'a>, Value<'a>)>,
    ) -> Result<Self> {
        let table = Table::new(cx, Kind::Dict, entries.len())?;
        table.fill(entries);
        Ok(Dict(table.0))
    }

    /// The value of `key`.
    #[inline]
    pub fn get(self, cx: Context<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
        self.table().get(cx, cx.key(key)?)
    }

    /// The value of a key that is a string.
    pub fn get_str(self, key: &str) -> Option<Value<'a>> {
        self.table().get_str(key)
    }

    /// Sets the value of `key`, and returns the one that it had.
    #[inline]
    pub fn insert(self, cx: Context<'a>, key: Value<'a>, value: Value<'a>) -> Result<Option<Value<'a>>> {
        self.table().insert(cx, cx.key(key)?, value)
    }

    /// Removes `key`, and returns its value.
    pub fn remove(self, cx: Context<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
        self.table().remove(cx, cx.key(key)?)
    }

    /// The keys and values, in the order of insertion.
    #[inline]
    pub fn entries(self) -> Entries<'a> {
        Entries(self.table().iter())
    }
}

impl<'a> Set<'a> {
    /// Adds `element`, and says whether it is new.
    #[inline]
    pub fn insert(self, cx: Context<'a>, element: Value<'a>) -> Result<bool> {
        Ok(self.table().insert(cx, cx.key(element)?, Value::NONE)?.is_none())
    }

    /// Removes `element`, and says whether it was there.
    pub fn remove(self, cx: Context<'a>, element: Value<'a>) -> Result<bool> {
        Ok(self.table().remove(cx, cx.key(element)?)?.is_some())
    }

    /// The elements, in the order of insertion. The set cannot change meanwhile.
    #[inline]
    pub fn elements(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.table().iter().map(|(key, _)| key.value)
    }
}
