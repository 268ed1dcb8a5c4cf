//! The values that `namespace` makes. `typing` is one, and so is the `buck` dialect's `json`.

use crate::base::Result;
use crate::runtime::{Context, Host, HostType, Str, Struct, Value};

/// Named members, as a struct has. A namespace equals only itself, and has no hash.
pub(super) struct Members;

pub(super) fn new<'a>(cx: Context<'a>, members: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Value<'a>> {
    Host::with_fields(cx, Members, Struct::ordered(cx, members)?, &[]).map(Value::from)
}

impl HostType for Members {
    fn type_name(&self) -> &str {
        "namespace"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let as_struct = cx.repr(this.fields().map_or(Value::NONE, Value::from))?;
        Ok(as_struct.to_string().replacen("struct", "namespace", 1))
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(None)
    }
}
