//! Reports as JSON, for scripts. Figures are whole numbers in the metric's unit.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::Report;
use super::gate::{Regression, Subject};
use super::listing::Quoter;
use super::rows::{Cost, Row, SourceLine};
use crate::profile::FunctionId;
use crate::text::changes_display;

impl Report<'_> {
    /// Writes every table as one JSON object, with up to `limit` rows in each. If `regressions` are
    /// given, they are a table too. `docs/profiling.md` describes the fields.
    pub fn write_json(&self, limit: usize, regressions: Option<&[Regression<'_>]>, out: impl Write) -> io::Result<()> {
        let mut quoter = Quoter::new(&self.profile);
        let mut line =
            |line: &SourceLine<'_>| json!({"file": line.file, "line": line.line, "source": quoter.line(*line)});
        let labels = self.label_keys().into_iter();
        let labels = labels.map(|key| (key.to_owned(), self.rows(&self.label(key), limit, |it| json!({"value": it}))));
        let mut report = json!({
            "metric": self.metric().name,
            "unit": self.metric().unit,
            "notes": self.profile.notes,
            "total": self.figures(&self.total(), json!({})),
            "functions": self.rows(&self.functions_by_id(), limit, |&id| self.function_json(Some(id))),
            "lines": self.rows(&self.lines(), limit, &mut line),
            "macros": self.rows(&self.macros_by_id(), limit, |&id| self.function_json(id)),
            "roots": self.rows(&self.roots(), limit, |name| json!({"name": name})),
            "labels": Map::from_iter(labels),
            "calls": self.rows(&self.calls(), limit, |call| json!({
                "caller": self.name(call.caller),
                "callee": self.name(call.callee),
                "file": call.line.map(|it| it.file),
                "line": call.line.map(|it| it.line),
            })),
        });
        if let Some(regressions) = regressions {
            report["regressions"] = Value::from_iter(regressions.iter().map(|Regression { row, lines }| {
                let (kind, name) = match row.key {
                    Subject::Total => ("total", None),
                    Subject::Macro(name) => ("macro", Some(name)),
                    Subject::Function(name) => ("function", Some(name)),
                };
                self.figures(row, json!({"kind": kind, "name": name, "lines": self.rows(lines, usize::MAX, &mut line)}))
            }));
        }
        write_escaped(&report, out)
    }

    fn function_json(&self, id: Option<FunctionId>) -> Value {
        let function = id.map(|id| self.profile.function(id)).filter(|function| function.has_source());
        let (file, line) = function.map(|function| (&*function.file, function.line)).unzip();
        json!({"name": id.map(|id| self.name(id)), "file": file, "line": line})
    }

    fn rows<K>(&self, rows: &[Row<K>], limit: usize, mut describe: impl FnMut(&K) -> Value) -> Value {
        rows.iter().take(limit).map(|row| self.figures(row, describe(&row.key))).collect()
    }

    /// Adds a row's figures to the object that describes its key.
    fn figures<K>(&self, row: &Row<K>, mut object: Value) -> Value {
        let fill = |object: &mut Value, cost: Cost| {
            (object["self"], object["total"], object["count"]) =
                (cost.own.into(), cost.total.into(), cost.count.into());
        };
        fill(&mut object, row.cost);
        if self.compared {
            fill(&mut object["base"], row.base);
            fill(&mut object["change"], row.change());
        }
        object
    }
}

/// Writes JSON in which no character can act on a terminal, or end the element of a web page that holds it.
/// Outside strings JSON has none of those, and inside them an escape means the same.
pub(super) fn write_escaped(value: &Value, mut out: impl Write) -> io::Result<()> {
    let text = value.to_string();
    let mut written = 0;
    for (at, found) in text.match_indices(|character| character == '<' || changes_display(character)) {
        out.write_all(&text.as_bytes()[written..at])?;
        found.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
        written = at + found.len();
    }
    writeln!(out, "{}", &text[written..])
}
