//! A rule's attributes as Bazel shows them to queries, which adds some that no BUILD file can set.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::io::{self, Write};

use larkspur::{Error, Result};

use super::item::rule_visibility;
use super::list::write_list;
use super::suites::{gathered_tests, is_suite};
use crate::model::{Attribute, AttributeType, AttributeValue, DefaultSource, LabelRef, Package, Target};

/// The most values that `attr` tries for one attribute. Each `select` that is joined to it multiplies their number.
const MAX_COMBINATIONS: usize = 1 << 20;

/// The attributes that a rule has without its class declaring them.
const ADDED: [&str; 6] =
    ["name", "generator_name", "generator_function", "generator_location", "$implicit_tests", "$config_dependencies"];

/// One attribute of one rule.
pub(super) struct Shown<'p> {
    pub name: Cow<'p, str>,
    pub kind: AttributeType,
    pub value: AttributeValue,
    pub is_explicit: bool,
}

impl<'p> Shown<'p> {
    /// Every attribute of a rule: its name, and then the others in the order of their declaration.
    pub fn all(package: &'p Package, rule: &'p Target) -> impl Iterator<Item = Self> {
        let added = move |name: &&'static str| Self::added(package, rule, name);
        let mut declared = rule.class().attributes().map(move |attribute| Self::declared(package, rule, attribute));
        // Bazel declares the generator's attributes after `tags`.
        let early = rule.class().attributes().position(|it| &*it.name == "tags").map_or(0, |position| position + 1);
        let early = Vec::from_iter(declared.by_ref().take(early));
        let first = ADDED[..1].iter().filter_map(added).chain(early).chain(ADDED[1..4].iter().filter_map(added));
        first.chain(declared).chain(ADDED[4..].iter().filter_map(added))
    }

    /// The attribute that Bazel calls `name`. There a private one starts with `$` or `:`, and not with `_`.
    pub fn named(package: &'p Package, rule: &'p Target, name: &str) -> Option<Self> {
        let private = || rule.class().attribute(&format!("_{}", name.strip_prefix(['$', ':'])?));
        match rule.class().attribute(name).or_else(private) {
            Some(attribute) => Some(Self::declared(package, rule, attribute)).filter(|shown| shown.name == name),
            None => Self::added(package, rule, ADDED.iter().find(|added| **added == name)?),
        }
    }

    fn declared(package: &Package, rule: &Target, attribute: &'p Attribute) -> Self {
        let name = match (attribute.name.strip_prefix('_'), attribute.default_source) {
            (Some(rest), DefaultSource::Configuration) => format!(":{rest}").into(),
            (Some(rest), _) => format!("${rest}").into(),
            (None, _) => Cow::Borrowed(&*attribute.name),
        };
        let (value, is_explicit) = match (&*name, package.value(rule, &attribute.name)) {
            ("visibility", _) => match rule_visibility(package, rule) {
                (labels, false) if labels.is_empty() => {
                    (AttributeValue::of_labels(&[LabelRef::PRIVATE.to_label()]), false)
                }
                (labels, is_explicit) => (AttributeValue::of_labels(&labels), is_explicit),
            },
            (_, Some((AttributeValue::List(names), is_explicit))) if attribute.kind == AttributeType::License => {
                let is_unlicensed = rule.class().name() == "config_setting";
                let none = || vec![AttributeValue::String("none".into())];
                (AttributeValue::List(if names.is_empty() || is_unlicensed { none() } else { names }), is_explicit)
            }
            (_, found) => found.unwrap_or((AttributeValue::None, false)),
        };
        let mut shown = Self { name, kind: attribute.kind, value, is_explicit };
        shown.fill_empty_branches(&attribute.default);
        if let (true, AttributeValue::List(items)) = (is_explicit && is_kept_sorted(rule, attribute), &mut shown.value)
        {
            items.sort_by(|a, b| match (a, b) {
                (AttributeValue::String(a), AttributeValue::String(b)) => a.cmp(b),
                (AttributeValue::Label(a), AttributeValue::Label(b)) => a.cmp(b),
                _ => Ordering::Equal,
            });
        }
        shown
    }

    fn added(package: &Package, rule: &Target, name: &'static str) -> Option<Self> {
        let text = |text: Option<&str>| {
            (AttributeType::String, AttributeValue::String(text.unwrap_or_default().into()), text.is_some())
        };
        let labels = |labels: Vec<LabelRef<'_>>, is_explicit| {
            let values = labels.into_iter().map(|label| AttributeValue::Label(label.to_label()));
            (AttributeType::LabelList, AttributeValue::List(values.collect()), is_explicit)
        };
        let (kind, value, is_explicit) = match name {
            "name" => text(Some(rule.name())),
            "generator_name" => text(rule.generator_name()),
            "generator_function" => text(rule.macro_name()),
            "generator_location" => {
                let (line, column) = rule.parenthesis();
                text(rule.macro_name().map(|_| format!("{}:{line}:{column}", package.build_file().path())).as_deref())
            }
            "$implicit_tests" if is_suite(rule) => {
                let tests = Vec::from_iter(gathered_tests(package, rule).iter().map(|it| package.label(it.name())));
                let gathers = package.value(rule, "tests").is_some_and(|(named, _)| named.labels().is_empty());
                labels(tests, gathers)
            }
            "$config_dependencies" => {
                let (mut conditions, mut seen) = (Vec::new(), std::collections::HashSet::new());
                package.for_each_dependency(rule, |it| {
                    conditions.extend((it.is_condition && seen.insert(it.label)).then_some(it.label));
                });
                labels(conditions, false)
            }
            _ => return None,
        };
        Some(Self { name: name.into(), kind, value, is_explicit })
    }

    /// A branch of a `select` that is `None` stands for the attribute's default.
    fn fill_empty_branches(&mut self, default: &AttributeValue) {
        let AttributeValue::Select(parts) = &mut self.value else { return };
        for part in parts {
            let AttributeValue::Conditions(branches) = part else { continue };
            let empty = branches.iter_mut().filter(|(_, value)| *value == AttributeValue::None);
            empty.for_each(|(_, value)| *value = default.clone());
        }
    }

    /// Whether `accepts` takes any of the values that the attribute could have. Selects with the same conditions take
    /// the same branch.
    pub fn any_value(&self, mut accepts: impl FnMut(&AttributeValue) -> Result<bool>) -> Result<bool> {
        let AttributeValue::Select(parts) = &self.value else { return accepts(&self.value) };
        if let [AttributeValue::Conditions(branches)] = &parts[..] {
            // Those of a computed default all have the same key.
            return branches.iter().try_fold(false, |is_found, (_, value)| Ok(is_found || accepts(value)?));
        }
        // Each different set of conditions is a dial, and the dials are turned like the digits of a counter.
        let mut dials: Vec<(&[(AttributeValue, AttributeValue)], usize)> = Vec::new();
        let dial_of = Vec::from_iter(parts.iter().map(|part| {
            let AttributeValue::Conditions(branches) = part else { return None };
            let has_same_keys = |(other, _): &(&[(AttributeValue, AttributeValue)], usize)| {
                other.len() == branches.len() && other.iter().all(|(key, _)| branch(branches, key).is_some())
            };
            dials.iter().position(has_same_keys).or_else(|| {
                dials.push((branches, 0));
                Some(dials.len() - 1)
            })
        }));
        for _ in 0..MAX_COMBINATIONS {
            let chosen = parts.iter().zip(&dial_of).filter_map(|(part, dial)| match (part, dial.map(|at| dials[at])) {
                (AttributeValue::Conditions(branches), Some((keys, turn))) => branch(branches, &keys.get(turn)?.0),
                _ => Some(part),
            });
            if accepts(&chosen.fold(AttributeValue::None, join))? {
                return Ok(true);
            }
            let Some(turned) = dials.iter().position(|(keys, turn)| turn + 1 < keys.len()) else { return Ok(false) };
            dials[..turned].iter_mut().for_each(|(_, turn)| *turn = 0);
            dials[turned].1 += 1;
        }
        Err(Error::new(format!("the selects in `{}` give it more than {MAX_COMBINATIONS} values", self.name)))
    }
}

/// Whether Bazel sorts the list in an attribute, since its order means nothing.
fn is_kept_sorted(rule: &Target, attribute: &Attribute) -> bool {
    match &*attribute.name {
        "features" | "tags" | "transitive_configs" | "visibility" => true,
        "hdrs" => rule.class().file().is_none() && rule.class().name() == "cc_library",
        "tests" => is_suite(rule),
        _ => false,
    }
}

fn branch<'v>(branches: &'v [(AttributeValue, AttributeValue)], key: &AttributeValue) -> Option<&'v AttributeValue> {
    branches.iter().find(|(it, _)| it == key).map(|(_, value)| value)
}

/// What `+` or `|` makes of two parts of an attribute.
pub(super) fn join(left: AttributeValue, right: &AttributeValue) -> AttributeValue {
    use AttributeValue::{Dict, Int, List, None, String};
    match (left, right) {
        (List(mut items), List(more)) => {
            items.extend_from_slice(more);
            List(items)
        }
        (String(mut text), String(more)) => {
            text.extend_from_slice(more);
            String(text)
        }
        (Int(number), Int(more)) => Int(number.wrapping_add(*more)),
        (Dict(mut pairs), Dict(more)) => {
            for (key, value) in more {
                match pairs.iter_mut().find(|(it, _)| it == key) {
                    Some(pair) => pair.1 = value.clone(),
                    Option::None => pairs.push((key.clone(), value.clone())),
                }
            }
            Dict(pairs)
        }
        (left, None) => left,
        (_, right) => right.clone(),
    }
}

/// Appends the text in which `attr` searches a value that has no `select`: `[a, b]`, `{k=v}`, and 0 or 1 for a bool.
pub(super) fn write_searched(value: &AttributeValue, out: &mut Vec<u8>) -> io::Result<()> {
    match value {
        AttributeValue::None | AttributeValue::Select(_) | AttributeValue::Conditions(_) => Ok(()),
        AttributeValue::Bool(value) => write!(out, "{}", u8::from(*value)),
        AttributeValue::Int(value) => write!(out, "{value}"),
        AttributeValue::String(text) => out.write_all(text),
        AttributeValue::Label(label) => write!(out, "{label}"),
        AttributeValue::List(items) => write_list(["[", ", ", "]"], items, out, write_searched),
        AttributeValue::Dict(pairs) => write_list(["{", ", ", "}"], pairs, out, |(key, value), out| {
            write_searched(key, out)?;
            out.push(b'=');
            write_searched(value, out)
        }),
    }
}
