//! Steps, pausing, and several threads.

use serde_json::json;

use crate::editor::Editor;

const LIBRARY: &str = "def twice(n):
    m = n * 2
    return m
";

const MAIN: &str = "load('lib.star', 'twice')
def key(n):
    return -n
a = twice(twice(1))
b = sorted([1, 2], key = key)
for n in [x for x in b]:
    if n == 2:
        continue
    elif n: pass
";

/// Takes each step in turn, from the first line, and checks the frames after it.
fn check(steps: &[(&str, &str)]) {
    let mut editor = Editor::new(&[("lib.star", LIBRARY), ("main.star", MAIN)]);
    editor.launch(json!({"stopOnEntry": true}));
    assert_eq!(editor.stop("entry"), "<toplevel>:1");
    for (number, (command, frames)) in steps.iter().enumerate() {
        assert_eq!(editor.go(command).stop("step").replace("<toplevel>:", ""), *frames, "step {number}");
    }
    assert_eq!(editor.go("continue").status(), 0);
}

#[test]
fn stepping_over_visits_each_line_as_it_runs() {
    check(&["2", "4", "5", "6", "7", "8", "6", "7", "9", "6"].map(|line| ("next", line)));
}

#[test]
fn stepping_in_follows_loads_calls_and_callbacks_and_returns_to_each_caller() {
    let frames = ["1 1", "1", "2", "4", "twice:2 4", "twice:3 4", "4", "twice:2 4", "twice:3 4", "4", "5"];
    let callbacks = ["key:3 sorted:0 5", "key:3 sorted:0 5", "5", "6"];
    check(&Vec::from_iter(frames.iter().chain(&callbacks).map(|&frames| ("stepIn", frames))));
}

#[test]
fn stepping_out_ends_in_the_line_that_called() {
    check(&[
        ("stepIn", "1 1"),
        ("stepOut", "1"),
        ("next", "2"),
        ("next", "4"),
        ("stepIn", "twice:2 4"),
        ("stepOut", "4"),
        ("next", "5"),
        ("stepIn", "key:3 sorted:0 5"),
        ("stepOut", "5"),
    ]);
}

#[test]
fn stepping_over_a_recursive_call_stays_in_its_frame() {
    let mut editor = Editor::stopped_in("def f(n):\n    m = n and f(n - 1)\n    return m\nf(3)", 2);
    editor.break_at("main.star", json!([]));
    assert_eq!(editor.go("next").stop("step"), "f:3 <toplevel>:4");
}

#[test]
fn any_endless_loop_can_be_paused_and_ended() {
    for endless in ["while True: pass", "[0 for _ in range(1 << 60) if False]"] {
        let mut editor = Editor::stopped_in(&format!("x = 1\n{endless}"), 2);
        assert_eq!(editor.ask("threads", json!({}))["threads"], json!([{"id": 1, "name": "main"}]));
        editor.break_at("main.star", json!([]));
        assert_eq!(editor.go("continue").go("pause").stop("pause"), "<toplevel>:2");
        editor.go("continue").ask("terminate", json!({}));
        assert_eq!((editor.status(), &*editor.output), (1, "the debugger ended the run\n"));
    }
}

#[test]
fn threads_stop_apart_and_go_on_alone_or_together() {
    let text = |name| format!("name = '{name}'\nprint(name)\nprint(name)\n");
    let mut editor = Editor::new(&[("a.star", &text("a")), ("b.star", &text("b"))]);
    editor.break_at("a.star", json!([{"line": 2}]));
    editor.break_at("b.star", json!([{"line": 2}]));
    editor.launch(json!({"files": ["a.star", "b.star"]}));
    let mut names = [(); 2].map(|()| (editor.stop("breakpoint"), editor.evaluate("name").unwrap()).1);
    editor.ask("next", json!({"threadId": editor.thread, "singleThread": true}));
    editor.stop("step");
    assert_eq!(format!("{:?}", editor.output.trim()), names[1]);
    names.sort();
    assert_eq!(names, [r#""a""#, r#""b""#]);
    assert_eq!((editor.go("continue").status(), editor.output.len()), (0, 8));
}
