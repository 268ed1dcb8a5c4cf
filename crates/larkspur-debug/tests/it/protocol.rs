//! Malformed messages, requests out of order, and how places are numbered.

use std::io;

use larkspur_debug::Adapter;
use serde_json::json;

use crate::editor::Editor;

#[test]
fn a_malformed_message_gets_one_error_and_the_adapter_goes_on() {
    let mut editor = Editor::stopped_in("x = 7\npass", 2);
    let (deep, long) = ("[".repeat(10_000), format!("{}\n", "x".repeat(100_000)));
    let bodies = ["", "{", "[]", "7", &deep, r#"{"seq": 1}"#, r#"{"seq": 1, "type": "event", "command": "threads"}"#];
    let framed = bodies.map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes());
    let unframed: [&[u8]; 8] = [
        b"hello\r\nthere\r\n\r\n",
        b"Content-Type: text\r\n\r\n{}",
        b"Content-Length: -1\r\n\r\n{}",
        b"Content-Length: 99999999999\r\n\r\n{}",
        b"Content-Length: 3\r\n\r\n{\"seq\": 1}",
        b"Content-Length: 2\r\n\r\n\xff\xfe",
        b"{\"seq\": 1}\n",
        long.as_bytes(),
    ];
    for bytes in framed.iter().map(Vec::as_slice).chain(unframed) {
        editor.send_bytes(bytes);
        let response = editor.response();
        assert!(response["success"] == false && response["message"].is_string(), "{response}");
        assert_eq!(editor.evaluate("x").unwrap(), "7", "after {}", bytes.escape_ascii());
    }
}

#[test]
fn a_request_that_is_wrong_or_out_of_order_is_refused() {
    let mut editor = Editor::connect(&[("main.star", "pass")]);
    assert!(editor.try_ask("launch", json!({})).unwrap_err().contains("must be `initialize`"));
    editor.ask("initialize", json!({}));
    editor.ask("launch", json!({}));
    for (command, arguments, phrase) in [
        ("initialize", json!({}), "only once"),
        ("launch", json!({}), "only once"),
        ("attach", json!({}), "not supported"),
        ("next", json!({}), "threadId is missing"),
        ("next", json!({"threadId": "1"}), "threadId must be"),
        ("stackTrace", json!({"threadId": 9}), "not paused"),
        ("evaluate", json!({"expression": "1"}), "not paused"),
        ("setBreakpoints", json!({"source": 1}), "path is missing"),
        ("source", json!({"sourceReference": 0}), "no source 0"),
    ] {
        let message = editor.try_ask(command, arguments).unwrap_err();
        assert!(message.contains(phrase), "{command}: {message}");
    }
    let second = Adapter::new(io::sink()).serve(io::empty(), |_| Err(String::new()));
    assert_eq!(second.unwrap_err().kind(), io::ErrorKind::ResourceBusy);
    editor.ask("configurationDone", json!({}));
    assert_eq!(editor.status(), 0);
    editor.ask("disconnect", json!({}));
}

#[test]
fn places_are_counted_as_the_client_asks_in_a_file_with_a_mark_and_crlf() {
    let mut editor = Editor::connect(&[("main.star", "\u{feff}def f():\r\n    pass\r\nx = ['😀', f()]\r\n")]);
    editor.ask("initialize", json!({"linesStartAt1": false, "columnsStartAt1": false}));
    assert_eq!(editor.break_at("main.star", json!([{"line": 1}]))[0]["line"], 1);
    editor.launch(json!({}));
    assert_eq!(editor.stop("breakpoint"), "f:1 <toplevel>:2");
    let page = editor.ask("stackTrace", json!({"threadId": editor.thread, "startFrame": 1, "levels": 5}));
    assert_eq!([&page["totalFrames"], &page["stackFrames"][0]["column"]], [2, 11]);
}

#[test]
fn code_that_is_in_no_file_is_fetched_from_the_adapter_and_takes_breakpoints() {
    let (mut editor, text) = (Editor::new(&[]), "x = 1\nx = 2\nx = 3\n");
    editor.launch(json!({"text": text, "stopOnEntry": true}));
    editor.stop("entry");
    let source = editor.frames()[0]["source"].take();
    assert_eq!(editor.ask("source", source.clone())["content"], text);
    editor.ask("setBreakpoints", json!({"source": source, "lines": [3]}));
    assert_eq!(editor.go("continue").stop("breakpoint"), "<toplevel>:3");
}
