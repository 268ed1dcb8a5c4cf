//! A compiled pattern, and the cache of those that were used lately.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use larkspur::{Context, Result};
use memchr::memmem::Finder;

use super::compile::{Op, Program, compile};
use super::flags::Flags;
use super::parse::{Assertion, parse};
use super::scan::Dfas;
use crate::text::Text;

/// The cache is emptied when its patterns come to more than this.
const CACHE_BYTES: usize = 4 << 20;

/// A pattern may compile to this much before its size counts steps. Most are smaller, and mostly in the cache.
const FREE_BYTES: usize = 64 << 10;

/// What a pattern's DFAs may each take, beyond the size of its program.
const DFA_ALLOWANCE: usize = 8 << 10;

pub(super) struct Regex {
    pub(super) source: Box<[u8]>,
    /// The flags that it was compiled with.
    pub(super) given_flags: Flags,
    /// The given flags, and those that the pattern sets.
    pub(super) flags: Flags,
    pub(super) names: HashMap<Box<str>, u32>,
    pub(super) program: Program,
    pub(super) start: Start,
    /// About how many bytes it takes.
    pub(super) memory: usize,
    /// Made when a long search first needs them.
    dfas: OnceLock<Option<Box<Dfas>>>,
}

/// What is known of where a match starts.
pub(super) enum Start {
    OfText,
    AtLiteral(Box<Finder<'static>>),
    /// At one of these bytes, or at the end of the text.
    AtByte(Box<[bool; 256]>),
}

impl Start {
    fn of(program: &Program) -> Self {
        let entry = &program.instrs[program.entry as usize];
        let mut path = std::iter::successors(Some(entry), |instr| Some(&program.instrs[instr.next as usize]));
        let decides = |op: &Op| {
            !matches!(op, Op::OpenGroup(_) | Op::Assert(Assertion::WordBoundary { .. } | Assertion::LineStart))
        };
        match path.find(|instr| decides(&instr.op)).map(|instr| &instr.op) {
            Some(Op::Assert(Assertion::Start)) => Start::OfText,
            Some(Op::Literal(bytes)) => Start::AtLiteral(Box::new(Finder::new(bytes).into_owned())),
            _ => Start::AtByte(Box::new(std::array::from_fn(|byte| entry.starts.has(byte as u8)))),
        }
    }

    /// The first position from `from` on at which a match could start, or else the end of the text.
    #[inline(always)]
    pub(super) fn next_candidate(&self, text: &[u8], from: usize) -> usize {
        let offset = match self {
            Start::OfText => Some(0),
            Start::AtLiteral(finder) => finder.find(&text[from..]),
            Start::AtByte(bytes) => text[from..].iter().position(|&byte| bytes[usize::from(byte)]),
        };
        offset.map_or(text.len(), |offset| from + offset)
    }
}

/// Patterns by a hash of their text and flags. Each OS thread has its own, so that no lock is needed.
#[derive(Default)]
struct Cache {
    patterns: HashMap<u64, Arc<Regex>>,
    memory: usize,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

impl Regex {
    /// The compiled form of a pattern. It counts the same steps whether or not that is in the cache.
    pub(super) fn of(cx: Context<'_>, pattern: Text<'_>, flags: Flags) -> Result<Arc<Self>> {
        cx.charge_bytes(pattern.bytes.len())?;
        let regex = Self::cached(cx, pattern, flags)?;
        cx.charge_bytes(regex.memory.saturating_sub(FREE_BYTES)).map(|()| regex)
    }

    /// The compiled form of a pattern, from the cache if it is there. It counts no steps.
    pub(super) fn cached(cx: Context<'_>, pattern: Text<'_>, flags: Flags) -> Result<Arc<Self>> {
        let key = (pattern.bytes, pattern.kind, flags);
        let look_up = |cache: &RefCell<Cache>| {
            let patterns = &cache.borrow().patterns;
            let found = patterns.get(&patterns.hasher().hash_one(key));
            found.filter(|it| (&*it.source, it.program.kind, it.given_flags) == key).cloned()
        };
        if let Ok(Some(known)) = CACHE.try_with(look_up) {
            return Ok(known);
        }
        let regex = Arc::new(Self::compile(cx, pattern, flags)?);
        _ = CACHE.try_with(|cache| {
            let cache = &mut *cache.borrow_mut();
            if cache.memory > CACHE_BYTES {
                *cache = Cache::default();
            }
            cache.memory += regex.memory;
            cache.patterns.insert(cache.patterns.hasher().hash_one(key), regex.clone());
        });
        Ok(regex)
    }

    #[cold]
    fn compile(cx: Context<'_>, pattern: Text<'_>, given_flags: Flags) -> Result<Self> {
        let mut tree = parse(cx, pattern.bytes, pattern.kind, given_flags)?;
        let program = compile(cx, &mut tree, pattern.kind)?;
        Ok(Regex {
            source: pattern.bytes.into(),
            given_flags,
            flags: tree.flags,
            names: tree.names,
            start: Start::of(&program),
            program,
            memory: size_of::<Self>() + size_of::<Finder<'_>>() + tree.size.0,
            dfas: OnceLock::new(),
        })
    }

    /// The DFAs, unless the pattern is too large for them, or starts with a literal, which is quicker to look for.
    pub(super) fn dfas(&self, cx: Context<'_>) -> Result<Option<&Dfas>> {
        const LARGEST_PATTERN: usize = 1 << 20;
        if self.dfas.get().is_none() && self.memory <= LARGEST_PATTERN && matches!(self.start, Start::AtByte(_)) {
            let tree = parse(cx, &self.source, self.program.kind, self.given_flags)?;
            self.dfas.get_or_init(|| Dfas::new(&tree, self.program.kind, self.memory + DFA_ALLOWANCE).map(Box::new));
        }
        Ok(self.dfas.get().and_then(Option::as_deref))
    }

    /// The named groups and their numbers, in the order of the pattern.
    pub(super) fn named_groups(&self, cx: Context<'_>) -> Result<Vec<(&str, u32)>> {
        cx.charge(self.names.len())?;
        let mut groups: Vec<_> = self.names.iter().map(|(name, &number)| (&**name, number)).collect();
        groups.sort_unstable_by_key(|&(_, number)| number);
        Ok(groups)
    }
}
