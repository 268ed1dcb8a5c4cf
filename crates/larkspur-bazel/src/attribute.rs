//! Attribute values apart from any Starlark heap, and the compact record in which a target keeps them.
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

use bstr::{BString, ByteSlice};

use crate::Label;

/// The value of a target's attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue {
    /// `None`, inside a `select`.
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A string.
    String(BString),
    /// A label.
    Label(Label),
    /// A list, tuple or other sequence.
    List(Vec<Self>),
    /// A dict.
    Dict(Vec<(Self, Self)>),
    /// Parts joined by `+` or `|`, of which at least one is [`Conditions`](Self::Conditions).
    Select(Vec<Self>),
    /// The argument of one `select` call.
    Conditions(Vec<(Self, Self)>),
}

/// The type of an attribute: one for each function of `attr`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    One(Scalar),
    List(Scalar),
    Dict(Scalar, Scalar),
    /// A dict from strings to lists.
    ListDict(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Bool,
    Int,
    String,
    Label,
}

impl Kind {
    /// The value of an attribute that has no default of its own.
    pub fn zero(self) -> AttributeValue {
        match self {
            Self::One(Scalar::Bool) => AttributeValue::Bool(false),
            Self::One(Scalar::Int) => AttributeValue::Int(0),
            Self::One(Scalar::String) => AttributeValue::String(BString::default()),
            Self::One(Scalar::Label) => AttributeValue::None,
            Self::List(_) => AttributeValue::List(Vec::new()),
            Self::Dict(..) | Self::ListDict(_) => AttributeValue::Dict(Vec::new()),
        }
    }
}

impl AttributeValue {
    /// Turns strings into labels and 0 or 1 into a bool, where `kind` wants them. What does not fit stays as it is.
    pub(crate) fn coerce(&mut self, kind: Option<Kind>, resolve: &impl Fn(&str) -> Option<Label>) {
        let coerce_pairs = |pairs: &mut Vec<(Self, Self)>, keys, values| {
            for (key, value) in pairs {
                key.coerce(Some(Kind::One(keys)), resolve);
                value.coerce(values, resolve);
            }
        };
        match (&mut *self, kind) {
            (Self::String(text), Some(Kind::One(Scalar::Label))) => {
                if let Some(label) = resolve(&text.to_str_lossy()) {
                    *self = Self::Label(label);
                }
            }
            (&mut Self::Int(n @ (0 | 1)), Some(Kind::One(Scalar::Bool))) => *self = Self::Bool(n == 1),
            (Self::List(items), Some(Kind::List(scalar))) => {
                items.iter_mut().for_each(|item| item.coerce(Some(Kind::One(scalar)), resolve));
            }
            (Self::Dict(pairs), Some(Kind::Dict(keys, values))) => coerce_pairs(pairs, keys, Some(Kind::One(values))),
            (Self::Dict(pairs), Some(Kind::ListDict(items))) => {
                coerce_pairs(pairs, Scalar::String, Some(Kind::List(items)));
            }
            (Self::Select(parts), _) => parts.iter_mut().for_each(|part| part.coerce(kind, resolve)),
            (Self::Conditions(pairs), _) => coerce_pairs(pairs, Scalar::Label, kind),
            _ => {}
        }
    }
}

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
            Label => AttributeValue::Label(crate::Label::new(self.name(), self.name(), self.name())),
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
