//! The pprof format: a gzipped protocol buffer, as `proto/profile.proto` describes it.

mod bazel;
mod outline;
/// Generated from `proto/profile.proto`. A test keeps it so.
#[rustfmt::skip]
mod proto;
mod read;
mod write;

pub(super) use self::outline::is_profile;
