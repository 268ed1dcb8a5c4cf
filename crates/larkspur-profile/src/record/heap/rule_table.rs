//! The table of what each rule's and aspect's instances keep in memory.

use std::cmp::Reverse;
use std::fmt;

use crate::text::printable;

/// The memory in use for each rule class and aspect. It displays as a table for a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuleTable(Vec<RuleRow>);

/// What one rule class or aspect keeps in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleRow {
    /// Whether it is a rule or an aspect.
    pub kind: ClassKind,
    /// What tells it from others of its kind.
    pub key: String,
    /// What people call it.
    pub name: String,
    /// The calls of its function and the scopes entered. This is exact at any rate.
    pub instances: u64,
    /// The bytes still in use.
    pub bytes: u64,
}

impl RuleRow {
    /// The bytes for each instance, rounded down.
    pub fn bytes_each(&self) -> u64 {
        self.bytes / self.instances.max(1)
    }
}

impl RuleTable {
    pub(super) fn new(mut rows: Vec<RuleRow>) -> Self {
        rows.sort_by_cached_key(|row| {
            (row.kind, Reverse((row.bytes, row.instances)), row.name.clone(), row.key.clone())
        });
        RuleTable(rows)
    }

    /// The rules and then the aspects, each with the largest first.
    pub fn rows(&self) -> &[RuleRow] {
        &self.0
    }
}

/// A section for rules and one for aspects. A name that several classes share is followed by the key.
impl fmt::Display for RuleTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, rows) in self.0.chunk_by(|a, b| a.kind == b.kind).enumerate() {
            let heading = if rows[0].kind == ClassKind::Rule { "rule" } else { "aspect" };
            writeln!(
                f,
                "{}{:>9} {:>12} {:>9}  {heading}",
                if index == 0 { "" } else { "\n" },
                "instances",
                "bytes",
                "each"
            )?;
            for row in rows {
                let shared = rows.iter().any(|other| other.name == row.name && other.key != row.key);
                let name = if shared { format!("{} ({})", row.name, row.key) } else { row.name.clone() };
                writeln!(f, "{:>9} {:>12} {:>9}  {}", row.instances, row.bytes, row.bytes_each(), printable(&name))?;
            }
        }
        Ok(())
    }
}

/// What a [`RuleClass`](crate::RuleClass) stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClassKind {
    /// A rule.
    Rule,
    /// An aspect.
    Aspect,
}
