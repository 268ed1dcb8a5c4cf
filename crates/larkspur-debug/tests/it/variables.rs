//! Scopes, the children of values, and evaluation.

use larkspur_debug::Json;
use serde_json::json;

use crate::editor::Editor;

fn children(editor: &mut Editor, parent: &Json, mut arguments: Json) -> Vec<Json> {
    arguments["variablesReference"] = parent["variablesReference"].clone();
    editor.ask("variables", arguments)["variables"].as_array().unwrap().clone()
}

fn shown(variables: &[Json]) -> String {
    let text =
        |variable: &Json| format!("{}={}", variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap());
    Vec::from_iter(variables.iter().map(text)).join(" ")
}

fn scopes(editor: &mut Editor, frame: usize) -> Vec<String> {
    let frame = editor.frames()[frame]["id"].take();
    let scopes = editor.ask("scopes", json!({"frameId": frame}))["scopes"].as_array().unwrap().clone();
    let text =
        |scope: &Json| format!("{}: {}", scope["name"].as_str().unwrap(), shown(&children(editor, scope, json!({}))));
    scopes.iter().map(text).collect()
}

#[test]
fn each_frame_has_its_locals_captured_variables_and_globals() {
    let text = "G = 1
def outer(a: int, *rest):
    shared = [n for n in [5]]
    def inner(b, **kwargs):
        return a + b + shared[0]
    return [inner(n, k = 2) for n in [7]]
outer(1, 2)";
    let mut editor = Editor::stopped_in(text, 5);
    let globals = "Globals: G=1 outer=<function outer>";
    assert_eq!(scopes(&mut editor, 0), [r#"Locals: b=7 kwargs={"k": 2}"#, "Captured: a=1 shared=[5]", globals]);
    assert_eq!(scopes(&mut editor, 1), ["Locals: a=1 rest=(2,) shared=[5] inner=<function inner> n=7", globals]);
    assert_eq!(scopes(&mut editor, 2), [globals]);
    assert_eq!(editor.evaluate("[a + b + G + x for x in shared]").unwrap(), "[14]");
    assert_eq!(editor.evaluate_in(1, "inner(n)").unwrap()["result"], "13");
}

#[test]
fn a_file_that_is_waiting_in_a_load_has_its_variables_too() {
    let mut editor =
        Editor::new(&[("lib.star", "x = 1\ny = 2"), ("main.star", "x = [[0]]\nload('lib.star', 'y')\nprint(x)")]);
    editor.break_at("lib.star", json!([{"line": 2}]));
    editor.launch(json!({}));
    editor.stop("breakpoint");
    assert_eq!([scopes(&mut editor, 0), scopes(&mut editor, 1)], [["Globals: x=1"], ["Globals: x=[[0]]"]]);
    let list = editor.evaluate_in(1, "x").unwrap();
    editor.evaluate_in(1, "x.append(len([str(n) for n in range(100000)]))").unwrap();
    assert_eq!(shown(&children(&mut editor, &list, json!({}))), "[0]=[0] [1]=100000");
    assert_eq!((editor.go("continue").status(), &*editor.output), (0, "[[0], 100000]\n"));
}

#[test]
fn values_expand_one_level_at_a_time_even_if_they_hold_themselves() {
    let mut editor = Editor::stopped_in("s = struct(d = {'k': set([3]), (1,): 'é'})\ns.d[0] = s\npass", 3);
    let mut value = editor.evaluate_in(0, "s").unwrap();
    for _ in 0..3 {
        let dict = children(&mut editor, &value, json!({})).remove(0);
        let entries = children(&mut editor, &dict, json!({}));
        assert!(shown(&entries).starts_with(r#""k"=set([3]) (1,)="é" 0=struct("#), "{entries:?}");
        assert_eq!(shown(&children(&mut editor, &entries[0], json!({}))), "[0]=3");
        assert_eq!(editor.evaluate(entries[0]["evaluateName"].as_str().unwrap()).unwrap(), "set([3])");
        value = entries[2].clone();
    }
}

#[test]
fn a_large_value_comes_in_pages_or_in_groups() {
    let mut editor = Editor::stopped_in("big = list(range(1500000))\npass", 2);
    assert!(scopes(&mut editor, 0)[0].len() < 300);
    let big = editor.evaluate_in(0, "big").unwrap();
    assert_eq!(big["indexedVariables"], 1_500_000);
    let page = children(&mut editor, &big, json!({"filter": "indexed", "start": 1_499_998, "count": 100}));
    assert_eq!(shown(&page), "[1499998]=1499998 [1499999]=1499999");
    assert_eq!(shown(&children(&mut editor, &big, json!({"filter": "named"}))), "");
    assert_eq!(shown(&children(&mut editor, &big, json!({"start": 9_000_000}))), "");

    let groups = children(&mut editor, &big, json!({}));
    assert_eq!(shown(&groups), "[0..999999]= [1000000..1499999]=");
    let groups = children(&mut editor, &groups[1], json!({}));
    let elements = children(&mut editor, &groups[499], json!({}));
    assert_eq!((groups.len(), elements.len(), &*shown(&elements[..1])), (500, 1000, "[1499000]=1499000"));
}

#[test]
fn evaluation_has_limits_of_its_own_and_does_not_spend_the_program_s() {
    let mut editor = Editor::new(&[("main.star", "def spin(n):\n    for _ in range(n): pass\nspin(50)\nspin(50)")]);
    editor.ask("setExceptionBreakpoints", json!({"filters": ["error"]}));
    editor.break_at("main.star", json!([{"line": 4}, {"line": 2, "condition": "n == 1000"}]));
    editor.launch(json!({"maxSteps": 103}));
    editor.stop("breakpoint");
    assert_eq!(editor.evaluate("spin(1000)").unwrap(), "None");
    for (expression, phrase) in [
        ("[0 for _ in range(1 << 60)]", "too many steps"),
        ("'x' * 1000000000", "too many steps"),
        ("spin = 1", "want one expression"),
        ("1 +", "expected"),
        ("nope", "nope"),
        ("fail('so')", "so"),
    ] {
        let message = editor.evaluate(expression).unwrap_err();
        assert!(message.contains(phrase), "{expression}: {message}");
    }
    assert_eq!(editor.go("continue").status(), 0);
}

#[test]
fn a_reference_is_refused_once_its_thread_has_gone_on() {
    let mut editor = Editor::stopped_in("x = [1]\npass\npass", 2);
    let (list, frame) = (editor.evaluate_in(0, "x").unwrap(), editor.frames()[0]["id"].take());
    editor.go("next").stop("step");
    assert!(editor.try_ask("variables", list).is_err() && editor.try_ask("scopes", json!({"frameId": frame})).is_err());
}
