//! `select`, which is never resolved while loading: it can be joined, compared, printed and given to a rule.

use larkspur::{BinaryOp, Context, Dict, Error, Host, HostType, NativeFunction, Result, Side, Value, native};

use super::environment::Environment;
use crate::model::{Label, Version};

enum Select {
    /// The result of one call. The slots have a copy of its dict, and its message or `None`.
    Conditions,
    /// The result of `+` or `|`. Each slot has a `Conditions` or a plain value.
    Sum,
}

pub(super) fn function() -> NativeFunction {
    native!(fn select(cx, x: Dict<'_>, /, no_match_error: &str = "") {
        if x.is_empty() {
            return Err(Error::new("got an empty dict, which no configuration can match"));
        }
        match x.entries().find(|(key, _)| key.as_string().is_none() && key.downcast::<Label>().is_none()) {
            Some((key, _)) => Err(Error::wrong_type(key, "string or Label").context("key")),
            None => new(cx, x.copy(cx, 0)?, cx.alloc((!no_match_error.is_empty()).then_some(no_match_error))?),
        }
    })
}

pub(super) fn new<'a>(cx: Context<'a>, conditions: Dict<'a>, no_match_error: Value<'a>) -> Result<Value<'a>> {
    Host::new(cx, Select::Conditions, &[conditions.into(), no_match_error]).map(Value::from)
}

/// A `select` that may come to any of `values`, under conditions that are not its own. Its keys are only numbers.
pub(super) fn any_of<'a>(cx: Context<'a>, values: &[Value<'a>]) -> Result<Value<'a>> {
    new(cx, Dict::collect(cx, values.iter().copied().enumerate())?, Value::NONE)
}

#[inline]
pub(super) fn is_select(value: Value<'_>) -> bool {
    value.downcast::<Select>().is_some()
}

/// The sum of `operands`, whose types are known to agree.
pub(super) fn join<'a>(cx: Context<'a>, operands: &[Value<'a>]) -> Result<Value<'a>> {
    match operands.iter().flat_map(|&operand| parts(operand)).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref parts => cx.charge(parts.len()).and_then(|()| Host::new(cx, Select::Sum, parts)).map(Value::from),
    }
}

/// The parts of a sum, or else the value itself.
pub(super) fn parts(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let sum = value.as_host().filter(|host| matches!(host.downcast(), Some(Select::Sum)));
    sum.into_iter().flat_map(Host::slots).chain(sum.is_none().then_some(value))
}

/// The dict of a part that is one call of `select`.
pub(super) fn conditions(part: Value<'_>) -> Option<Dict<'_>> {
    part.as_host().filter(|host| matches!(host.downcast(), Some(Select::Conditions)))?.slot(0).as_dict()
}

/// The type that Bazel takes a value to have once it is resolved. For a `select` it looks only at the first branch.
fn resolved_type(value: Value<'_>) -> &str {
    let first = parts(value).next().unwrap_or(value);
    let sample = conditions(first).and_then(|it| it.entries().next()).map_or(first, |(_, branch)| branch);
    if matches!(sample.type_name(), "tuple" | "range") { "list" } else { sample.type_name() }
}

impl HostType for Select {
    fn type_name(&self) -> &str {
        "select"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let text = |part| match conditions(part) {
            Some(conditions) => cx.repr(conditions.into()).map(|dict| format!("select({dict})")),
            None => cx.repr(part).map(|text| text.to_string()),
        };
        let has_union = Environment::of(cx).is_ok_and(|environment| environment.version() > Version::Seven);
        let operator = if has_union && resolved_type(this.into()) == "dict" { " | " } else { " + " };
        cx.nested(|| Ok(parts(this.into()).map(text).collect::<Result<Vec<_>>>()?.join(operator)))
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        this: Host<'a>,
        op: BinaryOp,
        side: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let operands = if side == Side::Left { [this.into(), other] } else { [other, this.into()] };
        let types = operands.map(resolved_type);
        if op != if types.contains(&"dict") { BinaryOp::Or } else { BinaryOp::Add } {
            return Ok(None);
        }
        match types {
            [left, right] if left != right => {
                Err(Error::new(format!("cannot join a {left} and a {right} when either is a select")))
            }
            _ => join(cx, &operands).map(Some),
        }
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        let is_alike = matches!(
            (self, other.downcast()),
            (Self::Conditions, Some(Self::Conditions)) | (Self::Sum, Some(Self::Sum))
        );
        let mut pairs = this.slots().zip(other.slots());
        let all_equal = || pairs.try_fold(true, |so_far, (left, right)| Ok(so_far && cx.equals(left, right)?));
        Ok(is_alike && this.slots().len() == other.slots().len() && cx.nested(all_equal)?)
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(None)
    }
}
