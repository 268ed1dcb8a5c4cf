//! Coverage as tables.

use std::cmp::Reverse;

use super::table::{Cell, Link, Table};
use crate::profile::{Coverage, Share};
use crate::text::printable;

/// The total, then the files with the most lines and branches that never ran. `limit` is the most files.
pub(super) fn file_table(coverage: &Coverage, limit: usize) -> Table<'static> {
    let mut files: Vec<_> = coverage.files.values().map(|file| (file.shares(), &*file.name)).collect();
    let total = files.iter().fold([Share::default(); 3], |sum, (shares, _)| [0, 1, 2].map(|at| sum[at] + shares[at]));
    let all = (files.len() > 1).then(|| format!("all {} files", files.len()));
    if all.is_some() {
        files.retain(|(shares, _)| shares.iter().any(|share| share.missed() > 0));
    }
    files.sort_by_key(|&([lines, _, branches], _)| Reverse(lines.missed() + branches.missed()));
    let rows = all.as_deref().map(|all| (total, all)).into_iter().chain(files.iter().copied().take(limit));
    let rows = rows.map(|(shares, name)| shares.into_iter().map(figure).chain([text(name)]).collect());
    table(&["lines", "functions", "branches", "file"], rows.collect(), files.len().saturating_sub(limit))
}

/// The first `limit` functions with a name that were never called.
pub(super) fn unused_table(coverage: &Coverage, limit: usize) -> Table<'static> {
    let mut unused = coverage.files.values().flat_map(|file| {
        let functions = file.functions.iter().filter(|(_, (name, calls))| *calls == 0 && &**name != "lambda");
        functions.map(|((line, _), (name, _))| vec![text(name), text(&format!("{}:{line}", file.name))])
    });
    table(&["never called", "defined at"], unused.by_ref().take(limit).collect(), unused.count())
}

fn table(headings: &[&str], rows: Vec<Vec<Cell>>, omitted: usize) -> Table<'static> {
    let headings = headings.iter().map(|&heading| heading.to_owned()).collect();
    Table { headings, links: vec![Link::None; rows.len()], rows, omitted }
}

/// The percentage is rounded down, so that 100% means all.
fn figure(Share { hit, found }: Share) -> Cell {
    let text = (hit * 100).checked_div(found).map_or("-".to_owned(), |percent| format!("{hit}/{found} {percent:>3}%"));
    Cell { text, value: Some(hit as f64) }
}

fn text(text: &str) -> Cell {
    Cell { text: printable(text), value: None }
}
