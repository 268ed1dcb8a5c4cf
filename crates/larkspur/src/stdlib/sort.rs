//! `sorted`.
//!
//! Comparing values means following pointers, and can fail. So where all keys are of one simple type,
//! each is abbreviated to a word that sorts as it does, and those are sorted instead. Keys whose
//! words tie are sorted again, by the rest of the string or the next element of the tuple. What is
//! left goes to a merge sort that can stop at an error.

use std::cmp::Ordering;

use super::sequences;
use crate::base::{Result, search};
use crate::runtime::{Context, List, Value};

/// Up to this many keys are sorted by insertion.
const FEW: usize = 10;
/// How many times ties are abbreviated again.
const MAX_ROUNDS: usize = 8;

/// A key's abbreviation, above its position in the input, which makes any sort stable.
type Entry = u128;

fn position(entry: Entry) -> usize {
    entry as u32 as usize
}

pub(super) fn sorted<'a>(
    cx: Context<'a>,
    iterable: Value<'a>,
    key: Option<Value<'a>>,
    reverse: bool,
) -> Result<List<'a>> {
    // A range is in order already, or in reverse if its step is negative.
    if key.is_none()
        && let Some(range) = iterable.as_range()
    {
        let list = cx.to_list(iterable)?;
        return if reverse == (range.bounds().2 < 0) { Ok(list) } else { list.reverse(cx).map(|()| list) };
    }
    // The elements are read again for their keys, and only a sequence is sure to give the same ones twice.
    let sequence = if iterable.as_sequence().is_some() { iterable } else { cx.to_list(iterable)?.into() };
    // The input stays locked while the key function runs, as in any other iteration.
    let (elements, _lock) = (cx.to_items(sequence)?, iterable.lock());
    if elements.len() <= FEW {
        let pairs = &mut [(Value::NONE, Value::NONE); FEW][..elements.len()];
        for (pair, &item) in pairs.iter_mut().zip(&elements) {
            *pair = (key.map_or(Ok(item), |key| cx.call(key, &[item]))?, item);
        }
        let first = if reverse { Ordering::Greater } else { Ordering::Less };
        insertion_sort(pairs, |a, b| Ok(cx.compare(a.0, b.0)? == first))?;
        return List::of_exactly(cx, pairs.len(), pairs.iter().map(|pair| pair.1));
    }
    // Equal integers cannot be told apart, so they need no positions.
    if key.is_none() && elements.iter().fold(0, |bits, element| bits | element.bits()) & 1 == 0 {
        return List::arranged(cx, elements.len(), elements.iter().copied(), |integers| {
            sort_words(cx, integers, |integer| integer.bits() as i64)?;
            if reverse {
                integers.reverse();
            }
            Ok(())
        });
    }
    let (mut keys, _keys) = (cx.vec_with_capacity(elements.len())?, cx.reserve(size_of_val(&*elements))?);
    match key {
        Some(key) => keys.extend_from_slice(&sequences::map(cx, key, sequence)?.items()),
        None => keys.extend_from_slice(&elements),
    }
    // Reversing before and after keeps equal elements in their first order.
    if reverse {
        keys.reverse();
    }
    let (mut entries, _entries) = (cx.vec_with_capacity(keys.len())?, cx.reserve(keys.len() * size_of::<Entry>())?);
    entries.extend(0..keys.len() as Entry);
    Sorter { cx, keys: &keys }.sort(&mut entries, None, 0)?;
    if reverse {
        entries.reverse();
    }
    let element = |&entry: &Entry| elements[if reverse { keys.len() - 1 - position(entry) } else { position(entry) }];
    List::of_exactly(cx, entries.len(), entries.iter().map(element))
}

fn insertion_sort<T: Copy>(items: &mut [T], is_less: impl Fn(T, T) -> Result<bool>) -> Result<()> {
    for end in 1..items.len() {
        let mut at = end;
        while at > 0 && is_less(items[at], items[at - 1])? {
            items.swap(at, at - 1);
            at -= 1;
        }
    }
    Ok(())
}

/// An unstable sort that looks at the limits every so often.
fn sort_words<T, K: Ord>(cx: Context<'_>, items: &mut [T], key: impl Fn(&T) -> K + Copy) -> Result<()> {
    cx.sort_by(items, 1 << 20, move |a, b| key(a).cmp(&key(b)))
}

struct Sorter<'s, 'a> {
    cx: Context<'a>,
    keys: &'s [Value<'a>],
}

/// What a tie between abbreviations says of the values.
#[derive(PartialEq)]
enum Tie {
    Equal,
    Undecided,
}

impl<'a> Sorter<'_, 'a> {
    /// Sorts entries that are in the order of their positions. With a `column`, the keys are tuples
    /// that are equal before it.
    fn sort(&self, entries: &mut [Entry], column: Option<usize>, round: usize) -> Result<()> {
        if entries.len() <= FEW || round == MAX_ROUNDS {
            return self.merge_sort(entries);
        }
        let column = column.or(self.keys[position(entries[0])].as_tuple().map(|_| 0));
        let part = |entry: Entry| {
            let key = self.keys[position(entry)];
            column.map_or(Some(key), |column| key.as_tuple()?.items().get(column).copied())
        };
        let Some(tie) = self.abbreviate(entries, part)? else { return self.merge_sort(entries) };
        if !self.sort_by_counting(entries)? {
            sort_words(self.cx, entries, |&entry| entry)?;
        }
        if tie == Tie::Equal && column.is_none() {
            return Ok(());
        }
        let next = column.map(|column| column + usize::from(tie == Tie::Equal));
        let mut ties = entries.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|tied| tied.len() > 1);
        ties.try_for_each(|tied| self.sort(tied, next, round + 1))
    }

    /// Sorts abbreviated entries if they are many and their words lie close together, as lengths and ranks do.
    fn sort_by_counting(&self, entries: &mut [Entry]) -> Result<bool> {
        const SPREAD: usize = 256;
        let least = (entries[0] >> 32).saturating_sub(SPREAD as Entry / 2);
        let bucket = |entry: Entry| (entry >> 32).wrapping_sub(least);
        if entries.len() < SPREAD / 4 || entries.iter().any(|&entry| bucket(entry) >= SPREAD as Entry) {
            return Ok(false);
        }
        let mut starts = [0; SPREAD];
        entries.iter().for_each(|&entry| starts[bucket(entry) as usize] += 1);
        starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut unsorted = self.cx.vec_with_capacity(entries.len())?;
        unsorted.extend_from_slice(entries);
        self.cx.in_batches(unsorted.len(), |batch| {
            for &entry in &unsorted[batch] {
                let start = &mut starts[bucket(entry) as usize];
                entries[std::mem::replace(start, *start + 1)] = entry;
            }
        })?;
        Ok(true)
    }

    /// Abbreviates each entry's `part`, if all are small integers, all floats or all strings.
    fn abbreviate(&self, entries: &mut [Entry], part: impl Fn(Entry) -> Option<Value<'a>>) -> Result<Option<Tie>> {
        fn fill(entries: &mut [Entry], word: impl Fn(Entry) -> Option<u128>) -> Option<()> {
            entries
                .iter_mut()
                .try_for_each(|entry| word(*entry).map(|word| *entry = word << 32 | position(*entry) as Entry))
        }
        self.cx.charge(entries.len())?;
        let Some(first) = part(entries[0]) else { return Ok(None) };
        let Some(first) = first.as_string() else {
            let word = |value: Value<'a>| match first.as_float() {
                Some(_) => value.as_float().map(float_order),
                None => value.as_small_int().map(|n| n as u64 ^ 1 << 63),
            };
            return Ok(fill(entries, |entry| word(part(entry)?).map(u128::from)).map(|()| Tie::Equal));
        };
        let text = |entry: Entry| Some(part(entry)?.as_string()?.as_bytes());
        let (mut common, mut longest) = (first.as_bytes(), 0);
        for &entry in entries.iter() {
            let Some(text) = text(entry) else { return Ok(None) };
            if !search::starts_with(text, common) {
                common = &common[..common.iter().zip(text).take_while(|(a, b)| a == b).count()];
            }
            longest = longest.max(text.len());
            self.cx.charge_bytes(common.len())?;
        }
        // Eleven bytes after the common prefix, then how many of them there are.
        let word = |text: &[u8]| {
            let rest = &text[common.len()..];
            let bytes = rest.iter().take(11).fold(0, |word, &byte| word << 8 | u128::from(byte));
            bytes << (8 * (12 - rest.len().min(11))) | rest.len().min(12) as u128
        };
        let tie = if longest - common.len() <= 11 { Tie::Equal } else { Tie::Undecided };
        Ok(fill(entries, |entry| text(entry).map(word)).map(|()| tie))
    }

    fn is_less(&self, a: Entry, b: Entry) -> Result<bool> {
        self.cx.charge(1)?;
        Ok(self.cx.compare(self.keys[position(a)], self.keys[position(b)])?.is_lt())
    }

    fn merge_sort(&self, entries: &mut [Entry]) -> Result<()> {
        self.merge_sort_with(
            entries,
            &mut self.cx.vec_with_capacity(if entries.len() > FEW { entries.len() / 2 } else { 0 })?,
        )
    }

    fn merge_sort_with(&self, entries: &mut [Entry], left: &mut Vec<Entry>) -> Result<()> {
        if entries.len() <= FEW {
            return insertion_sort(entries, |a, b| self.is_less(a, b));
        }
        let middle = entries.len() / 2;
        self.merge_sort_with(&mut entries[..middle], left)?;
        self.merge_sort_with(&mut entries[middle..], left)?;
        if !self.is_less(entries[middle], entries[middle - 1])? {
            return Ok(());
        }
        left.clear();
        left.extend_from_slice(&entries[..middle]);
        let (mut taken, mut right) = (0, middle);
        while taken < middle {
            let from_right = right < entries.len() && self.is_less(entries[right], left[taken])?;
            entries[taken + right - middle] = if from_right { entries[right] } else { left[taken] };
            right += usize::from(from_right);
            taken += usize::from(!from_right);
        }
        Ok(())
    }
}

/// A word that sorts as Starlark's floats do: both zeros alike, and every NaN last.
fn float_order(x: f64) -> u64 {
    match (x + 0.0).to_bits() {
        _ if x.is_nan() => u64::MAX,
        bits if bits >> 63 == 1 => !bits,
        bits => bits | 1 << 63,
    }
}
