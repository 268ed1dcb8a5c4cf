//! The values and types of attributes, apart from any Starlark heap.

use bstr::{BString, ByteSlice};

use super::label::Label;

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
