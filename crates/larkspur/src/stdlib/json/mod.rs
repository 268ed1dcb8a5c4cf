//! The `json` module.

mod decode;
mod encode;
mod indent;

use self::encode::Style;
use super::parameters::Given;
use crate::base::ErrorKind;
use crate::functions;
use crate::runtime::{NativeFunction, Str, Value};

pub(super) fn functions() -> Vec<NativeFunction> {
    Vec::from(functions! { in "json";
        fn decode(cx, x: Str, /, default: Given<Value> = Given(None)) {
            // A default stands in for bad input, and not for a limit that has been reached.
            decode::decode(cx, x.padded()).or_else(|error| default.0.filter(|_| error.kind() == ErrorKind::Runtime).ok_or(error))
        }
        fn encode(cx, x: Value, /) { encode::encode(cx, x, Style::Sorted) }
        fn encode_indent(cx, x: Value, /, *, prefix: &str = "", indent: &str = "\t") {
            indent::indent(cx, encode::encode(cx, x, Style::Sorted)?.as_bytes(), prefix, indent)
        }
        fn indent(cx, s: Str, /, *, prefix: &str = "", indent: &str = "\t") {
            decode::decode(cx, s.padded())?;
            indent::indent(cx, s.as_bytes(), prefix, indent)
        }
    })
}

/// The `json` of the `buck` dialect.
pub(super) fn buck_functions() -> impl Iterator<Item = NativeFunction> {
    let encode = functions! { in "json";
        /// `x` as JSON, with keys and fields in their own order.
        fn encode(cx, x: Value, /) { encode::encode(cx, x, Style::Buck) }
    };
    encode.into_iter().chain(functions().into_iter().filter(|function| function.short_name() == "decode"))
}
