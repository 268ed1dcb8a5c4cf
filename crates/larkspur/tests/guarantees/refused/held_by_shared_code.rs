use larkspur::{Handle, HostType, Value, native};

fn a_native_function_captures_a_value(value: Value<'static>) {
    native!(fn f(cx) { Ok(value.truth()) });
}

struct Holder(Handle);

impl HostType for Holder {
    fn type_name(&self) -> &str {
        "holder"
    }
}

fn main() {}
