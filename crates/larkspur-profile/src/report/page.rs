//! A report as one web page that needs no network.
//!
//! The page is a fixed document and script, and the report's data as JSON. All the rankings are made
//! here; the script draws them, and reshapes the tree of calls for the flame graph. It puts the profile's
//! strings only into text nodes, so none can become markup. `page/script.js` describes the data.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use cranelift_entity::EntityRef;
use foldhash::HashMap;
use serde_json::{Value, json};

use super::Report;
use super::json::write_escaped;
use super::listing::{Quoter, excerpt, lines_around};
use super::rows::{Costs, Row, SourceLine, add};
use super::table::{Link, Table};
use crate::IndexSet;
use crate::format::PAGE_START;
use crate::profile::{Function, FunctionId};
use crate::text::{printable, scales};
use crate::trie::Trie;

/// The most rows in one table.
const MAX_ROWS: usize = 2000;

/// The lines that are shown on each side of one that has a cost.
const CONTEXT_LINES: usize = 15;

/// The longest excerpt of a line, in characters.
const MAX_EXCERPT: usize = 200;

/// The files that the page refers to, and the lines in each that it has to show.
#[derive(Default)]
struct Files {
    names: IndexSet<String>,
    wanted: BTreeMap<usize, BTreeSet<u32>>,
}

impl Files {
    /// `[file index, line]`
    fn place(&mut self, SourceLine { file, line }: SourceLine<'_>) -> Value {
        let index = self.names.get_index_of(file).unwrap_or_else(|| self.names.insert_full(file.to_owned()).0);
        self.wanted.entry(index).or_default().insert(line);
        json!([index, line])
    }
}

impl Report<'_> {
    /// Writes the report as a self-contained web page, with a tab for each of the profile's metrics.
    /// The page contains the source around every line that has a cost.
    pub fn write_html(&self, title: &str, mut out: impl Write) -> io::Result<()> {
        let mut files = Files::default();
        // A count of samples is the same picture as their weight.
        let is_shown = |&metric: &usize| metric == self.metric || self.metrics()[metric].name != "samples";
        let metrics = Value::from_iter((0..self.metrics().len()).filter(is_shown).map(|metric| {
            let (profile, names, weights) = (Cow::Borrowed(&*self.profile), self.names.clone(), self.weights.clone());
            Report { profile, names, weights, metric, compared: self.compared }.metric_data(&mut files)
        }));
        let functions = self.profile.functions().zip(&self.names);
        let data = json!({
            "title": printable(title),
            "compared": self.compared,
            "notes": Vec::from_iter(self.profile.notes.iter().map(|note| printable(note))),
            "chosen": printable(&self.metric().name),
            "functions": Value::from_iter(functions.map(|(function, name)| json!([printable(name), kind(function)]))),
            "metrics": metrics,
            "files": self.file_data(&files),
        });
        write!(
            out,
            "{PAGE_START}<style>\n{}</style>\n{}",
            include_str!("page/style.css"),
            include_str!("page/body.html")
        )?;
        write!(out, r#"<script type="application/json" id="data">"#)?;
        write_escaped(&data, &mut out)?;
        writeln!(
            out,
            "</script>\n<script>\n{}{}</script>",
            include_str!("page/graph.js"),
            include_str!("page/script.js")
        )
    }

    fn metric_data(&self, files: &mut Files) -> Value {
        let mut tables = vec![
            ("macro".to_owned(), self.macro_table(MAX_ROWS)),
            ("function".to_owned(), self.function_table(MAX_ROWS)),
            ("line".to_owned(), self.line_table(MAX_ROWS)),
        ];
        tables.extend(self.label_keys().into_iter().map(|key| (printable(key), self.label_table(key, MAX_ROWS))));
        let figures = |row: Row<()>| if self.compared { row.change() } else { row.cost };
        json!({
            "name": printable(&self.metric().name),
            "headline": self.headline(),
            "scales": scales(&self.metric().unit),
            "tables": Value::from_iter(tables.iter().map(|(name, table)| table_data(name, table, files))),
            "tree": self.tree_data(),
            "hottest": Value::from_iter(self.hottest_lines().into_iter().map(|line| line.map(|it| files.place(it)))),
            "lines": Value::from_iter(self.lines().iter().map(|row| {
                let cost = figures(row.with_key(()));
                json!([files.place(row.key), cost.own, cost.total])
            })),
            "calls": Value::from_iter(self.calls().iter().map(|row| {
                let (call, total) = (row.key, figures(row.with_key(())).total);
                json!([call.caller.index(), call.callee.index(), call.line.map(|line| files.place(line)), total])
            })),
        })
    }

    /// The tree of calls, with each node after its parent, as four columns. Node 0 is the root.
    fn tree_data(&self) -> Value {
        let mut tree = Trie::<FunctionId, Costs>::default();
        let mut nodes = HashMap::default();
        // Only the stacks that have a cost are copied, each from where it leaves those before it.
        for (sample, costs) in self.costly_samples() {
            let (mut stack, mut missing) = (sample.stack, Vec::new());
            while let Some((parent, frame)) = self.profile.stacks().edge(stack).filter(|_| !nodes.contains_key(&stack))
            {
                missing.push((stack, self.profile.location(frame).function));
                stack = parent;
            }
            let mut node = nodes.get(&stack).copied().unwrap_or_default();
            for (stack, function) in missing.into_iter().rev() {
                node = tree.child(node, function);
                nodes.insert(stack, node);
            }
            add(&mut tree[node], costs);
        }
        let column =
            |root: i64, of_node: &dyn Fn(_) -> i64| Vec::from_iter([root].into_iter().chain(tree.edges().map(of_node)));
        let root = tree[Default::default()];
        json!({
            "parents": column(-1, &|(_, parent, _)| parent.index() as i64),
            "functions": column(-1, &|(_, _, function)| function.index() as i64),
            "costs": column(root[0].own, &|(node, _, _)| tree[node][0].own),
            "bases": self.compared.then(|| column(root[1].own, &|(node, _, _)| tree[node][1].own)),
            "weights": self.weights[self.metric],
        })
    }

    /// For each function, by the index of its id, its line with the most own cost, or else with the most in total.
    fn hottest_lines(&self) -> Vec<Option<SourceLine<'_>>> {
        let mut rows = self.by_frame(|frame| Some((frame.function, self.source_line(frame.function, frame.line)?)));
        rows.sort_unstable_by_key(|row| (row.key.1.line == 0, row.rank(), row.key));
        let mut hottest = vec![None; self.names.len()];
        for Row { key: (function, line), .. } in rows {
            hottest[function.index()].get_or_insert(line);
        }
        hottest
    }

    fn file_data(&self, files: &Files) -> Value {
        let mut quoter = Quoter::new(&self.profile);
        Value::from_iter(files.wanted.iter().map(|(&index, wanted)| {
            let (file, text) = (&files.names[index], quoter.lines(&files.names[index]));
            let numbers = lines_around(wanted.iter().copied(), CONTEXT_LINES, text.len());
            json!({
                "name": printable(file),
                "missing": text.is_empty().then(|| self.profile.why_no_source(file)),
                "texts": Vec::from_iter(numbers.iter().map(|number| excerpt(text[number - 1], MAX_EXCERPT))),
                "numbers": numbers,
            })
        }))
    }
}

/// What decides a function's colour.
fn kind(function: &Function) -> &'static str {
    match function {
        _ if function.is_toplevel() => "toplevel",
        _ if function.has_source() => "starlark",
        _ if function.is_phase() => "phase",
        _ => "builtin",
    }
}

fn table_data(name: &str, table: &Table<'_>, files: &mut Files) -> Value {
    let rows = table.rows.iter().zip(&table.links).map(|(cells, link)| {
        let (function, place) = match *link {
            Link::None => (None, None),
            Link::Function(id) => (Some(id.index()), None),
            Link::Line(line) => (None, Some(files.place(line))),
        };
        let texts = Vec::from_iter(cells.iter().map(|cell| &cell.text));
        json!([texts, Vec::from_iter(cells.iter().map_while(|cell| cell.value)), function, place])
    });
    json!({"name": name, "headings": table.headings, "rows": Value::from_iter(rows), "omitted": table.omitted})
}
