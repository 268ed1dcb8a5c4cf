//! Output files that are checked before the work starts and replaced only when whole.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

/// A place to write a result later.
///
/// A failed write leaves an older file as it was. Nothing is on disk in between, so a process that
/// is killed leaves nothing behind.
#[derive(Debug)]
pub struct OutputFile(Target);

#[derive(Debug)]
enum Target {
    /// A regular file, which may not exist yet. The path is canonical.
    File(PathBuf),
    /// A pipe or a device, which cannot be replaced.
    Stream(File),
}

impl OutputFile {
    /// Checks that `path` can be written, without changing what is there.
    pub fn new(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let destination = match OpenOptions::new().append(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => return Ok(OutputFile(Target::Stream(file))),
            Ok(_) => fs::canonicalize(path)?,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(error) => match (fs::read_link(path), path::absolute(path)?.parent(), path.file_name()) {
                (Ok(link), Some(directory), _) => return Self::new(directory.join(link)),
                // `file_name` ignores a final slash, which asks for a directory.
                (_, Some(directory), Some(name))
                    if path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()) =>
                {
                    fs::canonicalize(directory)?.join(name)
                }
                _ => return Err(error),
            },
        };
        draft_beside(&destination)?;
        Ok(OutputFile(Target::File(destination)))
    }

    /// The canonical path of the file that writing will create or replace; none for a pipe or a device.
    pub fn destination(&self) -> Option<&Path> {
        match &self.0 {
            Target::File(path) => Some(path),
            Target::Stream(_) => None,
        }
    }

    /// Writes what `contents` produces, through a buffer.
    pub fn write(self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::new(file);
            contents(&mut out)?;
            out.flush()
        };
        match self.0 {
            Target::Stream(file) => fill(&file),
            Target::File(path) => {
                let draft = draft_beside(&path)?;
                if let Ok(older) = fs::metadata(&path) {
                    draft.as_file().set_permissions(older.permissions())?;
                }
                fill(draft.as_file())?;
                draft.as_file().sync_all()?;
                draft.persist(path)?;
                Ok(())
            }
        }
    }
}

/// A temporary file that can be renamed to `path`, with the permissions of any new file.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".larkspur-").make_in(directory, |draft| File::create_new(draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, text: &str) {
        OutputFile::new(path).unwrap().write(|out| out.write_all(text.as_bytes())).unwrap();
    }

    #[test]
    fn checking_leaves_nothing_behind() {
        let directory = tempfile::tempdir().unwrap();
        let _output = OutputFile::new(directory.path().join("new")).unwrap();
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    }

    #[test]
    fn unwritable_paths_are_refused_at_once() {
        let directory = tempfile::tempdir().unwrap();
        write(&directory.path().join("file"), "");
        for path in ["", "missing/new", "missing/", "file/new"] {
            assert!(OutputFile::new(directory.path().join(path)).is_err(), "{path}");
        }
    }

    #[test]
    fn a_failed_write_keeps_the_older_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        write(&path, "older");
        let result = OutputFile::new(&path).unwrap().write(|out| {
            out.write_all(&[0; 100_000])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!(fs::read_to_string(&path).unwrap(), "older");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_are_kept() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let directory = tempfile::tempdir().unwrap();
        let (link, real) = (directory.path().join("link"), directory.path().join("real"));
        symlink("real", &link).unwrap();
        write(&link, "first");
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        write(&link, "second");
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), "second");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
