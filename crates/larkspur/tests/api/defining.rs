//! Native functions that define globals of the file that is running.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use larkspur::{
    Budget, Context, Dialect, ErrorKind, Globals, Host, HostType, Limits, Program, Result, Session, Thread, Value,
    functions,
};

use crate::{compile, globals, result, run};

#[derive(Default)]
struct Rule(OnceLock<String>);

impl HostType for Rule {
    fn type_name(&self) -> &str {
        self.0.get().map_or("rule", String::as_str)
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.0.get_or_init(|| name.to_owned());
        Ok(())
    }
}

fn natives() -> Globals {
    globals(functions! {
        fn export(cx, **symbols: BTreeMap<&str, Value>) {
            symbols.into_iter().try_for_each(|(name, value)| cx.define_global(name, value))
        }
        fn rule(cx) { Ok(Rule::default()) }
    })
}

#[test]
fn the_names_go_to_the_running_file_and_others_can_load_them() {
    let globals = natives();
    let helper = run("kept = 'helper'\ndef make(name): export(**{name: rule(), 'data': [[name]]})", &globals).unwrap();
    let script = "load('helper', 'make', 'kept')\nown = 1\nmake('a')\nsorted(['b'], key = make)
export(own = [2], kept = 3)\nseen = own, kept\nif False: unset = 0";
    let mut thread = Thread::new();
    thread.set_collector_stress(true).set_loader(HashMap::from([("helper".to_owned(), helper.clone())]));
    let rules = thread.run(&compile(script, &globals)).unwrap();
    assert_eq!(Vec::from_iter(rules.names()), ["own", "seen", "a", "data", "b", "kept"]);
    assert_eq!(Vec::from_iter(helper.names()), ["kept", "make"]);

    thread.set_loader(HashMap::from([("rules".to_owned(), rules)]));
    let user = "load('rules', 'a', 'b', 'data', 'seen', 'kept')\nresult = type(a), type(b), data, seen, kept";
    let user = thread.run(&compile(user, &globals)).unwrap();
    assert_eq!(result(&user), r#"("a", "b", [["b"]], ([2], "helper"), 3)"#);
}

#[test]
fn nothing_is_left_for_the_next_run() {
    let (globals, mut thread) = (natives(), Thread::new());
    thread.run(&compile("export(a = 1)\nfail()", &globals)).unwrap_err();
    thread.execute(&compile("export(b = 1)", &globals)).unwrap();
    assert_eq!(thread.run(&compile("", &globals)).unwrap().names().count(), 0);
    assert_eq!(thread.heap_size(), 0);
}

#[test]
fn it_takes_a_running_file_and_obeys_the_dialect() {
    let globals = natives();
    let late = run("def late(): export(a = 1)", &globals).unwrap().require("late").unwrap();
    let error = Thread::new().call::<()>(&late, ()).unwrap_err();
    assert_eq!(error.message(), "export: cannot define a: no file is being run");
    assert!(Thread::new().scope(|cx| cx.define_global("a", Value::NONE)).is_err());
    for script in ["a = 1\nexport(a = 2)", "export(a = 1)\nexport(a = 2)"] {
        let strict = Program::compile_in(Dialect::STRICT, "a.star", script, &globals).unwrap();
        assert_eq!(Thread::new().run(&strict).unwrap_err().message(), "export: a is already defined");
        assert_eq!(run(script, &globals).unwrap().get_as::<i32>("a").unwrap(), 2);
    }
}

#[test]
fn the_names_count_towards_the_memory_limit() {
    let (globals, budget) = (natives(), Budget::new(Limits { max_memory: Some(1 << 20), ..Limits::default() }));
    let define = |count| {
        budget.enter(|| run(&format!("for n in range({count}): export(**{{'x' * 1000 + str(n): 0}})"), &globals))
    };
    assert_eq!(define(10_000).unwrap_err().kind(), ErrorKind::MemoryLimit);
    let _module = define(100).unwrap();
    assert!(budget.memory() > 100_000);
}

#[test]
fn a_later_input_of_a_session_can_use_them() {
    let mut session = Session::new(Thread::new(), natives(), Dialect::DEFAULT).unwrap();
    let mut evaluate = |text: &str| session.evaluate("input", text, |_, value| Ok(value.to_string()));
    evaluate("a = 1\nexport(a = 2, b = [3])\nfail()").unwrap_err();
    assert_eq!(evaluate("export(b = b + [4])\na, b").unwrap(), "(2, [3, 4])");
}

#[test]
fn a_modules_public_names_can_be_predeclared() {
    let prelude = run("_hidden = 1\nshown = 2\nexport(made = 3)", &natives()).unwrap();
    let globals = Globals::standard().builder().module(&prelude).build().unwrap();
    assert_eq!(result(&run("result = shown, made", &globals).unwrap()), "(2, 3)");
    assert!(globals.get("_hidden").is_none());
}
