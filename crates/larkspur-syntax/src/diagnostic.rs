//! Errors in a source file, and how they are shown.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use bstr::ByteSlice;

use crate::lexer::Lexer;
use crate::source::char_boundary;
use crate::{Pos, Source};

/// An excerpt shows at most this many bytes on each side of the position.
const CONTEXT: usize = 100;

/// Longer names get no suggestion, and messages quote only their start.
pub(crate) const LONGEST_NAME: usize = 100;

/// An error that is found before a file runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// The token at fault.
    pub pos: Pos,
    /// How it might be put right.
    pub help: Option<String>,
}

impl Diagnostic {
    /// Makes an error that has no help.
    pub fn new(pos: Pos, message: impl Into<String>) -> Self {
        Self { message: message.into(), pos, help: None }
    }

    /// Adds help.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The bytes of `source` that the token at fault covers.
    pub fn span(&self, source: &Source) -> Range<usize> {
        token_span(source, self.pos)
    }

    /// Shows the error with its place and an excerpt of `source`. There is no final newline.
    pub fn render(&self, source: &Source, color: bool) -> String {
        render(source, self.pos, &self.message, self.help.as_deref(), color)
    }
}

/// The bytes of the token that starts at `pos`, or of the character there if that starts no token.
pub fn token_span(source: &Source, pos: Pos) -> Range<usize> {
    let start = (pos.0 as usize).min(source.text().len());
    start..start + Lexer::token_len(&source.text()[start..])
}

/// Shows an error with its place and an excerpt that underlines the token at `pos`. There is no final newline.
pub fn render(source: &Source, pos: Pos, message: &str, help: Option<&str>, color: bool) -> String {
    let (line, column) = source.line_column(pos);
    let text = source.line_text(line);
    let (before, rest) = text.split_at((pos.0 as usize).saturating_sub(source.line_start(line)).min(text.len()));

    let mut excerpt = String::new();
    let cut = char_boundary(before, before.len().saturating_sub(CONTEXT));
    if cut > 0 {
        excerpt += "...";
    }
    excerpt += &before[cut..].to_str_lossy();
    let start = excerpt.len();
    let shown = &rest[..char_boundary(rest, CONTEXT.min(rest.len()))];
    let (token, after) = shown.split_at(Lexer::token_len(shown));
    excerpt += &token.to_str_lossy();
    let end = excerpt.len();
    excerpt += &after.to_str_lossy();
    if shown.len() < rest.len() {
        excerpt += "...";
    }

    let mut snippet =
        Snippet::source(excerpt).line_start(line as usize).annotation(AnnotationKind::Primary.span(start..end));
    let mut group = Group::with_title(Level::ERROR.primary_title(message));
    let mut groups = Vec::new();
    if cut == 0 {
        snippet = snippet.path(source.name());
    } else {
        // The excerpt would miscount the column, so the place goes above it.
        groups.push(group.element(Origin::path(source.name()).line(line as usize).char_column(column as usize)));
        group = Group::with_level(Level::ERROR);
    }
    groups.push(group.element(snippet).elements(help.map(|help| Level::HELP.message(help))));
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(4 * CONTEXT).render(&groups)
}

/// Puts a name or token in backticks, for a message.
pub(crate) fn quote(text: &[u8]) -> String {
    let shown = &text[..char_boundary(text, LONGEST_NAME.min(text.len()))];
    format!("`{}{}`", shown.as_bstr(), if shown.len() < text.len() { "..." } else { "" })
}
