//! Keeps a panic in the host's code from unwinding through a heap or a stack that is half changed.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::error::{Error, ErrorKind, Result};

/// Runs `call`, and turns a panic into an error which says that `culprit` panicked.
#[inline(always)]
pub(crate) fn catch_panic<R>(culprit: impl Display, call: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| Err(panicked(&culprit, payload)))
}

/// Runs a hook or a destructor, which has nobody to return an error to. A panic ends only that call,
/// once the process's panic hook has reported it.
#[inline(always)]
pub(crate) fn contain<R>(call: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(call)).map_err(discard).ok()
}

#[cold]
fn panicked(culprit: &dyn Display, payload: Box<dyn Any + Send>) -> Error {
    let message = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref().map(String::as_str));
    let error = Error::of_kind(ErrorKind::Panic, format!("{culprit} panicked: {}", message.unwrap_or("no message")));
    discard(payload);
    error
}

/// Dropping what a panic carried can panic in its turn, without end. So a second payload is leaked.
#[cold]
fn discard(payload: Box<dyn Any + Send>) {
    _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
}
