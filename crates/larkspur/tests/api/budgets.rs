//! Steps and memory count over a whole job: the files that it loads, what they leave frozen, and its other threads.

use std::sync::{Arc, Barrier};

use larkspur::{Budget, Dialect, ErrorKind, Frozen, Globals, Limits, Load, Program, Result, Session, Thread, native};

use crate::{compile, globals};

fn memory(bytes: usize) -> Limits {
    Limits { max_memory: Some(bytes), ..Limits::default() }
}

/// A thread with the plainest of loaders, which passes nothing on. `text_of` gives the text of each file.
fn loading_thread(text_of: fn(usize) -> String) -> Thread {
    let mut thread = Thread::new();
    thread.set_loader(move |load: &Load<'_>| {
        let program = Program::compile(load.module, text_of(load.module.parse().unwrap()), &Globals::standard())?;
        loading_thread(text_of).run(&program)
    });
    thread
}

/// Runs `main`, and returns the steps that it took.
fn run_job(main: &str, limits: Limits, text_of: fn(usize) -> String) -> Result<u64, ErrorKind> {
    let mut thread = loading_thread(text_of);
    let outcome = thread.set_limits(limits).execute(&compile(main, &Globals::standard()));
    outcome.map(|()| thread.steps()).map_err(|error| error.kind())
}

/// A file that loads `x` from so many others.
fn loading(count: usize) -> String {
    (0..count).map(|n| format!("load('{n}', x{n} = 'x')\n")).collect()
}

#[test]
fn steps_add_up_over_loaded_files() {
    let main = format!("for _ in range(500): pass\n{}for _ in range(500): pass", loading(5));
    let run =
        |max_steps| run_job(&main, Limits { max_steps, ..Limits::default() }, |_| "for x in range(1000): pass".into());
    assert_eq!([run(None), run(Some(6006)), run(Some(6005))], [Ok(6006), Ok(6006), Err(ErrorKind::StepLimit)]);
}

#[test]
fn frozen_results_add_up_but_the_garbage_of_their_files_does_not() {
    let run = |count| run_job(&loading(count), memory(4 << 20), |_| "len('y' * 900000)\nx = 'x' * 1000000".into());
    assert_eq!([run(3).err(), run(5).err()], [None, Some(ErrorKind::MemoryLimit)]);
}

#[test]
fn a_file_that_waits_for_a_load_still_counts_but_its_garbage_does_not() {
    fn file(n: usize, first_line: &str) -> String {
        let load = n.checked_sub(1).map_or(String::new(), |next| format!("load('{next}', y = 'x')"));
        format!("{first_line}\n{load}\nheld = None\nx = 1")
    }
    let run = |depth: usize, text_of| run_job(&format!("load('{depth}', 'x')"), memory(4 << 20), text_of).err();
    let holding: fn(usize) -> String = |n| file(n, "held = 'x' * 1000000");
    assert_eq!([run(2, holding), run(5, holding)], [None, Some(ErrorKind::MemoryLimit)]);
    assert_eq!(run(20, |n| file(n, "[0, 0, 0, 'x' * 1000000]")), None);
}

#[test]
fn what_a_file_has_loaded_leaves_it_less() {
    let run = |bytes: usize| {
        let main = format!("{}own = 'x' * {bytes}", loading(3));
        run_job(&main, memory(4 << 20), |_| "x = 'x' * 1000000".into()).err()
    };
    assert_eq!([run(500_000), run(2_000_000)], [None, Some(ErrorKind::MemoryLimit)]);
}

#[test]
fn everything_is_given_back_whether_or_not_the_job_succeeds() {
    for count in [3, 5] {
        let (budget, mut thread) = (Budget::new(memory(4 << 20)), loading_thread(|_| "x = 'x' * 1000000".into()));
        let outcome = thread.set_budget(budget.clone()).run(&compile(&loading(count), &Globals::standard()));
        assert_eq!((outcome.is_ok(), budget.memory() > 3_000_000), (count == 3, count == 3));
        drop(outcome);
        assert_eq!(budget.memory(), 0);
    }
}

/// Runs `script` on four OS threads at once. Its `meet()` waits until each has called that or has failed.
fn run_together(budget: &Budget, script: &str) -> Vec<ErrorKind> {
    struct Meeting(std::cell::Cell<Option<Arc<Barrier>>>);
    impl Meeting {
        fn attend(&self) {
            self.0.take().inspect(|barrier| _ = barrier.wait());
        }
    }
    let program = compile(script, &globals([native!(fn meet(cx) { cx.state().map(Meeting::attend) })]));
    let barrier = Arc::new(Barrier::new(4));
    let work = || {
        let mut thread = Thread::new();
        let outcome =
            thread.set_budget(budget.clone()).set_state(Meeting(Some(barrier.clone()).into())).execute(&program);
        thread.take_state::<Meeting>().unwrap().attend();
        outcome.err().map(|error| error.kind())
    };
    std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(work)).into_iter().filter_map(|it| it.join().unwrap()).collect()
    })
}

#[test]
fn threads_that_share_a_budget_share_its_steps() {
    let script = "for _ in range(50000): pass";
    let budget = Budget::new(Limits::default());
    assert_eq!((run_together(&budget, script), budget.steps()), (vec![], 4 * 50_001));

    let budget = Budget::new(Limits { max_steps: Some(100_000), ..Limits::default() });
    let failures = run_together(&budget, script);
    assert!(failures.len() >= 2 && failures.iter().all(|&kind| kind == ErrorKind::StepLimit), "{failures:?}");
    assert!((100_000..=100_004 + 4 * 4096).contains(&budget.steps()), "{}", budget.steps());
}

#[test]
fn threads_that_share_a_budget_share_its_memory() {
    let budget = Budget::new(memory(16 << 20));
    let run = |kib: usize| run_together(&budget, &format!("x = ['x' * 1000 for _ in range({kib})]\nmeet()"));
    assert_eq!(run(3000), []);
    let failures = run(10_000);
    assert!(!failures.is_empty() && failures.iter().all(|&kind| kind == ErrorKind::MemoryLimit), "{failures:?}");
    assert_eq!(run_together(&budget, "for _ in range(100): len('x' * 1000000)"), []);
    assert_eq!(budget.memory(), 0);
}

#[test]
fn frozen_values_count_until_they_are_dropped() {
    let mut thread = Thread::new();
    thread.set_limits(memory(4 << 20));
    let mut freeze = || thread.freeze(|cx| cx.alloc("x".repeat(1_000_000))).map_err(|error| error.kind());
    let kept: Vec<Frozen> = (0..4).map(|_| freeze().unwrap()).collect();
    assert_eq!(freeze().err(), Some(ErrorKind::MemoryLimit));
    drop(kept);
    assert!(freeze().is_ok());
}

#[test]
fn a_session_compiles_within_its_threads_limits() {
    let mut session = Session::new(Thread::new(), Globals::standard(), Dialect::DEFAULT).unwrap();
    session.thread().set_limits(memory(2 << 20));
    let mut evaluate = |text: String| session.evaluate("input", text, |_, _| Ok(())).map_err(|error| error.kind());
    assert_eq!(evaluate(format!("def f(x):\n{}", "  x = [x]\n".repeat(50_000))), Err(ErrorKind::MemoryLimit));
    assert_eq!(evaluate("x = 1".into()), Ok(()));
}

#[test]
fn threads_that_wait_in_a_chain_of_loads_count() {
    let text = |n| if n == 0 { "x = 1".to_owned() } else { format!("load('{}', y = 'x')\nx = y", n - 1) };
    let run = |depth| run_job(&format!("load('{depth}', 'x')"), memory(4 << 20), text).err();
    assert_eq!([run(100), run(600)], [None, Some(ErrorKind::MemoryLimit)]);
}
