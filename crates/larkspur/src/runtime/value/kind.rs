//! The kinds of object, and the one table that says how each is laid out.
//!
//! After its header, an object has up to three parts:
//!
//! ```text
//! | header | raw | refs | items ... |
//! ```
//!
//! - `raw` is Rust data, which the collector copies without looking at it. It holds no values.
//! - `refs` is a fixed number of values, or of views of them.
//! - `items` is an array, whose length is in the header. Its elements are values if the row says
//!   `traced`, and raw data otherwise.
//!
//! So an object's values, which the collector follows, always lie together at its end, and its size
//! follows from its kind and length alone.

use super::function::FunctionHead;
use super::object::{Owned, Slot};
use super::{Builtin, ElementKind, GlobalSlots, MAX_LEN, Shape, Str, Value};
use crate::runtime::{HostType, NativeFunction, Type};

/// The types of the three parts of one kind of object.
pub(crate) trait Layout: Copy {
    const KIND: Kind;
    type Raw<'a>: 'a;
    type Refs<'a>: Copy + 'a;
    type Item<'a>: 'a;
}

/// A row that ends in `as NAME` gets a [`Layout`] in the module [`layout`], and with that the safe
/// accessor [`Parts`](super::object::Parts). The other kinds have invariants of their own, which the
/// files for strings, lists and tables keep.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $name:literal: $raw:ty, $refs:ty, $item:ty $(, $traced:ident)? $(as $layout:ident)?;)*) => {
        enum Position { $($kind,)* }

        /// What an object is. The numbers are even, so that a header is never mistaken for an object's address.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Kind { $($(#[$doc])* $kind = Position::$kind as u8 * 2,)* }

        impl Kind {
            /// Every kind, in the order of [`Self::position`].
            pub(crate) const ALL: [Kind; [$(Kind::$kind),*].len()] = [$(Kind::$kind),*];

            /// The Starlark type that objects of this kind are, or are a part of.
            pub(crate) const fn type_name(self) -> &'static str {
                match self { $(Kind::$kind => $name,)* }
            }
        }

        #[expect(clippy::extra_unused_lifetimes, reason = "the table's types name it")]
        const fn all_sizes<'a>() -> [Sizes; Kind::ALL.len()] {
            [$(Sizes::of::<$raw, $refs, $item>(!stringify!($($traced)?).is_empty())),*]
        }

        /// A marker type for each kind that [`Parts`](super::object::Parts) can make and read.
        pub(crate) mod layout {
            $($(#[derive(Clone, Copy)] pub(crate) enum $layout {})?)*
        }

        $(kinds!(@layout $kind, $raw, $refs, $item $(, $layout)?);)*
    };
    (@layout $kind:ident, $raw:ty, $refs:ty, $item:ty) => {};
    (@layout $kind:ident, $raw:ty, $refs:ty, $item:ty, $layout:ident) => {
        impl Layout for layout::$layout {
            const KIND: Kind = Kind::$kind;
            type Raw<'a> = $raw;
            type Refs<'a> = $refs;
            type Item<'a> = $item;
        }
    };
}

kinds! {
    // Kind and type name: raw, refs, item
    String "string": u32, (), u8;
    /// A string that is the start of a `TextBuffer`.
    Prefix "string": u64, Value<'a>, ();
    Bytes "bytes": u32, (), u8;
    Tuple "tuple": (), (), Value<'a>, traced as Tuple;
    List "list": (), Value<'a>, ();
    Dict "dict": [u64; 2], Value<'a>, ();
    Set "set": [u64; 2], Value<'a>, ();
    Float "float": f64, (), () as Float;
    BigInt "int": (), (), u64 as BigInt;
    Range "range": super::Range, (), () as Range;
    Struct "struct": (), Shape<'a>, Value<'a>, traced as Struct;
    Record "record": (), Shape<'a>, Value<'a>, traced as Record;
    EnumMember "enum": (), Shape<'a>, Value<'a>, traced as EnumMember;
    Type "type": Owned<'a, Type>, (), () as Type;
    Function "function": FunctionHead<'a>, GlobalSlots<'a>, Value<'a>, traced as Function;
    Builtin "builtin_function_or_method": Owned<'a, NativeFunction>, (), () as Builtin;
    BoundMethod "builtin_function_or_method": u64, (Builtin<'a>, Value<'a>), () as BoundMethod;
    Host "host value": Owned<'a, dyn HostType>, (), Slot<'a>, traced as Host;
    Elements "string.elems": ElementKind, Value<'a>, () as Elements;
    // The rest are the VM's own, which no script or host ever holds.
    Shape "struct": u64, Value<'a>, Str<'a>, traced as Shape;
    Cell "cell": (), (), Slot<'a>, traced as Cell;
    GlobalSlots "module": (), (), Slot<'a>, traced as GlobalSlots;
    Pairs "list": (), (), [Value<'a>; 2], traced as Pairs;
    /// A list's elements. Only the list knows how many are in use, so the collector follows them from there.
    ListBuffer "list": (), (), u64;
    /// A dict's entries, which the collector follows from the dict.
    DictBuffer "dict": (), (), u64;
    SetBuffer "set": (), (), u64;
    TextBuffer "string": usize, (), u64;
    /// The start of each block of a frozen heap, which holds that heap's address.
    Signpost "signpost": usize, (), ();
}

pub(super) const HEADER_SIZE: usize = 8;

/// One row of the table, in bytes.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Sizes {
    refs_offset: u8,
    items_offset: u8,
    /// None, or a power of two.
    item: u8,
    has_values: bool,
}

impl Sizes {
    const fn of<Raw, Refs, Item>(traces_items: bool) -> Self {
        let refs_offset = HEADER_SIZE + size_of::<Raw>();
        let has_values = size_of::<Refs>() != 0 || traces_items;
        assert!(!has_values || refs_offset.is_multiple_of(8) && (traces_items || size_of::<Item>() == 0));
        let items_offset = (refs_offset + size_of::<Refs>()) as u8;
        Sizes { refs_offset: refs_offset as u8, items_offset, item: size_of::<Item>() as u8, has_values }
    }
}

impl Kind {
    /// The kind's place in [`Self::ALL`].
    #[inline(always)]
    pub(crate) const fn position(self) -> usize {
        self as usize / 2
    }

    #[inline(always)]
    const fn sizes(self) -> Sizes {
        const SIZES: [Sizes; Kind::ALL.len()] = all_sizes();
        SIZES[self.position()]
    }

    #[inline(always)]
    pub(super) const fn refs_offset(self) -> usize {
        self.sizes().refs_offset as usize
    }

    #[inline(always)]
    pub(super) const fn items_offset(self) -> usize {
        self.sizes().items_offset as usize
    }

    /// Whether everything from the `refs` on is values.
    #[inline(always)]
    pub(super) const fn has_values(self) -> bool {
        self.sizes().has_values
    }

    /// The bytes that an object of this kind and length takes.
    #[inline(always)]
    pub(crate) const fn size(self, len: usize) -> usize {
        (self.items_offset() + self.sizes().item as usize * len + 7) & !7
    }

    /// The greatest length at which an object of this kind takes no more than `size`.
    #[inline(always)]
    pub(crate) const fn max_len(self, size: usize) -> usize {
        match self.sizes().item {
            0 => MAX_LEN,
            item => (size - self.items_offset()) >> item.ilog2(),
        }
    }

    /// Whether the header's length is what `len` returns.
    #[inline(always)]
    pub(crate) fn is_collection(self) -> bool {
        self as u8 <= Kind::Set as u8
    }

    /// Whether the raw part starts with the hash of some text.
    #[inline(always)]
    pub(crate) fn has_hash(self) -> bool {
        matches!(self, Kind::String | Kind::Prefix | Kind::Bytes)
    }

    /// Whether the object's one value is a buffer that holds more values.
    #[inline(always)]
    pub(crate) fn owns_buffer(self) -> bool {
        matches!(self, Kind::List | Kind::Dict | Kind::Set)
    }
}
