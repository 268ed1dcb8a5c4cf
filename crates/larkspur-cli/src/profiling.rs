//! The profiling options, and the profilers that they start around an evaluation.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use larkspur_profile::report::Text;
use larkspur_profile::{CallProfiler, CpuOptions, CpuProfiler, Profile, Report};

use crate::failure::{Failure, report_each};
use crate::memory::{Findings, Memory, MemoryArgs};
use crate::outputs::{Output, Outputs};

/// Rows in each table of the summary, so that it fits one screen.
const SUMMARY_ROWS: usize = 8;

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub struct ProfileArgs {
    /// After the run, print where its time and memory went to standard error
    #[arg(long)]
    profile: bool,
    /// Write samples of CPU time, by line, as pprof
    #[arg(long, value_name = "FILE")]
    cpu_profile: Option<PathBuf>,
    /// Samples per second of CPU time
    #[arg(long, value_name = "HZ", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(CpuOptions::MAX_RATE)))]
    cpu_rate: u32,
    /// Write exact call counts and times as pprof
    #[arg(long, value_name = "FILE")]
    call_profile: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryArgs,
}

/// The profilers that are running, and where their results go.
pub struct Profilers {
    summary: bool,
    cpu: Option<CpuProfiler>,
    cpu_output: Option<Output>,
    calls: Option<CallProfiler>,
    call_output: Option<Output>,
    pub memory: Memory,
}

/// What a command adds to the summary's functions and lines.
#[derive(Clone, Copy, Default)]
pub struct Breakdown {
    /// Cost by outermost macro.
    pub macros: bool,
    /// Cost by each of these labels.
    pub labels: &'static [&'static str],
}

impl ProfileArgs {
    /// Checks that every output can be written and is none of the `inputs`, then starts the profilers.
    pub fn start(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Profilers, Failure> {
        let mut outputs = Outputs::sparing(inputs);
        let cpu_output = outputs.claim(self.cpu_profile.as_deref())?;
        let call_output = outputs.claim(self.call_profile.as_deref())?;
        let start_cpu = || CpuProfiler::start_with(CpuOptions { rate: self.cpu_rate, ..CpuOptions::default() });
        Ok(Profilers {
            memory: self.memory.start(&mut outputs, self.profile)?,
            summary: self.profile,
            cpu: (self.profile || cpu_output.is_some()).then(start_cpu).transpose()?,
            calls: call_output.is_some().then(CallProfiler::start).transpose()?,
            cpu_output,
            call_output,
        })
    }
}

impl Profilers {
    /// Stops the profilers, reports the evaluation's `outcome`, and writes every profile whatever
    /// that was. One that cannot be written does not hold back the others.
    pub fn finish(self, outcome: Result<(), Failure>, breakdown: Breakdown) -> Result<(), Failure> {
        let cpu = self.cpu.map(CpuProfiler::stop);
        let calls = self.calls.map(CallProfiler::stop);
        let Findings { snapshot, profile_output, dumped } = self.memory.finish();
        let heap = snapshot.as_ref().map(|snapshot| &snapshot.profile);

        let files = [self.cpu_output.zip(cpu.as_ref()), self.call_output.zip(calls.as_ref()), profile_output.zip(heap)];
        let written = files.into_iter().flatten().map(|(output, profile)| output.write(|out| profile.write_pprof(out)));
        let summary = cpu.iter().zip(heap).filter(|_| self.summary).map(|(cpu, heap)| summarize(cpu, heap, breakdown));
        report_each([outcome, dumped].into_iter().chain(written).chain(summary))
    }
}

fn summarize(cpu: &Profile, heap: &Profile, breakdown: Breakdown) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stderr().lock());
    let (mut text, cpu) = (Text::new(&mut out), Report::new(cpu));
    text.totals(&cpu)?;
    text.functions(&cpu, SUMMARY_ROWS)?;
    text.lines(&cpu, SUMMARY_ROWS)?;
    if breakdown.macros {
        text.macros(&cpu, SUMMARY_ROWS)?;
    }
    for key in breakdown.labels {
        text.label(&cpu, key, SUMMARY_ROWS)?;
    }
    let allocated = Report::new(heap).with_metric("alloc_space")?;
    text.totals(&allocated)?;
    text.lines(&allocated, SUMMARY_ROWS)?;
    Ok(out.flush()?)
}
