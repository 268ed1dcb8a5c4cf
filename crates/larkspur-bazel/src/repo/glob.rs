//! Matches patterns against the cached listings of a package's folders.
//!
//! A pattern is tried only on the names that start or end as it does, so many patterns do not each cost every file.

use std::cell::OnceCell;

use larkspur::Result;

use super::folder::{Folder, Listing, ending_with, sorted_by_end};
use super::pattern::{Pattern, WILDCARDS};
use crate::model::label::join;

/// What a search collects.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Files,
    FilesAndFolders,
    Subpackages,
}

/// Gives `found` each path below `package` that matches, without entering subpackages. `charge` is told how many names
/// are about to be tried. Either may stop the search.
pub(crate) fn search(
    pattern: &Pattern,
    package: &Folder,
    wanted: Wanted,
    charge: impl Fn(usize) -> Result<()>,
    mut found: impl FnMut(String) -> Result<()>,
) -> Result<()> {
    let (mut pending, mut positions) = (vec![(package, String::new(), pattern.start())], Vec::new());
    while let Some((folder, path, states)) = pending.pop() {
        let listing = folder.listing()?;
        candidates(pattern, &states, listing, &mut positions);
        charge(states.len() * (1 + positions.len()))?;
        for entry in positions.iter().map(|&position| &listing.entries[position as usize]) {
            let mut next = pattern.step(&states, &entry.name);
            let is_match = next.last() == Some(&pattern.segments.len());
            next.truncate(next.len() - usize::from(is_match));
            // A pattern without `**` may pass through a link to a folder above, since it cannot go on for ever.
            let is_endless = next.iter().any(|&state| pattern.is_recursive(state));
            if entry.is_circular && (is_match || is_endless || (entry.folder.is_none() && !next.is_empty())) {
                return Err(folder.circular_link(entry));
            }
            let below = entry.folder.as_deref().filter(|_| !next.is_empty() || (is_match && wanted != Wanted::Files));
            let is_package = below.map(Folder::build_file).transpose()?.flatten().is_some();
            let is_wanted = match wanted {
                Wanted::Files => entry.is_file(),
                Wanted::FilesAndFolders => !is_package,
                Wanted::Subpackages => is_package,
            };
            if is_match && is_wanted {
                found(join(&path, &entry.name))?;
            }
            if let Some(below) = below.filter(|_| !is_package && !next.is_empty()) {
                pending.push((below, join(&path, &entry.name), next));
            }
        }
    }
    Ok(())
}

/// Sets `positions` to the entries that could take any of `states` further.
fn candidates(pattern: &Pattern, states: &[usize], listing: &Listing, positions: &mut Vec<u32>) {
    positions.clear();
    for (state, segment) in states.iter().filter_map(|&state| Some((state, pattern.segments.get(state)?))) {
        match ends(segment) {
            _ if pattern.is_recursive(state) && state + 1 < pattern.segments.len() => {
                positions.extend(&listing.branches)
            }
            Some((head, tail)) => listing.add_candidates(head, tail, positions),
            None => positions.extend(listing.position(segment).map(|position| position as u32)),
        }
    }
    if states.len() > 1 {
        positions.sort_unstable();
        positions.dedup();
    }
}

/// The text before the first wildcard and after the last, if there is any.
fn ends(text: &str) -> Option<(&str, &str)> {
    Some((text.split_once(WILDCARDS)?.0, text.rsplit_once(WILDCARDS)?.1))
}

/// Removes from sorted `paths` those that an entry of `exclude` names or matches. `charge` is as for [`search`].
pub(crate) fn exclude(paths: &mut Vec<String>, exclude: &[&str], charge: impl Fn(usize) -> Result<()>) -> Result<()> {
    let (mut is_excluded, by_end) = (vec![false; paths.len()], OnceCell::new());
    let name = |&position: &u32| &*paths[position as usize];
    for (index, text) in exclude.iter().enumerate() {
        charge(1 + text.len() / 64)?;
        let Some((head, tail)) = ends(text) else {
            // Bazel does not check the form of a plain name.
            paths.binary_search_by(|path| path.as_str().cmp(text)).into_iter().for_each(|at| is_excluded[at] = true);
            continue;
        };
        let pattern = Pattern::exclusion(text)?;
        // A `**` can match nothing, and then the slash beside it is gone too.
        let (head, tail) = (head.trim_end_matches('/'), tail.trim_start_matches('/'));
        let start = paths.partition_point(|path| path.as_str() < head);
        let starting = start as u32..(start + paths[start..].partition_point(|path| path.starts_with(head))) as u32;
        // Sorting by ends costs about as much as trying a few patterns on everything.
        let by_end = (index >= 4).then(|| by_end.get_or_init(|| sorted_by_end(paths.len(), name)));
        let ending = by_end.map(|by_end| ending_with(by_end, tail, name)).filter(|it| it.len() < starting.len());
        let positions: Vec<u32> = ending.map_or_else(|| starting.collect(), <[u32]>::to_vec);
        charge(positions.len() * pattern.segments.len())?;
        positions.iter().filter(|it| pattern.excludes(name(it))).for_each(|&at| is_excluded[at as usize] = true);
    }
    let mut is_excluded = is_excluded.into_iter();
    paths.retain(|_| is_excluded.next() == Some(false));
    Ok(())
}
