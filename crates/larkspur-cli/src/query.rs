//! `larkspur query`: load a Bazel workspace and print its targets.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use larkspur::hooks::Activity;
use larkspur_bazel::{Loaded, Options, Output, Workspace};

use crate::failure::{Failure, report_each};
use crate::limits::LimitArgs;
use crate::profiling::ProfileArgs;
use crate::workspace_args::WorkspaceArgs;
use crate::{query_errors, stream};

/// How long a load may take before its progress is shown, and how often that is brought up to date.
const QUIET: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// List the targets of a Bazel workspace, or profile its loading
///
/// Runs every BUILD file, as `bazel query //... --keep_going` does. It does no analysis, downloads nothing and
/// writes nothing to the workspace. The status is 3 if some packages failed.
#[derive(clap::Args)]
pub struct Args {
    /// The workspace, or any folder in it
    #[arg(default_value = ".")]
    workspace: PathBuf,
    /// What to print: label_kind, macros, rules or json
    #[arg(long, value_name = "FORMAT", default_value = "label_kind")]
    output: Output,
    /// How many packages to load at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    setup: WorkspaceArgs,
    #[command(flatten)]
    profiling: ProfileArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let options = Options { jobs: self.jobs, ..self.setup.options(self.limits.start()?) };
        let workspace = Arc::new(self.setup.open(&self.workspace, &options)?);
        let mut profilers = workspace.budget().enter(|| self.profiling.start_for_bazel())?;
        profilers.set_source_folders(workspace.source_folders());
        profilers.memory.watch_workspace(&workspace);
        let loaded = if io::stderr().is_terminal() { load_with_progress(&workspace) } else { workspace.load() };
        let outcome = match &loaded {
            Ok(loaded) => {
                report_each([print(loaded, self.output), query_errors::report(loaded.packages(), &workspace)])
            }
            Err(error) => Err(error.clone().into()),
        };
        if profilers.memory.needs_results() {
            profilers.memory.hold(workspace.modules());
        }
        let outcome = profilers.finish(outcome);
        // The process is about to end, which is quicker than freeing each target.
        std::mem::forget((workspace, loaded));
        outcome
    }
}

fn print(loaded: &Loaded, output: Output) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(1 << 16, stream::stdout());
    Ok(Activity::new("<output>").run(|| loaded.write(output, &mut out).and_then(|()| out.flush()))?)
}

fn load_with_progress(workspace: &Workspace) -> larkspur::Result<Loaded> {
    let (loading, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut wait = QUIET;
            // Progress that cannot be shown is no reason to stop.
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let (done, found) = workspace.progress();
                _ = write!(stream::stderr(), "\x1b[Kloading: {done} of {found} packages\r");
                wait = REFRESH;
            }
            if wait == REFRESH {
                _ = write!(stream::stderr(), "\x1b[K");
            }
        });
        let loaded = workspace.load();
        drop(loading);
        loaded
    })
}
