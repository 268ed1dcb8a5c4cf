//! The views that iterate over strings and bytes.

use super::kind::layout;
use super::object::Parts;
use super::{Str, Value, view};
use crate::base::Result;
use crate::runtime::Context;

view! {
    /// What `elems()`, `codepoints()` and their `_ords` forms return.
    pub(crate) struct Elements(Parts<'a, layout::Elements>) = as_elements(Parts::of)
}

/// What an [`Elements`] yields.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub(crate) enum ElementKind {
    /// `string.elems()`: strings of one byte.
    Elems,
    /// `string.elem_ords()`: bytes as integers.
    ElemOrds,
    /// `string.codepoints()`: strings of one code point.
    Codepoints,
    /// `string.codepoint_ords()`: code points as integers.
    CodepointOrds,
    /// `bytes.elems()`: integers.
    BytesElems,
}

impl ElementKind {
    /// The element for a byte that stands alone.
    #[inline(always)]
    pub(crate) fn of_byte<'a>(self, byte: u8) -> Value<'a> {
        if matches!(self, Self::Elems | Self::Codepoints) { Str::of_byte(byte).into() } else { i32::from(byte).into() }
    }

    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Elems | Self::ElemOrds => "string.elems",
            Self::Codepoints | Self::CodepointOrds => "string.codepoints",
            Self::BytesElems => "bytes.elems",
        }
    }
}

impl<'a> Elements<'a> {
    /// A view of `source`, which is a string or bytes.
    pub(crate) fn new(cx: Context<'a>, source: Value<'a>, kind: ElementKind) -> Result<Self> {
        Parts::new::<()>(cx, kind, source, &[]).map(Elements)
    }

    #[inline]
    pub(crate) fn kind(self) -> ElementKind {
        *self.0.raw()
    }

    /// Whether every byte is an element.
    #[inline]
    pub(crate) fn is_bytewise(self) -> bool {
        !matches!(self.kind(), ElementKind::Codepoints | ElementKind::CodepointOrds)
    }

    /// Whether this is a `string.elems`, which Bazel makes a list, and which so works as one.
    pub(crate) fn is_list_like(self) -> bool {
        matches!(self.kind(), ElementKind::Elems | ElementKind::ElemOrds)
    }

    /// The string or bytes.
    #[inline]
    pub(crate) fn source(self) -> Value<'a> {
        self.0.refs()
    }

    #[inline]
    pub(crate) fn text(self) -> &'a [u8] {
        self.source().as_text().unwrap_or_default()
    }
}
