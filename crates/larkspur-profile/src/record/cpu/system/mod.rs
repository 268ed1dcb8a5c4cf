//! All that the samplers ask of the operating system, but for Linux's timers. Every system has these:
//!
//! | Item | Is |
//! |---|---|
//! | `SystemThread::open` | a thread of this process, from its [`system_id`](larkspur::hooks::OsThread::system_id) |
//! | `SystemThread::cpu_time`, `process_cpu_time` | the nanoseconds of CPU time that have been used |
//! | `prepare_sampling_thread` | what that thread does first, such as asking not to be kept waiting when its sleep ends |
//!
//! On Unix a thread also has `is_running` and `signal`, and on Windows `suspend`.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
pub(super) mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
pub(super) mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub(super) use self::linux::{SystemThread, current_thread_id, errno, prepare_sampling_thread};
#[cfg(target_os = "macos")]
pub(super) use self::macos::{SystemThread, current_thread_id, errno, prepare_sampling_thread};
#[cfg(unix)]
pub(super) use self::unix::process_cpu_time;
#[cfg(windows)]
pub(super) use self::windows::{SystemThread, process_cpu_time, prepare_sampling_thread};
