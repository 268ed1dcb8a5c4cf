//! A client's requests, and reading their arguments.

use crate::Json;

/// What a request gives: the body of its response, or a message for the user.
pub(crate) type Answer<T = Json> = Result<T, String>;

#[derive(Default)]
pub(crate) struct Request {
    pub(crate) seq: i64,
    pub(crate) command: String,
    pub(crate) arguments: Json,
}

impl Request {
    /// As much of a request as `message` has, and whether that is a whole one.
    pub(crate) fn of(mut message: Json) -> (Self, Answer<()>) {
        let arguments = message.get_mut("arguments").map(Json::take).unwrap_or_default();
        let (seq, command) = (message["seq"].as_i64(), message["command"].as_str());
        let verdict = match (seq, command, &arguments) {
            (Some(_), Some(_), Json::Null | Json::Object(_)) if message["type"] == "request" => Ok(()),
            _ => {
                Err(r#"want an object with a "seq", the "type" "request", a "command", and perhaps "arguments""#.into())
            }
        };
        (Request { seq: seq.unwrap_or(0), command: command.unwrap_or_default().into(), arguments }, verdict)
    }
}

/// The type of an argument.
pub(crate) trait Argument<'j>: Sized {
    const WANTED: &'static str;

    fn of(json: &'j Json) -> Option<Self>;
}

macro_rules! arguments {
    ($($type:ty, $wanted:literal, $of:expr;)*) => {$(
        impl<'j> Argument<'j> for $type {
            const WANTED: &'static str = $wanted;

            fn of(json: &'j Json) -> Option<Self> {
                $of(json)
            }
        }
    )*};
}

arguments! {
    bool, "true or false", Json::as_bool;
    usize, "a whole number", |json: &Json| json.as_u64()?.try_into().ok();
    u32, "a whole number of 32 bits", |json: &Json| json.as_u64()?.try_into().ok();
    &'j str, "a string", Json::as_str;
    &'j [Json], "an array", |json: &'j Json| json.as_array().map(Vec::as_slice);
}

/// A member of `object`, unless it is absent or null.
pub(crate) fn optional<'j, T: Argument<'j>>(object: &'j Json, name: &str) -> Answer<Option<T>> {
    let member = object.get(name).filter(|member| !member.is_null());
    member.map(|member| T::of(member).ok_or_else(|| format!("{name} must be {}", T::WANTED))).transpose()
}

pub(crate) fn required<'j, T: Argument<'j>>(object: &'j Json, name: &str) -> Answer<T> {
    optional(object, name)?.ok_or_else(|| format!("{name} is missing; it must be {}", T::WANTED))
}
