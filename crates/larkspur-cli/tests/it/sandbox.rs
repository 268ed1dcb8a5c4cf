//! A directory to run the program in.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{fs, io};

use tempfile::TempDir;

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// A new directory with these (path, text) files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox(TempDir::new().unwrap());
        for (path, text) in files {
            fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
            fs::write(sandbox.path(path), text).unwrap();
        }
        sandbox
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Starts any program here, with pipes on all three streams.
    pub fn spawn_tool(&self, program: &str, args: &[&str]) -> io::Result<Child> {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }

    /// Starts `larkspur` with arguments that are divided by spaces.
    pub fn spawn(&self, args: &str) -> Child {
        self.spawn_tool(env!("CARGO_BIN_EXE_larkspur"), &Vec::from_iter(args.split_whitespace())).unwrap()
    }

    pub fn run(&self, args: &str) -> Outcome {
        Outcome::of(self.spawn(args))
    }

    /// Runs `larkspur` with one of the directory's folders as its working directory.
    pub fn run_in(&self, folder: &str, args: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_larkspur"));
        command.args(args.split_whitespace()).current_dir(self.path(folder));
        Outcome::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn run_with_input(&self, args: &str, input: &str) -> Outcome {
        let mut child = self.spawn(args);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Outcome::of(child)
    }
}

impl Outcome {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Standard output, after checking for success with nothing on standard error.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status == 0 && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    /// Checks the status, and that standard error has each of `phrases`.
    #[track_caller]
    pub fn fails(self, status: i32, phrases: &[&str]) -> Self {
        assert!(self.status == status && phrases.iter().all(|phrase| self.stderr.contains(phrase)), "{self:#?}");
        self
    }
}

/// Says that a test could not run, past the test harness's capture of output.
#[cfg(unix)]
pub fn skip(missing: &str) {
    io::stderr().write_all(format!("skipped a test: {missing} is not installed\n").as_bytes()).unwrap();
}
