//! Apparent and canonical repository names, and where repositories come from.

use larkspur_bazel::{MissingRepository, Output, Version};

use crate::fixture::Fixture;

/// Each repository's `//:id.bzl` has its canonical name.
const ID: &str = "id = Label(':id.bzl').repo_name";

/// A workspace with `files`, a repository at each of `folders`, and a target named after what each of `loads` gives.
fn fixture(files: &[(&str, &str)], folders: &[&str], loads: &[&str]) -> Fixture {
    let in_folders = folders.iter().flat_map(|it| [(format!("{it}/BUILD"), ""), (format!("{it}/id.bzl"), ID)]);
    let in_folders: Vec<_> = in_folders.collect();
    let declare = |(n, load)| format!("load('{load}', id{n} = 'id')\nfilegroup(name = '{n}=' + id{n})\n");
    let build: String = loads.iter().enumerate().map(declare).collect();
    let all = in_folders.iter().map(|(path, text)| (path.as_str(), *text)).chain([("BUILD", &*build), ("id.bzl", ID)]);
    Fixture::new(&all.chain(files.iter().copied()).collect::<Vec<_>>())
}

#[test]
fn modules_give_apparent_names_to_canonical_folders() {
    let root = "module(name = 'me', repo_name = 'self')
bazel_dep(name = 'rules_x', repo_name = 'io_x')
include('//:more.MODULE.bazel')";
    let more = "tools = use_extension('@io_x//x:extensions.bzl', 'tools')
tools.toolchain(version = '1')
[use_repo(tools, **{'my_' + name: name}) for name in ['config']]
archive = use_repo_rule('@bazel_tools//tools:http.bzl', 'http_archive')
archive(name = 'config')";
    let rules_x = "module(name = 'rules_x')\nbazel_dep(name = 'me', repo_name = 'user')\nbazel_dep(name = 'rules_y', repo_name = 'io_x')";
    for (version, plus, main) in [(Version::Nine, "+", "+http_archive+"), (Version::Seven, "~", "_main~_repo_rules~")] {
        let names = ["rules_x+", "rules_y+", "rules_x++tools+config", "rules_x++tools+other", "rules_y++tools+config"];
        let mut folders = names.map(|name| format!("../external/{}", name.replace('+', plus))).to_vec();
        folders.push(format!("../external/{main}config"));
        let files = [
            ("MODULE.bazel", root),
            ("more.MODULE.bazel", more),
            (&format!("{}/MODULE.bazel", folders[0]), rules_x),
            (&format!("{}/up.bzl", folders[0]), "load('@user//:id.bzl', it = 'id')\nid = it"),
            (&format!("{}/aside.bzl", folders[3]), "load('@config//:id.bzl', it = 'id')\nid = it"),
            (&format!("{}/maker.bzl", folders[2]), "load('@io_x//:id.bzl', it = 'id')\nid = it"),
        ];
        let aside = "@@rules_x++tools+other//:aside.bzl".replace('+', plus);
        let loads = ["@io_x//:id.bzl", "@my_config//:id.bzl", "@config//:id.bzl", "@self//:id.bzl", "@io_x//:up.bzl"];
        let loads = [&loads[..], &[&aside, "@my_config//:maker.bzl"]].concat();
        let folders: Vec<_> = folders.iter().map(String::as_str).collect();
        let expected = "//:0=rules_x+ //:1=rules_x++tools+config //:2=MAINconfig //:3= //:4= //:5=rules_x++tools+config //:6=rules_y+";
        let labels = fixture(&files, &folders, &loads).with_external().on(version).labels();
        assert_eq!(labels, expected.replace('+', plus).replace("MAIN", main));
    }
}

#[test]
fn folders_of_an_earlier_bazel_are_passed_over() {
    let files = [("MODULE.bazel", "bazel_dep(name = 'r')")];
    let both = || fixture(&files, &["../external/r~", "../external/r+"], &["@r//:id.bzl"]).with_external();
    assert_eq!((both().labels(), both().on(Version::Seven).labels()), ("//:0=r+".into(), "//:0=r~".into()));
}

#[test]
fn plain_folders_need_no_module_files() {
    let files = [("WORKSPACE", "workspace(name = 'old')\nload('@r//:deps.bzl', 'deps')\ndeps()")];
    let loads = ["@r//:id.bzl", "@old//:id.bzl"];
    assert_eq!(fixture(&files, &["../external/r"], &loads).with_external().on(Version::Seven).labels(), "//:0=r //:1=");
}

#[test]
fn a_chosen_repository_wins_under_either_name() {
    for name in ["rules_x", "io_x"] {
        let files = [("MODULE.bazel", "bazel_dep(name = 'rules_x', repo_name = 'io_x')")];
        let mut fixture = fixture(&files, &["../external/rules_x+", "../mine"], &["@io_x//:id.bzl"]).with_external();
        fixture.options.repositories.push((name.into(), fixture.path("../mine")));
        assert_eq!(fixture.labels(), "//:0=rules_x+");
    }
}

#[test]
fn local_paths_and_overrides_are_followed() {
    let root = "bazel_dep(name = 'near')
local_path_override(module_name = 'near', path = '../near')
use_repo_rule('@bazel_tools//tools:local.bzl', 'local_repository')(name = 'nearer', path = '../nearer')
tools = use_extension('@near//:e.bzl', 'tools')
use_repo(tools, 'made')
override_repo(tools, made = 'near')";
    let loads = ["@near//:id.bzl", "@nearer//:id.bzl", "@made//:id.bzl"];
    assert_eq!(
        fixture(&[("MODULE.bazel", root)], &["../near", "../nearer"], &loads).labels(),
        "//:0=near+ //:1=+local_repository+nearer //:2=near+"
    );
}

#[cfg(unix)]
#[test]
fn the_output_base_is_found_through_a_link() {
    let files = [("../base/execroot/_main/bazel-out/file", ""), ("MODULE.bazel", "bazel_dep(name = 'r')")];
    let fixture = fixture(&files, &["../base/external/r+"], &["@r//:id.bzl"]);
    fixture.fails("repository @r is missing");
    std::os::unix::fs::symlink(fixture.path("../base/execroot/_main/bazel-out"), fixture.path("bazel-out")).unwrap();
    assert_eq!(fixture.labels(), "//:0=r+");
}

#[test]
fn a_missing_repository_is_named_as_it_was_written() {
    let files = [("MODULE.bazel", "bazel_dep(name = 'rules_x', repo_name = 'io_x')")];
    for (load, name) in [("@io_x//:id.bzl", "io_x"), ("@@rules_y++ext+made//:id.bzl", "made")] {
        let loaded = fixture(&files, &[], &[load]).try_load().unwrap();
        let missing = loaded.packages()[0].error().unwrap().downcast_ref::<MissingRepository>();
        assert_eq!(missing.map(MissingRepository::name), Some(name));
    }
}

#[test]
fn labels_are_printed_with_apparent_names() {
    let module = "module(name = 'me')\nbazel_dep(name = 'rules_x', repo_name = 'io_x')";
    let build = "filegroup(name = 'f', srcs = ['@io_x', '@me//a', '@@far+//:b', '@unknown//c'])";
    let json = Fixture::new(&[("MODULE.bazel", module), ("BUILD", build)]).output(Output::Json);
    assert!(json.contains(r#"["@io_x//:io_x","//a:a","@@far+//:b","@unknown//c:c"]"#), "{json}");
}

#[test]
fn an_error_in_the_main_module_file_stops_everything() {
    let error = Fixture::new(&[("MODULE.bazel", "\nbazel_dep()")]).try_load().err().unwrap();
    assert!(error.to_string().starts_with("MODULE.bazel:2:"), "{error}");
}
