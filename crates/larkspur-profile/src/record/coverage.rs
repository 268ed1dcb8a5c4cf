//! Coverage. The VM does the counting; this asks it to, and gathers each file's counts.

use std::fmt;
use std::path::{self, PathBuf};
use std::sync::{Arc, Mutex, Once};

use foldhash::HashMap;
use larkspur::hooks::{Counters, CountingPlan, Counts, Observer, Outline, add_observer};
use larkspur::{Dialect, Program, Source};

use super::lock::lock;
use super::untracked::untracked;
use crate::error::Error;
use crate::profile::{Coverage, FileCoverage};

/// The files that have been compiled for the recorder, if one is running.
static RUNNING: Mutex<Option<Vec<Compiled>>> = Mutex::new(None);

#[derive(Clone)]
struct Compiled {
    name: String,
    path: PathBuf,
    counters: Arc<Counters>,
}

/// Counts how often each line, function and branch runs, in the programs that are compiled while it does.
///
/// A process can have one at a time. It passes over code that is [not from a file](Source::path).
///
/// ```
/// use larkspur::{Globals, Program, Thread};
/// use larkspur_profile::CoverageRecorder;
///
/// let recorder = CoverageRecorder::start()?;
/// let program = Program::compile("a.star", "for n in range(3):\n    if n > 5:\n        print(n)", &Globals::standard())?;
/// Thread::new().execute(&program)?;
/// let mut lcov = Vec::new();
/// recorder.stop().write_lcov(&mut lcov)?;
/// assert!(String::from_utf8(lcov)?.contains("DA:1,4\nDA:2,3\nDA:3,0\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct CoverageRecorder(());

impl CoverageRecorder {
    /// Starts counting. The programs that are compiled from now on are a little slower, also after it has stopped.
    pub fn start() -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        OBSERVE.call_once(|| add_observer(&Gatherer));
        match &mut *lock(&RUNNING) {
            Some(_) => return Err(Error::AlreadyRunning("coverage")),
            none => *none = Some(Vec::new()),
        }
        Ok(CoverageRecorder(()))
    }

    /// Lists a file even if nothing loads it, in which case all its counts are 0. Fails if it does not parse.
    pub fn include(&self, source: &Arc<Source>, dialect: Dialect) -> larkspur::Result<()> {
        let plan = CountingPlan::never_run(Program::with_syntax_tree(source, dialect, Outline::of)?);
        Gatherer.counters_made(source, &Arc::new(Counters::new(plan)));
        Ok(())
    }

    /// The counts so far. They are exact for the files in which no thread is running.
    pub fn snapshot(&self) -> Coverage {
        let (mut coverage, compiled) = (Coverage::default(), lock(&RUNNING).clone());
        for Compiled { name, path, counters } in compiled.into_iter().flatten() {
            let file = coverage.files.entry(real_path(path)).or_insert(FileCoverage { name, ..Default::default() });
            add(file, counters.read());
        }
        coverage
    }

    /// Stops counting, and returns the counts.
    pub fn stop(self) -> Coverage {
        self.snapshot()
    }
}

impl Drop for CoverageRecorder {
    fn drop(&mut self) {
        *lock(&RUNNING) = None;
    }
}

impl fmt::Debug for CoverageRecorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CoverageRecorder").finish_non_exhaustive()
    }
}

/// One path for a file, by whatever name it was loaded.
fn real_path(path: PathBuf) -> PathBuf {
    dunce::canonicalize(&path).or_else(|_| path::absolute(&path)).unwrap_or(path)
}

/// Adds the counts of one compilation of a file.
fn add(file: &mut FileCoverage, counts: Counts) {
    for (line, count) in counts.lines {
        *file.lines.entry(line).or_default() += count;
    }
    for function in counts.functions {
        file.functions.entry(function.start).or_insert((function.name, 0)).1 += function.calls;
    }
    let mut decisions_on_line = HashMap::<u32, u32>::default();
    for branch in counts.branches {
        let number = *decisions_on_line.entry(branch.line).and_modify(|number| *number += 1).or_default();
        let total = file.branches.entry((branch.line, number)).or_default();
        if branch.reached > 0 {
            *total = Some([0, 1].map(|way| total.unwrap_or_default()[way] + branch.outcomes[way]));
        }
    }
}

struct Gatherer;

impl Observer for Gatherer {
    fn wants_counters(&self, source: &Source) -> bool {
        source.path().is_some() && lock(&RUNNING).is_some()
    }

    fn counters_made(&self, source: &Source, counters: &Arc<Counters>) {
        untracked(|| {
            if let (Some(compiled), Some(path)) = (&mut *lock(&RUNNING), source.path()) {
                compiled.push(Compiled { name: source.name().into(), path: path.into(), counters: counters.clone() });
            }
        });
    }
}
