//! A debugger for Larkspur that speaks the [Debug Adapter Protocol], as VS Code, Neovim and other editors do.
//!
//! An [`Adapter`] serves one client over any pair of streams. The host says what `launch` runs, and the adapter sees to
//! breakpoints, stepping, variables and evaluation, on every thread. It uses only the VM's public hooks.
//!
//! [Debug Adapter Protocol]: https://microsoft.github.io/debug-adapter-protocol/

#![forbid(unsafe_code)]

// From the lowest layer. Each module uses only those before it.
mod wire;

mod request;

mod client;

mod sources;

mod breakpoints;

mod values;

mod session;

mod paused;

mod watcher;

mod adapter;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use adapter::{Adapter, Job};
pub use client::Console;

/// A `launch` request's arguments, or any other part of a message.
pub type Json = serde_json::Value;

/// Locks a mutex even after a panic, so that one thread's failure does not end the whole session.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The code in the manual is compiled as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/debugging.md")]
struct DebuggingPage;
