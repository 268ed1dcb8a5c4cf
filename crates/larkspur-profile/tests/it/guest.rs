//! The CPU sampler leaves its host's system calls, children and successors alone.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::time::Duration;

use cpu_time::ThreadTime;
use larkspur::Thread;
use larkspur_profile::{CpuOptions, CpuProfiler, CpuTimer, Profile, WallProfiler};
use nix::poll::ppoll;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, alarm, fork};

use crate::harness::{alone, compile, timers};

const FASTEST: u32 = CpuOptions::MAX_RATE;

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
        for options in timers(FASTEST) {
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
        for options in timers(FASTEST) {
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
        for options in timers(FASTEST).repeat(15) {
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
fn the_kernels_timers_interrupt_no_system_call() {
    alone(|| {
        for options in timers(FASTEST).into_iter().filter(|options| options.timer == CpuTimer::Auto) {
            let _profiler = CpuProfiler::start_with(options).unwrap();
            let nap = || ppoll(&mut [], Some(Duration::from_micros(50).into()), None);
            assert_eq!((0..3000).filter(|_| nap().is_err()).count(), 0);
        }
    });
}

#[test]
fn a_sampling_thread_leaves_an_idle_host_thread_alone() {
    alone(|| {
        let _cpu = CpuProfiler::start_with(CpuOptions { timer: CpuTimer::Thread, ..CpuOptions::default() }).unwrap();
        let _wall = WallProfiler::start_with(1000).unwrap();
        work(1);
        // A signal that was sent while the thread still ran may end the first wait.
        let nap = || ppoll(&mut [], Some(Duration::from_millis(300).into()), None);
        assert!(nap().or_else(|_| nap()).is_ok());
    });
}
