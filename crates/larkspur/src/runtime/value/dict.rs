//! Dicts and sets, as hosts see them. Both are a [`Table`]. The methods that hash and compare keys are in `ops`.

use super::kind::Kind;
use super::table::{KeyedEntries, Table};
use super::{Key, Value, view};
use crate::base::Result;
use crate::runtime::Context;

view! {
    /// A dict.
    pub struct Dict(Table<'a>) = as_dict(|value| Table::of_kind(value, Kind::Dict))
}

view! {
    /// A set.
    pub struct Set(Table<'a>) = as_set(|value| Table::of_kind(value, Kind::Set))
}

/// The keys and values of a dict, which cannot change while they are borrowed.
#[derive(Debug)]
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
                Table::new(cx, Kind::$name, capacity).map($name)
            }

            #[inline(always)]
            pub(crate) fn table(self) -> Table<'a> {
                self.0
            }

            /// A copy that may be changed, with room for `more` entries.
            #[inline]
            pub fn copy(self, cx: Context<'a>, more: usize) -> Result<Self> {
                self.0.copy(cx, more).map($name)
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

            /// Removes all entries.
            pub fn clear(self, cx: Context<'a>) -> Result<()> {
                self.0.clear(cx)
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
        Table::of_distinct(cx, Kind::Dict, entries.len(), entries).map(Dict)
    }

    /// The value of a key that is a string.
    pub fn get_str(self, key: &str) -> Option<Value<'a>> {
        self.0.get_text(key.as_bytes(), super::hash_bytes(key.as_bytes()))
    }

    /// The keys and values, in the order of insertion.
    #[inline]
    pub fn entries(self) -> Entries<'a> {
        Entries(self.0.iter())
    }
}

impl<'a> IntoIterator for Dict<'a> {
    type Item = (Value<'a>, Value<'a>);
    type IntoIter = Entries<'a>;

    fn into_iter(self) -> Entries<'a> {
        self.entries()
    }
}

impl<'a> Set<'a> {
    /// The elements, in the order of insertion. The set cannot change meanwhile.
    #[inline]
    pub fn elements(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.0.iter().map(|(key, _)| key.value)
    }
}

impl<'a> IntoIterator for Set<'a> {
    type Item = Value<'a>;
    type IntoIter = std::iter::Map<Entries<'a>, fn((Value<'a>, Value<'a>)) -> Value<'a>>;

    fn into_iter(self) -> Self::IntoIter {
        Entries(self.0.iter()).map(|(element, _)| element)
    }
}
