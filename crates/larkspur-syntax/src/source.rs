//! A file's text, and positions in it.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use memchr::memchr_iter;

/// The size of the largest file that may be parsed: 256 MiB.
pub const MAX_SOURCE_BYTES: usize = 256 << 20;

/// A place in a [`Source`], as the number of bytes before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos(pub u32);

/// The distance between [`Mark`]s, in bytes. Finding a line or column reads at most about this much text.
const BLOCK: usize = 256;

/// The name and text of one file. The text need not be UTF-8.
pub struct Source {
    name: String,
    path: Option<PathBuf>,
    text: Vec<u8>,
    /// Made when a line or column is first asked for. They take a twentieth of the text's size, whatever it holds.
    marks: OnceLock<Vec<Mark>>,
    _companion: Option<Box<dyn Any + Send + Sync>>,
}

// Nothing reads the companion, so a panic cannot expose it half changed.
impl UnwindSafe for Source {}
impl RefUnwindSafe for Source {}

/// The first character boundary in a block of the text, and what comes before it.
#[derive(Clone, Copy, Default)]
struct Mark {
    offset: u32,
    characters: u32,
    line_ends: u32,
}

impl Source {
    /// Takes a file's name, as messages should show it, and its contents.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), path: None, text: text.into(), marks: OnceLock::new(), _companion: None }
    }

    /// Says where the file is, if its name is not a path from the working directory.
    pub fn with_path(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Keeps `companion` until the text is freed. A memory budget uses this to learn when the bytes come back.
    pub fn keeping(self, companion: impl Any + Send + Sync) -> Self {
        Self { _companion: Some(Box::new(companion)), ..self }
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where a tool can find the file: the path that it was given, or else its name. A name in angle brackets, such
    /// as `<stdin>`, stands for text that is in no file.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref().or((!self.name.starts_with('<')).then_some(self.name.as_ref()))
    }

    /// The file's contents.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The line of a position, counted from 1.
    pub fn line(&self, pos: Pos) -> u32 {
        let (mark, since) = self.mark_before(pos.0 as usize);
        mark.line_ends + memchr_iter(b'\n', since).count() as u32 + 1
    }

    /// The line and column of a position, counted from 1. Columns count characters.
    pub fn line_column(&self, pos: Pos) -> (u32, u32) {
        let line = self.line(pos);
        let start = self.line_start(line);
        let mut end = (pos.0 as usize).clamp(start, self.text.len());
        // CR LF is one line end.
        end -= usize::from(end > start && self.text[end - 1..].starts_with(b"\r\n"));
        let before = match end - start {
            ..BLOCK => count_characters(&self.text[start..end]),
            _ => self.characters_before(end) - self.characters_before(start),
        };
        (line, before + 1)
    }

    /// The text of a line, counted from 1, without its line end. It is empty if there is no such line.
    pub fn line_text(&self, line: u32) -> &[u8] {
        let text = self.text.get(self.line_start(line)..self.line_start(line.wrapping_add(1))).unwrap_or_default();
        text.strip_suffix(b"\n").map_or(text, |text| text.strip_suffix(b"\r").unwrap_or(text))
    }

    /// The offset at which the code starts, after any byte-order mark.
    pub(crate) fn start(&self) -> usize {
        self.text.strip_prefix("\u{feff}".as_bytes()).map_or(0, |rest| self.text.len() - rest.len())
    }

    /// The offset at which a line starts, or the text's length if there is no such line.
    pub(crate) fn line_start(&self, line: u32) -> usize {
        let line_ends = match line {
            0 => return self.text.len(),
            1 => return self.start(),
            _ => line - 1,
        };
        let marks = self.marks();
        let mark = marks[marks.partition_point(|mark| mark.line_ends < line_ends) - 1];
        let mut ends = memchr_iter(b'\n', &self.text[mark.offset as usize..]);
        ends.nth((line_ends - mark.line_ends - 1) as usize)
            .map_or(self.text.len(), |end| mark.offset as usize + end + 1)
    }

    fn characters_before(&self, offset: usize) -> u32 {
        let (mark, since) = self.mark_before(offset);
        mark.characters + count_characters(since)
    }

    /// The last mark that is not after `offset`, and the text between the two.
    fn mark_before(&self, offset: usize) -> (Mark, &[u8]) {
        let (marks, offset) = (self.marks(), offset.min(self.text.len()));
        let block = (offset / BLOCK).min(marks.len() - 1);
        let mark = marks[block - usize::from(marks[block].offset as usize > offset)];
        (mark, &self.text[mark.offset as usize..offset])
    }

    /// The marks are made outside the lock, because a profiler may ask for a line from inside the allocator.
    fn marks(&self) -> &[Mark] {
        self.marks.get().unwrap_or_else(|| {
            let marks = self.make_marks();
            self.marks.get_or_init(|| marks)
        })
    }

    fn make_marks(&self) -> Vec<Mark> {
        let mut marks = Vec::with_capacity(self.text.len().min(MAX_SOURCE_BYTES) / BLOCK + 1);
        let mut mark = Mark::default();
        marks.push(mark);
        for block in (BLOCK..self.text.len().min(MAX_SOURCE_BYTES)).step_by(BLOCK) {
            let offset = char_boundary(&self.text, block);
            let passed = &self.text[mark.offset as usize..offset];
            mark.offset = offset as u32;
            mark.characters += count_characters(passed);
            mark.line_ends += memchr_iter(b'\n', passed).count() as u32;
            marks.push(mark);
        }
        marks
    }
}

/// Moves an offset forward, out of the middle of a character.
pub(crate) fn char_boundary(text: &[u8], offset: usize) -> usize {
    offset + text[offset..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()
}

fn count_characters(text: &[u8]) -> u32 {
    (if text.is_ascii() { text.len() } else { text.chars().count() }) as u32
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("len", &self.text.len()).finish()
    }
}
