//! Tests of macros through `t.targets`, and test targets.

use larkspur_bazel::{Script, Version};
use larkspur_test::{Outcome, Runner, Suite, Verdict};

use crate::fixture::Fixture;

/// A line for each outcome.
fn run(suites: Vec<Suite<'_>>) -> String {
    let line = |outcome: &Outcome| match &outcome.verdict {
        Verdict::Passed => format!("{} passed\n", outcome.full_name()),
        Verdict::Failed(errors) => errors.iter().map(|it| format!("{} failed: {it}\n", outcome.full_name())).collect(),
        Verdict::Skipped(reason) => format!("{} skipped: {reason}\n", outcome.full_name()),
    };
    Runner::default().run(suites, |_| ()).outcomes.iter().map(line).collect()
}

const MACROS: &str = r#"
def pair(name, **kwargs):
    native.filegroup(name = name, srcs = native.glob(["*.txt"]) + select({":c": ["//q"], "//conditions:default": []}))
    native.genrule(name = name + "_gen", outs = ["o"], cmd = native.package_name(), **kwargs)

def _last(name, visibility):
    native.alias(name = name, actual = native.existing_rules().keys()[0])

last = macro(implementation = _last, finalizer = True)
"#;

/// The outcome of a test in `//p` with this body.
fn trial(body: &str) -> String {
    let text = format!("load(':m.bzl', 'last', 'pair')\ndef test_suite(name): fail()\ndef test_it(t):\n    {body}");
    let files = [("p/BUILD", "filegroup(name = 'x')"), ("p/a.txt", ""), ("p/m.bzl", MACROS), ("p/m_test.bzl", &text)];
    let fixture = Fixture::new(&files);
    let script = Script::new(&fixture.open().unwrap(), &fixture.path("p/m_test.bzl")).unwrap();
    run(vec![Suite::new("m", || script.load_tests())])
}

#[test]
fn a_trial_gives_the_targets_and_what_was_set() {
    for body in [
        r#"t.eq(t.targets(pair, "x", tags = ["t"]), {
            "x": dict(name = "x", kind = "filegroup", srcs = [":a.txt"] + select({":c": ["//q:q"], "//conditions:default": []})),
            "x_gen": dict(name = "x_gen", kind = "genrule", outs = [":o"], cmd = "p", tags = ["t"]),
        })"#,
        "t.eq(t.targets(lambda: pair(name = 'x')), t.targets(pair, 'x'))",
        "t.eq(t.targets(lambda: [last(name = 'a'), pair('b')])['a']['actual'], ':b')",
        "t.targets(lambda: [pair('x'), t.eq(native.existing_rule('x')['generator_function'], 'pair')])",
        "[t.targets(native.package, default_testonly = True) for _ in range(2)]",
        "t.fails(lambda: t.targets(pair, 'x', tags = 1), 'attribute tags'); t.eq(t.targets(lambda: None), {})",
        "t.fails(lambda: t.targets(lambda: [pair('x'), pair('x')]), 'already a target named \"x\"')",
        "t.fails(lambda: t.targets(t.targets, len), 'inside itself')",
        "t.targets(pair, 'x'); t.fails(lambda: pair('y'), 'only through `t.targets`')",
    ] {
        assert_eq!(trial(body), "m:test_it passed\n", "{body}");
    }
}

#[test]
fn a_faulty_target_fails_the_trial_at_its_argument() {
    let wanted = "m:test_it failed: p/m_test.bzl:4:26: genrule: there is no attribute tgs\n";
    assert_eq!(trial("t.targets(pair, 'x', tgs = [])"), wanted);
}

/// What bazel-skylib and rules_testing ask of Bazel, in the least code.
const FRAMEWORK: &str = r#"
TOOLCHAIN = "//toolchains/unittest:toolchain_type"

def _fail(env, text):
    env.failures.append("In test %s: %s" % (env.ctx.label.name, text))
    print(env.failures[-1])

def expect(env, is_so):
    if not is_so:
        _fail(env, "not so")

def begin(ctx):
    return struct(ctx = ctx, failures = [])

def end(env):
    forms = env.ctx.toolchains[TOOLCHAIN].unittest_toolchain_info
    script = env.ctx.actions.declare_file("script" + forms.file_ext)
    failure = forms.failure_templ % forms.join_on.join(env.failures)
    env.ctx.actions.write(script, failure if env.failures else forms.success_templ, is_executable = True)
    return [DefaultInfo(executable = script)]

def make(implementation):
    return rule(implementation, test = True, toolchains = [TOOLCHAIN], attrs = {"n": attr.int(), "dep": attr.label()})

def unit(name, body, target = "//lib:_stub_target_for_unit_tests"):
    def implementation(ctx):
        env = begin(ctx)
        body(env)
        return [AnalysisTestResultInfo(success = not env.failures, message = "\n".join(env.failures))]

    testing.analysis_test(name, implementation, attrs = {"target": attr.label()}, attr_values = {"target": target})
"#;

const TESTS: &str = r#"load("//lib:framework.bzl", "begin", "end", "expect", "make", "unit")
def _small(ctx):
    env = begin(ctx)
    expect(env, ctx.attr.n < 5)
    expect(env, ctx.attr.n < 9)
    return end(env)

small_test = make(_small)
unended_test = make(lambda ctx: None)
program_test = rule(lambda ctx: fail(), test = True)

def units():
    numbers = [1]
    unit("closure", lambda env: expect(env, numbers == [1, 2]))
    numbers.append(2)
    unit("false", lambda env: expect(env, False))
    unit("configured", lambda env: hasattr(env.ctx, "var"))
    unit("inert", lambda env: coverage_common.instrumented_files_info())
    unit("provider", lambda env: DefaultInfo().files)
    unit("stub", lambda env: DefaultInfo in env.ctx.attr.target)
    unit("with_target", lambda env: None, ":other")
"#;

fn test_targets(build: &str, patterns: &str) -> String {
    let build = format!("load(':tests.bzl', 'program_test', 'small_test', 'unended_test', 'units')\n{build}");
    let files = [("lib/BUILD", ""), ("lib/framework.bzl", FRAMEWORK), ("p/tests.bzl", TESTS), ("p/BUILD", &build)];
    let [older, newer] = [Version::Seven, Version::Nine].map(|version| {
        let mut fixture = Fixture::new(&files).on(version);
        fixture.options.keeps_tests = true;
        let patterns = Vec::from_iter(patterns.split(' ').map(String::from));
        run(fixture.open().unwrap().test_suites(&patterns, "p").unwrap())
    });
    assert_eq!(older, newer);
    newer
}

#[test]
fn a_test_that_writes_its_verdict_as_a_script_is_run() {
    let build = "small_test(name = 'a', n = 1); small_test(name = 'b', n = 9); unended_test(name = 'c')";
    let wanted = "\
//p:a passed
//p:b failed: p/tests.bzl:4:5: In test b: not so
//p:b failed: p/tests.bzl:5:5: In test b: not so
//p:c failed: the implementation of unended_test returned no executable
";
    assert_eq!(test_targets(build, "//..."), wanted);
}

#[test]
fn a_test_that_needs_analysis_never_passes() {
    let build = "units(); program_test(name = 'a'); small_test(name = 'b', dep = ':a')
small_test(name = 'c', n = select({':x': 1})); small_test(name = 'd', target_compatible_with = [':x'])";
    let wanted = "\
//p:a skipped: its rule, program_test, makes a program that must be built
//p:b skipped: it needs analysis of //p:a
//p:c skipped: it needs analysis for ctx.attr.n
//p:closure passed
//p:configured skipped: it needs analysis for ctx.var
//p:d skipped: it needs analysis to say whether it suits this platform
//p:false failed: p/tests.bzl:16:31: In test false: not so
//p:inert skipped: it needs analysis for InstrumentedFilesInfo
//p:provider skipped: it needs analysis for the field files of one of Bazel's providers
//p:stub skipped: it needs analysis for Target[<Provider>]
//p:with_target skipped: it needs analysis of //p:other
";
    assert_eq!(test_targets(build, ":all"), wanted);
}

#[test]
fn patterns_choose_tests_as_in_bazel() {
    let build = "small_test(name = 'a'); small_test(name = 'b'); small_test(name = 'm', tags = ['manual'])
test_suite(name = 's', tests = ['a', 'm'], tags = ['manual'])";
    for (patterns, wanted) in [("...", "a b"), ("m", "m"), (":s //p:a", "a m"), ("//... -:s", "b"), ("-:a :a", "a")] {
        let wanted = String::from_iter(wanted.split(' ').map(|name| format!("//p:{name} passed\n")));
        assert_eq!(test_targets(build, patterns), wanted, "{patterns}");
    }
}

#[test]
fn a_broken_package_or_pattern_is_a_failure() {
    assert_eq!(test_targets("small_test(name = 'a'); fail('x')", "//..."), "//p failed: p/BUILD:2:25: fail: x\n");
    assert!(test_targets("", "//p:absent").starts_with("target patterns failed: "));
}
