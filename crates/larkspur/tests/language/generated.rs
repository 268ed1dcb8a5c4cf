//! Generated programs do the same in every mode.

use crate::generator::program;
use crate::transcript::{Mode, assert_same, assert_same_when_hot};

fn compare(seeds: std::ops::Range<u64>, check: impl Fn(&[u8]) -> Option<Vec<String>>) {
    let (mut lines, mut errors) = (0, 0);
    for seed in seeds.clone() {
        let mut choices = [0; 600];
        fastrand::Rng::with_seed(seed).fill(&mut choices);
        let transcript = check(program(&choices).as_bytes()).unwrap_or_default();
        // Only `attempt` should see an error; a program that does not compile would prove nothing.
        assert!(transcript.len() != 1, "seed {seed}: {transcript:?}");
        lines += transcript.len();
        errors += transcript.iter().filter(|line| line.starts_with("error: ")).count();
    }
    assert!(lines > 10 * seeds.count() && errors > 0 && errors < lines / 4, "{errors} errors in {lines} lines");
}

#[test]
fn optimising_changes_no_value_error_or_backtrace() {
    compare(0..300, |text| assert_same(text, Mode::Unoptimised, 20_000));
}

#[test]
fn collecting_changes_nothing() {
    compare(300..400, |text| assert_same(text, Mode::Stressed, 20_000));
}

#[test]
fn counters_and_stops_change_nothing() {
    compare(600..700, |text| assert_same(text, Mode::ProbedAndStressed, 20_000));
}

#[test]
fn specialising_changes_no_value_error_backtrace_or_step_count() {
    compare(400..600, |text| assert_same_when_hot(text, 20_000));
}
