//! Reading and compiling a file: within a job's limits, and on a small stack.

use std::fs;
use std::io::{self, Read};
use std::time::Instant;

use larkspur::{Budget, Cancellation, ErrorKind, Globals, Limits, MAX_SOURCE_BYTES, Program, Thread};
use larkspur::{read_source, read_source_from};
use tempfile::TempDir;

fn with_memory(bytes: usize) -> Budget {
    Budget::new(Limits { max_memory: Some(bytes), ..Limits::default() })
}

#[test]
fn a_file_is_charged_until_it_is_dropped() {
    let (folder, budget) = (TempDir::new().unwrap(), with_memory(6 << 20));
    let (path, text) = (folder.path().join("a"), "0123456789".repeat(500_000));
    fs::write(&path, &text).unwrap();
    let source = read_source(&path, "a", &budget).unwrap();
    assert_eq!((source.text(), budget.memory()), (text.as_bytes(), text.len() + 1));
    assert_eq!(read_source(&path, "a", &budget).unwrap_err().kind(), ErrorKind::MemoryLimit);
    drop(source);
    assert_eq!(budget.memory(), 0);
}

#[test]
fn a_stream_is_read_whole_or_until_a_limit() {
    for len in [0, 1, 2, 4096, 4097, 100_000] {
        let budget = with_memory(1 << 20);
        let source = read_source_from(io::repeat(b'#').take(len as u64), "a", &budget).unwrap();
        assert!(source.text().len() == len && (len..=len + 1).contains(&budget.memory()), "{len}");
    }
    let endless = |budget| read_source_from(io::repeat(b'#'), "a", &budget).unwrap_err();
    assert_eq!(endless(with_memory(1 << 20)).kind(), ErrorKind::MemoryLimit);
    assert_eq!(endless(Budget::new(Limits::default())).message(), "cannot read a: it is larger than 256 MiB");
}

#[test]
fn only_a_regular_file_of_the_stated_size_is_read() {
    let (folder, budget) = (TempDir::new().unwrap(), with_memory(1 << 20));
    let why = |path: &std::path::Path| {
        let error = read_source(path, "a", &budget).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Load);
        error.downcast_ref::<io::Error>().unwrap().kind()
    };
    let path = folder.path().join("a");
    assert_eq!(why(&path), io::ErrorKind::NotFound);
    fs::File::create(&path).unwrap().set_len(MAX_SOURCE_BYTES as u64 + 1).unwrap();
    assert_eq!(why(&path), io::ErrorKind::FileTooLarge);
    if cfg!(unix) {
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        assert_eq!(why(folder.path()), io::ErrorKind::IsADirectory);
        assert_eq!([why(&pipe), why("/dev/zero".as_ref())], [io::ErrorKind::InvalidInput; 2]);
    }
}

#[test]
fn compiling_obeys_the_current_budget_and_gives_its_memory_back() {
    let cancellation = Cancellation::new();
    cancellation.cancel();
    let none = Limits::default;
    for text in ["x = [1]\n".repeat(50_000), format!("x = [{}]", "1,".repeat(200_000))] {
        for (kind, limits) in [
            (ErrorKind::MemoryLimit, Limits { max_memory: Some(1 << 20), ..none() }),
            (ErrorKind::Deadline, Limits { deadline: Some(Instant::now()), ..none() }),
            (ErrorKind::Cancelled, Limits { cancellation: Some(cancellation.clone()), ..none() }),
        ] {
            let budget = Budget::new(limits);
            let error = budget.enter(|| Program::compile("a", &*text, &Globals::standard())).unwrap_err();
            assert_eq!((error.kind(), budget.memory()), (kind, 0));
        }
        with_memory(64 << 20).enter(|| Program::compile("a", &*text, &Globals::standard())).unwrap();
    }
}

#[test]
fn nested_code_and_values_need_little_native_stack() {
    let nest = |open: &str, close: &str, depth| format!("x = {}[1]{}\n", open.repeat(depth), close.repeat(depth));
    let mut scripts = Vec::new();
    for depth in [1, 10, 31, 300] {
        let shapes = [("[y for y in ", "]"), ("[", "]"), ("(lambda: ", ")()"), ("{1: ", "}"), ("list(", ")")];
        scripts.extend(
            shapes.map(|(open, close)| nest(open, close, depth) + "y = [x == [x], str(x), json.encode([[1]])]"),
        );
        scripts.push(format!("def f(n): return n and max([n - 1], key = f)\nf({depth})"));
    }
    let run = move || {
        for script in scripts {
            Thread::new().run(&Program::compile("a", script, &Globals::extended()).unwrap()).unwrap();
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap();
}
