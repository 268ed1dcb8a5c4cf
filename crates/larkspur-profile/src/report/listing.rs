//! Source annotated with its cost: the costly lines of each file, and a few lines around them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Cost, Report};
use crate::profile::lines;
use crate::text::{format_change, format_value};

/// The interesting parts of one file.
pub(super) struct Listing<'a> {
    pub(super) file: &'a str,
    /// The file's own cost, or its change.
    pub(super) own: i64,
    /// In order, with gaps. None if the profile lacks the file's text.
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
        let mut files = BTreeMap::<&str, BTreeMap<usize, Cost>>::new();
        for row in self.lines().into_iter().filter(|row| row.change() != Cost::default()) {
            files.entry(row.key.file).or_default().insert(row.key.line as usize, row.change());
        }
        let mut files = Vec::from_iter(files);
        files.sort_by_cached_key(|(_, costs)| Reverse(costs.values().map(|cost| cost.own.abs()).sum::<i64>()));
        files.iter().take(limit).map(|(file, costs)| self.listing(file, costs, context)).collect()
    }

    fn listing<'a>(&'a self, file: &'a str, costs: &BTreeMap<usize, Cost>, context: usize) -> Listing<'a> {
        let text = self.source_lines(file);
        let around = |&line: &usize| line.saturating_sub(context).max(1)..=(line + context).min(text.len());
        let numbers: BTreeSet<_> = costs.keys().filter(|&&line| line != 0).flat_map(around).collect();
        let lines = numbers.iter().enumerate().map(|(index, &number)| ListedLine {
            number,
            text: text[number - 1],
            cost: costs.get(&number).copied().unwrap_or_default(),
            after_gap: index > 0 && !numbers.contains(&(number - 1)),
        });
        Listing { file, own: costs.values().map(|cost| cost.own).sum(), lines: lines.collect() }
    }

    pub(super) fn source_lines(&self, file: &str) -> Vec<&str> {
        lines(self.profile.sources.get(file).map_or("", |text| text)).collect()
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
