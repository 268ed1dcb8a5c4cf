//! The modules as a host sees them.

use larkspur::{Limits, Thread};

use crate::run;

#[test]
fn a_frozen_pattern_and_match_work_on_other_threads() {
    let script = "
word = re.compile(r'(?P<first>\\w)\\w*')
found = re.search('(?P<digit>[0-9])', 'a1')
def use(text): return [m['first'] for m in word.finditer(text)] + [found['digit']]";
    let function = run(script, Limits::default()).unwrap().require("use").unwrap();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                assert_eq!(Thread::new().call::<Vec<String>>(&function, ("to be",)).unwrap(), ["t", "b", "1"])
            });
        }
    });
}

#[test]
fn a_match_outlives_the_cache_of_its_pattern() {
    let script = "
found = re.search('(?P<letter>B)', 'ab', re.I)
for i in range(100): re.match('(?:ab){1000}%d' % i, '')
eq([found['letter'], found.lastgroup, found.re], ['b', 'letter', re.compile('(?P<letter>B)', re.I)])";
    run(script, Limits::default()).unwrap();
}

#[test]
fn each_function_has_a_frame_of_its_own_name() {
    for (script, name) in [
        ("re.match('(', '')", "re.match"),
        ("re.compile('').sub(1, '')", "re.Pattern.sub"),
        ("re.match('', '').group(1)", "re.Match.group"),
        ("time.now()", "time.now"),
        ("base64.decode('!')", "base64.decode"),
        ("yaml.decode('[')", "yaml.decode"),
    ] {
        let error = run(script, Limits::default()).unwrap_err();
        assert!(error.backtrace().iter().any(|site| site.function.name() == name), "{error:?}");
    }
}
