//! Names and string literals as small integers, so that each is hashed once.

use std::hash::{BuildHasher, Hasher};

use cranelift_entity::{PrimaryMap, entity_impl};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A name, or the contents of a literal. Within a file, equal texts have the same symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

entity_impl!(Symbol);

/// The text of each [`Symbol`] of one file.
#[derive(Debug, Default)]
pub struct Symbols<'a> {
    texts: PrimaryMap<Symbol, &'a [u8]>,
    /// Each symbol with the low half of its hash, so that neither growing nor a near miss reads any text.
    table: HashTable<(Symbol, u32)>,
    hasher: RandomState,
}

impl<'a> Symbols<'a> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            texts: PrimaryMap::with_capacity(capacity),
            table: HashTable::with_capacity(capacity),
            ..Self::default()
        }
    }

    /// The symbol for a text, which is new if the text is.
    #[inline(always)]
    pub fn intern(&mut self, text: &'a [u8]) -> Symbol {
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text);
        let hash = hasher.finish() as u32;
        let is_text = |&(symbol, other): &(Symbol, u32)| other == hash && self.texts[symbol] == text;
        if let Some(&(symbol, _)) = self.table.find(spread(hash), is_text) {
            return symbol;
        }
        let symbol = self.texts.push(text);
        self.table.insert_unique(spread(hash), (symbol, hash), |&(_, hash)| spread(hash));
        symbol
    }

    /// A symbol's text.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &'a [u8] {
        self.texts[symbol]
    }

    /// The text of a symbol that is an identifier, and so is UTF-8.
    #[inline]
    pub fn name(&self, symbol: Symbol) -> &'a str {
        str::from_utf8(self.texts[symbol]).expect("an identifier is UTF-8")
    }

    /// How many symbols there are.
    pub fn count(&self) -> usize {
        self.texts.len()
    }
}
