//! Reading a client's requests, and starting and ending its program.

use std::fmt;
use std::io::{self, BufReader, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use larkspur::Cancellation;
use serde_json::json;

use crate::client::{Client, Console};
use crate::request::{Answer, Request, optional, required};
use crate::session::{Addressee, Order, Session, Step};
use crate::watcher::{Watching, announce_change};
use crate::wire::Reader;
use crate::{Json, lock};

/// What the client has asked to debug. It runs on an OS thread of its own, and gives an exit status.
pub type Job = Box<dyn FnOnce() -> i32 + Send>;

/// The name by which the client asks to stop at errors.
const ERROR_FILTER: &str = "error";
/// The exit status of a job that panics, which is that of a Rust program.
const PANICKED: i32 = 101;

/// Serves one client of the Debug Adapter Protocol. A process can have one serving at a time.
///
/// It debugs every program that is compiled while it serves and that has a [path](larkspur::Source::path), on any thread.
pub struct Adapter {
    client: Arc<Client>,
    cancellation: Cancellation,
    error_catchers: Vec<String>,
}

impl Adapter {
    /// An adapter that writes its messages to `output`.
    pub fn new(output: impl Write + Send + 'static) -> Self {
        let client = Arc::new(Client::new(Box::new(output)));
        Adapter { client, cancellation: Cancellation::new(), error_catchers: Vec::new() }
    }

    /// Where the program's ordinary output should go, such as that of `print`.
    pub fn stdout(&self) -> Console {
        Console { client: self.client.clone(), category: "stdout" }
    }

    /// Where the program's errors should go.
    pub fn stderr(&self) -> Console {
        Console { client: self.client.clone(), category: "stderr" }
    }

    /// The flag that is set when the client ends the run. Starlark code then fails at its next line. With this in
    /// the job's [`Limits`](larkspur::Limits), a built-in that is running fails too.
    pub fn cancellation(&self) -> Cancellation {
        self.cancellation.clone()
    }

    /// Names a native function that expects its callbacks to fail, so that errors inside it are no reason to stop.
    pub fn expecting_errors_in(mut self, function: &str) -> Self {
        self.error_catchers.push(function.to_owned());
        self
    }

    /// Answers the requests in `input` until the client disconnects or that ends. Then it ends the job, and waits for it.
    ///
    /// `launch` is given the arguments of that request, and gives the job, or a message that says what is wrong with them.
    /// The adapter itself reads `stopOnEntry` and `noDebug`.
    pub fn serve(self, mut input: impl Read, mut launch: impl FnMut(&Json) -> Result<Job, String>) -> io::Result<()> {
        self.serve_any(&mut input, &mut launch)
    }

    fn serve_any(self, input: &mut dyn Read, launch: &mut Launch<'_>) -> io::Result<()> {
        let session = Arc::new(Session::new(self.client, self.cancellation, self.error_catchers));
        let _watching = Watching::start(&session)?;
        let mut server = Server { session, launch, is_initialized: false, is_configured: false, run: Run::Unknown };
        let mut reader = Reader::new(BufReader::new(input));
        while let Some(message) = reader.next()? {
            let (request, verdict) = message.map_or_else(|fault| (Request::default(), Err(fault)), Request::of);
            if let Err(message) = verdict.and_then(|()| server.handle(&request)) {
                server.session.client.respond(&request, Err(message));
            } else if request.command == "disconnect" {
                break;
            }
            server.session.client.check()?;
        }
        Ok(())
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Adapter").finish_non_exhaustive()
    }
}

type Launch<'l> = dyn FnMut(&Json) -> Result<Job, String> + 'l;

struct Server<'s, 'l> {
    session: Arc<Session>,
    launch: &'s mut Launch<'l>,
    is_initialized: bool,
    is_configured: bool,
    run: Run,
}

enum Run {
    Unknown,
    /// It starts when the client has set its breakpoints.
    Waiting(Job),
    Started(JoinHandle<()>),
    Over,
}

impl Drop for Server<'_, '_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl Server<'_, '_> {
    /// Sees to it that the request gets a response, unless this fails.
    fn handle(&mut self, request: &Request) -> Answer<()> {
        let (session, arguments) = (self.session.clone(), &request.arguments);
        // Whatever a request sets off comes after its response.
        let respond = |body| session.client.respond(request, Ok(body));
        let forward = |addressee| {
            let copy = Request { seq: request.seq, command: request.command.clone(), arguments: arguments.clone() };
            session.orders_for(addressee)?.send(Order::Answer(copy)).map_err(|_| "the thread has ended".to_owned())
        };
        match &*request.command {
            "initialize" => {
                respond(self.initialize(arguments)?);
                session.client.event("initialized", json!({}));
            }
            "disconnect" => {
                self.end();
                respond(Json::Null);
            }
            _ if !self.is_initialized => return Err("the first request must be `initialize`".into()),
            "launch" | "configurationDone" => {
                match &*request.command {
                    "launch" => self.launch(arguments)?,
                    _ => self.is_configured = true,
                }
                respond(Json::Null);
                self.start_if_ready();
            }
            "terminate" => {
                respond(Json::Null);
                session.cancel();
                if !matches!(self.run, Run::Started(_)) {
                    self.run = Run::Over;
                    session.client.event("terminated", json!({}));
                }
            }
            "setBreakpoints" => respond(json!({"breakpoints": self.set_breakpoints(arguments)?})),
            "setExceptionBreakpoints" => {
                let filters: &[Json] = required(arguments, "filters")?;
                session.stops_on_error.store(filters.iter().any(|filter| filter == ERROR_FILTER), Relaxed);
                let verdicts = filters.iter().map(|filter| json!({"verified": filter == ERROR_FILTER}));
                respond(json!({"breakpoints": Json::from_iter(verdicts)}));
            }
            "threads" => respond(json!({"threads": session.list_threads()})),
            "source" => {
                let reference = optional(&arguments["source"], "sourceReference")?;
                let reference = reference.map_or_else(|| required(arguments, "sourceReference"), Ok)?;
                let source = lock(&session.sources).unsaved(reference)?.clone();
                respond(json!({"content": String::from_utf8_lossy(source.text())}));
            }
            "pause" => {
                respond(Json::Null);
                session.is_pausing.store(true, Relaxed);
            }
            "continue" => self.resume(request, None)?,
            "next" => self.resume(request, Some(Step::Over))?,
            "stepIn" => self.resume(request, Some(Step::In))?,
            "stepOut" => self.resume(request, Some(Step::Out))?,
            "stackTrace" | "exceptionInfo" => forward(Addressee::Thread(required(arguments, "threadId")?))?,
            "scopes" => forward(Addressee::OwnerOf(required(arguments, "frameId")?))?,
            "variables" => forward(Addressee::OwnerOf(required(arguments, "variablesReference")?))?,
            "evaluate" => forward(optional(arguments, "frameId")?.map_or(Addressee::Any, Addressee::OwnerOf))?,
            other => return Err(format!("the request `{other}` is not supported")),
        }
        Ok(())
    }

    fn initialize(&mut self, arguments: &Json) -> Answer {
        if self.is_initialized {
            return Err("`initialize` may be sent only once".into());
        }
        if optional(arguments, "pathFormat")?.is_some_and(|format: &str| format != "path") {
            return Err("pathFormat must be `path`".into());
        }
        let offset = |name| optional(arguments, name).map(|starts_at_1| u32::from(starts_at_1 == Some(false)));
        let sources = &mut *lock(&self.session.sources);
        (sources.line_offset, sources.column_offset) = (offset("linesStartAt1")?, offset("columnsStartAt1")?);
        self.is_initialized = true;
        Ok(json!({
            "exceptionBreakpointFilters": [{"filter": ERROR_FILTER, "label": "Errors", "default": true}],
            "supportsClipboardContext": true,
            "supportsConditionalBreakpoints": true,
            "supportsConfigurationDoneRequest": true,
            "supportsDelayedStackTraceLoading": true,
            "supportsEvaluateForHovers": true,
            "supportsExceptionInfoRequest": true,
            "supportsHitConditionalBreakpoints": true,
            "supportsLogPoints": true,
            "supportsSingleThreadExecutionRequests": true,
            "supportsTerminateRequest": true,
        }))
    }

    fn launch(&mut self, arguments: &Json) -> Answer<()> {
        let Run::Unknown = self.run else { return Err("a session can launch only once".into()) };
        self.session.stops_on_entry.store(optional(arguments, "stopOnEntry")?.unwrap_or(false), Relaxed);
        self.session.only_runs.store(optional(arguments, "noDebug")?.unwrap_or(false), Relaxed);
        self.run = Run::Waiting((self.launch)(arguments)?);
        Ok(())
    }

    fn start_if_ready(&mut self) {
        self.run = match std::mem::replace(&mut self.run, Run::Over) {
            Run::Waiting(job) if self.is_configured => {
                let session = self.session.clone();
                let run = move || session.exit(catch_unwind(AssertUnwindSafe(job)).unwrap_or(PANICKED));
                thread::Builder::new().name("main".into()).spawn(run).map(Run::Started).unwrap_or_else(|error| {
                    self.session.client.output("stderr", &format!("error: cannot start a thread: {error}\n"));
                    self.session.exit(1);
                    Run::Over
                })
            }
            other => other,
        };
    }

    /// Ends the job, and waits for it.
    fn end(&mut self) {
        self.session.cancel();
        if let Run::Started(thread) = std::mem::replace(&mut self.run, Run::Over) {
            _ = thread.join();
        }
    }

    fn set_breakpoints(&self, arguments: &Json) -> Answer {
        // `lines` is the protocol's older way to say the same.
        let lines = optional::<&[Json]>(arguments, "lines")?.unwrap_or_default();
        let lines = Vec::from_iter(lines.iter().map(|line| json!({"line": line})));
        let wanted = optional(arguments, "breakpoints")?.unwrap_or(&*lines);
        let mut sources = lock(&self.session.sources);
        let (file, text) = sources.open(&arguments["source"])?;
        let verdicts = lock(&self.session.breakpoints).set(file, text, wanted, sources.line_offset);
        announce_change();
        Ok(verdicts)
    }

    fn resume(&self, request: &Request, step: Option<Step>) -> Answer<()> {
        let thread = required(&request.arguments, "threadId")?;
        let alone = optional(&request.arguments, "singleThread")?.unwrap_or(false);
        // To continue with every thread makes sense whichever of them the client names.
        if step.is_some() || alone {
            self.session.orders_for(Addressee::Thread(thread))?;
        }
        let body = if step.is_none() { json!({"allThreadsContinued": !alone}) } else { Json::Null };
        self.session.client.respond(request, Ok(body));
        self.session.resume(thread, step, alone);
        Ok(())
    }
}
