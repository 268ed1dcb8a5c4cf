//! How a host stops the work on a file that takes too much time or memory.

use std::fmt;

use crate::{Diagnostic, Pos};

/// Decides whether parsing, resolving or compiling a file may go on.
///
/// It is asked about once in each millisecond of work, so never for a short file. Once it has refused, the pass ends
/// promptly with an error, and does not ask again. The supervisor keeps its own record of why it refused.
pub trait Supervisor {
    /// Whether to go on, now that the file's tree and tables take about `memory` bytes in all.
    fn may_continue(&self, memory: usize) -> bool;
}

impl fmt::Debug for dyn Supervisor + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Supervisor")
    }
}

/// The supervisor that never refuses.
pub(crate) struct Unlimited;

impl Supervisor for Unlimited {
    fn may_continue(&self, _: usize) -> bool {
        true
    }
}

/// How many nodes a pass visits between two questions to its supervisor.
const NODES_PER_CHECK: isize = 8192;

/// Counts the work of a pass over a tree, to say when its [`Supervisor`] should be asked again.
#[derive(Debug)]
pub struct Pacer<'a> {
    supervisor: &'a dyn Supervisor,
    /// The nodes left until the next question. It stays below zero after a refusal.
    countdown: isize,
    stopped: bool,
}

impl<'a> Pacer<'a> {
    /// A pacer for a pass that has done no work yet.
    pub fn new(supervisor: &'a dyn Supervisor) -> Self {
        Self { supervisor, countdown: NODES_PER_CHECK, stopped: false }
    }

    /// Counts the work of visiting `nodes`, and says whether it is time to call [`Self::may_continue`].
    #[inline(always)]
    pub fn is_due_after(&mut self, nodes: usize) -> bool {
        self.countdown -= nodes as isize;
        self.countdown < 0
    }

    /// Asks the supervisor whether to go on with `memory` bytes in use, unless it has refused already.
    pub fn may_continue(&mut self, memory: usize) -> bool {
        self.stopped = self.stopped || !self.supervisor.may_continue(memory);
        self.countdown = if self.stopped { -1 } else { NODES_PER_CHECK };
        !self.stopped
    }

    /// Fails if the supervisor has refused, in which case the pass has skipped work and its result is of no use.
    pub fn finish(&self) -> Result<(), Diagnostic> {
        if self.stopped { Err(stopped(Pos(0))) } else { Ok(()) }
    }
}

/// The error of a pass that was stopped at `pos`.
pub(crate) fn stopped(pos: Pos) -> Diagnostic {
    Diagnostic::new(pos, "the host stopped the work on this file")
}
