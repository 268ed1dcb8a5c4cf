//! The Starlark files that the command line names.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use larkspur::{CompileOptions, Dialect, Source};

use crate::failure::Failure;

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

/// Reads a file, or standard input.
pub fn read(path: &Path) -> Result<Arc<Source>, Failure> {
    let source = if is_stdin(path) {
        let mut text = Vec::new();
        io::stdin().read_to_end(&mut text).map(|_| Source::new("<stdin>", text))
    } else {
        fs::read(path).map(|text| Source::new(path.to_string_lossy(), text))
    };
    source.map(Arc::new).map_err(|error| Failure::file("read", path, error))
}
