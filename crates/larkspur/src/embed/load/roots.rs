//! The folders that `load` may reach, which are called roots, and how a path is judged against them.
//!
//! A path is judged by its canonical form: absolute, with every link and `..` resolved. A path that leads outside
//! gets the same refusal whether or not anything is there, so that a script cannot explore the machine by its errors.

use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

/// How many dangling links in a row are followed to see where a path would lead. Linux gives up at the same number.
const MAX_LINKS: usize = 40;

/// The cause of the error for a `load` that leads outside a [`FileLoader`](crate::FileLoader)'s folders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutsideRoots;

impl fmt::Display for OutsideRoots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it is outside the folders that load may reach")
    }
}

impl std::error::Error for OutsideRoots {}

/// The canonical paths of the roots.
#[derive(Debug)]
pub(super) struct Roots(Vec<PathBuf>);

impl Roots {
    /// These folders. One that does not exist allows nothing.
    pub(super) fn new(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Roots(folders.into_iter().filter_map(|folder| canonical(folder.as_ref())).collect())
    }

    /// The default roots for a job whose main file is in `folder`: that, and the working directory.
    pub(super) fn around(folder: &Path) -> Self {
        // A main file such as `/dev/stdin` or `/dev/fd/3` is a stream, and has no neighbours of its own.
        let is_device_folder = |folder: &PathBuf| {
            folder == Path::new("/dev") || folder == Path::new("/dev/fd") || folder.starts_with("/proc")
        };
        let main = canonical(folder).filter(|folder| !is_device_folder(folder));
        Roots(canonical(Path::new("")).into_iter().chain(main).collect())
    }

    pub(super) fn contain(&self, canonical: &Path) -> bool {
        self.0.iter().any(|root| canonical.starts_with(root))
    }

    /// Whether a path that names no usable file leads inside, as far as it can be followed.
    pub(super) fn would_contain(&self, path: &Path) -> bool {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            // The longest start of the path that exists, if only as a dangling link.
            let Some(start) = path.ancestors().find(|start| fs::symlink_metadata(Path::new(".").join(start)).is_ok())
            else {
                return false;
            };
            match (canonical(start), fs::read_link(start)) {
                (Some(end), _) => return self.contain(&end),
                (None, Ok(target)) => path = start.with_file_name("").join(target),
                (None, Err(_)) => return false,
            }
        }
        false
    }

    /// Whether `relative`, followed from `folder`, enters something outside and comes back by `..`. Whether such
    /// a path works would tell the script what exists out there.
    pub(super) fn are_left_and_reentered(&self, folder: &Path, relative: &Path) -> bool {
        relative.ancestors().any(|start| {
            let mut last = start.components().rev();
            matches!((last.next(), last.next()), (Some(Component::ParentDir), Some(Component::Normal(_))))
                && start.parent().is_some_and(|entered| !self.would_contain(&folder.join(entered)))
        })
    }
}

/// The canonical form of a path that exists. The empty path is the working directory.
fn canonical(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(Path::new(".").join(path)).ok()
}
