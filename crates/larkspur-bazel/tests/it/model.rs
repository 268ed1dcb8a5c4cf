//! What a loaded package tells of its files, groups and dependencies.

use larkspur_bazel::{AttributeValue, FileKind, Label, Output};

use crate::fixture::Fixture;

#[test]
fn a_package_has_files_groups_loads_and_dependencies() {
    let defs = "r = rule(nothing, outputs = {'a': '%{name}.out'}, attrs = dict(
    srcs = attr.label_list(), s = attr.string(), _tool = attr.label(default = '//:tool', cfg = 'exec'),
    _computed = attr.label(default = lambda s: Label('//:' + s)),
))";
    let build = "package(default_visibility = [':g'])
package_group(name = 'g', packages = ['//q/...', '-//q/x'])
exports_files(['e'])
r(name = 'a', s = 'c', srcs = ['f', ':b'] + select({'//:on': glob(['B*'], exclude = ['?x']), '//conditions:default': []}))
filegroup(name = 'b')";
    let fixture = Fixture::package(defs, "r", build);
    let package = fixture.open().unwrap().package("", "p").unwrap().unwrap();
    let files: Vec<_> = package.files().iter().map(|file| &*file.name).collect();
    assert_eq!(files, ["BUILD", "a.out", "e", "f"]);
    assert_eq!(package.file("a.out").unwrap().kind, FileKind::Output("a".into()));

    let (target, mut dependencies) = (package.target("a").unwrap(), Vec::new());
    package.for_each_dependency(target, |it| {
        dependencies.push(format!("{}{}", it.label, if it.is_explicit { "" } else { "?" }))
    });
    assert_eq!(dependencies, ["//p:f", "//p:b", "//:on", "//p:BUILD", "//:c?", "//:tool?"]);
    assert_eq!(Vec::from_iter(package.visibility(target).iter().map(Label::to_string)), ["//p:g"]);
    assert_eq!((target.position(), target.parenthesis()), ((5, 1), (5, 2)));

    let covers = |name| {
        Vec::from_iter(
            package.groups()[0]
                .packages
                .iter()
                .map(|spec| spec.covers(larkspur_bazel::LabelRef { repository: "", package: name, name: "t" })),
        )
    };
    assert_eq!([covers("q"), covers("q/x"), covers("qx")], [[true, false], [true, true], [false, false]]);
    assert_eq!(
        Vec::from_iter(package.loads().iter().map(|file| (file.label.name(), file.loads.len()))),
        [("check.bzl", 0), ("defs.bzl", 1)]
    );
    assert_eq!(["B", "Bx", "C"].map(|path| package.globs()[0].matches(path)), [true, false, false]);
}

#[test]
fn defaults_come_from_the_repository_the_package_and_the_size() {
    let files = [
        ("REPO.bazel", "repo(default_testonly = True, default_deprecation = 'repo')"),
        ("t.bzl", "r_test = rule(lambda ctx: None, test = True)"),
        (
            "BUILD",
            "load(':t.bzl', 'r_test')\npackage(default_deprecation = 'own')\nfilegroup(name = 'f')\nr_test(name = 't', size = 'large')",
        ),
    ];
    let package = Fixture::new(&files).open().unwrap().package("", "").unwrap().unwrap();
    let value = |target, attribute| package.value(package.target(target).unwrap(), attribute).unwrap();
    assert_eq!(value("f", "testonly"), (AttributeValue::Bool(true), false));
    assert_eq!(value("f", "deprecation"), (AttributeValue::String("own".into()), false));
    assert_eq!(value("t", "timeout"), (AttributeValue::String("long".into()), false));
}

#[test]
fn a_class_belongs_to_the_file_that_named_it() {
    let files = [
        ("make.bzl", "def make(): return rule(lambda ctx: None)"),
        ("named.bzl", "load(':make.bzl', 'make')\nr = make()"),
        ("BUILD", "load(':named.bzl', 'r')\nr(name = 'a')"),
    ];
    assert!(Fixture::new(&files).output(Output::Rules).ends_with("//:named.bzl\n"));
}

#[test]
fn existing_rules_are_mappings_that_name_their_generator() {
    let defs = "def pair(name): native.filegroup(name = name + '_1', srcs = ['a'] + select({':c': ['b']}))
def keys(**kwargs): return kwargs.keys()
def stars(): return keys(**native.existing_rules())
def copy(name): native.filegroup(**dict([it for it in native.existing_rule('p_1').items() if it[0] != 'kind'], name = name))";
    let build = "pair(name = 'p')
rule = existing_rule('p_1')
eq([rule[key] for key in ['generator_name', 'generator_function', 'generator_location']], ['p', 'pair', 'p/BUILD:2:5'])
eq([stars(), dict(existing_rules()).keys(), ({} | rule)['kind'], 'testonly' in rule], [['p_1'], ['p_1'], 'filegroup', False])
copy('twin')
eq(existing_rule('twin')['srcs'], rule['srcs'])";
    Fixture::package(defs, "pair stars copy", build).ok();
}

#[test]
fn looking_again_costs_few_steps() {
    let defs = "def flatten():
    flags = depset()
    for n in range(1000):
        flags = depset([n % 10], transitive = [flags])
    return [len(flags.to_list()) for _ in range(1000)]";
    let scan = "[filegroup(name = str(n), srcs = [str(m) + '.c' for m in range(50)]) for n in range(100)]
[rule['kind'] for _ in range(100) for rule in existing_rules().values()]";
    for build in ["flatten()", scan] {
        let mut fixture = Fixture::package(defs, "flatten", build);
        fixture.options.limits.max_steps = Some(50_000);
        fixture.ok();
    }
}
