//! Follows symbolic links, to find the other paths by which a file can be reached.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The most links that Linux follows in one path. It also ends a loop.
const MAX_HOPS: usize = 40;

/// All that a path goes through, as real paths.
pub(crate) struct Route {
    /// The links that are followed. Changing any of them may change what the path means.
    pub hops: Vec<PathBuf>,
    /// What it comes to, whether or not that exists.
    pub end: PathBuf,
}

impl Route {
    /// The route of `path` from the folder with the real path `start`.
    pub fn new(start: &Path, path: &Path) -> Self {
        let (mut hops, mut end) = (Vec::new(), start.to_owned());
        let mut rest = Vec::from_iter(path.iter().rev().map(OsString::from));
        while let Some(name) = rest.pop() {
            if name == ".." {
                end.pop();
            } else if name != "." {
                end.push(name);
                if hops.len() < MAX_HOPS
                    && let Ok(target) = end.read_link()
                {
                    hops.push(end.clone());
                    end.pop();
                    rest.extend(target.iter().rev().map(OsString::from));
                }
            }
        }
        Self { hops, end }
    }
}
