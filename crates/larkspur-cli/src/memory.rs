//! The memory options, and the moment that the heap profile and the heap dump describe.
//!
//! That is the end of the evaluation, with its results still held. After an error there are none, so
//! it is the error itself, while the frames that failed still hold their variables.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use larkspur::hooks::{Activity, HeapGraph};
use larkspur::{Context, ErrorKind, FileLoader, Module, Thread};
use larkspur_bazel::Workspace;
use larkspur_profile::{Format, HeapProfiler, HeapSnapshot, write_heap_dump};
use larkspur_syntax::path_name;

use crate::evaluations;
use crate::failure::Failure;
use crate::limits::parse_size;
use crate::outputs::{Output, Outputs};

/// The rate for a summary alone, which is often of a short run.
const SUMMARY_RATE: NonZeroU32 = NonZeroU32::new(64 << 10).unwrap();

/// The heading in `--help` of the options that tune a profiler.
pub const SETTINGS: &str = "Profiler settings";

#[derive(clap::Args)]
pub struct MemoryArgs {
    /// Write each line's bytes allocated, at the peak and at the end, as pprof
    #[arg(long, value_name = "FILE")]
    heap_profile: Option<PathBuf>,
    /// Mean bytes between allocation samples; 1 is exact [default: 512KiB]
    #[arg(long, value_name = "BYTES", value_parser = parse_rate, help_heading = SETTINGS)]
    heap_rate: Option<NonZeroU32>,
    /// Write every value that is alive at the end as HPROF, for VisualVM or Eclipse MAT
    #[arg(long, value_name = "FILE")]
    heap_dump: Option<PathBuf>,
}

fn parse_rate(text: &str) -> Result<NonZeroU32, &'static str> {
    let rate = u32::try_from(parse_size(text)?).ok().and_then(NonZeroU32::new);
    rate.ok_or("want at least 1 byte and less than 4GiB")
}

/// The heap profiler and the heap dump, until their moment comes. Clones share them.
#[derive(Clone)]
pub struct Memory(Arc<Mutex<State>>);

struct State {
    profiler: Option<HeapProfiler>,
    dump_output: Option<Output>,
    results: Vec<(String, Module)>,
    findings: Findings,
}

/// What there was at that moment.
pub struct Findings {
    pub snapshot: Option<HeapSnapshot>,
    pub profile_output: Option<Output>,
    /// How writing the dump went.
    pub dumped: Result<(), Failure>,
}

impl MemoryArgs {
    /// Checks the outputs, and starts the profiler if they or a `summary` need it.
    pub fn start(&self, outputs: &mut Outputs, summary: bool) -> Result<Memory, Failure> {
        let profile_output = outputs.claim(self.heap_profile.as_deref(), Format::Pprof)?;
        let dump_output = outputs.claim(self.heap_dump.as_deref(), Format::Hprof)?;
        let usual_rate =
            profile_output.as_ref().map(|_| HeapProfiler::DEFAULT_RATE).or(summary.then_some(SUMMARY_RATE));
        let profiler = usual_rate.map(|usual| HeapProfiler::start_with(self.heap_rate.unwrap_or(usual))).transpose()?;
        let findings = Findings { snapshot: None, profile_output, dumped: Ok(()) };
        Ok(Memory(Arc::new(Mutex::new(State { profiler, dump_output, results: Vec::new(), findings }))))
    }
}

impl Memory {
    fn with_state<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Whether an output describes what is alive, so that the results have to be kept.
    pub fn needs_results(&self) -> bool {
        self.with_state(|state| state.dump_output.is_some() || state.findings.profile_output.is_some())
    }

    /// Makes an error on `thread` the moment to describe, with the modules that `files` has loaded.
    pub fn watch(&self, thread: &mut Thread, files: &FileLoader) {
        if self.needs_results() {
            let (memory, files) = (self.clone(), files.clone());
            thread.set_failure_handler(move |cx, error| {
                let nothing_ran = evaluations::nothing_ran(Some(error));
                memory.with_state(|state| state.capture(Some(cx), nothing_ran, || loaded_modules(&files)))
            });
        }
    }

    /// Makes it the moment to describe if `thread` meets a limit on the whole command, or Ctrl-C. Any other error ends
    /// only one package or test. `loaded` gives the modules that are in use then.
    pub fn watch_limits(&self, thread: &mut Thread, loaded: impl Fn() -> Vec<(String, Module)> + Send + 'static) {
        if self.needs_results() {
            let memory = self.clone();
            thread.set_failure_handler(move |cx, error| {
                if matches!(error.kind(), ErrorKind::MemoryLimit | ErrorKind::Deadline | ErrorKind::Cancelled) {
                    memory.with_state(|state| state.capture(Some(cx), false, &loaded));
                }
            });
        }
    }

    /// Has [`watch_limits`](Self::watch_limits) watch every thread of a workspace.
    pub fn watch_workspace(&self, workspace: &Arc<Workspace>) {
        if self.needs_results() {
            let (memory, weak) = (self.clone(), Arc::downgrade(workspace));
            workspace.set_thread_setup(move |thread| {
                let weak = weak.clone();
                memory.watch_limits(thread, move || weak.upgrade().map(|it| it.modules()).unwrap_or_default());
            });
        }
    }

    /// Keeps the evaluation's results, each with a name, for the outputs to describe.
    pub fn hold(&self, results: impl IntoIterator<Item = (String, Module)>) {
        self.with_state(|state| state.results.extend(results));
    }

    /// Describes the present, unless an error has come first.
    pub fn finish(self, nothing_ran: bool) -> Findings {
        self.with_state(|state| {
            state.capture(None, nothing_ran, Vec::new);
            std::mem::replace(&mut state.findings, Findings { snapshot: None, profile_output: None, dumped: Ok(()) })
        })
    }
}

impl State {
    /// Only the first call does anything. `loaded` runs after the profile is taken, so as not to show in it.
    fn capture(
        &mut self,
        thread: Option<Context<'_>>,
        nothing_ran: bool,
        loaded: impl FnOnce() -> Vec<(String, Module)>,
    ) {
        if let Some(profiler) = self.profiler.take() {
            self.findings.snapshot = Some(profiler.stop([]));
        }
        if let Some(output) = self.dump_output.take().and_then(|output| output.unless_in_vain(nothing_ran)) {
            let (loaded, mut graph) = (loaded(), HeapGraph::new());
            self.results.iter().chain(&loaded).for_each(|(name, module)| _ = graph.add_module(name, module));
            let write = |graph: &HeapGraph<'_>| output.write(|out| write_heap_dump(graph, out));
            self.findings.dumped = Activity::new("<heap dump>").run(|| match thread {
                Some(cx) => graph.with_threads(cx, write),
                None => write(&graph),
            });
        }
    }
}

/// Every module that `files` has loaded, by its path.
pub fn loaded_modules(files: &FileLoader) -> Vec<(String, Module)> {
    files.modules().into_iter().map(|(path, module)| (path_name(&path).into_owned(), module)).collect()
}
