//! Where Bazel's Starlark departs from the specification, code in a Bazel dialect gets Bazel's result.
//!
//! Bazel is written in Java, and reads each byte of a file as one Latin-1 character. The question is asked only on the
//! paths where the results differ, so other dialects do not pay for it.

use crate::base::{Error, Result};
use crate::runtime::Context;

impl Context<'_> {
    /// Whether the running code is in one of Bazel's dialects.
    #[inline]
    pub(crate) fn is_bazel(self) -> bool {
        self.dialect().bazel_version.is_some()
    }

    /// Fails if the running code is in one of Bazel's dialects, which lack `what`.
    pub(crate) fn refuse_in_bazel(self, what: impl std::fmt::Display) -> Result<()> {
        if self.is_bazel() { Err(Error::new(format!("Bazel does not allow {what}"))) } else { Ok(()) }
    }
}
