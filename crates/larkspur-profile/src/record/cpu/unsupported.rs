//! The samplers on systems for which `system` has no calls.

use super::options::{CpuOptions, Measure};
use crate::error::Error;
use crate::profile::Profile;

#[derive(Debug)]
pub(super) enum Session {}

impl Session {
    pub(super) fn start(_: Measure, _: CpuOptions) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }

    pub(super) fn snapshot(&self) -> Profile {
        match *self {}
    }
}
