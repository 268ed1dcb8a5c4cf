//! Loads suites and runs their tests in parallel. The results come in the same order on every run.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::thread;
use std::time::Instant;

use larkspur::{Budget, Error, ErrorKind, Limits};

use crate::outcome::{Outcome, Report, Verdict, full_name};
use crate::printed::capturing;
use crate::suite::{Suite, Test};

/// Under a limit on memory or time, the failures of a run keep this many bytes in all. Later ones keep only a summary.
const DETAIL_BYTES: usize = 4 << 20;

/// How to run tests.
#[derive(Clone, Debug)]
pub struct Runner {
    /// The limits. Steps are counted for each test and for the loading of each suite, and the rest for the whole run.
    pub budget: Budget,
    /// How many tests run at once. By default there is one for each core.
    pub jobs: NonZeroUsize,
    /// Only the tests whose [full names](Outcome::full_name) contain this are run.
    pub filter: String,
}

impl Default for Runner {
    fn default() -> Self {
        let jobs = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Self { budget: Budget::new(Limits::default()), jobs, filter: String::new() }
    }
}

/// What a suite turned out to hold.
enum Entry<'s, 'h> {
    Test(&'s str, Test<'h>),
    /// It could not be loaded.
    Ended(Outcome),
}

struct Run<'r> {
    runner: &'r Runner,
    /// Each test holds it for reading, and one that must run alone holds it for writing.
    company: RwLock<()>,
    interruption: OnceLock<Error>,
    /// The bytes of the failures so far.
    detail_bytes: AtomicUsize,
}

impl Runner {
    /// Runs the tests of `suites`. `tell` gets each outcome as soon as it and all those before it are known.
    pub fn run(&self, suites: Vec<Suite<'_>>, mut tell: impl FnMut(&Outcome) + Send) -> Report {
        let (company, interruption, detail_bytes) = Default::default();
        let run = Run { runner: self, company, interruption, detail_bytes };
        let entries = Vec::from_iter(map(&suites, self.jobs, |it| run.load(it), &mut |_| ()).into_iter().flatten());
        let outcomes = map(&entries, self.jobs, |entry| run.entry(entry), &mut tell);
        Report { outcomes, interruption: run.interruption.into_inner() }
    }
}

impl Run<'_> {
    fn load<'s, 'h>(&self, suite: &'s Suite<'h>) -> Vec<Entry<'s, 'h>> {
        let mut tests = Vec::new();
        let outcome =
            self.attempt(&suite.name, "", &mut |budget| budget.enter(&suite.load).map(|all| tests = all).into());
        if !matches!(outcome.verdict, Verdict::Passed) {
            return vec![Entry::Ended(outcome)];
        }
        tests.retain(|test| full_name(&suite.name, &test.name).contains(&self.runner.filter));
        tests.into_iter().map(|test| Entry::Test(&suite.name, test)).collect()
    }

    fn entry(&self, entry: &Entry<'_, '_>) -> Outcome {
        match entry {
            Entry::Test(suite, test) => self.attempt(suite, &test.name, &mut |budget| (test.run)(budget)),
            Entry::Ended(outcome) => outcome.clone(),
        }
    }

    fn attempt(&self, suite: &str, name: &str, work: &mut dyn FnMut(&Budget) -> Verdict) -> Outcome {
        let mut once = || {
            let (start, budget) = (Instant::now(), self.runner.budget.with_own_steps());
            let (verdict, mut printed) = capturing(|| match budget.check_interrupted() {
                Ok(()) => work(&budget),
                Err(error) => {
                    self.interruption.get_or_init(|| error);
                    Verdict::Skipped("the run was stopped before it started".to_owned())
                }
            });
            if !matches!(verdict, Verdict::Failed(_)) {
                printed = String::new();
            }
            Outcome { suite: suite.to_owned(), name: name.to_owned(), verdict, printed, time: start.elapsed() }
        };
        let mut outcome = {
            let _shared = self.company.read();
            once()
        };
        // The limit on memory is shared, so the fault may have been another test's.
        let shares_memory = self.runner.jobs.get() > 1 && self.runner.budget.limits().max_memory.is_some();
        if shares_memory && error_of(&outcome, &[ErrorKind::MemoryLimit]).is_some() {
            let _alone = self.company.write();
            outcome = once();
        }
        if let Some(error) = error_of(&outcome, &[ErrorKind::Cancelled, ErrorKind::Deadline]) {
            self.interruption.get_or_init(|| Error::of_kind(error.kind(), error.message()));
        }
        let (limits, bytes) = (self.runner.budget.limits(), outcome.detail_bytes());
        if (limits.max_memory.is_some() || limits.deadline.is_some())
            && self.detail_bytes.fetch_add(bytes, Relaxed) + bytes > DETAIL_BYTES
        {
            outcome.summarise();
        }
        outcome
    }
}

fn error_of<'o>(outcome: &'o Outcome, kinds: &[ErrorKind]) -> Option<&'o Error> {
    let Verdict::Failed(errors) = &outcome.verdict else { return None };
    errors.iter().find(|error| kinds.contains(&error.kind()))
}

/// The results of `work` on each input, from up to `jobs` OS threads. `tell` sees them in order.
fn map<'i, T: Sync, R: Send + Sync>(
    inputs: &'i [T],
    jobs: NonZeroUsize,
    work: impl Fn(&'i T) -> R + Sync,
    tell: &mut (dyn FnMut(&R) + Send),
) -> Vec<R> {
    let results = Vec::from_iter(inputs.iter().map(|_| OnceLock::new()));
    let (next, told) = (AtomicUsize::new(0), Mutex::new((0, tell)));
    let share = || {
        for index in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&it| it < inputs.len()) {
            results[index].get_or_init(|| work(&inputs[index]));
            let (count, tell) = &mut *told.lock().unwrap_or_else(PoisonError::into_inner);
            while let Some(result) = results.get(*count).and_then(OnceLock::get) {
                tell(result);
                *count += 1;
            }
        }
    };
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        (1..jobs.get().min(inputs.len())).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, share));
        share();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
