//! The results of tests.

use std::time::Duration;

use larkspur::Error;

/// How a test ended.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It ran to its end, and all that it checked was so.
    Passed,
    /// It failed, with at least one error.
    Failed(Vec<Error>),
    /// It could not be run, for this reason.
    Skipped(String),
}

impl From<larkspur::Result<()>> for Verdict {
    fn from(result: larkspur::Result<()>) -> Self {
        result.map_or_else(|error| Verdict::Failed(vec![error]), |()| Verdict::Passed)
    }
}

/// The result of one test, or of a suite that could not be loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The name of the suite.
    pub suite: String,
    /// The name of the test. It is empty if the suite could not be loaded.
    pub name: String,
    /// How it ended.
    pub verdict: Verdict,
    /// What it printed, if it failed. The middle of a very long text is left out.
    pub printed: String,
    /// How long it took.
    pub time: Duration,
}

impl Outcome {
    /// The names of the suite and the test, with a colon between them.
    pub fn full_name(&self) -> String {
        full_name(&self.suite, &self.name)
    }

    /// About how many bytes its errors and its output take.
    pub(crate) fn detail_bytes(&self) -> usize {
        let Verdict::Failed(errors) = &self.verdict else { return 0 };
        self.printed.len() + errors.iter().map(|it| it.message().len() + size_of_val(it.backtrace())).sum::<usize>()
    }

    /// Keeps of a failure only the place of its first error, and the start of the message.
    pub(crate) fn summarise(&mut self) {
        const MESSAGE_BYTES: usize = 200;
        let Verdict::Failed(errors) = &mut self.verdict else { return };
        let Some(first) = errors.first() else { return };
        let start = &first.message()[..first.message().floor_char_boundary(MESSAGE_BYTES)];
        let summary = Error::of_kind(first.kind(), start).with_help("run this test alone to see all of its failure");
        *errors = vec![first.position().into_iter().fold(summary, |it, (source, pos)| it.pointing_at(source, pos))];
        self.printed = String::new();
    }
}

pub(crate) fn full_name(suite: &str, test: &str) -> String {
    if test.is_empty() { suite.to_owned() } else { format!("{suite}:{test}") }
}

/// The results of a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// In the order of the suites, and of the tests in each.
    pub outcomes: Vec<Outcome>,
    /// The deadline or cancellation that ended the run early. Tests that had not started then are skipped.
    pub interruption: Option<Error>,
}

impl Report {
    /// How many tests passed.
    pub fn passed(&self) -> usize {
        self.outcomes.len() - self.failed() - self.skipped()
    }

    /// How many tests failed. A suite that could not be loaded counts as one.
    pub fn failed(&self) -> usize {
        failed(&self.outcomes)
    }

    /// How many tests could not be run.
    pub fn skipped(&self) -> usize {
        skipped(&self.outcomes)
    }

    /// Whether the run was whole, some test passed, and none failed.
    pub fn is_success(&self) -> bool {
        self.interruption.is_none() && self.failed() == 0 && self.passed() > 0
    }
}

pub(crate) fn failed(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|it| matches!(it.verdict, Verdict::Failed(_))).count()
}

pub(crate) fn skipped(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|it| matches!(it.verdict, Verdict::Skipped(_))).count()
}
