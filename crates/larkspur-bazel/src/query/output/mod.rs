//! The forms in which an answer is printed. None depends on the order in which packages were loaded.

mod build;
mod dot;
mod json;
mod names;
mod proto;
mod subgraph;
mod summary;
mod wire;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::str::FromStr;

use self::names::Names;
use self::proto::TargetWriter;
use self::wire::{Encoder, Field};
use super::answer::Answer;
use super::index::Node;
use super::item::Item;
use super::walk::topological_order;

/// A way to print targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// The label of each target.
    #[default]
    Label,
    /// The kind and label of each target, such as `cc_library rule //lib:net`.
    LabelKind,
    /// Each package that has one of the targets.
    Package,
    /// The file, line and column of each target, then its kind and label.
    Location,
    /// Each rule as a call in a BUILD file.
    Build,
    /// The targets and their dependencies on each other, for Graphviz.
    Graph,
    /// A `QueryResult` of Bazel's `build.proto`.
    Proto,
    /// A `Target` of Bazel's `build.proto` for each target, after its length.
    StreamedProto,
    /// A `Target` of Bazel's `build.proto` for each target, as JSON on a line.
    StreamedJsonProto,
    /// The outermost macro (`-` for none), rule class and number of targets, with tabs between.
    Macros,
    /// A table of the targets and memory of each rule class.
    Rules,
    /// A JSON object on a line for each target, with the attributes that were set.
    Json,
}

/// The order in which targets are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By label, or along the path if the query is a call of `somepath`.
    #[default]
    Auto,
    /// Each target before those that it depends on.
    Dependencies,
}

/// How an answer is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The form.
    pub output: Output,
    /// The order, where the form has a part for each target.
    pub order: Order,
    /// Whether a graph puts the targets that have the same dependencies and dependents in one box.
    pub is_factored: bool,
    /// The most characters in such a box.
    pub node_limit: Option<usize>,
}

impl From<Output> for Layout {
    fn from(output: Output) -> Self {
        Self { output, order: Order::Auto, is_factored: true, node_limit: Some(512) }
    }
}

impl Output {
    /// Each one, with its name for `--output`.
    pub const NAMES: [(&str, Output); 12] = [
        ("label_kind", Output::LabelKind),
        ("label", Output::Label),
        ("package", Output::Package),
        ("location", Output::Location),
        ("build", Output::Build),
        ("graph", Output::Graph),
        ("proto", Output::Proto),
        ("streamed_proto", Output::StreamedProto),
        ("streamed_jsonproto", Output::StreamedJsonProto),
        ("macros", Output::Macros),
        ("rules", Output::Rules),
        ("json", Output::Json),
    ];
}

impl FromStr for Output {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(it, _)| *it == name).map(|(_, output)| *output);
        found.ok_or_else(|| format!("unknown output `{name}`, want {}", Self::NAMES.map(|(name, _)| name).join(", ")))
    }
}

/// Takes the values of Bazel's `--order_output`. Where Bazel leaves the order open, it is a fixed one here.
impl FromStr for Order {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "auto" | "no" => Ok(Self::Auto),
            "deps" | "full" => Ok(Self::Dependencies),
            _ => Err(format!("unknown order `{name}`, want auto, no, deps or full")),
        }
    }
}

impl Answer<'_> {
    /// Prints the targets. `out` gets many small writes, so it should be buffered.
    pub fn write<W: Write>(&self, layout: Layout, out: &mut W) -> io::Result<()> {
        let (names, nodes) = (&Names::new(self.graph.index.workspace), self.ordered(layout));
        let mut items = nodes.iter().map(|&node| self.graph.index.item(node));
        let rules = items.clone().filter_map(|item| Some(item.rule()?.1));
        let write_label =
            |item: &Item, out: &mut W| names.write_label(item.label(), out).and_then(|()| out.write_all(b"\n"));
        let write_kind = |item: &Item, out: &mut W| {
            item.kind().iter().flat_map(|word| [word, " "]).try_for_each(|part| out.write_all(part.as_bytes()))?;
            write_label(item, out)
        };
        match layout.output {
            Output::Label => items.try_for_each(|item| write_label(item, out)),
            Output::LabelKind => items.try_for_each(|item| write_kind(item, out)),
            Output::Location => items.try_for_each(|item| {
                write!(out, "{}: ", names.location(item))?;
                write_kind(item, out)
            }),
            Output::Package => {
                let packages = BTreeSet::from_iter(items.map(|item| names.package(item.label())));
                packages.iter().try_for_each(|package| writeln!(out, "{package}"))
            }
            Output::Build => build::write(items, names, out),
            Output::Graph => dot::write(&self.graph, &nodes, (layout.is_factored, layout.node_limit), names, out),
            Output::Proto | Output::StreamedProto | Output::StreamedJsonProto => {
                let is_json = layout.output == Output::StreamedJsonProto;
                let (mut writer, mut encoder) = (TargetWriter::new(names, self.graph.follow), Encoder::new(is_json));
                items.try_for_each(|item| {
                    let fill = |encoder: &mut Encoder| writer.write(item, encoder);
                    encoder.bytes.clear();
                    match layout.output {
                        Output::Proto => encoder.message(Field(1, "target"), fill),
                        _ => encoder.delimited(fill),
                    }
                    encoder.bytes.extend(is_json.then_some(b'\n'));
                    out.write_all(&encoder.bytes)
                })
            }
            Output::Macros => summary::write_macros(rules, out),
            Output::Rules => summary::write_rules(rules, names, out),
            Output::Json => items.try_for_each(|item| json::write_target(item, names, out)),
        }
    }

    fn ordered(&self, layout: Layout) -> Vec<Node> {
        let sorted = self.graph.index.sorted(self.targets.iter().copied());
        match (&self.path, layout.order) {
            _ if layout.output == Output::Graph => sorted,
            (Some(path), _) => path.clone(),
            (None, Order::Auto) => sorted,
            (None, Order::Dependencies) => {
                let successors = subgraph::successors(&self.graph, &sorted);
                topological_order(sorted.len(), |at| &successors[at]).into_iter().map(|at| sorted[at]).collect()
            }
        }
    }
}
