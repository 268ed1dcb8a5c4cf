//! `select`, `Label`, `depset` and `provider`.

use crate::fixture::Fixture;

#[test]
fn selects_join_and_print() {
    Fixture::bzl(
        r#"s = select({"a": [1], Label("//b"): []})
eq([type(s), bool(s), s == s, s == select({"a": [1], Label("//b"): []})], ["select", True, True, True])
eq(repr([0] + s + (2,)), '[0] + select({"a": [1], Label("//b:b"): []}) + (2,)')
eq(repr("x" + select({"a": "y", "b": None})), '"x" + select({"a": "y", "b": None})')
eq(repr({1: 2} | select({"a": {}})), '{1: 2} | select({"a": {}})')
def grow():
    items = [0]
    items += s
    return items
eq(repr(grow()), repr([0] + s))"#,
    )
    .ok();
    for (code, phrase) in [
        ("select({})", "empty dict"),
        ("select({1: 2})", "got int, want string or Label"),
        ("select({'a': []}) + 'x'", "cannot join a list and a string"),
        ("select({'a': {}}) + {}", "select"),
        ("list(select({'a': []}))", "iterable"),
    ] {
        Fixture::bzl(code).fails(phrase);
    }
}

#[test]
fn labels_have_parts_and_are_not_strings() {
    Fixture::bzl(
        r#"l = Label("@@r+//a/b:c")
eq([l.repo_name, l.workspace_name, l.workspace_root, l.package, l.name], ["r+", "r+", "external/r+", "a/b", "c"])
eq([str(l), "%s" % l, "{}".format(l), repr(l)], ["@@r+//a/b:c"] * 3 + ['Label("@@r+//a/b:c")'])
eq([l.same_package_label("d"), l.relative("//e"), Label(l)], [Label("@@r+//a/b:d"), Label("@@r+//e:e"), l])
eq([Label("//a") == "//a:a", {Label("//a"): 1}[Label("//a:a")], Label("//a").workspace_root], [False, 1, ""])
eq(sorted([Label("//b"), Label("//a")]), [Label("//a"), Label("//b")])"#,
    )
    .ok();
    Fixture::bzl("Label('//a:b:c')").fails("invalid label");
}

#[test]
fn depsets_flatten_in_each_order() {
    Fixture::bzl(
        r#"eq(depset([1, 2], transitive = [depset([3, 1]), depset([4])]).to_list(), [3, 1, 4, 2])
eq(repr(depset([1, 2], order = "preorder", transitive = [depset([3])])), 'depset([1, 2, 3], order = "preorder")')
inner = [depset([3, 5], transitive = [depset([6])]), depset([4, 6])]
eq(depset([1, 2], order = "topological", transitive = inner).to_list(), [1, 2, 5, 3, 6, 4])
eq([bool(depset(transitive = [depset()])), bool(depset([0]))], [False, True])
def diamonds():
    d = depset()
    for n in range(3000):
        d = depset([n], transitive = [d, d])
    return len(d.to_list())
eq(diamonds(), 3000)"#,
    )
    .ok();
    Fixture::bzl("depset([[]])").fails("hash");
    Fixture::bzl("depset(order = 'preorder', transitive = [depset([1], 'postorder')])").fails("cannot include");
}

#[test]
fn providers_make_structs() {
    Fixture::bzl(
        r#"P = provider("doc", fields = {"a": "", "b": ""})
eq([type(P), type(P(a = 1)), P(a = 1).a, hasattr(P(a = 1), "b"), dir(P(a = 1))], ["Provider", "struct", 1, False, ["a"]])
eq([P(a = 1) == P(a = 1), P(a = 1) == struct(a = 1), P(a = 1) + P(b = 2) == P(a = 1, b = 2)], [True, False, True])
eq([json.encode(P(a = [1])), repr(P(a = 1))], ['{"a":[1]}', "struct(a = 1)"])
Q, raw = provider(init = lambda x, y = 2: {"sum": x + y})
eq(Q(1), raw(sum = 3))
eq(proto.encode_text(struct(a = [1, 2], b = P(a = "x\n"), d = {"k": True}, e = None)),
   'a: 1\na: 2\nb {\n  a: "x\\n"\n}\nd {\n  key: "k"\n  value: true\n}\n')"#,
    )
    .ok();
    Fixture::bzl("provider(fields = ['a'])(b = 1)").fails("no field b");
}
