//! Heap dumps, read back.

use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use expect_test::expect;
use larkspur::hooks::HeapGraph;
use larkspur::{Context, Globals, Handle, Host, HostType, Limits, Module, Program, Struct, Thread, Value, native};
use larkspur_profile::{heap_dump_function, write_heap_dump};

use crate::allocator::extra_memory;
use crate::harness::{compile, run};
use crate::hprof_reader::Dump;

fn dump_of(graph: &HeapGraph<'_>) -> Dump {
    let mut bytes = Vec::new();
    write_heap_dump(graph, &mut bytes).unwrap();
    Dump::read(&bytes)
}

/// The dump of a module, and the object in it that holds the globals.
fn dump_module(module: &Module) -> (Dump, u64) {
    let dump = dump_of(HeapGraph::new().add_module("a.star", module));
    let globals = dump.instances("<globals>(a.star)")[0];
    (dump, globals)
}

fn dump_thread(cx: Context<'_>) -> Dump {
    dump_of(HeapGraph::new().add_thread(cx))
}

/// A host value that says it owns 1,000 bytes.
struct Depset;

impl HostType for Depset {
    fn type_name(&self) -> &str {
        "depset"
    }

    fn heap_size(&self) -> usize {
        1000
    }
}

#[test]
fn every_kind_of_value_shows_its_contents() {
    const SOURCE: &str = r#"
def adder(n, step = 2):
    return lambda x, by = step: x + n * by
def shrunk():
    table = {"a": 1, "gone": [], "b": None}
    table.pop("gone")
    return table
numbers = [-7, 1 << 61, -(1 << 100), 1.5, 1e300, True, False, None]
texts = ("", "plain", "é😀", "é"[:1], b"\x00\xff")
tables = [shrunk(), set([3]), {}]
record = struct(size = 1, name = "x", empty = struct())
functions = [adder(5), len, "abc".upper]
others = [range(1, 10, 3), "ab".elems()]
hosts = [depset(), depset([1], 2.5, order = "any")]
"#;
    let depset = native!(fn depset(cx, *slots, **fields) {
        match fields.iter().next() {
            None => Host::new(cx, Depset, slots),
            Some(field) => Host::with_fields(cx, Depset, Struct::new(cx, [field])?, slots),
        }
    });
    let globals = Globals::extended().builder().function(depset).build().unwrap();
    let module = Thread::new().run(&Program::compile("a.star", SOURCE, &globals).unwrap()).unwrap();
    let (dump, globals) = dump_module(&module);
    let mut shown = String::new();
    for name in ["numbers", "texts", "tables", "functions", "others", "hosts"] {
        let elements = dump.array(dump.field(dump.field(globals, name), "elements"));
        elements.iter().for_each(|&id| shown += &(dump.show(id) + "\n"));
    }
    shown += &dump.show(dump.field(globals, "record"));
    expect![[r#"
        int{value=-7}
        int{value=2305843009213693952}
        int(big){digits='-1267650600228229401496703205376'}
        float{value=1.5}
        float{value=1e300}
        bool{value=1}
        bool{value=0}
        NoneType{}
        ''
        'plain'
        'é😀'
        '�'
        bytes{value=[0, 255]}
        dict{keys=['a', 'b'], values=[int{value=1}, NoneType{}]}
        set{elements=[int{value=3}]}
        dict{keys=null, values=null}
        function(lambda at a.star:3){by=int{value=2}, n=int{value=5}}
        builtin_function_or_method(len){}
        builtin_function_or_method{$method=builtin_function_or_method(string.upper){}, $receiver='abc'}
        range{start=1, stop=10, step=3}
        string.elems{$receiver='ab'}
        depset{$fields=null, $slots=null}
        depset{$fields=struct(order){order='any'}, $slots=[list{elements=[int{value=1}]}, float{value=2.5}]}
        struct(empty, name, size){empty=struct(){}, name='x', size=int{value=1}}"#]]
    .assert_eq(&shown);
    assert_eq!(dump.instances("depset").iter().map(|&id| dump.field(id, "$size")).sum::<u64>(), 2000 + 32 + 56);
}

#[test]
fn each_record_and_enum_type_is_a_class() {
    const SOURCE: &str = "
Mode = enum('fast', 'small')
Build = record(mode = Mode, jobs = field(int, 4))
Twin = record(mode = Mode, jobs = int)
def plan(mode: Mode) -> list[Build | Twin]: return [Build(mode = mode), Twin(mode = mode, jobs = 1)]
builds = plan(Mode.small)";
    let module = Thread::new().run(&Program::compile("a.star", SOURCE, &Globals::typed()).unwrap()).unwrap();
    let (dump, globals) = dump_module(&module);
    let builds = dump.array(dump.field(dump.field(globals, "builds"), "elements"));
    expect![[r#"
        record(Build){jobs=int{value=4}, mode=enum(Mode){index=int{value=1}, value='small'}}
        record(Twin){jobs=int{value=1}, mode=enum(Mode){index=int{value=1}, value='small'}}"#]]
    .assert_eq(&Vec::from_iter(builds.iter().map(|&id| dump.show(id))).join("\n"));
}

#[test]
fn true_sizes_add_up_to_the_heap() {
    const SOURCE: &str = "
def grown(n):
    text, prefixes = str(n) * 100, []
    for i in range(n):
        text += str(i)
        prefixes.append(text)
    return prefixes
cycle = [[], {}]
cycle.append(cycle)
values = [grown(100), {i: (i, 1e300 * i) for i in range(50)}, set(range(20)), struct(**{str(1000): 1 << cycle.index({}) * 99})]
";
    let module = run(SOURCE);
    assert_eq!(dump_module(&module).0.true_size(), module.heap_size() as u64);
}

#[test]
fn a_script_can_dump_itself_in_mid_evaluation() {
    const SOURCE: &str = "\
def key(item):
    later = item
    heap_dump(path)
    return later
def outer(count):
    names = []
    for i in range(count):
        names.append('name%d' % i)
    for item in [str(count) + '!']:
        sorted([item], key = key)
    unbound = names
    return unbound
result = outer(5)
";
    let directory = tempfile::tempdir().unwrap();
    let (path, library) = (directory.path().join("dump"), run("shared = ['frozen']"));
    let globals = Globals::standard().builder().value("path", path.to_str().unwrap());
    let globals =
        globals.function(heap_dump_function(move || vec![("lib".to_owned(), library.clone())])).build().unwrap();
    let program = Program::compile("a.star", SOURCE, &globals).unwrap();
    for stress in [false, true] {
        let mut thread = Thread::new();
        let _handle = thread.set_collector_stress(stress).scope(|cx| Handle::new(cx, cx.alloc("held").unwrap()));
        assert_eq!(thread.run(&program).unwrap().get_as::<Vec<String>>("result").unwrap().len(), 5);

        let dump = Dump::read(&fs::read(&path).unwrap());
        let frames = [("heap_dump", -3), ("key", 3), ("sorted", -3), ("outer", 10), ("<toplevel>", 13)];
        assert_eq!(dump.frames, frames.map(|(function, line)| (function.to_owned(), line)));
        let outer = dump.instances("<frame>(outer at a.star:5)")[0];
        assert_eq!(
            ["count", "item", "unbound"].map(|name| dump.show(dump.field(outer, name))),
            ["int{value=5}", "'5!'", "null"]
        );
        let names = dump.field(outer, "names");
        assert_eq!(dump.show(names), "list{elements=['name0', 'name1', 'name2', 'name3', 'name4']}");
        assert!(dump.field(names, "$size") >= 16 + 8 + 5 * 8 && dump.field(names, "$frozen") == 0);
        let held = Vec::from_iter(dump.instances("<root>").into_iter().map(|id| dump.show(id)));
        let library = "<root>{value=<globals>(lib){shared=list{elements=['frozen']}, $unnamed=null}, name='lib'}";
        assert_eq!(held, ["<root>{value='held', name='<handle>'}", library]);
    }
    let error = Thread::new().run(&Program::compile("a.star", "heap_dump(path + '/below')", &globals).unwrap());
    assert!(error.unwrap_err().message().starts_with("heap_dump: cannot write "));
}

#[test]
fn a_failure_handler_can_dump_the_frames_that_failed() {
    let sources = [
        "def hoard():\n    all = []\n    for i in range(1 << 30):\n        all.append((i, i))\nhoard()",
        "def hoard():\n    all = [(i, i) for i in range(20000)]\n    for pair in all:\n        fail('no')\nhoard()",
    ];
    for source in sources {
        let dumps = Arc::new(Mutex::new(Vec::new()));
        let (shared, mut thread) = (dumps.clone(), Thread::new());
        thread.set_limits(Limits { max_memory: Some(1 << 20), ..Limits::default() });
        thread.set_failure_handler(move |cx, _| shared.lock().unwrap().push(dump_thread(cx)));
        thread.execute(&compile("x = 1")).unwrap();
        thread.execute(&compile(source)).unwrap_err();
        let [dump] = &dumps.lock().unwrap()[..] else { panic!("the handler did not run just once") };
        assert_eq!(dump.frames, [("hoard".to_owned(), 4), ("<toplevel>".to_owned(), 5)]);
        let all = dump.field(dump.instances("<frame>(hoard")[0], "all");
        assert!(dump.array(dump.field(all, "elements")).len() >= 20_000);
    }
}

#[test]
fn values_too_large_for_one_segment_or_one_class_are_whole() {
    let module = run(
        "n = 200000\ntext = 'é' * n * 4\nints = list(range(n))\nwide = struct(**{'f%d' % i: i for i in range(70000)})",
    );
    let (dump, globals) = dump_module(&module);
    assert_eq!(dump.show(dump.field(globals, "text")), format!("'{}'", "é".repeat(800_000)));
    let ints = dump.array(dump.field(dump.field(globals, "ints"), "elements"));
    assert!(ints.iter().map(|&id| dump.field(id, "value")).eq(0..200_000));
    let [names, values] = ["$names", "$values"].map(|name| dump.array(dump.field(dump.field(globals, "wide"), name)));
    assert_eq!((names.len(), values.len()), (70_001, 70_001));
    assert!(
        names
            .iter()
            .zip(values)
            .skip(1)
            .all(|(&name, &value)| dump.show(name) == format!("'f{}'", dump.field(value, "value")))
    );
}

#[test]
fn a_list_nested_a_million_deep_takes_no_stack_and_little_memory() {
    let module =
        run("def nest():\n    x = []\n    for _ in range(1000000):\n        x = [x]\n    return x\nx = nest()");
    let dump = move || {
        let (mut graph, mut lists) = (HeapGraph::new(), 0);
        let count = |node: larkspur::hooks::Node<'_>, _| {
            lists += usize::from(node.type_name() == "list");
            Ok::<(), ()>(())
        };
        graph.add_module("a.star", &module).walk(count).unwrap();
        let extra = extra_memory(|| write_heap_dump(&graph, io::sink()).unwrap());
        assert_eq!(lists, 1_000_001);
        assert!(extra < module.heap_size() / 6, "{extra} bytes for a heap of {}", module.heap_size());
    };
    thread::Builder::new().stack_size(128 << 10).spawn(dump).unwrap().join().unwrap();
}

#[test]
fn a_value_that_two_roots_share_is_written_once() {
    let module = run("x = [[1]]");
    let (value, number) = (module.get("x").unwrap(), Thread::new().freeze(|_| Ok(Value::TRUE)).unwrap());
    let dump = dump_of(HeapGraph::new().add_value("x", &value).add_value("n", &number).add_module("a.star", &module));
    assert_eq!(["list", "<root>", "bool"].map(|class| dump.instances(class).len()), [2, 3, 1]);
}

#[test]
fn a_writers_error_is_passed_on() {
    let module = run("x = list(range(100000))");
    let result = write_heap_dump(HeapGraph::new().add_module("a.star", &module), &mut [0; 1000][..]);
    assert_eq!(result.unwrap_err().kind(), io::ErrorKind::WriteZero);
}
