//! The `json` output: a line for each target, with the attributes that were set.

use std::io::{self, Write};

use bstr::ByteSlice;

use super::names::Names;
use crate::model::AttributeValue;
use crate::query::item::Item;
use crate::query::list::write_list;

pub(super) fn write_target(item: &Item, names: &Names<'_>, out: &mut impl Write) -> io::Result<()> {
    let (rule, (file, position)) = (item.rule(), item.place());
    let (line, column) = rule.map_or(position, |(_, rule)| rule.position());
    let location = format!("{}:{line}:{column}", file.to_label().path());
    let (label, kind) = (names.label(item.label()), item.kind().join(" "));
    let fields = [
        ("{\"label\":", Some(&*label)),
        (",\"kind\":", Some(rule.map_or(&*kind, |(_, rule)| rule.class().name()))),
        (",\"location\":", Some(&*location)),
        (",\"macro\":", rule.and_then(|(_, rule)| rule.macro_name())),
        (",\"attributes\":{\"name\":", Some(item.label().name)),
    ];
    for (key, value) in fields {
        out.write_all(key.as_bytes())?;
        serde_json::to_writer(&mut *out, &value)?;
    }
    for (attribute, value) in rule.into_iter().flat_map(|(package, rule)| package.attributes(rule)) {
        out.write_all(b",")?;
        serde_json::to_writer(&mut *out, &attribute.name)?;
        out.write_all(b":")?;
        write_value(&value, names, out)?;
    }
    out.write_all(b"}}\n")
}

fn write_value<W: Write>(value: &AttributeValue, names: &Names<'_>, out: &mut W) -> io::Result<()> {
    let write = |value, out: &mut W| write_value(value, names, out);
    match value {
        AttributeValue::None => out.write_all(b"null"),
        AttributeValue::Bool(value) => write!(out, "{value}"),
        AttributeValue::Int(value) => write!(out, "{value}"),
        AttributeValue::String(text) => Ok(serde_json::to_writer(out, &text.to_str_lossy())?),
        AttributeValue::Label(label) => Ok(serde_json::to_writer(out, &names.label(label.as_ref()))?),
        AttributeValue::List(items) => write_list(["[", ",", "]"], items, out, write),
        AttributeValue::Dict(pairs) | AttributeValue::Conditions(pairs) => {
            // Every type of dict has strings or labels as keys.
            write_list(["{", ",", "}"], pairs, out, |(key, value), out| {
                write_list(["", ":", ""], [key, value], out, write)
            })
        }
        AttributeValue::Select(parts) => write_list(["{\"select\":[", ",", "]}"], parts, out, |part, out| match part {
            AttributeValue::Conditions(_) => write(part, out),
            _ => write_list(["{\"//conditions:default\":", "", "}"], [part], out, write),
        }),
    }
}
