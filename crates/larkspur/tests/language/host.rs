//! What the tests predeclare: assertions, and native code that holds values while it calls back into Starlark.

use std::cmp::Ordering;
use std::sync::LazyLock;

use larkspur::{Args, Context, Dict, Error, ErrorKind, Globals, Host, HostType, List, Result, Str, Value, functions};

/// The globals for the default dialect, and the functions below.
pub fn globals() -> Globals {
    static GLOBALS: LazyLock<Globals> = LazyLock::new(|| with_assertions(Globals::typed()));
    GLOBALS.clone()
}

/// `base`, and the functions that the tests use.
pub fn with_assertions(base: Globals) -> Globals {
    let functions = functions! {
        // Equal and printed alike, which tells 1 from 1.0, and the order of a dict.
        fn eq(cx, got: Value, want: Value) {
            let (shown, wanted) = (cx.repr(got)?, cx.repr(want)?);
            expect(shown == wanted && cx.equals(got, want)?, || format!("got {shown}, want {wanted}"))
        }
        fn yes(cx, got: bool) { expect(got, || "got False, want True".to_owned()) }
        fn no(cx, got: bool) { expect(!got, || "got True, want False".to_owned()) }
        // For what happens after an error, which a line marked with `###` cannot show.
        fn fails(cx, function: Value, want: &str) {
            let error = cx.call(function, &[]).err();
            let matches = error.as_ref().is_some_and(|it| it.kind() != ErrorKind::Panic && it.message().contains(want));
            expect(matches, || format!("got {error:?}, want an error with: {want}"))
        }
        fn holding(cx, items: List, function: Value) { holding(cx, items, function) }
        fn proxy(cx, function: Value) { Host::new(cx, Proxy, &[function]) }
    };
    base.builder().functions(functions).build().unwrap()
}

fn expect(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(message())) }
}

/// Gives `{"key N": (item, function(item))}`. Until the end only Rust variables hold the keys and the results.
fn holding<'a>(cx: Context<'a>, items: List<'a>, function: Value<'a>) -> Result<Dict<'a>> {
    let mut held = Vec::new();
    for (index, &item) in items.items().iter().enumerate() {
        let key = Str::new(cx, format!("key {index}"))?.to_str();
        held.push((key, (item, cx.call(function, &[item])?)));
    }
    Dict::collect(cx, held)
}

/// Answers every operation by calling `function(name, operands...)`, so that Starlark runs in the middle of it.
struct Proxy;

fn ask<'a>(cx: Context<'a>, this: Host<'a>, name: &str, operands: &[Value<'a>]) -> Result<Value<'a>> {
    cx.call(this.slot(0), &[&[cx.alloc(name)?], operands].concat())
}

impl HostType for Proxy {
    fn type_name(&self) -> &str {
        "proxy"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        ask(cx, this, "repr", &[])?.unpack(cx)
    }

    fn attr<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        ask(cx, this, name, &[]).map(Some)
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        cx.forward(ask(cx, this, "callee", &[])?, args)
    }

    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, index: Value<'a>) -> Result<Option<Value<'a>>> {
        ask(cx, this, "index", &[index]).map(Some)
    }

    fn contains<'a>(&self, cx: Context<'a>, this: Host<'a>, item: Value<'a>) -> Result<Option<bool>> {
        ask(cx, this, "contains", &[item])?.unpack(cx)
    }

    fn length<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<usize>> {
        ask(cx, this, "len", &[])?.unpack(cx)
    }

    fn elements<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        ask(cx, this, "elements", &[]).map(Some)
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        cx.equals(ask(cx, this, "key", &[])?, ask(cx, other, "key", &[])?)
    }

    fn compare<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        cx.compare(ask(cx, this, "key", &[])?, ask(cx, other, "key", &[])?).map(Some)
    }

    fn hash<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<u64>> {
        cx.hash(ask(cx, this, "key", &[])?).map(Some)
    }
}
