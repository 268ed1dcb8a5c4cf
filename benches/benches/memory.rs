//! What the memory profilers cost: the allocator's wrapper while it is off, sampling, and dumping a heap.

#![allow(unsafe_code)]

mod paired;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use larkspur::hooks::HeapGraph;
use larkspur::{Globals, Program, Thread, native};
use larkspur_profile::{HeapProfiler, TrackingAllocator, write_heap_dump};

use crate::paired::{nanos_to, print_overhead, print_quartiles};

/// Macros that fill the VM's heap with lists, dicts and strings, and a rule that keeps Rust strings.
const MACROS: &str = r#"
def library(name, srcs, deps = [], **kwargs):
    headers = [src.replace(".cc", ".h") for src in srcs]
    return rule(name = name, files = srcs + headers + ["//third_party:" + dep for dep in deps])
def component(name, size):
    srcs = ["%s/part_%d.cc" % (name, i) for i in range(size)]
    options = {"copts": ["-O2", "-DNAME=" + name.upper()], "tags": sorted(srcs[:3])}
    return struct(main = library(name, srcs, ["base", "io"], **options), test = library(name + "_test", srcs[:2]))
components = [component("component_%d" % i, 4 + i % 8) for i in range(3000)]
"#;

/// Allocates in the VM's heap as fast as a script can, so it takes the most samples in a second.
const GARBAGE: &str = "
def churn():
    for i in range(500000):
        pair = [i, (i, i)]
churn()
";

/// Goes through the wrapper only while an [`Installed`] exists, so that one process can time both ways.
struct Switch;

#[global_allocator]
static ALLOCATOR: Switch = Switch;
static WRAPPER: TrackingAllocator = TrackingAllocator::new(System);
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

macro_rules! switch {
    ($(fn $method:ident($($name:ident: $type:ty),*) $(-> $returns:ty)?;)*) => {$(
        unsafe fn $method(&self, $($name: $type),*) $(-> $returns)? {
            // SAFETY: as the caller promises.
            unsafe { if IS_INSTALLED.load(Relaxed) { WRAPPER.$method($($name),*) } else { System.$method($($name),*) } }
        }
    )*};
}

// SAFETY: either way the request ends at the system's allocator.
unsafe impl GlobalAlloc for Switch {
    switch! {
        fn alloc(layout: Layout) -> *mut u8;
        fn alloc_zeroed(layout: Layout) -> *mut u8;
        fn realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8;
        fn dealloc(block: *mut u8, layout: Layout);
    }
}

struct Installed;

impl Installed {
    fn new() -> Self {
        IS_INSTALLED.store(true, Relaxed);
        Installed
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        IS_INSTALLED.store(false, Relaxed);
    }
}

fn main() -> larkspur::Result<()> {
    let rule = native!(fn rule(cx, name: String, files: Vec<String>) { Ok(black_box((name, files)).1.len()) });
    let globals = Globals::extended().builder().function(rule).build()?;
    let compile = |text: &str| Program::compile("bench.star", text, &globals);
    let (macros, garbage) = (compile(MACROS)?, compile(GARBAGE)?);
    let small_file = "rule(name = 'lib', files = ['%d.cc' % i for i in range(10)])\n".repeat(5);
    let workloads: [(&str, &dyn Fn()); 3] = [
        ("macros", &|| drop(Thread::new().run(&macros).unwrap())),
        ("garbage", &|| Thread::new().execute(&garbage).unwrap()),
        ("small files", &|| (0..500).for_each(|_| Thread::new().execute(&compile(&small_file).unwrap()).unwrap())),
    ];

    // The first profiler leaves an observer behind, which must not be in this baseline.
    for (name, work) in workloads {
        print_overhead(&format!("wrapper off, {name}"), work, Installed::new);
    }
    let sampling = |rate| (HeapProfiler::start_with(rate).unwrap(), Installed::new());
    for (name, work) in workloads {
        print_overhead(&format!("default rate, {name}"), work, || sampling(HeapProfiler::DEFAULT_RATE));
    }
    print_overhead("exact, macros", workloads[0].1, || sampling(HeapProfiler::EXACT));

    for objects in [10_000, 1_000_000] {
        let module = Thread::new().run(&compile(&format!("x = [(i,) for i in range({objects})]"))?)?;
        let dump = || write_heap_dump(HeapGraph::new().add_module("bench.star", &module), io::sink()).unwrap();
        let per_object = (0..5).map(|_| nanos_to(dump) / f64::from(objects));
        print_quartiles(&format!("dump, {objects} tuples"), " ns each", per_object);
    }
    Ok(())
}
