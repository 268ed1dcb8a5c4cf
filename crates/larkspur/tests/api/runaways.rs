//! Scripts that would exhaust the host, judged by bytes and steps rather than by the clock.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use larkspur::{Cancellation, ErrorKind, Globals, Handle, Limits, Thread, native};

use crate::compile;

fn cases(table: &str) -> impl Iterator<Item = String> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.replace('⏎', "\n"))
}

thread_local! {
    /// The bytes that this OS thread has allocated and not freed, and the most that has been.
    static IN_USE: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

fn count(change: isize) {
    IN_USE.with(|in_use| in_use.update(|(now, peak)| (now + change, peak.max(now + change))));
}

#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        // SAFETY: as the caller promises.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[test]
fn a_hungry_script_stops_within_four_times_the_memory_limit() {
    const LIMIT: usize = 4 << 20;
    let globals = Globals::extended().builder().value("M", LIMIT).build().unwrap();
    let faults = cases(include_str!("hungry.txt")).filter_map(|script| {
        let (program, mut thread) = (compile(&script, &globals), Thread::new());
        thread.set_limits(Limits { max_memory: Some(LIMIT), ..Limits::default() });
        IN_USE.set((0, 0));
        let kind = thread.execute(&program).err().map(|error| error.kind());
        let peak = IN_USE.get().1.cast_unsigned();
        (kind != Some(ErrorKind::MemoryLimit) || peak > 4 * LIMIT)
            .then(|| format!("{script:?}: {kind:?}, {peak} bytes"))
    });
    assert_eq!(faults.collect::<Vec<_>>().join("\n"), "");
}

/// `N` is large enough that an operation which counts its work has to look at the limits.
#[test]
fn a_slow_operation_counts_its_work_and_sees_a_cancellation() {
    let cancel = native!(fn cancel(cx) { cx.state::<Cancellation>().map(Cancellation::cancel) });
    let globals = Globals::extended().builder().function(cancel).build().unwrap();
    let faults = cases(include_str!("slow.txt")).filter_map(|case| {
        let (setup, operation) = case.split_once(" => ").unwrap();
        let size = if setup.contains("range(N)") { 40_000 } else { 600_000 };
        let (cancellation, mut thread) = (Cancellation::new(), Thread::new());
        thread.set_limits(Limits { cancellation: Some(cancellation.clone()), ..Limits::default() });
        let program = compile(&format!("N = {size}\n{setup}\ncancel()\n_ = {operation}"), &globals);
        let error = thread.set_state(cancellation.clone()).execute(&program).err();
        let stopped = cancellation.is_cancelled() && error.as_ref().is_some_and(|it| it.kind() == ErrorKind::Cancelled);
        (!stopped).then(|| format!("{case:?}: {:?}", error.map(|error| error.kind())))
    });
    assert_eq!(faults.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn a_dict_that_was_once_large_is_as_quick_to_go_over_as_a_small_one() {
    // No step is counted for passing over a removed entry, so the table's size stands in for the time.
    for empty_it in
        ["for i in range(1, 49999): x.pop(i)", "for i in range(9000, 49999): x.pop(i)\nwhile len(x) > 2: x.popitem()"]
    {
        let module = crate::module(&format!("x = {{i: i for i in range(50000)}}\n{empty_it}"));
        assert!(module.heap_size() < 256 << 10, "{empty_it}: {}", module.heap_size());
    }
}

#[test]
fn freezing_a_long_chain_takes_little_more_than_its_copy() {
    for link in ["[x, [n]]", "(x, [n])", "{0: x, 1: [n]}", "struct(a = x, b = [n])", "lambda a = x, b = [n]: 0"] {
        let script = format!("def chain():\n  x = None\n  for n in range(50000): x = {link}\n  return x");
        let (chain, mut thread) = (crate::module(&script).require("chain").unwrap(), Thread::new());
        let mut handle = Some(thread.call::<Handle>(&chain, ()).unwrap());
        let frozen = thread.freeze(|cx| {
            IN_USE.set((0, 0));
            handle.take().unwrap().get(cx)
        });
        let (peak, size) = (IN_USE.get().1.cast_unsigned(), frozen.unwrap().heap_size());
        assert!(size > 50_000 * 40 && peak < size + (256 << 10), "{link}: {peak} bytes for a copy of {size}");
    }
}
