//! Two types of the host's: one that is plain Rust data, and one that holds Starlark values and can
//! change until it is frozen.

use std::cmp::Ordering;
use std::sync::OnceLock;

use larkspur::{
    Args, BinaryOp, Context, Globals, Host, HostType, Instance, List, Methods, Program, Result, Side, Thread, Value,
    functions, methods,
};

/// A length of time, in seconds.
struct Duration(i64);

impl HostType for Duration {
    fn type_name(&self) -> &str {
        "duration"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("{}s", self.0))
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        (name == "seconds").then(|| cx.alloc(self.0)).transpose()
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["seconds"]
    }

    /// `duration + duration`, and `int * duration` either way round.
    fn binary<'a>(
        &self,
        cx: Context<'a>,
        _: Host<'a>,
        op: BinaryOp,
        _: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let seconds = match (op, other.downcast::<Duration>()) {
            (BinaryOp::Add, Some(other)) => self.0.saturating_add(other.0),
            (BinaryOp::Mul, _) if other.is_int() => self.0.saturating_mul(other.unpack(cx)?),
            _ => return Ok(None),
        };
        cx.alloc(Duration(seconds)).map(Some)
    }

    fn compare<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        Ok(other.downcast::<Duration>().map(|other| self.0.cmp(&other.0)))
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(self.compare(cx, this, other)? == Some(Ordering::Equal))
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(Some(self.0.cast_unsigned()))
    }
}

/// Functions that are applied in turn. They are in a list in slot 0, which the VM traces and freezes.
#[derive(Default)]
struct Pipeline {
    name: OnceLock<String>,
}

impl HostType for Pipeline {
    fn type_name(&self) -> &str {
        "pipeline"
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("<pipeline {}>", self.name.get().map_or("without a name", String::as_str)))
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "pipeline";
            fn then(cx, this: Instance<Pipeline>, stage: Value) {
                this.host.check_mutable(cx)?;
                this.host.slot(0).unpack::<List>(cx)?.push(cx, stage)?;
                Ok(this)
            }
        })
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let mut stages = cx.iterate(this.slot(0))?;
        let first = stages.next().map_or(Ok(Value::NONE), |stage| cx.forward(stage?, args))?;
        stages.try_fold(first, |value, stage| cx.call(stage?, &[value]))
    }

    fn elements<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(this.slot(0)))
    }

    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, index: Value<'a>) -> Result<Option<Value<'a>>> {
        cx.index(this.slot(0), index).map(Some)
    }
}

const SCRIPT: &str = r#"
backoff = pipeline().then(lambda attempt: (1 << attempt) * seconds(5))
backoff.then(lambda wait: min(wait, seconds(60)) + seconds(1))

print(backoff, "has", len(list(backoff)), "stages, and the first gives", backoff[0](1))
print([backoff(attempt) for attempt in range(5)], {seconds(1) * 2: "found"}[seconds(2)])

def extend():
    backoff.then(str)
"#;

fn main() -> Result<()> {
    let constructors = functions! {
        fn seconds(cx, count: i64) { Ok(Duration(count)) }
        fn pipeline(cx) { Host::new(cx, Pipeline::default(), &[List::new(cx, &[])?.into()]) }
    };
    let globals = Globals::standard().builder().functions(constructors).build()?;
    let mut thread = Thread::new();
    let module = thread.run(&Program::compile("retry.star", SCRIPT, &globals)?)?;

    let refusal = thread.call::<()>(&module.require("extend")?, ()).expect_err("the module is frozen");
    println!("{refusal}");
    Ok(())
}
