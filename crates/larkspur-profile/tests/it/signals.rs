//! The CPU sampler shares `SIGPROF` with its host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use larkspur_profile::{CpuOptions, CpuProfiler};
use signal_hook::consts::SIGPROF;
use signal_hook::low_level::raise;

use crate::harness::{alone, run};

/// Runs Starlark until the sampler has had a few signals.
fn take_samples(profiler: &CpuProfiler) {
    let before = profiler.snapshot().total(0);
    assert!((0..10_000).any(|_| {
        run("[i for i in range(50000)]");
        profiler.snapshot().total(0) > before + 5
    }));
}

#[test]
fn the_hosts_handler_gets_its_own_signals_and_none_of_ours() {
    alone(|| {
        let heard = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(SIGPROF, heard.clone()).unwrap();
        for allow_perf in [true, false] {
            let profiler = CpuProfiler::start_with(CpuOptions { rate: 1000, allow_perf }).unwrap();
            take_samples(&profiler);
            assert!(!heard.load(Ordering::SeqCst));
            raise(SIGPROF).unwrap();
            assert!(heard.swap(false, Ordering::SeqCst));
        }
        raise(SIGPROF).unwrap();
        assert!(heard.load(Ordering::SeqCst));
    });
}

#[test]
fn handlers_that_pass_signals_to_each_other_do_not_loop() {
    alone(|| {
        drop(CpuProfiler::start().unwrap());
        // With no handler of the host's, a late signal must not kill the process.
        raise(SIGPROF).unwrap();
        let heard = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(SIGPROF, heard.clone()).unwrap();
        take_samples(&CpuProfiler::start().unwrap());
        assert!(!heard.load(Ordering::SeqCst));
        raise(SIGPROF).unwrap();
        assert!(heard.load(Ordering::SeqCst));
    });
}
