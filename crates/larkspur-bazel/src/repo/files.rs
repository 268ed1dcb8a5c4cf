//! Reads source files and settings files, within a job's limits.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use larkspur::hooks::Activity;
use larkspur::{Budget, CompileOptions, Dialect, Error, Globals, Program, Result, Source};

/// The most bytes of a settings file. The largest in use have about a hundredth of this.
pub(super) const MAX_SETTINGS_BYTES: usize = 4 << 20;

/// Reads a Starlark file, which errors and profiles will know as `name`.
pub(crate) fn read(path: &Path, name: &str, budget: &Budget) -> Result<Arc<Source>> {
    static READING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<read>"));
    READING.run(|| larkspur::read_source(path, name, budget)).map(Arc::new)
}

/// Compiles a file at the expense of `budget`.
pub(crate) fn compile(source: &Arc<Source>, dialect: Dialect, globals: &Globals, budget: &Budget) -> Result<Program> {
    budget.enter(|| Program::compile_with(source, globals, &CompileOptions { dialect, ..CompileOptions::default() }))
}

/// The text of a settings file such as `.bazelrc`, if there is one.
pub(super) fn read_settings(path: &Path, budget: &Budget) -> Result<Option<String>> {
    let Ok(metadata) = path.metadata() else { return Ok(None) };
    // Naming this device is Bazel's way to ask for no file.
    if path.canonicalize().is_ok_and(|real| real == Path::new("/dev/null")) {
        return Ok(Some(String::new()));
    }
    let refusal = |reason: &str| Error::new(format!("cannot read {}: {reason}", path.display()));
    if metadata.len() > MAX_SETTINGS_BYTES as u64 {
        return Err(refusal("a settings file may have at most 4 MiB"));
    }
    let source = read(path, &path.to_string_lossy(), budget)?;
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
