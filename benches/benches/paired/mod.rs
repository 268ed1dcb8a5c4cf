//! Measuring small overheads.
//!
//! A difference of 1% is lost in the drift between two criterion runs. So each figure is the median of
//! many short pairs, one run with a profiler and one without, in the whole process's CPU time.

use cpu_time::ProcessTime;

const PAIRS: usize = 101;

pub fn nanos_to(work: impl FnOnce()) -> f64 {
    let started = ProcessTime::now();
    work();
    started.elapsed().as_nanos() as f64
}

/// Pairs of times: plain, and while what `start` returns is alive. They take turns to go first.
pub fn pairs<P>(work: impl Fn(), start: impl Fn() -> P) -> Vec<(f64, f64)> {
    let watched = || {
        let _profiler = start();
        nanos_to(&work)
    };
    let pair = |index| {
        let first = (index % 2 == 0).then(watched);
        (nanos_to(&work), first.unwrap_or_else(watched))
    };
    (0..PAIRS).map(pair).collect()
}

pub fn print_quartiles(name: &str, unit: &str, values: impl Iterator<Item = f64>) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| values[values.len() * quarter / 4]);
    println!("{name:36}{median:+7.1}{unit}  (quartiles {low:+.1}, {high:+.1})");
}

pub fn print_overhead<P>(name: &str, work: impl Fn(), start: impl Fn() -> P) {
    print_quartiles(name, "%", pairs(work, start).iter().map(|(plain, watched)| 100.0 * (watched / plain - 1.0)));
}
