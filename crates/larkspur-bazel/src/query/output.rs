//! The formats in which a loaded workspace is printed.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::str::FromStr;

use bstr::ByteSlice;

use crate::load::Loaded;
use crate::model::{AttributeValue, Package, Target};

/// A way to print targets. None depends on the order in which packages were loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// `CLASS rule LABEL` for each target, as `bazel query` prints it.
    #[default]
    LabelKind,
    /// The outermost macro (`-` for none), rule class and number of targets, with tabs between.
    Macros,
    /// A table of the targets and memory of each rule class.
    Rules,
    /// A JSON object on a line for each target.
    Json,
}

impl FromStr for Output {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "label_kind" => Ok(Self::LabelKind),
            "macros" => Ok(Self::Macros),
            "rules" => Ok(Self::Rules),
            "json" => Ok(Self::Json),
            _ => Err(format!("unknown output `{name}`, want label_kind, macros, rules or json")),
        }
    }
}

impl Loaded {
    /// Prints the targets. `out` gets many small writes, so it should be buffered.
    pub fn write(&self, output: Output, out: &mut impl Write) -> io::Result<()> {
        match output {
            Output::LabelKind => self.targets().try_for_each(|(package, target)| {
                let parts = [target.class().name(), " rule //", package.name(), ":", target.name(), "\n"];
                parts.iter().try_for_each(|part| out.write_all(part.as_bytes()))
            }),
            Output::Macros => self.write_macros(out),
            Output::Rules => self.write_rules(out),
            Output::Json => self.targets().try_for_each(|(package, target)| self.write_json(package, target, out)),
        }
    }

    fn write_macros(&self, out: &mut impl Write) -> io::Result<()> {
        let mut counts = BTreeMap::<_, usize>::new();
        for (_, target) in self.targets() {
            *counts.entry((target.macro_name().unwrap_or("-"), target.class().name())).or_default() += 1;
        }
        counts.iter().try_for_each(|((name, class), count)| writeln!(out, "{name}\t{class}\t{count}"))
    }

    fn write_rules(&self, out: &mut impl Write) -> io::Result<()> {
        let mut totals = BTreeMap::<_, (usize, usize)>::new();
        for (_, target) in self.targets() {
            let (count, bytes) = totals.entry((target.class().name(), target.class().file())).or_default();
            *count += 1;
            *bytes += target.retained_bytes();
        }
        let mut rows: Vec<_> = totals.into_iter().collect();
        rows.sort_by_key(|&(_, (_, bytes))| std::cmp::Reverse(bytes));
        let width = rows.iter().map(|((name, _), _)| name.len()).fold("RULE".len(), usize::max);
        writeln!(out, "{:width$} {:>9} {:>12} {:>8}  DEFINED IN", "RULE", "TARGETS", "BYTES", "EACH")?;
        rows.into_iter().try_for_each(|((name, file), (count, bytes))| {
            let file = file.map_or_else(|| "-".to_owned(), |file| self.display(file.as_ref()));
            writeln!(out, "{name:width$} {count:>9} {bytes:>12} {:>8}  {file}", bytes / count)
        })
    }

    fn write_json(&self, package: &Package, target: &Target, out: &mut impl Write) -> io::Result<()> {
        let (line, column) = target.position();
        let location = format!("{}:{line}:{column}", package.build_file.path());
        let label = format!("//{}:{}", package.name(), target.name());
        let fields = [
            ("{\"label\":", Some(&*label)),
            (",\"kind\":", Some(target.class().name())),
            (",\"location\":", Some(&*location)),
            (",\"macro\":", target.macro_name()),
            (",\"attributes\":{\"name\":", Some(target.name())),
        ];
        for (key, value) in fields {
            out.write_all(key.as_bytes())?;
            serde_json::to_writer(&mut *out, &value)?;
        }
        for (attribute, value) in package.attributes(target) {
            out.write_all(b",")?;
            serde_json::to_writer(&mut *out, &attribute.name)?;
            out.write_all(b":")?;
            self.write_value(&value, out)?;
        }
        out.write_all(b"}}\n")
    }

    fn write_value<W: Write>(&self, value: &AttributeValue, out: &mut W) -> io::Result<()> {
        match value {
            AttributeValue::None => out.write_all(b"null"),
            AttributeValue::Bool(value) => write!(out, "{value}"),
            AttributeValue::Int(value) => write!(out, "{value}"),
            AttributeValue::String(text) => Ok(serde_json::to_writer(out, &text.to_str_lossy())?),
            AttributeValue::Label(label) => Ok(serde_json::to_writer(out, &self.display(label.as_ref()))?),
            AttributeValue::List(items) => write_all(["[", "]"], items, out, |item, out| self.write_value(item, out)),
            AttributeValue::Dict(pairs) | AttributeValue::Conditions(pairs) => {
                write_all(["{", "}"], pairs, out, |(key, value), out| {
                    self.write_key(key, out)?;
                    self.write_value(value, out)
                })
            }
            AttributeValue::Select(parts) => write_all(["{\"select\":[", "]}"], parts, out, |part, out| match part {
                AttributeValue::Conditions(_) => self.write_value(part, out),
                _ => {
                    write_all(["{\"//conditions:default\":", "}"], [part], out, |part, out| self.write_value(part, out))
                }
            }),
        }
    }

    fn write_key(&self, key: &AttributeValue, out: &mut impl Write) -> io::Result<()> {
        if let AttributeValue::String(_) | AttributeValue::Label(_) = key {
            self.write_value(key, out)?;
        } else {
            let mut text = Vec::new();
            self.write_value(key, &mut text)?;
            serde_json::to_writer(&mut *out, &text.to_str_lossy())?;
        }
        out.write_all(b":")
    }
}

/// Writes `items` between two brackets, with commas.
fn write_all<T, W: Write>(
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut W,
    write: impl Fn(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(open.as_bytes())?;
    for (index, item) in items.into_iter().enumerate() {
        out.write_all(if index == 0 { b"" } else { b"," })?;
        write(item, out)?;
    }
    out.write_all(close.as_bytes())
}
