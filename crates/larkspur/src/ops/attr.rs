//! Dot expressions: fields, methods and the attributes of host values.

use super::types::evaluate::name_of_instances;
use crate::base::{Error, Result, catch_panic, clipped, contain};
use crate::runtime::{AttrSite, BoundMethod, Builtin, Context, Methods, Str, Struct, Value, hash_bytes};

/// What a name selects.
enum Member<'a> {
    Field(Value<'a>),
    Method(Builtin<'a>),
}

impl<'a> Member<'a> {
    fn bind(self, cx: Context<'a>, object: Value<'a>) -> Result<Value<'a>> {
        match self {
            Member::Field(value) => Ok(value),
            Member::Method(method) => BoundMethod::new(cx, method, object).map(Value::from),
        }
    }
}

impl<'a> Context<'a> {
    /// `object.name`, if there is such an attribute.
    pub fn attr(self, object: Value<'a>, name: &str) -> Result<Option<Value<'a>>> {
        find(self, object, name.as_bytes(), hash_bytes(name.as_bytes()))?
            .map(|member| member.bind(self, object))
            .transpose()
    }

    /// `dir(object)`
    pub fn attr_names(self, object: Value<'a>) -> Vec<&'a str> {
        let fields = fields_of(object).into_iter().flat_map(Struct::fields).filter_map(|(name, _)| name.to_str());
        let methods = methods_of(self, object).into_iter().flatten().flat_map(Methods::iter).map(|(name, _)| name);
        let mut names: Vec<_> = fields
            .chain(methods)
            .chain(name_of_instances(self, object).map(|_| "type"))
            .chain(object.as_host().and_then(|host| contain(|| host.data().attr_names())).into_iter().flatten())
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

#[inline(always)]
fn fields_of(object: Value<'_>) -> Option<Struct<'_>> {
    object.own_fields().or_else(|| object.as_host()?.fields())
}

fn methods_of<'a>(cx: Context<'a>, object: Value<'a>) -> Result<Option<&'static Methods>> {
    match object.as_host() {
        Some(host) => catch_panic("a host type", || Ok(host.data().methods())),
        None => Ok(cx.builtins().and_then(|builtins| builtins.methods_of(object))),
    }
}

#[inline(always)]
fn find<'a>(cx: Context<'a>, object: Value<'a>, name: &[u8], hash: u32) -> Result<Option<Member<'a>>> {
    match fields_of(object).and_then(|fields| Some(fields.values()[fields.shape().find(name, hash)?])) {
        None if object.as_struct().is_none() => find_beyond_fields(cx, object, name, hash),
        field => Ok(field.map(Member::Field)),
    }
}

#[inline(never)]
fn find_beyond_fields<'a>(cx: Context<'a>, object: Value<'a>, name: &[u8], hash: u32) -> Result<Option<Member<'a>>> {
    if let Some(method) = methods_of(cx, object)?.and_then(|methods| methods.find(name, hash)) {
        return Ok(Some(Member::Method(method)));
    }
    if let Some(host) = object.as_host()
        && let Ok(name) = str::from_utf8(name)
    {
        return Ok(host.ask(cx, |data| data.attr(cx, host, name))?.map(Member::Field));
    }
    let type_name = (name == b"type").then(|| name_of_instances(cx, object)).flatten();
    type_name.map(|text| Ok(Member::Field(Str::new(cx, text)?.into()))).transpose()
}

/// `hasattr(object, name)`
#[inline]
pub(crate) fn has<'a>(cx: Context<'a>, object: Value<'a>, name: Str<'a>) -> Result<bool> {
    cx.charge_bytes(name.len())?;
    Ok(find(cx, object, name.as_bytes(), name.hash())?.is_some())
}

/// `getattr(object, name, default)`
#[inline]
pub(crate) fn get<'a>(
    cx: Context<'a>,
    object: Value<'a>,
    name: Str<'a>,
    default: Option<Value<'a>>,
) -> Result<Value<'a>> {
    cx.charge_bytes(name.len())?;
    match find(cx, object, name.as_bytes(), name.hash())? {
        Some(member) => member.bind(cx, object),
        None => default.ok_or_else(|| missing(cx, object, name)),
    }
}

#[cold]
fn missing<'a>(cx: Context<'a>, object: Value<'a>, name: Str<'_>) -> Error {
    let name = clipped(name);
    let declared = object.declared_type_name().or_else(|| object.denoted_type()?.class_name());
    let error = Error::new(format!("{} has no field or method {name}", declared.unwrap_or(object.type_name())));
    error.with_suggestion(&name, cx.attr_names(object))
}

/// The field of a struct or a host value, if its shape is the one last seen at `site`.
#[inline(always)]
pub(crate) fn quick_field<'a>(site: &AttrSite<'a>, object: Value<'a>) -> Option<Value<'a>> {
    site.remembered_field(fields_of(object)?)
}

#[inline(always)]
fn find_at<'a>(cx: Context<'a>, site: &AttrSite<'a>, object: Value<'a>) -> Result<Member<'a>> {
    if let Some(field) =
        fields_of(object).and_then(|fields| site.remembered_field(fields).or_else(|| site.find_field(fields)))
    {
        return Ok(Member::Field(field));
    }
    if let Some(method) = site.method_value_of(object).and_then(Value::as_builtin) {
        return Ok(Member::Method(method));
    }
    find_beyond_fields(cx, object, site.name.as_bytes(), site.name.hash())?
        .ok_or_else(|| missing(cx, object, site.name))
}

/// `object.name`
#[inline(never)]
pub(crate) fn get_at<'a>(cx: Context<'a>, site: &AttrSite<'a>, object: Value<'a>) -> Result<Value<'a>> {
    find_at(cx, site, object)?.bind(cx, object)
}

/// The callee of `object.name(...)`. A method is left unbound, since the call passes the receiver.
#[inline(never)]
pub(crate) fn method_at<'a>(cx: Context<'a>, site: &AttrSite<'a>, object: Value<'a>) -> Result<Value<'a>> {
    match find_at(cx, site, object)? {
        Member::Field(value) => Ok(value),
        Member::Method(method) => Ok(method.into()),
    }
}

/// `object.name = value`
#[inline(never)]
pub(crate) fn set<'a>(cx: Context<'a>, object: Value<'a>, name: Str<'_>, value: Value<'a>) -> Result<()> {
    let done = match (object.as_host(), name.to_str()) {
        (Some(host), Some(name)) => host.ask(cx, |data| data.set_attr(cx, host, name, value))?,
        _ => None,
    };
    done.ok_or_else(|| Error::new(format!("cannot assign to field {name} of a {}", object.type_name())))
}
