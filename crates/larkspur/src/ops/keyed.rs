//! Finding, adding and removing the keys of dicts and sets.

use crate::base::{Error, Result};
use crate::runtime::{Context, Dict, Key, List, Set, Str, Table, Value};
use crate::text::brief;

impl<'a> Table<'a> {
    /// The number and the value of the entry for `key`.
    #[inline(always)]
    pub(crate) fn find(self, cx: Context<'a>, key: Key<'a>) -> Result<Option<(usize, Value<'a>)>> {
        self.find_with(key, move |a, b| cx.equals(a, b))
    }

    #[inline(always)]
    pub(crate) fn get(self, cx: Context<'a>, key: Key<'a>) -> Result<Option<Value<'a>>> {
        Ok(self.find(cx, key)?.map(|(_, value)| value))
    }

    /// Sets the value of `key`, and returns the one that it had.
    #[inline(always)]
    pub(crate) fn insert(self, cx: Context<'a>, key: Key<'a>, value: Value<'a>) -> Result<Option<Value<'a>>> {
        match self.find(cx, key)? {
            Some((number, old)) => self.set_value(cx, number, value).map(|()| Some(old)),
            None => self.insert_new(cx, key, value).map(|()| None),
        }
    }

    /// Removes `key`, and returns its value.
    #[inline]
    pub(crate) fn remove(self, cx: Context<'a>, key: Key<'a>) -> Result<Option<Value<'a>>> {
        let Some((number, value)) = self.find(cx, key)? else {
            return self.check_mutable(cx, "remove from").map(|()| None);
        };
        self.remove_entry(cx, number).map(|()| self.close_gaps(cx)).map(|()| Some(value))
    }

    /// Removes the oldest entry, and returns its key and value.
    pub(crate) fn remove_first(self, cx: Context<'a>) -> Result<Option<(Value<'a>, Value<'a>)>> {
        let Some((number, key, value)) = self.entry_from(self.first()) else {
            return self.check_mutable(cx, "remove from").map(|()| None);
        };
        self.remove_entry(cx, number).map(|()| self.close_gaps(cx)).map(|()| Some((key, value)))
    }

    /// Runs `add`, which only adds entries, and takes them out again if it fails.
    #[inline(always)]
    pub(crate) fn add_all_or_none(self, cx: Context<'a>, add: impl FnOnce() -> Result<()>) -> Result<()> {
        let len = self.len();
        add().inspect_err(|_| _ = self.truncate(cx, len))
    }

    /// Puts in all of `entries`, or leaves the table as it was.
    #[inline(always)]
    pub(crate) fn insert_all(
        self,
        cx: Context<'a>,
        entries: impl Iterator<Item = Result<(Key<'a>, Value<'a>)>>,
    ) -> Result<()> {
        // For each value that is replaced: its key, by the table's own word since entries may be renumbered, and the old value.
        let mut replaced = smallvec::SmallVec::<[_; 16]>::new();
        let inserted = self.add_all_or_none(cx, || {
            for entry in entries {
                let (key, value) = entry?;
                match self.find(cx, key)?.and_then(|(number, _)| self.entry_from(number)) {
                    Some((_, _, old)) if old.is(value) => {}
                    Some((number, own, old)) => {
                        if replaced.len() == replaced.capacity() {
                            cx.check_memory(2 * size_of_val(&*replaced))?;
                        }
                        self.set_value(cx, number, value)?;
                        replaced.push((Key { value: own, ..key }, old));
                    }
                    None => self.insert_new(cx, key, value)?,
                }
            }
            Ok(())
        });
        inserted.inspect_err(|_| {
            let numbered = replaced.into_iter().rev().filter_map(|(key, old)| Some((self.number_of_word(key)?, old)));
            numbered.for_each(|(number, old)| _ = self.set_value(cx, number, old));
        })
    }

    /// A list of the keys, which are column 0, or of the values.
    pub(crate) fn column<const COLUMN: usize>(self, cx: Context<'a>) -> Result<List<'a>> {
        let dense = self.with_pairs(|pairs| List::of_exactly(cx, pairs.len(), pairs.iter().map(|pair| pair[COLUMN])));
        dense.unwrap_or_else(|| {
            List::of_exactly(cx, self.len(), self.iter().map(|(key, value)| [key.value, value][COLUMN]))
        })
    }
}

impl<'a> Dict<'a> {
    /// Whether `key` is present.
    #[inline]
    pub fn contains(self, cx: Context<'a>, key: Value<'a>) -> Result<bool> {
        Ok(self.get(cx, key)?.is_some())
    }

    /// The value of `key`.
    #[inline]
    pub fn get(self, cx: Context<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
        self.table().get(cx, cx.key(key)?)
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

    /// Fails if two keys have the same string or integer as their [plain data](Context::plain_data), as an enum's
    /// member and its string do. A data format would write that key twice, and a reader would drop one value.
    pub fn check_plain_keys(self, cx: Context<'a>) -> Result<()> {
        // Most dicts have no such key, and then nothing is allocated.
        let mut key_by_form = None;
        for (key, _) in self.entries() {
            let form = cx.plain_data(key)?.filter(|form| form.as_string().is_some() || form.as_i128().is_some());
            let Some(form) = form else { continue };
            let seen = match key_by_form {
                Some(seen) => seen,
                None => *key_by_form.insert(Dict::with_capacity(cx, 0)?),
            };
            let other = if self.contains(cx, form)? { Some(form) } else { seen.insert(cx, form, key)? };
            if let Some(other) = other {
                let [other, key, form] = [other, key, form].map(|value| brief(cx, value));
                return Err(Error::new(format!("the keys {other} and {key} both stand for {form}")));
            }
        }
        Ok(())
    }

    /// Puts in all the entries of `from`, or leaves the dict as it was.
    pub(crate) fn merge(self, cx: Context<'a>, from: Dict<'a>) -> Result<()> {
        self.table().reserve(cx, from.len().saturating_sub(self.len()))?;
        if Value::from(self).is(from.into()) {
            return Ok(());
        }
        self.table().insert_all(cx, from.table().iter().map(|entry| cx.charge(1).map(|()| entry)))
    }

    /// The error for a `key` that is not in the dict.
    #[cold]
    pub(crate) fn missing_key(self, cx: Context<'a>, key: Value<'a>) -> Error {
        let error = Error::new(format!("key {} is not in the dict", brief(cx, key)));
        let keys = self.entries().take(1000).filter_map(|(key, _)| key.as_string()?.to_str());
        match key.as_string().and_then(Str::to_str) {
            Some(name) => error.with_suggestion(name, keys),
            None => error,
        }
    }
}

impl<'a> Set<'a> {
    /// Whether `element` is present.
    #[inline]
    pub fn contains(self, cx: Context<'a>, element: Value<'a>) -> Result<bool> {
        Ok(self.table().find(cx, cx.key(element)?)?.is_some())
    }

    /// Adds `element`, and says whether it is new.
    #[inline]
    pub fn insert(self, cx: Context<'a>, element: Value<'a>) -> Result<bool> {
        Ok(self.table().insert(cx, cx.key(element)?, Value::NONE)?.is_none())
    }

    /// Removes `element`, and says whether it was there.
    pub fn remove(self, cx: Context<'a>, element: Value<'a>) -> Result<bool> {
        Ok(self.table().remove(cx, cx.key(element)?)?.is_some())
    }
}

/// A dict of the entries of `value`, if it is a dict or a host's mapping.
#[inline(always)]
pub(crate) fn as_mapping<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Option<Dict<'a>>> {
    #[inline(never)]
    fn ask_host<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Option<Dict<'a>>> {
        value.as_host().map_or(Ok(None), |host| host.ask(cx, |data| data.entries(cx, host)))
    }
    value.as_dict().map_or_else(|| ask_host(cx, value), |dict| Ok(Some(dict)))
}
