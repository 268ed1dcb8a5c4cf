//! What is on disk: the workspace's settings, its repositories, and their folders and files.

pub(crate) mod bazelrc;
pub(crate) mod files;
pub(crate) mod folder;
pub(crate) mod glob;
pub(crate) mod manifest;
pub(crate) mod output_base;
pub(crate) mod pattern;
pub(crate) mod repositories;

pub use self::repositories::MissingRepository;
