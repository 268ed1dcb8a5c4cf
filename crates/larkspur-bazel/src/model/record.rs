//! The compact form in which a target keeps its attributes.
//!
//! A record is one run of bytes, so a target's attributes cost one allocation:
//!
//! ```text
//! record = (text value)*
//! value  = NONE | FALSE | TRUE | INT i64 | STRING text | LABEL text text text
//!        | LIST count value* | DICT count (value value)* | SELECT count value* | CONDITIONS count (value value)*
//! text   = count byte*
//! count  = one byte below 255, or 255 and a u32
//! ```

use bstr::ByteSlice;

use super::label::Label;
use super::value::AttributeValue;

/// The first byte of a value in a record.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    None,
    False,
    True,
    Int,
    String,
    Label,
    List,
    Dict,
    Select,
    Conditions,
}

/// Builds a record.
#[derive(Default)]
pub(crate) struct RecordWriter {
    pub bytes: Vec<u8>,
}

impl RecordWriter {
    #[inline]
    pub fn tag(&mut self, tag: Tag) -> &mut Self {
        self.bytes.push(tag as u8);
        self
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        if count < 255 {
            self.bytes.push(count as u8);
        } else {
            self.bytes.push(255);
            self.bytes.extend((count as u32).to_le_bytes());
        }
    }

    #[inline]
    pub fn text(&mut self, text: &[u8]) {
        self.count(text.len());
        self.bytes.extend_from_slice(text);
    }

    pub fn int(&mut self, n: i64) {
        self.tag(Tag::Int).bytes.extend(n.to_le_bytes());
    }

    pub fn label(&mut self, label: &Label) {
        self.tag(Tag::Label);
        for part in [label.repository(), label.package(), label.name()] {
            self.text(part.as_bytes());
        }
    }
}

/// Reads what a [`RecordWriter`] wrote, as names and values.
pub(crate) struct RecordReader<'a>(pub &'a [u8]);

impl<'a> RecordReader<'a> {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (taken, rest) = self.0.split_first_chunk().expect("a record is whole");
        self.0 = rest;
        *taken
    }

    fn count(&mut self) -> usize {
        match self.take() {
            [255] => u32::from_le_bytes(self.take()) as usize,
            [count] => count.into(),
        }
    }

    fn bytes(&mut self) -> &'a [u8] {
        let count = self.count();
        self.0.split_off(..count).expect("a record is whole")
    }

    fn name(&mut self) -> &'a str {
        self.bytes().to_str().expect("names are recorded from text")
    }

    fn values(&mut self) -> Vec<AttributeValue> {
        (0..self.count()).map(|_| self.value()).collect()
    }

    fn pairs(&mut self) -> Vec<(AttributeValue, AttributeValue)> {
        (0..self.count()).map(|_| (self.value(), self.value())).collect()
    }

    pub fn value(&mut self) -> AttributeValue {
        use Tag::*;
        let [tag] = self.take();
        match [None, False, True, Int, String, Label, List, Dict, Select, Conditions][usize::from(tag)] {
            None => AttributeValue::None,
            False => AttributeValue::Bool(false),
            True => AttributeValue::Bool(true),
            Int => AttributeValue::Int(i64::from_le_bytes(self.take())),
            String => AttributeValue::String(self.bytes().into()),
            Label => AttributeValue::Label(super::label::Label::new(self.name(), self.name(), self.name())),
            List => AttributeValue::List(self.values()),
            Dict => AttributeValue::Dict(self.pairs()),
            Select => AttributeValue::Select(self.values()),
            Conditions => AttributeValue::Conditions(self.pairs()),
        }
    }
}

impl<'a> Iterator for RecordReader<'a> {
    type Item = (&'a str, AttributeValue);

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| (self.name(), self.value()))
    }
}
