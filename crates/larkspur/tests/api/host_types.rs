//! A host type that does everything, run both plainly and with a collection at every chance.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Mutex;

use larkspur::{
    Args, BinaryOp, Context, ErrorKind, Globals, Host, HostType, Ignored, Instance, Limits, List, Methods, Result,
    Serde, Side, Slice, Struct, Thread, UnaryOp, Value, functions, methods,
};

use crate::{compile, globals, run, show};

/// Holds one value, in slot 0, and records the names that it is told of.
#[derive(Default)]
struct Crate(Mutex<Vec<String>>);

fn pack<'a>(cx: Context<'a>, contents: Value<'a>) -> Result<Value<'a>> {
    Host::new(cx, Crate::default(), &[contents]).map(Value::from)
}

impl HostType for Crate {
    fn type_name(&self) -> &str {
        "crate"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        Ok(format!("crate({})", cx.repr(this.slot(0))?))
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "crate";
            fn names(cx, this: &Crate) { Ok(this.0.lock().unwrap().clone()) }
            fn update(cx, this: Instance<Crate>, f: Value) {
                this.host.set_slot(cx, 0, cx.call(f, &[this.host.slot(0)])?).map(|()| this)
            }
        })
    }

    fn attr<'a>(&self, _: Context<'a>, this: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        Ok((name == "contents").then(|| this.slot(0)))
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["contents"]
    }

    fn set_attr<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str, value: Value<'a>) -> Result<Option<()>> {
        (name == "contents").then(|| this.set_slot(cx, 0, value)).transpose()
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        cx.forward(this.slot(0), args)
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        this: Host<'a>,
        op: BinaryOp,
        side: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let (lhs, rhs) = if side == Side::Left { (this.slot(0), other) } else { (other, this.slot(0)) };
        pack(cx, cx.binary(op, lhs, rhs)?).map(Some)
    }

    fn unary<'a>(&self, cx: Context<'a>, this: Host<'a>, op: UnaryOp) -> Result<Option<Value<'a>>> {
        pack(cx, cx.unary(op, this.slot(0))?).map(Some)
    }

    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, index: Value<'a>) -> Result<Option<Value<'a>>> {
        cx.index(this.slot(0), index).map(Some)
    }

    fn set_index<'a>(&self, cx: Context<'a>, this: Host<'a>, index: Value<'a>, value: Value<'a>) -> Result<Option<()>> {
        cx.set_index(this.slot(0), index, value).map(Some)
    }

    fn slice<'a>(&self, cx: Context<'a>, this: Host<'a>, slice: Slice<'a>) -> Result<Option<Value<'a>>> {
        pack(cx, cx.slice(this.slot(0), slice)?).map(Some)
    }

    fn plain_data<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(this.slot(0)))
    }

    fn contains<'a>(&self, cx: Context<'a>, this: Host<'a>, item: Value<'a>) -> Result<Option<bool>> {
        cx.contains(this.slot(0), item).map(Some)
    }

    fn length<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<usize>> {
        cx.len(this.slot(0)).map(Some)
    }

    fn elements<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(this.slot(0)))
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(other.downcast::<Crate>().is_some() && cx.equals(this.slot(0), other.slot(0))?)
    }

    fn compare<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        other.downcast::<Crate>().map(|_| cx.compare(this.slot(0), other.slot(0))).transpose()
    }

    fn hash<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<u64>> {
        cx.hash(this.slot(0)).map(Some)
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.0.lock().unwrap().push(name.to_owned());
        Ok(())
    }
}

/// Defines only what it must, and says that it is large.
struct Plain;

impl HostType for Plain {
    fn type_name(&self) -> &str {
        "plain"
    }

    fn heap_size(&self) -> usize {
        10_000
    }
}

/// A key that runs the function in slot 0 whenever it is compared.
struct Meddler;

impl HostType for Meddler {
    fn type_name(&self) -> &str {
        "meddler"
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, _: Host<'a>) -> Result<bool> {
        cx.call(this.slot(0), &[]).map(Value::truth)
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(Some(0))
    }
}

/// The numbers below some bound. It defines equality, but no hash.
struct Below(usize);

impl HostType for Below {
    fn type_name(&self) -> &str {
        "below"
    }

    fn slice<'a>(&self, cx: Context<'a>, _: Host<'a>, slice: Slice<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(List::collect(cx, slice.positions(self.0)?)?.into()))
    }

    fn equals<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(other.downcast::<Below>().is_some_and(|other| other.0 == self.0))
    }
}

fn host_globals() -> Globals {
    globals(functions! {
        fn box_(cx, contents: Value) { pack(cx, contents) }
        fn below(cx, bound: usize) { Ok(Below(bound)) }
        fn read(cx, data: Serde<BTreeMap<String, Vec<Option<i32>>>>) { Ok(data.0) }
        fn plain(cx) { Ok(Plain) }
        fn record(cx, fields: Struct) { Host::with_fields(cx, Plain, fields, &[List::new(cx, &[])?.into()]) }
        fn meddler(cx, f: Value) { Host::new(cx, Meddler, &[f]) }
    })
}

#[test]
fn every_operation_reaches_the_host_type() {
    let globals = host_globals();
    for (setup, expression, expected) in [
        ("b = box_([1])", "type(b), b.contents, dir(b)", r#"("crate", [1], ["contents", "names", "update"])"#),
        ("b = box_(1)\nb.contents = [str(22)]", "b", r#"crate(["22"])"#),
        (
            "b = box_([])\nfor i in range(3): b.update(lambda it: it + [str(i * 11)])",
            "b",
            r#"crate(["0", "11", "22"])"#,
        ),
        ("", "box_(lambda a, b: [a, b])(1, b = 2)", "[1, 2]"),
        ("", "box_(7) - 2, 7 - box_(2), -box_(1), [1] + box_([2])", "(crate(5), crate(5), crate(-1), crate([1, 2]))"),
        ("b = box_({})\nb['k'] = [1]", "b['k'], len(b), 'k' in b, 'j' in b", "([1], 1, True, False)"),
        ("a, b = box_([1, 2])", "[x for x in box_(box_([a, b]))]", "[1, 2]"),
        ("", "box_([1]) == box_([1]), box_(1) == plain(), box_(1) == 1", "(True, False, False)"),
        ("", "sorted([box_(2), box_(1)]), {box_((1, 2)): 3}[box_((1, 2))]", "([crate(1), crate(2)], 3)"),
        ("", "box_([1, 2, 3])[1:], box_('abc')[::-1]", r#"(crate([2, 3]), crate("cba"))"#),
        ("", "record(struct(a = [1])).a", "[1]"),
        ("first = box_(1)\nsecond = first\nheld = [box_(2)]", "second.names(), held[0].names()", r#"(["first"], [])"#),
    ] {
        assert_eq!(show(setup, expression, &globals), expected);
    }
}

#[test]
fn what_a_type_leaves_out_is_an_error_that_names_it() {
    let globals = host_globals();
    for (expression, expected) in [
        ("p, p == p, p == plain(), {p: 1}[p], bool(p)", "(<plain>, True, False, 1, True)"),
        ("p.x", "plain has no field or method x"),
        ("p()", "plain is not callable"),
        ("1 + p", "unsupported operation: int + plain"),
        ("p < plain()", "unsupported operation: plain < plain"),
        ("p[0]", "plain cannot be indexed"),
        ("p[:]", "plain cannot be sliced"),
        ("json.encode(p)", "json.encode: cannot encode plain as JSON"),
        ("[x for x in p]", "plain is not iterable"),
        ("len(p)", "len: plain has no length"),
    ] {
        assert_eq!(show("p = plain()", expression, &globals), expected);
    }
}

#[test]
fn a_slice_takes_the_positions_that_it_would_of_a_list() {
    let globals = host_globals();
    let setup = "bounds = [None, -(1 << 70), -4, -1, 0, 2, 3, 1 << 70]";
    let differing = "[(n, a, b, c) for n in [0, 3] for a in bounds for b in bounds for c in bounds
        if c != 0 and below(n)[a:b:c] != list(range(n))[a:b:c]]";
    assert_eq!(crate::result(&run(&format!("{setup}\nresult = {differing}"), &globals).unwrap()), "[]");
    assert_eq!(show("", "below(3)[::0]", &globals), "slice step cannot be zero");
    assert_eq!(show("", "below(3)['a':]", &globals), "slice index: got string, want int or None");
}

#[test]
fn a_type_that_defines_equality_but_no_hash_is_unhashable() {
    let globals = host_globals();
    assert_eq!(show("", "below(1) == below(1), below(1) in [below(1)]", &globals), "(True, True)");
    for expression in ["{below(1): 1}", "{(0, below(1)): 1}", "below(1) in {1: 1}"] {
        assert_eq!(show("", expression, &globals), "unhashable type: below");
    }
}

#[test]
fn a_type_chooses_its_form_in_json_and_serde() {
    let globals = host_globals();
    let setup = "data = box_({box_('k'): box_(box_([box_(1), box_(None)]))})\nown = box_(0)\nown.contents = own";
    assert_eq!(show(setup, "json.encode(data)", &globals), r#""{\"k\":[1,null]}""#);
    assert_eq!(show(setup, "read(data)", &globals), r#"{"k": [1, None]}"#);
    assert_eq!(show(setup, "read({'k': [box_('')]})", &globals), "read: parameter data: k[0]: got string, want int");
    for endless in ["json.encode(own)", "read(own)", "own.contents = [own]\njson.encode(own)"] {
        let error = run(&format!("{setup}\n{endless}"), &globals).unwrap_err();
        assert!(error.kind() == ErrorKind::DepthLimit || error.message().ends_with("contains itself"), "{error}");
    }
}

#[test]
fn freezing_reaches_the_slots_and_keeps_the_identity() {
    let script = "
b, p = box_([1]), plain()
by_identity = {p: 1}
def assign(): b.contents = 1
def change(): b.contents.append(2)
def look_up(): return by_identity[p]";
    let module = run(script, &host_globals()).unwrap();
    let call = |name| Thread::new().call::<i32>(&module.require(name).unwrap(), ());
    assert_eq!(call("assign").unwrap_err().message(), "cannot change a frozen crate");
    assert_eq!(call("change").unwrap_err().message(), "list.append: cannot append to a frozen list");
    assert_eq!(call("look_up").unwrap(), 1);
}

#[test]
fn a_value_that_holds_itself_freezes_and_is_an_error_to_follow() {
    let script = "a, b = box_(0), box_(0)\na.contents, b.contents = a, b\ndef f(n): return steps[n]()
steps = [lambda: repr(a), lambda: a == b, lambda: a < b, lambda: {a: 1}, lambda: list(a), lambda: -a, lambda: a[0], a]";
    let f = run(script, &host_globals()).unwrap().require("f").unwrap();
    for step in 0..8 {
        assert_eq!(Thread::new().call::<Ignored>(&f, (step,)).unwrap_err().kind(), ErrorKind::DepthLimit, "{step}");
    }
}

#[test]
fn a_comparison_cannot_change_the_dict_that_is_being_searched() {
    let setup = "d = {}\nd[meddler(d.clear)] = 1";
    assert_eq!(show(setup, "d[meddler(d.clear)]", &host_globals()), "dict.clear: cannot clear a dict during iteration");
}

#[test]
fn what_a_value_owns_counts_towards_the_memory_limit_while_it_lives() {
    let (globals, mut thread) = (host_globals(), Thread::new());
    thread.set_limits(Limits { max_memory: Some(1 << 20), ..Limits::default() });
    thread.execute(&compile("for _ in range(1000): plain()", &globals)).unwrap();
    let error = thread.execute(&compile("[plain() for _ in range(1000)]", &globals)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MemoryLimit);
}
