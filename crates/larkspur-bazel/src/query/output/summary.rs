//! The outputs that count rules: `macros` and `rules`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::names::Names;
use crate::model::Target;

pub(super) fn write_macros<'t>(rules: impl Iterator<Item = &'t Target>, out: &mut impl Write) -> io::Result<()> {
    let mut counts = BTreeMap::<_, usize>::new();
    for rule in rules {
        *counts.entry((rule.macro_name().unwrap_or("-"), rule.class().name())).or_default() += 1;
    }
    counts.iter().try_for_each(|((name, class), count)| writeln!(out, "{name}\t{class}\t{count}"))
}

pub(super) fn write_rules<'t>(
    rules: impl Iterator<Item = &'t Target>,
    names: &Names<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut totals = BTreeMap::<_, (usize, usize)>::new();
    for rule in rules {
        let (count, bytes) = totals.entry((rule.class().name(), rule.class().file())).or_default();
        *count += 1;
        *bytes += rule.retained_bytes();
    }
    let mut rows: Vec<_> = totals.into_iter().collect();
    rows.sort_by_key(|&(_, (_, bytes))| std::cmp::Reverse(bytes));
    let width = rows.iter().map(|((name, _), _)| name.len()).fold("RULE".len(), usize::max);
    writeln!(out, "{:width$} {:>9} {:>12} {:>8}  DEFINED IN", "RULE", "TARGETS", "BYTES", "EACH")?;
    rows.into_iter().try_for_each(|((name, file), (count, bytes))| {
        let file = file.map_or_else(|| "-".to_owned(), |file| names.label(file.as_ref()));
        writeln!(out, "{name:width$} {count:>9} {bytes:>12} {:>8}  {file}", bytes / count)
    })
}
