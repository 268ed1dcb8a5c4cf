//! "Did you mean": finding the name that a misspelt one was meant to be.

use crate::diagnostic::LONGEST_NAME;

/// The most work for one suggestion, counted in pairs of characters compared. It is a few milliseconds, so no error
/// can hold up a deadline, and still enough for tens of thousands of ordinary names.
const MAX_WORK: usize = 2_000_000;

/// The candidate that `name` is most likely a misspelling of, if any is close.
///
/// The order of the candidates does not matter. If there are too many to compare quickly, there is no suggestion.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(name, &mut candidates.into_iter())
}

fn closest<'a>(name: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let max_edits = match name.chars().count() {
        ..3 => 0,
        len => (len + 1) / 3,
    };
    let (letters, mut work, mut plausible) = (letter_set(name), 0, Vec::new());
    for candidate in candidates {
        work += 1;
        if candidate != name && candidate.len().abs_diff(name.len()) <= max_edits {
            work += candidate.len();
            // Each letter that only one of the two has takes an edit.
            let others = letter_set(candidate);
            if (letters & !others).count_ones().max((others & !letters).count_ones()) as usize <= max_edits {
                work += name.len() * candidate.len();
                plausible.push(candidate);
            }
        }
        if work > MAX_WORK {
            return None;
        }
    }
    let folded = name.to_lowercase();
    let edits = |candidate: &str| strsim::osa_distance(&folded, &candidate.to_lowercase());
    let (fewest, best) = plausible.into_iter().map(|candidate| (edits(candidate), candidate)).min()?;
    (fewest <= max_edits).then_some(best)
}

/// A bit for each ASCII character in `text`, without regard to case.
fn letter_set(text: &str) -> u128 {
    text.bytes().filter(u8::is_ascii).fold(0, |set, byte| set | 1 << byte.to_ascii_lowercase())
}
