//! Rankings laid out as tables. The terminal and the web page show the same cells.

use foldhash::HashMap;

use super::{Report, Row, SourceLine};
use crate::text::{format_change, format_growth, format_value, percent, printable};

/// Columns of figures, followed by columns of text.
pub(super) struct Table {
    pub(super) headings: Vec<String>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// How many rows were left out.
    pub(super) omitted: usize,
}

pub(super) struct Cell {
    pub(super) text: String,
    /// What a figure sorts by. Text has none.
    pub(super) value: Option<f64>,
}

impl Table {
    pub(super) fn has_figures_in(&self, column: usize) -> bool {
        self.rows.first().is_some_and(|row| row[column].value.is_some())
    }
}

/// Which figures a table has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Figures {
    /// Self and total cost, and the count if there is one.
    All,
    /// Self and total cost.
    SelfAndTotal,
    /// For keys that divide the profile between them.
    Total,
}

/// The longest excerpt of a line, in characters. Generated files have very long lines.
const MAX_EXCERPT: usize = 100;

impl Report<'_> {
    pub(super) fn function_table(&self, limit: usize) -> Table {
        self.table(&self.functions_by_id(), limit, Figures::All, ["function", "defined at"], |&id| {
            let function = self.profile.function(id);
            let place =
                if function.has_source() { format!("{}:{}", function.file, function.line) } else { String::new() };
            [self.name(id).to_owned(), place]
        })
    }

    pub(super) fn line_table(&self, limit: usize) -> Table {
        let mut rows = self.lines();
        rows.retain(|row| row.change().own != 0);
        let mut files = HashMap::default();
        self.table(&rows, limit, Figures::SelfAndTotal, ["line", "source"], |&SourceLine { file, line }| {
            let Some(index) = (line as usize).checked_sub(1) else {
                return [file.to_owned(), if self.compared { "(deleted lines)" } else { "" }.to_owned()];
            };
            let lines = files.entry(file).or_insert_with(|| self.source_lines(file));
            [
                format!("{file}:{line}"),
                excerpt(lines.get(index).map_or(self.profile.why_no_source(file), |text| text.trim())),
            ]
        })
    }

    pub(super) fn root_table(&self, limit: usize) -> Table {
        self.table(&self.roots(), limit, Figures::Total, ["root"], |&name| [name.to_owned()])
    }

    pub(super) fn macro_table(&self, limit: usize) -> Table {
        self.table(&self.macros(), limit, Figures::Total, ["macro"], |name| [name.unwrap_or("(none)").to_owned()])
    }

    pub(super) fn label_table(&self, key: &str, limit: usize) -> Table {
        self.table(&self.label(key), limit, Figures::Total, [key], |value| {
            [value.as_deref().unwrap_or("(none)").to_owned()]
        })
    }

    fn table<K, const N: usize>(
        &self,
        rows: &[Row<K>],
        limit: usize,
        figures: Figures,
        headings: [&str; N],
        mut describe: impl FnMut(&K) -> [String; N],
    ) -> Table {
        let whole = self.total();
        let figure_headings = self.figures(&whole, &whole, figures).into_iter().map(|(heading, _)| heading);
        let cells = |row: &Row<K>| {
            let texts = describe(&row.key).map(|text| Cell { text: printable(&text), value: None });
            self.figures(row, &whole, figures).into_iter().map(|(_, cell)| cell).chain(texts).collect()
        };
        Table {
            headings: figure_headings.chain(headings).map(printable).collect(),
            rows: rows.iter().take(limit).map(cells).collect(),
            omitted: rows.len().saturating_sub(limit),
        }
    }

    /// A row's figures, each with its heading.
    fn figures<K>(&self, row: &Row<K>, whole: &Row<()>, figures: Figures) -> Vec<(&str, Cell)> {
        let (unit, change) = (&self.metric().unit, row.change());
        let plain = |value| Cell { text: format_value(value, unit), value: Some(value as f64) };
        let signed = |value, unit| Cell { text: format_change(value, unit), value: Some(value as f64) };
        let share = |value| Cell { text: format!("{:.2}%", percent(value, whole.cost.own)), value: Some(value as f64) };
        let mut cells = Vec::new();
        if self.compared {
            let (now, base) = (row.cost.own, row.base.own);
            let growth = Cell { text: format_growth(now, base), value: Some(change.own as f64 / base.max(1) as f64) };
            cells.extend([("change", signed(change.own, unit)), ("change%", growth)]);
            cells.extend([("base", plain(base)), ("now", plain(now))]);
            cells.extend((figures != Figures::Total).then(|| ("total change", signed(change.total, unit))));
        } else {
            if figures != Figures::Total {
                cells.extend([("self", plain(change.own)), ("self%", share(change.own))]);
            }
            cells.extend([("total", plain(change.total)), ("total%", share(change.total))]);
        }
        if let Some(metric) = self.count_metric().filter(|_| figures == Figures::All) {
            let count = Cell { text: change.count.to_string(), value: Some(change.count as f64) };
            cells.push((
                &self.metrics()[metric].name,
                if self.compared { signed(change.count, "count") } else { count },
            ));
        }
        cells
    }

    /// One line that says what the whole profile amounts to.
    pub(super) fn headline(&self) -> String {
        let (metric, Row { cost, base, .. }) = (self.metric(), self.total());
        let mut line = format!("{}: {}", metric.name, format_value(cost.own, &metric.unit));
        if self.compared {
            let (change, growth) =
                (format_change(cost.own - base.own, &metric.unit), format_growth(cost.own, base.own));
            line += &format!(", was {} ({change}, {growth})", format_value(base.own, &metric.unit));
        } else if let Some(count) = self.count_metric() {
            line += &format!(" in {} {}", cost.count, self.metrics()[count].name);
        }
        printable(&line)
    }
}

/// A line of source, cut to a length that fits a report.
pub(super) fn excerpt(line: &str) -> String {
    match line.char_indices().nth(MAX_EXCERPT) {
        Some((end, _)) => printable(&line[..end]) + "…",
        None => printable(line),
    }
}
