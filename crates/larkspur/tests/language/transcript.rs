//! Runs a program in each of the ways that must agree, and records all that it shows. The fuzzer shares this file.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock, Once};

use larkspur::hooks::{CallTracer, FunctionInfo, Observer, ThreadHooks, add_observer};
use larkspur::{
    CompileOptions, Context, Dialect, Error, ErrorKind, Frozen, Globals, Limits, Program, Result, Source, Thread,
    Value, native,
};

/// A way to run a program, none of which may change what it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// As a host would.
    Normal,
    /// Without folding or specialised instructions.
    Unoptimised,
    /// With a collection at every safepoint.
    Stressed,
    /// With counters and stops.
    Probed,
    /// With counters and stops, and a collection at every safepoint. Each stop is one, so this is for short programs.
    ProbedAndStressed,
}

impl Mode {
    /// Every mode that suits any program.
    pub const ALL: [Mode; 4] = [Mode::Normal, Mode::Unoptimised, Mode::Stressed, Mode::Probed];

    /// Compiles a file for this mode.
    pub fn compile(self, dialect: Dialect, name: &str, text: &[u8], globals: &Globals) -> Result<Program> {
        let (optimize, probes) = (self != Mode::Unoptimised, matches!(self, Mode::Probed | Mode::ProbedAndStressed));
        let options =
            CompileOptions { dialect, optimize, counters: probes, stops: probes, ..CompileOptions::default() };
        Program::compile_with(&Arc::new(Source::new(name, text)), globals, &options)
    }

    /// A thread for this mode.
    pub fn thread(self) -> Thread {
        let mut thread = Thread::new();
        thread.set_collector_stress(matches!(self, Mode::Stressed | Mode::ProbedAndStressed));
        thread
    }
}

struct Lines(RefCell<Vec<String>>);

fn record(cx: Context<'_>, line: String) -> Result<()> {
    cx.state::<Lines>().map(|lines| lines.0.borrow_mut().push(line))
}

fn describe(error: &Error) -> String {
    assert_ne!(error.kind(), ErrorKind::Panic, "{error:?}");
    assert!(!error.message().starts_with("internal error"), "{error:?}");
    let frames: Vec<_> = error.backtrace().iter().map(ToString::to_string).collect();
    format!("error: {error} ({})", frames.join(", "))
}

/// The extended globals, and `attempt(f)`, which calls `f` and records its error if it has one.
static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
    let attempt = native!(fn attempt(cx, function: Value) {
        match cx.call(function, &[]) {
            Err(error) if error.kind() == ErrorKind::Runtime => record(cx, describe(&error)).map(|()| Value::NONE),
            other => other,
        }
    });
    Globals::extended().builder().function(attempt).build().expect("the globals are valid")
});

/// What `text` prints, its errors with their backtraces, and its frozen globals. `None` if it reaches a limit, since
/// optimised code takes fewer steps and less memory.
///
/// # Panics
/// If the VM does, or reports an internal error.
pub fn transcript(text: &[u8], mode: Mode, max_steps: u64) -> Option<Vec<String>> {
    let limits =
        Limits { max_steps: Some(max_steps), max_memory: Some(4 << 20), max_call_depth: 200, ..Limits::default() };
    let mut thread = mode.thread();
    thread.set_limits(limits).set_state(Lines(RefCell::default()));
    thread.set_print_handler(|cx, line| record(cx, line.escape_ascii().to_string()));
    let module = mode.compile(Dialect::DEFAULT, "test.star", text, &GLOBALS).and_then(|program| thread.run(&program));
    let outcome = module.and_then(|module| {
        thread.scope(|cx| {
            let mut values = module.names().filter_map(|name| module.value(cx, name));
            values.try_for_each(|value| record(cx, cx.repr(value)?.to_string()))
        })
    });
    let mut lines = thread.take_state::<Lines>()?.0.into_inner();
    if let Err(error) = outcome {
        lines.push(describe(&error));
        if matches!(error.kind(), ErrorKind::StepLimit | ErrorKind::MemoryLimit | ErrorKind::DepthLimit) {
            return None;
        }
    }
    Some(lines)
}

/// Asserts that `text` does the same in `mode` as it normally does, and returns that.
pub fn assert_same(text: &[u8], mode: Mode, max_steps: u64) -> Option<Vec<String>> {
    let (normal, other) = (transcript(text, Mode::Normal, max_steps)?, transcript(text, mode, max_steps)?);
    assert_equal_lines(text, &normal, &other, mode);
    Some(normal)
}

thread_local! {
    static IS_STEPPING: Cell<bool> = const { Cell::new(false) };
}

/// Has every step reported on an OS thread that [`IS_STEPPING`], which so takes no shortcut and specialises nothing.
struct Stepper;

impl Observer for Stepper {
    fn scope_opened(&self, thread: &ThreadHooks<'_>) {
        if IS_STEPPING.get() {
            thread.replace_call_tracer(Some(Box::new(Stepper)));
        }
    }
}

impl CallTracer for Stepper {
    fn enter(&mut self, _: &Arc<FunctionInfo>) {}

    fn leave(&mut self, _: &Arc<FunctionInfo>) {}

    fn counts_steps(&self) -> bool {
        true
    }
}

/// What a call of `main` prints, each line with the steps so far, and its errors. `None` if it reaches a limit.
fn transcript_of_call(main: &Frozen, mode: Mode, max_steps: u64) -> Option<Vec<String>> {
    let mut thread = mode.thread();
    thread.set_limits(Limits { max_steps: Some(max_steps), max_memory: Some(4 << 20), ..Limits::default() });
    // Reading the budget makes the meter run out at the next step, so every function that prints soon seems hot.
    thread.set_print_handler(|cx, line| record(cx, format!("{}: {}", cx.budget().steps(), line.escape_ascii())));
    thread.set_state(Lines(RefCell::default()));
    thread.scope(|cx| cx.call(main.get(cx), &[]).map(drop)).ok()?;
    Some(thread.take_state::<Lines>()?.0.into_inner())
}

/// Asserts that the function `main` of `text`, once frozen, does the same in the same steps while it is being
/// specialised, by two threads at once of which one is under collector stress. Returns what it does.
pub fn assert_same_when_hot(text: &[u8], max_steps: u64) -> Option<Vec<String>> {
    static ADDED: Once = Once::new();
    ADDED.call_once(|| add_observer(&Stepper));
    let mut thread = Thread::new();
    thread.set_limits(Limits { max_steps: Some(max_steps), max_memory: Some(4 << 20), ..Limits::default() });
    thread.set_print_handler(|_, _| Ok(())).set_state(Lines(RefCell::default()));
    let module = Mode::Normal.compile(Dialect::DEFAULT, "test.star", text, &GLOBALS).and_then(|it| thread.run(&it));
    let main = module.ok()?.require("main").ok()?;
    IS_STEPPING.set(true);
    let cold = transcript_of_call(&main, Mode::Normal, max_steps);
    IS_STEPPING.set(false);
    let cold = cold?;
    std::thread::scope(|scope| {
        // Enough calls for every call site to remember its binding, too.
        for (mode, calls) in [(Mode::Normal, 18), (Mode::Stressed, 3)] {
            let (main, cold) = (&main, &cold);
            scope.spawn(move || {
                for hot in (0..calls).filter_map(|_| transcript_of_call(main, mode, max_steps)) {
                    assert_equal_lines(text, cold, &hot, mode);
                }
            });
        }
    });
    Some(cold)
}

fn assert_equal_lines(text: &[u8], expected: &[String], actual: &[String], mode: Mode) {
    let first = (0..expected.len().max(actual.len())).find(|&line| expected.get(line) != actual.get(line));
    if let Some(line) = first {
        let (text, expected, actual) = (String::from_utf8_lossy(text), expected.get(line), actual.get(line));
        panic!("{text}\nExpected: {expected:?}\n{mode:?}: {actual:?}");
    }
}
