//! Who calls whom: the cost that passes from each line to each function that it calls.

use std::cmp::Reverse;

use super::Report;
use super::rows::{Row, SourceLine};
use crate::IndexSet;
use crate::error::Error;
use crate::profile::FunctionId;

/// The calls that one line makes of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call<'a> {
    /// The function that makes them.
    pub caller: FunctionId,
    /// The line, unless the caller is a built-in.
    pub line: Option<SourceLine<'a>>,
    /// The function that is called.
    pub callee: FunctionId,
}

impl Report<'_> {
    /// Every call, from the costliest. A row's own cost and count are the callee's, in those calls.
    pub fn calls(&self) -> Vec<Row<Call<'_>>> {
        let (stacks, mut keys) = (self.profile.stacks(), IndexSet::default());
        let mut of_node = vec![None];
        of_node.extend(stacks.edges().map(|(_, parent, frame)| {
            let from = self.profile.location(stacks.edge(parent)?.1);
            Some(keys.insert_full((from.function, from.line, self.profile.location(frame).function)).0)
        }));
        let mut rows = Vec::from_iter(self.by_node(keys, &of_node).into_iter().map(|row| {
            let (caller, line, callee) = row.key;
            row.with_key(Call { caller, line: self.source_line(caller, line), callee })
        }));
        rows.sort_unstable_by_key(|row| {
            let sizes = [row.change().total, row.cost.total].map(i64::unsigned_abs);
            (Reverse(sizes), row.key.line, self.name(row.key.caller), self.name(row.key.callee))
        });
        rows
    }

    /// The functions that have `name` as their unique or their plain name, from the costliest.
    pub fn functions_named(&self, name: &str) -> Result<Vec<FunctionId>, Error> {
        let mut rows = self.functions_by_id();
        rows.sort_by_key(|row| Reverse(row.cost.total));
        let ids = rows.iter().map(|row| row.key);
        let found = Vec::from_iter(ids.filter(|&id| self.name(id) == name || &*self.profile.function(id).name == name));
        if found.is_empty() { Err(Error::NoSuchFunction(name.to_owned())) } else { Ok(found) }
    }
}
