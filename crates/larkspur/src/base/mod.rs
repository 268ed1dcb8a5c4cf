//! What every other layer needs, and what knows nothing of values: errors, limits, places in source
//! files and byte search.

mod budget;
mod byte_class;
mod clip;
mod error;
mod handover;
mod limits;
mod meter;
#[allow(unsafe_code)]
mod padded;
mod panics;
pub(crate) mod search;
mod site;
mod vm_allocation;

use std::sync::atomic;

pub(crate) use self::budget::HeapAccount;
pub use self::budget::{Budget, Charge};
pub(crate) use self::byte_class::Class;
pub(crate) use self::clip::{clipped, clipped_at};
pub use self::error::{Error, ErrorKind, Result};
pub(crate) use self::handover::{PositionCache, SharedPtr, publish};
pub use self::limits::{Cancellation, Limits};
pub(crate) use self::meter::Meter;
pub(crate) use self::padded::{FEW_WORDS, Filler, Padded, SLACK, Scratch, copy_few, keep_loop_short, write_few};
pub(crate) use self::panics::{catch_panic, contain};
pub use self::site::{FunctionInfo, Location, Site};
pub(crate) use self::vm_allocation::as_vm_allocation;
pub use self::vm_allocation::is_vm_allocation;
