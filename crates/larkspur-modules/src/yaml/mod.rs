//! Reads and writes YAML 1.2, by its core schema.
//!
//! | YAML | Starlark |
//! |---|---|
//! | `null`, `~`, nothing | `None` |
//! | `true`, `false` | a bool. `yes`, `no`, `on` and `off` are strings |
//! | `12`, `0o14`, `0xC` | an int of any size. `012` is twelve |
//! | `1.5`, `1e3`, `.inf`, `.nan` | a float |
//! | any other scalar, dates included | a string |
//! | `!!binary` | bytes |
//! | a sequence | a list. `encode` also takes a tuple, set or range |
//! | a mapping | a dict, in the order of the text. `encode` also takes a struct |
//!
//! An alias gives a copy of its anchor's value, and a `<<` key merges mappings. A duplicate key, a key that is a
//! collection, and any other tag are errors, which give the line and column. Values may nest 1,000 deep. Aliases may
//! copy 100,000 values in all, and 20 more for each value that is written out.

mod decode;
mod encode;
mod scalar;

use larkspur::{HostType, Ignored, Value};

use crate::macros::{documented_methods, module_basics};
use crate::text::Text;

const MAX_DEPTH: usize = 1000;

/// The `yaml` module.
#[derive(Clone, Copy, Debug, Default)]
pub struct YamlModule;

impl HostType for YamlModule {
    module_basics!("yaml", functions);
}

documented_methods! { fn functions() for "yaml";
    /// `yaml.decode(text)`
    /// The value of the one document in a string or bytes, or `None` if there is no document.
    fn decode(cx, _module: Ignored, text: Text) {
        Ok(decode::documents(cx, text.bytes, decode::Count::AtMostOne)?.get(0))
    }

    /// `yaml.decode_all(text)`
    /// A list with the value of each document.
    fn decode_all(cx, _module: Ignored, text: Text) {
        decode::documents(cx, text.bytes, decode::Count::Any)
    }

    /// `yaml.encode(value)`
    /// One document in block style, with keys in their own order. It quotes every string that a reader of YAML 1.1
    /// or 1.2 would take for something else, such as `"no"`, `"1:30"` or `"2024-01-01"`.
    fn encode(cx, _module: Ignored, value: Value) {
        encode::document(cx, value)
    }
}
