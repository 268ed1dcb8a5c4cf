//! `--coverage`: the file that it writes, and the tables that it prints.

use std::io::{BufWriter, Write};
use std::path::Path;

use larkspur_bazel::Workspace;
use larkspur_profile::report::Text;
use larkspur_profile::{CoverageRecorder, Format};

use crate::failure::{Failure, report_each};
use crate::outputs::{Output, Outputs, canonical};
use crate::stream;

/// Rows in each table. They are few, since the file has the rest.
const ROWS: usize = 10;

/// Coverage that is being recorded, and where it goes.
pub struct Covering {
    recorder: CoverageRecorder,
    output: Output,
}

impl Covering {
    /// Checks the file and starts to count, if the option was given.
    pub fn start(path: Option<&Path>, outputs: &mut Outputs) -> Result<Option<Self>, Failure> {
        let Some(output) = outputs.claim(path, Format::Lcov)? else { return Ok(None) };
        Ok(Some(Covering { recorder: CoverageRecorder::start()?, output }))
    }

    /// Lists the `.bzl` files that nothing has loaded too, other than those that do not parse.
    pub fn include_unused_files(&self, workspace: &Workspace) -> Result<(), Failure> {
        let include = || workspace.for_each_unused_file(|source, dialect| _ = self.recorder.include(source, dialect));
        Ok(workspace.budget().enter(include)?)
    }

    /// Writes the file and prints the tables.
    pub fn finish(self, nothing_ran: bool) -> Result<(), Failure> {
        let mut coverage = self.recorder.stop();
        let Some(output) = self.output.unless_in_vain(nothing_ran) else { return Ok(()) };
        let written = output.write(|out| coverage.write_lcov(out));

        // What a workspace leaves unused of other people's rules would crowd out its own files.
        let here = canonical(Path::new("."));
        coverage
            .files
            .retain(|path, file| !file.name.starts_with("external/") || canonical(path) == here.join(&file.name));
        let mut out = BufWriter::new(stream::stderr());
        let printed = Text::new(&mut out).coverage(&coverage, ROWS).and_then(|()| out.flush());
        report_each([written, printed.map_err(Failure::from)])
    }
}
