//! Reads source files and settings files, within a job's limits.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use larkspur::hooks::Activity;
use larkspur::{Budget, CompileOptions, Dialect, Error, ErrorKind, Globals, OutsideRoots, Program, Result, Source};
use larkspur_syntax::{is_remote, path_name};

/// The most bytes of a settings file. The largest in use have about a hundredth of this.
pub(super) const MAX_SETTINGS_BYTES: usize = 4 << 20;

/// Reads files at a job's expense, and only where the job may.
#[derive(Clone)]
pub(crate) struct Files {
    pub budget: Budget,
    /// The real paths of the folders that may be read, unless all may.
    pub(super) roots: Option<Vec<PathBuf>>,
}

impl Files {
    /// Whether a path leads to a folder that may be read, as far as it exists.
    pub fn may_read(&self, path: &Path) -> bool {
        let Some(roots) = &self.roots else { return true };
        if is_remote(path) && !roots.iter().any(|root| path.starts_with(root)) {
            return false;
        }
        let existing = path.ancestors().find(|path| path.symlink_metadata().is_ok());
        let real = existing.and_then(|path| path.canonicalize().ok());
        real.is_some_and(|real| roots.iter().any(|root| real.starts_with(root)))
    }

    /// Fails if a path may not be read. The error is the same whether or not anything is there.
    pub fn check(&self, path: &Path, name: &str) -> Result<()> {
        let refusal = || Error::of_kind(ErrorKind::Load, format!("cannot read {name}: {}", OutsideRoots::default()));
        if self.may_read(path) { Ok(()) } else { Err(refusal().with_cause(OutsideRoots::default())) }
    }

    /// Reads a Starlark file, which errors and profiles will know as `name`.
    pub fn read(&self, path: &Path, name: &str) -> Result<Arc<Source>> {
        static READING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<read>"));
        self.check(path, name)?;
        READING.run(|| larkspur::read_source(path, name, &self.budget)).map(Arc::new)
    }

    /// For the user's own settings, which no workspace chooses.
    pub(super) fn anywhere(&self) -> Self {
        Self { budget: self.budget.clone(), roots: None }
    }
}

/// Compiles a file at the expense of `budget`.
pub(crate) fn compile(source: &Arc<Source>, dialect: Dialect, globals: &Globals, budget: &Budget) -> Result<Program> {
    budget.enter(|| Program::compile_with(source, globals, &CompileOptions { dialect, ..CompileOptions::default() }))
}

/// The text of a settings file such as `.bazelrc`, if there is one that may be read.
pub(super) fn read_settings(path: &Path, files: &Files) -> Result<Option<String>> {
    let Some(metadata) = files.may_read(path).then(|| path.metadata().ok()).flatten() else { return Ok(None) };
    // Naming this device is Bazel's way to ask for no file.
    if path.canonicalize().is_ok_and(|real| real == Path::new("/dev/null")) {
        return Ok(Some(String::new()));
    }
    let refusal = |reason: &str| Error::new(format!("cannot read {}: {reason}", path.display()));
    if metadata.len() > MAX_SETTINGS_BYTES as u64 {
        return Err(refusal("a settings file may have at most 4 MiB"));
    }
    let source = files.read(path, &path_name(path))?;
    let text = source.text();
    // UTF-16 without a byte order mark shows by the zero bytes in its ASCII characters.
    if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) || text.contains(&0) {
        return Err(refusal("the file is encoded as UTF-16, or is not text").with_help("save it as UTF-8"));
    }
    if !text.contains(&b'\n') && text.trim_ascii_end().contains(&b'\r') {
        let error = refusal("the file's lines end in a carriage return alone");
        return Err(error.with_help("save it with LF or CR LF line ends"));
    }
    Ok(Some(text.to_str_lossy().trim_start_matches('\u{feff}').to_owned()))
}

/// The lines of a settings file that are not blank or comments, without the space around them.
pub(super) fn meaningful_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}
