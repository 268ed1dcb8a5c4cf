//! The `build` output: each rule as the call that would declare it, with macros and globs expanded.

use std::collections::HashSet;
use std::io::{self, Write};

use super::names::Names;
use crate::model::{AttributeType, AttributeValue};
use crate::query::attributes::Shown;
use crate::query::item::{Item, View};
use crate::query::list::write_list;

/// Writes each rule once. A generated file stands for its rule, and other targets are left out.
pub(super) fn write<'i>(
    items: impl Iterator<Item = &'i Item>,
    names: &Names<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut written = HashSet::new();
    for item in items {
        let (View::Rule(package, rule) | View::Generated(package, rule)) = item.view() else { continue };
        if !written.insert(std::ptr::from_ref(rule)) {
            continue;
        }
        writeln!(out, "# {}\n{}(", names.location(item), rule.class().name())?;
        for Shown { name, kind, value, .. } in Shown::all(package, rule).filter(|shown| shown.is_explicit) {
            write!(out, "  {} = ", name.replace('$', "_"))?;
            write_value(&value, kind, names, out)?;
            out.write_all(b",\n")?;
        }
        out.write_all(b")\n\n")?;
    }
    Ok(())
}

fn write_value<W: Write>(
    value: &AttributeValue,
    kind: AttributeType,
    names: &Names<'_>,
    out: &mut W,
) -> io::Result<()> {
    let write = |value, out: &mut W| write_value(value, kind, names, out);
    let write_pair = |pair: &'_ (AttributeValue, AttributeValue), out: &mut W| {
        write_list(["", ": ", ""], [&pair.0, &pair.1], out, |value, out| write_value(value, kind, names, out))
    };
    match value {
        AttributeValue::None => out.write_all(b"None"),
        AttributeValue::Bool(value) => out.write_all(if *value { b"True" } else { b"False" }),
        AttributeValue::Int(value) => write!(out, "{value}"),
        AttributeValue::String(text) => write_string(text, out),
        AttributeValue::Label(label) => write_string(names.label(label.as_ref()).as_bytes(), out),
        AttributeValue::List(items) => write_list(["[", ", ", "]"], items, out, write),
        AttributeValue::Dict(pairs) => write_list(["{", ", ", "}"], pairs, out, write_pair),
        AttributeValue::Conditions(pairs) => write_list(["select({", ", ", "})"], pairs, out, write_pair),
        AttributeValue::Select(parts) => {
            let is_dict = matches!(kind.zero(), AttributeValue::Dict(_));
            write_list(["", if is_dict { " | " } else { " + " }, ""], parts, out, write)
        }
    }
}

fn write_string(text: &[u8], out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"\"")?;
    for &byte in text {
        match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => write!(out, "{}", byte.escape_ascii())?,
            // Bazel's files have no `\x`.
            ..b' ' => write!(out, "\\{byte:03o}")?,
            _ => out.write_all(&[byte])?,
        }
    }
    out.write_all(b"\"")
}
