//! What a profiler or debugger needs from the VM. The VM knows nothing of who uses it.
//!
//! | To | Use |
//! |---|---|
//! | read the stack and labels, also in a signal handler or an allocator | [`with_current_stack`], [`OsThread`] |
//! | learn when threads start and stop running Starlark | [`Observer`] |
//! | see every call and return | [`CallTracer`] |
//! | count how often each line, function and branch runs | [`Observer::wants_counters`], [`Counters`] |
//! | pause a thread, and look at its variables | [`Observer::wants_stops`], [`DebugFrame`](crate::DebugFrame) |
//! | sample the VM's allocations, and learn when they die | [`AllocationSampler`], [`is_vm_allocation`] |
//! | walk every value that a thread or a module leads to | [`HeapGraph`] |
//! | show the host's own work and labels in profiles | [`Activity`], [`Labels`] |
//!
//! A panic in a hook ends only that call of it, and the evaluation goes on.

pub use larkspur_compile::{BranchCount, CountingPlan, Counts, Form, FunctionCount, Instr, Outline, StopKind};

pub use super::graph::{HeapGraph, Root};
pub use super::node::{Contents, Node};
pub use crate::base::{FunctionInfo, Site, is_vm_allocation};
pub use crate::runtime::Counters;
pub use crate::runtime::observer::{AllocationSampler, CallTracer, Observer, Sample, ThreadHooks, add_observer};
pub use crate::runtime::os_thread::{Activity, Frame, Labels, OsThread, Stack, with_current_stack};
