//! Turns attribute values back into Starlark values.

use larkspur::{Context, Dict, List, Result, Str, Tuple, Value};

use super::environment::Environment;
use super::select;
use crate::model::record::RecordReader;
use crate::model::{AttributeValue, Label, LabelRef, Version};

/// How attribute values appear in Starlark.
#[derive(Clone, Copy)]
pub(crate) enum View<'l> {
    /// To initializers: with lists and `Label`s, and otherwise as they were given.
    Given,
    /// To symbolic macros and the other functions of a rule: with lists and `Label`s, and each part of a `select` as one.
    Argument,
    /// From `existing_rule` in this package: with tuples, labels as strings, and each part of a `select` as one.
    Existing(&'l Label),
    /// To tests: with lists, and labels as the strings that this package would have for them.
    Written(&'l Label),
}

pub(crate) fn attach<'a>(cx: Context<'a>, value: &AttributeValue, view: View<'_>) -> Result<Value<'a>> {
    let all = |values: &[AttributeValue]| values.iter().map(|it| attach(cx, it, view)).collect::<Result<Vec<_>>>();
    let dict = |pairs: &[(AttributeValue, AttributeValue)], keys| {
        let pairs = pairs.iter().map(|(key, value)| Ok((attach(cx, key, keys)?, attach(cx, value, view)?)));
        Dict::collect(cx, pairs.collect::<Result<Vec<_>>>()?)
    };
    cx.charge(1)?;
    match (value, view) {
        (AttributeValue::None, _) => Ok(Value::NONE),
        (&AttributeValue::Bool(value), _) => cx.alloc(value),
        (&AttributeValue::Int(value), _) => cx.alloc(value),
        (AttributeValue::String(text), _) => cx.alloc(Str::new(cx, text)?),
        (AttributeValue::Label(label), View::Given | View::Argument) => cx.alloc(label.clone()),
        (AttributeValue::Label(label), View::Existing(base)) => {
            label_text(cx, label.as_ref(), base.as_ref(), &mut String::new())
        }
        (AttributeValue::Label(label), View::Written(base)) if label.as_ref().is_beside(base.as_ref()) => {
            cx.alloc(format!(":{}", label.name()))
        }
        (AttributeValue::Label(label), View::Written(_)) => {
            cx.alloc(Environment::of(cx)?.repositories.display(label.as_ref()))
        }
        (AttributeValue::List(items), View::Given | View::Argument | View::Written(_)) => {
            cx.alloc(List::new(cx, &all(items)?)?)
        }
        (AttributeValue::List(items), View::Existing(_)) => cx.alloc(Tuple::new(cx, &all(items)?)?),
        (AttributeValue::Dict(pairs), _) => cx.alloc(dict(pairs, view)?),
        (AttributeValue::Select(parts), _) => {
            let part = |part: &AttributeValue| match part {
                AttributeValue::Conditions(_) => attach(cx, part, view),
                plain if matches!(view, View::Given | View::Written(_)) => attach(cx, plain, view),
                plain => attach(cx, &always(plain.clone()), view),
            };
            select::join(cx, &parts.iter().map(part).collect::<Result<Vec<_>>>()?)
        }
        (AttributeValue::Conditions(pairs), _) => {
            let are_labels = Environment::of(cx)?.version() >= Version::Nine && !matches!(view, View::Written(_));
            let keys = if are_labels { View::Argument } else { view };
            select::new(cx, dict(pairs, keys)?, Value::NONE)
        }
    }
}

/// A list of labels as `existing_rule` shows it, straight from a record. Macros read these of every earlier rule.
pub(super) fn attach_labels<'a>(cx: Context<'a>, reader: &mut RecordReader<'_>) -> Result<Value<'a>> {
    let (count, base) = (reader.list_len().unwrap_or_default(), reader.base);
    cx.charge(1 + count)?;
    let (mut items, mut buffer) = (Ok(Vec::with_capacity(count)), String::new());
    reader.visit_labels(&mut |label, _| match (&mut items, label_text(cx, label, base, &mut buffer)) {
        (Ok(items), Ok(text)) => items.push(text),
        (_, Err(error)) => items = Err(error),
        (Err(_), Ok(_)) => {}
    });
    cx.alloc(Tuple::new(cx, &items?)?)
}

/// A label as a string, which is short if the label is beside `base`.
fn label_text<'a>(cx: Context<'a>, label: LabelRef<'_>, base: LabelRef<'_>, buffer: &mut String) -> Result<Value<'a>> {
    if !label.is_beside(base) {
        return cx.alloc(label.to_string());
    }
    buffer.clear();
    buffer.extend([":", label.name]);
    cx.alloc(buffer.as_str())
}

/// The conditions of a `select` that has only a default branch.
fn always(value: AttributeValue) -> AttributeValue {
    AttributeValue::Conditions(vec![(AttributeValue::Label(LabelRef::DEFAULT_CONDITION.to_label()), value)])
}
