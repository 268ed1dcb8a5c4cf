//! `enum`.

use super::declared::Declared;
use crate::base::{Error, Result};
use crate::methods;
use crate::native::Instance;
use crate::ops::index;
use crate::runtime::{
    Activity, Args, Context, Dict, EnumMember, Host, HostType, List, Methods, Str, Struct, Tuple, Type, Value,
};
use crate::text::brief;

/// What `enum` returns. Its fields are the members.
struct EnumType(Declared);

/// The slot with a tuple of the members.
const MEMBERS: usize = 0;
/// The slot with a dict from each string to its member.
const BY_VALUE: usize = 1;

pub(super) fn new_type<'a>(cx: Context<'a>, values: &[Value<'a>]) -> Result<Host<'a>> {
    cx.charge(values.len())?;
    let (declared, by_value) = (Declared::new(), Dict::with_capacity(cx, values.len())?);
    let values: Vec<Str<'a>> = values.iter().map(|value| value.unpack(cx)).collect::<Result<_>>()?;
    let members = EnumMember::all(cx, &declared.instances, &values)?;
    for (&value, &member) in values.iter().zip(&members) {
        if by_value.insert(cx, value.into(), member)?.is_some() {
            return Err(Error::new(format!("duplicate member {}", brief(cx, value.into()))));
        }
    }
    let fields = values.into_iter().zip(members.iter().copied());
    let fields = Struct::new_shared(cx, fields.filter(|(name, _)| !matches!(name.as_bytes(), b"type" | b"values")))?;
    Host::with_fields(cx, EnumType(declared), fields, &[Tuple::new(cx, &members)?.into(), by_value.into()])
}

fn values<'a>(cx: Context<'a>, enum_type: Host<'a>) -> Result<List<'a>> {
    cx.to_list(enum_type.slot(BY_VALUE))
}

#[cold]
fn unknown_member<'a>(cx: Context<'a>, by_value: Dict<'a>, given: &[Value<'a>]) -> Error {
    let &[value] = given else { return Error::new("want one positional argument, a member's string") };
    let error = Error::new(format!("{} is not a member", brief(cx, value)));
    let known = by_value.entries().filter_map(|(key, _)| key.as_string()?.to_str());
    error.with_suggestion(value.as_string().and_then(Str::to_str).unwrap_or_default(), known)
}

impl HostType for EnumType {
    fn type_name(&self) -> &str {
        "function"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let list = cx.repr(values(cx, this)?.into())?.to_string();
        Ok(format!("enum({})", &list[1..list.len() - 1]))
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "enum";
            /// A new list of the members' strings.
            fn values(cx, this: Instance<EnumType>) { values(cx, this.host) }
        })
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        self.0.attr(cx, name, "enum")
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["type"]
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let by_value: Dict<'a> = this.slot(BY_VALUE).unpack(cx)?;
        let given = if args.0.keywords.is_none() { args.positional() } else { &[] };
        let member = if let [value] = *given { by_value.get(cx, value)? } else { None };
        member.ok_or_else(|| unknown_member(cx, by_value, given))
    }

    fn frame(&self) -> Option<&Activity> {
        self.0.frame()
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn as_type(&self) -> Option<&Type> {
        self.0.named()
    }

    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, at: Value<'a>) -> Result<Option<Value<'a>>> {
        let members = this.slot(MEMBERS);
        let in_enum = |error: Error| error.context(self.0.instances.class_name().unwrap_or("enum"));
        let known = at.as_small_int().and_then(|at| index::quick_element(members, at));
        known.map_or_else(|| cx.index(members, at).map_err(in_enum), Ok).map(Some)
    }

    fn length<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<usize>> {
        Ok(this.slot(MEMBERS).collection_len())
    }

    fn elements<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(this.slot(MEMBERS)))
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.0.set_name(name);
        Ok(())
    }
}
