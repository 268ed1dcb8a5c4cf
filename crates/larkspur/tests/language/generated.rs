//! Generated programs do the same in every mode.

use crate::generator::program;
use crate::transcript::{Mode, assert_same};

fn compare(mode: Mode, seeds: std::ops::Range<u64>) {
    let (mut lines, mut errors) = (0, 0);
    for seed in seeds.clone() {
        let mut choices = [0; 600];
        fastrand::Rng::with_seed(seed).fill(&mut choices);
        let transcript = assert_same(program(&choices).as_bytes(), mode, 20_000).unwrap_or_default();
        // Only `attempt` should see an error; a program that does not compile would prove nothing.
        assert!(transcript.len() != 1, "seed {seed}: {transcript:?}");
        lines += transcript.len();
        errors += transcript.iter().filter(|line| line.starts_with("error: ")).count();
    }
    assert!(lines > 10 * seeds.count() && errors > 0 && errors < lines / 4, "{errors} errors in {lines} lines");
}

#[test]
fn optimising_changes_no_value_error_or_backtrace() {
    compare(Mode::Unoptimised, 0..300);
}

#[test]
fn collecting_changes_nothing() {
    compare(Mode::Stressed, 300..400);
}
