//! The attributes that Bazel itself declares: those of its own rules, and those that it gives to every Starlark rule.
//!
//! They are in tables, one for each version, which `tools/native_rules.py` writes by asking Bazel. A table starts with
//! `rules:` and the names of its rules. Then come sections, each headed by the rules that it is for: `[a b]` is for `a`
//! and `b`, and `[* a b]` is for all the others. A line of a section is either `-> TEMPLATE`, the name of a file that
//! the rule makes, or an attribute's name and type, followed by any of these:
//!
//! | Word | Meaning |
//! |---|---|
//! | `mandatory` | a call must set it |
//! | `fixed` | it cannot be a `select` |
//! | `computed` | Bazel works out its default for each target |
//! | `values=A,B` | it may have only these values |
//! | `versions=8,9` | only these versions have it |
//! | `default=JSON` | its default, to the end of the line |

use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use serde_json::Value as Json;

use super::class::RuleClass;
use super::label::Label;
use super::package::TEST_SIZES;
use super::schema::{Attribute, DefaultSource, Schema};
use super::value::{AttributeType, AttributeValue};
use super::version::Version;

/// A kind of rule that can be defined in Starlark.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Base {
    Plain,
    Executable,
    Test,
}

/// The attributes that a rule has before it declares any.
pub(crate) fn base_schema(base: Base, version: Version) -> &'static Schema {
    static SCHEMAS: [[OnceLock<Schema>; 3]; 3] = [const { [const { OnceLock::new() }; 3] }; 3];
    SCHEMAS[version as usize - Version::Seven as usize][base as usize].get_or_init(|| {
        let lines = lines_of(include_str!("starlark.txt"), ["plain", "executable", "test"][base as usize]);
        lines.filter_map(|line| attribute(line, version)).collect()
    })
}

fn table(version: Version) -> &'static str {
    match version {
        Version::Seven => include_str!("bazel7.txt"),
        Version::Eight => include_str!("bazel8.txt"),
        Version::Nine => include_str!("bazel9.txt"),
    }
}

/// The names of the rules that a version has built in, or loads unasked.
pub(crate) fn rule_names(version: Version) -> impl Iterator<Item = &'static str> {
    table(version).lines().find_map(|line| line.strip_prefix("rules: ")).unwrap_or_default().split(' ')
}

/// The class of one of the [`rule_names`], as yet without a name.
pub(crate) fn rule_class(name: &str, version: Version) -> RuleClass {
    let (outputs, attributes): (Vec<_>, Vec<_>) = lines_of(table(version), name).partition(|it| it.starts_with("-> "));
    let mut attributes: Vec<_> = attributes.into_iter().filter_map(|line| attribute(line, version)).collect();
    let common = base_schema(Base::Plain, version);
    attributes.sort_by_key(|attribute| common.position(attribute.name.as_bytes()).unwrap_or(usize::MAX));
    RuleClass {
        is_test: name.ends_with("_test"),
        output_templates: outputs.into_iter().map(|line| line["-> ".len()..].into()).collect(),
        ..RuleClass::new(attributes.into_iter().collect())
    }
}

/// A class that also takes the public attributes that only `other` has, and takes any value in each.
pub(crate) fn with_attributes_of(class: RuleClass, other: &RuleClass) -> RuleClass {
    let more = other.attributes().filter(|it| it.is_public() && class.attribute(&it.name).is_none());
    let more = more.map(|attribute| Attribute { mandatory: false, ..attribute.clone() });
    let relax = |mut attribute: Attribute| {
        if !matches!(&*attribute.name, "size" | "timeout") {
            attribute.allowed_values.clear();
        }
        Arc::new(attribute)
    };
    let schema = class.attributes().cloned().chain(more).filter(|it| &*it.name != "applicable_licenses").map(relax);
    let RuleClass { schema, needed, with_default_labels, .. } = RuleClass::new(schema.collect());
    RuleClass { schema, needed, with_default_labels, ..class }
}

/// The lines in the sections of `table` that are for `rule`.
fn lines_of<'t>(table: &'t str, rule: &'t str) -> impl Iterator<Item = &'t str> {
    let finder = memchr::memmem::Finder::new(rule);
    table.as_bytes().split_str("\n[").skip(1).flat_map(move |section| {
        let (heading, body) = section.split_once_str("]").unwrap_or_default();
        let is_word =
            |at: usize| heading[..at].last().into_iter().chain(heading.get(at + rule.len())).all(|&it| it == b' ');
        let applies = finder.find_iter(heading).any(is_word) != heading.starts_with(b"*");
        str::from_utf8(if applies { body } else { b"" }).unwrap_or_default().lines().filter(|line| !line.is_empty())
    })
}

fn attribute(line: &str, version: Version) -> Option<Arc<Attribute>> {
    let (line, default) = line.split_once(" default=").map_or((line, None), |(line, json)| (line, Some(json)));
    let mut words = line.split(' ');
    let (name, kind) = (words.next()?, AttributeType::named(words.next()?).expect("the tables have known types"));
    let mut attribute = Attribute::new(name, kind);
    for word in words {
        match word.split_once('=').unwrap_or((word, "")) {
            ("mandatory", _) => attribute.mandatory = true,
            ("fixed", _) => attribute.configurable = false,
            ("computed", _) => attribute.default_source = DefaultSource::Context,
            ("values", list) => {
                let parse = |text: &str| text.parse().map_or(AttributeValue::String(text.into()), AttributeValue::Int);
                attribute.allowed_values = list.split(',').map(parse).collect();
            }
            ("versions", list) if list.split(',').any(|it| it.parse() == Ok(version)) => {}
            ("versions", _) => return None,
            _ => unreachable!("the tables have no word {word}"),
        }
    }
    if let "size" | "timeout" = name {
        let choose = |(size, timeout): (&str, &str)| if name == "size" { size.into() } else { timeout.into() };
        attribute.allowed_values = TEST_SIZES.map(choose).map(AttributeValue::String).into();
    }
    if let Some(json) = default {
        attribute.default = value(&serde_json::from_str(json).expect("the tables have JSON defaults"), kind);
    }
    // Bazel's listings do not say which attributes are tools. These are the ones that everybody meets.
    attribute.is_tool = matches!(name, "tools" | "$genrule_setup" | "applicable_licenses" | "package_metadata")
        || matches!(name, "exec_compatible_with" | "target_compatible_with")
        || default.is_some_and(|it| it.contains("@bazel_tools//tools/test:"));
    attribute.may_repeat = name == "scope" && kind == AttributeType::LabelList;
    Some(Arc::new(attribute))
}

fn value(json: &Json, kind: AttributeType) -> AttributeValue {
    match json {
        Json::Bool(value) => AttributeValue::Bool(*value),
        Json::Number(number) => AttributeValue::Int(number.as_i64().unwrap_or_default()),
        // The repositories that these labels name have the same apparent and canonical names.
        Json::String(text) if kind.is_dependency() => {
            Label::new("", "", "").relative(text, str::to_owned).map_or(AttributeValue::None, AttributeValue::Label)
        }
        Json::String(text) => AttributeValue::String(text.as_str().into()),
        Json::Array(items) => AttributeValue::List(items.iter().map(|item| value(item, kind)).collect()),
        Json::Null | Json::Object(_) => kind.zero(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Version, rule_class, rule_names};

    #[test]
    fn every_table_can_be_read() {
        for version in [Version::Seven, Version::Eight, Version::Nine] {
            assert!(rule_names(version).any(|name| name == "genrule"));
            for name in rule_names(version) {
                assert!(rule_class(name, version).attribute("visibility").is_some(), "{name} in {version}");
            }
        }
    }
}
