//! The Starlark files that the command line names.

use std::path::Path;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use larkspur::{Budget, CompileOptions, Dialect, Source, read_source, read_source_from};
use larkspur_syntax::path_name;

use crate::failure::Failure;
use crate::stream;

/// The option that says which language files are written in.
#[derive(clap::Args)]
pub struct Language {
    /// The language: with extensions, only the specification's, or that of Bazel's .bzl files
    #[arg(long, value_name = "NAME", default_value = "default")]
    #[arg(value_parser = PossibleValuesParser::new(["default", "strict", "bazel", "buck"]).try_map(|name| name.parse::<Dialect>()))]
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

/// Reads a file or standard input. Since the user named it, it may be a pipe or a device.
pub fn read(path: &Path, budget: &Budget) -> Result<Arc<Source>, Failure> {
    let name = path_name(path);
    let source = if is_stdin(path) && stream::is_redirected() {
        return Err(Failure::Usage("cannot read standard input, which carries the editor's requests".into()));
    } else if is_stdin(path) {
        read_source_from(stream::stdin(), "<stdin>", budget)
    } else if path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
        read_source_from(stream::open(path).map_err(|error| Failure::file("read", path, error))?, name, budget)
    } else {
        read_source(path, name, budget)
    };
    Ok(Arc::new(source?))
}
