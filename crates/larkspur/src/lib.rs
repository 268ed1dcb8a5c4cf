//! A Starlark VM for build systems.
//!
//! ```
//! use larkspur::{Globals, Program, Thread};
//!
//! let program = Program::compile("hello.star", "squares = [n * n for n in range(4)]", &Globals::standard())?;
//! let module = Thread::new().run(&program)?;
//! assert_eq!(module.get_as::<Vec<i32>>("squares")?, [0, 1, 4, 9]);
//! # Ok::<(), larkspur::Error>(())
//! ```
//!
//! A [`Program`] is compiled once against some [`Globals`], and a [`Thread`] runs it to a frozen
//! [`Module`]. Rust code that handles values does so in a [`Context`]: inside [`Thread::scope`], a
//! [`native!`] function, or a method of a [`HostType`]. Profilers use [`hooks`]. The [`guide`] goes
//! through all of it.

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("larkspur's values need a 64-bit, little-endian target");

mod base;
mod embed;
#[doc = include_str!("../GUIDE.md")]
pub mod guide {}
#[cfg(doctest)]
#[doc = include_str!("../../../docs/migrating.md")]
mod migrating {}
mod inspect;
mod interp;
mod native;
mod number;
mod ops;
mod runtime;
mod stdlib;
mod text;

pub use larkspur_compile::Options as CompileOptions;
pub use larkspur_syntax::{BinaryOp, Dialect, MAX_SOURCE_BYTES, Pos, Source, UnaryOp};

pub use crate::base::{Budget, Cancellation, Charge, Error, ErrorKind, Limits, Location, Result};
#[cfg(feature = "serde")]
pub use crate::embed::Serde;
pub use crate::embed::{
    Description, FileLoader, Globals, GlobalsBuilder, Lending, Loader, Module, ModuleCache, OutsideRoots, Parameter,
    ParameterKind, Program, Reference, Session, Thread, read_source, read_source_from,
};
pub use crate::inspect::{DebugFrame, hooks};
#[doc(hidden)]
pub use crate::native::declared_result;
pub use crate::native::{
    Bound, Either, FromValue, Ignored, Instance, IntoArgs, IntoValue, Kwargs, Namespace, Signature,
};
pub use crate::number::int::MAX_INT_BITS;
pub use crate::ops::iterate::Iter;
pub use crate::runtime::{
    Args, Borrowing, Bytes, Context, Declaration, Dict, Entries, EnumMember, Frozen, Handle, Host, HostType, IntoItems,
    Items, List, Load, MAX_LEN, MAX_NESTING, Methods, NativeFunction, Range, Record, Reservation, Set, Side, Slice,
    Str, Struct, Tuple, Type, Typed, Value,
};
