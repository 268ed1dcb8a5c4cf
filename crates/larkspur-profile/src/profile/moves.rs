//! Following lines from an old version of a file to a new one, by the marks in their fingerprints.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use similar::{Algorithm, capture_diff_slices_deadline};

use super::Function;
use super::sources::Fingerprint;
use crate::IndexSet;

/// After this long, the diff of one file settles for a rougher answer.
const MAX_DIFF_TIME: Duration = Duration::from_secs(1);

/// How the lines of one file have moved. Lines count from 1, and 0 is no line.
pub(super) struct LineMoves {
    /// The new number of each old line.
    moves: Vec<u32>,
    old_marks: Vec<u8>,
    new_marks: Vec<u8>,
}

impl LineMoves {
    pub(super) fn between(old: &Fingerprint, new: &Fingerprint) -> Self {
        let (old_marks, new_marks) = (old.line_marks.clone(), new.line_marks.clone());
        let (mut moves, deadline) = (vec![0; old_marks.len()], Instant::now() + MAX_DIFF_TIME);
        for operation in capture_diff_slices_deadline(Algorithm::Myers, &old_marks, &new_marks, Some(deadline)) {
            for (from, to) in operation.old_range().zip(operation.new_range()) {
                moves[from] = to as u32 + 1;
            }
        }
        LineMoves { moves, old_marks, new_marks }
    }

    /// Where an old line is now. An edited line goes to what replaced it, and a deleted one to 0.
    pub(super) fn line(&self, old: u32) -> u32 {
        at_line(&self.moves, old).unwrap_or(0)
    }

    /// Where an old line is now, given that the start of its function went from `old_start` to `new_start`.
    ///
    /// To a diff, a function that was moved past others looks deleted. Its unchanged lines are then
    /// found by their distance from its start.
    pub(super) fn line_in(&self, old_start: u32, new_start: u32, old: u32) -> u32 {
        let carried = old.wrapping_sub(old_start).wrapping_add(new_start);
        let is_unchanged =
            at_line(&self.old_marks, old).is_some_and(|it| Some(it) == at_line(&self.new_marks, carried));
        if is_unchanged && self.line(old_start) != new_start { carried } else { self.line(old) }
    }
}

/// For the functions of changed files that a name alone may not find: by an index into `old`, the index into `new`.
///
/// Two of one name are the same function if only they start amid the same lines, or else if only they start on a line
/// that the diff has followed. `moves` is by the old names of files, and `rename` gives their new ones.
pub(super) fn pair_namesakes(
    new: &IndexSet<Function>,
    old: &IndexSet<Function>,
    moves: &HashMap<Arc<str>, LineMoves>,
    rename: impl Fn(&Arc<str>) -> Arc<str>,
) -> HashMap<usize, usize> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Clue {
        Line(u32),
        Amid([Option<u8>; 3]),
    }
    if moves.is_empty() {
        return HashMap::default();
    }
    let amid = |marks, line: u32| Clue::Amid([-1, 0, 1].map(|step| at_line(marks, line.wrapping_add_signed(step))));
    let by_new_name = HashMap::from_iter(moves.iter().map(|(file, moves)| (rename(file), moves)));
    let mut found = BTreeMap::<_, [Vec<usize>; 2]>::new();
    for (index, Function { name, file, line, .. }) in old.iter().enumerate() {
        let clues = moves.get(file).map(|moves| [Clue::Line(moves.line(*line)), amid(&moves.old_marks, *line)]);
        clues
            .into_iter()
            .flatten()
            .for_each(|clue| found.entry((clue, name, rename(file))).or_default()[0].push(index));
    }
    for (index, Function { name, file, line, .. }) in new.iter().enumerate() {
        let clues = by_new_name.get(file).map(|moves| [Clue::Line(*line), amid(&moves.new_marks, *line)]);
        clues
            .into_iter()
            .flatten()
            .for_each(|clue| found.entry((clue, name, file.clone())).or_default()[1].push(index));
    }
    // The surer clues come last, and so win.
    found
        .into_values()
        .filter(|sides| sides.iter().all(|it| it.len() == 1))
        .map(|[old, new]| (old[0], new[0]))
        .collect()
}

fn at_line<T: Copy>(per_line: &[T], line: u32) -> Option<T> {
    per_line.get(line.checked_sub(1)? as usize).copied()
}
