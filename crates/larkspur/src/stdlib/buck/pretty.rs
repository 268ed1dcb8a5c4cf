//! `prepr`: a container of one element stays on its line, and one of more has a line for each.

use crate::base::Result;
use crate::runtime::{Context, Str, Typed, Value};
use crate::stdlib::namespace::Members;
use crate::text::{Path, Text};

pub(super) fn repr<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Str<'a>> {
    let mut printer = Printer { cx, text: Text::new(cx), path: Path::default(), indent: 0 };
    printer.value(value)?;
    printer.text.finish()
}

struct Printer<'a> {
    cx: Context<'a>,
    text: Text<'a>,
    path: Path,
    indent: usize,
}

/// What comes before an element.
enum Label<'a> {
    Nothing,
    Key(Value<'a>),
    Field(Str<'a>),
}

impl<'a> Printer<'a> {
    fn value(&mut self, value: Value<'a>) -> Result<()> {
        let (plain, field) = (|item| (Label::Nothing, item), |(name, item)| (Label::Field(name), item));
        match value.typed() {
            Typed::List(_) | Typed::Dict(_) if !self.path.enter(value) => {
                self.text.push(if value.as_list().is_some() { "[...]" } else { "{...}" })
            }
            Typed::List(list) => {
                self.container(["[", "]"], &mut list.items().into_iter().map(plain)).map(|()| self.path.leave(value))
            }
            Typed::Dict(dict) => {
                let mut entries = dict.entries().map(|(key, item)| (Label::Key(key), item));
                self.container(["{", "}"], &mut entries).map(|()| self.path.leave(value))
            }
            Typed::Tuple(tuple) if let &[only] = tuple.items() => self.cx.nested(|| {
                self.text.push("( ").and_then(|()| self.value(only))?;
                self.text.push(", )")
            }),
            Typed::Tuple(tuple) => self.container(["(", ")"], &mut tuple.into_iter().map(plain)),
            Typed::Set(set) => self.container(["set([", "])"], &mut set.elements().map(plain)),
            Typed::Struct(fields) => self.container(["struct(", ")"], &mut fields.in_order().map(field)),
            Typed::Record(record) => {
                self.container([&format!("record[{}](", record.name()), ")"], &mut record.fields().map(field))
            }
            Typed::Host(host) if let (Some(Members), Some(members)) = (host.downcast(), host.fields()) => {
                self.container(["namespace(", ")"], &mut members.in_order().map(field))
            }
            _ => self.text.push_repr(value),
        }
    }

    fn container(
        &mut self,
        [open, close]: [&str; 2],
        elements: &mut dyn ExactSizeIterator<Item = (Label<'a>, Value<'a>)>,
    ) -> Result<()> {
        let (len, outer) = (elements.len(), self.indent);
        self.text.push(open)?;
        self.indent += usize::from(len > 1);
        for (index, (label, element)) in elements.enumerate() {
            self.text.push(if index == 0 { "" } else { "," }).and_then(|()| self.gap(len))?;
            self.cx.nested(|| {
                match label {
                    Label::Nothing => {}
                    Label::Key(key) => self.value(key).and_then(|()| self.text.push(": "))?,
                    Label::Field(name) => self.text.push(name).and_then(|()| self.text.push("="))?,
                }
                self.value(element)
            })?;
        }
        self.indent = outer;
        self.gap(len).and_then(|()| self.text.push(close))
    }

    /// Writes the space before an element or the closing bracket, in a container of `len` elements.
    fn gap(&mut self, len: usize) -> Result<()> {
        self.cx.charge(1).and_then(|()| self.cx.charge_bytes(self.indent * 2))?;
        match len {
            0 => Ok(()),
            1 => self.text.push(" "),
            _ => self.text.push("\n").and_then(|()| self.text.push("  ".repeat(self.indent))),
        }
    }
}
