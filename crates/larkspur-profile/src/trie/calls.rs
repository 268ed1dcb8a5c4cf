//! The function-call trie: how often each call path ran, and for how long.
//!
//! Times are ticks of any clock that wraps at 2^64. Only inclusive time is stored. Self time is
//! derived from it, so it stays true when exits are missing.

use std::hash::Hash;

use cranelift_entity::EntityRef;

use super::{NodeId, Trie};

/// Call counts and times by call path, from one thread's call and return events.
///
/// A clone is a deep copy, with the frames that are open.
#[derive(Clone, Debug)]
pub struct CallTrie<F> {
    paths: Trie<F, Totals>,
    open: Vec<OpenFrame<F>>,
    /// The path of the latest event, and whether that was an exit.
    latest: (NodeId, bool),
}

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    calls: u64,
    inclusive: u64,
    /// Two guesses at the next path to be entered: the one that followed this path's entry last time, and
    /// the one that followed its exit. Code repeats itself, so they usually save a hash lookup.
    sequels: [NodeId; 2],
}

#[derive(Clone, Copy, Debug)]
struct OpenFrame<F> {
    function: F,
    node: NodeId,
    entered: u64,
}

/// What a [`CallTrie`] knows about one call path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallPath<F> {
    /// This path.
    pub node: NodeId,
    /// The caller's path, which is [`NodeId::ROOT`] for an outermost call.
    pub parent: NodeId,
    /// The function called.
    pub function: F,
    /// How many calls have ended.
    pub calls: u64,
    /// Their time, with that of their callees.
    pub inclusive: u64,
    /// Their time, without that of their callees.
    pub own: u64,
}

impl<F> Default for CallTrie<F> {
    fn default() -> Self {
        CallTrie { paths: Trie::default(), open: Vec::new(), latest: (NodeId::ROOT, false) }
    }
}

impl<F: Copy + Eq + Hash> CallTrie<F> {
    /// Records that `function` was called.
    #[inline]
    pub fn enter(&mut self, function: F, now: u64) {
        let parent = self.open.last().map_or(NodeId::ROOT, |frame| frame.node);
        let (latest, exited) = self.latest;
        let mut node = self.paths[latest].sequels[usize::from(exited)];
        if self.paths.edge(node) != Some((parent, function)) {
            node = self.paths.child(parent, function);
            self.paths[latest].sequels[usize::from(exited)] = node;
        }
        self.latest = (node, false);
        self.open.push(OpenFrame { function, node, entered: now });
    }

    /// Records that the innermost open call of `function` ended, and with it any calls inside.
    ///
    /// If there is none, it began before recording did, so it encloses every open call: all end.
    #[inline]
    pub fn exit(&mut self, function: F, now: u64) {
        while self.exit_innermost(now).is_some_and(|closed| closed != function) {}
    }

    /// Ends every open call. Until then, an open call counts for nothing.
    pub fn close_all(&mut self, now: u64) {
        while self.exit_innermost(now).is_some() {}
    }

    /// Records that the innermost open call ended, if there is one, and returns its function.
    #[inline]
    pub fn exit_innermost(&mut self, now: u64) -> Option<F> {
        let frame = self.open.pop()?;
        self.paths[frame.node].add(1, now.wrapping_sub(frame.entered));
        self.latest = (frame.node, true);
        Some(frame.function)
    }

    /// Takes out all that has been recorded, with the open calls counted as if they ended `now`.
    ///
    /// Those calls stay open here, where they gather their remaining time and are not counted again.
    pub fn take(&mut self, now: u64) -> Self {
        let mut taken = std::mem::take(self);
        for frame in &taken.open {
            self.enter(frame.function, now);
            // Its exit will bring this back to zero.
            self.paths[self.latest.0].calls = u64::MAX;
        }
        taken.close_all(now);
        taken
    }

    /// The number of paths, less those of the open calls.
    pub fn closed_paths(&self) -> usize {
        self.paths.node_count() - 1 - self.open.len()
    }

    /// The number of open calls.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Adds the calls that have ended in `other`.
    pub fn merge(&mut self, other: &Self) {
        self.paths.graft(&other.paths, |function| function, |ours, theirs| ours.add(theirs.calls, theirs.inclusive));
    }

    /// Forgets everything, and keeps the memory for reuse.
    pub fn reset(&mut self) {
        self.paths.clear();
        self.open.clear();
        self.latest = (NodeId::ROOT, false);
    }

    /// Every call path, callers first.
    pub fn paths(&self) -> impl Iterator<Item = CallPath<F>> {
        let mut in_callees = vec![0u64; self.paths.node_count()];
        for (node, parent, _) in self.paths.edges() {
            in_callees[parent.index()] = in_callees[parent.index()].wrapping_add(self.paths[node].inclusive);
        }
        self.paths.edges().map(move |(node, parent, function)| {
            let Totals { calls, inclusive, .. } = self.paths[node];
            // The callees of a call that is still open can have more time than it has.
            let own = inclusive.saturating_sub(in_callees[node.index()]);
            CallPath { node, parent, function, calls, inclusive, own }
        })
    }
}

impl Totals {
    /// Sums wrap, so a span that skew between two processors' clocks made negative is subtracted.
    #[inline]
    fn add(&mut self, calls: u64, inclusive: u64) {
        self.calls = self.calls.wrapping_add(calls);
        self.inclusive = self.inclusive.wrapping_add(inclusive);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// A lower-case letter enters that function at the time given; its capital leaves it.
    fn feed(trie: &mut CallTrie<char>, events: &[(char, u64)]) {
        for &(letter, time) in events {
            match letter.is_lowercase() {
                true => trie.enter(letter, time),
                false => trie.exit(letter.to_ascii_lowercase(), time),
            }
        }
    }

    fn record(events: &[(char, u64)]) -> CallTrie<char> {
        let mut trie = CallTrie::default();
        feed(&mut trie, events);
        trie
    }

    /// Calls, inclusive time and self time, by path.
    fn table(trie: &CallTrie<char>) -> BTreeMap<String, [u64; 3]> {
        let name = |node| trie.paths.ancestry(node).collect::<Vec<_>>().into_iter().rev().collect();
        trie.paths().map(|path| (name(path.node), [path.calls, path.inclusive, path.own])).collect()
    }

    #[track_caller]
    fn check(trie: &CallTrie<char>, expected: &[(&str, [u64; 3])]) {
        assert_eq!(table(trie), expected.iter().map(|&(path, totals)| (path.to_owned(), totals)).collect());
    }

    #[test]
    fn self_time_leaves_out_callees() {
        let trie = record(&[('f', 0), ('g', 10), ('G', 30), ('g', 35), ('G', 40), ('F', 100)]);
        check(&trie, &[("f", [1, 100, 75]), ("fg", [2, 25, 25])]);
    }

    #[test]
    fn recursion_makes_a_path_for_each_depth() {
        check(&record(&[('f', 0), ('f', 1), ('F', 3), ('F', 7)]), &[("f", [1, 7, 5]), ("ff", [1, 2, 2])]);
    }

    #[test]
    fn the_clock_may_wrap() {
        check(&record(&[('f', u64::MAX), ('F', 1)]), &[("f", [1, 2, 2])]);
        check(&record(&[('f', 1), ('F', 0)]), &[("f", [1, u64::MAX, u64::MAX])]);
    }

    #[test]
    fn an_exit_with_no_entry_ends_whatever_is_open() {
        check(&record(&[('F', 1)]), &[]);
        check(&record(&[('g', 1), ('F', 4), ('h', 5), ('H', 6)]), &[("g", [1, 3, 3]), ("h", [1, 1, 1])]);
    }

    #[test]
    fn missing_exits_end_with_their_caller() {
        let trie = record(&[('f', 0), ('g', 100), ('h', 300), ('F', 400)]);
        check(&trie, &[("f", [1, 400, 100]), ("fg", [1, 300, 200]), ("fgh", [1, 100, 100])]);
    }

    #[test]
    fn open_frames_count_once_closed() {
        let mut trie = record(&[('f', 0), ('g', 1), ('G', 3), ('h', 4)]);
        check(&trie, &[("f", [0, 0, 0]), ("fg", [1, 2, 2]), ("fh", [0, 0, 0])]);
        trie.close_all(10);
        check(&trie, &[("f", [1, 10, 2]), ("fg", [1, 2, 2]), ("fh", [1, 6, 6])]);
    }

    #[test]
    fn each_root_appears_once() {
        let trie = record(&[('f', 0), ('F', 1), ('g', 2), ('G', 4), ('f', 5), ('F', 8)]);
        check(&trie, &[("f", [2, 4, 4]), ("g", [1, 2, 2])]);
    }

    #[test]
    fn deep_stacks_need_no_recursion() {
        const DEPTH: u64 = 200_000;
        let mut trie = CallTrie::default();
        (0..DEPTH).for_each(|depth| trie.enter(depth, depth));
        trie.exit(0, DEPTH + 1);
        let mut merged = CallTrie::default();
        merged.merge(&trie.clone());
        assert_eq!(merged.paths().count() as u64, DEPTH);
        assert!(merged.paths().all(|path| path.own == if path.function == DEPTH - 1 { 2 } else { 1 }));
    }

    #[test]
    fn a_copy_goes_its_own_way() {
        let mut original = record(&[('f', 0), ('g', 1), ('G', 2)]);
        let mut copy = original.clone();
        copy.close_all(3);
        feed(&mut original, &[('g', 4), ('F', 9)]);
        check(&copy, &[("f", [1, 3, 2]), ("fg", [1, 1, 1])]);
        check(&original, &[("f", [1, 9, 3]), ("fg", [2, 6, 6])]);
    }

    #[test]
    fn merging_adds_shared_paths_and_keeps_the_rest() {
        let mut trie = record(&[('f', 0), ('g', 1), ('h', 2), ('H', 3), ('G', 4), ('F', 5)]);
        trie.merge(&trie.clone());
        trie.merge(&record(&[('g', 0), ('G', 7)]));
        check(&trie, &[("f", [2, 10, 4]), ("fg", [2, 6, 4]), ("fgh", [2, 2, 2]), ("g", [1, 7, 7])]);
    }

    #[test]
    fn taking_counts_an_open_call_once_and_loses_no_time() {
        let mut trie = record(&[('f', 0), ('g', 1), ('G', 3), ('g', 4)]);
        check(&trie.take(5), &[("f", [1, 5, 2]), ("fg", [2, 3, 3])]);
        feed(&mut trie, &[('G', 7), ('g', 8), ('G', 9)]);
        check(&trie.take(10), &[("f", [0, 5, 2]), ("fg", [1, 3, 3])]);
    }

    #[test]
    fn a_reset_trie_is_as_new() {
        let mut trie = record(&[('f', 0), ('g', 1), ('G', 2)]);
        trie.reset();
        feed(&mut trie, &[('g', 5), ('G', 6)]);
        check(&trie, &[("g", [1, 1, 1])]);
    }

    #[test]
    fn memory_grows_with_paths_and_not_with_calls() {
        let mut trie = record(&[('f', 0)]);
        (0..100_000).for_each(|time| feed(&mut trie, &[('g', time), ('G', time)]));
        assert_eq!((trie.paths.node_count(), trie.open.len()), (3, 1));
    }

    /// Unbalanced events on a clock that soon wraps. The last, a stranger's exit, ends every call.
    fn random_events(random: &mut fastrand::Rng) -> Vec<(char, u64)> {
        let mut now = u64::MAX - random.u64(..1000);
        let mut letters: Vec<_> = (0..random.usize(..200)).map(|_| random.choice(b"aabbccABCD").unwrap()).collect();
        letters.push(&b'Z');
        let stamp = |&letter| {
            now = now.wrapping_add(random.u64(..20));
            (char::from(letter), now)
        };
        letters.into_iter().map(stamp).collect()
    }

    #[test]
    fn merging_equals_recording_both_and_self_times_add_up() {
        for seed in 0..300 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (first, second) = (random_events(random), random_events(random));
            let mut merged = record(&first);
            merged.merge(&record(&second));
            assert_eq!(table(&merged), table(&record(&[first, second].concat())), "seed {seed}");

            let roots = merged.paths().filter(|path| path.parent == NodeId::ROOT);
            let own: u64 = merged.paths().map(|path| path.own).sum();
            assert_eq!(own, roots.map(|path| path.inclusive).sum::<u64>(), "seed {seed}");
        }
    }
}
