//! Finding packages, and what a failure leaves of one.

use larkspur_bazel::{Options, Output, Version, Workspace};

use crate::fixture::Fixture;

const X: &str = "filegroup(name = 'x')";

#[test]
fn build_bazel_is_preferred_and_targets_are_sorted() {
    let two = "filegroup(name = 'z')\nfilegroup(name = 'y')";
    let files =
        [("a/BUILD", "fail()"), ("a/BUILD.bazel", two), ("a-b/BUILD", X), ("a/c/d/BUILD", X), ("e/BUILD/f", "")];
    assert_eq!(Fixture::new(&files).labels(), "//a:y //a:z //a-b:x //a/c/d:x");
}

#[test]
fn ignored_and_deleted_packages_are_left_out() {
    let mut files =
        ["a", "a/b", "c/node_modules/d", "e", "e/f", "g", "h", "external/i"].map(|it| format!("{it}/BUILD")).to_vec();
    files.push("j/external/BUILD".into());
    let mut files: Vec<_> = files.iter().map(|path| (path.as_str(), X)).collect();
    files.extend([
        (".bazelignore", "\u{feff}a/\r\n# h\r\n"),
        ("REPO.bazel", "repo(features = [])\nignore_directories(['**/node_modules'])"),
        (".bazelrc", "try-import %workspace%/more\nbuild --deleted_packages=h"),
        ("more", "common --deleted_packages=k,e # h\nquery --deleted_packages \\\n  'g'"),
    ]);
    assert_eq!(Fixture::new(&files).labels(), "//e/f:x //h:x //j/external:x");
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_circles_or_into_the_output_base() {
    let fixture = Fixture::new(&[("a/BUILD", X), ("b/file", ""), ("../base/execroot/_main/BUILD", X)]);
    for (link, target) in
        [("a/to_b", "b"), ("b/to_a", "a"), ("a/up", ""), ("gone", "no"), ("bazel-ws", "../base/execroot/_main")]
    {
        std::os::unix::fs::symlink(fixture.path(target), fixture.path(link)).unwrap();
    }
    assert_eq!(fixture.fails("is circular"), "//a:x //b/to_a:x");
    std::fs::write(fixture.path(".bazelignore"), "a/up\na/to_b/to_a\nb/to_a/to_b\nb/to_a/up").unwrap();
    assert_eq!(fixture.labels(), "//a:x //b/to_a:x");
}

#[test]
fn no_label_leads_out_of_the_workspace() {
    for (file, code) in [
        ("BUILD", "load('//:../outside/x.bzl', 'x')"),
        ("BUILD", "load('//../outside:x.bzl', 'x')"),
        ("BUILD", "load('@@..//outside:x.bzl', 'x')"),
        ("BUILD", "load(':/etc/x.bzl', 'x')"),
        ("BUILD", "glob(['../outside/*'])"),
        ("MODULE.bazel", "include('//:../outside/x.MODULE.bazel')"),
    ] {
        let fixture = Fixture::new(&[(file, code), ("../outside/BUILD", ""), ("../outside/x.bzl", "x = 1")]);
        let error = fixture.try_load().map_or_else(|error| error, |it| it.packages()[0].error().unwrap().clone());
        assert!(error.message().contains("invalid"), "{error}");
    }
}

#[test]
fn one_package_of_any_repository_is_loaded_on_demand() {
    let files = [
        ("MODULE.bazel", "bazel_dep(name = 'r')"),
        ("bad/BUILD", "fail()"),
        ("../external/r+/a/BUILD", "filegroup(name = repo_name() + glob(['*'])[0])"),
    ];
    let fixture = Fixture::new(&files).with_external();
    let workspace = fixture.open().unwrap();
    let package = workspace.package(&workspace.canonical_repository("r"), "a").unwrap().unwrap();
    assert!(package.target("r+BUILD").is_some(), "{package:?}");
    assert!(workspace.package("r+", "absent").unwrap().is_none() && workspace.package("s+", "").is_err());
    assert_eq!((workspace.packages_below("r+", "").unwrap().len(), workspace.progress()), (1, (1, 1)));
}

#[test]
fn the_root_is_found_from_inside() {
    let fixture = Fixture::new(&[("a/b/BUILD", X), ("../outside/BUILD", X)]);
    let open = |path| Workspace::open(&fixture.path(path), &Options::default());
    let workspace = open("a/b").unwrap();
    assert_eq!(workspace.load().unwrap().packages()[1].name(), "a/b");
    assert_eq!(workspace.progress(), (2, 2));
    assert!(open("../outside").is_err_and(|error| error.message().contains("is not in a Bazel workspace")));
}

#[test]
fn a_runtime_failure_keeps_earlier_targets_and_other_packages() {
    for (middle, phrase) in [
        ("fail('stop')", "stop"),
        (X, "there is already a target named \"x\""),
        ("filegroup(name = 'a:b')", "invalid target name"),
        ("filegroup()", "missing argument name"),
        ("filegroup(name = 1)", "got int, want string"),
        ("filegroup('y')", "only keyword arguments"),
        ("package(features = []); package(features = [])", "only once"),
        ("load('//:check.bzl', 'absent')", "absent"),
    ] {
        let build = format!("{X}\n{middle}\nfilegroup(name = 'after')");
        assert_eq!(Fixture::new(&[("a/BUILD", &build), ("b/BUILD", X)]).fails(phrase), "//a:x //b:x");
    }
}

#[test]
fn a_load_or_compile_failure_empties_the_package() {
    for (rest, phrase) in [
        ("load(':absent.bzl', 'y')", "there is no file"),
        ("def f(): pass", "def"),
        ("filegroup(**{})", "**"),
        ("y = struct()", "struct"),
        ("native.filegroup(name = 'y')", "native"),
    ] {
        assert_eq!(Fixture::new(&[("a/BUILD", &format!("{X}\n{rest}"))]).fails(phrase), "");
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_targets() {
    let files = [
        ("MODULE.bazel", "module(name = 'me')\n"),
        (".bazelversion", "7.1.0\n"),
        ("m.bzl", "def m(name):\n    native.sh_library(name = name)\n"),
        ("a/BUILD", "load('@me//:m.bzl', 'm')\nm(\n    name = 'é',\n)\n"),
    ];
    let saved = files.map(|(path, text)| (path, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    let saved = Fixture::new(&saved.each_ref().map(|(path, text)| (*path, text.as_str())));
    assert_eq!(saved.output(Output::Json), Fixture::new(&files).output(Output::Json));
    assert_eq!(saved.labels(), "//a:é");
}

#[test]
fn package_functions_describe_the_package() {
    let build = "load('//:check.bzl', 'eq')
package(default_visibility = ['//friend:__pkg__'])
licenses(['notice']); exports_files(['f']); package_group(name = 'g')
eq([package_name(), repo_name(), repository_name(), module_name(), module_version()], ['a/b', '', '@', 'me', '1.2'])
eq([str(it) for it in package_default_visibility()], ['@@//friend:__pkg__', '@@//a/b:__pkg__'])
eq(str(package_relative_label('x')), '@@//a/b:x')";
    let fixture = Fixture::new(&[("MODULE.bazel", "module(name = 'me', version = '1.2')"), ("a/b/BUILD", build)]);
    assert_eq!(fixture.on(Version::Nine).labels(), "");
}
