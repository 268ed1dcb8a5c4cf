//! `larkspur query`: answer a question about a Bazel workspace.

use std::ffi::{OsStr, OsString};
use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use larkspur::hooks::Activity;
use larkspur::{ErrorKind, Source};
use larkspur_bazel::{Answer, Change, Fault, Follow, Layout, Options, Order, Output, Package, Query, Workspace};

use crate::evaluations::prevents_running;
use crate::failure::{Failure, report_each};
use crate::limits::LimitArgs;
use crate::profiling::ProfileArgs;
use crate::query_errors::{self, FAILED, Report};
use crate::workspace_args::WorkspaceArgs;
use crate::{printer, source, stream};

/// How long a load may take before its progress is shown, and how often that is brought up to date.
const QUIET: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// Ask about the targets of a Bazel workspace, or profile its loading
///
/// Answers as `bazel query` does, and loads only the packages that the expression needs. It does no analysis, downloads
/// nothing and writes nothing to the workspace. With no expression it lists every rule, as
/// `//... --keep_going --output label_kind` does. `--keep_going`, `--noimplicit_deps` and `--notool_deps` are among
/// Bazel's flags, which rc files may set too.
#[derive(clap::Args)]
#[command(
    after_help = "`larkspur help query` also lists Bazel's own flags, such as --keep_going.",
    after_long_help = ""
)]
pub struct Args {
    /// Any folder in the workspace, from which relative patterns start [default: the current one]
    workspace: Option<OsString>,
    /// An expression of Bazel's query language, such as 'rdeps(//..., //lib:net)' [default: //...]
    expression: Option<OsString>,
    /// Read the expression from a file, or from standard input for `-`
    #[arg(long = "query_file", value_name = "FILE")]
    query_file: Option<PathBuf>,
    /// Keep only the targets that changed files affect. Standard input lists them, as `git diff --name-only` does
    #[arg(long)]
    affected: bool,
    /// Print cycles, and dependencies that are missing or not visible, instead of the targets
    #[arg(long, conflicts_with = "output")]
    check: bool,
    /// What to print [default: label, or label_kind with no expression]
    #[arg(long, value_name = "FORMAT")]
    #[arg(value_parser = PossibleValuesParser::new(Output::NAMES.map(|(name, _)| name)).try_map(|name| name.parse::<Output>()))]
    output: Option<Output>,
    /// auto or no: by label. deps or full: each target before its dependencies
    #[arg(long = "order_output", value_name = "ORDER", default_value = "auto", overrides_with = "order_output")]
    order_output: Order,
    /// The most characters in a box of a graph, or -1 for no limit
    #[arg(long = "graph:node_limit", value_name = "N", default_value = "512", allow_negative_numbers = true)]
    node_limit: isize,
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
        let (folder, expression) = self.operands()?;
        let options = Options { jobs: self.jobs, ..self.setup.options(self.limits.start()?) };
        let workspace = Arc::new(self.setup.open(folder, &options)?);
        let text = match (&self.query_file, expression) {
            (Some(path), _) => source::read(path, workspace.budget())?,
            (None, text) => Arc::new(Source::new("<query>", text.map_or(&b"//..."[..], OsStr::as_encoded_bytes))),
        };
        let query = Query::parse(text).map_err(|error| match error.kind() {
            ErrorKind::Syntax => query_errors::refuse(error, 2),
            _ => query_errors::refuse(error, FAILED),
        })?;
        let changes = self.affected.then(|| source::read("-".as_ref(), workspace.budget())).transpose()?;
        let changes = changes.map(|list| Change::parse_list(list.text()));
        let folder = path_in(&workspace, folder)?;

        let mut profilers = workspace.budget().enter(|| self.profiling.start_for_bazel())?;
        profilers.set_source_folders(workspace.source_folders());
        profilers.memory.watch_workspace(&workspace);
        workspace.set_thread_setup(printer::attach_to_stderr);
        let ask = || {
            let follow = Follow {
                implicit_deps: workspace.setup().switch("implicit_deps").unwrap_or(true),
                tool_deps: workspace.setup().switch("tool_deps").unwrap_or(true),
            };
            let mut answer = workspace.query(&query, &folder, follow)?;
            changes.as_ref().map(|changes| answer.keep_affected(changes)).transpose()?;
            let faults = self.check.then(|| answer.check()).transpose()?;
            Ok::<_, larkspur::Error>((answer, faults))
        };
        let shows_progress = stream::stderr_takes_escapes() && workspace.setup().switch("show_progress") != Some(false);
        let answered = if shows_progress { with_progress(&workspace, ask) } else { ask() };
        let outcome = match &answered {
            Ok((answer, faults)) => {
                self.present(&workspace, answer, faults.as_deref(), expression.is_some() || self.query_file.is_some())
            }
            Err(error) => Err(error.clone().into()),
        };
        if profilers.memory.needs_results() {
            profilers.memory.hold(workspace.modules());
        }
        let outcome = match (&profilers.coverage, &answered) {
            (Some(coverage), Ok(_)) => outcome.and(coverage.include_unused_files(&workspace)),
            _ => outcome,
        };
        // Under `--keep_going`, other errors may be there on every run.
        let has_met_limit = |package: &Arc<Package>| package.errors().iter().any(|error| error.kind().is_limit());
        profilers.has_ended_early = matches!(outcome, Err(Failure::Reported(FAILED)))
            || answered.as_ref().is_ok_and(|(answer, _)| answer.packages().iter().any(has_met_limit));
        let cannot_run = |package: &Arc<Package>| package.error().is_some_and(prevents_running);
        profilers.has_not_started = answered.as_ref().is_ok_and(|(answer, _)| answer.packages().iter().all(cannot_run));
        let outcome = profilers.finish(outcome);
        // The process is about to end, which is quicker than freeing each target.
        std::mem::forget(answered);
        std::mem::forget(workspace);
        outcome
    }

    /// The folder and the expression. One operand alone is the folder if it names one and is not a label.
    fn operands(&self) -> Result<(&Path, Option<&OsStr>), Failure> {
        let is_label = |text: &OsStr| matches!(text.as_encoded_bytes(), [b'/', b'/', ..] | [b'@' | b':', ..]);
        // Windows takes `...` for the name of a folder.
        let is_folder = |text: &OsStr| !is_label(text) && !Path::new(text).ends_with("...") && Path::new(text).is_dir();
        let (folder, expression) = match (self.workspace.as_deref(), self.expression.as_deref()) {
            (Some(text), None) if !is_folder(text) && !is_path(text) => (None, Some(text)),
            other => other,
        };
        match &self.query_file {
            Some(_) if expression.is_some() => {
                Err(Failure::Usage("give an expression or --query_file, not both".into()))
            }
            Some(path) if source::is_stdin(path) && self.affected => {
                Err(Failure::Usage("--affected and --query_file cannot both read standard input".into()))
            }
            _ => Ok((folder.map_or(".".as_ref(), Path::new), expression)),
        }
    }

    fn present(
        &self,
        workspace: &Workspace,
        answer: &Answer<'_>,
        faults: Option<&[Fault]>,
        has_expression: bool,
    ) -> Result<(), Failure> {
        // A list of affected targets that is not whole would let a test be skipped.
        let keeps_going =
            workspace.setup().switch("keep_going").unwrap_or(self.check || !(has_expression || self.affected));
        let report = Report::of(answer, workspace);
        if !report.is_whole() && !keeps_going {
            return report.refuse();
        }
        let layout = Layout {
            output: self.output.unwrap_or(if has_expression || self.affected {
                Output::Label
            } else {
                Output::LabelKind
            }),
            order: self.order_output,
            is_factored: workspace.setup().switch("graph:factored").unwrap_or(true),
            node_limit: self.node_limit.try_into().ok(),
        };
        let mut out = BufWriter::with_capacity(1 << 16, stream::stdout());
        let printed = Activity::new("<output>").run(|| {
            match faults {
                Some(faults) => faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?,
                None => answer.write(layout, &mut out)?,
            }
            out.flush()
        });
        let verdict = match faults.map_or(0, <[Fault]>::len) {
            0 => Ok(()),
            1 => Err(Failure::Error("the check found 1 fault".into())),
            count => Err(Failure::Error(format!("the check found {count} faults"))),
        };
        report_each([printed.map_err(Failure::from), report.tell(), verdict])
    }
}

/// Whether an operand can only be meant as a path, since no pattern starts as it does.
fn is_path(text: &OsStr) -> bool {
    !text.as_encoded_bytes().starts_with(b"//")
        && (Path::new(text).has_root() || [".", ".."].iter().any(|start| Path::new(text).starts_with(start)))
}

/// The slash-separated path of a folder from the root of the workspace that it is in.
pub fn path_in(workspace: &Workspace, folder: &Path) -> Result<String, Failure> {
    let real = folder.canonicalize().map_err(|error| Failure::file("open", folder, error))?;
    let parts = real.strip_prefix(workspace.setup().root()).into_iter().flatten();
    Ok(Vec::from_iter(parts.map(OsStr::to_string_lossy)).join("/"))
}

fn with_progress<R>(workspace: &Workspace, load: impl FnOnce() -> R) -> R {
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
        let loaded = load();
        drop(loading);
        loaded
    })
}
