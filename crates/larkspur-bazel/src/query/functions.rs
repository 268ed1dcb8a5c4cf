//! The functions of the query language that look at each target or package by itself.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use larkspur::{Error, Result};

use super::attributes::{Shown, write_searched};
use super::graph::Graph;
use super::index::{Index, Node, Set};
use super::item::{Item, names_group};
use super::loads::{LoadWalk, Loader};
use super::parallel;
use super::pattern::Members;
use super::regex::Regex;
use super::suites::{TagFilter, gathered_tests, is_suite};
use super::visibility::{Audience, are_neighbours};
use super::walk::Marks;
use crate::model::{AttributeType, AttributeValue, Label, LabelRef, Package, Target};

/// How many targets one thread searches at a time.
const CHUNK: usize = 1 << 12;

/// Which text of a target `kind`, `filter` or `attr` searches.
#[derive(Clone, Copy)]
pub(super) enum Searched<'a> {
    Kind,
    Label,
    Attribute(&'a str),
}

/// The targets in whose text a regular expression is found.
pub(super) fn matching(index: &Index<'_>, targets: &Set, regex: &Regex, searched: Searched<'_>) -> Result<Set> {
    let search_chunk = |nodes: &[Node]| {
        let (mut is_found, mut text, mut kept) = (regex.searcher(), Vec::new(), Vec::new());
        let mut search = |write: &dyn Fn(&mut Vec<u8>)| {
            text.clear();
            write(&mut text);
            is_found(&text)
        };
        index.workspace.budget().check_interrupted()?;
        for &node in nodes {
            let item = index.item(node);
            let is_match = match searched {
                Searched::Kind => search(&|text| text.extend(item.kind().join(" ").bytes())),
                Searched::Label => search(&|text| _ = write!(text, "{}", item.label())),
                Searched::Attribute(name) => {
                    let Some(shown) = item.rule().and_then(|(package, rule)| Shown::named(package, rule, name)) else {
                        continue;
                    };
                    let mut tries = 0usize;
                    let outcome = shown.any_value(|value| {
                        tries += 1;
                        if tries.is_multiple_of(CHUNK) {
                            index.workspace.budget().check_interrupted()?;
                        }
                        Ok(*value != AttributeValue::None && search(&|text| _ = write_searched(value, text)))
                    });
                    outcome.map_err(|error| error.context(index.workspace.display(item.label())))?
                }
            };
            kept.extend(is_match.then_some(node));
        }
        Ok::<_, Error>(kept)
    };
    let nodes = Vec::from_iter(targets.iter().copied());
    let chunks = parallel::map(index.workspace, nodes.chunks(CHUNK), search_chunk)?;
    Ok(chunks.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The targets that an attribute of some rules names.
pub(super) fn labels(graph: &mut Graph<'_>, targets: &Set, attribute: &str) -> Result<Set> {
    let mut named = Vec::new();
    for &node in targets {
        let shown = graph.index.item(node).rule().and_then(|(package, rule)| Shown::named(package, rule, attribute));
        let Some(Shown { name, value, .. }) = shown else { continue };
        // Entries such as `//visibility:public` are not targets.
        let labels = value.labels().into_iter().filter(|label| name != "visibility" || names_group(label.as_ref()));
        named.extend(labels.map(|label| (node, label)));
    }
    Ok(resolve_all(graph, &named, attribute.starts_with(['$', ':']))?.into_iter().map(|(_, to)| to).collect())
}

/// Turns pairs of a target and a label that it names into pairs of targets.
fn resolve_all(graph: &mut Graph<'_>, named: &[(Node, Label)], is_built_in: bool) -> Result<Vec<(Node, Node)>> {
    graph.index.load(named.iter().map(|(_, label)| label.as_ref()))?;
    let mut pairs = Vec::new();
    for (from, label) in named {
        match graph.resolve(label.as_ref(), is_built_in) {
            Some(to) => pairs.push((*from, to)),
            None => graph.mark_broken(*from, label.as_ref()),
        }
    }
    Ok(pairs)
}

/// The tests among some targets, and those of the suites among them.
pub(super) fn tests(graph: &mut Graph<'_>, targets: &Set) -> Result<Set> {
    let (mut found, mut seen) = (Vec::new(), Marks::default());
    let mut level = Vec::from_iter(targets.iter().copied());
    while !level.is_empty() {
        let mut named = Vec::new();
        for node in level.drain(..).filter(|&node| seen.insert(node)) {
            let Some((package, rule)) = graph.index.item(node).rule() else { continue };
            if rule.class().is_test() {
                found.push(node);
            } else if is_suite(rule) {
                package.for_each_label(rule, "tests", |label| named.push((node, label.to_label())));
                named
                    .extend(gathered_tests(package, rule).iter().map(|it| (node, package.label(it.name()).to_label())));
            }
        }
        for members in resolve_all(graph, &named, false)?.chunk_by(|a, b| a.0 == b.0) {
            let Some((package, suite)) = graph.index.item(members[0].0).rule() else { continue };
            let filter = TagFilter::of(package, suite);
            // A suite's tags do not filter the suites that it names.
            let is_taken = |(package, rule): (&Package, &Target)| is_suite(rule) || filter.admits(package, rule);
            level.extend(members.iter().map(|it| it.1).filter(|&it| graph.index.item(it).rule().is_some_and(is_taken)));
        }
    }
    Ok(Set::from_iter(found))
}

/// Whether `bazel run` takes a target, which is not a test.
pub(super) fn is_executable(item: &Item) -> bool {
    item.rule().is_some_and(|(package, rule)| {
        let class = rule.class();
        let is_flagged = || {
            class.attribute("executable").is_some_and(|it| it.kind == AttributeType::Bool)
                && matches!(package.value(rule, "executable"), Some((AttributeValue::Bool(true), _)))
        };
        let is_native_program = class.file().is_none() && (class.name().ends_with("_binary") || is_flagged());
        !class.is_test() && (class.is_executable || is_native_program)
    })
}

/// The different packages of some targets, in the order of their names.
fn packages_of(index: &Index<'_>, targets: &Set) -> Vec<Arc<Package>> {
    let mut seen = HashSet::new();
    let packages = targets.iter().filter_map(|&node| index.item(node).package());
    let mut packages = Vec::from_iter(packages.filter(|package| seen.insert(Arc::as_ptr(package))).cloned());
    packages.sort_unstable_by(|a, b| a.build_file().cmp(b.build_file()));
    packages
}

/// Every target in the packages of some targets.
pub(super) fn siblings(index: &mut Index<'_>, targets: &Set) -> Set {
    let mut nodes = Vec::new();
    packages_of(index, targets).iter().for_each(|it| nodes.extend(index.members(it.label(""), Members::All)));
    Set::from_iter(nodes)
}

/// The targets that depend directly on one of `targets` that is in their own package. No other package is loaded.
pub(super) fn same_package_dependents(graph: &mut Graph<'_>, targets: &Set) -> Set {
    let mut candidates = siblings(&mut graph.index, targets);
    let labels: HashSet<_> = targets.iter().map(|&node| graph.index.label(node)).collect();
    candidates.retain(|&node| {
        let (item, mut depends) = (graph.index.item(node), false);
        let here = item.label();
        graph.follow.for_each_edge(item, &mut |label, _| depends |= label.is_beside(here) && labels.contains(&label));
        depends
    });
    candidates
}

/// The `.bzl` files that the packages of some targets load and, if asked, the BUILD files of those packages and files.
pub(super) fn needed_files(index: &mut Index<'_>, targets: &Set, with_build_files: bool) -> Result<Set> {
    let packages = packages_of(index, targets);
    let (mut nodes, mut walk) = (Set::new(), LoadWalk::default());
    for package in &packages {
        let mut labels = Vec::from_iter(with_build_files.then(|| package.build_file().clone()));
        for file in walk.new_files(package, Loader::First) {
            labels.push(file.label.clone());
            if with_build_files {
                labels.extend(index.workspace.build_file(file.label.repository(), file.label.package())?);
            }
        }
        nodes.extend(labels.iter().map(|it| index.find_or_add(it.as_ref(), |it| Item::Needed(package.clone(), it))));
    }
    Ok(nodes)
}

/// The targets that every one of `users` may depend on.
pub(super) fn visible(graph: &mut Graph<'_>, users: &Set, targets: &Set) -> Result<Set> {
    let mut homes = Vec::from_iter(users.iter().map(|&user| LabelRef { name: "", ..graph.index.label(user) }));
    homes.dedup();
    let homes = Vec::from_iter(homes.into_iter().map(LabelRef::to_label));
    let mut kept = Vec::new();
    for &node in targets {
        graph.index.check_limits()?;
        let audience = Audience::of(graph, node, graph.index.item(node).visibility())?;
        let used = graph.index.label(node);
        let may_use = |user: LabelRef<'_>| are_neighbours(user, used) || audience.has(user);
        kept.extend((audience.is_everybody() || homes.iter().all(|home| may_use(home.as_ref()))).then_some(node));
    }
    Ok(Set::from_iter(kept))
}
