//! Folded stacks, the input of flame graph tools: `outer;inner 42`.

use std::collections::BTreeMap;

use super::{Report, printable};

impl Report<'_> {
    /// One line for each distinct stack of functions, callers before their callees. In a comparison
    /// the base's value comes before the new one.
    pub fn folded(&self) -> Vec<String> {
        let mut stacks = BTreeMap::<Vec<&str>, [i64; 2]>::new();
        for sample in self.profile.samples() {
            let mut names: Vec<_> = self.profile.frames(sample.stack).map(|frame| self.name(frame.function)).collect();
            names.reverse();
            let (sums, [cost, base]) = (stacks.entry(names).or_default(), self.costs(sample));
            *sums = [sums[0] + cost.own, sums[1] + base.own];
        }
        stacks.retain(|names, sums| !names.is_empty() && *sums != [0, 0]);
        let fold = |(names, [cost, base]): (Vec<&str>, [i64; 2])| {
            let stack = names.iter().map(|name| frame_name(name)).collect::<Vec<_>>().join(";");
            if self.compared { format!("{stack} {base} {cost}") } else { format!("{stack} {cost}") }
        };
        stacks.into_iter().map(fold).collect()
    }
}

/// A name without the characters that divide frames and stacks.
pub(super) fn frame_name(name: &str) -> String {
    printable(name).replace(';', ",")
}
