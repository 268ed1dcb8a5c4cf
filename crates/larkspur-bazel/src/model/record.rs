//! The compact form in which a target keeps its attributes.
//!
//! A record is one run of bytes, so a target's attributes cost one allocation:
//!
//! ```text
//! record = (key value)*
//! key    = a count: twice the attribute's position in the schema, plus one if the call did not set it
//! value  = NONE | FALSE | TRUE | INT i64 | STRING text
//!        | LABEL_HERE name | LABEL_NEAR package name | LABEL_FAR repository package name
//!        | LIST count value* | DICT count (value value)* | SELECT count value* | CONDITIONS count (value value)*
//! text   = count byte*
//! count  = one byte below 255, or 255 and a u32
//! ```
//!
//! A label leaves out what it shares with the target's own package, so each label has one form, and two are equal if
//! their bytes are.

use std::ops::Range;

use super::label::{LabelRef, same};
use super::value::AttributeValue;

/// The first byte of a value in a record.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tag {
    None,
    False,
    True,
    Int,
    String,
    LabelHere,
    LabelNear,
    LabelFar,
    List,
    Dict,
    Select,
    Conditions,
}

/// Which attribute a value in a record belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    /// The position in the schema.
    pub position: usize,
    /// False for what a function computed as the attribute's default.
    pub is_explicit: bool,
}

/// Builds a record.
#[derive(Default)]
pub(crate) struct RecordWriter {
    pub bytes: Vec<u8>,
}

impl RecordWriter {
    #[inline(always)]
    pub fn key(&mut self, key: Key) {
        self.count(key.position * 2 + usize::from(!key.is_explicit));
    }

    #[inline]
    pub fn tag(&mut self, tag: Tag) -> &mut Self {
        self.bytes.push(tag as u8);
        self
    }

    #[inline(always)]
    fn count(&mut self, count: usize) {
        if count < 255 { self.bytes.push(count as u8) } else { self.large_count(count) }
    }

    #[cold]
    fn large_count(&mut self, count: usize) {
        self.bytes.push(255);
        self.bytes.extend((count as u32).to_le_bytes());
    }

    /// Starts a value that has `count` parts.
    #[inline(always)]
    pub fn counted(&mut self, tag: Tag, count: usize) {
        if count < 255 {
            self.bytes.extend_from_slice(&[tag as u8, count as u8])
        } else {
            self.tag(tag).large_count(count)
        }
    }

    /// Starts a value with its first text.
    #[inline(always)]
    pub fn tagged_text(&mut self, tag: Tag, text: &[u8]) -> &mut Self {
        self.counted(tag, text.len());
        self.bytes.extend_from_slice(text);
        self
    }

    #[inline(always)]
    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.count(text.len());
        self.bytes.extend_from_slice(text);
        self
    }

    /// Where the last `count` bytes are.
    pub fn last(&self, count: usize) -> Range<usize> {
        self.bytes.len() - count..self.bytes.len()
    }

    pub fn int(&mut self, n: i64) {
        self.tag(Tag::Int).bytes.extend(n.to_le_bytes());
    }

    /// Appends a label of another package in the same repository.
    #[inline(always)]
    pub fn near_label(&mut self, package: &[u8], name: &[u8]) {
        self.tagged_text(Tag::LabelNear, package).text(name);
    }

    /// Appends a label to the record of a target in the package of `base`, and says whether it is in that package.
    #[inline(always)]
    pub fn label(&mut self, label: LabelRef<'_>, base: LabelRef<'_>) -> bool {
        let [repository, package, name] = [label.repository, label.package, label.name].map(str::as_bytes);
        if !same(label.repository, base.repository) {
            self.tagged_text(Tag::LabelFar, repository).text(package).text(name);
        } else if !same(label.package, base.package) {
            self.near_label(package, name);
        } else {
            self.tagged_text(Tag::LabelHere, name);
            return true;
        }
        false
    }
}

/// Reads what a [`RecordWriter`] wrote.
#[derive(Clone)]
pub(crate) struct RecordReader<'a> {
    pub rest: &'a [u8],
    /// A label in the package that the record belongs to.
    pub base: LabelRef<'a>,
}

impl<'a> RecordReader<'a> {
    /// The key of the next attribute, whose value must then be read or skipped.
    pub fn key(&mut self) -> Option<Key> {
        let count = (!self.rest.is_empty()).then(|| self.count())?;
        Some(Key { position: count / 2, is_explicit: count % 2 == 0 })
    }

    /// Goes to the value of the attribute at `position` in the schema, if the record has one.
    pub fn seek(&mut self, position: usize) -> Option<Key> {
        loop {
            match self.key()? {
                key if key.position == position => return Some(key),
                _ => _ = self.skip(),
            }
        }
    }

    pub fn value(&mut self) -> AttributeValue {
        match self.tag() {
            Tag::None => AttributeValue::None,
            Tag::False => AttributeValue::Bool(false),
            Tag::True => AttributeValue::Bool(true),
            Tag::Int => AttributeValue::Int(i64::from_le_bytes(self.take())),
            Tag::String => AttributeValue::String(self.bytes().into()),
            tag @ (Tag::LabelHere | Tag::LabelNear | Tag::LabelFar) => {
                AttributeValue::Label(self.label(tag).to_label())
            }
            Tag::List => AttributeValue::List(self.values()),
            Tag::Dict => AttributeValue::Dict(self.pairs()),
            Tag::Select => AttributeValue::Select(self.values()),
            Tag::Conditions => AttributeValue::Conditions(self.pairs()),
        }
    }

    /// How many items the next value has, if it is a list. It is not read.
    pub fn list_len(&self) -> Option<usize> {
        let mut ahead = self.clone();
        (ahead.tag() == Tag::List).then(|| ahead.count())
    }

    /// Goes past a value, and says how many values that was made of.
    pub fn skip(&mut self) -> usize {
        self.scan(|_| ())
    }

    /// Goes past a value, and says how many values that was made of. `visit` gets the name of each label in it that is
    /// in the record's own package.
    #[inline]
    pub fn scan(&mut self, mut visit: impl FnMut(&'a [u8])) -> usize {
        let (mut read, mut total) = (0, 1);
        while read < total {
            match self.tag() {
                Tag::None | Tag::False | Tag::True => {}
                Tag::Int => _ = self.take::<8>(),
                Tag::String => _ = self.bytes(),
                Tag::LabelHere => visit(self.bytes()),
                Tag::LabelNear => _ = [self.bytes(), self.bytes()],
                Tag::LabelFar => _ = [self.bytes(), self.bytes(), self.bytes()],
                Tag::List | Tag::Select => total += self.count(),
                Tag::Dict | Tag::Conditions => total += 2 * self.count(),
            }
            read += 1;
        }
        total
    }

    /// Reads a value without copying it. `visit` gets each label, and whether that is a key of a `select`.
    pub fn visit_labels(&mut self, visit: &mut impl FnMut(LabelRef<'a>, bool)) {
        match self.clone().tag() {
            Tag::None | Tag::False | Tag::True | Tag::Int | Tag::String => _ = self.skip(),
            Tag::LabelHere | Tag::LabelNear | Tag::LabelFar => visit(self.tagged_label(), false),
            Tag::List | Tag::Select => (0..self.tagged_count()).for_each(|_| self.visit_labels(visit)),
            Tag::Dict => (0..2 * self.tagged_count()).for_each(|_| self.visit_labels(visit)),
            Tag::Conditions => (0..self.tagged_count()).for_each(|_| {
                visit(self.tagged_label(), true);
                self.visit_labels(visit);
            }),
        }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (taken, rest) = self.rest.split_first_chunk().expect("a record is whole");
        self.rest = rest;
        *taken
    }

    #[inline(always)]
    fn tag(&mut self) -> Tag {
        use Tag::*;
        let [tag] = self.take();
        [None, False, True, Int, String, LabelHere, LabelNear, LabelFar, List, Dict, Select, Conditions][tag as usize]
    }

    #[inline(always)]
    fn count(&mut self) -> usize {
        match self.take() {
            [255] => u32::from_le_bytes(self.take()) as usize,
            [count] => count.into(),
        }
    }

    fn tagged_count(&mut self) -> usize {
        self.tag();
        self.count()
    }

    #[inline(always)]
    fn bytes(&mut self) -> &'a [u8] {
        let count = self.count();
        self.rest.split_off(..count).expect("a record is whole")
    }

    fn name(&mut self) -> &'a str {
        str::from_utf8(self.bytes()).expect("labels are recorded from text")
    }

    fn label(&mut self, tag: Tag) -> LabelRef<'a> {
        let repository = if tag == Tag::LabelFar { self.name() } else { self.base.repository };
        let package = if tag == Tag::LabelHere { self.base.package } else { self.name() };
        LabelRef { repository, package, name: self.name() }
    }

    fn tagged_label(&mut self) -> LabelRef<'a> {
        let tag = self.tag();
        self.label(tag)
    }

    fn values(&mut self) -> Vec<AttributeValue> {
        (0..self.count()).map(|_| self.value()).collect()
    }

    fn pairs(&mut self) -> Vec<(AttributeValue, AttributeValue)> {
        (0..self.count()).map(|_| (self.value(), self.value())).collect()
    }
}
