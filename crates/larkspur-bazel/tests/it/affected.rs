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

#[test]
fn a_file_that_only_an_extension_names_affects_everything() {
    let fixture = Fixture::new(&[
        ("MODULE.bazel", "use_extension('//deps:extension.bzl', 'deps')"),
        ("deps/BUILD", "filegroup(name = 'a')"),
        ("deps/extension.bzl", "load(':private/zlib.bzl', 'zlib')\ndef f(x: int): return ':broken.bzl'"),
        ("deps/broken.bzl", "def ("),
        ("deps/private/zlib.bzl", "load(':extension.bzl', 'deps')\nzlib = [Label(':z.patch'), '//tools:BUILD.z']"),
    ]);
    for file in ["deps/private/zlib.bzl", "deps/z.patch", "tools/BUILD.z"] {
        let (names, warnings) = affected(&fixture, "//...", file);
        assert!(names == "a" && warnings[0].contains("can affect any target"), "{file}");
    }
    assert_eq!(affected(&fixture, "//...", "z.patch\ndeps/private/z.patch").0, "");
}

#[test]
fn all_that_is_in_a_submodule_changes_with_it() {
    let fixture = Fixture::new(&[
        ("vendor/BUILD", "filegroup(name = 'named', srcs = ['zlib/a.c'])\nfilegroup(name = 'other', srcs = ['b.c'])"),
        ("vendor/zlib/a.c", ""),
        ("vendor/zlib/inner/BUILD", "filegroup(name = 'inner')"),
        ("vendor/zlib/inner/defs.bzl", "X = 1"),
        ("loads/BUILD", "load('//vendor/zlib/inner:defs.bzl', 'X')\nfilegroup(name = 'loader')"),
        ("uses/BUILD", "filegroup(name = 'bereft', srcs = ['//vendor/zlib/gone'])\nfilegroup(name = 'idle')"),
        ("globs/BUILD", "filegroup(name = 'globbed', srcs = glob(['*/src/*.c'], allow_empty = True))"),
        ("globs/png/README", ""),
        ("../external/r+/BUILD", ""),
    ])
    .with_external();
    for (list, names) in [
        ("M\tvendor/zlib", "loader bereft named inner"),
        ("M\tglobs/png", "globbed"),
        ("D\tglobs/jpeg", "globbed"),
        ("globs/png/README\nglobs/notes.txt\nvendor/zli", ""),
    ] {
        assert_eq!(affected(&fixture, "//...", list).0, names, "{list}");
    }
    assert!(affected(&fixture, "//...", "../external/r+").1[0].contains("can affect any target"));
}

#[cfg(unix)]
#[test]
fn changes_are_seen_through_symbolic_links() {
    let fixture = Fixture::new(&[
        ("a/BUILD", "filegroup(name = 'file', srcs = ['x.c'])\nfilegroup(name = 'chain', srcs = ['y.c'])"),
        ("b/BUILD", "filegroup(name = 'within', srcs = ['inc/x.c'])\nfilegroup(name = 'art', srcs = ['art.d'])"),
        ("b/art.d/deep/README", ""),
        ("c/BUILD", "load(':defs.bzl', 'X')\nfilegroup(name = 'loader')"),
        ("d/BUILD", "filegroup(name = 'globbed', srcs = glob(['*.h'], allow_empty = True))"),
        ("e/README", ""),
        ("../shared/BUILD.e", "filegroup(name = 'linked')"),
        ("../shared/defs.bzl", "X = 1"),
        ("../shared/logo.svg", ""),
        ("../shared/version", "9.0.0"),
        ("../shared/v1/x.c", ""),
        ("../shared/v1/y.c", ""),
    ]);
    for (link, target) in [
        ("a/x.c", "../../shared/v1/x.c"),
        ("a/y.c", "../../shared/latest/y.c"),
        ("../shared/latest", "v1"),
        ("b/inc", "../../shared/v1"),
        ("b/art.d/deep/logo.svg", "../../../../shared/logo.svg"),
        ("c/defs.bzl", "../../shared/defs.bzl"),
        ("d/gone.h", "../../shared/gone.h"),
        ("d/loop", "loop"),
        ("e/BUILD", "../../shared/BUILD.e"),
        (".bazelversion", "../shared/version"),
    ] {
        std::os::unix::fs::symlink(target, fixture.path(link)).unwrap();
    }
    for (list, names) in [
        ("../shared/v1/x.c", "file within"),
        ("../shared/v1/y.c", "chain"),
        ("../shared/latest", "chain"),
        ("b/inc", "within"),
        ("../shared/logo.svg", "art"),
        ("../shared/defs.bzl", "loader"),
        ("../shared/gone.h", "globbed"),
        ("../shared/BUILD.e", "linked"),
        ("../shared/version", "chain file art within loader globbed linked"),
        ("../shared/v1/z.c", ""),
    ] {
        assert_eq!(affected(&fixture, "set(//a:all //b:all //c:all //d:all //e:all)", list).0, names, "{list}");
    }
}
