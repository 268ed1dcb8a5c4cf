//! Source annotated with its cost: the costly lines of each file, and a few lines around them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::Report;
use super::rows::{Cost, SourceLine};
use crate::profile::{Profile, lines};
use crate::text::{format_change, format_value, printable};

/// The interesting parts of one file.
pub(super) struct Listing<'a> {
    pub(super) file: &'a str,
    /// The file's own cost, or its change.
    pub(super) own: i64,
    /// In order, with gaps. It is empty if the profile lacks the file's text.
    pub(super) lines: Vec<ListedLine<'a>>,
}

pub(super) struct ListedLine<'a> {
    pub(super) number: usize,
    pub(super) text: &'a str,
    /// The line's cost, or its change.
    pub(super) cost: Cost,
    /// Whether lines were left out between the one before and this one.
    pub(super) after_gap: bool,
}

impl Report<'_> {
    /// The `limit` costliest files, with `context` lines on each side of every line that has a cost.
    pub(super) fn listings(&self, limit: usize, context: usize) -> Vec<Listing<'_>> {
        let mut files = BTreeMap::<&str, BTreeMap<u32, Cost>>::new();
        for row in self.lines().into_iter().filter(|row| row.change() != Cost::default()) {
            files.entry(row.key.file).or_default().insert(row.key.line, row.change());
        }
        let mut files = Vec::from_iter(files);
        files.sort_by_cached_key(|(_, costs)| Reverse(costs.values().map(|cost| cost.own.abs()).sum::<i64>()));
        files.iter().take(limit).map(|(file, costs)| self.listing(file, costs, context)).collect()
    }

    fn listing<'a>(&'a self, file: &'a str, costs: &BTreeMap<u32, Cost>, context: usize) -> Listing<'a> {
        let text = Quoter::new(&self.profile).lines(file).to_vec();
        let numbers = lines_around(costs.keys().copied(), context, text.len());
        let lines = numbers.iter().enumerate().map(|(index, &number)| ListedLine {
            number,
            text: text[number - 1],
            cost: costs.get(&(number as u32)).copied().unwrap_or_default(),
            after_gap: index > 0 && !numbers.contains(&(number - 1)),
        });
        Listing { file, own: costs.values().map(|cost| cost.own).sum(), lines: lines.collect() }
    }

    /// A figure in the margin of a listing, which is blank for zero.
    pub(super) fn margin(&self, value: i64) -> String {
        match value {
            0 => String::new(),
            _ if self.compared => format_change(value, &self.metric().unit),
            _ => format_value(value, &self.metric().unit),
        }
    }
}

/// The numbers of the lines within `context` of a `wanted` one, in a file of `count` lines.
pub(super) fn lines_around(wanted: impl Iterator<Item = u32>, context: usize, count: usize) -> BTreeSet<usize> {
    let around = |line: usize| line.saturating_sub(context).max(1)..=line.saturating_add(context).min(count);
    wanted.filter(|&line| line != 0).flat_map(|line| around(line as usize)).collect()
}

/// A line of source, cut to `max_chars`. Generated files have very long lines.
pub(super) fn excerpt(line: &str, max_chars: usize) -> String {
    match line.char_indices().nth(max_chars) {
        Some((end, _)) => printable(&line[..end]) + "…",
        None => printable(line),
    }
}

/// Looks up lines of a profile's source, and splits each file only once.
pub(super) struct Quoter<'a> {
    profile: &'a Profile,
    files: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Quoter<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        Quoter { profile, files: HashMap::default() }
    }

    /// The lines of a file. There are none if the profile lacks its text.
    pub(super) fn lines(&mut self, file: &str) -> &[&'a str] {
        let Some((file, text)) = self.profile.sources.get_key_value(file) else { return &[] };
        self.files.entry(file).or_insert_with(|| lines(text).collect())
    }

    /// A line without the white space around it, if the profile has its text.
    pub(super) fn line(&mut self, SourceLine { file, line }: SourceLine<'_>) -> Option<&'a str> {
        self.lines(file).get(line.checked_sub(1)? as usize).map(|text| text.trim())
    }
}
