//! Bazel's file patterns, matched against paths one name at a time.

use larkspur::{Error, Result};

use crate::model::Glob;
use crate::model::label::quoted;

/// The most bytes in a pattern. No system allows paths that are nearly so long.
const MAX_PATTERN: usize = 1 << 16;

pub(super) const WILDCARDS: [char; 2] = ['*', '?'];

/// A checked pattern: segments between slashes, each `**` or a name in which `*` stands for any text.
#[derive(Clone)]
pub(crate) struct Pattern {
    text: Box<str>,
    pub(super) segments: Vec<Box<str>>,
}

impl Pattern {
    /// A pattern for what to include.
    pub fn new(text: &str) -> Result<Self> {
        if text.contains('?') {
            return Err(Error::new(format!("invalid pattern {}: `?` is not allowed", quoted(text))));
        }
        Self::exclusion(text)
    }

    /// A pattern for what to leave out, in which `?` may also stand for one byte.
    pub fn exclusion(text: &str) -> Result<Self> {
        let invalid = |reason| Err(Error::new(format!("invalid pattern {}: {reason}", quoted(text))));
        if text.len() > MAX_PATTERN {
            return invalid("it is longer than 64 KiB");
        }
        let mut segments: Vec<Box<str>> = Vec::new();
        for segment in text.split('/') {
            match segment {
                "" | "." | ".." => return invalid("it must be a relative path with no empty, `.` or `..` part"),
                "**" if segments.last().is_some_and(|last| &**last == "**") => {}
                _ if segment != "**" && segment.contains("**") => return invalid("`**` must be a whole part"),
                _ => segments.push(segment.into()),
            }
        }
        Ok(Self { text: text.into(), segments })
    }

    /// Whether a slash-separated path matches.
    pub fn matches(&self, path: &str) -> bool {
        self.after(path).contains(&self.segments.len())
    }

    /// The states after a slash-separated path.
    fn after(&self, path: &str) -> States {
        path.split('/').fold(self.start(), |states, name| self.step(&states, name))
    }

    /// Whether the pattern removes `path` from a result.
    pub fn excludes(&self, path: &str) -> bool {
        // Bazel compares only the ends for patterns of this shape, so `**/*.txt` also removes `.hidden.txt`.
        match self.text.split_once("**/*") {
            Some((head, tail)) if !head.contains(WILDCARDS) && !tail.contains(WILDCARDS) => {
                path.starts_with(head) && path.ends_with(tail)
            }
            _ => self.matches(path),
        }
    }

    /// Whether the segment at `state` is `**`.
    pub(super) fn is_recursive(&self, state: usize) -> bool {
        self.segments.get(state).is_some_and(|segment| &**segment == "**")
    }

    /// The states before any name.
    pub(super) fn start(&self) -> States {
        let mut states = States::new();
        self.reach(0, &mut states);
        states
    }

    /// The states after one more name.
    pub(super) fn step(&self, states: &States, name: &str) -> States {
        let mut next = States::new();
        for &state in states {
            match self.segments.get(state).map(|segment| &**segment) {
                Some("**") => self.reach(state, &mut next),
                Some(segment) if name_matches(segment, name) => self.reach(state + 1, &mut next),
                _ => {}
            }
        }
        next
    }

    /// Adds a state, and the one after it if a `**` there can match nothing.
    fn reach(&self, state: usize, states: &mut States) {
        for state in state..=state + usize::from(self.is_recursive(state)) {
            if states.last().is_none_or(|&last| last < state) {
                states.push(state);
            }
        }
    }
}

/// The numbers of segments that a path so far can have used up, in rising order. Following all at once visits each
/// folder once, however many `**` a pattern has.
pub(super) type States = smallvec::SmallVec<[usize; 4]>;

impl Glob {
    /// Whether it takes a path from its package, if there is such a file and no subpackage has it.
    pub fn matches(&self, path: &str) -> bool {
        let any = |texts: &[Box<str>], test: fn(&Pattern, &str) -> bool| {
            texts.iter().any(|text| Pattern::exclusion(text).is_ok_and(|pattern| test(&pattern, path)))
        };
        any(&self.include, Pattern::matches) && !any(&self.exclude, Pattern::excludes)
    }

    /// Whether it could take a folder, or something in it, whatever that holds.
    pub(crate) fn may_enter(&self, folder: &str) -> bool {
        self.include.iter().any(|text| Pattern::exclusion(text).is_ok_and(|it| !it.after(folder).is_empty()))
    }
}

fn name_matches(segment: &str, name: &str) -> bool {
    // A wildcard takes a leading dot only when it stands alone.
    if name.starts_with('.') && !segment.starts_with('.') {
        return segment == "*";
    }
    let fits = |piece: &[u8], text: &[u8]| piece.iter().zip(text).all(|(&want, &got)| want == got || want == b'?');
    let (mut pieces, mut rest) = (segment.as_bytes().split(|&byte| byte == b'*'), name.as_bytes());
    let (head, tail) = (pieces.next().unwrap_or_default(), pieces.next_back());
    let Some(tail) = tail else { return head.len() == rest.len() && fits(head, rest) };
    let Some(end) = rest.len().checked_sub(tail.len()).filter(|&end| end >= head.len()) else { return false };
    if !fits(head, rest) || !fits(tail, &rest[end..]) {
        return false;
    }
    rest = &rest[head.len()..end];
    pieces.filter(|piece| !piece.is_empty()).all(|piece| {
        let found = rest.windows(piece.len()).position(|window| fits(piece, window));
        found.inspect(|start| rest = &rest[start + piece.len()..]).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn matching() {
        for (pattern, path, expected) in [
            ("*", ".hidden", true),
            ("**", ".git/config", true),
            ("*.txt", ".h.txt", false),
            (".*.txt", ".h.txt", true),
            ("*.txt", "a/b.txt", false),
            ("**/*.txt", "b.txt", true),
            ("a/**", "a", true),
            ("a/**/**/b", "a/b", true),
            ("**/a/**/b", "x/a/a/y/b", true),
            ("**/a/b/**/c", "a/a/b/a/c", true),
            ("**/a/b", "a/b/c", false),
            ("a*b*c", "abc", true),
            ("a*b*b*c", "abc", false),
            ("ab*bc", "abc", false),
        ] {
            assert_eq!(Pattern::new(pattern).unwrap().matches(path), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in ["", "/a", "a/", "a//b", "./a", "a/../b", "a**", "a?"] {
            assert!(Pattern::new(pattern).is_err(), "{pattern}");
        }
    }
}
