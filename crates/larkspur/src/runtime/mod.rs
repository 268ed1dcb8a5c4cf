//! Values, heaps, linked code, the stack and a thread's state.

#![allow(unsafe_code)]

pub(crate) mod args;
pub(crate) mod code;
pub(crate) mod context;
mod errors;
pub(crate) mod heap;
pub(crate) mod host_type;
pub(crate) mod observer;
pub(crate) mod os_thread;
pub(crate) mod roots;
pub(crate) mod stack;
pub(crate) mod value;
pub(crate) mod vm;

pub use self::args::Args;
pub(crate) use self::code::{AttrSite, Keywords, Linked};
pub(crate) use self::context::COPY_BATCH;
pub use self::context::Reservation;
pub(crate) use self::heap::FrozenHeap;
pub use self::host_type::{HostType, Side};
pub use self::os_thread::Activity;
pub use self::roots::{Frozen, Handle};
pub(crate) use self::value::object::{Allocate, Kind, Lock};
pub use self::value::*;
pub(crate) use self::vm::Vm;
pub use self::vm::{Context, MAX_NESTING};
pub(crate) use crate::embed::module::GlobalNames;
pub use crate::native::{Methods, NativeFunction};
