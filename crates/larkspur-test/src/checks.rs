//! `t`, the argument of a test. A check that does not hold ends the test.

use std::fmt;

use larkspur::{Context, Error, ErrorKind, Frozen, Host, HostType, Methods, Result, Str, Typed, Value, methods};
use larkspur_modules::ReModule;

use crate::difference::{difference, shown};

pub(crate) struct Checks {
    /// The attributes that the host adds.
    pub extras: Vec<(&'static str, Frozen)>,
}

impl HostType for Checks {
    fn type_name(&self) -> &str {
        "t"
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "t";
            fn eq(cx, _this: &Checks, got: Value<'_>, want: Value<'_>, msg: Option<Value<'_>> = None) {
                check(cx, cx.equals(got, want)?, msg, || {
                    Ok(format!("the values differ\n{}", difference(&repr(cx, got)?, &repr(cx, want)?)))
                })
            }
            fn ne(cx, _this: &Checks, got: Value<'_>, other: Value<'_>, msg: Option<Value<'_>> = None) {
                check(cx, !cx.equals(got, other)?, msg, || Ok(format!("both values are {}", shown(&repr(cx, got)?))))
            }
            fn r#true(cx, _this: &Checks, value: Value<'_>, msg: Option<Value<'_>> = None) {
                check(cx, value.truth(), msg, || Ok(format!("got {}, want a true value", shown(&repr(cx, value)?))))
            }
            fn contains(cx, _this: &Checks, container: Value<'_>, item: Value<'_>, msg: Option<Value<'_>> = None) {
                check(cx, cx.contains(container, item)?, msg, || {
                    Ok(format!("{} is not in {}", shown(&repr(cx, item)?), shown(&repr(cx, container)?)))
                })
            }
            fn fails(cx, _this: &Checks, function: Value<'_>, pattern: Str<'_>) {
                fails(cx, function, pattern)
            }
        })
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        Ok(self.extras.iter().find(|(its, _)| *its == name).map(|(_, value)| value.get(cx)))
    }

    fn attr_names(&self) -> Vec<&str> {
        self.extras.iter().map(|(name, _)| *name).collect()
    }
}

/// The cause of an error that says that a check did not hold. `fails` lets those through.
#[derive(Debug)]
struct Unmet;

/// It adds nothing to the message.
impl fmt::Display for Unmet {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Unmet {}

fn unmet(message: String) -> Error {
    Error::new(message).with_cause(Unmet)
}

fn repr<'a>(cx: Context<'a>, value: Value<'a>) -> Result<String> {
    cx.repr(value).map(|text| text.to_string())
}

fn check<'a>(cx: Context<'a>, holds: bool, note: Option<Value<'a>>, fault: impl Fn() -> Result<String>) -> Result<()> {
    match note {
        _ if holds => Ok(()),
        Some(note) => Err(unmet(format!("{}: {}", cx.str(note)?, fault()?))),
        None => Err(unmet(fault()?)),
    }
}

/// Whether an error is the script's own. A limit, a fault in the host and an unmet check always fail the test.
fn can_be_expected(error: &Error) -> bool {
    !error.kind().is_limit() && error.kind() != ErrorKind::Panic && error.downcast_ref::<Unmet>().is_none()
}

/// The message with which `function` fails, which must contain or match `pattern`.
fn fails<'a>(cx: Context<'a>, function: Value<'a>, pattern: Str<'a>) -> Result<String> {
    // A record's type can be called too, and has that name.
    if !matches!(function.typed(), Typed::Function) && function.type_name() != "function" {
        let error = Error::wrong_type(function, "function").context("parameter function");
        return Err(error.with_help("put `lambda:` before the code that should fail"));
    }
    let wanted = shown(&repr(cx, pattern.into())?);
    let error = match cx.call(function, &[]) {
        Ok(result) => {
            let result = shown(&repr(cx, result)?);
            return Err(unmet(format!("the function returned {result}, want an error that matches {wanted}")));
        }
        Err(error) if !can_be_expected(&error) => return Err(error),
        Err(error) => error,
    };
    let message = cx.alloc(error.message())?;
    let search = || cx.call(cx.alloc(cx.attr(cx.alloc(ReModule)?, "search")?)?, &[pattern.into(), message]);
    let with_message = |fault: &str| {
        let place = error.location().map(|place| format!(" at {place}")).unwrap_or_default();
        unmet(format!("{fault}\n  the error{place} is: {}", error.message()))
    };
    // As a regular expression, a pasted `want int | str` would match any message with ` str` in it.
    let is_plain = pattern.as_bytes().windows(3).any(|it| it == b" | ");
    let is_contained = cx.contains(message, pattern.into())?;
    match if is_contained || is_plain { Ok(is_contained) } else { search().map(Value::truth) } {
        Ok(true) => Ok(error.message().to_owned()),
        Ok(false) => Err(with_message(&format!("the error does not match {wanted}"))),
        Err(limit) if limit.kind().is_limit() => Err(limit),
        Err(invalid) => Err(with_message(&format!("the error does not contain {wanted} ({})", invalid.message()))),
    }
}
