//! Decides whether a package may depend on a target.

use std::collections::HashSet;

use larkspur::Result;

use super::graph::Graph;
use super::index::Node;
use super::item::{View, names_group};
use crate::model::{Label, LabelRef, PackageSpec};

/// The packages that a target's visibility names. The first list is the visibility's own, and each other is a group's.
pub(super) struct Audience(Vec<Vec<PackageSpec>>);

impl Audience {
    /// Reads the `visibility` of a target, and loads the package groups in it.
    pub fn of(graph: &mut Graph<'_>, node: Node, visibility: Vec<Label>) -> Result<Self> {
        let (mut groups, direct): (Vec<_>, Vec<_>) = visibility.into_iter().partition(|it| names_group(it.as_ref()));
        let direct = direct.iter().map(Label::as_ref).filter(|label| *label != LabelRef::PRIVATE);
        let mut lists = vec![direct.map(packages_of).collect()];
        let mut seen = HashSet::new();
        while let Some(label) = groups.pop() {
            graph.index.load([label.as_ref()])?;
            let Some(found) = graph.resolve(label.as_ref(), false) else {
                graph.mark_broken(node, label.as_ref());
                continue;
            };
            if let (true, View::Group(_, group)) = (seen.insert(found), graph.index.item(found).view()) {
                lists.push(group.packages.clone());
                groups.extend_from_slice(&group.includes);
            }
        }
        Ok(Self(lists))
    }

    pub fn is_everybody(&self) -> bool {
        self.0[0].contains(&PackageSpec::Public)
    }

    /// Whether the package of `label` is in it. A group's negative entries take nothing from the groups it includes.
    pub fn has(&self, label: LabelRef<'_>) -> bool {
        self.0.iter().any(|list| {
            let mut covering = list.iter().filter(|spec| spec.covers(label)).peekable();
            covering.peek().is_some() && !covering.any(PackageSpec::is_negative)
        })
    }
}

/// What Bazel's `visible` always allows: the two are in one package, or `user` is in `//javatests/PATH` and `used` in `//java/PATH`.
pub(super) fn are_neighbours(user: LabelRef<'_>, used: LabelRef<'_>) -> bool {
    let path = user.package.strip_prefix("javatests/");
    let tests_it = path.is_some() && path == used.package.strip_prefix("java/") && user.repository == used.repository;
    user.is_beside(used) || tests_it
}

fn packages_of(label: LabelRef<'_>) -> PackageSpec {
    if label == LabelRef::PUBLIC {
        return PackageSpec::Public;
    }
    let (repository, package) = (label.repository.into(), label.package.into());
    PackageSpec::Packages { repository, package, is_recursive: label.name == "__subpackages__", is_negative: false }
}
