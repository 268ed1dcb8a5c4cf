//! The REPL at a terminal.
#![cfg(unix)]

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use crate::sandbox::Sandbox;

/// Types each input at a prompt, and waits for its answer.
fn converse(home: &Sandbox, exchanges: &[(&str, &str)]) {
    let pty = nix::pty::openpty(None, None).unwrap();
    let stream = || pty.slave.try_clone().unwrap();
    let mut repl = Command::new(env!("CARGO_BIN_EXE_larkspur"))
        .arg("repl")
        .env("HOME", home.path(""))
        .env("TERM", "xterm")
        .stdin(stream())
        .stdout(stream())
        .stderr(stream())
        .spawn()
        .unwrap();
    drop(pty.slave);
    let terminal = File::from(pty.master);
    // An error also ends the wait, so a wrong answer fails rather than hangs.
    let wait_for = |text: &str| {
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(text.as_bytes()) && !shown.ends_with(b"error") {
            (&terminal).read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        assert!(shown.ends_with(text.as_bytes()), "{}", String::from_utf8_lossy(&shown));
    };
    for (typed, answer) in exchanges.iter().chain(&[("\x04", "")]) {
        wait_for(">>> ");
        (&terminal).write_all(typed.as_bytes()).unwrap();
        wait_for(answer);
    }
    assert!(repl.wait().unwrap().success());
}

#[test]
fn names_are_completed_and_history_is_kept() {
    let home = Sandbox::with(&[]);
    converse(&home, &[("counter = 'ab'\r", "\n"), ("coun\t.upp\t()\r", "\"AB\""), ("sort\t([2, 1])\r", "[1, 2]")]);
    converse(&home, &[("\x1b[A\r", "[1, 2]")]);
}
