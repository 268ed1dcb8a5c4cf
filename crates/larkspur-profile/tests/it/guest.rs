//! The CPU sampler leaves its host's system calls, children and successors alone.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::time::Duration;

use cpu_time::ThreadTime;
use larkspur::Thread;
use larkspur_profile::{CpuOptions, CpuProfiler, Profile};
use nix::poll::ppoll;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, alarm, fork};

use crate::harness::{alone, compile};

const FASTEST: CpuOptions = CpuOptions { rate: CpuOptions::MAX_RATE, allow_perf: true };
const TIMERS: [CpuOptions; 2] = [FASTEST, CpuOptions { allow_perf: false, ..FASTEST }];

fn work(cpu_millis: u64) {
    let (program, started) = (compile("x = [i * i for i in range(2000)]"), ThreadTime::now());
    while started.elapsed() <= Duration::from_millis(cpu_millis) {
        Thread::new().execute(&program).unwrap();
    }
}

/// Runs `body` in a forked child, and checks that it returns true in good time.
#[track_caller]
fn in_child(body: impl FnOnce() -> bool) {
    // SAFETY: the only other threads are the test harness's, which waits, and the sampler's.
    match unsafe { fork() }.unwrap() {
        ForkResult::Parent { child } => assert_eq!(waitpid(child, None), Ok(WaitStatus::Exited(child, 0))),
        ForkResult::Child => {
            alarm::set(60);
            process::exit(i32::from(!body()))
        }
    }
}

fn samples(profile: Profile) -> i64 {
    profile.total(0)
}

#[test]
fn a_child_samples_itself_and_not_its_parent() {
    alone(|| {
        work(1);
        for options in TIMERS {
            in_child(|| {
                let profiler = CpuProfiler::start_with(options).unwrap();
                work(300);
                samples(profiler.stop()) > 5
            });
        }
    });
}

#[test]
fn the_parent_goes_on_sampling_whatever_its_child_does() {
    alone(|| {
        for options in TIMERS {
            let mut profiler = Some(CpuProfiler::start_with(options).unwrap());
            work(10);
            in_child(|| true);
            in_child(|| {
                let own = CpuProfiler::start_with(options).unwrap();
                let inherited = profiler.take().unwrap().stop();
                work(300);
                inherited.notes[0].contains("before a fork") && samples(own.stop()) > 5
            });
            let profiler = profiler.unwrap();
            let before = samples(profiler.snapshot());
            work(300);
            assert!(samples(profiler.stop()) > before + 5);
        }
    });
}

#[test]
fn no_signal_waits_for_the_next_program() {
    alone(|| {
        for options in TIMERS.repeat(15) {
            in_child(|| {
                let _profiler = CpuProfiler::start_with(options).unwrap();
                work(3);
                _ = Command::new("true").exec();
                false
            });
        }
    });
}

#[test]
fn system_calls_are_not_interrupted() {
    alone(|| {
        for options in TIMERS {
            let _profiler = CpuProfiler::start_with(options).unwrap();
            let nap = || ppoll(&mut [], Some(Duration::from_micros(50).into()), None);
            assert_eq!((0..3000).filter(|_| nap().is_err()).count(), 0);
        }
    });
}
