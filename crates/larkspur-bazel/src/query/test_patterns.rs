//! Which tests some target patterns stand for, as in `bazel test`.

use std::sync::Arc;

use larkspur::{Error, Result, Source};

use super::answer::Answer;
use super::edges::Follow;
use super::evaluate::evaluate;
use super::functions;
use super::graph::Graph;
use super::index::Set;
use super::pattern::{Form, TargetPattern};
use super::suites::is_manual;
use super::syntax::Query;
use crate::load::Workspace;
use crate::model::label::quoted;

impl Workspace {
    /// The tests that the patterns name, with those of the suites that they name. A wildcard passes over what is tagged
    /// `manual`, and a pattern that starts with `-` takes tests away.
    pub(crate) fn tests_for(&self, patterns: &[String], folder: &str) -> Result<Answer<'_>> {
        let (mut graph, mut tests, mut errors) = (Graph::new(self, Follow::default())?, Set::new(), Vec::new());
        for written in patterns {
            let pattern = written.strip_prefix('-').unwrap_or(written);
            let is_added = pattern.len() == written.len();
            let form = TargetPattern::parse(pattern, folder).map_err(Error::new)?.form;
            let mut found = evaluate(&mut graph, &as_query(pattern)?, folder)?;
            if is_added && matches!(form, Form::Package { .. } | Form::Below(_)) {
                found.targets.retain(|&it| !graph.index.item(it).rule().is_some_and(|(at, rule)| is_manual(at, rule)));
            }
            errors.append(&mut found.errors);
            for test in functions::tests(&mut graph, &found.targets)? {
                _ = if is_added { tests.insert(test) } else { tests.remove(&test) };
            }
        }
        Ok(Answer::new(graph, tests, None, errors))
    }
}

fn as_query(pattern: &str) -> Result<Query> {
    let quote = ['"', '\''].into_iter().find(|&quote| !pattern.contains(quote));
    let quote = quote.ok_or_else(|| Error::new(format!("the pattern {} has both kinds of quote", quoted(pattern))))?;
    Query::parse(Arc::new(Source::new("<pattern>", format!("{quote}{pattern}{quote}"))))
}
