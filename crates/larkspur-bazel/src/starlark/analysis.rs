//! Notices when a test asks for something that only Bazel's analysis knows.

use std::cell::OnceCell;
use std::fmt::Display;

use larkspur::{Context, Error, Result};

/// The state of a thread that runs a rule's implementation: why the result would not be Bazel's, once that is so.
#[derive(Default)]
pub(crate) struct Lack(pub OnceCell<String>);

/// Fails if a rule's implementation is running, because what is here for `what` only stands in for the real thing.
pub(crate) fn refuse_stand_in(cx: Context<'_>, what: impl Display) -> Result<()> {
    match cx.state::<Lack>() {
        Ok(Lack(reason)) => Err(Error::new(reason.get_or_init(|| format!("it needs analysis for {what}")))),
        Err(_) => Ok(()),
    }
}
