//! The search for missing or invisible dependencies, and for cycles.

use larkspur_bazel::Follow;

use crate::fixture::Fixture;

fn faults(fixture: &Fixture, text: &str) -> Vec<String> {
    fixture.ask(text, Follow::default(), |mut answer| {
        let faults = Vec::from_iter(answer.check().unwrap().iter().map(ToString::to_string));
        assert!(answer.errors().is_empty() && answer.packages().iter().all(|package| package.error().is_none()));
        faults
    })
}

#[test]
fn every_branch_is_checked() {
    let app = "
filegroup(name = 'app', srcs = ['here.c', 'gone.c', '//lib:open'] + select({
    '//lib:fast': ['//lib:closed', '//lib:opne'],
    '//conditions:default': ['//absent', '@unheard_of//:x', '@declared//:x', '//lib:shared'],
}))
filegroup(name = 'wide', srcs = ['gone.c'], visibility = ['//lib:open'])";
    let lib = "
config_setting(name = 'fast', values = {'cpu': 'k8'})
filegroup(name = 'open', visibility = ['//visibility:public'])
filegroup(name = 'closed')
filegroup(name = 'shared', visibility = [':outer'])
package_group(name = 'outer', packages = ['-//app'], includes = [':inner'])
package_group(name = 'inner', packages = ['//app'])";
    let files =
        [("MODULE.bazel", "bazel_dep(name = 'declared')"), ("app/BUILD", app), ("app/here.c", ""), ("lib/BUILD", lib)];
    let fixture = Fixture::new(&files);
    let wanted = [
        "app/BUILD:2:10: //app:app in `srcs`: //lib:closed is not visible",
        "app/BUILD:2:10: //app:app in `srcs`: no repository is visible as @unheard_of from the main repository",
        "app/BUILD:2:10: //app:app in `srcs`: no such package //absent",
        "app/BUILD:2:10: //app:app in `srcs`: no such target //lib:opne; did you mean `//lib:open`?",
        "app/BUILD:2:10: //app:app in `srcs`: the file //app:gone.c does not exist",
        "app/BUILD:6:10: //app:wide: //lib:open is not a package group",
    ];
    assert_eq!(faults(&fixture, "//..."), wanted);
    assert!(faults(&fixture, "//lib:all").is_empty());
    fixture.ask("//...", Follow::default(), |mut answer| {
        answer.check().unwrap();
        assert!(answer.warnings()[0].ends_with("not checked: @declared"));
    });
}

#[test]
fn each_cycle_is_given_once() {
    let build = "filegroup(name = 'a', srcs = ['b', 'd'])
filegroup(name = 'b', srcs = ['c', 'self'])
filegroup(name = 'c', srcs = ['a'])
filegroup(name = 'd', srcs = ['b'])
filegroup(name = 'self', srcs = ['self'])
filegroup(name = 'user', srcs = ['a', 'c'])";
    let wanted = ["BUILD:1:10: cycle: //:a -> //:b -> //:c -> //:a", "BUILD:5:10: cycle: //:self -> //:self"];
    assert_eq!(faults(&Fixture::new(&[("BUILD", build)]), "//:user"), wanted);
}

#[test]
fn a_definition_vouches_for_its_own_labels() {
    let defs = "
load('//:check.bzl', 'nothing')
thing = rule(nothing, attrs = {'_tool': attr.label(default = ':tool'), 'dep': attr.label()})
def _kit(name, visibility):
    thing(name = name, dep = Label(':tool'))
kit = macro(implementation = _kit)";
    let user = "load('//rules:defs.bzl', 'kit', 'thing')
thing(name = 'a')
kit(name = 'b')
thing(name = 'c', dep = '//rules:tool')";
    let fixture =
        Fixture::new(&[("rules/defs.bzl", defs), ("rules/BUILD", "filegroup(name = 'tool')"), ("p/BUILD", user)]);
    assert_eq!(faults(&fixture, "//..."), ["p/BUILD:4:6: //p:c in `dep`: //rules:tool is not visible"]);
}

const MACROS: &str = "
def _wrap(name, visibility, srcs):
    native.filegroup(name = name, srcs = srcs, visibility = visibility)
    native.genrule(name = name + '_inner', outs = [name + '.out'], cmd = '')
wrap = macro(implementation = _wrap, attrs = {'srcs': attr.label_list()})
twice = macro(implementation = lambda name, visibility, srcs: wrap(name = name, srcs = srcs), attrs = {'srcs': attr.label_list()})
def _choose(name, visibility, label): wrap(name = name, srcs = [label])
choose = macro(implementation = _choose, attrs = {'label': attr.string(configurable = False)})
last = macro(implementation = _choose, attrs = {'label': attr.string(configurable = False)}, finalizer = True)
def _export(name, visibility): native.exports_files([name + '.txt'], visibility = ['//visibility:private'])
export = macro(implementation = _export)";

/// Bazel 8 and 9 refuse just the targets whose names start with `bad`.
#[test]
fn a_symbolic_macro_answers_for_the_labels_that_it_was_not_given() {
    let app = "load('//m:defs.bzl', 'choose', 'export', 'last', 'twice', 'wrap')
filegroup(name = 'private')
export(name = 'hidden')
wrap(name = 'given', srcs = ['a.txt', ':private', '//lib:for_app'])
twice(name = 'passed_on', srcs = ['//lib:for_app'])
wrap(name = 'bad_given', srcs = ['//lib:for_m'])
choose(name = 'chosen', label = '//lib:for_m')
choose(name = 'bad_chosen', label = '//lib:for_app')
choose(name = 'bad_neighbour', label = ':private')
choose(name = 'chosen_output', label = ':given.out')
choose(name = 'chosen_file', label = ':hidden.txt')
last(name = 'final', label = ':private')
filegroup(name = 'outer', srcs = [':given'])
filegroup(name = 'bad_inner', srcs = [':given_inner'])
filegroup(name = 'bad_output', srcs = [':given.out'])
filegroup(name = 'bad_file', srcs = [':hidden.txt'])";
    let lib = "[filegroup(name = 'for_' + it, visibility = ['//%s:__pkg__' % it]) for it in ['app', 'm']]";
    let empty = ["m/BUILD", "app/a.txt", "app/hidden.txt"].map(|path| (path, ""));
    let fixture =
        Fixture::new(&[&empty[..], &[("m/defs.bzl", MACROS), ("app/BUILD", app), ("lib/BUILD", lib)]].concat());
    let found = faults(&fixture, "//app:all");
    assert!(found.iter().all(|fault| fault.ends_with("is not visible")), "{found:?}");
    let users = Vec::from_iter(found.iter().map(|fault| fault.split([':', ' ']).nth(5).unwrap()));
    assert_eq!(users, ["bad_given", "bad_chosen", "bad_neighbour", "bad_inner", "bad_output", "bad_file"]);
    // Bazel's `visible` goes by the attribute alone, which names the macro's package only if a macro passed it on.
    let visible =
        fixture.query("visible(//m:BUILD, //app:given + //app:passed_on + //app:hidden.txt)", Follow::default());
    assert_eq!(visible, "//app:hidden.txt //app:passed_on");
}

const USED: &str = "
load('//p:defs.bzl', 'some_test')
package(default_visibility = ['//p:__pkg__'])
filegroup(name = 'private', srcs = ['named.txt'], visibility = ['//visibility:private'])
config_setting(name = 'key', values = {'cpu': 'k8'})
config_setting(name = 'private_key', values = {'cpu': 'k8'}, visibility = ['//visibility:private'])
alias(name = 'private_alias', actual = ':key', visibility = ['//visibility:private'])
alias(name = 'open_alias', actual = ':private_key')
toolchain_type(name = 'type', visibility = ['//visibility:private'])
genrule(name = 'for_tests', outs = ['out'], cmd = '', testonly = True)
alias(name = 'other_name', actual = ':for_tests')
some_test(name = 'a_test', visibility = ['//visibility:private'])";

const USERS: &str = "
load('//:check.bzl', 'nothing')
def keyed(name, key): native.filegroup(name = name, srcs = select({key: [], '//conditions:default': []}))
some_test = rule(nothing, test = True)
typed = rule(nothing, toolchains = ['//lib:type'])
defaulted = rule(nothing, attrs = {'tool': attr.label(default = '//lib:private')})
visit = aspect(nothing, attrs = {'_tool': attr.label(default = '//lib:absent')})
visiting = rule(nothing, attrs = {'deps': attr.label_list(aspects = [visit], allow_files = True)})";

/// What is wrong with the target `t` of a package that has this text, without its place.
fn verdict(package: &str, build: &str, rc_file: &str) -> String {
    let build = format!("load('//p:defs.bzl', 'defaulted', 'keyed', 'typed', 'visiting')\n{build}");
    let others = [("lib/BUILD", USED), ("lib/named.txt", ""), ("p/defs.bzl", USERS), ("p/BUILD", ""), ("p/a.txt", "")];
    let own = [(".bazelrc", rc_file), ("java/x/BUILD", "filegroup(name = 'x')"), (&format!("{package}/BUILD"), &build)];
    let found = faults(&Fixture::new(&[&others[..], &own].concat()), &format!("//{package}:t"));
    Vec::from_iter(found.iter().map(|fault| fault.splitn(3, ": ").last().unwrap())).join("; ")
}

#[test]
fn a_dependency_is_judged_as_a_build_judges_it() {
    for (build, wanted) in [
        ("keyed('t', '//lib:private_alias')", ""),
        ("keyed('t', '//lib:open_alias')", "//lib:private_key is not visible"),
        ("typed(name = 't')", ""),
        (
            "defaulted(name = 't', tool = select({'//lib:key': '//lib:key', '//conditions:default': None}))",
            "//lib:private is not visible",
        ),
        ("visiting(name = 't', deps = ['a.txt'])", ""),
        ("visiting(name = 't', deps = ['//lib:key'])", "an aspect needs a tool: no such target //lib:absent"),
        ("label_flag(name = 't', build_setting_default = 'a.txt')", ""),
        ("test_suite(name = 't', tests = ['//lib:a_test'])", ""),
        (
            "test_suite(name = 's', tests = ['//lib:a_test'])\nfilegroup(name = 't', srcs = ['s'], testonly = 1)",
            "//lib:a_test is not visible",
        ),
        ("filegroup(name = 't', srcs = ['//lib:other_name'])", "//lib:for_tests is testonly"),
        ("filegroup(name = 't', srcs = ['//lib:other_name'], testonly = True)", ""),
        ("filegroup(name = 't', srcs = ['//lib:out'])", ""),
    ] {
        assert_eq!(verdict("p", build, ""), wanted, "{build}");
    }
    assert_eq!(verdict("javatests/x", "filegroup(name = 't', srcs = ['//java/x'])", ""), "//java/x:x is not visible");
}

#[test]
fn the_flags_of_a_build_change_what_is_visible() {
    for (package, build, flag) in [
        ("p", "filegroup(name = 't', srcs = ['//lib:named.txt'])", "incompatible_no_implicit_file_export"),
        ("q", "keyed('t', '//lib:key')", "incompatible_config_setting_private_default_visibility"),
        ("p", "keyed('t', '//lib:private_alias')", "incompatible_config_setting_private_default_visibility"),
        ("p", "filegroup(name = 't', srcs = ['//lib:private'])", "check_visibility"),
    ] {
        assert_eq!(verdict(package, build, &format!("build --no{flag}")), "");
        assert!(verdict(package, build, &format!("build --{flag}")).ends_with("is not visible"), "{flag}");
    }
}
