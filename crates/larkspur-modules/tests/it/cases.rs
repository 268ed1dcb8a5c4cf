//! Runs the files in `tests/cases`, with a collection at every chance, on a small stack.

use larkspur::{Program, Thread};

fn check(name: &'static str) {
    let run = move || {
        let text = std::fs::read(format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let program = Program::compile(name, text, &crate::globals()).unwrap();
        Thread::new().set_collector_stress(true).run(&program).map(drop).unwrap();
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn base64() {
    check("base64.star");
}

#[test]
fn re() {
    check("re.star");
}

#[test]
fn time() {
    check("time.star");
}

#[test]
fn yaml() {
    check("yaml.star");
}
