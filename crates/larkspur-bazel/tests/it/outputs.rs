//! The output formats.

use larkspur_bazel::Output;

use crate::fixture::Fixture;

#[test]
fn json_has_a_line_for_each_target() {
    let defs = "r = rule(nothing, attrs = {'on': attr.label_keyed_string_dict(), 'text': attr.string(), 'deep': attr.string_list_dict(), 'many': attr.int_list()})
def m(**kwargs): r(**kwargs)";
    let long = "x".repeat(300);
    let build = format!(
        r#"m(name = 'a"', on = {{'k': 'v'}}, text = '<é\n\377', deep = {{'k': ['{long}']}} | select({{':c': {{'l': ['m']}}}}), many = range(300))"#
    );
    let line = Fixture::package(defs, "m", &build).output(Output::Json);
    let attributes = serde_json::json!({
        "name": "a\"", "on": {"//p:k": "v"}, "text": "<é\n\u{fffd}",
        "deep": {"select": [{"//conditions:default": {"k": [long]}}, {"//p:c": {"l": ["m"]}}]},
        "many": Vec::from_iter(0..300),
    });
    let expected = serde_json::json!({"label": "//p:a\"", "kind": "r", "location": "p/BUILD:2:1", "macro": "m", "attributes": attributes});
    assert_eq!((line.lines().count(), serde_json::from_str::<serde_json::Value>(&line).unwrap()), (1, expected));
}

#[test]
fn rules_are_ranked_by_memory_and_namesakes_stay_apart() {
    let defs = "load(':check.bzl', 'nothing')\nr = rule(nothing)";
    let build = "load(':a.bzl', a = 'r'); load(':b.bzl', b = 'r')
a(name = 'x'); a(name = 'y'); b(name = 'z', tags = ['t' * 1000])";
    let table = Fixture::new(&[("a.bzl", defs), ("b.bzl", defs), ("BUILD", build)]).output(Output::Rules);
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(
        rows.iter().map(|row| [row[0], row[1], row[4]]).collect::<Vec<_>>(),
        [["r", "1", "//:b.bzl"], ["r", "2", "//:a.bzl"]]
    );
    let number = |row: usize, column: usize| rows[row][column].parse::<usize>().unwrap();
    assert_eq!(number(1, 2), 2 * number(1, 3));
    assert!((1000..1020).contains(&(number(0, 3) - number(1, 3))), "{table}");
}

#[test]
fn the_number_of_jobs_changes_nothing() {
    let paths: Vec<_> = (0..60).map(|n| format!("p{}/q{n}/BUILD", n % 7)).collect();
    let build = "load('//:m.bzl', 'm')\n[m(name = str(n * 7 % 20)) for n in range(20)]";
    let mut files: Vec<_> = paths.iter().map(|path| (path.as_str(), build)).collect();
    files.push(("m.bzl", "def m(name): native.filegroup(name = name)"));
    let mut fixture = Fixture::new(&files);
    let [one, many] = [1, 8].map(|jobs| {
        fixture.options.jobs = std::num::NonZero::new(jobs);
        [Output::LabelKind, Output::Macros, Output::Rules, Output::Json].map(|output| fixture.output(output))
    });
    assert_eq!(one[1], "m\tfilegroup\t1200\n");
    assert_eq!(one, many);
}
