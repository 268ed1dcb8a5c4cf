//! Folded stacks, the input of flame graph tools: `outer;inner 42`.

use cranelift_entity::EntityRef;

use super::Report;
use super::rows::{Costs, add};
use crate::IndexSet;
use crate::text::printable;
use crate::trie::Trie;

impl Report<'_> {
    /// One line for each distinct stack of functions, callers before their callees. In a comparison
    /// the base's value comes before the new one.
    pub fn folded(&self) -> Vec<String> {
        let mut names = IndexSet::from_iter(self.names.iter().map(String::as_str));
        names.sort_unstable();
        let rank_of = Vec::from_iter(self.names.iter().filter_map(|name| names.get_index_of(name.as_str())));
        let names = Vec::from_iter(names.into_iter().map(frame_name));

        let mut stacks = Trie::<usize, Costs>::default();
        let rank = |frame| rank_of[self.profile.location(frame).function.index()];
        let nodes = stacks.graft(self.profile.stacks(), rank, |_, _| {});
        for (sample, costs) in self.costly_samples() {
            add(&mut stacks[nodes[sample.stack.index()]], costs);
        }

        // The current stack, and where the text of each of its frames starts.
        let (mut stack, mut starts) = (String::new(), vec![0]);
        let mut lines = Vec::new();
        for (node, rank, depth) in stacks.depth_first(|rank| rank) {
            starts.truncate(depth + 1);
            stack.truncate(starts[depth]);
            stack.extend([if depth == 0 { "" } else { ";" }, &names[rank]]);
            starts.push(stack.len());
            let values = match stacks[node].map(|cost| cost.own) {
                [0, 0] => continue,
                [cost, base] if self.compared => format!(" {base} {cost}"),
                [cost, _] => format!(" {cost}"),
            };
            lines.push([&*stack, &values].concat());
        }
        lines
    }
}

/// A name without the characters that divide frames and stacks.
fn frame_name(name: &str) -> String {
    printable(name).replace(';', ",")
}
