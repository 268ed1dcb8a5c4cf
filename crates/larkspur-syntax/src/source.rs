//! A file's text, and positions in it.

use std::fmt;
use std::sync::OnceLock;

use bstr::ByteSlice;

/// A byte offset into a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos(pub u32);

/// Characters are counted ahead in blocks of this many bytes, so that a column on a huge line is cheap.
const BLOCK: usize = 1024;

/// The name and text of one file. The text need not be UTF-8.
pub struct Source {
    name: String,
    text: Vec<u8>,
    index: OnceLock<Index>,
}

struct Index {
    line_starts: Vec<u32>,
    /// The first character boundary in each block, and the number of characters before it.
    marks: Vec<(usize, usize)>,
}

impl Source {
    /// Takes a file's name, as messages should show it, and its contents.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), text: text.into(), index: OnceLock::new() }
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's contents.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The line of a position, counted from 1.
    pub fn line(&self, pos: Pos) -> u32 {
        self.index().line_starts.partition_point(|&start| start <= pos.0).max(1) as u32
    }

    /// The line and column of a position, counted from 1. Columns count characters.
    pub fn line_column(&self, pos: Pos) -> (u32, u32) {
        let line = self.line(pos);
        let start = self.line_start(line);
        let mut end = (pos.0 as usize).clamp(start, self.text.len());
        // CR LF is one line end.
        end -= usize::from(end > start && self.text[end - 1..].starts_with(b"\r\n"));
        let before = match end - start {
            ..BLOCK => self.text[start..end].chars().count(),
            _ => self.characters_before(end) - self.characters_before(start),
        };
        (line, before as u32 + 1)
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

    pub(crate) fn line_start(&self, line: u32) -> usize {
        self.index().line_starts.get(line.wrapping_sub(1) as usize).map_or(self.text.len(), |&start| start as usize)
    }

    fn characters_before(&self, offset: usize) -> usize {
        let marks = &self.index().marks;
        let (mark, count) = marks[marks.partition_point(|&(mark, _)| mark <= offset) - 1];
        count + self.text[mark..offset].chars().count()
    }

    /// Built outside the lock, because a profiler may ask for a line from inside the allocator.
    fn index(&self) -> &Index {
        self.index.get().unwrap_or_else(|| {
            let index = self.build_index();
            self.index.get_or_init(|| index)
        })
    }

    fn build_index(&self) -> Index {
        let ends = memchr::memchr_iter(b'\n', &self.text).map_while(|end| u32::try_from(end + 1).ok());
        let line_starts = std::iter::once(self.start() as u32).chain(ends).collect();
        let (mut mark, mut count) = (0, 0);
        let mut marks = vec![(mark, count)];
        while mark + BLOCK + 3 < self.text.len() {
            let is_continuation = |&offset: &usize| self.text[offset] & 0xc0 == 0x80;
            let next = mark + BLOCK + (mark + BLOCK..).take(3).take_while(is_continuation).count();
            let block = &self.text[mark..next];
            count += if block.is_ascii() { block.len() } else { block.chars().count() };
            mark = next;
            marks.push((mark, count));
        }
        Index { line_starts, marks }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("len", &self.text.len()).finish()
    }
}
