//! What is on disk: the workspace's settings, its repositories, and their folders and files.

mod bazelisk;
mod bazelrc;
pub(crate) mod files;
pub(crate) mod flags;
pub(crate) mod folder;
pub(crate) mod glob;
mod inputs;
pub(crate) mod links;
pub(crate) mod manifest;
mod missing;
mod names;
mod output_base;
pub(crate) mod pattern;
pub(crate) mod repositories;
pub(crate) mod setup;

pub use self::flags::{BAZEL_FLAGS, BazelFlag};
pub use self::missing::MissingRepository;
pub use self::setup::{Options, Reach, Setup};
