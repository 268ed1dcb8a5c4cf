//! Runs a program at one position of a text, trying its choices in Python's order.
//!
//! Plain backtracking can take exponential time. But without backreferences, whether the rest of a pattern matches
//! depends only on the instruction and the position. So this marks each such pair at which paths join, and fails at once
//! if it comes there again. The marks are kept from one starting position and one match to the next, so all the work
//! on a text is bounded by its length times the program's size.
//!
//! The matchers of `regex-automata` are not used for this part. They cannot be interrupted, find all matches in
//! quadratic time at worst, and differ from Python on `$`, on empty matches and on empty turns of a loop.

use std::cell::Cell;

use larkspur::{Context, Result};

use super::class::{Class, is_inside_character, is_word_boundary};
use super::compile::{Op, Pc, Program};
use super::parse::Assertion;
use crate::text::{TextKind, out_of_memory};

/// The value of a register that has not been set.
pub(super) const UNSET: u32 = u32::MAX;

/// Work is counted in instructions, or bytes compared. This much is a step.
const WORK_PER_STEP: usize = 16;
/// How much work is done between two looks at the limits.
const WORK_PER_CHECK: usize = 4096;

/// The most memory for one search, if the thread has no lower limit.
const MAX_SCRATCH: usize = 1 << 30;
/// Larger buffers are not kept for the next search.
const MAX_KEPT_SCRATCH: usize = 64 << 10;

/// The positions whose marks share a word.
const BLOCK: usize = 64;

/// Where a match has to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchor {
    None,
    Start,
    Both,
}

/// What to do when the path that is being tried fails.
enum Retry {
    /// Go on from `pc` at each position from `last` down to `first`.
    Resume {
        pc: Pc,
        first: u32,
        last: u32,
    },
    Restore {
        register: u32,
        value: u32,
    },
}

#[derive(Default)]
struct Scratch {
    /// The start and end of each group. Then the group that closed last, the position at which a turn last started,
    /// and how many of the turns under way started there.
    registers: Vec<u32>,
    retries: Vec<Retry>,
    /// For each block of positions from `first_block` on, a word for each of the program's marks.
    marks: Vec<u64>,
}

impl Scratch {
    fn memory(&self) -> usize {
        size_of_val(&*self.registers) + size_of_val(&*self.retries) + size_of_val(&*self.marks)
    }
}

thread_local! {
    static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// The state of matching one program against one text.
pub(super) struct Matcher<'a, 'p> {
    cx: Context<'a>,
    program: &'p Program,
    text: &'a [u8],
    scratch: Box<Scratch>,
    first_block: usize,
    /// Whether a register has been set with no [`Retry::Restore`] to undo that.
    has_set_for_good: bool,
    /// The work that has not been charged yet.
    work: usize,
}

impl<'a, 'p> Matcher<'a, 'p> {
    #[inline(always)]
    pub(super) fn new(cx: Context<'a>, program: &'p Program, text: &'a [u8]) -> Self {
        let mut scratch = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        scratch.marks.clear();
        scratch.retries.clear();
        scratch.registers.clear();
        scratch.registers.resize(2 * program.groups + 3, UNSET);
        Matcher { cx, program, text, scratch, first_block: 0, has_set_for_good: false, work: program.groups }
    }

    /// Charges the last of the work, and keeps the buffers for the next matcher.
    #[inline(always)]
    pub(super) fn finish(self) -> Result<()> {
        let Scratch { registers, retries, marks } = &*self.scratch;
        if registers.capacity().max(retries.capacity()).max(marks.capacity()) * size_of::<Retry>() <= MAX_KEPT_SCRATCH {
            _ = SPARE.try_with(|spare| spare.set(Some(self.scratch)));
        }
        self.cx.charge(self.work / WORK_PER_STEP)
    }

    /// After a match, the start and end of each group, then the number of the group that closed last.
    #[inline]
    pub(super) fn captures(&self) -> &[u32] {
        &self.scratch.registers[..=2 * self.program.groups]
    }

    /// Prepares for another match, after one that ended at `end`.
    pub(super) fn reset(&mut self, end: usize) {
        self.scratch.retries.clear();
        self.scratch.registers.fill(UNSET);
        // The marks beyond the end record failures, and still hold. Those at the end may be of the path that matched.
        let block = self.scratch.marks.iter_mut().skip((end / BLOCK - self.first_block) * self.program.marks);
        block.take(self.program.marks).for_each(|word| *word &= !(1 << (end % BLOCK)));
        self.work += self.program.groups + self.program.marks / 4;
    }

    #[inline(always)]
    pub(super) fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work < WORK_PER_CHECK { Ok(()) } else { self.check_limits() }
    }

    #[cold]
    #[inline(never)]
    fn check_limits(&mut self) -> Result<()> {
        self.cx.charge(std::mem::take(&mut self.work) / WORK_PER_STEP)?;
        let memory = self.scratch.memory();
        if memory > MAX_SCRATCH { Err(out_of_memory()) } else { self.cx.check_memory(memory) }
    }

    /// Whether a position may start or end a match.
    #[inline(always)]
    pub(super) fn is_boundary(&self, pos: usize) -> bool {
        !is_inside_character(self.text, pos) || self.program.kind == TextKind::Bytes
    }

    /// Tries to match at `start`, which is never before that of an earlier call. The match must end at `min_end` or later.
    #[inline(never)]
    pub(super) fn matches_at(&mut self, start: usize, min_end: usize) -> Result<bool> {
        if start / BLOCK != self.first_block {
            self.drop_marks_before(start / BLOCK);
        }
        let (text, instrs) = (self.text, &*self.program.instrs);
        let last_group = 2 * self.program.groups;
        let (turn_start, empty_turns) = (last_group + 1, last_group + 2);
        let (mut pc, mut pos) = (self.program.entry, start);
        loop {
            self.spend(1)?;
            let instr = &instrs[pc as usize];
            pc = instr.next;
            let goes_on = match instr.op {
                Op::Literal(ref bytes) => {
                    let same = bytes.iter().zip(&text[pos..]).take_while(|(a, b)| a == b).count();
                    (pos, self.work) = (pos + same, self.work + same);
                    same == bytes.len()
                }
                Op::Class(ref class) => class.len_at(text, pos).map(|len| pos += len).is_some(),
                Op::Run { ref class, min, max } => {
                    let (first, found) = self.run(class, pos, min);
                    pos = if found == min { self.run(class, first, max - min).0 } else { first };
                    found == min && self.fall_back_to(pc, first, pos)
                }
                Op::Star { ref class, mark, may_give_back } => match self.star(class, mark as usize, pos)? {
                    Some(last) => {
                        let first = std::mem::replace(&mut pos, last);
                        !may_give_back || self.fall_back_to(pc, first, last)
                    }
                    None => false,
                },
                Op::Assert(assertion) => holds(assertion, text, pos),
                Op::Split { otherwise } => {
                    if !instrs[pc as usize].starts.admit(text, pos) {
                        pc = otherwise;
                    } else if instrs[otherwise as usize].starts.admit(text, pos) {
                        self.scratch.retries.push(Retry::Resume { pc: otherwise, first: pos as u32, last: pos as u32 });
                    }
                    true
                }
                Op::Visit { mark, counts_empty_turns } => {
                    let count = if counts_empty_turns { self.empty_turns(pos) } else { 0 };
                    let (word, bit) = (self.marks((mark + count) as usize, pos), 1 << (pos % BLOCK));
                    std::mem::replace(word, *word | bit) & bit == 0
                }
                Op::OpenGroup(group) => self.set(2 * group as usize, pos as u32),
                Op::CloseGroup(group) => self.set(2 * group as usize + 1, pos as u32) & self.set(last_group, group),
                Op::StartTurn => self.set(empty_turns, self.empty_turns(pos) + 1) & self.set(turn_start, pos as u32),
                Op::EndTurn { exit } => match self.empty_turns(pos) {
                    0 => true,
                    count => {
                        pc = exit;
                        self.set(empty_turns, count - 1)
                    }
                },
                Op::Match if pos < min_end => false,
                Op::Match => {
                    self.scratch.registers[..2].copy_from_slice(&[start as u32, pos as u32]);
                    return Ok(true);
                }
            };
            if !goes_on {
                let Some(retry) = self.retry() else { break };
                (pc, pos) = retry;
            }
        }
        if std::mem::take(&mut self.has_set_for_good) {
            self.scratch.registers.fill(UNSET);
            self.work += self.program.groups / 4;
        }
        Ok(false)
    }

    /// Sets a register until the path fails. Like the other parts of an instruction, it says whether the path goes on.
    #[inline(always)]
    fn set(&mut self, register: usize, value: u32) -> bool {
        let value = std::mem::replace(&mut self.scratch.registers[register], value);
        // With no other path left, a failure ends the attempt, and that clears every register.
        if self.scratch.retries.is_empty() {
            self.has_set_for_good = true;
        } else {
            self.scratch.retries.push(Retry::Restore { register: register as u32, value });
        }
        true
    }

    /// How many of the turns under way started at `pos`, and so are still empty.
    #[inline(always)]
    fn empty_turns(&self, pos: usize) -> u32 {
        match self.scratch.registers[..] {
            [.., turn_start, count] if turn_start as usize == pos => count,
            _ => 0,
        }
    }

    /// After a greedy repeat that reached `last`, makes the positions back to `first` the ones to try next.
    #[inline(always)]
    fn fall_back_to(&mut self, pc: Pc, first: usize, last: usize) -> bool {
        if first < last {
            self.scratch.retries.push(Retry::Resume { pc, first: first as u32, last: last as u32 - 1 });
        }
        self.program.instrs[pc as usize].starts.admit(self.text, last)
    }

    /// Undoes the path that failed, and gives the instruction and position of the next one.
    #[inline(always)]
    fn retry(&mut self) -> Option<(Pc, usize)> {
        loop {
            match self.scratch.retries.pop()? {
                Retry::Restore { register, value } => self.scratch.registers[register as usize] = value,
                Retry::Resume { pc, first, last } => {
                    let starts = &self.program.instrs[pc as usize].starts;
                    let is_hopeful = |&pos: &usize| starts.admit(self.text, pos) && self.is_boundary(pos);
                    if let Some(pos) = (first as usize..last as usize + 1).rfind(is_hopeful) {
                        self.fall_back_to(pc, first as usize, pos);
                        return Some((pc, pos));
                    }
                }
            }
        }
    }

    /// Passes up to `most` members of a class, and gives the position after them and their number.
    #[inline(always)]
    fn run(&mut self, class: &Class, mut pos: usize, most: u32) -> (usize, u32) {
        let mut found = 0;
        while found < most
            && let Some(len) = class.len_at(self.text, pos)
        {
            (pos, found) = (pos + len, found + 1);
        }
        self.work += found as usize;
        (pos, found)
    }

    /// Passes members of a class, marking each position, and gives the last that was not marked already.
    #[inline(always)]
    fn star(&mut self, class: &Class, mark: usize, mut pos: usize) -> Result<Option<usize>> {
        let (text, mut last) = (self.text, None);
        loop {
            let (first, word) = (pos, self.marks(mark, pos));
            let unmarked = (*word >> (pos % BLOCK)).trailing_zeros() as usize;
            if unmarked == 0 {
                return Ok(last);
            }
            let stop = pos + unmarked.min(BLOCK - pos % BLOCK);
            // This loop is quicker, and leaves the next one only the characters of several bytes.
            let narrow = &text[pos..text.len().min(stop - 1)];
            pos += narrow.iter().position(|&byte| !class.bytes[usize::from(byte)]).unwrap_or(narrow.len());
            let beyond = loop {
                match class.len_at(text, pos) {
                    Some(len) if pos + len < stop => pos += len,
                    len => break len,
                }
            };
            *word |= u64::MAX >> (BLOCK - 1 - (pos - first)) << (first % BLOCK);
            last = Some(pos);
            self.spend((pos - first) / 2)?;
            let Some(len) = beyond else { return Ok(last) };
            pos += len;
        }
    }

    /// The word that has `mark` for the block of `pos`.
    #[inline(always)]
    fn marks(&mut self, mark: usize, pos: usize) -> &mut u64 {
        let block_start = (pos / BLOCK - self.first_block) * self.program.marks;
        if block_start + mark >= self.scratch.marks.len() {
            self.add_marks(block_start + self.program.marks);
        }
        self.scratch.marks.get_mut(block_start + mark).expect("the block has been added")
    }

    #[inline(never)]
    fn add_marks(&mut self, len: usize) {
        self.work += len - self.scratch.marks.len();
        self.scratch.marks.resize(len, 0);
    }

    /// No path goes back before its start. The marks are moved only once half of them are of no more use.
    #[inline(never)]
    fn drop_marks_before(&mut self, block: usize) {
        let (marks, useless) = (&mut self.scratch.marks, (block - self.first_block) * self.program.marks);
        if useless * 2 >= marks.len() {
            marks.drain(..useless.min(marks.len()));
            self.first_block = block;
        }
    }
}

#[inline(always)]
fn holds(assertion: Assertion, text: &[u8], pos: usize) -> bool {
    match assertion {
        Assertion::Start => pos == 0,
        Assertion::LineStart => pos == 0 || text[pos - 1] == b'\n',
        Assertion::End => pos == text.len(),
        Assertion::LastLineEnd => matches!(text[pos..], [] | [b'\n']),
        Assertion::LineEnd => matches!(text[pos..], [] | [b'\n', ..]),
        // In Python, not even `\B` matches an empty text.
        Assertion::WordBoundary { wanted, ascii } => !text.is_empty() && is_word_boundary(text, pos, ascii) == wanted,
    }
}
