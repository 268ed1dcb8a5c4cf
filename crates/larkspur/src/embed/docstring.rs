//! The text of docstrings and doc comments, and how it becomes part of a Markdown page.

use std::fmt::Write as _;

/// The text without the blank lines around it and the indentation that its lines share, if any is left.
pub(super) fn tidy(text: &str) -> Option<String> {
    // The first line follows the quotes, so its indentation says nothing.
    let lines = || text.lines().map(str::trim_end);
    let shared = lines().skip(1).filter(|line| !line.is_empty()).map(indentation).min().unwrap_or(0);
    let lines: Vec<_> = lines().map(|line| &line[indentation(line).min(shared)..]).collect();
    Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The kind of block that a line is in.
#[derive(Clone, Copy, PartialEq)]
enum Block<'t> {
    Prose,
    /// Code between fences like this one.
    Fenced(&'t str),
    /// The lines below `Args:`, and how far those that start an entry are indented, once that is known.
    Entries(Option<usize>),
    /// The indented lines below `Returns:`.
    Result,
}

/// A docstring as Markdown that cannot disturb the page around it: its headings go below `level`, its fences are
/// closed, and what looks like HTML stays text. The `Args:` and `Returns:` of Bazel's convention are laid out too.
pub(super) fn to_markdown(doc: &str, level: usize) -> String {
    let (mut markdown, mut block) = (String::new(), Block::Prose);
    let mut lines = doc.lines().peekable();
    while let Some(line) = lines.next() {
        let (text, indent) = (line.trim_start(), indentation(line));
        let fence = ['`', '~'].into_iter().find_map(|mark| Some(leading(text, mark)).filter(|run| run.len() >= 3));
        if indent == 0 && !text.is_empty() && !matches!(block, Block::Prose | Block::Fenced(_)) {
            block = Block::Prose;
            end_paragraph(&mut markdown);
        }
        match block {
            Block::Fenced(open) => {
                markdown += line;
                block = if fence == Some(text) && text.starts_with(open) { Block::Prose } else { block };
            }
            _ if let Some(fence) = fence.filter(|fence| !text[fence.len()..].contains('`')) => {
                markdown += text;
                block = Block::Fenced(fence);
            }
            _ if text.is_empty() => {}
            Block::Entries(start) if start.is_none_or(|start| indent <= start) => {
                let entry = text.split_once(':').map(|(name, rest)| format!("{}:{}", code(name), escaped(rest)));
                _ = write!(markdown, "- {}", entry.unwrap_or_else(|| escaped(text)));
                block = Block::Entries(Some(indent));
            }
            Block::Entries(_) => _ = write!(markdown, "  {}", escaped(text)),
            Block::Result => markdown += &escaped(text),
            Block::Prose if let "Args:" | "Arguments:" | "Fields:" | "Returns:" = line => {
                end_paragraph(&mut markdown);
                _ = writeln!(markdown, "**{line}**");
                block = if line == "Returns:" { Block::Result } else { Block::Entries(None) };
            }
            Block::Prose if indent >= 4 && markdown.ends_with("\n\n") => {
                let is_code = |line: &&str| line.is_empty() || indentation(line) >= indent;
                let all = std::iter::once(line).chain(std::iter::from_fn(|| lines.next_if(is_code)));
                let all: Vec<_> = all.map(|line| line.get(indent..).unwrap_or_default()).collect();
                _ = writeln!(markdown, "{}", fenced("", all.join("\n").trim_end()));
            }
            Block::Prose if let (depth @ 1.., Some(title)) = heading(text) => {
                _ = write!(markdown, "{} {}", "#".repeat((level + depth).min(6)), escaped(title));
            }
            Block::Prose => markdown += &escaped(line),
        }
        markdown.push('\n');
    }
    if let Block::Fenced(open) = block {
        markdown += open;
    }
    markdown.trim_end().to_owned()
}

fn end_paragraph(markdown: &mut String) {
    if !markdown.is_empty() && !markdown.ends_with("\n\n") {
        markdown.push('\n');
    }
}

/// The run of `mark`s that `text` starts with.
fn leading(text: &str, mark: char) -> &str {
    &text[..text.len() - text.trim_start_matches(mark).len()]
}

/// The number of `#`s that a line starts with, and the title if it is a heading.
fn heading(line: &str) -> (usize, Option<&str>) {
    let depth = leading(line, '#').len();
    (depth, line[depth..].strip_prefix(' '))
}

/// A line of Markdown in which no `<` starts a tag. Those in code spans are left alone.
pub(super) fn escaped(line: &str) -> String {
    let (mut escaped, mut rest) = (String::new(), line);
    while let Some(at) = rest.find(['<', '`', '\\']) {
        escaped += &rest[..at];
        rest = &rest[at..];
        let ticks = leading(rest, '`');
        let (taken, replacement) = match rest.as_bytes() {
            [b'<', ..] => (1, Some("&lt;")),
            [b'\\', b'\\' | b'`' | b'<', ..] => (2, None),
            [b'\\', ..] => (1, None),
            // A span that this line does not close may end on a later one, so its contents are taken for prose.
            _ => (closing(&rest[ticks.len()..], ticks.len()).unwrap_or(0) + ticks.len(), None),
        };
        escaped += replacement.unwrap_or(&rest[..taken]);
        rest = &rest[taken..];
    }
    escaped + rest
}

/// Where the first run of exactly `count` backticks ends.
fn closing(text: &str, count: usize) -> Option<usize> {
    let mut end = 0;
    text.as_bytes().chunk_by(|a, b| a == b).find_map(|run| {
        end += run.len();
        (run[0] == b'`' && run.len() == count).then_some(end)
    })
}

/// More backticks than any run of them in `text`, and at least `least`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Any text as a code span.
pub(super) fn code(text: &str) -> String {
    let (ticks, space) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{space}{}{space}{ticks}", text.replace(['\n', '\r'], " "))
}

/// Any text as a block of code.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}{language}\n{text}\n{fence}")
}
