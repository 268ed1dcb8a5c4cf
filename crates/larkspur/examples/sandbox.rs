//! Stops scripts that misbehave, with each of the limits, and goes on using the thread.

use std::time::{Duration, Instant};

use larkspur::{Cancellation, ErrorKind, Globals, Limits, Program, Result, Thread};

const SPIN: &str = "while True: pass";

fn main() -> Result<()> {
    // `load` fails until a thread is given a loader, and no built-in reaches outside the VM but `print`.
    let globals = Globals::standard().builder().without("print").build()?;
    let mut thread = Thread::new();
    let mut run =
        |script: &str, limits| thread.set_limits(limits).run(&Program::compile("guest.star", script, &globals)?);
    let mut expect = |kind, script, limits| {
        let error = run(script, limits).expect_err("the script never ends by itself");
        assert_eq!(error.kind(), kind);
        println!("{kind:?}: {error}");
    };
    let none = Limits::default;

    expect(ErrorKind::StepLimit, SPIN, Limits { max_steps: Some(100_000), ..none() });
    expect(ErrorKind::MemoryLimit, "s = 'x'\nwhile True: s += s", Limits { max_memory: Some(1 << 20), ..none() });
    expect(ErrorKind::DepthLimit, "def f(): f()\nf()", Limits { max_call_depth: 100, ..none() });
    expect(ErrorKind::Deadline, SPIN, Limits { deadline: Some(Instant::now() + Duration::from_millis(50)), ..none() });

    let cancellation = Cancellation::new();
    let limits = Limits { cancellation: Some(cancellation.clone()), ..none() };
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(50));
        cancellation.cancel();
    });
    expect(ErrorKind::Cancelled, SPIN, limits);

    // The memory limit is on live values, so this may make a hundred times as much garbage.
    let churn = "total = 0\nfor _ in range(1000): total += len('x' * 100000)";
    let total: u64 = run(churn, Limits { max_memory: Some(1 << 20), ..none() })?.get_as("total")?;
    println!("made {total} bytes of garbage within 1 MiB");
    Ok(())
}
