//! Finds where the next match may start in a long text, with the lazy DFAs of `regex-automata`.
//!
//! A DFA reads each byte once, however complex the pattern. The ones here are of a looser pattern, which has no groups
//! or word boundaries, and tells no two non-ASCII characters apart in a class. That keeps them small, and they still
//! never pass over a match.

use larkspur::{Context, Result};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{self, ClassBytes, ClassBytesRange, Hir, Look};

use super::compile::encode;
use super::parse::{Assertion, Node, Tree, UNBOUNDED};
use crate::text::TextKind;

/// The library compiles by recursion, so deeper patterns do without it.
const MAX_DEPTH: usize = 8;

/// The memory for the states of each DFA. One that fills it a few times is abandoned.
const CACHE_BYTES: usize = 256 << 10;
const MAX_CACHE_CLEARS: usize = 3;

/// How many bytes are read between two looks at the limits.
const CHUNK: usize = 16 << 10;

pub(super) struct Dfas {
    /// Finds the end of the first match.
    forward: DFA,
    /// Finds the earliest start of a match with that end.
    backward: DFA,
}

impl Dfas {
    /// The DFAs for a pattern, unless each would need more than `max_bytes` before it has any states.
    pub(super) fn new(tree: &Tree, kind: TextKind, max_bytes: usize) -> Option<Self> {
        let pattern = (tree.depth <= MAX_DEPTH).then(|| loosen(&tree.root, kind))?;
        let build = |reverse, match_kind| {
            let nfa = thompson::Config::new().reverse(reverse).utf8(false).which_captures(WhichCaptures::None);
            let nfa = thompson::Compiler::new().configure(nfa.nfa_size_limit(Some(max_bytes))).build_from_hir(&pattern);
            let dfa = DFA::config().match_kind(match_kind).cache_capacity(CACHE_BYTES);
            DFA::builder()
                .configure(dfa.minimum_cache_clear_count(Some(MAX_CACHE_CLEARS)))
                .build_from_nfa(nfa.ok()?)
                .ok()
        };
        Some(Dfas { forward: build(false, MatchKind::LeftmostFirst)?, backward: build(true, MatchKind::All)? })
    }
}

/// A pattern that matches wherever `node` does.
fn loosen(node: &Node, kind: TextKind) -> Hir {
    let class = |ranges: &mut dyn Iterator<Item = (u8, u8)>| {
        Hir::class(hir::Class::Bytes(ClassBytes::new(ranges.map(|(first, last)| ClassBytesRange::new(first, last)))))
    };
    let repeat = |body, min, max, greedy| Hir::repetition(hir::Repetition { min, max, greedy, sub: Box::new(body) });
    match node {
        Node::Char(character) => Hir::literal(Vec::from_iter(encode(*character, kind))),
        Node::Class(members) => {
            let narrow = class(&mut (0..=u8::MAX).filter(|&byte| members.bytes[usize::from(byte)]).map(|it| (it, it)));
            if members.wide.is_empty() {
                return narrow;
            }
            let continuation = repeat(class(&mut [(0x80, 0xbf)].into_iter()), 0, None, true);
            Hir::alternation(vec![narrow, Hir::concat(vec![class(&mut [(0x80, 0xff)].into_iter()), continuation])])
        }
        Node::Assert(Assertion::Start | Assertion::LineStart) => Hir::look(Look::StartLF),
        Node::Assert(Assertion::End | Assertion::LastLineEnd | Assertion::LineEnd) => Hir::look(Look::EndLF),
        Node::Assert(Assertion::WordBoundary { .. }) => Hir::empty(),
        Node::Group(_, body) => loosen(body, kind),
        Node::Sequence(items) => Hir::concat(items.iter().map(|item| loosen(item, kind)).collect()),
        Node::Alternatives(branches) => Hir::alternation(branches.iter().map(|item| loosen(item, kind)).collect()),
        Node::Repeat(body, it) => {
            repeat(loosen(body, kind), it.min, (it.max != UNBOUNDED).then_some(it.max), it.greedy)
        }
    }
}

/// What a scan found.
pub(super) enum Scan {
    /// No match starts before `start`. The scan read the text up to `read`.
    Candidate {
        start: usize,
        read: usize,
    },
    NoMatch,
    /// The pattern has too many states for a DFA to pay.
    GaveUp,
}

/// The DFAs at work on one text. It starts with no states, so that a script's steps do not depend on earlier searches.
pub(super) struct Scanner<'r> {
    dfas: &'r Dfas,
    forward: Cache,
    backward: Cache,
}

impl<'r> Scanner<'r> {
    pub(super) fn new(dfas: &'r Dfas) -> Self {
        Scanner { dfas, forward: dfas.forward.create_cache(), backward: dfas.backward.create_cache() }
    }

    pub(super) fn scan(&mut self, cx: Context<'_>, text: &[u8], from: usize) -> Result<Scan> {
        // The library's own loop cannot be interrupted, and does not say how far it has read.
        let (dfa, cache) = (&self.dfas.forward, &mut self.forward);
        let Ok(mut state) = dfa.start_state_forward(cache, &Input::new(text).range(from..)) else {
            return Ok(Scan::GaveUp);
        };
        let (mut read, mut end) = (from, None);
        while read < text.len() && !state.is_dead() {
            let chunk_start = read;
            for &byte in &text[read..text.len().min(read + CHUNK)] {
                let Ok(next) = dfa.next_state(cache, state, byte) else { return Ok(Scan::GaveUp) };
                state = next;
                if state.is_tagged() {
                    if state.is_dead() {
                        break;
                    }
                    // A DFA reports a match one byte late.
                    end = if state.is_match() { Some(read) } else { end };
                }
                read += 1;
            }
            cx.charge_bytes(read - chunk_start)?;
        }
        if !state.is_dead() {
            let Ok(last) = dfa.next_eoi_state(cache, state) else { return Ok(Scan::GaveUp) };
            end = if last.is_match() { Some(text.len()) } else { end };
        }
        let Some(end) = end else { return Ok(Scan::NoMatch) };
        let span = Input::new(text).range(from..end).anchored(Anchored::Yes);
        Ok(match self.dfas.backward.try_search_rev(&mut self.backward, &span) {
            Ok(Some(start)) => Scan::Candidate { start: start.offset(), read },
            _ => Scan::GaveUp,
        })
    }
}
