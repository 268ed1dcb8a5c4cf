//! Values, heaps, linked code, the stack and a thread's state.
//!
//! This is the one layer whose files need each other: a function value holds code, code holds values,
//! and a host's value is handed the thread that it lives on.

mod args;
mod builtins;
mod code;
mod context;
mod counters;
mod errors;
mod exports;
mod global_names;
mod heap;
mod host_type;
mod liveness;
mod loans;
mod native_function;
pub(crate) mod observer;
#[allow(unsafe_code)]
pub(crate) mod os_thread;
#[allow(unsafe_code)]
mod scope;
#[allow(unsafe_code)]
mod stack;
mod types;
mod value;
mod vm;

pub use self::args::Args;
pub(crate) use self::args::{Arguments, Keywords};
pub(crate) use self::builtins::{AsciiTest, Builtins, MethodsByKind, type_name};
pub(crate) use self::code::{AttrSite, Binding, CallSite, Code, File, LoadStatement, Parameters, Routine, Variable};
pub(crate) use self::context::BYTES_PER_STEP;
pub use self::context::Reservation;
pub use self::counters::Counters;
pub(crate) use self::counters::{Lane, count_failure};
pub use self::exports::Load;
pub(crate) use self::exports::{Docstring, Exports};
pub(crate) use self::global_names::{GlobalNames, SharedNames, is_hidden};
pub(crate) use self::heap::{Depth, FrozenBuilder, FrozenHeap, Nursery};
pub use self::host_type::{HostType, Side, Slice};
pub(crate) use self::liveness::{Accesses, dead_among, falls_through};
pub use self::loans::Borrowing;
pub(crate) use self::loans::Loans;
pub use self::native_function::{Declaration, Methods, NativeFunction};
pub use self::os_thread::Activity;
pub(crate) use self::scope::{Borrowed, Disguised};
pub use self::scope::{Context, Frozen, Handle};
pub(crate) use self::stack::{Exit, FrameHook, FrameRecord, FrameView, Handler, LoopState, Op, Runnable};
pub use self::types::Type;
pub(crate) use self::types::{CheckedContainers, Head};
pub use self::value::*;
pub use self::vm::MAX_NESTING;
pub(crate) use self::vm::Vm;
