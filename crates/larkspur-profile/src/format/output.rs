//! Output files that are checked before the work starts, and replace only an older result of their own kind.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

use super::recognize::Format;

/// A place to write a result later.
///
/// It replaces a file only if that is empty or has the same [`Format`] as the result, so a mistyped path
/// destroys nothing. A failed write leaves the older file as it was. Nothing is on disk before the write,
/// so a process that is killed leaves nothing behind.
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
    /// Checks that some result can be written to `path`, without changing what is there.
    ///
    /// Whether the file has the format of the result shows only when that is written.
    /// [`for_format`](Self::for_format) tells before the work starts.
    pub fn new(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::check(path.as_ref(), None)
    }

    /// Checks that a result in `format` can be written to `path`, without changing what is there.
    pub fn for_format(path: impl AsRef<Path>, format: Format) -> io::Result<Self> {
        Self::check(path.as_ref(), Some(format))
    }

    fn check(path: &Path, format: Option<Format>) -> io::Result<Self> {
        let destination = match OpenOptions::new().append(true).open(path) {
            // Windows has no metadata for a device such as `NUL`.
            Ok(file) if !file.metadata().is_ok_and(|it| it.is_file()) => return Ok(OutputFile(Target::Stream(file))),
            Ok(_) => fs::canonicalize(path)?,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(error) => match (fs::read_link(path), path::absolute(path)?.parent(), path.file_name()) {
                (Ok(link), Some(directory), _) => return Self::check(&directory.join(link), format),
                // `file_name` ignores a final slash, which asks for a directory.
                (_, Some(directory), Some(name))
                    if path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()) =>
                {
                    fs::canonicalize(directory)?.join(name)
                }
                _ => return Err(error),
            },
        };
        check_replaceable(&destination, || Ok(format))?;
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
                // macOS asks the drive itself to flush, which network and virtual file systems refuse.
                draft.as_file().sync_all().or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })?;
                // The file may have changed since it was checked.
                check_replaceable(&path, || Format::of_file(draft.path())?.map(Some).ok_or_else(|| refusal(None)))?;
                // On Windows, the standard library's call can also replace a file that somebody has open.
                let mut draft = draft.into_temp_path();
                fs::rename(&draft, path)?;
                draft.disable_cleanup(true);
                Ok(())
            }
        }
    }
}

/// Fails if `path` holds something other than a result of the `wanted` format, or of any format if that is none.
fn check_replaceable(path: &Path, wanted: impl FnOnce() -> io::Result<Option<Format>>) -> io::Result<()> {
    if !fs::metadata(path).is_ok_and(|older| older.len() > 0) {
        return Ok(());
    }
    match (Format::of_file(path)?, wanted()?) {
        (Some(older), wanted) if wanted.is_none_or(|wanted| wanted == older) => Ok(()),
        (_, wanted) => Err(refusal(wanted)),
    }
}

fn is_unsupported(error: &io::Error) -> bool {
    cfg_select! {
        unix => { matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)) }
        _ => { error.kind() == io::ErrorKind::Unsupported }
    }
}

fn refusal(wanted: Option<Format>) -> io::Error {
    let kind = wanted.map_or("an earlier result of the same kind".to_owned(), |format| format.to_string());
    io::Error::new(io::ErrorKind::AlreadyExists, format!("the file exists and is not {kind}, so it is left as it is"))
}

/// A temporary file that can be renamed to `path`, with the permissions of any new file.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".larkspur-").make_in(directory, |draft| File::create_new(draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLDER: &str = "JAVA PROFILE 1.0.2 older";
    const NEWER: &str = "JAVA PROFILE 1.0.2 newer";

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
        write(&path, OLDER);
        let result = OutputFile::new(&path).unwrap().write(|out| {
            out.write_all(&[0; 100_000])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!(fs::read_to_string(&path).unwrap(), OLDER);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_is_being_read_is_replaced_whole_or_not_at_all() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        write(&path, OLDER);
        let reader = File::open(&path).unwrap();
        let outcome = OutputFile::new(&path).unwrap().write(|out| out.write_all(NEWER.as_bytes()));
        // Some of Windows's file systems cannot replace an open file.
        assert!(outcome.is_ok() || cfg!(windows));
        assert_eq!(io::read_to_string(reader).unwrap(), OLDER);
        assert_eq!(fs::read_to_string(&path).unwrap(), if outcome.is_ok() { NEWER } else { OLDER });
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_are_kept() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let directory = tempfile::tempdir().unwrap();
        let (link, real) = (directory.path().join("link"), directory.path().join("real"));
        symlink("real", &link).unwrap();
        write(&link, OLDER);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        write(&link, NEWER);
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&real).unwrap(), NEWER);
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
