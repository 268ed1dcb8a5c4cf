//! A panic in the host's code never unwinds through the VM, even if what it carries panics when dropped.

use std::cell::Cell;
use std::cmp::Ordering;
use std::panic::resume_unwind;
use std::rc::Rc;

use larkspur::hooks::HeapGraph;
use larkspur::{
    Args, BinaryOp, Context, Dict, ErrorKind, Globals, Host, HostType, Load, Methods, Module, ModuleCache, Result,
    Side, Thread, UnaryOp, Value, native,
};

use crate::{compile, counting, globals, run};

/// What a panic carries. Dropping it starts another such panic.
struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        explode()
    }
}

impl HostType for Bomb {
    fn type_name(&self) -> &str {
        "bomb"
    }
}

/// Runs a test. A bomb that reached the test harness would make that wait for ever, so here it is a plain failure.
fn defused(test: fn()) {
    match std::panic::catch_unwind(test) {
        Err(payload) if payload.is::<Bomb>() => {
            std::mem::forget(payload);
            panic!("the panic has escaped");
        }
        outcome => outcome.unwrap_or_else(|payload| resume_unwind(payload)),
    }
}

fn explode() -> ! {
    resume_unwind(Box::new(Bomb))
}

/// Checks that no frame of an earlier program is left on the thread, and that it can still collect.
fn assert_is_as_new(thread: &mut Thread) {
    let program = compile("x = [str(n) for n in range(10, 30)]\nfail(x[-1])", &Globals::standard());
    let error = thread.set_collector_stress(true).execute(&program).unwrap_err();
    let frames: Vec<_> = error.backtrace().iter().map(|site| site.function.name()).collect();
    assert_eq!((frames, error.message()), (vec!["fail", "<toplevel>"], "fail: 29"));
}

#[test]
fn in_a_native_function_it_is_an_error() {
    defused(|| {
        for script in ["def f(): boom()\nf()", "sorted([1], key = lambda _: boom())", "max([1], key = boom)", "print()"]
        {
            let mut thread = Thread::new();
            thread.set_print_handler(|_, _| explode());
            let globals = globals([native!(fn boom(cx, *_ignored) -> Result<()> { explode() })]);
            assert_eq!(thread.execute(&compile(script, &globals)).unwrap_err().kind(), ErrorKind::Panic, "{script}");
            drop(globals);
            assert_is_as_new(&mut thread);
        }
    });
}

#[test]
fn in_a_failure_handler_it_hides_neither_this_error_nor_the_next() {
    defused(|| {
        let (calls, mut thread) = (Rc::new(Cell::new(0)), Thread::new());
        let counted = calls.clone();
        thread.set_failure_handler(move |_, _| {
            counted.update(|calls| calls + 1);
            explode()
        });
        let error = thread.execute(&compile("def f(): fail('first')\nf()", &Globals::standard())).unwrap_err();
        assert_eq!((error.message(), error.backtrace().len()), ("fail: first", 3));
        assert_is_as_new(&mut thread);
        assert_eq!(calls.get(), 2);
    });
}

#[test]
fn in_a_loader_it_is_an_error() {
    defused(|| {
        let (program, mut thread) = (compile("load('a', 'x')", &Globals::standard()), Thread::new());
        thread.set_loader(|_: &Load<'_>| -> Result<Module> { explode() });
        assert_eq!(thread.execute(&program).unwrap_err().kind(), ErrorKind::Panic);
        assert!(larkspur::Budget::current().is_none());

        let cache = ModuleCache::<String>::new();
        thread.set_loader(move |load: &Load<'_>| {
            cache.get_or_evaluate(&load.module.to_owned(), load.limits, || explode())
        });
        for _ in 0..2 {
            assert_eq!(thread.execute(&program).unwrap_err().kind(), ErrorKind::Panic);
        }
        assert_is_as_new(&mut thread);
    });
}

#[test]
fn in_a_destructor_it_does_not_keep_other_values_from_being_freed() {
    defused(|| {
        let (globals, alive) = counting();
        let globals = globals.builder().function(native!(fn bomb(cx) { Ok(Bomb) })).build().unwrap();
        let (program, mut thread) = (compile("x = [counted(), bomb(), bomb(), counted()]", &globals), Thread::new());
        thread.execute(&program).unwrap();
        assert_eq!(alive(), 0, "when a scope ends");
        drop(thread.run(&program).unwrap());
        assert_eq!(alive(), 0, "when a frozen heap is freed");
        let script = "def f(): return len([counted(), bomb(), counted()])\nf()\nkept = counted()";
        let module = thread.set_collector_stress(true).run(&compile(script, &globals)).unwrap();
        assert_eq!(alive(), 1, "in a collection");
        drop(module);
        assert_is_as_new(&mut thread);
    });
}

/// A host type that panics in the method with this name.
struct Faulty(&'static str);

impl Faulty {
    fn reach<T: Default>(&self, method: &str) -> T {
        if self.0 == method { resume_unwind(Box::new("on purpose")) } else { T::default() }
    }
}

/// Defines methods that take a context and `this`, then arguments of the given types.
macro_rules! fallible_methods {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        fn $name<'a>(&self, _: Context<'a>, _: Host<'a>, $(_: $parameter),*) -> Result<$result> {
            Ok(self.reach(stringify!($name)))
        }
    )*};
}

impl HostType for Faulty {
    fn type_name(&self) -> &str {
        self.reach::<()>("type_name");
        "faulty"
    }

    fn truth(&self) -> bool {
        self.reach("truth")
    }

    fn heap_size(&self) -> usize {
        self.reach("heap_size")
    }

    fn methods(&self) -> Option<&'static Methods> {
        self.reach("methods")
    }

    fn attr_names(&self) -> Vec<&str> {
        self.reach("attr_names")
    }

    fn frame(&self) -> Option<&larkspur::hooks::Activity> {
        self.reach("frame")
    }

    fn call<'a>(&self, _: Context<'a>, _: Host<'a>, _: Args<'a>) -> Result<Value<'a>> {
        self.reach::<()>("call");
        Ok(Value::NONE)
    }

    fallible_methods! {
        repr() -> String;
        to_str() -> String;
        attr(&str) -> Option<Value<'a>>;
        set_attr(&str, Value<'a>) -> Option<()>;
        binary(BinaryOp, Side, Value<'a>) -> Option<Value<'a>>;
        unary(UnaryOp) -> Option<Value<'a>>;
        index(Value<'a>) -> Option<Value<'a>>;
        set_index(Value<'a>, Value<'a>) -> Option<()>;
        contains(Value<'a>) -> Option<bool>;
        length() -> Option<usize>;
        elements() -> Option<Value<'a>>;
        entries() -> Option<Dict<'a>>;
        equals(Host<'a>) -> bool;
        compare(Host<'a>) -> Option<Ordering>;
        hash() -> Option<u64>;
        assigned(&str) -> ();
    }
}

/// Something that Rust code does with two values.
type Operation = for<'a> fn(Context<'a>, Value<'a>, Value<'a>) -> Result<()>;

fn operate(thread: &mut Thread, method: &'static str, operation: Operation) -> Result<()> {
    thread.scope(|cx| operation(cx, cx.alloc(Faulty(method))?, cx.alloc(Faulty(method))?))
}

#[test]
fn in_a_host_type_it_is_an_error_for_rust_code() {
    let operations: &[(&str, Operation)] = &[
        ("heap_size", |_, _, _| Ok(())),
        ("repr", |cx, a, _| cx.repr(a).map(drop)),
        ("repr", |cx, a, _| cx.str(cx.alloc([a])?).map(drop)),
        ("to_str", |cx, a, _| cx.str(a).map(drop)),
        ("truth", |cx, a, _| cx.unary(UnaryOp::Not, a).map(drop)),
        ("methods", |cx, a, _| cx.attr(a, "x").map(drop)),
        ("attr", |cx, a, _| cx.attr(a, "x").map(drop)),
        ("frame", |cx, a, _| cx.call(a, &[]).map(drop)),
        ("call", |cx, a, _| cx.call(a, &[]).map(drop)),
        ("binary", |cx, a, _| cx.binary(BinaryOp::Add, 1.into(), a).map(drop)),
        ("unary", |cx, a, _| cx.unary(UnaryOp::Minus, a).map(drop)),
        ("index", |cx, a, b| cx.index(a, b).map(drop)),
        ("set_index", |cx, a, b| cx.set_index(a, b, b)),
        ("contains", |cx, a, b| cx.contains(a, b).map(drop)),
        ("length", |cx, a, _| cx.len(a).map(drop)),
        ("elements", |cx, a, _| cx.iterate(a).map(drop)),
        ("elements", |cx, a, _| cx.to_list(a).map(drop)),
        ("elements", |cx, a, _| cx.fold(a, [], |_, state, _| Ok(state)).map(drop)),
        ("equals", |cx, a, b| cx.equals(a, b).map(drop)),
        ("equals", |cx, a, b| cx.contains(cx.alloc([a])?, b).map(drop)),
        ("compare", |cx, a, b| cx.compare(a, b).map(drop)),
        ("hash", |cx, a, _| cx.hash(a).map(drop)),
        ("hash", |cx, a, b| Dict::with_capacity(cx, 0)?.insert(cx, a, b).map(drop)),
    ];
    let mut thread = Thread::new();
    for &(method, operation) in operations {
        assert_eq!(operate(&mut thread, method, operation).map_err(|it| it.kind()), Err(ErrorKind::Panic), "{method}");
    }
    assert_is_as_new(&mut thread);
}

#[test]
fn in_a_host_type_it_is_an_error_for_a_script() {
    let uses = [
        ("truth", "1 if faulty() else 2"),
        ("truth", "[not faulty()]"),
        ("truth", "bool(faulty())"),
        ("truth", "any([faulty()])"),
        ("methods", "hasattr(faulty(), 'x')"),
        ("methods", "faulty().x()"),
        ("set_attr", "faulty().x = 1"),
        ("entries", "dict(faulty())"),
        ("entries", "dict(**faulty())"),
        ("elements", "[1 for _ in faulty()]"),
        ("compare", "sorted([faulty(), faulty()])"),
        ("to_str", "'%s' % faulty()"),
        ("assigned", "x = faulty()"),
    ];
    for (method, script) in uses {
        let outcome = run(script, &globals([native!(fn faulty(cx) { Ok(Faulty(method)) })]));
        assert_eq!(outcome.err().map(|error| error.kind()), Some(ErrorKind::Panic), "{script}");
    }
}

#[test]
fn where_a_host_type_is_only_described_there_is_a_plain_answer() {
    Thread::new().scope(|cx| {
        let faulty = |method| cx.alloc(Faulty(method)).unwrap();
        assert!(cx.attr_names(faulty("attr_names")).is_empty() && cx.attr_names(faulty("methods")).is_empty());
        assert_eq!(cx.len(faulty("type_name")).unwrap_err().kind(), ErrorKind::Runtime);
        assert!(!format!("{:?}", faulty("type_name")).is_empty());
    });
}

#[test]
fn a_heap_can_be_walked_though_a_value_cannot_tell_its_size() {
    struct SizedOnce(std::sync::Once);
    impl HostType for SizedOnce {
        fn type_name(&self) -> &str {
            "sized_once"
        }

        fn heap_size(&self) -> usize {
            if self.0.is_completed() {
                resume_unwind(Box::new("on purpose"))
            }
            self.0.call_once(|| ());
            0
        }
    }
    let frozen = Thread::new().freeze(|cx| cx.alloc(SizedOnce(std::sync::Once::new()))).unwrap();
    let mut types = Vec::new();
    let visit = |node: larkspur::hooks::Node<'_>, _| -> Result<()> {
        types.push(node.type_name().to_owned());
        Ok(())
    };
    HeapGraph::new().add_value("x", &frozen).walk(visit).unwrap();
    assert_eq!(types, ["sized_once"]);
}
