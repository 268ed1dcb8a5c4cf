//! `glob` and `subpackages`.

use larkspur_bazel::Version;

use crate::fixture::Fixture;

fn with_files(code: &str) -> Fixture {
    let build = format!("load('//:check.bzl', 'eq')\n{code}");
    let others = "p/b.txt p/a.txt p/.h.txt p/@at.md p/d/c.txt p/d/e/f.md p/sub/BUILD p/sub/s.txt p/sub/deeper/BUILD p/d/in/BUILD";
    let mut files: Vec<_> = others.split(' ').map(|path| (path, "")).collect();
    files.push(("p/BUILD", &build));
    Fixture::new(&files)
}

#[test]
fn results_are_sorted_and_stop_at_subpackages() {
    with_files(
        "eq(glob(['*.txt']), ['a.txt', 'b.txt'])
eq(glob(['**/*.txt', 'a.txt']), ['a.txt', 'b.txt', 'd/c.txt'])
eq(glob(['*']), ['.h.txt', ':@at.md', 'BUILD', 'a.txt', 'b.txt'])
eq(glob(['d/**']), ['d/c.txt', 'd/e/f.md'])
eq(glob(['d/**'], exclude_directories = 0), ['d', 'd/c.txt', 'd/e', 'd/e/f.md'])
eq(glob(['**'], exclude = ['**/*.txt', '*.md', 'BUILD', './odd']), ['d/e/f.md'])
eq(glob(['**/*.txt'], exclude = ['d/c.txt', 'b.txt', 'c.txt', 'a']), ['a.txt'])
eq(glob(['a.txt*', 'B*D', '.*', 'd*/e*/f*']), ['.h.txt', 'BUILD', 'a.txt', 'd/e/f.md'])
eq(glob(['c*', 'z*', '!*', 'a.txt.*'], allow_empty = True), [])
eq(glob(['sub/s.txt', 'sub/**', 'a.txt/x'], allow_empty = True), [])
eq(subpackages(include = ['**']), ['d/in', 'sub'])
eq(subpackages(include = ['*']), ['sub'])
eq(subpackages(include = ['**'], exclude = ['sub']), ['d/in'])",
    )
    .ok();
}

#[cfg(unix)]
#[test]
fn dangling_links_do_not_match() {
    let fixture = with_files("eq(glob(['*.link']), ['good.link'])");
    std::os::unix::fs::symlink("a.txt", fixture.path("p/good.link")).unwrap();
    std::os::unix::fs::symlink("absent", fixture.path("p/bad.link")).unwrap();
    fixture.ok();
}

#[test]
fn an_empty_result_is_an_error_from_bazel_8() {
    with_files("glob(['*.txt', '*.cc'])").on(Version::Eight).fails("pattern \"*.cc\" matches nothing");
    with_files("glob(['*.txt'], exclude = ['*'])").fails("nothing is left");
    with_files("eq(glob(['*.cc']), [])").on(Version::Seven).ok();
    with_files("glob(['*.cc'], allow_empty = False)").on(Version::Seven).fails("matches nothing");
    Fixture::new(&[("p/BUILD", "glob(['*.cc'])"), (".bazelrc", "common --noincompatible_disallow_empty_glob")]).ok();
}

#[test]
fn a_malformed_pattern_is_an_error() {
    with_files("glob(['../*'])").fails("invalid pattern \"../*\"");
    with_files("glob('*.txt')").fails("got string, want list");
}
