//! How values are represented.
//!
//! [`word`] is the value itself, [`kind`] lists the kinds of object, and [`object`] is what they all
//! share. Each of the other files gives one kind a *view*: a type with safe methods, which is all
//! that the rest of the crate sees of it.
//!
//! Where a comment says that *the work is counted*, the method charges steps for it, and so can fail at a limit. A
//! method whose name starts with `try_` does a cheap case, and gives `None`, having changed nothing, for any other.

mod dict;
mod elements;
mod function;
mod host;
mod key;
pub(super) mod kind;
#[allow(unsafe_code)]
mod list;
mod number;
#[allow(unsafe_code)]
pub(super) mod object;
mod range;
mod record;
#[allow(unsafe_code)]
mod string;
mod structs;
#[allow(unsafe_code)]
mod table;
mod tuple;
mod type_value;
mod typed;
mod word;

pub use self::dict::{Dict, Entries, Set};
pub(crate) use self::elements::{ElementKind, Elements};
pub(crate) use self::function::{BoundMethod, Builtin, CellVariable, Function, GlobalSlots};
pub use self::host::Host;
pub(crate) use self::key::{Key, KeyClass, SHORT_SEQUENCE, all_equal, combine_hashes, mix};
pub(crate) use self::kind::Kind;
pub use self::list::{IntoItems, Items, List};
pub(crate) use self::object::{Allocate, Lock};
pub use self::range::Range;
pub use self::record::{EnumMember, Record};
pub(super) use self::string::TextObject;
pub use self::string::{Bytes, Str};
pub(crate) use self::string::{Flat, hash_bytes};
pub use self::structs::Struct;
pub(crate) use self::structs::{Shape, StructLayout};
pub(crate) use self::table::{IfPresent, Table};
pub(crate) use self::tuple::Pairs;
pub use self::tuple::Tuple;
pub use self::typed::Typed;
pub use self::word::Value;
pub(crate) use self::word::{Brand, Word};

/// The most elements that a list, tuple, dict or set may have, and the most bytes in a string.
pub const MAX_LEN: usize = (1 << 30) - 1;

/// Declares a view, and the method of `Value` that checks for it. The view wraps a
/// [`Parts`](object::Parts), or for a kind that lays itself out, an [`Object`](object::Object).
macro_rules! view {
    ($(#[$doc:meta])* $vis:vis struct $name:ident($inner:ty) = $method:ident($check:expr)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        $vis struct $name<'a>($inner);

        impl<'a> From<$name<'a>> for $crate::runtime::Value<'a> {
            #[inline(always)]
            fn from(view: $name<'a>) -> Self {
                view.0.value()
            }
        }

        impl std::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.value().fmt(f)
            }
        }

        impl<'a> $crate::runtime::Value<'a> {
            #[doc = concat!("The value as a [`", stringify!($name), "`], if it is one.")]
            #[inline(always)]
            $vis fn $method(self) -> Option<$name<'a>> {
                $check(self).map($name)
            }
        }
    };
}
use view;
