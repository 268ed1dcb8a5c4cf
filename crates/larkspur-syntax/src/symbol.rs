//! Names and string literals as small integers, so that each is hashed once.

use std::hash::{BuildHasher, Hasher};

use cranelift_entity::{PrimaryMap, entity_impl};
use foldhash::fast::RandomState;

/// A name, or the contents of a literal. Within a file, equal texts have the same symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

entity_impl!(Symbol);

/// The text of each [`Symbol`] of one file.
#[derive(Debug)]
pub struct Symbols<'a> {
    entries: PrimaryMap<Symbol, (Key, &'a [u8])>,
    /// An open-addressed table, at most half full, whose size is a power of two. A slot is 0, or a symbol plus 1.
    slots: Vec<u32>,
    hasher: RandomState,
}

/// What the table compares to find a text.
///
/// A text of up to 15 bytes is its own key: its bytes, padded with zeros, then its length in the last byte. So two
/// word comparisons find it. A longer text's key is its hash, then a word of ones, and its bytes are compared too.
type Key = [u64; 2];

/// The key of a text of up to 15 bytes.
#[derive(Clone, Copy)]
pub(crate) struct ShortText(Key);

impl ShortText {
    /// Takes the first `len` bytes of `rest`, if they fit. It is quickest when more text follows them.
    #[inline(always)]
    pub fn new(rest: &[u8], len: usize) -> Option<Self> {
        static MASKS: [u128; 16] = {
            let (mut masks, mut len) = ([0; 16], 0);
            while len < 16 {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        let mask = MASKS.get(len)?;
        let packed = mask & rest.first_chunk().map_or_else(|| pack(rest), |&bytes| u128::from_le_bytes(bytes));
        Some(Self([packed as u64, (packed >> 64) as u64 | (len as u64) << 56]))
    }

    /// The first eight bytes, as a little-endian number.
    #[inline(always)]
    pub fn head(self) -> u64 {
        self.0[0]
    }
}

#[cold]
#[inline(never)]
fn pack(text: &[u8]) -> u128 {
    text.iter().rfold(0, |packed, &byte| packed << 8 | u128::from(byte))
}

impl<'a> Symbols<'a> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            entries: PrimaryMap::with_capacity(capacity),
            slots: vec![0; (capacity * 4).max(256).next_power_of_two()],
            hasher: RandomState::default(),
        }
    }

    /// The symbol for a text, which is new if the text is.
    pub fn intern(&mut self, text: &'a [u8]) -> Symbol {
        self.intern_prefix(text, text.len())
    }

    /// The symbol for the first `len` bytes of `rest`.
    #[inline(always)]
    pub(crate) fn intern_prefix(&mut self, rest: &'a [u8], len: usize) -> Symbol {
        match ShortText::new(rest, len) {
            Some(short) => self.intern_short(&rest[..len], short),
            None => self.intern_long(&rest[..len]),
        }
    }

    /// The symbol for a text whose key is known.
    #[inline(always)]
    pub(crate) fn intern_short(&mut self, text: &'a [u8], ShortText(key): ShortText) -> Symbol {
        self.find_or_add(key, text, |_| true)
    }

    /// The symbol for a text that is no [`ShortText`].
    #[inline(never)]
    pub(crate) fn intern_long(&mut self, text: &'a [u8]) -> Symbol {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text);
        self.find_or_add([hasher.finish(), u64::MAX], text, |other| other == text)
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: Key, text: &'a [u8], is_text: impl Fn(&[u8]) -> bool) -> Symbol {
        let slot = self.probe(key, |(other, other_text)| other == key && is_text(other_text));
        if let Some(known) = self.slots[slot].checked_sub(1) {
            return Symbol(known);
        }
        let symbol = self.entries.push((key, text));
        self.slots[slot] = symbol.0 + 1;
        if self.entries.len() * 2 > self.slots.len() {
            self.grow();
        }
        symbol
    }

    /// The slot of the entry that `is_match` accepts, or else the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, [low, high]: Key, is_match: impl Fn((Key, &[u8])) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = self.hasher.hash_one((low, high)) as usize & mask;
        while self.slots[slot].checked_sub(1).is_some_and(|other| !is_match(self.entries[Symbol(other)])) {
            slot = (slot + 1) & mask;
        }
        slot
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        self.slots = vec![0; self.slots.len() * 4];
        for (symbol, &(key, _)) in &self.entries {
            let slot = self.probe(key, |_| false);
            self.slots[slot] = symbol.0 + 1;
        }
    }

    /// A symbol's text.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &'a [u8] {
        self.entries[symbol].1
    }

    /// The text of a symbol that is an identifier, and so is UTF-8.
    #[inline]
    pub fn name(&self, symbol: Symbol) -> &'a str {
        str::from_utf8(self.bytes(symbol)).expect("an identifier is UTF-8")
    }

    /// The text of every symbol.
    pub fn texts(&self) -> impl Iterator<Item = &'a [u8]> {
        self.entries.values().map(|&(_, text)| text)
    }

    /// The bytes that the table takes, without the texts, which it borrows.
    pub fn memory(&self) -> usize {
        self.entries.len() * size_of::<(Key, &[u8])>() + size_of_val(&*self.slots)
    }

    /// How many symbols there are.
    pub fn count(&self) -> usize {
        self.entries.len()
    }
}
