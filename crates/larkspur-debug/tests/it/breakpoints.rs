//! Where breakpoints take effect, and their conditions, hit counts and log messages.

use larkspur_debug::Json;
use serde_json::json;

use crate::editor::Editor;

const LOOP: &str = "for n in range(1, 10):\n    x = n; y = n\n";

/// The value of `n` at each stop, and the output.
fn stops(breakpoint: Json, count: usize) -> (String, String) {
    let mut editor = Editor::new(&[("main.star", LOOP)]);
    assert_eq!(editor.break_at("main.star", json!([breakpoint]))[0]["verified"], true);
    editor.launch(json!({}));
    let mut seen = String::new();
    for _ in 0..count {
        editor.stop("breakpoint");
        seen += &editor.evaluate("n").unwrap();
        editor.go("continue");
    }
    assert_eq!(editor.status(), 0);
    (seen, editor.output.clone())
}

#[test]
fn a_hit_count_counts_the_hits_at_which_the_condition_holds() {
    for (condition, hits, want) in [
        ("", "", "123456789"),
        ("n % 4 == 0", "", "48"),
        ("", "3", "3"),
        ("", ">= 8", "89"),
        ("", ">8", "9"),
        ("", "< 3", "12"),
        ("", "%4", "48"),
        ("n > 4", "== 2", "6"),
    ] {
        assert_eq!(stops(json!({"line": 2, "condition": condition, "hitCondition": hits}), want.len()).0, want);
    }
}

#[test]
fn a_condition_that_fails_stops_and_says_why() {
    let (seen, output) = stops(json!({"line": 2, "condition": "1 // (n - 5) > 9"}), 1);
    assert!(seen == "5" && output.contains("condition failed") && output.contains("by zero"), "{output}");
}

#[test]
fn a_log_message_is_filled_in_and_does_not_stop() {
    let message = r#"{{n}} = {n}, {"}" * n} { {"k": [n]} } {nope}"#;
    let (_, output) = stops(json!({"line": 2, "hitCondition": "2", "logMessage": message}), 0);
    assert!(output.starts_with(r#"{n} = 2, }} {"k": [2]} <error: "#) && output.contains("nope"), "{output}");
}

#[test]
fn a_breakpoint_moves_to_its_statement_or_the_next_and_a_bad_one_is_refused() {
    let text = "# comment\ndef f():\n    'doc'\n    return [\n        1,\n    ] + [\n        n\n        for n in []\n    ]\n\n";
    let mut editor = Editor::new(&[("main.star", text), ("broken.star", "x = (")]);
    let verdicts = editor.break_at("main.star", (1..=10).map(|line| json!({"line": line})).collect());
    let lines: Json = verdicts.as_array().unwrap().iter().map(|verdict| verdict["line"].clone()).collect();
    assert_eq!(lines, json!([2, 2, 4, 4, 4, 4, 7, 4, null, null]));

    for (file, breakpoint, phrase) in [
        ("main.star", json!({"line": 2, "condition": "n =="}), "not an expression"),
        ("main.star", json!({"line": 2, "hitCondition": "% 0"}), "hit count"),
        ("main.star", json!({"line": 2, "logMessage": "{n"}), "without a `}`"),
        ("main.star", json!({"line": -1}), "line must be"),
        ("broken.star", json!({"line": 1}), "broken.star:1"),
        ("absent.star", json!({"line": 1}), "cannot read"),
    ] {
        let verdict = editor.break_at(file, json!([breakpoint]))[0].take();
        assert!(verdict["verified"] == false && verdict["message"].as_str().unwrap().contains(phrase), "{verdict}");
    }
}

#[test]
fn breakpoints_change_while_paused_and_one_that_stays_keeps_its_hits() {
    let mut editor = Editor::new(&[("main.star", LOOP)]);
    let every_third = json!({"line": 2, "hitCondition": "%3"});
    editor.break_at("main.star", json!([every_third, {"line": 2, "condition": "n == 2"}]));
    editor.launch(json!({}));
    editor.stop("breakpoint");
    editor.break_at("main.star", json!([every_third]));
    editor.go("continue").stop("breakpoint");
    assert_eq!(editor.evaluate("n").unwrap(), "3");
    editor.break_at("main.star", json!([]));
    assert_eq!(editor.go("continue").status(), 0);
}

#[test]
fn a_breakpoint_is_hit_in_code_that_has_been_specialised() {
    let library = "LAST = 49999\ndef f(n):\n    if n == LAST:\n        return n\n";
    let main = "load('lib.star', 'f')\nfor n in range(50000): f(n)\n";
    let mut editor = Editor::new(&[("lib.star", library), ("main.star", main)]);
    editor.break_at("lib.star", json!([{"line": 4}]));
    editor.launch(json!({}));
    assert_eq!(editor.stop("breakpoint"), "f:4 <toplevel>:2");
    assert_eq!(editor.evaluate("n, LAST").unwrap(), "(49999, 49999)");
}

#[test]
fn an_error_stops_once_where_it_arises_if_the_client_asks() {
    let files = [
        ("lib.star", "def key(n):\n    return 1 // n\nmax([1, 0], key = key)"),
        ("main.star", "load('lib.star', 'key')"),
    ];
    let mut editor = Editor::new(&files);
    editor.ask("setExceptionBreakpoints", json!({"filters": ["error"]}));
    editor.launch(json!({}));
    assert_eq!(editor.stop("exception"), "key:2 max:0 <toplevel>:3 <toplevel>:1");
    assert_eq!(editor.evaluate("n").unwrap(), "0");
    let info = editor.ask("exceptionInfo", json!({"threadId": editor.thread}));
    assert!(info["description"].as_str().unwrap().contains("by zero"), "{info}");
    assert_eq!(editor.go("continue").status(), 1);
    drop(editor);

    let mut editor = Editor::new(&files);
    editor.launch(json!({}));
    assert_eq!(editor.status(), 1);
}

#[test]
fn a_run_without_debugging_never_stops() {
    let mut editor = Editor::new(&[("main.star", LOOP)]);
    editor.break_at("main.star", json!([{"line": 2}]));
    editor.launch(json!({"noDebug": true, "stopOnEntry": true}));
    assert_eq!(editor.status(), 0);
}
