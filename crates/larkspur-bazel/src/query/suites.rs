//! How a `test_suite` chooses tests by their tags.

use bstr::BString;

use crate::model::{AttributeValue, Package, Target};

/// The tags that a suite asks of its tests.
pub(super) struct TagFilter {
    required: Vec<BString>,
    excluded: Vec<BString>,
}

impl TagFilter {
    pub fn of(package: &Package, suite: &Target) -> Self {
        let (mut required, mut excluded) = (Vec::new(), Vec::new());
        for tag in strings(package, suite, "tags") {
            match &tag[..] {
                [b'-', rest @ ..] => excluded.push(rest.into()),
                [b'+', rest @ ..] => required.push(rest.into()),
                // It is about the suite itself.
                b"manual" => {}
                _ => required.push(tag),
            }
        }
        Self { required, excluded }
    }

    /// Whether the suite takes a test. The test's size counts as one of its tags.
    pub fn admits(&self, package: &Package, test: &Target) -> bool {
        if self.required.is_empty() && self.excluded.is_empty() {
            return true;
        }
        let tags = [strings(package, test, "tags"), strings(package, test, "size")].concat();
        self.required.iter().all(|tag| tags.contains(tag)) && !self.excluded.iter().any(|tag| tags.contains(tag))
    }
}

pub(super) fn is_suite(target: &Target) -> bool {
    target.class().name() == "test_suite" && target.class().file().is_none()
}

/// Whether wildcards pass over a target when they choose what to build or test.
pub(super) fn is_manual(package: &Package, target: &Target) -> bool {
    strings(package, target, "tags").iter().any(|tag| tag == "manual")
}

/// The tests of its own package that a target gathers, if it is a suite that names none.
pub(super) fn gathered_tests<'p>(package: &'p Package, target: &Target) -> Vec<&'p Target> {
    if !is_suite(target) || package.value(target, "tests").is_some_and(|(tests, _)| !tests.labels().is_empty()) {
        return Vec::new();
    }
    let mut filter = TagFilter::of(package, target);
    filter.excluded.push("manual".into());
    package.targets().iter().filter(|test| test.class().is_test() && filter.admits(package, test)).collect()
}

fn strings(package: &Package, target: &Target, attribute: &str) -> Vec<BString> {
    let items = match package.value(target, attribute) {
        Some((AttributeValue::List(items), _)) => items,
        other => Vec::from_iter(other.map(|(value, _)| value)),
    };
    items
        .into_iter()
        .filter_map(|item| if let AttributeValue::String(text) = item { Some(text) } else { None })
        .collect()
}
