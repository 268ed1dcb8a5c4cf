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

mod context;
mod convert;
mod error;
mod globals;
#[cfg(doctest)]
mod guarantees;
#[doc = include_str!("../GUIDE.md")]
pub mod guide {}
mod heap;
pub mod hooks;
mod host_type;
mod limits;
mod load;
mod module;
mod native;
mod ops;
mod program;
#[cfg(feature = "serde")]
mod serde;
mod session;
mod stdlib;
mod text;
mod thread;
mod value;
mod vm;

pub use larkspur_compile::Options as CompileOptions;
pub use larkspur_syntax::{BinaryOp, Dialect, Source, UnaryOp};

pub use crate::context::Reservation;
pub use crate::convert::{FromValue, Ignored, IntoArgs, IntoValue};
pub use crate::error::{Error, ErrorKind, Location, Result};
pub use crate::globals::{Globals, GlobalsBuilder};
pub use crate::host_type::{HostType, Instance, Namespace, Side};
pub use crate::limits::{Cancellation, Limits};
pub use crate::load::{FileLoader, Load, Loader, ModuleCache};
pub use crate::module::Module;
pub use crate::native::{Bound, Kwargs, Methods, NativeFunction, Signature};
pub use crate::ops::int::MAX_INT_BITS;
pub use crate::ops::iterate::Iter;
pub use crate::program::Program;
#[cfg(feature = "serde")]
pub use crate::serde::Serde;
pub use crate::session::Session;
pub use crate::thread::Thread;
pub use crate::value::{
    Bytes, Dict, Entries, Host, Items, List, MAX_LEN, Range, Set, Str, Struct, Tuple, Typed, Value,
};
pub use crate::vm::{Args, Context, DebugFrame, Frozen, Handle, MAX_NESTING};
