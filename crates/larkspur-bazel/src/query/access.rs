//! Decides whether a build lets a rule use a target that exists: by its visibility, and by `testonly`.

use std::collections::{HashMap, HashSet};

use larkspur::Result;

use super::edges::Reason;
use super::graph::Graph;
use super::index::Node;
use super::item::{Item, View};
use super::visibility::Audience;
use crate::model::{AttributeValue, File, FileKind, Label, LabelRef};
use crate::repo::Setup;

pub(super) struct Access {
    audiences: HashMap<Node, Audience>,
    /// What each alias that has been followed stands for.
    aliases: HashMap<Node, Vec<Node>>,
    checks_visibility: bool,
    /// Whether a source file that is not exported is private, and a `config_setting` takes its package's default.
    hides_files: bool,
    hides_settings: bool,
}

impl Access {
    pub fn new(setup: &Setup) -> Self {
        Self {
            audiences: HashMap::new(),
            aliases: HashMap::new(),
            checks_visibility: setup.switch("check_visibility").unwrap_or(true),
            hides_files: setup.switch("incompatible_no_implicit_file_export").unwrap_or(false),
            hides_settings: setup.switch("incompatible_config_setting_private_default_visibility").unwrap_or(false),
        }
    }

    /// The target that `user` may not see, which is `used` or one that `used` is an alias of.
    pub fn hidden(
        &mut self,
        graph: &mut Graph<'_>,
        user: &Item,
        used: Node,
        reason: Reason<'_>,
    ) -> Result<Option<Node>> {
        if !self.checks_visibility {
            return Ok(None);
        }
        // An alias lends its own visibility, but not as the key of a `select` while settings are public by default.
        let is_condition = matches!(reason, Reason::Attribute(it) if it.is_condition);
        for node in if is_condition && !self.hides_settings { self.behind_aliases(graph, used)? } else { vec![used] } {
            if !self.is_visible(graph, user, node, reason)? {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    /// The rule that is only for tests, if `user` is not and `used` is one or an alias of one.
    pub fn only_for_tests(&mut self, graph: &mut Graph<'_>, user: &Item, used: Node) -> Result<Option<Node>> {
        let is_for_tests = |item: &Item| {
            let value = item.rule().and_then(|(package, rule)| package.value(rule, "testonly"));
            value.is_some_and(|(value, _)| value == AttributeValue::Bool(true))
        };
        if graph.index.item(used).rule().is_none() || is_alias(user) || is_for_tests(user) {
            return Ok(None);
        }
        Ok(self.behind_aliases(graph, used)?.into_iter().find(|&node| is_for_tests(graph.index.item(node))))
    }

    /// The targets that `start` stands for in any branch, as far as their packages have been loaded.
    fn behind_aliases(&mut self, graph: &mut Graph<'_>, start: Node) -> Result<Vec<Node>> {
        let (mut ends, mut waiting, mut seen) = (Vec::new(), vec![start], HashSet::new());
        // The aliases that have led to nothing but the next, and so stand for the same as `start`.
        let (mut chain, mut has_forked) = (Vec::new(), false);
        while let Some(node) = waiting.pop() {
            graph.index.check_limits()?;
            if !is_alias(graph.index.item(node)) {
                ends.push(node);
            } else if let Some(known) = self.aliases.get(&node) {
                ends.extend(known);
            } else if let (true, Some((package, alias))) = (seen.insert(node), graph.index.item(node).clone().rule()) {
                chain.extend((!has_forked).then_some(node));
                package.for_each_label(alias, "actual", |label| waiting.extend(graph.index.find(label)));
                has_forked |= waiting.len() > 1;
            }
        }
        ends.sort_unstable();
        ends.dedup();
        self.aliases.extend(chain.into_iter().map(|alias| (alias, ends.clone())));
        Ok(ends)
    }

    fn is_visible(&mut self, graph: &mut Graph<'_>, user: &Item, used: Node, reason: Reason<'_>) -> Result<bool> {
        // Bazel judges from the package of the code that chose the label. A rule's definition vouches for its own
        // labels too, and a finalizer may use what its BUILD file may.
        let rule = user.rule().map(|(_, rule)| rule);
        let chooser = rule.and_then(|rule| rule.macro_that_chose(graph.index.label(used)));
        let is_from_class = !matches!(reason, Reason::Attribute(it) if it.is_explicit || it.attribute.is_public());
        let class_file = rule.and_then(|rule| rule.class().file()).filter(|_| is_from_class);
        let files = class_file.into_iter().chain(chooser.map(|call| &*call.file)).map(Label::as_ref);
        let mut places = files.chain(chooser.is_none_or(|call| call.is_finalizer).then_some(user.label()));
        if places.clone().any(|place| belongs_to(graph.index.item(used), place)) {
            return Ok(true);
        }
        if !self.audiences.contains_key(&used) {
            let visibility = self.visibility(graph.index.item(used));
            self.audiences.insert(used, Audience::of(graph, used, visibility)?);
        }
        Ok(places.any(|place| self.audiences[&used].has(place)))
    }

    fn visibility(&self, item: &Item) -> Vec<Label> {
        match item.view() {
            View::Source(_, File { kind: FileKind::Source, .. }) if self.hides_files => Vec::new(),
            View::Rule(package, rule) if self.hides_settings => package.visibility(rule),
            _ => item.visibility(),
        }
    }
}

/// Whether code at `place` may use a target whatever its visibility. What a symbolic macro declares belongs to the
/// macro's package, and not to its own. Bazel's `visible` function does not know that.
fn belongs_to(used: &Item, place: LabelRef<'_>) -> bool {
    let macro_file = match used.view() {
        View::Rule(_, rule) | View::Generated(_, rule) => rule.symbolic_macro_file(),
        // Its visibility has the macro's package already.
        View::Source(_, file) if file.is_exported_by_macro => return false,
        View::Source(..) | View::Group(..) | View::Needed | View::Unknown => None,
    };
    place.is_beside(macro_file.map_or(used.label(), Label::as_ref))
}

fn is_alias(item: &Item) -> bool {
    item.rule().is_some_and(|(_, rule)| rule.class().name() == "alias" && rule.class().file().is_none())
}
