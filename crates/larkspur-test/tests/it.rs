//! Tests of the checks, the runner and its reports.

use std::num::NonZeroUsize;

use larkspur::{Budget, Cancellation, ErrorKind, Globals, Limits, Program, Thread};
use larkspur_test::{Outcome, Report, Runner, Suite, Test, Verdict, capture_prints};

fn suite<'t>(name: &'t str, text: &'t str) -> Suite<'t> {
    Suite::new(name, move || {
        let mut thread = Thread::new();
        capture_prints(&mut thread);
        let module = thread.run(&Program::compile(name, text, &Globals::extended())?)?;
        Ok(Test::all_in(&module, &[], |_| Ok(Thread::new())))
    })
}

fn run_with(limits: Limits, jobs: usize, text: &str) -> Report {
    let runner = Runner { budget: Budget::new(limits), jobs: NonZeroUsize::new(jobs).unwrap(), ..Runner::default() };
    runner.run(vec![suite("a.star", text)], |_| ())
}

fn run(text: &str) -> Report {
    run_with(Limits::default(), 4, text)
}

fn summary(report: &Report) -> String {
    let word = |outcome: &Outcome| match &outcome.verdict {
        Verdict::Passed => "passed".to_owned(),
        Verdict::Failed(errors) => format!("{:?}", errors[0].kind()),
        Verdict::Skipped(_) => "skipped".to_owned(),
    };
    Vec::from_iter(report.outcomes.iter().map(word)).join(" ")
}

/// The message with which one line of a test fails.
#[track_caller]
fn failure(line: &str) -> String {
    match &run(&format!("def test_it(t):\n    {line}")).outcomes[0].verdict {
        Verdict::Failed(errors) => {
            assert_eq!(errors[0].location().unwrap().line, 2);
            errors[0].message().to_owned()
        }
        other => panic!("{line}: {other:?}"),
    }
}

#[test]
fn checks_that_hold_pass() {
    let text = r#"
def test_all(t):
    t.eq({1: 2, 3: 4}, {3: 4, 1: 2})
    t.ne(1, "1")
    t.true([0])
    t.contains("abc", "b")
    t.fails(lambda: 1 // 0, "div.*zero$")
    t.eq(t.fails(lambda: fail("f(x"), "f(x"), "fail: f(x")

def test_without_t():
    pass

test_data = [1]

def helper(t):
    fail()
"#;
    assert_eq!(summary(&run(text)), "passed passed");
}

#[test]
fn a_check_that_does_not_hold_says_why() {
    for (line, message) in [
        ("t.eq([1], [2])", "t.eq: the values differ\n   got: [1]\n  want: [2]"),
        ("t.eq(1, 2, 'note')", "t.eq: note: the values differ\n   got: 1\n  want: 2"),
        ("t.eq(lambda: 1, lambda: 1)", "both print as <function lambda>, but they are not equal"),
        ("t.ne(1, 1.0)", "t.ne: both values are 1"),
        ("t.true('')", "t.true: got \"\", want a true value"),
        ("t.contains([1], 2)", "t.contains: 2 is not in [1]"),
        ("t.fails(lambda: 3, 'x')", "the function returned 3, want an error that matches \"x\""),
        ("t.fails(lambda: fail('y'), 'x')", "the error does not match \"x\"\n  the error at a.star:2:21 is: fail: y"),
        ("t.fails(lambda: fail('y'), 'x(')", "the error does not contain \"x(\""),
        ("t.fails(lambda: {}['a str'], 'want int | str')", "the error does not match \"want int | str\""),
        ("t.eq([0] * 200000, [0] * 199999 + [1])", "0, 0, 0]\n  want: ..."),
        ("t.fails(3, '')", "got int, want function"),
        ("t.fails(lambda: t.true(0), '')", "t.true: got 0"),
    ] {
        assert!(failure(line).contains(message), "{line}: {}", failure(line));
    }
}

#[test]
fn a_difference_shows_only_what_changed() {
    let lines = |line: &str| failure(line).lines().skip(3).map(str::trim).collect::<Vec<_>>().join("|");
    assert_eq!(lines("t.eq(list(range(99)), [n for n in range(99) if n != 50])"), "...|48,|49,|+   50,|51,|52,");
    assert_eq!(
        lines("t.eq({n: 'a, [' for n in range(9)}, {n: 'a, [' for n in range(8, 0, -1)})"),
        r#"{|+   0: "a, [",|1: "a, [",|2: "a, [","#
    );
    assert_eq!(
        lines(r"t.eq('one\n' * 20 + 'two\nend', 'one\n' * 20 + 'too\nend')"),
        r#"...|one\n|one\n|- too\n|+ two\n|end""#
    );
    let long = failure("t.eq('é' * 9999 + 'a' + 'é' * 9999, 'é' * 9999 + 'b' + 'é' * 9999)");
    assert!(long.len() < 500 && long.contains("éaé") && long.contains("ébé"), "{long}");
}

#[test]
fn a_difference_stays_short_for_any_values() {
    for line in [
        "t.eq(list(range(50000)), list(range(50000, 100000)))",
        "t.eq([n % 7 for n in range(50000)], [n % 5 for n in range(50000)])",
        "a = [1]; a.append(a); t.eq(a, [2] * 99)",
        "t.eq(json.decode('[' * 200 + ']' * 200), [])",
    ] {
        assert!(failure(line).len() < 10_000, "{line}");
    }
}

#[test]
fn tests_share_no_state() {
    let report = run("seen = []\ndef test_a(t): seen.append(1)\ndef test_b(t): t.eq(seen, [])");
    assert_eq!(summary(&report), "Runtime passed");
}

#[test]
fn only_what_failed_keeps_what_it_printed() {
    let text = "print('top')\ndef test_a(t): print('a')\ndef test_b(t): print('b'); fail()\n\
                def test_c(t): [print(n) for n in range(99999)]; fail()";
    let [a, b, c] = &run(text).outcomes[..] else { panic!() };
    assert_eq!((&*a.printed, &*b.printed), ("", "b\n"));
    assert!(c.printed.starts_with("0\n1\n") && c.printed.ends_with("\n99998\n") && c.printed.len() < 70_000);
    let [load] = &run("print('top'); fail()").outcomes[..] else { panic!() };
    assert_eq!((&*load.full_name(), &*load.printed), ("a.star", "top\n"));
}

#[test]
fn outcomes_come_in_order_and_can_be_filtered() {
    let text = String::from_iter((0..200).map(|n| format!("def test_{n}(t): list(range({}))\n", n % 9 * 999)));
    let (mut told, runner) = (Vec::new(), Runner { filter: "b.star:test_1".into(), ..Runner::default() });
    let report = runner.run(vec![suite("a.star", &text), suite("b.star", &text)], |it| told.push(it.full_name()));
    let wanted = (0..200).map(|n| format!("b.star:test_{n}")).filter(|name| name.contains("_1"));
    assert_eq!(told, Vec::from_iter(wanted));
    assert!(report.is_success() && report.passed() == 111);
}

#[test]
fn steps_are_counted_for_each_test_and_cannot_be_expected_to_run_out() {
    let text = "def spin(n):\n    for _ in range(n): pass\ndef test_a(t): spin(900)\ndef test_b(t): spin(900)\n\
                def test_c(t): t.fails(lambda: spin(9999), '')";
    let report = run_with(Limits { max_steps: Some(1000), ..Limits::default() }, 1, text);
    assert_eq!(summary(&report), "passed passed StepLimit");
}

#[test]
fn a_test_does_not_fail_for_the_memory_of_others() {
    let test = |name, size| format!("def test_{name}(t):\n    kept = [str(n) * 99 for n in range({size})]\n");
    let text = String::from_iter((0..8).map(|n| test(n, if n == 2 { 900_000 } else { 12_000 })));
    let report = run_with(Limits { max_memory: Some(8 << 20), ..Limits::default() }, 8, &text);
    assert_eq!(summary(&report), "passed passed MemoryLimit passed passed passed passed passed");
}

#[test]
fn a_cancelled_run_is_no_success() {
    let cancellation = Cancellation::new();
    let budget = Budget::new(Limits { cancellation: Some(cancellation.clone()), ..Limits::default() });
    let runner = Runner { budget, jobs: NonZeroUsize::MIN, ..Runner::default() };
    let report = runner.run(vec![suite("a.star", "def test_a(): pass\ndef test_b(): pass")], |_| cancellation.cancel());
    assert_eq!((&*summary(&report), report.is_success()), ("passed skipped", false));
    assert_eq!(report.interruption.unwrap().kind(), ErrorKind::Cancelled);
}

#[test]
fn junit_keeps_text_as_text() {
    let skipped = Suite::new("s", || Ok(vec![Test::new("x", |_| Verdict::Skipped("\"a\"\n".into()))]));
    let failing = suite("<a>", r"def test_a(t): print('</b>\x01&'); fail(']]>')");
    let mut xml = Vec::new();
    Runner::default().run(vec![failing, skipped], |_| ()).write_junit(&mut xml).unwrap();
    let xml = String::from_utf8(xml).unwrap();
    for part in [
        r#"<testsuites tests="2" failures="1" "#,
        r#"<testcase name="test_a" classname="&lt;a&gt;" "#,
        r#"<failure message="&lt;a&gt;:1:36: fail: ]]&gt;">"#,
        "<system-out>&lt;/b&gt;\\u{1}&amp;\n</system-out>",
        r#"<skipped message="&#34;a&#34;&#10;"/>"#,
    ] {
        assert!(xml.contains(part), "{part} is not in {xml}");
    }
}
