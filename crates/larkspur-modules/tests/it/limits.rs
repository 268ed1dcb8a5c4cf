//! Hostile input is refused, or takes work in proportion to its size.

use std::time::{Duration, Instant};

use larkspur::{ErrorKind, Limits, Program, Thread};

use crate::{globals, run};

fn steps(script: &str) -> u64 {
    let mut thread = Thread::new();
    thread.execute(&Program::compile("test.star", script, &globals()).unwrap()).unwrap();
    thread.steps()
}

#[test]
fn matching_is_linear_where_backtracking_is_not() {
    for call in [
        r"re.match('(a+)+b', 'a' * n)",
        r"re.search('(a|aa)*b', 'a' * n)",
        r"re.search('((a*)*)*b', 'a' * n)",
        r"re.search(r'\s*\s*x$', ' ' * n)",
        r"re.search(r'a.*?a.*?\b!', 'a' * n)",
        r"re.findall('.*[^A-Z]|[A-Z]', 'A' * n)",
        r"re.sub('(?:.*;)?é', '', 'é' * n)",
    ] {
        let [short, long] = [3000, 30_000].map(|n| steps(&format!("n = {n}\n{call}")));
        assert!(short > 50 && long < 12 * short, "{call}: {short} steps, then {long}");
    }
}

#[test]
fn the_steps_do_not_depend_on_the_cache() {
    let script = r"re.findall(r'\b[a-c]+\d{3}', 'abc12 ' * 5000 + 'b123')";
    assert_eq!(steps(script), steps(script));
}

#[test]
fn each_long_call_obeys_the_steps_and_the_deadline() {
    for call in [
        "re.search('(?:a?){2000}a{2000}b', text)",
        "re.findall('', text)",
        "re.escape('.' * 500000)",
        "yaml.decode('[' + '1,' * 200000 + ']')",
        "yaml.encode([[[0] * 1000] * 1000] * 1000)",
        "base64.decode('a ' * 200000)",
        "time.from_timestamp(0).format('1 ' * 200000)",
    ] {
        let script = format!("text = 'a' * 500000\nwhile True: {call}");
        let error = run(&script, Limits { max_steps: Some(50_000), ..Limits::default() }).unwrap_err();
        let function = error.backtrace()[0].function.name();
        assert!(
            error.kind() == ErrorKind::StepLimit && call.contains(function.rsplit('.').next().unwrap()),
            "{error:?}"
        );
        let deadline = Some(Instant::now() + Duration::from_millis(30));
        assert_eq!(run(&script, Limits { deadline, ..Limits::default() }).unwrap_err().kind(), ErrorKind::Deadline);
    }
}

#[test]
fn what_a_call_builds_counts_against_the_memory_limit() {
    for script in [
        "re.sub('', 'x' * 100000, 'a' * 100000)",
        "re.sub('', lambda m: long, 'a' * 100000)",
        "re.match('(?:(a)|(a))*', 'a' * 1000000)",
        "re.compile('(?:ab){100000}')",
        "[re.compile('(?:ab){1000}%d' % i) for i in range(1000)]",
        "def again(m): return re.sub('a', again, 'a' * 10000)\nagain(None)",
        "yaml.encode([long] * 10000)",
        "yaml.decode('- []\\n' * 300000)",
        "base64.encode(long * 30)",
    ] {
        let limits = Limits { max_memory: Some(4 << 20), ..Limits::default() };
        let error = run(&format!("long = 'x' * 100000\n{script}"), limits).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MemoryLimit, "{script}: {error}");
    }
}

#[test]
fn what_is_too_large_or_deep_is_refused_without_any_limit() {
    let laughs =
        "'a0: &a0 [x, x]\\n' + ''.join(['a%d: &a%d [*a%d, *a%d]\\n' % (i + 1, i + 1, i, i) for i in range(60)])";
    for (script, message) in [
        ("re.compile('a' * 2000000)", "the pattern is too large"),
        ("re.compile('((ab){1000}){1000000}')", "the pattern is too large"),
        ("re.compile('(?:){4000000000}')", "the pattern is too large"),
        ("re.compile('(' * 100000)", "nested more than 100 levels"),
        (&format!("yaml.decode({laughs})"), "aliases copy too many values"),
        ("yaml.decode('[' * 100000)", "line 1, column 1001"),
        ("yaml.decode('- ' * 100000)", "line 1, column 2001"),
        ("x = []\nx.append(x)\nyaml.encode(x)", "or cyclic"),
    ] {
        let error = run(script, Limits::default()).unwrap_err();
        assert!(error.message().contains(message), "{script}: {error}");
    }
}

#[test]
fn a_long_search_finds_what_a_short_one_does() {
    let script = r#"
for pattern in [r"\b[a-c]+\d{3}\b", r"(?m)^[bé]\w*!$", r"[^\W\d]é+\d", r"(?i)\s(?:AB|é)\d\d\d", r"[ab]{2,9}?\d$"]:
    for ending in ["b123", "xb123", "\nbé界!\n", " aéé7", " É123", "ab1\n", "é"[:1] + "é1"]:
        filler = "abc12 éb\nb- " * 1500
        short, long = re.search(pattern, " " + ending), re.search(pattern, filler + ending)
        eq(long and (long[0], long.start() - len(filler)), short and (short[0], short.start() - 1))
"#;
    run(script, Limits::default()).unwrap();
}

#[test]
fn the_matches_that_a_function_has_replaced_are_garbage() {
    let script = "len(re.sub('a', lambda m: m.group() * 2, 'a' * 100000)) == 200000 or fail()";
    run(script, Limits { max_memory: Some(4 << 20), ..Limits::default() }).unwrap();
}

#[test]
fn compiling_a_large_pattern_counts_steps_even_from_the_cache() {
    let steps = || Limits { max_steps: Some(1000), ..Limits::default() };
    for _ in 0..2 {
        assert_eq!(run("re.compile('(?:ab|cd){1,2000}')", steps()).unwrap_err().kind(), ErrorKind::StepLimit);
    }
    run(r"[re.match(r'(?i)(\w+)@(\w+)\.[a-z]{2,8}\s*\d*', '') for _ in range(100)]", steps()).unwrap();
}
