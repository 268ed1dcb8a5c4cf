//! Folding: replacing a stack by a shorter one, so that many stacks become one.
//!
//! A small program can run through millions of distinct stacks: two functions that call each other 20
//! deep have 2^20. A profile that has grown too large therefore records new stacks in less detail.
//!
//! Every fold keeps the *tail* of a stack: its innermost Starlark frame, and the built-ins that this is
//! in. The tail decides which function and line own a cost, so own costs and call counts stay exact.

use foldhash::HashSet;

use crate::profile::{FOLDED, LocationId, Profile};

/// The frames that [`Folding::Middle`] keeps at the outer end: a top level, and the macro that it called.
const OUTER_FRAMES: usize = 2;

/// How much of a stack is given up. Later variants give up more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Folding {
    /// Nothing.
    None,
    /// Repeats of a frame, apart from the tail and its caller. Every function and line that was on the
    /// stack still is, so their totals stay exact.
    Recursion,
    /// All between the outermost frames and the tail.
    Middle,
    /// All but the tail.
    Callers,
}

impl Folding {
    /// Folds `stack`, which starts at its outermost frame, and says whether that changed it.
    pub(super) fn apply(self, stack: &mut Vec<LocationId>, profile: &mut Profile) -> bool {
        let in_starlark = |&frame: &LocationId| profile.function(profile.location(frame).function).has_source();
        let tail = stack.iter().rposition(in_starlark).unwrap_or(stack.len().saturating_sub(1));
        let outer_frames = match self {
            Folding::None => return false,
            Folding::Recursion => {
                let (before, mut seen) = (stack.len(), HashSet::default());
                stack.extract_if(..tail.saturating_sub(1), |frame| !seen.insert(*frame)).for_each(drop);
                return stack.len() < before;
            }
            Folding::Middle => OUTER_FRAMES,
            Folding::Callers => 0,
        };
        if outer_frames < tail {
            stack.splice(outer_frames..tail, [profile.add_native(FOLDED)]);
        }
        outer_frames < tail
    }

    /// What the reader of a profile has to know, if this is the most that was given up.
    pub(super) fn note(self) -> Option<&'static str> {
        match self {
            Folding::None => None,
            Folding::Recursion => Some(
                "some paths were folded to bound memory: they show recursion once; \
                 no function's or line's figures are changed",
            ),
            Folding::Middle | Folding::Callers => Some(
                "some paths were folded to bound memory: self figures are unchanged, \
                 but callers that <folded> stands for lack its share in their totals",
            ),
        }
    }
}
