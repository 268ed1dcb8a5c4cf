//! Which attributes a rule class or symbolic macro has.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::{FixedState, RandomState};

use super::label::Label;
use super::value::{AttributeType, AttributeValue};

/// The declaration of one attribute.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// The name. That of a private attribute starts with `_`, or in Bazel's own rules with `$` or `:`.
    pub name: Box<str>,
    /// The type.
    pub kind: AttributeType,
    /// The value when a call does not set it, unless [`default_source`](Self::default_source) supplies another.
    pub default: AttributeValue,
    /// Where the default comes from.
    pub default_source: DefaultSource,
    /// Whether every call must set it.
    pub mandatory: bool,
    /// Whether it may be a `select`.
    pub configurable: bool,
    /// The only values that it may be set to, or nothing if there is no such list.
    pub allowed_values: Vec<AttributeValue>,
    /// Whether `--notool_deps` passes over it. Mostly, what it names is then built to run during the build.
    pub is_tool: bool,
    /// The labels in the attributes of the aspects that are applied to what it names, each with that attribute's
    /// [`is_tool`](Self::is_tool).
    pub aspect_labels: Vec<(Label, bool)>,
    /// Whether a label may come twice in it.
    pub(crate) may_repeat: bool,
}

/// Where the value of an attribute comes from when a call does not set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultSource {
    /// The declaration.
    Declaration,
    /// The package's defaults or the target's other attributes, by a rule that is built into Bazel.
    Context,
    /// A Starlark function of the target's other attributes.
    Function,
    /// The build's options, which are not known while loading.
    Configuration,
}

impl Attribute {
    /// An optional attribute with the usual default of its type.
    pub(crate) fn new(name: &str, kind: AttributeType) -> Self {
        Self {
            name: name.into(),
            kind,
            default: kind.zero(),
            default_source: DefaultSource::Declaration,
            mandatory: false,
            configurable: !kind.is_output(),
            allowed_values: Vec::new(),
            is_tool: false,
            aspect_labels: Vec::new(),
            may_repeat: false,
        }
    }

    /// Whether a call may set it.
    pub fn is_public(&self) -> bool {
        is_public(self.name.as_bytes())
    }

    /// A label that its default has twice, if it is a list. Bazel finds that only when the default is used.
    pub(crate) fn repeated_default_label(&self) -> Option<&Label> {
        let (mut seen, mut repeated) = (BTreeSet::new(), None);
        self.default.for_each_label(&mut |label| repeated = repeated.or((!seen.insert(label)).then_some(label)));
        repeated.filter(|_| self.kind == AttributeType::LabelList)
    }

    /// About how many bytes it takes.
    pub(crate) fn size(&self) -> usize {
        let values = self.allowed_values.iter().chain([&self.default]);
        let labels = self.aspect_labels.iter().map(|it| size_of_val(it) + it.0.text_len());
        let values = values.map(|value| size_of::<AttributeValue>() + value.heap_size());
        size_of::<Self>() + self.name.len() + values.chain(labels).sum::<usize>()
    }
}

#[inline(always)]
fn is_public(name: &[u8]) -> bool {
    !matches!(name, [b'_' | b'$' | b':', ..])
}

/// The length of a name, and the bytes at both its ends. That is all of most names, so a keyword is found with
/// no call to compare text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Ends(usize, u64, u64);

impl Ends {
    #[inline(always)]
    fn of(name: &[u8]) -> Self {
        if let Some((&first, &last)) = name.first_chunk().zip(name.last_chunk()) {
            Ends(name.len(), u64::from_le_bytes(first), u64::from_le_bytes(last))
        } else if let Some((&first, &last)) = name.first_chunk().zip(name.last_chunk()) {
            Ends(name.len(), u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into())
        } else {
            Ends(name.len(), name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
        }
    }

    fn is_whole(self) -> bool {
        self.0 <= 16
    }

    /// A hash of all of the name. `seeds` are random.
    #[inline(always)]
    fn hash(self, name: &[u8], seeds: [u64; 2]) -> u64 {
        if !self.is_whole() {
            return FixedState::with_seed(seeds[0]).hash_one(name);
        }
        let product = u128::from(self.1 ^ seeds[0]) * u128::from(self.2 ^ seeds[1]);
        product as u64 ^ (product >> 64) as u64
    }
}

/// Attributes in the order of their declaration, which can be found by name. `name` itself is not among them.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    attributes: Vec<Arc<Attribute>>,
    /// The ends of each attribute's name.
    ends: Vec<Ends>,
    /// A hash table of positions, at most a quarter full, so that the first slot tried is nearly always the last.
    slots: Box<[u32]>,
    seeds: [u64; 2],
}

/// A free slot, which is beyond the end of any schema.
const FREE: u32 = u32::MAX;

impl Default for Schema {
    fn default() -> Self {
        let seeds = [0, 1].map(|number| RandomState::default().hash_one(number));
        Self { attributes: Vec::new(), ends: Vec::new(), slots: Box::new([FREE; 16]), seeds }
    }
}

impl Schema {
    pub fn attributes(&self) -> &[Arc<Attribute>] {
        &self.attributes
    }

    /// The position of the attribute with this name, or else the free slot where that would go.
    #[inline(always)]
    fn search(&self, name: &[u8]) -> Result<usize, usize> {
        let ends = Ends::of(name);
        let mut slot = (ends.hash(name, self.seeds) >> 32) as usize;
        loop {
            slot &= self.slots.len() - 1;
            let position = self.slots[slot] as usize;
            let known = self.ends.get(position).ok_or(slot)?;
            if *known == ends && (ends.is_whole() || self.attributes[position].name.as_bytes() == name) {
                return Ok(position);
            }
            slot += 1;
        }
    }

    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.search(name).ok()
    }

    /// The position of the attribute that a keyword of a call sets.
    #[inline(always)]
    pub fn position_for_call(&self, keyword: &[u8]) -> Option<usize> {
        match self.search(keyword) {
            Ok(position) => is_public(keyword).then_some(position),
            Err(_) if keyword == b"applicable_licenses" => self.position(b"package_metadata"),
            Err(_) => None,
        }
    }

    pub fn find(&self, name: &str) -> Option<&Arc<Attribute>> {
        self.position(name.as_bytes()).map(|position| &self.attributes[position])
    }

    /// Adds an attribute, or replaces the one of that name.
    pub fn declare(&mut self, attribute: Arc<Attribute>) {
        if let Some(position) = self.position(attribute.name.as_bytes()) {
            return self.attributes[position] = attribute;
        }
        self.ends.push(Ends::of(attribute.name.as_bytes()));
        self.attributes.push(attribute);
        let mut unplaced = self.attributes.len() - 1..self.attributes.len();
        if 4 * self.attributes.len() > self.slots.len() {
            (self.slots, unplaced.start) = (vec![FREE; 2 * self.slots.len()].into(), 0);
        }
        for position in unplaced {
            if let Err(slot) = self.search(self.attributes[position].name.as_bytes()) {
                self.slots[slot] = position as u32;
            }
        }
    }

    /// The names that a call may use.
    pub fn public_names(&self) -> impl Iterator<Item = &str> {
        self.attributes.iter().filter(|attribute| attribute.is_public()).map(|attribute| &*attribute.name)
    }
}

impl FromIterator<Arc<Attribute>> for Schema {
    fn from_iter<I: IntoIterator<Item = Arc<Attribute>>>(attributes: I) -> Self {
        let mut schema = Self::default();
        attributes.into_iter().for_each(|attribute| schema.declare(attribute));
        schema
    }
}
