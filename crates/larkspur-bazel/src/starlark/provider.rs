//! `provider` and its instances, and the opaque values that stand for what only analysis uses.

use std::collections::HashSet;
use std::fmt::Display;

use larkspur::{
    Args, BinaryOp, Context, Dict, Error, Host, HostType, Methods, NativeFunction, Result, Side, Str, Struct, Value,
    functions, methods,
};

use super::environment::Environment;
use crate::model::Version;

pub(super) fn functions(version: Version) -> [NativeFunction; 3] {
    functions! {
        fn provider(
            cx, doc: Option<Str<'_>> = None, *, fields: Option<Value<'_>> = None, init: Option<Value<'_>> = None
        ) {
            // Only documentation tools read this.
            _ = doc;
            let names = |fields| cx.to_items(fields)?.iter().map(|name| name.unpack(cx)).collect::<Result<_>>();
            let fields = fields.map(names).transpose().map_err(|error| error.context("parameter fields"))?;
            let raw = Host::new(cx, Provider { fields, has_encoders: version == Version::Seven }, &[])?;
            match init {
                Some(init) => cx.alloc((Host::new(cx, InitializedProvider, &[init, raw.into()])?, raw)),
                None => cx.alloc(raw),
            }
        }
        fn check_providers(cx, **lists) {
            lists.iter().try_for_each(|(name, list)| check_list(cx, name, list))
        }
        fn opaque(cx, r#type: &str, /, **fields) {
            Host::with_fields(cx, Opaque(r#type.into()), fields.to_struct(cx)?, &[])
        }
    }
}

/// Fails if a list of providers, or of lists of them, holds `None`, which is what `CcInfo` is in Bazel 9.
pub(super) fn check_list<'a>(cx: Context<'a>, parameter: impl Display, list: Value<'a>) -> Result<()> {
    let items = |list: Value<'a>| list.as_items().map_or_else(Vec::new, |items| items.to_vec());
    for item in items(list) {
        let alternatives = items(item);
        cx.charge(1 + alternatives.len())?;
        if item.is_none() || alternatives.into_iter().any(Value::is_none) {
            let error = Error::new(format!("parameter {parameter}: got None, want a provider"));
            return Err(error.with_help("in Bazel 9, CcInfo and its kin are None until they are loaded from @rules_cc"));
        }
    }
    Ok(())
}

struct Opaque(Box<str>);

impl HostType for Opaque {
    fn type_name(&self) -> &str {
        &self.0
    }
}

/// A provider that makes an instance of its keyword arguments.
struct Provider {
    fields: Option<HashSet<String>>,
    /// Whether instances have `to_json` and `to_proto`.
    has_encoders: bool,
}

impl HostType for Provider {
    fn type_name(&self) -> &str {
        "Provider"
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        if !args.positional().is_empty() {
            return Err(Error::new("a provider takes only keyword arguments"));
        }
        if let Some(fields) = &self.fields
            && let Some((name, _)) =
                args.keywords().find(|(name, _)| !name.to_str().is_some_and(|it| fields.contains(it)))
        {
            let error = Error::new(format!("the provider has no field {name}"));
            return Err(error.with_suggestion(&name.to_string(), fields.iter().map(String::as_str)));
        }
        let instance = Instance { provider: this.identity_hash(), has_encoders: self.has_encoders };
        Host::with_fields(cx, instance, Struct::of_keywords(cx, args)?, &[]).map(Value::from)
    }
}

/// A provider with `init`. The slots have that function and the raw constructor.
struct InitializedProvider;

impl HostType for InitializedProvider {
    fn type_name(&self) -> &str {
        "Provider"
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let fields = cx.forward(this.slot(0), args)?.unpack::<Dict<'a>>(cx);
        cx.call_with(this.slot(1), &[], fields.map_err(|error| error.context("the result of a provider's init"))?)
    }
}

/// A struct that a provider made.
#[derive(Clone, Copy, PartialEq)]
struct Instance {
    provider: u64,
    has_encoders: bool,
}

impl Instance {
    /// The fields of `other`, if it is from the same provider.
    fn fields_of<'a>(&self, other: Value<'a>) -> Option<Value<'a>> {
        other.as_host().filter(|other| other.downcast() == Some(self)).map(fields)
    }
}

fn fields(instance: Host<'_>) -> Value<'_> {
    instance.fields().map_or(Value::NONE, Value::from)
}

/// Calls a function of one of the predeclared modules.
fn encode<'a>(cx: Context<'a>, module: &str, function: &str, value: Value<'a>) -> Result<Value<'a>> {
    let module = cx.alloc(Environment::of(cx)?.builtins.bzl.get(module))?;
    cx.call(cx.alloc(cx.attr(module, function)?)?, &[value])
}

impl HostType for Instance {
    fn type_name(&self) -> &str {
        "struct"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        cx.nested(|| cx.repr(fields(this))).map(|text| text.to_string())
    }

    fn methods(&self) -> Option<&'static Methods> {
        self.has_encoders.then(|| {
            methods! { "struct";
                fn to_json(cx, this: Value<'_>) {
                    encode(cx, "json", "encode", this)
                }
                fn to_proto(cx, this: Value<'_>) {
                    encode(cx, "proto", "encode_text", this)
                }
            }
        })
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        this: Host<'a>,
        op: BinaryOp,
        _: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let Some(other) = self.fields_of(other).filter(|_| op == BinaryOp::Add) else { return Ok(None) };
        let sum = cx.binary(op, fields(this), other)?.unpack(cx)?;
        Host::with_fields(cx, *self, sum, &[]).map(|sum| Some(sum.into()))
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        self.fields_of(other.into()).map_or(Ok(false), |other| cx.nested(|| cx.equals(fields(this), other)))
    }

    fn hash<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<u64>> {
        cx.nested(|| cx.hash(fields(this))).map(Some)
    }
}
