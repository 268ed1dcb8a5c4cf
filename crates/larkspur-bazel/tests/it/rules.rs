//! `rule`, initializers, and looking at the targets so far.

use larkspur_bazel::Output;

use crate::fixture::Fixture;

#[test]
fn a_class_is_named_by_its_first_global() {
    let defs = "_first = rule(nothing)
second = _first
def pair(): return rule(nothing), rule(nothing)
left, right = pair()
def inner(name): second(name = name)
def outer(name): inner(name)
def checked(name): testing.analysis_test(name = name, implementation = nothing)";
    let fixture = Fixture::package(
        defs,
        "second right outer checked",
        "second(name = 'a'); right(name = 'b'); outer('c'); checked('d')",
    );
    assert_eq!(fixture.output(Output::Macros), "-\t_first\t1\n-\tright\t1\nchecked\td_test\t1\nouter\t_first\t1\n");
    Fixture::package("s = struct(r = rule(nothing))", "s", "s.r(name = 'a')").fails("must be assigned to a global");
}

#[test]
fn attributes_are_copied_and_none_is_unset() {
    let fixture = Fixture::package(
        "x = 1",
        "x",
        "srcs = ['a']; filegroup(name = 'f', srcs = srcs, data = None); srcs.append('b')",
    );
    assert!(fixture.output(Output::Json).ends_with("\"attributes\":{\"name\":\"f\",\"srcs\":[\"//p:a\"]}}\n"));
}

#[test]
fn an_analysis_test_has_typed_attributes() {
    let defs = "def t(): testing.analysis_test(name = 't', implementation = nothing, attrs = {'of': attr.label()}, attr_values = {'of': 'x'})";
    assert!(Fixture::package(defs, "t", "t()").output(Output::Json).contains(r#""of":"//p:x""#));
}

#[test]
fn initializers_get_typed_attributes_and_change_them() {
    let defs = "def _base(**kwargs):
    eq(repr(kwargs), repr({'name': 'c', 'deps': select({Label('//p:on'): [Label('//p:a')]}) + [Label('//b')], 'mode': 'child'}))
    return {'mode': kwargs['mode'] + '+base'}
base = rule(nothing, initializer = _base, attrs = {'deps': attr.label_list(), 'mode': attr.string(default = 'unseen')})
def _child(name, deps, fast, gone):
    eq([fast, gone], [True, 3])
    return {'deps': deps + ['//b'], 'mode': 'child', 'gone': None}
child = rule(nothing, parent = base, initializer = _child, attrs = {'fast': attr.bool(), 'gone': attr.int(), 'unset': attr.int()})";
    let build = "child(name = 'c', deps = select({':on': ['a']}), fast = 1, gone = 3, unset = None, tags = ['t'])";
    let json = Fixture::package(defs, "child", build).output(Output::Json);
    let deps = r#"{"select":[{"//p:on":["//p:a"]},{"//conditions:default":["//b:b"]}]}"#;
    assert!(
        json.contains(&format!(
            r#""macro":null,"attributes":{{"name":"c","deps":{deps},"fast":true,"tags":["t"],"mode":"child+base"}}"#
        )),
        "{json}"
    );
    Fixture::package("r = rule(nothing, initializer = lambda name: 1)", "r", "r(name = 'a')")
        .fails("got int, want dict");
}

#[test]
fn existing_rules_have_defaults_tuples_and_short_labels() {
    let defs = "r = rule(nothing, attrs = {'one': attr.label(), 'many': attr.label_list(), 's': attr.string(default = 'd'), '_p': attr.int()})";
    let build = "eq([existing_rule('a'), len(existing_rules()), bool(existing_rules())], [None, 0, True])
r(name = 'a', many = ['x', '//p:y', '//q'], tags = ['t'])
a = existing_rule('a')
eq([a[key] for key in ['name', 'kind', 'many', 's', 'tags', 'features']], ['a', 'r', (':x', ':y', '//q:q'), 'd', ('t',), ()])
eq(['one' in a, '_p' in a], [False, False])
before = existing_rules()
filegroup(name = 'b')
eq([list(before), 'b' in before, before.get('b', 0), before['a'].items(), before.items()[0][0]], [['a'], False, 0, a.items(), 'a'])
eq([len(existing_rules()), existing_rules().keys(), existing_rules().values()[1]['srcs']], [2, ['a', 'b'], ()])";
    Fixture::package(defs, "r", build).ok();
}

#[test]
fn an_attribute_keeps_its_present_name() {
    let json = Fixture::new(&[("BUILD", "filegroup(name = 'f', applicable_licenses = [':l'])")]).output(Output::Json);
    assert!(json.contains(r#""package_metadata":["//:l"]"#), "{json}");
}
