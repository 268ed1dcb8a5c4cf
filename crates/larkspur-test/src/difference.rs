//! Shows how two values differ.
//!
//! It works on their `repr`s, so it suits a host's types too, and the VM has dealt with cycles and limits. Each is laid
//! out with one element on a line, and the lines are compared.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};

/// A value that is no longer than this stays on one line.
const SHORT_BYTES: usize = 60;
/// Values inside more brackets than this stay on one line.
const MAX_DEPTH: usize = 16;
/// If the two values have more text than this, only the first difference is shown. No limit counts the lines' memory.
const MAX_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 200;
const MAX_LINES: usize = 200;
/// How many equal lines are shown on each side of a change.
const CONTEXT_LINES: usize = 2;
/// After this long, the search for the smallest difference settles for a larger one.
const PATIENCE: Duration = Duration::from_millis(500);

/// A `repr`, cut short if it is long.
pub(crate) fn shown(text: &str) -> String {
    excerpt(text, 0)
}

/// Indented lines that compare the `repr`s of two values that are not equal.
pub(crate) fn difference(got: &str, want: &str) -> String {
    let lines = |text: &str| if got.len() + want.len() > MAX_BYTES { vec![text.to_owned()] } else { lines(text) };
    let (new, old) = (lines(got), lines(want));
    if new == old {
        return format!("  both print as {}, but they are not equal", shown(got));
    } else if got.len().max(want.len()) <= SHORT_BYTES || (new.len(), old.len()) == (1, 1) {
        let at = common_prefix(got, want);
        return format!("   got: {}\n  want: {}", excerpt(got, at), excerpt(want, at));
    }
    let changes = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + PATIENCE));
    let mut rows = Vec::new();
    for group in group_diff_ops(changes, CONTEXT_LINES) {
        if group.first().is_some_and(|first| first.old_range().start > 0) {
            rows.push((' ', "...", ""));
        }
        for (tag, removed, added) in group.iter().map(|change| change.as_tag_tuple()) {
            let (removed, added) = (&old[removed], &new[added]);
            if tag == DiffTag::Equal {
                rows.extend(removed.iter().map(|line| (' ', line.as_str(), "")));
                continue;
            }
            for (sign, side, other) in [('-', removed, added), ('+', added, removed)] {
                let counterparts = other.iter().map(String::as_str).chain(std::iter::repeat(""));
                // A long run of removed lines must leave room for those that replace them.
                rows.extend(side.iter().zip(counterparts).take(MAX_LINES / 4).map(|(it, other)| (sign, &**it, other)));
                rows.extend((side.len() > MAX_LINES / 4).then_some((sign, "...", "")));
            }
        }
    }
    let mut text = "  - want\n  + got".to_owned();
    for &(sign, line, counterpart) in rows.iter().take(MAX_LINES) {
        _ = write!(text, "\n  {sign} {}", excerpt(line, common_prefix(line, counterpart)));
    }
    text + if rows.len() > MAX_LINES { "\n  ... and more" } else { "" }
}

fn common_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// The part of a line around the byte at `focus`.
fn excerpt(line: &str, focus: usize) -> String {
    let start = if focus < MAX_LINE_BYTES / 2 { 0 } else { line.floor_char_boundary(focus - MAX_LINE_BYTES / 4) };
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let dots = |is_cut| if is_cut { "..." } else { "" };
    [dots(start > 0), &line[start..end], dots(end < line.len())].concat()
}

fn lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    lay_out(text, 0, "", &mut lines);
    lines
}

/// Adds the lines of one value or entry, which `ending` follows.
fn lay_out(text: &str, depth: usize, ending: &str, lines: &mut Vec<String>) {
    let line = |text: &str, ending: &str| format!("{:indent$}{text}{ending}", "", indent = 2 * depth);
    // The outermost brackets always open, so that a short list lines up with a long one.
    if depth > 0 && text.len() <= SHORT_BYTES || depth > MAX_DEPTH {
        return lines.push(line(text, ending));
    }
    let mut rest = text;
    while let Some(Brackets { opening, mut elements, closing }) = Brackets::first_in(rest) {
        lines.push(line(opening, ""));
        // The order of a dict's entries, and of a set's elements, makes no difference.
        if opening.ends_with('{') || opening.ends_with("set([") && !opening.ends_with("depset([") {
            elements.sort_unstable();
        }
        elements.iter().for_each(|element| lay_out(element, depth + 1, ",", lines));
        rest = closing;
    }
    let mut start = 0;
    // A string is broken after each of its line ends.
    for (at, byte) in marks(rest) {
        if byte == b'\n' && at + 2 < rest.len() {
            lines.push(line(&rest[start..=at], ""));
            start = at + 1;
        }
    }
    lines.push(line(&rest[start..], ending));
}

/// A text that is cut at a pair of brackets, and at the commas directly between them.
struct Brackets<'t> {
    /// All up to the opening bracket, with it.
    opening: &'t str,
    elements: Vec<&'t str>,
    /// The closing bracket, and all after it.
    closing: &'t str,
}

impl<'t> Brackets<'t> {
    fn first_in(text: &'t str) -> Option<Self> {
        let mut marks = marks(text).skip_while(|(_, byte)| !b"([{".contains(byte)).peekable();
        let mut start = marks.next()?.0 + 1;
        // The brackets of a call such as `depset([...])` count as one.
        start += usize::from(marks.next_if(|&mark| mark == (start, b'[') && text[..start].ends_with("set(")).is_some());
        let (opening, mut elements, mut depth) = (&text[..start], Vec::new(), 0);
        for (at, byte) in marks {
            match byte {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth > 0 => depth -= 1,
                b')' | b']' | b'}' | b',' if depth == 0 => {
                    elements.extend(Some(text[start..at].trim_start()).filter(|it| !it.is_empty()));
                    if byte != b',' {
                        return Some(Self { opening, elements, closing: &text[at..] });
                    }
                    start = at + 1;
                }
                _ => {}
            }
        }
        None
    }
}

/// The bytes outside string literals, with their places. The `n` of each `\n` in a literal comes as a line end.
fn marks(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        if std::mem::take(&mut is_escaped) {
            return (byte == b'n').then_some((at, b'\n'));
        }
        is_escaped = is_quoted && byte == b'\\';
        is_quoted ^= byte == b'"';
        (!is_quoted).then_some((at, byte))
    })
}
