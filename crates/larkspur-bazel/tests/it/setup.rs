//! The files and flags that say how Bazel is set up.

use std::fs;

use larkspur_bazel::Version;

use crate::fixture::Fixture;

const X: &str = "filegroup(name = 'x')";

fn with_packages(files: &[(&str, &str)]) -> Fixture {
    Fixture::new(&[files, &[("a/BUILD", X), ("b/BUILD", X), ("c/BUILD", X)]].concat())
}

#[track_caller]
fn refused(fixture: &Fixture, phrase: &str) {
    let report = fixture.open().unwrap_err().report(false);
    assert!(report.contains(phrase), "{report}");
}

#[test]
fn a_settings_file_that_would_be_misread_names_the_cause() {
    let utf16 = |mark: &str| Vec::from_iter(format!("{mark}8\r\n").encode_utf16().flat_map(u16::to_le_bytes));
    for file in [".bazelignore", ".bazelrc", ".bazelversion", ".bazeliskrc"] {
        for (bytes, phrase) in [
            (utf16("\u{feff}"), "UTF-16"),
            (utf16(""), "UTF-16"),
            (b"# one\r# two\r".to_vec(), "carriage return alone"),
            (vec![b'\n'; 5 << 20], "at most 4 MiB"),
        ] {
            let fixture = Fixture::new(&[]);
            fs::write(fixture.path(file), bytes).unwrap();
            refused(&fixture, &format!("{file}: "));
            refused(&fixture, phrase);
        }
    }
}

#[cfg(unix)]
#[test]
fn only_regular_files_are_read() {
    refused(&Fixture::new(&[(".bazelrc", "try-import /dev/zero")]), "regular file");
    Fixture::new(&[(".bazelrc", "import /dev/null")]).ok();
    let fixture = Fixture::new(&[("BUILD", "load(':zero.bzl', 'x')")]);
    std::os::unix::fs::symlink("/dev/zero", fixture.path("zero.bzl")).unwrap();
    fixture.fails("there is no file");
}

#[test]
fn rc_files_and_configs_cannot_grow_without_end() {
    refused(&Fixture::new(&[(".bazelrc", "import %workspace%/.bazelrc")]), "imports itself");
    refused(&Fixture::new(&[(".bazelrc", "common --config=a\ncommon:a --config=a")]), "leads back to itself");
    let doubling: String = (0..60).map(|n| format!("common:c{n} --config=c{0} --config=c{0}\n", n + 1)).collect();
    refused(&Fixture::new(&[(".bazelrc", &(doubling + "common:c60 -k\ncommon --config=c0"))]), "100000 flags");
    let files: Vec<_> =
        (0..60).map(|n| (format!("f{n}"), format!("try-import f{0}\ntry-import f{0}", n + 1))).collect();
    let files = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).chain([(".bazelrc", "import f0")]);
    refused(&Fixture::new(&Vec::from_iter(files)), "4 MiB in all");
}

#[test]
fn configs_and_platform_sections_are_expanded_in_place() {
    let bazelrc = format!(
        "common --enable_platform_specific_config\ncommon:{} --deleted_packages=a
query:ci --config more\nalways:more --deleted_packages=b#c\nbuild:ci --deleted_packages=c",
        std::env::consts::OS
    );
    let fixture = with_packages(&[(".bazelrc", &bazelrc)]);
    assert_eq!(fixture.labels(), "//b:x //c:x");
    let fixture = fixture.with_flags("--config=ci");
    assert_eq!(fixture.labels(), "//c:x");
    refused(&fixture.with_flags("--ignore_all_rc_files"), "no rc file defines it");
}

#[test]
fn later_flags_win_and_query_lines_come_after_common_ones() {
    let bazelrc = "query --noincompatible_disallow_empty_glob\ncommon --incompatible_disallow_empty_glob=yes";
    let fixture = Fixture::new(&[(".bazelrc", bazelrc), ("BUILD", "glob(['*.none'])")]);
    fixture.ok();
    fixture.with_flags("--incompatible_disallow_empty_glob").fails("matches nothing");
}

#[test]
fn imports_may_depend_on_the_version() {
    let bazelrc = "try-import-if-bazel-version >=9.1.0 new\ntry-import-if-bazel-version ~9 nine";
    let files =
        [(".bazelrc", bazelrc), ("new", "common --deleted_packages=a"), ("nine", "common --deleted_packages=b")];
    assert_eq!(with_packages(&files).labels(), "//a:x //c:x");
    assert_eq!(with_packages(&[&files[..], &[(".bazelversion", "9.2.0")]].concat()).labels(), "//c:x");
    refused(&Fixture::new(&[(".bazelrc", "\nimport absent")]), ".bazelrc:2: cannot read");
}

#[test]
fn the_version_is_the_one_that_bazelisk_would_run() {
    let version = |fixture: &Fixture| fixture.open().unwrap().setup().version();
    let both = [(".bazelversion", "7.1.0"), (".bazeliskrc", "# pinned\nUSE_BAZEL_VERSION=8.x\n")];
    assert_eq!(version(&Fixture::new(&both)), Version::Eight);
    let old = Fixture::new(&[("WORKSPACE", "")]);
    assert_eq!(version(&old), Version::Nine);
    fs::remove_file(old.path("MODULE.bazel")).unwrap();
    assert_eq!(version(&old), Version::Seven);
}

#[test]
fn a_flag_that_is_not_obeyed_is_named_unless_it_changes_nothing() {
    let bazelrc = "common --experimental_sibling_repository_layout --incompatible_no_attr_license --keep_going";
    let workspace = Fixture::new(&[(".bazelrc", bazelrc)]).open().unwrap();
    let [warning] = workspace.setup().warnings() else { panic!("{workspace:?}") };
    assert!(warning.starts_with("--experimental_sibling_repository_layout=true (from .bazelrc:1)"), "{warning}");
}

#[test]
fn overrides_and_the_vendor_folder_replace_what_was_fetched() {
    let folders = ["../base/external/r+", "vendor/r+", "../module", "../repository"];
    let mut files = vec![
        ("MODULE.bazel".to_owned(), "bazel_dep(name = 'r', repo_name = 'seen')".to_owned()),
        (".bazelignore".into(), "vendor".into()),
        ("BUILD".into(), "load('@seen//:a.bzl', 'a')\nfilegroup(name = a)".into()),
    ];
    for (n, folder) in folders.iter().enumerate() {
        files.push((format!("{folder}/BUILD"), String::new()));
        files.push((format!("{folder}/a.bzl"), format!("a = Label(':a').repo_name + '{n}'")));
    }
    let mut fixture = Fixture::new(&Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), text.as_str()))));
    for (flag, label) in [
        ("--output_base=%workspace%/../base", "//:r+0"),
        ("--vendor_dir=vendor", "//:r+1"),
        ("--override_module=r=%workspace%/../module", "//:r+2"),
        ("--override_repository=seen=%workspace%/../repository", "//:r+3"),
        ("--override_repository=seen= --override_module=r=", "//:r+1"),
    ] {
        fixture = fixture.with_flags(flag);
        assert_eq!(fixture.labels(), label, "{flag}");
    }
    fs::write(fixture.path("vendor/VENDOR.bazel"), "ignore('@@r+')").unwrap();
    assert_eq!(fixture.labels(), "//:r+0");
}

#[test]
fn the_error_of_a_missing_repository_says_what_was_assumed() {
    let files =
        [("MODULE.bazel", "bazel_dep(name = 'r')"), (".bazelversion", "8.2.0"), ("BUILD", "load('@r//:a.bzl', 'a')")];
    let fixture = Fixture::new(&[&files[..], &[("../external/other/BUILD", "")]].concat()).with_external();
    fixture.fails("assumed Bazel 8, since .bazelversion says 8.2.0; looked in ");
}

#[test]
fn a_prelude_gives_its_names_and_loads_to_every_build_file() {
    let fixture = Fixture::new(&[
        ("tools/build_rules/BUILD", ""),
        ("tools/build_rules/prelude_bazel", "load('//:check.bzl', same = 'eq')\nNAME = 'n'"),
        ("a/BUILD", "same(1, 1)\nfilegroup(name = NAME)"),
    ]);
    assert_eq!(fixture.labels(), "//a:n");
}
