//! The sampler on systems that have no timers on a thread's CPU time.

use super::options::CpuOptions;
use crate::error::Error;
use crate::profile::Profile;

#[derive(Debug)]
pub(super) enum Session {}

impl Session {
    pub(super) fn start(_: CpuOptions) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }

    pub(super) fn snapshot(&self) -> Profile {
        match *self {}
    }
}
