//! Runs a query in a workspace, and keeps the result together with what went wrong or could not be known.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use larkspur::{Error, Result};

use super::affected::affected;
use super::changes::Change;
use super::check::{Fault, check};
use super::edges::Follow;
use super::evaluate::{Evaluated, evaluate};
use super::graph::Graph;
use super::index::{Node, Set};
use super::syntax::Query;
use crate::load::Workspace;
use crate::model::{Label, LabelRef, Package};

/// The most errors that are given one by one.
const MAX_ERRORS: usize = 50;

/// The targets that a query found. It is whole only if it has no [`errors`](Self::errors) and none of its
/// [`packages`](Self::packages) failed.
pub struct Answer<'w> {
    pub(super) graph: Graph<'w>,
    pub(super) targets: Set,
    /// The targets in the order of the path, if the query is a call of `somepath`.
    pub(super) path: Option<Vec<Node>>,
    errors: Vec<Error>,
    warnings: Vec<String>,
}

impl Workspace {
    /// Evaluates a query, and loads only the packages that it needs. Relative patterns start from `folder`, a
    /// slash-separated path in the main repository. It fails only if a limit is reached.
    pub fn query(&self, query: &Query, folder: &str, follow: Follow) -> Result<Answer<'_>> {
        let mut graph = Graph::new(self, follow)?;
        let Evaluated { targets, path, errors } = evaluate(&mut graph, query, folder)?;
        Ok(Answer::new(graph, targets, path, errors))
    }
}

impl<'w> Answer<'w> {
    pub(super) fn new(graph: Graph<'w>, targets: Set, path: Option<Vec<Node>>, errors: Vec<Error>) -> Self {
        Self { graph, targets, path, errors, warnings: Vec::new() }
    }

    /// Keeps only the targets that some changed files affect, through sources, globs, BUILD files and loads.
    pub fn keep_affected(&mut self, changes: &[Change]) -> Result<()> {
        self.targets = affected(&mut self.graph, std::mem::take(&mut self.targets), changes, &mut self.warnings)?;
        self.path = None;
        Ok(())
    }

    /// Looks for cycles, and for dependencies that are missing or not visible, in the targets and in all that they
    /// depend on in the main repository. Missing dependencies are no longer [`errors`](Self::errors) after this.
    pub fn check(&mut self) -> Result<Vec<Fault>> {
        check(&mut self.graph, &self.targets, &mut self.warnings)
    }

    /// The labels of the targets, sorted.
    pub fn labels(&self) -> impl Iterator<Item = LabelRef<'_>> {
        self.graph.index.sorted(self.targets.iter().copied()).into_iter().map(|node| self.graph.index.label(node))
    }

    /// The packages that the query needed, sorted by repository and name. Each holds its own errors.
    pub fn packages(&self) -> Vec<Arc<Package>> {
        let mut packages = Vec::from_iter(self.graph.index.packages().cloned());
        packages.sort_by(|a, b| a.build_file().cmp(b.build_file()));
        packages
    }

    /// The patterns and dependencies that name nothing. A missing package or repository is given once.
    pub fn errors(&self) -> Vec<Error> {
        let (index, mut causes) = (&self.graph.index, HashSet::new());
        let mut broken = self.graph.broken.iter().filter(|(label, _)| match index.package(label.as_ref()) {
            // The package's own error says more.
            Some(package) => package.error().is_none(),
            None if index.obstacle(label.as_ref()).is_some() => causes.insert((label.repository(), None)),
            None => causes.insert((label.repository(), Some(label.package()))),
        });
        let describe = |(label, dependents): (&Label, &Vec<Node>)| {
            let first = dependents.iter().map(|&node| index.label(node)).min().unwrap_or(label.as_ref());
            index.absence(label.as_ref()).context(format!("in a dependency of {}", index.workspace.display(first)))
        };
        let mut own = self.errors.iter();
        let mut errors = Vec::from_iter(own.by_ref().cloned().chain(broken.by_ref().map(describe)).take(MAX_ERRORS));
        let more = own.count() + broken.count();
        errors.extend((more > 0).then(|| Error::new(format!("{more} more errors are not shown"))));
        errors
    }

    /// What cannot be known without Bazel, and so may be missing from the answer, each as a sentence.
    pub fn warnings(&self) -> Vec<String> {
        let Graph { incomplete_classes, unknown_repositories, .. } = &self.graph;
        let mut warnings = self.warnings.clone();
        if !incomplete_classes.is_empty() {
            let names = Vec::from_iter(incomplete_classes.iter().map(|name| &**name)).join(", ");
            warnings.push(format!(
                "Bazel may give these rules more implicit dependencies, such as toolchains, than are known here: \
                 {names}. With `--noimplicit_deps` the answer is exact"
            ));
        }
        warnings.extend(unknown_repositories.iter().map(|name| {
            format!(
                "repository @{name} is missing, so the kinds and dependencies of its targets are not known. \
                 Pass `--repo {name}=PATH`, or run `bazel query //...` here once"
            )
        }));
        warnings
    }
}

impl fmt::Debug for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer").field("targets", &self.targets.len()).finish_non_exhaustive()
    }
}
