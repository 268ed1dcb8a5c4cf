//! The timeout and signals end a run, whatever it is waiting for.

#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};

use crate::sandbox::{Outcome, Sandbox};

const LARKSPUR: &str = env!("CARGO_BIN_EXE_larkspur");
const SPIN: &str = "print('started')\nwhile True: pass";
const FLOOD: &str = "print('started')\nwhile True: print('x' * 100000)";

fn send(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

/// Waits for the first line of output, by which time the signals are being caught.
fn started(mut child: Child) -> Child {
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "started\n");
    child
}

/// Waits for the end before it reads any output or closes the input.
fn unattended(mut child: Child) -> Outcome {
    let _input = child.stdin.take();
    child.wait().unwrap();
    Outcome::of(child)
}

#[test]
fn each_signal_ends_the_run_in_order_with_its_own_status() {
    // If the tests run under `nohup`, this gives the program the default action again.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::new(AtomicBool::new(false))).unwrap();
    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143), (Signal::SIGHUP, 129)] {
        for script in [SPIN, FLOOD] {
            let sandbox = Sandbox::with(&[("a", script)]);
            let child = started(sandbox.spawn("run a --call-profile calls.pb.gz"));
            send(&child, signal);
            unattended(child).fails(status, &["cancelled", "--> a:"]);
            assert!(sandbox.run("report calls.pb.gz").ok().contains("print"));
        }
    }
}

#[test]
fn a_hang_up_stays_ignored_under_nohup() {
    let sandbox = Sandbox::with(&[("a", SPIN)]);
    let mut child = started(sandbox.spawn_tool("sh", &["-c", "trap '' HUP; exec \"$0\" run a", LARKSPUR]).unwrap());
    send(&child, Signal::SIGHUP);
    sleep(Duration::from_millis(200));
    assert!(child.try_wait().unwrap().is_none());
    send(&child, Signal::SIGTERM);
    Outcome::of(child).fails(143, &[]);
}

#[test]
fn a_second_ctrl_c_ends_a_process_that_cannot_end_in_order() {
    // The profile is larger than a pipe holds, and goes to one that is open and never read.
    let functions: String =
        (0..9000u64).map(|n| format!("def f{:x}(): pass\nf{0:x}()\n", n.pow(4) * 977 + n)).collect();
    let sandbox = Sandbox::with(&[("a", &(functions + SPIN))]);
    mkfifo(&sandbox.path("pipe"), Mode::S_IRWXU).unwrap();
    let _reader = std::fs::File::options().read(true).write(true).open(sandbox.path("pipe")).unwrap();
    let mut child = started(sandbox.spawn("run a --call-profile pipe"));
    send(&child, Signal::SIGINT);
    sleep(Duration::from_millis(200));
    assert!(child.try_wait().unwrap().is_none());
    send(&child, Signal::SIGINT);
    assert_eq!(unattended(child).status, 130);
}

#[test]
fn the_timeout_ends_a_blocked_write() {
    let sandbox = Sandbox::with(&[("a", FLOOD), ("lines", "while True: print('hello')")]);
    for file in ["a", "lines"] {
        unattended(sandbox.spawn(&format!("run {file} --timeout 300ms"))).fails(1, &["time limit exceeded"]);
    }
    // The error has nowhere to go either.
    let both = sandbox.spawn_tool("sh", &["-c", "exec \"$0\" run a --timeout 100ms 2>&1", LARKSPUR]).unwrap();
    assert_eq!(unattended(both).status, 1);
}

#[test]
fn the_timeout_ends_a_blocked_read_of_the_main_file() {
    let sandbox = Sandbox::with(&[]);
    mkfifo(&sandbox.path("pipe"), Mode::S_IRWXU).unwrap();
    for file in ["-", "pipe"] {
        unattended(sandbox.spawn(&format!("run {file} --timeout 50ms"))).fails(1, &["time limit exceeded"]);
    }
}

#[test]
fn the_main_file_may_be_a_pipe_whose_writer_comes_late() {
    let sandbox = Sandbox::with(&[]);
    mkfifo(&sandbox.path("pipe"), Mode::S_IRWXU).unwrap();
    let child = sandbox.spawn("run pipe");
    sleep(Duration::from_millis(100));
    std::fs::write(sandbox.path("pipe"), "print(7)").unwrap();
    assert_eq!(Outcome::of(child).ok(), "7\n");
}
