//! What the compiler adds to a file for coverage and for debuggers. Code that is compiled without them has none of it.
//!
//! The [`Outline`] lists the places in the source that matter to those tools. With [`Options::counters`], the code
//! gets `Count` instructions, and a [`CountingPlan`] says how often each place ran. With [`Options::stops`], it gets a
//! `Stop` instruction wherever a debugger may pause.
//!
//! [`Options::counters`]: crate::Options::counters
//! [`Options::stops`]: crate::Options::stops

mod outline;
mod plan;

pub(crate) use self::outline::{Event, Key, statement_start};
pub use self::outline::{Outline, StopKind};
pub use self::plan::{BranchCount, CountingPlan, Counts, Failures, FunctionCount};
pub(crate) use self::plan::{Term, TermId};
