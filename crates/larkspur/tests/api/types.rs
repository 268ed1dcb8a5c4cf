//! Types as a host sees them: its own as annotations, records as data, and what checks cost.

use std::collections::HashMap;

use larkspur::{
    Args, Context, Dialect, ErrorKind, Globals, Host, HostType, Limits, Module, Result, Session, Thread, Type, Value,
    native,
};

use crate::{compile, run, show};

struct Artifact;

impl HostType for Artifact {
    fn type_name(&self) -> &str {
        "artifact"
    }
}

/// Stands for the type of the values that a call of it makes.
struct Provider(u32, Type);

struct Provided(u32);

impl HostType for Provided {
    fn type_name(&self) -> &str {
        "provided"
    }
}

impl HostType for Provider {
    fn type_name(&self) -> &str {
        "provider"
    }

    fn call<'a>(&self, cx: Context<'a>, _: Host<'a>, _: Args<'a>) -> Result<Value<'a>> {
        cx.alloc(Provided(self.0))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn as_type(&self) -> Option<&Type> {
        Some(&self.1)
    }
}

fn provider(name: &str, id: u32) -> Provider {
    Provider(id, Type::matching(name, move |value| value.downcast::<Provided>().is_some_and(|it| it.0 == id)))
}

fn host_globals() -> Globals {
    let artifact = native!(fn artifact(cx) { Ok(Artifact) }).standing_for(Type::of::<Artifact>("Artifact"));
    let conform = native!(fn conform(cx, value: Value, want: Type) { cx.check_type(value, &want, "attribute") });
    let builder = Globals::typed().builder().functions([artifact, conform]);
    let builder = builder.value("Artifact", Type::of::<Artifact>("Artifact"));
    let builder = builder.value("Single", Type::matching("Single", |it| it.as_list().is_some_and(|it| it.len() == 1)));
    let builder = builder.value("Broken", Type::matching("Broken", |_| panic!("a fault of the host's")));
    builder.value("CcInfo", provider("CcInfo", 1)).value("GoInfo", provider("GoInfo", 2)).build().unwrap()
}

#[test]
fn a_host_type_can_be_an_annotation() {
    let setup = "def link(inputs: list[Artifact], info: CcInfo | None = None) -> artifact: return inputs[0]";
    for (expression, want) in [
        ("link([artifact()], CcInfo())", "<artifact>"),
        ("link([artifact(), 1])", "link: parameter inputs[1]: got int, want Artifact"),
        ("link([], GoInfo())", "link: parameter info: got provided, want None | CcInfo"),
        ("eval_type(artifact) == Artifact, artifact.type", "(True, \"Artifact\")"),
        ("[isinstance(x, typing.Callable) for x in (CcInfo, artifact())]", "[True, False]"),
        ("conform({'a': 1}, dict[str, GoInfo])", "conform: attribute[\"a\"]: got int, want GoInfo"),
        ("[isinstance(x, list[int] | Single) for x in ([1, 2], [''], ['', ''])]", "[True, True, False]"),
        ("conform(1, 2)", "conform: parameter want: 2 is not a type"),
    ] {
        assert_eq!(show(setup, expression, &host_globals()), want);
    }
    assert_eq!(run("isinstance(1, Broken)", &host_globals()).unwrap_err().kind(), ErrorKind::Panic);
}

#[test]
fn records_and_members_are_data() {
    let script = "
Mode = enum('Debug', 'Release')
Build = record(mode = Mode, jobs = field(int, 4))
build = Build(mode = Mode.Release)
by_mode = {Mode.Debug: Mode.Release}";
    let module = run(script, &Globals::typed()).unwrap();
    Thread::new().scope(|cx| {
        let get = |name| module.require(name).unwrap().get(cx);
        let build = get("build").as_record().unwrap();
        let names: Vec<_> = build.fields().map(|(name, _)| name.to_string()).collect();
        assert_eq!((build.name(), names), ("Build", vec!["mode".to_owned(), "jobs".to_owned()]));
        let mode = build.get("mode").unwrap().as_enum_member().unwrap();
        assert_eq!((mode.value().as_bytes(), mode.index()), (&b"Release"[..], 1));
        assert!(get("build").as_struct().is_none());

        #[cfg(feature = "serde")]
        {
            use std::collections::BTreeMap;

            use larkspur::Serde;

            #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
            enum Mode {
                Debug,
                Release,
            }
            #[derive(Debug, PartialEq, serde::Deserialize)]
            struct Build {
                mode: Mode,
                jobs: u8,
            }
            assert_eq!(get("build").unpack::<Serde<Build>>(cx).unwrap().0, Build { mode: Mode::Release, jobs: 4 });
            let by_mode = get("by_mode").unpack::<Serde<BTreeMap<Mode, String>>>(cx).unwrap().0;
            assert_eq!(by_mode, BTreeMap::from([(Mode::Debug, "Release".to_owned())]));
        }
    });
}

/// Runs `script`, which can load a frozen list of 10,000 ints, with at most 100,000 steps.
fn run_with_few_steps(script: &str) -> Result<Module> {
    let library =
        run("FROZEN = list(range(10000))\nTABLE = {'k': [FROZEN[:20] for _ in range(500)]}", &Globals::typed())?;
    let mut thread = Thread::new();
    thread.set_loader(HashMap::from([("library".to_owned(), library)]));
    thread.set_limits(Limits { max_steps: Some(100_000), ..Limits::default() });
    let prelude = "load('library', 'FROZEN', 'TABLE')\ndef f(x: list[int] | dict[str, list[list[int]]]): pass\n";
    thread.run(&compile(&format!("{prelude}{script}"), &Globals::typed()))
}

#[test]
fn checks_count_steps_but_a_frozen_container_is_checked_once() {
    run_with_few_steps("for _ in range(1000): f(FROZEN), f(TABLE), isinstance([FROZEN], list[list[int]])").unwrap();
    for script in [
        "copy = list(FROZEN)\nfor _ in range(1000): f(copy)",
        "f({'k': [[0] * 1000] * 1000})",
        "t = [int, str]\nfor _ in range(60): t = [t, t]\neval_type(t)",
    ] {
        assert_eq!(run_with_few_steps(script).unwrap_err().kind(), ErrorKind::StepLimit, "{script}");
    }
}

#[test]
fn types_count_towards_the_memory_limit() {
    let mut thread = Thread::new();
    thread.set_limits(Limits { max_memory: Some(4 << 20), ..Limits::default() });
    let program = compile("kept = [eval_type((None,) * 1000) for _ in range(1000)]", &Globals::typed());
    assert_eq!(thread.run(&program).unwrap_err().kind(), ErrorKind::MemoryLimit);
}

#[test]
fn the_types_of_annotations_are_not_among_the_globals() {
    let script = "def f(x: int): return x";
    assert_eq!(Vec::from_iter(run(script, &Globals::standard()).unwrap().names()), ["f"]);
    let mut session = Session::new(Thread::new(), Globals::standard(), Dialect::DEFAULT).unwrap();
    let mut evaluate = |text| session.evaluate("input", text, |_, _| Ok(())).map_err(|it| it.message().to_owned());
    evaluate(script).and_then(|()| evaluate("y: str = 'a'")).and_then(|()| evaluate("f(1)")).unwrap();
    assert_eq!(evaluate("f(y)").unwrap_err(), "f: parameter x: got str, want int");
    assert_eq!(Vec::from_iter(session.names()), ["f", "y"]);
}

#[test]
fn an_annotation_may_follow_a_loop_that_never_ends() {
    for rest in ["def g(x: str): pass", "x: str = 1", "def g():\n  x: str = 1"] {
        let error = run_with_few_steps(&format!("while True: fail('the end')\n{rest}")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Fail, "{error}");
    }
}
