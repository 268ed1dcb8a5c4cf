//! The names of globals. A *slot* is the place of one global's value, and code knows a global only by that number.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;

/// A name, and whether `load` binds it.
type Entry = (Box<str>, bool);

/// How many names a page has.
const PAGE: usize = 64;

/// The names of a program's globals, in the order of their slots.
#[derive(Debug, Default)]
pub(crate) struct GlobalNames {
    /// The first names of a session's input, which it shares with the other inputs. A file has none.
    pages: Option<Arc<[Arc<[Entry]>]>>,
    rest: Vec<Entry>,
    /// The slot of each exported name, made on first use if there are many.
    index: OnceLock<HashMap<Box<str>, usize, RandomState>>,
}

impl GlobalNames {
    pub(crate) fn new<'n>(names: impl Iterator<Item = (&'n str, bool)>) -> Self {
        GlobalNames { rest: names.map(|(name, loaded)| (name.into(), loaded)).collect(), ..Self::default() }
    }

    /// These names and then `added`, in a table that shares all but the last few of them with this one.
    fn followed_by(&self, added: &[&str]) -> Self {
        let mut pages = self.pages.clone();
        let mut rest =
            Vec::from_iter(self.rest.iter().cloned().chain(added.iter().map(|&name| (name.into(), is_hidden(name)))));
        if rest.len() >= PAGE {
            let full = rest.chunks_exact(PAGE);
            pages = Some(self.pages().iter().cloned().chain(full.clone().map(Arc::from)).collect());
            rest = full.remainder().to_vec();
        }
        GlobalNames { pages, rest, index: OnceLock::new() }
    }

    #[inline]
    fn pages(&self) -> &[Arc<[Entry]>] {
        self.pages.as_deref().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.pages().len() * PAGE + self.rest.len()
    }

    pub(crate) fn name(&self, slot: usize) -> &str {
        match self.pages().get(slot / PAGE) {
            Some(page) => &page[slot % PAGE].0,
            None => &self.rest[slot - self.pages().len() * PAGE].0,
        }
    }

    /// Each name, and whether `load` binds it.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, bool)> {
        self.pages().iter().flat_map(|page| &**page).chain(&self.rest).map(|(name, loaded)| (&**name, *loaded))
    }

    /// The slots and names that other files may load.
    pub(super) fn exported(&self) -> impl Iterator<Item = (usize, &str)> {
        self.iter().enumerate().filter(|(_, (_, loaded))| !loaded).map(|(slot, (name, _))| (slot, name))
    }

    /// The slot of an exported name.
    pub(crate) fn slot(&self, name: &str) -> Option<usize> {
        if self.len() <= 32 {
            return self.rest.iter().position(|(other, loaded)| !loaded && **other == *name);
        }
        let index = self.index.get_or_init(|| self.exported().map(|(slot, name)| (name.into(), slot)).collect());
        index.get(name).copied()
    }
}

/// The names of slots that several programs share, as the inputs of a session do.
#[derive(Debug, Default)]
pub(crate) struct SharedNames {
    names: Arc<GlobalNames>,
    slots: HashMap<Box<str>, usize, RandomState>,
}

impl SharedNames {
    /// The names that a script can use, in the order of their slots.
    pub(crate) fn visible(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name).filter(|name| !is_hidden(name))
    }

    /// The table's own copy of `name` and its slot, if a script can use that.
    pub(crate) fn find(&self, name: &str) -> Option<(&str, usize)> {
        self.slots.get_key_value(name).map(|(name, &slot)| (&**name, slot))
    }

    /// Finds a slot for each of `names`, which all differ. Returns those, and a table with the new names at its end.
    pub(crate) fn place<'n>(&self, names: impl Iterator<Item = &'n str>) -> (Vec<usize>, GlobalNames) {
        let mut added = Vec::new();
        let slot_of = |name| {
            self.slots.get(name).copied().unwrap_or_else(|| {
                added.push(name);
                self.names.len() + added.len() - 1
            })
        };
        (names.map(slot_of).collect(), self.names.followed_by(&added))
    }

    /// Moves on to a table that [`place`](Self::place) has just given.
    pub(crate) fn advance_to(&mut self, names: Arc<GlobalNames>) {
        let added = (self.names.len()..names.len()).map(|slot| (names.name(slot), slot));
        self.slots.extend(added.filter(|(name, _)| !is_hidden(name)).map(|(name, slot)| (name.into(), slot)));
        self.names = names;
    }
}

/// Whether this is one of the globals in which the compiler keeps the types of annotations. No script can name those.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with('$')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_table_shares_its_pages_and_keeps_hidden_names_hidden() {
        let names = Vec::from_iter((0..3 * PAGE + 5).map(|number| format!("x{number}")));
        let first = GlobalNames::default().followed_by(&Vec::from_iter(names.iter().map(String::as_str)));
        let second = first.followed_by(&["$type0", "last"]);
        assert!(std::ptr::eq(first.name(3 * PAGE - 1), second.name(3 * PAGE - 1)));
        assert_eq!(second.rest.len(), 7);
        assert_eq!(["x64", "$type0", "last"].map(|name| second.slot(name)), [Some(64), None, Some(3 * PAGE + 6)]);
    }
}
