//! Works out the set of targets that a query stands for.
//!
//! A pattern or dependency that names nothing is recorded and left out, so one run finds every such error. Only a limit
//! on the whole job ends the evaluation.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use larkspur::{Charge, Error, Result};
use larkspur_syntax::with_stack;

use super::functions::{self, Searched};
use super::graph::Graph;
use super::index::{Node, Set};
use super::lexer::Operator;
use super::pattern::{Form, Members, TargetPattern};
use super::syntax::{Call, Expression, ExpressionId, Function, Query};
use super::walk::{self, ANY_DEPTH};
use crate::model::{Label, LabelRef};

/// The result of a query.
pub(super) struct Evaluated {
    pub targets: Set,
    /// The same targets in the order of the path, if the query is a call of `somepath`.
    pub path: Option<Vec<Node>>,
    /// What is wrong with the query's own patterns and calls.
    pub errors: Vec<Error>,
}

/// A set that is being kept while another is worked out, with its memory counted.
struct Held {
    set: Rc<Set>,
    _charge: Charge,
}

struct Evaluator<'a, 'w> {
    graph: &'a mut Graph<'w>,
    query: &'a Query,
    /// What relative patterns are relative to.
    folder: &'a str,
    variables: Vec<Held>,
    last_path: Vec<Node>,
    errors: Vec<Error>,
    /// The patterns that have failed, each of which is reported once.
    failed: HashSet<&'a str>,
}

/// Evaluates a query whose relative patterns start from `folder`, a path in the main repository.
pub(super) fn evaluate(graph: &mut Graph<'_>, query: &Query, folder: &str) -> Result<Evaluated> {
    let (variables, last_path, errors, failed) = Default::default();
    let mut evaluator = Evaluator { graph, query, folder, variables, last_path, errors, failed };
    evaluator.load_named_packages()?;
    let targets = Rc::unwrap_or_clone(evaluator.expression(query.root())?);
    let is_path = matches!(query.get(query.root()), Expression::Call(Call { function: Function::SomePath, .. }));
    Ok(Evaluated { targets, path: is_path.then_some(evaluator.last_path), errors: evaluator.errors })
}

impl<'a> Evaluator<'a, '_> {
    /// Loads at once the packages that the patterns name one by one.
    fn load_named_packages(&mut self) -> Result<()> {
        let located = self.query.patterns().filter_map(|place| self.locate(self.query.text(place)).ok());
        let labels = Vec::from_iter(located.filter(|(_, form)| !matches!(form, Form::Below(_))).map(|it| it.0));
        self.graph.index.load(labels.iter().map(Label::as_ref))
    }

    fn expression(&mut self, id: ExpressionId) -> Result<Rc<Set>> {
        self.graph.index.check_limits()?;
        with_stack(|| match self.query.get(id) {
            Expression::Pattern(place) => self.pattern(place).map(Rc::new),
            Expression::Variable(number) => Ok(self.variables[*number].set.clone()),
            Expression::Let { value, body } => {
                let value = self.held(*value)?;
                self.variables.push(value);
                let result = self.expression(*body);
                self.variables.pop();
                result
            }
            Expression::Set(words) => {
                let mut nodes = Set::new();
                for &word in words {
                    nodes.extend(&*self.expression(word)?);
                }
                Ok(Rc::new(nodes))
            }
            Expression::Chain(first, rest) => {
                let mut result = self.expression(*first)?;
                for &(operator, operand) in rest {
                    let _charge = self.charge_for(&result)?;
                    result = combine(result, operator, self.expression(operand)?);
                }
                Ok(result)
            }
            Expression::Call(call) => self.call(call).map(Rc::new),
        })
    }

    fn held(&mut self, id: ExpressionId) -> Result<Held> {
        let set = self.expression(id)?;
        Ok(Held { _charge: self.charge_for(&set)?, set })
    }

    /// A tree of numbers takes about twice their own size.
    fn charge_for(&self, set: &Set) -> Result<Charge> {
        self.graph.index.workspace.budget().reserve(2 * set.len() * size_of::<Node>())
    }

    fn call(&mut self, call: &Call) -> Result<Set> {
        let arguments = call.sets.iter().map(|&id| self.held(id)).collect::<Result<Vec<_>>>()?;
        let (first, last) = (&*arguments[0].set, &*arguments[arguments.len() - 1].set);
        let (graph, depth) = (&mut *self.graph, call.number.unwrap_or(ANY_DEPTH));
        let search = |searched| {
            let regex = call.regex.as_ref().expect("the parser requires a pattern");
            functions::matching(&graph.index, first, regex, searched)
        };
        Ok(match call.function {
            Function::Kind => search(Searched::Kind)?,
            Function::Filter => search(Searched::Label)?,
            Function::Attr => search(Searched::Attribute(&call.attribute))?,
            Function::Deps => Set::from_iter(walk::reach(graph, first, depth)?),
            Function::Rdeps | Function::AllPaths => {
                let universe = walk::reach(graph, first, ANY_DEPTH)?;
                walk::reach_back(graph, &universe, |node| last.contains(&node), depth)
            }
            Function::SomePath => {
                walk::reach(graph, first, ANY_DEPTH)?;
                let roots = graph.index.sorted(first.iter().copied());
                self.last_path = walk::shortest_path(graph, roots, |node| last.contains(&node), |_| true);
                self.last_path.iter().copied().collect()
            }
            Function::Some => {
                let chosen = graph.index.sorted(first.iter().copied()).into_iter().take(call.number.unwrap_or(1));
                let chosen = Set::from_iter(chosen);
                if chosen.is_empty() {
                    self.errors.push(self.query.blame(Error::new("`some` has no target to choose"), call.start));
                }
                chosen
            }
            Function::Labels => functions::labels(graph, first, &call.attribute)?,
            Function::Tests => functions::tests(graph, first)?,
            Function::Executables => {
                first.iter().copied().filter(|&node| functions::is_executable(graph.index.item(node))).collect()
            }
            Function::Siblings => functions::siblings(&mut graph.index, first),
            Function::SamePackageDirectRdeps => functions::same_package_dependents(graph, first),
            Function::BuildFiles => functions::needed_files(&mut graph.index, first, true)?,
            Function::LoadFiles => functions::needed_files(&mut graph.index, first, false)?,
            Function::Visible => functions::visible(graph, first, last)?,
        })
    }

    fn pattern(&mut self, place: &Range<usize>) -> Result<Set> {
        let text = self.query.text(place);
        match self.locate(text).and_then(|(label, form)| self.matches(label.as_ref(), form)) {
            Err(error) if !error.kind().is_limit() => {
                if self.failed.insert(text) {
                    self.errors.push(self.query.blame(error, place.start));
                }
                Ok(Set::new())
            }
            other => other,
        }
    }

    /// The label that a pattern is about, whose name is empty if that is a wildcard, and what it asks for there.
    fn locate(&self, text: &'a str) -> Result<(Label, Form<'a>)> {
        let TargetPattern { repository, path, form } = TargetPattern::parse(text, self.folder).map_err(Error::new)?;
        let workspace = self.graph.index.workspace;
        let repository = match repository.strip_prefix('@') {
            None | Some("") => String::new(),
            Some(name) => name.strip_prefix('@').map_or_else(|| workspace.canonical_repository(name), str::to_owned),
        };
        let label = match form {
            Form::Target(name) => Label::new(&repository, &path, name),
            Form::Path => {
                let namesake = Label::new("", &path, path.rsplit('/').next().unwrap_or(&path));
                let is_package = workspace.build_file("", &path)?.is_some();
                if is_package { namesake } else { workspace.label_of_path("", &path)?.unwrap_or(namesake) }
            }
            Form::Package { .. } | Form::Below(_) => Label::new(&repository, &path, ""),
        };
        Ok((label, form))
    }

    fn matches(&mut self, label: LabelRef<'_>, form: Form<'_>) -> Result<Set> {
        let index = &mut self.graph.index;
        match form {
            Form::Target(_) | Form::Path => {
                index.find(label).map(|it| Set::from([it])).ok_or_else(|| index.absence(label))
            }
            Form::Package { .. } if index.package(label).is_none() => Err(index.absence_of_package(label)),
            Form::Package { members, unless } => match unless.and_then(|name| index.find(LabelRef { name, ..label })) {
                Some(namesake) => Ok(Set::from([namesake])),
                None => Ok(index.members(label, members).collect()),
            },
            Form::Below(members) => self.below(label, members),
        }
    }

    fn below(&mut self, label: LabelRef<'_>, members: Members) -> Result<Set> {
        let index = &mut self.graph.index;
        let packages = index.workspace.packages_below(label.repository, label.package)?;
        // A repository without packages is just empty.
        if packages.is_empty() && !label.package.is_empty() {
            let error = Error::new(format!("there is no package at or below {}", index.package_name(label)));
            let near = index.workspace.nearest_folder(label.repository, label.package);
            let near = near.filter(|near| near != label.package);
            let help = |near: String| {
                format!("did you mean `{}/...`?", index.package_name(LabelRef { package: &near, ..label }))
            };
            return Err(near.map(help).into_iter().fold(error, Error::with_help));
        }
        let mut nodes = Vec::new();
        for package in packages {
            index.add(package.clone());
            nodes.extend(index.members(package.label(""), members));
        }
        Ok(Set::from_iter(nodes))
    }
}

/// Takes time in proportion to the smaller set where it can, so that a long chain of operators is not quadratic.
fn combine(left: Rc<Set>, operator: Operator, right: Rc<Set>) -> Rc<Set> {
    let is_left_smaller = left.len() < right.len();
    match operator {
        Operator::Intersect => Rc::new(left.intersection(&right).copied().collect()),
        Operator::Except if is_left_smaller => Rc::new(left.difference(&right).copied().collect()),
        Operator::Except => {
            let mut result = left;
            right.iter().for_each(|node| _ = Rc::make_mut(&mut result).remove(node));
            result
        }
        Operator::Union => {
            let (mut larger, smaller) = if is_left_smaller { (right, left) } else { (left, right) };
            Rc::make_mut(&mut larger).extend(&*smaller);
            larger
        }
    }
}
