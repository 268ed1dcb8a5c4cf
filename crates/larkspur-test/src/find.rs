//! Finds the files that hold tests.

use std::fs;
use std::path::{Path, PathBuf};

use larkspur::{Budget, Error, Result};

/// The files at or below `folder` whose names end in `_test.star` or `_test.bzl`, sorted.
///
/// It enters only the folders that `enters` accepts, and no hidden folder or link to one.
pub fn find_files(folder: &Path, budget: &Budget, mut enters: impl FnMut(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let (mut folders, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        budget.check_interrupted()?;
        let unreadable = |error| Error::host(error).context(format_args!("cannot read {}", folder.display()));
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name();
            let name = name.as_encoded_bytes();
            if name.starts_with(b".") {
                continue;
            } else if entry.file_type().map_err(unreadable)?.is_dir() {
                folders.extend(Some(entry.path()).filter(|path| enters(path)));
            } else if name.ends_with(b"_test.star") || name.ends_with(b"_test.bzl") {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}
