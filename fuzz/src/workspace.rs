//! Bazel workspaces for the targets that need one.

use std::num::NonZeroUsize;
use std::path::Path;

use larkspur::Result;
use larkspur_bazel::{Options, Reach, Workspace};

use crate::check::limits;

/// Opens a workspace so that no input can have a file outside it read.
pub fn open(root: &Path) -> Result<Workspace> {
    let options = Options {
        reach: Reach::Folders(vec![root.to_owned()]),
        repository_folders: vec![root.to_owned()],
        bazel_flags: vec!["--nosystem_rc".into(), "--nohome_rc".into()],
        jobs: Some(NonZeroUsize::MIN),
        limits: limits(),
        ..Options::default()
    };
    Workspace::open(root, &options)
}
