//! Conversions through serde.

use std::collections::BTreeMap;
use std::fmt::Debug;

use larkspur::{ErrorKind, Globals, Limits, Thread};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{module, run};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Server {
    port: u16,
    check: Option<Check>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Check {
    Never,
    Path(String),
    Between(u8, u8),
    Every { seconds: f64 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Any {
    Int(i64),
    Text(String),
    List(Vec<Any>),
    Map(BTreeMap<String, Any>),
}

#[derive(Debug, Serialize, Deserialize)]
struct Nest(Vec<Nest>);

fn read<T: DeserializeOwned>(expression: &str) -> larkspur::Result<T> {
    module(&format!("x = {expression}")).deserialize_global("x")
}

fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T, expression: &str) {
    let written = Thread::new().scope(|cx| cx.repr(cx.serialize(&value).unwrap()).unwrap().to_string());
    assert_eq!(written, expression);
    assert_eq!(read::<T>(expression).unwrap(), value);
}

fn fault<T: DeserializeOwned + Debug>(expression: &str) -> String {
    read::<T>(expression).unwrap_err().to_string()
}

#[test]
fn every_shape_goes_both_ways() {
    round_trip((true, -1i8, 0.5f32, 'é', ()), r#"(True, -1, 0.5, "é", None)"#);
    round_trip((u64::MAX, i128::MIN, u128::MAX), &format!("({}, {}, {})", u64::MAX, i128::MIN, u128::MAX));
    round_trip(BTreeMap::from([((1, 2), vec![Some(3), None])]), "{(1, 2): [3, None]}");
    round_trip(Server { port: 80, check: Some(Check::Never) }, r#"struct(check = "Never", port = 80)"#);
    round_trip(Check::Path("/".into()), r#"{"Path": "/"}"#);
    round_trip(Check::Between(1, 2), r#"{"Between": (1, 2)}"#);
    round_trip(Check::Every { seconds: 1.5 }, r#"{"Every": struct(seconds = 1.5)}"#);
    round_trip(
        Any::List(vec![Any::Int(1), Any::Map([("k".into(), Any::Text("v".into()))].into())]),
        r#"[1, {"k": "v"}]"#,
    );
    round_trip(c"ab".to_owned(), r#"b"ab""#);
}

#[test]
fn like_values_are_accepted_and_strings_can_be_borrowed() {
    assert_eq!(read::<Server>("{'port': 1}").unwrap(), Server { port: 1, check: None });
    assert_eq!(read::<Vec<Vec<f64>>>("(range(2), set([3]))").unwrap(), [vec![0.0, 1.0], vec![3.0]]);
    Thread::new().scope(|cx| assert_eq!(cx.alloc(["ab"]).unwrap().deserialize::<Vec<&str>>(cx).unwrap(), ["ab"]));
}

#[test]
fn a_module_is_a_struct_of_its_public_data() {
    let module = module("_base = 80\ndef f(): return _base\nport = f()");
    assert_eq!(module.deserialize::<Server>().unwrap(), Server { port: 80, check: None });
}

#[test]
fn two_keys_that_would_be_read_as_one_are_refused() {
    let module = run("E = enum('a')\nx = {E.a: 1, 'a': 2}", &Globals::typed()).unwrap();
    let error = module.deserialize_global::<BTreeMap<String, u8>>("x").unwrap_err();
    assert_eq!(error.to_string(), r#"x: the keys "a" and E("a") both stand for "a""#);
}

#[test]
fn an_error_has_the_path() {
    for (servers, expected) in [
        ("[{'port': 1}, {'port': '2'}]", "x[1].port: got string, want int"),
        ("[{'port': -1}]", "x[0].port: got -1, want an int from 0 to 65535"),
        ("[{}]", "x[0]: missing field port"),
        ("[{'prot': 1}]", "x[0].prot: unexpected field"),
        ("[{1: 1}]", "x[0]: key 1: got int, want string"),
        ("[len]", "x[0]: got builtin_function_or_method, want dict or struct"),
        ("{}", "x: got dict, want list"),
        ("[{'check': 'Nevr'}]", r#"x[0].check: got "Nevr", want one of Never, Path, Between, Every"#),
        ("[{'check': {'Between': [1, 2, 3]}}]", "x[0].check.Between: got too many elements, want 2"),
        ("[{'check': {'Every': {'seconds': None}}}]", "x[0].check.Every.seconds: got NoneType, want float or int"),
    ] {
        assert_eq!(fault::<Vec<Server>>(servers), expected);
    }
    assert_eq!(fault::<BTreeMap<String, bool>>("{'a b': 1}"), r#"x["a b"]: got int, want bool"#);
    assert_eq!(fault::<u128>("1 << 200"), "x: got a huge int, want one that fits 128 bits");

    let unhashable = BTreeMap::from([("outer", BTreeMap::from([(vec![1], 2)]))]);
    let error = Thread::new().scope(|cx| cx.serialize(&unhashable).map(drop)).unwrap_err();
    assert_eq!(error.message(), "outer[[1]]: unhashable type: list");
}

#[test]
fn a_deep_or_cyclic_value_is_an_error_even_on_a_small_stack() {
    let check = || {
        let module = module("cycle, deep = [], []\ncycle.append(cycle)\nfor _ in range(100000): deep = [deep]");
        for name in ["cycle", "deep"] {
            assert_eq!(module.deserialize_global::<Nest>(name).unwrap_err().kind(), ErrorKind::DepthLimit);
            assert_eq!(module.deserialize_global::<Any>(name).unwrap_err().kind(), ErrorKind::DepthLimit);
        }
        let mut deep = (0..100_000).fold(Nest(Vec::new()), |inner, _| Nest(vec![inner]));
        let error = Thread::new().scope(|cx| cx.serialize(&deep).map(drop)).unwrap_err();
        while let Some(inner) = deep.0.pop() {
            deep = inner;
        }
        assert_eq!(error.kind(), ErrorKind::DepthLimit);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn shared_parts_count_towards_the_limits_each_time() {
    let module = module("x = []\nfor _ in range(99): x = [x, x]");
    for (limits, kind) in [
        (Limits { max_steps: Some(10_000), ..Limits::default() }, ErrorKind::StepLimit),
        (Limits { max_memory: Some(1 << 20), ..Limits::default() }, ErrorKind::MemoryLimit),
    ] {
        let read = Thread::new().set_limits(limits).scope(|cx| module.deserialize_in::<BTreeMap<String, Nest>>(cx));
        assert_eq!(read.unwrap_err().kind(), kind);
    }
}
