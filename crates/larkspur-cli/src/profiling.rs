//! The profiling options, and the profilers that they start around an evaluation.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use larkspur_bazel::BazelCosts;
use larkspur_profile::profile::SourceFolder;
use larkspur_profile::{CallProfiler, CpuOptions, CpuProfiler, CpuTimer, Format, StepProfiler, WallProfiler};
use larkspur_syntax::path_name;

use crate::coverage::Covering;
use crate::failure::{Failure, report_each};
use crate::memory::{Findings, Memory, MemoryArgs, SETTINGS};
use crate::outputs::{Output, Outputs, canonical};
use crate::{evaluations, summary};

/// The note in the profile of a run that did not reach its end.
pub const ENDED_EARLY: &str = "an error ended the run, so this covers only a part of it";

#[derive(clap::Args)]
#[command(next_help_heading = "Profiles")]
pub struct ProfileArgs {
    /// After the run, print where its time and memory went to standard error
    #[arg(long)]
    profile: bool,
    /// Write samples of CPU time, by line, as pprof
    #[arg(long, value_name = "FILE")]
    cpu_profile: Option<PathBuf>,
    /// Write samples of elapsed time, waiting included, by line, as pprof
    #[arg(long, value_name = "FILE")]
    wall_profile: Option<PathBuf>,
    /// Samples per second, of CPU time and of elapsed time
    #[arg(long, value_name = "HZ", default_value_t = 1000, help_heading = SETTINGS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(CpuOptions::MAX_RATE)))]
    cpu_rate: u32,
    /// `thread` samples as on macOS and Windows
    #[arg(long, value_name = "TIMER", default_value = "auto", help_heading = SETTINGS)]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "thread"]).map(timer_named))]
    cpu_timer: CpuTimer,
    /// Write each line's exact steps as pprof; `query` adds Bazel's estimated time
    #[arg(long, value_name = "FILE")]
    step_profile: Option<PathBuf>,
    /// Write exact call counts and times as pprof
    #[arg(long, value_name = "FILE")]
    call_profile: Option<PathBuf>,
    /// Write how often each line, function and branch ran as LCOV, and print what never did
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryArgs,
    /// Put the source text in the profiles, for reports on other machines
    #[arg(long, help_heading = SETTINGS)]
    embed_sources: bool,
}

fn timer_named(name: String) -> CpuTimer {
    if name == "thread" { CpuTimer::Thread } else { CpuTimer::Auto }
}

/// The profilers that are running, and where their results go.
pub struct Profilers {
    summary: bool,
    embed_sources: bool,
    source_folders: Vec<SourceFolder>,
    cpu: Option<CpuProfiler>,
    cpu_output: Option<Output>,
    wall: Option<WallProfiler>,
    wall_output: Option<Output>,
    steps: Option<StepProfiler>,
    step_output: Option<Output>,
    calls: Option<CallProfiler>,
    call_output: Option<Output>,
    pub coverage: Option<Covering>,
    pub memory: Memory,
    /// Whether some of the work was left undone, for a command whose outcome does not say so.
    pub has_ended_early: bool,
    /// Whether none of it could start, for a command whose outcome does not say so.
    pub has_not_started: bool,
}

impl ProfileArgs {
    /// Checks that every output can be written and is none of the `inputs`, then starts the profilers.
    /// Their memory is charged to the current budget.
    pub fn start(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Profilers, Failure> {
        self.start_profilers(Outputs::sparing(inputs), false)
    }

    /// Checks that every output can be written, then starts the profilers for the loading of a workspace.
    /// Their memory is charged to the current budget.
    pub fn start_for_bazel(&self) -> Result<Profilers, Failure> {
        self.start_profilers(Outputs::sparing(None::<&Path>), true)
    }

    /// Claims the outputs among `outputs`, then starts the profilers. `for_bazel` adds the estimate of Bazel's time.
    pub fn start_profilers(&self, mut outputs: Outputs, for_bazel: bool) -> Result<Profilers, Failure> {
        let step_output = outputs.claim(self.step_profile.as_deref(), Format::Pprof)?;
        let cpu_output = outputs.claim(self.cpu_profile.as_deref(), Format::Pprof)?;
        let wall_output = outputs.claim(self.wall_profile.as_deref(), Format::Pprof)?;
        let call_output = outputs.claim(self.call_profile.as_deref(), Format::Pprof)?;
        let cpu_options = CpuOptions { rate: self.cpu_rate, timer: self.cpu_timer, ..CpuOptions::default() };
        let start_cpu = || CpuProfiler::start_with(cpu_options);
        let start_steps =
            || if for_bazel { StepProfiler::start_with(BazelCosts::new()) } else { StepProfiler::start() };
        let coverage = Covering::start(self.coverage.as_deref(), &mut outputs)?;
        let memory = self.memory.start(&mut outputs, self.profile)?;
        if [&cpu_output, &wall_output, &step_output, &call_output].iter().any(|it| it.is_some())
            || coverage.is_some()
            || memory.needs_results()
        {
            evaluations::watch();
        }
        Ok(Profilers {
            coverage,
            memory,
            has_ended_early: false,
            has_not_started: false,
            embed_sources: self.embed_sources,
            source_folders: vec![SourceFolder { prefix: String::new(), path: ".".into() }],
            summary: self.profile,
            cpu: (self.profile || cpu_output.is_some()).then(start_cpu).transpose()?,
            wall: wall_output.is_some().then(|| WallProfiler::start_with(self.cpu_rate)).transpose()?,
            wall_output,
            steps: (self.profile && for_bazel || step_output.is_some()).then(start_steps).transpose()?,
            step_output,
            calls: call_output.is_some().then(CallProfiler::start).transpose()?,
            cpu_output,
            call_output,
        })
    }
}

impl Profilers {
    /// Says where the source files are, as (start of their names, folder), if not in the working directory.
    pub fn set_source_folders(&mut self, folders: impl IntoIterator<Item = (String, PathBuf)>) {
        self.source_folders = folders.into_iter().map(|(prefix, path)| SourceFolder { prefix, path }).collect();
    }

    /// Stops the profilers, reports the evaluation's `outcome`, and writes every profile whatever
    /// that was. One that cannot be written does not hold back the others.
    pub fn finish(self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        let mut cpu = self.cpu.map(CpuProfiler::stop);
        let mut wall = self.wall.map(WallProfiler::stop);
        let mut steps = self.steps.map(StepProfiler::stop);
        let mut calls = self.calls.map(CallProfiler::stop);
        let nothing_ran = match &outcome {
            Ok(()) => false,
            Err(_) if self.has_not_started => true,
            Err(Failure::Script(error)) => evaluations::nothing_ran(Some(error)),
            Err(_) => evaluations::nothing_ran(None),
        };
        let Findings { snapshot, profile_output, dumped } = self.memory.finish(nothing_ran);
        let mut heap = snapshot.map(|snapshot| snapshot.profile);

        let has_ended_early = self.has_ended_early || matches!(outcome, Err(Failure::Script(_)));
        let mut outcomes = vec![report_each([outcome, dumped])];
        let files = [
            (self.cpu_output, &mut cpu),
            (self.wall_output, &mut wall),
            (self.step_output, &mut steps),
            (self.call_output, &mut calls),
            (profile_output, &mut heap),
        ];
        for (output, profile) in files {
            if let (Some(output), Some(profile)) = (output.and_then(|it| it.unless_in_vain(nothing_ran)), profile) {
                profile.notes.extend(has_ended_early.then(|| ENDED_EARLY.to_owned()));
                let is_used =
                    |folder: &&SourceFolder| profile.functions().any(|it| it.file.starts_with(&folder.prefix));
                profile.source_folders =
                    self.source_folders.iter().filter(is_used).map(|folder| seen_from(&output, folder)).collect();
                outcomes.push(output.write(|out| match self.embed_sources {
                    true => profile.write_pprof_with_sources(out),
                    false => profile.write_pprof(out),
                }));
            }
        }
        outcomes.extend(self.coverage.map(|coverage| coverage.finish(nothing_ran)));
        if let (true, Some(cpu), Some(heap)) = (self.summary, &cpu, &heap) {
            outcomes.push(summary::print(cpu, heap, steps.as_ref().filter(|steps| steps.metrics().len() > 1)));
        }
        report_each(outcomes)
    }
}

/// The folder, as a path from the output's own. That holds when both are moved, and tells less about the machine.
fn seen_from(output: &Output, folder: &SourceFolder) -> SourceFolder {
    let (path, start) = (canonical(&folder.path), canonical(output.folder().unwrap_or(Path::new("."))));
    // On Windows, no way leads from one drive to another.
    let way = pathdiff::diff_paths(&path, &start).filter(|_| path.components().next() == start.components().next());
    let way = way.unwrap_or(path);
    SourceFolder { prefix: folder.prefix.clone(), path: if cfg!(windows) { (*path_name(&way)).into() } else { way } }
}
