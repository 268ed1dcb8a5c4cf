//! Runs the test targets that need no analysis, by calling their rules' implementations.
//!
//! Those are the tests of bazel-skylib's `unittest` and `loadingtest`, and the unit tests of rules_testing. A test passes
//! only if it ran to its end with nothing that stands in for analysis, and reported success as it would to Bazel.

use std::sync::Arc;

use larkspur::{Budget, Context, Error, Frozen, Result, Value};
use larkspur_test::{Suite, Test, Verdict, keep_printed};

use super::context::{self, FAILURE, SUCCESS, Written, file_name, is_stub};
use super::failures::Failures;
use crate::load::Workspace;
use crate::model::native::{Base, base_schema};
use crate::model::{AttributeValue, DefaultSource, Label, LabelRef, Package, Target};
use crate::starlark::analysis::Lack;
use crate::starlark::environment::Environment;
use crate::starlark::provider::fields_if_from;

impl Workspace {
    /// The tests that `bazel test` would run for some target patterns, as a suite for each package.
    ///
    /// Relative patterns start from `folder`, a slash-separated path in the main repository. A pattern that starts with
    /// `-` takes tests away. A package with errors, or a pattern that names nothing, gives a suite that fails. The
    /// workspace must have been opened with [`Options::keeps_tests`](crate::Options::keeps_tests).
    pub fn test_suites(&self, patterns: &[String], folder: &str) -> Result<Vec<Suite<'_>>> {
        if !self.environment().keeps_tests {
            return Err(Error::new("the workspace was opened without `keeps_tests`"));
        }
        let answer = self.tests_for(patterns, folder)?;
        let labels = Vec::from_iter(answer.labels());
        let mut suites = Vec::new();
        for package in answer.packages() {
            let here = package.build_file().as_ref();
            let name = self.display(LabelRef { name: "", ..here });
            let place = |label: &LabelRef<'_>| (label.repository, label.package).cmp(&(here.repository, here.package));
            let own = labels[labels.partition_point(|it| place(it).is_lt())..].iter();
            let names = Vec::from_iter(own.take_while(|it| it.is_beside(here)).map(|it| it.name.to_owned()));
            suites.push(Suite::new(name.trim_end_matches(':'), move || match package.error() {
                Some(error) => Err(error.clone()),
                None => Ok(names.iter().map(|name| self.test(package.clone(), name.clone())).collect()),
            }));
        }
        suites
            .extend(answer.errors().into_iter().map(|error| Suite::new("target patterns", move || Err(error.clone()))));
        Ok(suites)
    }

    fn test(&self, package: Arc<Package>, name: String) -> Test<'_> {
        Test::new(name.clone(), move |budget| {
            let target = package.target(&name).expect("the name is that of a test in the package");
            match (self.obstacle(&package, target), package.implementation(target)) {
                (None, Some(implementation)) => run(self.environment(), &package, target, implementation, budget),
                (Some(reason), _) => Verdict::Skipped(reason),
                (None, None) => Verdict::Skipped("it needs analysis for a rule that a symbolic macro defines".into()),
            }
        })
    }

    /// Why a test cannot run here, if its declaration shows that. Even a dependency that it never looks at could fail.
    fn obstacle(&self, package: &Package, target: &Target) -> Option<String> {
        let class = target.class();
        if !class.is_analysis_test && !class.toolchain_types().iter().any(is_unittest_toolchain) {
            return Some(format!("its rule, {}, makes a program that must be built", class.name()));
        }
        let base = base_schema(Base::Test, self.environment().version());
        let declared = || class.attributes().filter(|it| base.find(&it.name).is_none() || &*it.name == "toolchains");
        let value = |name: &str| package.value(target, name).map_or(AttributeValue::None, |(value, _)| value);
        let dependencies = declared().filter(|it| it.kind.is_dependency()).flat_map(|it| value(&it.name).labels());
        let toolchains = class.toolchain_types().iter().filter(|it| !is_unittest_toolchain(it)).cloned();
        if let Some(label) = dependencies.filter(|it| !is_stub(it) && !is_allowlist(it)).chain(toolchains).next() {
            Some(format!("it needs analysis of {}", self.display(label.as_ref())))
        } else if let Some(it) = declared().find(|it| it.default_source == DefaultSource::Configuration) {
            Some(format!("it needs analysis for the default of {}", it.name))
        } else {
            let is_limited = is_limited(&value("target_compatible_with"));
            is_limited.then(|| "it needs analysis to say whether it suits this platform".to_owned())
        }
    }
}

fn is_unittest_toolchain(label: &Label) -> bool {
    (label.package(), label.name()) == ("toolchains/unittest", "toolchain_type")
}

/// A rule with a transition has this dependency. It says less than the one that the transition is for.
fn is_allowlist(label: &Label) -> bool {
    label.name() == "function_transition_allowlist"
}

/// Whether a value of `target_compatible_with` names a constraint, other than to keep out of `bazel coverage`, as
/// rules_testing does for each test.
fn is_limited(value: &AttributeValue) -> bool {
    let is_coverage = |key: &AttributeValue| key.labels().iter().any(|label| label.name() == "coverage_enabled");
    match value {
        AttributeValue::Select(parts) => parts.iter().any(is_limited),
        AttributeValue::Conditions(pairs) => pairs.iter().any(|(key, branch)| !is_coverage(key) && is_limited(branch)),
        plain => !plain.labels().is_empty(),
    }
}

fn run(
    environment: &Arc<Environment>,
    package: &Package,
    target: &Target,
    implementation: &Frozen,
    budget: &Budget,
) -> Verdict {
    let mut thread = environment.thread(budget);
    thread.set_state(Lack::default()).set_state(Written::default()).set_state(Failures::default());
    thread.set_print_handler(|cx, line| {
        if !cx.state::<Failures>()?.note(cx, line) {
            keep_printed(line);
        }
        Ok(())
    });
    let verdict = thread.scope(|cx| {
        let result = cx.call(implementation.get(cx), &[context::new(cx, package, target)?])?;
        judge(cx, target, result)
    });
    match thread.take_state::<Lack>().and_then(|lack| lack.0.into_inner()) {
        Some(reason) => Verdict::Skipped(reason),
        None => verdict.unwrap_or_else(|error| Verdict::Failed(vec![error])),
    }
}

/// The verdict in the providers that an implementation returned.
fn judge<'a>(cx: Context<'a>, target: &Target, result: Value<'a>) -> Result<Verdict> {
    let providers = result.as_items().map_or_else(|| vec![result], |items| items.to_vec());
    let field = |provider: &str, name: &str| {
        let provider = cx.alloc(Environment::of(cx)?.main_builtins.bzl.get(provider))?;
        Ok::<_, Error>(providers.iter().find_map(|&it| fields_if_from(it, provider)?.get(name)))
    };
    let failed = |message: &str| Ok(Verdict::Failed(cx.state::<Failures>()?.explain(message)));
    let lacking = |what: &str| {
        let error = Error::new(format!("the implementation of {} returned no {what}", target.class().name()));
        error.with_help("a test that starts with `unittest.begin` must end with `return unittest.end(env)`")
    };
    let written = cx.state::<Written>()?.0.borrow();
    if let Some((name, _)) = written.iter().find(|(_, text)| text.is_none()) {
        return Err(Error::new(format!("the file {name} is declared, and no action makes it")));
    } else if target.class().is_analysis_test {
        let success = field("AnalysisTestResultInfo", "success")?.ok_or_else(|| lacking("AnalysisTestResultInfo"))?;
        let message = cx.alloc(field("AnalysisTestResultInfo", "message")?)?;
        return if success.unpack(cx)? { Ok(Verdict::Passed) } else { failed(&cx.str(message)?.to_string()) };
    }
    let executable = field("DefaultInfo", "executable")?.ok_or_else(|| lacking("executable"))?;
    match written.get(&file_name(cx, executable)?).and_then(Option::as_ref) {
        Some(script) if script == SUCCESS => Ok(Verdict::Passed),
        Some(script) if script.starts_with(FAILURE) => failed(&script[FAILURE.len()..]),
        _ => Ok(Verdict::Skipped("its script must be run".to_owned())),
    }
}
