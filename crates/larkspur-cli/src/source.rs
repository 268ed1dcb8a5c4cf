//! The Starlark files that the command line names.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use larkspur::{CompileOptions, Dialect, Source};

use crate::failure::Failure;
use crate::stream;

/// The option that says which language files are written in.
#[derive(clap::Args)]
pub struct Language {
    /// The language: with extensions, only the specification's, or that of Bazel's .bzl files
    #[arg(long, value_name = "NAME", default_value = "default")]
    #[arg(value_parser = PossibleValuesParser::new(["default", "strict", "bazel"]).try_map(|name| name.parse::<Dialect>()))]
    pub dialect: Dialect,
}

impl Language {
    pub fn options(&self) -> CompileOptions<'static> {
        CompileOptions { dialect: self.dialect, ..CompileOptions::default() }
    }
}

/// Whether `path` stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Room for nearly any file. Pages that a short one does not reach cost nothing.
const USUAL_SIZE: usize = 64 << 10;

/// Reads a file, or standard input.
pub fn read(path: &Path) -> Result<Arc<Source>, Failure> {
    let mut text = Vec::with_capacity(USUAL_SIZE);
    let (name, outcome) = match is_stdin(path) {
        true => ("<stdin>".into(), stream::stdin().read_to_end(&mut text)),
        false => (path.to_string_lossy(), stream::open(path).and_then(|mut file| file.read_to_end(&mut text))),
    };
    outcome
        .map_err(|error| error.downcast().map_or_else(|error| Failure::file("read", path, error), Failure::Script))?;
    Ok(Arc::new(Source::new(name, text)))
}
