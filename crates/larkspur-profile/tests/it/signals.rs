//! The CPU sampler shares its signal with its host.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use larkspur_profile::{CpuOptions, CpuProfiler, CpuTimer};
use nix::sys::signal::SigHandler;
use signal_hook::consts::{SIGPROF, SIGURG};
use signal_hook::low_level::raise;

use crate::harness::{alone, run, timers};

/// Runs Starlark until the sampler has had a few signals.
fn take_samples(profiler: &CpuProfiler) {
    let before = profiler.snapshot().total(0);
    assert!((0..10_000).any(|_| {
        run("[i for i in range(50000)]");
        profiler.snapshot().total(0) > before + 5
    }));
}

fn signal_of(options: CpuOptions) -> c_int {
    if cfg!(target_os = "linux") && options.timer == CpuTimer::Auto { SIGPROF } else { SIGURG }
}

fn listen(signal: c_int) -> Arc<AtomicBool> {
    let heard = Arc::default();
    signal_hook::flag::register(signal, Arc::clone(&heard)).unwrap();
    heard
}

/// Raises the signal while no sample is due, with which it could be merged.
fn raise_at_rest(signal: c_int) {
    thread::sleep(Duration::from_millis(100));
    raise(signal).unwrap();
}

#[test]
fn the_hosts_handler_gets_its_own_signals_and_none_of_ours() {
    alone(|| {
        for options in timers(100) {
            let (signal, heard) = (signal_of(options), listen(signal_of(options)));
            let profiler = CpuProfiler::start_with(options).unwrap();
            take_samples(&profiler);
            assert!(!heard.load(Ordering::SeqCst));
            raise_at_rest(signal);
            assert!(heard.swap(false, Ordering::SeqCst));
            drop(profiler);
            raise(signal).unwrap();
            assert!(heard.load(Ordering::SeqCst));
        }
    });
}

#[test]
fn a_handler_that_is_installed_while_sampling_stops_getting_ours() {
    static CALLS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    extern "C" fn count<const N: usize>(_: c_int) {
        CALLS[N].fetch_add(1, Ordering::SeqCst);
    }
    alone(|| {
        for options in timers(100) {
            let (signal, profiler) = (signal_of(options), CpuProfiler::start_with(options).unwrap());
            for (which, handler) in [(0, count::<0> as extern "C" fn(c_int)), (1, count::<1>), (0, count::<0>)] {
                // SAFETY: the handler only counts.
                unsafe { nix::sys::signal::signal(signal.try_into().unwrap(), SigHandler::Handler(handler)) }.unwrap();
                take_samples(&profiler);
                CALLS.iter().for_each(|calls| calls.store(0, Ordering::SeqCst));
                take_samples(&profiler);
                raise_at_rest(signal);
                assert_eq!([which, 1 - which].map(|which| CALLS[which].load(Ordering::SeqCst)), [1, 0]);
            }
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn handlers_that_pass_signals_to_each_other_do_not_loop() {
    alone(|| {
        drop(CpuProfiler::start().unwrap());
        // With no handler of the host's, a late signal must not kill the process.
        raise(SIGPROF).unwrap();
        let heard = listen(SIGPROF);
        take_samples(&CpuProfiler::start().unwrap());
        assert!(!heard.load(Ordering::SeqCst));
        raise(SIGPROF).unwrap();
        assert!(heard.load(Ordering::SeqCst));
    });
}
