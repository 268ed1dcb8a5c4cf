//! `provider` and its instances.

use std::collections::HashSet;
use std::sync::OnceLock;

use larkspur::{
    Args, BinaryOp, Context, Dict, Error, Host, HostType, Methods, NativeFunction, Result, Side, Struct, Value,
    methods, native,
};

use super::analysis::refuse_stand_in;
use super::call_text::at_argument;
use super::environment::Environment;
use super::signature::{Given, checked};
use crate::cost;
use crate::model::Version;

const PROVIDER: &str = "doc: string|None, *, fields: list[string]|dict[string]|None, init: callable|None";

pub(super) fn functions(version: Version) -> [NativeFunction; 2] {
    let has_encoders = version == Version::Seven;
    let provider = checked("provider", PROVIDER, version, move |cx, given| {
        let names = given.each("fields", |name| name.unpack::<&str>(cx))?;
        cx.check_memory(names.iter().map(|name| name.len()).sum())?;
        let fields = given.get("fields").map(|_| names.into_iter().map(str::to_owned).collect());
        let raw = Host::new(cx, Provider { fields, has_encoders, is_stand_in: false, name: OnceLock::new() }, &[])?;
        match given.get("init") {
            Some(init) => cx.alloc((Host::new(cx, InitializedProvider(OnceLock::new()), &[init, raw.into()])?, raw)),
            None => cx.alloc(raw),
        }
    });
    let built_in_provider = native!(fn built_in_provider(_cx, name: &str) {
        Ok(Provider { fields: None, has_encoders, is_stand_in: name != "struct", name: OnceLock::from(Box::from(name)) })
    });
    [provider, built_in_provider]
}

/// Checks that a value is a provider that has been assigned to a global.
fn check_provider(value: Value<'_>) -> Result<()> {
    let name =
        value.downcast::<Provider>().map(|it| &it.name).or(value.downcast::<InitializedProvider>().map(|it| &it.0));
    match name.map(OnceLock::get) {
        Some(Some(_)) => Ok(()),
        Some(None) => Err(Error::new("a provider must be assigned to a global before it is used")),
        None if value.is_none() => Err(Error::new("got None, want a provider")
            .with_help("in Bazel 9, CcInfo and its kin are None until they are loaded from @rules_cc")),
        None => Err(Error::wrong_type(value, "a provider")),
    }
}

/// Checks an argument that is a list of providers.
pub(super) fn check_providers<'a>(cx: Context<'a>, given: &Given<'a>, parameter: &str) -> Result<()> {
    let takes_names = Environment::of(cx)?.version() < Version::Nine;
    given
        .each(parameter, |it| if takes_names && it.as_string().is_some() { Ok(()) } else { check_provider(it) })
        .map(drop)
}

/// Checks an argument that is a list of providers, or of lists of them.
pub(super) fn check_alternatives<'a>(cx: Context<'a>, given: &Given<'a>, parameter: &str) -> Result<()> {
    let takes_names = Environment::of(cx)?.version() < Version::Nine;
    let check = |it: Value<'a>| if takes_names && it.as_string().is_some() { Ok(()) } else { check_provider(it) };
    let are_lists = given.each(parameter, |item| match item.as_items() {
        Some(items) => cx.charge(items.len()).and_then(|()| items.iter().copied().try_for_each(check)).map(|()| true),
        None => check(item).map(|()| false),
    })?;
    match are_lists.contains(&true) && are_lists.contains(&false) {
        true => Err(given.refuse(parameter, "want a list of providers or a list of such lists, not a mixture")),
        false => Ok(()),
    }
}

/// The fields of `value`, if `provider` made it. That must have no `init`.
pub(crate) fn fields_if_from<'a>(value: Value<'a>, provider: Value<'a>) -> Option<Struct<'a>> {
    let is_its = value.downcast::<Instance>()?.provider == provider.as_host()?.identity_hash();
    value.as_host()?.fields().filter(|_| is_its)
}

/// A provider that makes an instance of its keyword arguments.
struct Provider {
    fields: Option<HashSet<String>>,
    /// Whether instances have `to_json` and `to_proto`.
    has_encoders: bool,
    /// Whether it is one of Bazel's own, whose real instances have more fields than they were given.
    is_stand_in: bool,
    /// It is set once the provider has been assigned to a global.
    name: OnceLock<Box<str>>,
}

impl HostType for Provider {
    fn type_name(&self) -> &str {
        "Provider"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok("<provider>".to_owned())
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.name.get_or_init(|| name.into());
        Ok(())
    }

    fn heap_size(&self) -> usize {
        self.fields.iter().flatten().map(|name| size_of::<String>() + name.len()).sum()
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
            let error = error.with_suggestion(&name.to_string(), fields.iter().map(String::as_str));
            return Err(at_argument(cx, error, name.as_bytes()));
        }
        cost::count(|weights| weights.provider, 1);
        let instance =
            Instance { provider: this.identity_hash(), has_encoders: self.has_encoders, is_stand_in: self.is_stand_in };
        Host::with_fields(cx, instance, Struct::of_keywords(cx, args)?, &[]).map(Value::from)
    }
}

/// A provider with `init`. It holds its name, once it has one. The slots have `init` and the raw constructor.
struct InitializedProvider(OnceLock<Box<str>>);

impl HostType for InitializedProvider {
    fn type_name(&self) -> &str {
        "Provider"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok("<provider>".to_owned())
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.0.get_or_init(|| name.into());
        Ok(())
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
    is_stand_in: bool,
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
    let module = cx.alloc(Environment::of(cx)?.main_builtins.bzl.get(module))?;
    cx.call(cx.alloc(cx.attr(module, function)?)?, &[value])
}

impl HostType for Instance {
    fn type_name(&self) -> &str {
        "struct"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        cx.nested(|| cx.repr(fields(this))).map(|text| text.to_string())
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        if self.is_stand_in {
            refuse_stand_in(cx, format_args!("the field {name} of one of Bazel's providers"))?;
        }
        Ok(None)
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
