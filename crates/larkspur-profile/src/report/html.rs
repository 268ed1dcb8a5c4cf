//! A report as one web page that needs no network: flame graph, tables and source, for each metric.
//!
//! Everything from the profile is escaped, and none of it is placed in a script.

use std::borrow::Cow;
use std::io::{self, Write};

use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Direction, TextTruncateDirection};

use super::Report;
use super::folded::frame_name;
use super::listing::Listing;
use super::table::{Table, excerpt};
use crate::format::PAGE_START;
use crate::text::printable;

const MAX_ROWS: usize = 2000;
const MAX_FILES: usize = 100;
const CONTEXT_LINES: usize = 8;

/// The flame graph's own script keeps its state in the address, which a frame's document lacks.
const FLAME_PRELUDE: &str = "<!doctype html><style>body { margin: 0 } body > svg { display: block; width: 100% } \
    #search { display: none }</style><script>history.replaceState = () => {}</script>";

impl Report<'_> {
    /// Writes the report as a self-contained web page, with a tab for each of the profile's metrics.
    pub fn write_html(&self, title: &str, mut out: impl Write) -> io::Result<()> {
        let title = printable(title);
        out.write_all(PAGE_START.as_bytes())?;
        write!(out, include_str!("page/head.html"), title = text(&title), style = include_str!("page/style.css"))?;
        // A count of samples is the same picture as their weight.
        let shown = |&metric: &usize| metric == self.metric || self.metrics()[metric].name != "samples";
        let metrics: Vec<_> = (0..self.metrics().len()).filter(shown).collect();
        for &metric in &metrics {
            let (name, chosen) = (printable(&self.metrics()[metric].name), metric == self.metric);
            writeln!(
                out,
                r#"<button aria-controls="metric{metric}" aria-pressed="{chosen}">{}</button>"#,
                text(&name)
            )?;
        }
        writeln!(out, "</nav></header>")?;
        for metric in metrics {
            writeln!(out, r#"<section id="metric{metric}"{}>"#, if metric == self.metric { "" } else { " hidden" })?;
            let report = Report { profile: Cow::Borrowed(&self.profile), names: self.names.clone(), metric, ..*self };
            report.write_section(&mut out)?;
            writeln!(out, "</section>")?;
        }
        writeln!(out, "<script>\n{}</script>", include_str!("page/script.js"))
    }

    fn write_section(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, r#"<p class="headline">{}</p>"#, text(&self.headline()))?;
        for note in &self.profile.notes {
            writeln!(out, r#"<p class="note">{}</p>"#, text(&printable(note)))?;
        }
        if let Some(graph) = self.flame_graph()? {
            writeln!(
                out,
                r#"<iframe title="Flame graph" srcdoc="{}{}"></iframe>"#,
                attribute(FLAME_PRELUDE),
                attribute(&graph)
            )?;
        }
        writeln!(out, r#"<div class="panes"><div><h2>Functions</h2><div class="scroll">"#)?;
        write_table(out, &self.function_table(MAX_ROWS))?;
        writeln!(out, r#"</div></div><div><h2>Source</h2><div class="scroll">"#)?;
        let listings = self.listings(MAX_FILES, CONTEXT_LINES);
        let hottest = listings.iter().flat_map(|listing| &listing.lines).map(|line| line.cost.own.abs()).max();
        for listing in &listings {
            self.write_listing(out, listing, hottest.unwrap_or(0).max(1))?;
        }
        writeln!(out, "</div></div></div>")
    }

    /// The graph as SVG, unless there is nothing to draw.
    fn flame_graph(&self) -> io::Result<Option<String>> {
        let total = self.total().cost.own;
        let mut palette = self.palette();
        let mut options = flamegraph::Options::default();
        (options.count_name, options.factor) = match self.metric().unit.as_str() {
            "nanoseconds" if total >= 10_000_000 => ("µs".to_owned(), 1e-3),
            "count" => (printable(&self.metric().name), 1.0),
            unit => (printable(unit), 1.0),
        };
        options.title = String::new();
        options.name_type = String::new();
        options.direction = Direction::Inverted;
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.palette_map = Some(&mut palette);
        options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
        options.frame_height = 20;
        options.min_width = 0.05;
        // A chart takes its lines in the order given, last first. Sorted as text, `f2` would part `f` from `f;g`.
        options.flame_chart = true;
        let mut svg = Vec::new();
        match flamegraph::from_lines(&mut options, self.folded().iter().rev().map(String::as_str), &mut svg) {
            Ok(()) => Ok(Some(String::from_utf8_lossy(&svg).into_owned())),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Starlark functions are warm, built-ins blue and the VM's phases grey. Neighbours differ in shade.
    fn palette(&self) -> PaletteMap {
        let mut palette = PaletteMap::default();
        let grey = Color { r: 215, g: 215, b: 222 };
        // The graph's own frame for the whole has no name.
        palette.insert("", grey);
        for (index, (function, name)) in self.profile.functions().zip(&self.names).enumerate() {
            let shade = (index * 23 % 60) as u8;
            let color = match function {
                _ if function.has_source() => Color { r: 255, g: 165 + shade, b: 105 + shade / 2 },
                _ if function.is_phase() => grey,
                _ => Color { r: 140 + shade / 2, g: 185 + shade / 2, b: 245 },
            };
            palette.insert(frame_name(name), color);
        }
        palette
    }

    fn write_listing(&self, out: &mut impl Write, listing: &Listing<'_>, hottest: i64) -> io::Result<()> {
        let file = printable(listing.file);
        writeln!(
            out,
            r#"<table class="source"><thead><tr><th>self<th>total<th><th class="text">{}<tbody>"#,
            text(&file)
        )?;
        if listing.lines.is_empty() {
            writeln!(
                out,
                r#"<tr><td>{}<td><td><td class="text">{}"#,
                self.margin(listing.own),
                self.profile.why_no_source(listing.file)
            )?;
        }
        for line in &listing.lines {
            if line.after_gap {
                writeln!(out, "<tr><td><td><td>…<td>")?;
            }
            let (own, total, number) = (self.margin(line.cost.own), self.margin(line.cost.total), line.number);
            let heat = (line.cost.own.abs() as f64 / hottest as f64).sqrt();
            let class = if line.cost.own < 0 { "cooler" } else { "hotter" };
            write!(out, r#"<tr class="{class}" style="--heat:{heat:.2}" data-place="{}:{number}">"#, attribute(&file))?;
            writeln!(out, r#"<td>{own}<td>{total}<td>{number}<td class="text">{}"#, text(&excerpt(line.text)))?;
        }
        writeln!(out, "</table>")
    }
}

fn write_table(out: &mut impl Write, table: &Table) -> io::Result<()> {
    write!(out, r#"<table class="ranking"><thead><tr>"#)?;
    for (column, heading) in table.headings.iter().enumerate() {
        let class = if table.has_figures_in(column) { "" } else { r#" class="text""# };
        write!(out, "<th{class}><button>{}</button>", text(heading))?;
    }
    writeln!(out, "<tbody>")?;
    for row in &table.rows {
        write!(out, "<tr>")?;
        for cell in row {
            match cell.value {
                Some(value) => write!(out, r#"<td data-value="{value}">{}"#, text(&cell.text))?,
                None => write!(out, r#"<td class="text">{}"#, text(&cell.text))?,
            }
        }
        writeln!(out)?;
    }
    writeln!(out, "</table>")?;
    if table.omitted > 0 {
        writeln!(out, r#"<p class="note">… and {} more</p>"#, table.omitted)?;
    }
    Ok(())
}
