//! Reads source files and settings files.

use std::path::Path;
use std::sync::LazyLock;

use larkspur::hooks::Activity;
use larkspur::{Error, Result};

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    static READING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<read>"));
    READING.run(|| std::fs::read(path)).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
}

/// The text of a settings file, which is empty if there is none.
pub(crate) fn text_file(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}
