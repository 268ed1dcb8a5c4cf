//! Rankings laid out as tables. The terminal and the web page show the same cells.

use cranelift_entity::EntityRef;
use foldhash::HashMap;

use super::Report;
use super::calls::Call;
use super::listing::{Quoter, excerpt};
use super::rows::{Row, SourceLine};
use crate::profile::FunctionId;
use crate::text::{format_change, format_growth, format_value, percent, printable};

/// The longest excerpt of a line that fits a terminal, in characters.
pub(super) const MAX_EXCERPT: usize = 100;

/// Stands for a change that is within the sampling error.
const NO_CHANGE: &str = "~";

/// Columns of figures, followed by columns of text.
pub(super) struct Table<'a> {
    pub(super) headings: Vec<String>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// What each row leads to.
    #[cfg_attr(not(feature = "html"), expect(dead_code))]
    pub(super) links: Vec<Link<'a>>,
    /// How many rows were left out.
    pub(super) omitted: usize,
}

/// What a click on a row of the web page shows.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "html"), expect(dead_code))]
pub(super) enum Link<'a> {
    None,
    Function(FunctionId),
    Line(SourceLine<'a>),
}

pub(super) struct Cell {
    pub(super) text: String,
    /// What a figure sorts by. Text has none.
    pub(super) value: Option<f64>,
}

impl Table<'_> {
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

impl Report<'_> {
    pub(super) fn function_table(&self, limit: usize) -> Table<'_> {
        self.table(&self.functions_by_id(), limit, Figures::All, ["function", "defined at"], |&id| {
            ([self.name(id).to_owned(), self.definition(id)], Link::Function(id))
        })
    }

    pub(super) fn line_table(&self, limit: usize) -> Table<'_> {
        let mut rows = self.lines();
        rows.retain(|row| row.change().own != 0);
        let mut quoter = Quoter::new(&self.profile);
        self.table(&rows, limit, Figures::SelfAndTotal, ["line", "source"], |&line| {
            (self.place_and_source(line, &mut quoter), Link::Line(line))
        })
    }

    pub(super) fn root_table(&self, limit: usize) -> Table<'_> {
        self.table(&self.roots(), limit, Figures::Total, ["root"], |&name| ([name.to_owned()], Link::None))
    }

    pub(super) fn macro_table(&self, limit: usize) -> Table<'_> {
        self.table(&self.macros_by_id(), limit, Figures::Total, ["macro"], |&id| {
            ([id.map_or("(none)", |id| self.name(id)).to_owned()], id.map_or(Link::None, Link::Function))
        })
    }

    pub(super) fn phase_table(&self, limit: usize) -> Table<'_> {
        self.table(&self.phases(), limit, Figures::Total, ["phase"], |name| {
            ([name.unwrap_or("(running Starlark)").to_owned()], Link::None)
        })
    }

    /// Each row leads to the line that costs most under its value.
    pub(super) fn label_table(&self, key: &str, limit: usize) -> Table<'_> {
        let (lines, mut hottest) = (self.owning_lines(), HashMap::default());
        for row in self.divide(|sample| Some((self.label_of(sample, key)?, lines[sample.stack.index()]?))) {
            hottest.entry(row.key.0).or_insert(Link::Line(row.key.1));
        }
        self.table(&self.label(key), limit, Figures::Total, [key], |value| match value {
            Some(value) => ([value.clone()], hottest.get(value).copied().unwrap_or(Link::None)),
            None => (["(none)".to_owned()], Link::None),
        })
    }

    /// A table of `calls`, which shows one of the two functions of each under `heading`.
    pub(super) fn call_table<'r>(
        &'r self,
        calls: &[Row<Call<'r>>],
        limit: usize,
        heading: &str,
        shown: fn(&Call<'_>) -> FunctionId,
    ) -> Table<'r> {
        let mut quoter = Quoter::new(&self.profile);
        self.table(calls, limit, Figures::All, [heading, "line", "source"], |call| {
            let [place, source] = call.line.map(|line| self.place_and_source(line, &mut quoter)).unwrap_or_default();
            ([self.name(shown(call)).to_owned(), place, source], Link::Function(shown(call)))
        })
    }

    /// `file:line` for a Starlark function, and nothing for a built-in.
    fn definition(&self, id: FunctionId) -> String {
        let function = self.profile.function(id);
        if function.has_source() { format!("{}:{}", function.file, function.line) } else { String::new() }
    }

    /// `file:line`, and the text of the line or why there is none.
    pub(super) fn place_and_source(&self, line: SourceLine<'_>, quoter: &mut Quoter<'_>) -> [String; 2] {
        if line.line == 0 {
            return [line.file.to_owned(), if self.compared { "(deleted lines)" } else { "" }.to_owned()];
        }
        let source = quoter.line(line).unwrap_or_else(|| self.profile.why_no_source(line.file));
        [format!("{}:{}", line.file, line.line), excerpt(source, MAX_EXCERPT)]
    }

    fn table<'r, K, const N: usize>(
        &self,
        rows: &[Row<K>],
        limit: usize,
        figures: Figures,
        headings: [&str; N],
        mut describe: impl FnMut(&K) -> ([String; N], Link<'r>),
    ) -> Table<'r> {
        let whole = self.total();
        let figure_headings = self.figure_cells(&whole, &whole, figures).into_iter().map(|(heading, _)| heading);
        let (cells, links) = (rows.iter().take(limit))
            .map(|row| {
                let (texts, link) = describe(&row.key);
                let texts = texts.map(|text| Cell { text: printable(&text), value: None });
                (self.figure_cells(row, &whole, figures).into_iter().map(|(_, cell)| cell).chain(texts).collect(), link)
            })
            .unzip();
        let headings = figure_headings.chain(headings).map(printable).collect();
        Table { headings, rows: cells, links, omitted: rows.len().saturating_sub(limit) }
    }

    /// A row's figures, each with its heading.
    fn figure_cells<K>(&self, row: &Row<K>, whole: &Row<()>, figures: Figures) -> Vec<(&str, Cell)> {
        let (unit, change) = (&self.metric().unit, row.change());
        let plain = |value| Cell { text: format_value(value, unit), value: Some(value as f64) };
        let signed = |value, unit| Cell {
            text: self.or_no_change(value, format_change(value, unit)),
            value: Some(value as f64),
        };
        let share = |value| Cell { text: format!("{:.2}%", percent(value, whole.cost.own)), value: Some(value as f64) };
        let mut cells = Vec::new();
        if self.compared {
            let (now, base) = (row.cost.own, row.base.own);
            let growth = Cell {
                text: self.or_no_change(change.own, format_growth(now, base)),
                value: Some(change.own as f64 / base.max(1) as f64),
            };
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

    /// The `text` of a change, unless that is zero in a sampled metric, where it only means that none can be seen.
    fn or_no_change(&self, change: i64, text: String) -> String {
        if change == 0 && self.weights[self.metric] != [0.0; 2] { NO_CHANGE.to_owned() } else { text }
    }

    /// One line that says what the whole profile amounts to.
    pub(super) fn headline(&self) -> String {
        let (metric, total) = (self.metric(), self.total());
        let mut line = format!("{}: {}", metric.name, format_value(total.cost.own, &metric.unit));
        if self.compared {
            line += &format!(", was {} ({})", format_value(total.base.own, &metric.unit), self.describe_change(&total));
        } else if let Some(count) = self.count_metric() {
            line += &format!(" in {} {}", total.cost.count, self.metrics()[count].name);
        }
        printable(&line)
    }

    /// How a row's total has changed, such as `+14.00ms, +56.0%`.
    pub(super) fn describe_change<K>(&self, row: &Row<K>) -> String {
        let unit = &self.metric().unit;
        if row.change().total == 0 && row.noise.total > 0 {
            return format!("no change: the sampling error is ±{}", format_value(row.noise.total, unit));
        }
        format!("{}, {}", format_change(row.change().total, unit), format_growth(row.cost.total, row.base.total))
    }
}
