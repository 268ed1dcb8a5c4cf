//! The views that iterate over strings and bytes.

use super::object::{Allocate, Kind, Object};
use super::{Str, Value, view};
use crate::base::Result;
use crate::runtime::Context;

view! {
    /// What `elems()` and its kin return. The header's length holds the [`ElementKind`].
    pub(crate) struct Elements: Kind::Elements => as_elements
}

/// What an [`Elements`] yields.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    const ALL: [Self; 5] = [Self::Elems, Self::ElemOrds, Self::Codepoints, Self::CodepointOrds, Self::BytesElems];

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
        assert!(source.as_string().is_some() || source.as_bytes().is_some());
        // SAFETY: the source is all that follows the header.
        unsafe {
            let object = cx.allocate(Kind::Elements, kind as usize)?;
            object.init(8, source);
            Ok(Elements(object))
        }
    }

    #[inline]
    pub(crate) fn kind(self) -> ElementKind {
        ElementKind::ALL[self.0.len()]
    }

    /// Whether every byte is an element.
    #[inline]
    pub(crate) fn is_bytewise(self) -> bool {
        !matches!(self.kind(), ElementKind::Codepoints | ElementKind::CodepointOrds)
    }

    /// The string or bytes.
    #[inline]
    pub(crate) fn source(self) -> Value<'a> {
        // SAFETY: the source follows the header.
        unsafe { *self.0.get(8) }
    }

    #[inline]
    pub(crate) fn text(self) -> &'a [u8] {
        self.source().object().map_or(&[], Object::text)
    }
}
