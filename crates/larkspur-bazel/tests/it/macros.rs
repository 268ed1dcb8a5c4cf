//! Symbolic macros.

use larkspur_bazel::{Follow, Output};

use crate::fixture::Fixture;

#[test]
fn arguments_are_typed_defaulted_and_wrapped_in_selects() {
    let defs = "def always(value): return select({'//conditions:default': value})
def _m(name, visibility, **kwargs):
    eq(visibility, [Label('//friend:__pkg__'), Label('//p:__pkg__')])
    eq(repr(kwargs), repr(dict(
        one = None, many = always([Label('//p:x')]), text = always('d'), fixed = Label('//:here'), out = Label('//p:o'),
        flag = select({Label('//p:c'): True}),
    )))
    native.filegroup(name = name + '_files')
m = macro(implementation = _m, attrs = dict(
    one = attr.label(), many = attr.label_list(), text = attr.string(default = 'd'),
    fixed = attr.label(default = ':here', configurable = False), out = attr.output(), flag = attr.bool(),
))
eq([type(m), str(m)], ['macro', '<macro m>'])";
    let build = "package(default_visibility = ['//friend:__pkg__'])
m(name = 'a', many = ['x'], text = None, out = 'o', flag = select({':c': 1}))";
    assert_eq!(Fixture::package(defs, "m", build).output(Output::Macros), "m\tfilegroup\t1\n");
}

#[test]
fn inherited_attributes_default_to_none() {
    let defs = "r_test = rule(nothing, test = True, attrs = {'s': attr.string(default = 'd'), 'no': attr.int(), '_p': attr.int()})
def _m(name, visibility, tags, s, size, **kwargs):
    eq([visibility, tags, s, size, 'no' in kwargs, '_p' in kwargs], [[Label('//visibility:public')], ['t'], None, None, False, False])
    r_test(name = name, tags = tags, s = s, **kwargs)
m = macro(implementation = _m, inherit_attrs = r_test, attrs = {'no': None})
again = macro(implementation = lambda **kwargs: m(**kwargs), inherit_attrs = m)
common = macro(implementation = lambda name, testonly, **kwargs: eq(testonly, True), inherit_attrs = 'common')
files = macro(implementation = lambda srcs, **kwargs: native.filegroup(srcs = srcs, **kwargs), inherit_attrs = native.filegroup)";
    let build = "again(name = 'a', tags = ['t'], visibility = ['//visibility:public']); common(name = 'b', testonly = 1); files(name = 'c')";
    assert_eq!(Fixture::package(defs, "again common files", build).labels(), "//p:a //p:c");
}

#[test]
fn finalizers_run_last_and_do_not_see_each_other() {
    let defs = "def _last(name, visibility):
    eq(native.existing_rules().keys(), ['early', 'late'])
    native.filegroup(name = name)
last = macro(implementation = _last, finalizer = True)
def wrapper(name): last(name = name)";
    let build = "filegroup(name = 'early'); last(name = 'a'); wrapper('b'); filegroup(name = 'late')";
    let macros = Fixture::package(defs, "last wrapper", build).output(Output::Macros);
    assert_eq!(macros, "-\tfilegroup\t2\nlast\tfilegroup\t1\nwrapper\tfilegroup\t1\n");
}

#[test]
fn a_function_may_be_on_both_sides_of_a_macro() {
    let defs = "def call(what, name): what(name = name)
m = macro(implementation = lambda name, visibility: call(native.filegroup, name))";
    assert_eq!(Fixture::package(defs, "call m", "call(m, 'a')").output(Output::Macros), "call\tfilegroup\t1\n");
}

#[test]
fn misuse_is_an_error() {
    for (body, call, phrase) in [
        ("native.glob(['*'])", "", "cannot be called in a symbolic macro"),
        ("native.existing_rules()", "", "not a finalizer"),
        ("last(name = name)", "", "a finalizer cannot be called"),
        ("m(name = name, n = 1)", "", "inside itself"),
        ("return 1", "", "got int, want None"),
        ("pass", "nn = 2", "there is no attribute nn"),
        ("pass", "fixed = select({':c': 1})", "attribute fixed: it is not configurable"),
        ("fail('deep')", "", "<toplevel> at p/BUILD:2"),
    ] {
        let defs = format!(
            "def _m(name, visibility, n, fixed): {body}
m = macro(implementation = _m, attrs = {{'n': attr.int(mandatory = True), 'fixed': attr.int(configurable = False)}})
last = macro(implementation = nothing, finalizer = True)"
        );
        Fixture::package(&defs, "m", &format!("m(name = 'a', n = 1, {call})")).fails(phrase);
        Fixture::package(&defs, "m", "m(name = 'a')").fails("missing mandatory attribute n");
    }
}

#[test]
fn the_files_that_a_build_file_gives_a_macro_are_targets() {
    let defs = "def _m(name, **kwargs): native.filegroup(name = name + '_g', srcs = ['own.txt'])
m = macro(implementation = _m, attrs = dict(
    srcs = attr.label_list(), keyed = attr.label_keyed_string_dict(), text = attr.string(), out = attr.output(),
    unset = attr.label(default = '//p:default.txt'), _private = attr.label(default = '//p:private.txt'),
))
outer = macro(implementation = lambda name, visibility: m(name = name + '_in', srcs = ['nested.txt']))";
    let build =
        "m(name = 'x', srcs = ['a.txt', '//q:b.txt'] + select({':key': ['c.txt'], '//conditions:default': ['y']}),
  keyed = {'d.txt': ''}, text = 'e.txt', out = 'f.txt', visibility = [':group'])
outer(name = 'y')
filegroup(name = 'plain', srcs = ['x'])";
    let files = Fixture::package(defs, "m outer", build).query("kind(source, //p:*)", Follow::default());
    assert_eq!(files, "//p:BUILD //p:a.txt //p:c.txt //p:d.txt //p:default.txt");
}
