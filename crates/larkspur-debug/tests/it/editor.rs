//! A client, and the small host that it debugs.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fs, io};

use larkspur::{FileLoader, Globals, Limits, Program, Thread};
use larkspur_debug::{Adapter, Console, Job, Json};
use serde_json::json;
use tempfile::TempDir;

pub struct Editor {
    folder: TempDir,
    requests: Option<PipeWriter>,
    messages: Receiver<Json>,
    /// The events that have come and have not been asked for, other than output.
    events: VecDeque<Json>,
    pub output: String,
    last_seq: u64,
    /// The thread that last stopped.
    pub thread: Json,
    adapter: Option<JoinHandle<io::Result<()>>>,
    _turn: MutexGuard<'static, ()>,
}

/// Runs `text` if there is that, and otherwise each of `files` on an OS thread of its own, within `maxSteps`.
fn job(folder: PathBuf, arguments: Json, console: Console) -> Job {
    Box::new(move || {
        let (limits, printer) =
            (Limits { max_steps: arguments["maxSteps"].as_u64(), ..Limits::default() }, console.clone());
        let loader = FileLoader::new(Globals::extended()).with_setup(move |thread, _| {
            let console = printer.clone();
            thread.set_print_handler(move |_, line| Ok((&console).write_all(&[line, b"\n"].concat())?));
        });
        let outcome = if let Some(text) = arguments["text"].as_str() {
            Program::compile("generated.star", text, &Globals::standard()).and_then(|it| Thread::new().execute(&it))
        } else {
            let names = arguments["files"].as_array().map_or(vec![json!("main.star")], Vec::clone);
            let paths = Vec::from_iter(names.iter().map(|name| folder.join(name.as_str().unwrap())));
            loader
                .load_files(&paths, &limits, paths.len().try_into().unwrap())
                .into_iter()
                .try_for_each(|it| it.map(drop))
        };
        outcome.inspect_err(|error| _ = writeln!(&console, "{}", error.message())).map_or(1, |()| 0)
    })
}

fn read_message(input: &mut impl BufRead) -> Option<Json> {
    let mut header = String::new();
    (0..2).for_each(|_| _ = input.read_line(&mut header).unwrap());
    let length = header.strip_prefix("Content-Length: ")?.strip_suffix("\r\n\r\n")?.parse().unwrap();
    Some(serde_json::from_reader(input.take(length)).unwrap())
}

impl Editor {
    /// Starts an adapter for a folder with these (name, text) files, and sends it nothing.
    pub fn connect(files: &[(&str, &str)]) -> Self {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let (turn, folder) = (ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner), TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let ((input, requests), (answers, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let (adapter, root, (sender, messages)) = (Adapter::new(output), folder.path().to_owned(), channel());
        let console = adapter.stdout();
        let launch = move |arguments: &Json| Ok(job(root.clone(), arguments.clone(), console.clone()));
        let mut answers = BufReader::new(answers);
        thread::spawn(move || std::iter::from_fn(|| read_message(&mut answers)).try_for_each(|it| sender.send(it)));
        let (events, output, last_seq, thread) = Default::default();
        let (requests, adapter) = (Some(requests), Some(thread::spawn(move || adapter.serve(input, launch))));
        Editor { folder, requests, messages, events, output, last_seq, thread, adapter, _turn: turn }
    }

    /// Starts an adapter for a folder with these (name, text) files, and initializes it.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let mut editor = Self::connect(files);
        editor.ask("initialize", json!({"adapterID": "larkspur"}));
        editor.event("initialized");
        editor
    }

    /// Runs `text` up to a breakpoint at `line`.
    pub fn stopped_in(text: &str, line: u32) -> Self {
        let mut editor = Self::new(&[("main.star", text)]);
        editor.break_at("main.star", json!([{"line": line}]));
        editor.launch(json!({}));
        editor.stop("breakpoint");
        editor
    }

    pub fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.requests.as_ref().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send_framed(&mut self, body: &str) {
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    /// Receives a message, and gives it if it is a response.
    fn receive(&mut self) -> Option<Json> {
        let message = self.messages.recv_timeout(Duration::from_secs(60));
        let message =
            message.unwrap_or_else(|_| panic!("no message came after {:?} and {:?}", self.events, self.output));
        match message["event"].as_str() {
            Some("output") => self.output += message["body"]["output"].as_str().unwrap(),
            Some(_) => self.events.push_back(message),
            None => return Some(message),
        }
        None
    }

    pub fn response(&mut self) -> Json {
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    /// The body of a request's response, or its message if it fails.
    pub fn try_ask(&mut self, command: &str, arguments: Json) -> Result<Json, String> {
        self.last_seq += 1;
        self.send_framed(
            &json!({"seq": self.last_seq, "type": "request", "command": command, "arguments": arguments}).to_string(),
        );
        let mut response = self.response();
        assert!(response["request_seq"] == self.last_seq && response["command"] == command, "{response}");
        if response["success"] == true {
            Ok(response["body"].take())
        } else {
            Err(response["message"].as_str().unwrap().into())
        }
    }

    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Json) -> Json {
        self.try_ask(command, arguments).unwrap()
    }

    /// The body of the next event with this name.
    pub fn event(&mut self, name: &str) -> Json {
        loop {
            match self.events.iter().position(|event| event["event"] == name) {
                Some(index) => return self.events.remove(index).unwrap()["body"].take(),
                None => assert!(self.events.iter().all(|it| it["event"] != "terminated"), "no {name}: {}", self.output),
            }
            assert_eq!(self.receive(), None);
            assert!(name != "exited" || self.events.iter().all(|it| it["event"] != "stopped"), "{:?}", self.events);
        }
    }

    /// Sets a file's breakpoints, and gives the verdicts.
    pub fn break_at(&mut self, file: &str, breakpoints: Json) -> Json {
        let source = json!({"path": self.folder.path().join(file)});
        self.ask("setBreakpoints", json!({"source": source, "breakpoints": breakpoints}))["breakpoints"].take()
    }

    pub fn launch(&mut self, arguments: Json) {
        self.ask("launch", arguments);
        self.ask("configurationDone", json!({}));
    }

    pub fn frames(&mut self) -> Vec<Json> {
        self.ask("stackTrace", json!({"threadId": self.thread}))["stackFrames"].as_array().unwrap().clone()
    }

    /// Waits for a thread to stop, and gives the function and line of each of its frames.
    #[track_caller]
    pub fn stop(&mut self, reason: &str) -> String {
        let mut event = self.event("stopped");
        assert_eq!(event["reason"], reason);
        self.thread = event["threadId"].take();
        let frame = |frame: &Json| format!("{}:{}", frame["name"].as_str().unwrap(), frame["line"]);
        Vec::from_iter(self.frames().iter().map(frame)).join(" ")
    }

    /// Sends `continue`, `next`, `stepIn`, `stepOut` or `pause`.
    pub fn go(&mut self, command: &str) -> &mut Self {
        self.ask(command, json!({"threadId": self.thread}));
        self
    }

    /// The text of an expression's value in the top frame.
    pub fn evaluate(&mut self, expression: &str) -> Result<String, String> {
        self.evaluate_in(0, expression).map(|body| body["result"].as_str().unwrap().into())
    }

    pub fn evaluate_in(&mut self, frame: usize, expression: &str) -> Result<Json, String> {
        let frame = self.frames()[frame]["id"].take();
        self.try_ask("evaluate", json!({"expression": expression, "frameId": frame}))
    }

    /// Waits for the program to end without stopping again, and gives its exit status.
    pub fn status(&mut self) -> i64 {
        let status = self.event("exited")["exitCode"].as_i64().unwrap();
        self.event("terminated");
        status
    }
}

/// Closing the input must end the adapter, whatever the program is doing.
impl Drop for Editor {
    fn drop(&mut self) {
        self.requests = None;
        self.adapter.take().unwrap().join().unwrap().unwrap();
    }
}
