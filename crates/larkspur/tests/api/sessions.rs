//! Inputs that share their globals.

use larkspur::{Dialect, Globals, Limits, Result, Session, Thread};

fn session() -> Session {
    Session::new(Thread::new(), Globals::typed(), Dialect::DEFAULT).unwrap()
}

fn evaluate(session: &mut Session, text: &str) -> Result<String> {
    session.evaluate("input", text, |_, value| Ok(value.to_string()))
}

#[test]
fn functions_see_what_later_inputs_assign_and_keep_their_own_types() {
    let mut session = session();
    for text in ["unused, x = 0, 1", "def number(n: int): return [n, x]", "def text(s: str): return number(len(s))"] {
        evaluate(&mut session, text).unwrap();
    }
    assert_eq!(
        evaluate(&mut session, "x = 2\nfirst = text('a')\nx = 3\nfirst, number(5)").unwrap(),
        "([1, 2], [5, 3])"
    );
    assert_eq!(evaluate(&mut session, "number('a')").unwrap_err().message(), "number: parameter n: got str, want int");
    assert_eq!(evaluate(&mut session, "f'{x}'").unwrap(), "3");
    assert_eq!(Vec::from_iter(session.names()), ["unused", "x", "number", "text", "first"]);
}

#[test]
fn errors_name_the_globals_of_earlier_inputs() {
    let mut session = session();
    (0..200).for_each(|n| _ = evaluate(&mut session, &format!("if {n} % 100: value{n} = {n}")).unwrap());
    for name in ["value0", "value100"] {
        let error = evaluate(&mut session, name).unwrap_err();
        assert!(error.message().contains(&format!(" {name} ")), "{error}");
    }
    assert!(evaluate(&mut session, "vlaue199").unwrap_err().report(false).contains("did you mean `value199`?"));
    evaluate(&mut session, "len = unknown").unwrap_err();
    evaluate(&mut session, "len = 1 // 0").unwrap_err();
    assert_eq!(evaluate(&mut session, "len([value63, value64, value199])").unwrap(), "3");
}

#[test]
fn an_input_takes_no_more_memory_for_coming_late() {
    let mut session = session();
    session.thread().set_limits(Limits { max_memory: Some(16 << 20), ..Limits::default() });
    (0..3000).for_each(|n| _ = evaluate(&mut session, &format!("def f{n}(): return {n}")).unwrap());
    assert_eq!(evaluate(&mut session, "f0() + f2999()").unwrap(), "2999");
}

#[test]
fn the_number_of_globals_is_limited() {
    let mut session = session();
    evaluate(&mut session, &String::from_iter((0..1 << 16).map(|n| format!("x{n} = {n}\n")))).unwrap();
    let error = evaluate(&mut session, "one_more = 1").unwrap_err();
    assert_eq!(error.message(), "a session can have at most 65536 globals");
    assert_eq!(evaluate(&mut session, "x1 = x65535\nx1").unwrap(), "65535");
}
