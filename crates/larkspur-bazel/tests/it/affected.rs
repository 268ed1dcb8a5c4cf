//! The targets that changed files affect.

use larkspur_bazel::{Change, Follow, Version};

use crate::fixture::{EXPLICIT, Fixture};

fn shop() -> Fixture {
    Fixture::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'r')"),
        ("inner.bzl", "NAME = 'app'"),
        ("outer.bzl", "load(':inner.bzl', 'NAME')\nname = NAME"),
        ("app/BUILD", "load('//:outer.bzl', 'name')\nfilegroup(name = name, srcs = ['//lib:code', '@r'])"),
        (
            "lib/BUILD",
            "filegroup(name = 'code', srcs = glob(['**/*.c'], exclude = ['old.c']))\n\
             filegroup(name = 'data', srcs = ['café.txt', 'art'])",
        ),
        ("lib/a.c", ""),
        ("lib/art/logo.svg", ""),
        ("lib/sub/BUILD", "filegroup(name = 'sub', srcs = ['b.c'])"),
        ("lib/sub/b.c", ""),
        ("lib/docs/BUILD", "filegroup(name = 'docs')"),
        ("../external/r+/BUILD", "filegroup(name = 'r', srcs = ['r.c'])"),
    ])
    .with_external()
}

fn affected(fixture: &Fixture, universe: &str, list: &str) -> (String, Vec<String>) {
    fixture.ask(universe, EXPLICIT, |mut answer| {
        answer.keep_affected(&Change::parse_list(list.as_bytes())).unwrap();
        (Vec::from_iter(answer.labels().map(|label| label.name)).join(" "), answer.warnings())
    })
}

#[test]
fn changes_spread_through_sources_globs_and_loads() {
    let shop = shop();
    for (list, names) in [
        ("", ""),
        ("README.md\nlib/old.c\n", ""),
        ("lib/a.c\n", "app code"),
        ("\u{feff}lib/a.c\r\n", "app code"),
        ("lib/a.c\0lib/café.txt\0", "app code data"),
        ("\"lib/caf\\303\\251.txt\"\n", "data"),
        ("lib/art/logo.svg", "data"),
        ("lib/sub/b.c", "sub"),
        ("lib/gone/deleted.c", "app code data"),
        ("lib/BUILD", "app code data"),
        ("inner.bzl", "app"),
        ("../external/r+/r.c", "app"),
        ("lib/docs/BUILD", "docs"),
        // If this package is new, it has taken `b.c` from the glob above.
        ("lib/sub/BUILD", "app code data sub"),
        ("M\tlib/sub/BUILD", "sub"),
        ("R100\tlib/sub/b.c\tlib/a.c", "app code sub"),
    ] {
        assert_eq!(affected(&shop, "//...", list), (names.to_owned(), vec![]), "{list:?}");
    }
    assert_eq!(affected(&shop, "//app:all", "lib/a.c").0, "app");
}

#[test]
fn what_cannot_be_traced_is_said() {
    let (names, warnings) = affected(&shop(), "//...", "MODULE.bazel");
    assert!(names == "app code data docs sub" && warnings[0].contains("can affect any target"));
    let (names, warnings) = affected(&shop(), "//...", "extension.bzl");
    assert!(names.is_empty() && warnings[0].contains("//:extension.bzl"));
}

#[test]
fn paths_may_start_at_the_root_of_a_larger_git_repository() {
    let shop = shop();
    std::fs::create_dir(shop.path("../.git")).unwrap();
    std::fs::write(shop.path("../MODULE.bazel"), "").unwrap();
    assert_eq!(affected(&shop, "//...", "workspace/lib/a.c\nMODULE.bazel").0, "app code");
    assert_eq!(affected(&shop, "//...", "lib/a.c").0, "app code");
}

#[test]
fn a_deleted_package_affects_its_users() {
    let fixture = Fixture::new(&[("a/BUILD", "filegroup(name = 'a', srcs = ['//gone'])\nfilegroup(name = 'b')")]);
    assert_eq!(affected(&fixture, "//...", "gone/BUILD").0, "a");
}

#[test]
fn files_that_define_repositories_or_flags_affect_everything() {
    let module = "module(name = 'me')
pip = use_extension('//:pip.bzl', 'pip')
pip.parse(locks = {'linux': ['@me//third_party:requirements.txt']})
use_repo_rule('@tools//:http.bzl', 'archive')(name = 'zlib', patches = ['//third_party:zlib.patch'], url = 'notes.txt')";
    let files = [
        ("MODULE.bazel", module),
        (".bazelrc", "import %workspace%/tools/rc\ntry-import %workspace%/gone"),
        ("tools/rc", ""),
    ];
    let workspace =
        [("WORKSPACE", "x = archive(name = 'a', files = {'a': '//:a.patch'})"), ("BUILD", "filegroup(name = 'a')")];
    let fixture = Fixture::new(&[&files[..], &workspace].concat()).on(Version::Seven);
    for file in ["pip.bzl", "third_party/requirements.txt", "third_party/zlib.patch", "tools/rc", "gone", "a.patch"] {
        let (names, warnings) = affected(&fixture, "//...", file);
        assert!(names == "a" && warnings[0].contains("can affect any target"), "{file}");
    }
    assert_eq!(affected(&fixture, "//...", "notes.txt").0, "");
}

#[test]
fn a_deleted_file_leaves_its_glob_even_if_it_is_still_exported() {
    let build = "exports_files(['gone.txt'])\nfilegroup(name = 'all', srcs = glob(['*.txt']))";
    assert_eq!(affected(&Fixture::new(&[("a/BUILD", build), ("a/b.txt", "")]), "//...", "a/gone.txt").0, "all");
}

#[test]
fn a_toolchain_affects_the_users_of_its_type() {
    let defs = "load('//:check.bzl', 'nothing')
step = subrule(implementation = nothing, toolchains = ['//:linker'])
links = rule(nothing, subrules = [step])
compiles = rule(nothing, toolchains = ['//:compiler'])";
    let build = "load(':defs.bzl', 'compiles', 'links')
[toolchain_type(name = it) for it in ['compiler', 'linker']]
toolchain(name = 'c', toolchain_type = ':compiler', toolchain = '//tools:cc')
toolchain(name = 'l', toolchain_type = ':linker', toolchain = ':ld')
compiles(name = 'ld')
links(name = 'app')
filegroup(name = 'data')";
    let tools = "filegroup(name = 'cc', srcs = ['cc.sh'])";
    let fixture = Fixture::new(&[("defs.bzl", defs), ("BUILD", build), ("tools/BUILD", tools)]);
    fixture.ask("//:app + //:data", Follow::default(), |mut answer| {
        answer.keep_affected(&Change::parse_list(b"tools/cc.sh")).unwrap();
        assert_eq!(Vec::from_iter(answer.labels().map(|label| label.name)), ["app"]);
    });
}
