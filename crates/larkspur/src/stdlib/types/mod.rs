//! The functions that make types and test values against them.

mod declared;
mod enums;
mod records;

use super::namespace;
use super::parameters::Given;
use crate::base::Result;
use crate::native::{FromValue, IntoValue};
use crate::runtime::{Context, Head, Methods, NativeFunction, Str, Type, Value};
use crate::{functions, methods};

pub(super) fn functions() -> impl IntoIterator<Item = NativeFunction> {
    functions! {
        /// Whether `value` has the type that `want` stands for.
        fn isinstance(cx, value: Value, want: Value, /) {
            match want.denoted_type() {
                Some(want) => cx.is_instance(value, want),
                None => cx.is_instance(value, &cx.eval_type(want)?),
            }
        }
        /// The type that `x` stands for, as a value with `matches` and `check_matches`.
        fn eval_type(cx, x: Value, /) { cx.eval_type(x) }
        /// A new record type. Each argument is a field's type, or what `field` returns.
        fn record(cx, **fields) { records::new_type(cx, fields) }
        /// A field of a record type, with an optional default value.
        fn field(cx, want: Value, /, default: Given<Value> = Given(None)) { records::new_field(cx, want, default.0) }
        /// A new enum type, with a member for each of some distinct strings.
        fn r#enum(cx, *values) { enums::new_type(cx, values) }
    }
}

/// The methods of a type such as `list[int]`.
pub(super) fn methods() -> &'static Methods {
    methods! { "type";
        /// Fails unless `value` has this type.
        fn check_matches(cx, this: Type, value: Value) { cx.check_type(value, &this, "value") }
        /// Whether `value` has this type.
        fn matches(cx, this: Type, value: Value) { cx.is_instance(value, &this) }
    }
}

pub(super) fn typing(cx: Context<'_>) -> Result<Value<'_>> {
    let heads =
        [("Any", Head::Any), ("Never", Head::Union), ("Callable", Head::Callable), ("Iterable", Head::Iterable)];
    let members = heads.into_iter().map(|(name, head)| Ok((Str::new(cx, name)?, Type::leaf(head).allocate(cx)?)));
    namespace::new(cx, members.collect::<Result<Vec<_>>>()?)
}

/// Makes a built-in such as `int` or `list` stand for its type, and leaves any other as it is.
pub(super) fn as_constructor(function: NativeFunction) -> NativeFunction {
    Type::builtin(function.name()).into_iter().fold(function, NativeFunction::standing_for)
}

/// Takes whatever stands for a type, as [`Context::eval_type`] does.
impl<'a> FromValue<'a> for Type {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        cx.eval_type(value)
    }

    fn annotation() -> String {
        "type".into()
    }
}

impl<'a> IntoValue<'a> for Type {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        self.allocate(cx)
    }
}
