//! The sampler of elapsed time. It is compared with clocks that are read beside it, so a loaded machine changes nothing.

use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{fs, thread};

use larkspur::hooks::Labels;
use larkspur::{FileLoader, Limits};
use larkspur_profile::{CpuProfiler, Report, WallProfiler};

use crate::harness::{alone, cost_of, globals_with_nap, line_cost, run, with_nap};

const MILLIS: i64 = 1_000_000;

#[test]
fn a_blocking_call_shows_at_its_line_and_idle_threads_do_not() {
    alone(|| {
        let (wall, cpu) = (WallProfiler::start_with(1000).unwrap(), CpuProfiler::start().unwrap());
        assert_eq!(WallProfiler::start().unwrap_err().to_string(), "a wall-time profiler is running already");
        run("x = 1");
        thread::sleep(Duration::from_millis(500));
        let started = Instant::now();
        with_nap("nap(300)\nnap(900)");
        let (truth, profile) = (started.elapsed().as_nanos() as i64, wall.stop());
        assert_eq!(profile.metrics()[1].name, "wall");
        assert!((profile.total(1) - truth).abs() < 200 * MILLIS, "{} of {truth}", profile.total(1));
        assert!(line_cost(&profile, 1).own > 200 * MILLIS && line_cost(&profile, 2).own > 800 * MILLIS);
        assert!(cost_of(&profile, "nap").own > truth / 10 * 8 && cpu.stop().total(1) < truth / 4);
    });
}

#[test]
fn a_wait_for_another_threads_load_shows_at_the_load() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(format!("{name}.star"));
        fs::write(path("slow"), "x = nap(1000)").unwrap();
        let (loader, together) = (FileLoader::new(globals_with_nap()), Barrier::new(2));
        let profiler = WallProfiler::start().unwrap();
        let load = |name| {
            fs::write(path(name), "\n\nload('slow.star', 'x')").unwrap();
            together.wait();
            Labels::new([("main", name)]).scope(|| loader.load_file(path(name), &Limits::default())).unwrap();
        };
        thread::scope(|scope| _ = ["a", "b"].map(|name| scope.spawn(move || load(name))));
        let profile = profiler.stop();
        // One thread runs the file, and the other waits for it.
        assert!(line_cost(&profile, 1).own > 700 * MILLIS && line_cost(&profile, 3).own > 700 * MILLIS);
        assert!(Report::new(&profile).label("main")[..2].iter().all(|row| row.cost.own > 700 * MILLIS));
    });
}
