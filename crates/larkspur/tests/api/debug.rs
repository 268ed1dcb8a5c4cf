//! The call stack, and the hooks for a thread's first and last frames.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Barrier, Once, OnceLock};

use larkspur::hooks::{self, AllocationSampler, CallTracer, Counters, FunctionInfo, Observer, Sample, ThreadHooks};
use larkspur::{Globals, Limits, Load, Program, Source, Thread, native};

use crate::{compile, globals, module, run, show};

#[test]
fn the_call_stack_has_each_frame_s_place_and_variables() {
    let stack = native!(fn stack(cx) {
        let mut lines = Vec::new();
        for frame in cx.call_stack() {
            let locals = frame.locals.iter().map(|&(name, value)| format!(" {name}={}", cx.repr(value).unwrap()));
            lines.push(format!("{}{}", frame.site, locals.collect::<String>()));
        }
        Ok(lines)
    });
    let script = "def outer(a, *rest):
    captured, seen = [a], []
    def inner(b):
        seen.extend(stack() + captured)
        later = 1
    max([7], key = inner)
    return seen[:-1]";
    let expected = [
        "stack (built-in)",
        "inner at test.star:4:21 b=7 seen=[] captured=[1]",
        "max (built-in)",
        "outer at test.star:6:5 a=1 rest=(2,) captured=[1] seen=[] inner=<function inner>",
        "<toplevel> at test.star:8:10",
    ];
    assert_eq!(show(script, "outer(1, 2)", &globals([stack])), format!("{expected:?}"));
}

#[test]
fn counts_are_exact_with_more_os_threads_at_once_than_have_counters_of_their_own() {
    const THREADS: usize = 80;
    static COUNTERS: OnceLock<Arc<Counters>> = OnceLock::new();
    struct Counting;
    impl Observer for Counting {
        fn wants_counters(&self, source: &Source) -> bool {
            source.name() == "counted.star"
        }

        fn counters_made(&self, _: &Source, counters: &Arc<Counters>) {
            COUNTERS.set(counters.clone()).unwrap();
        }
    }
    hooks::add_observer(&Counting);
    let program = Program::compile("counted.star", "for n in range(1000):\n    pass", &Globals::standard()).unwrap();
    let all_have_run = Barrier::new(THREADS);
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| (Thread::new().execute(&program).unwrap(), all_have_run.wait()));
        }
    });
    assert_eq!(COUNTERS.get().unwrap().read().lines, [(1, 80_080), (2, 80_000)].into());
}

thread_local! {
    /// Observers hear of every test's threads, so each test looks only at its own OS thread's.
    static EVENTS: RefCell<Vec<(&'static str, u64)>> = const { RefCell::new(Vec::new()) };
    static HOOKS_PANIC: Cell<bool> = const { Cell::new(false) };
}

struct Recorder;

impl Observer for Recorder {
    fn scope_opened(&self, thread: &ThreadHooks<'_>) {
        if HOOKS_PANIC.get() {
            thread.replace_call_tracer(Some(Box::new(Panicker)));
            thread.set_allocation_sampler(Some(Box::new(Panicker)));
        }
    }

    fn thread_entered(&self, thread: &ThreadHooks<'_>) {
        record("entered", thread.id());
    }

    fn thread_left(&self, thread: &ThreadHooks<'_>) {
        record("left", thread.id());
    }
}

fn record(event: &'static str, id: u64) {
    EVENTS.with_borrow_mut(|events| events.push((event, id)));
    if HOOKS_PANIC.get() {
        panic_quietly();
    }
}

fn observe() {
    static ADDED: Once = Once::new();
    ADDED.call_once(|| hooks::add_observer(&Recorder));
    EVENTS.take();
}

#[test]
fn the_hook_fires_for_the_first_and_last_frames_only_even_after_an_error() {
    observe();
    let program = compile("load('a', 'x')\nsorted([1], key = lambda _: fail())", &Globals::standard());
    Thread::new().set_loader(|_: &Load<'_>| run("x = 1", &Globals::standard())).run(&program).unwrap_err();
    let events = EVENTS.take();
    let (outer, inner) = (events[0].1, events[1].1);
    assert_ne!(outer, inner);
    assert_eq!(events, [("entered", outer), ("entered", inner), ("left", inner), ("left", outer)]);
}

struct Panicker;

fn panic_quietly() -> ! {
    std::panic::resume_unwind(Box::new("on purpose"))
}

impl CallTracer for Panicker {
    fn enter(&mut self, _: &Arc<FunctionInfo>) {
        panic_quietly()
    }

    fn leave(&mut self, _: &Arc<FunctionInfo>) {
        panic_quietly()
    }
}

impl AllocationSampler for Panicker {
    fn next_interval(&mut self) -> usize {
        0
    }

    fn sample(&mut self, type_name: &str, _: usize) -> Option<Box<dyn Sample>> {
        if type_name == "string" { panic_quietly() } else { Some(Box::new(Panicker)) }
    }
}

impl Sample for Panicker {
    fn moved(&mut self, _: usize) {
        panic_quietly()
    }
}

#[test]
fn a_hook_that_panics_does_not_disturb_the_evaluation() {
    observe();
    HOOKS_PANIC.set(true);
    let globals = Globals::standard();
    assert_eq!(show("def f(n): return [str(-n)]", "sorted([20, 10], key = f)", &globals), "[10, 20]");
    assert_eq!(show("def f(n): fail(n)", "sorted([1], key = f)", &globals), "fail: 1");
    HOOKS_PANIC.set(false);
    assert!(!EVENTS.take().is_empty());
    assert!(module("x = 1").get("x").is_some());
}

#[test]
fn a_visit_to_a_loading_thread_sees_no_loan_and_cannot_be_repeated_from_within() {
    let visit = native!(fn visit(cx) {
        let look = || cx.in_loading_thread(1, |outer| (outer.state::<u32>().is_ok(), cx.in_loading_thread(1, |_| ()).is_some()));
        assert_eq!([look(), look()], [Some((false, false)); 2]);
        Ok(())
    });
    let lent = native!(fn lent(cx) { cx.state::<u32>().copied() });
    let globals = globals([visit, lent]);
    let loader = |_: &Load<'_>| run("x = visit()", &globals);
    let program = compile("load('inner', 'x')\nafter = lent()", &globals);
    let module = Thread::new().lend().state(&7_u32).loader(&loader).run(&program).unwrap();
    assert_eq!(module.get_as::<u32>("after").unwrap(), 7);
}

#[test]
fn a_panic_among_a_debugger_s_own_steps_leaves_the_step_limit_in_force() {
    let globals = globals([
        native!(fn look(cx) { cx.with_own_steps(u64::MAX, || -> larkspur::Result<()> { panic!("while looking") }) }),
    ]);
    let mut thread = Thread::new();
    thread.set_limits(Limits { max_steps: Some(1000), ..Limits::default() });
    assert!(thread.execute(&compile("look()", &globals)).is_err());
    let error = thread.execute(&compile("for _ in range(100000): pass", &globals)).unwrap_err();
    assert_eq!(error.message(), "step limit of 1000 exceeded");
}

#[test]
fn a_debugger_s_check_of_a_type_does_not_make_the_program_s_cheaper() {
    let frozen = run("items = list(range(1000))\nwant = list[int]", &Globals::typed()).unwrap();
    let [items, want] = ["items", "want"].map(|name| frozen.require(name).unwrap());
    let steps = [false, true].map(|looks_first| {
        let mut thread = Thread::new();
        thread.scope(|cx| {
            let check = || assert!(cx.is_instance(items.get(cx), &cx.eval_type(want.get(cx)).unwrap()).unwrap());
            if looks_first {
                cx.with_own_steps(1 << 20, check);
            }
            check();
        });
        thread.steps()
    });
    assert!(steps[0] >= 1000 && steps[0] == steps[1], "{steps:?}");
}
