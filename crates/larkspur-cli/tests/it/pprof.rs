//! The real `go tool pprof` reads our files, and agrees with `report`.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;

use crate::sandbox::{Outcome, Sandbox, skip};

const SOURCE: &str = "\
def g():
    list(range(10000))
    sorted(range(10000))

def f():
    while True:
        g()

f()
";

/// Runs pprof, which must print no warning.
fn pprof(sandbox: &Sandbox, args: &str) -> String {
    let args = Vec::from_iter(["tool", "pprof"].into_iter().chain(args.split(' ')));
    Outcome::of(sandbox.spawn_tool("go", &args).unwrap()).ok()
}

/// The given columns of a table that starts after the line with `heading`, by the name in column 5.
fn rows(table: &str, heading: &str, columns: [usize; 4]) -> BTreeMap<String, [f64; 4]> {
    let row = |line: &str| {
        let cells = Vec::from_iter(line.split_whitespace());
        let number = |column: usize| cells[column].trim_end_matches('%').parse().unwrap();
        (cells[if columns[3] == 4 { 5 } else { 4 }].to_owned(), columns.map(number))
    };
    table.lines().skip_while(|line| !line.contains(heading)).skip(1).map(row).collect()
}

#[test]
fn pprof_pairs_namesakes_across_an_edit_and_takes_their_names_as_patterns() {
    let library = "def _impl():\n    for _ in range(100): pass\nwork = _impl\n";
    let main = "load('x+y/lib.star', 'work')\ndef _impl(): pass\nwork()\n";
    let sandbox = Sandbox::with(&[("a.star", main), ("x+y/lib.star", library)]);
    if sandbox.spawn_tool("go", &["version"]).map(Outcome::of).is_err() {
        return skip("go");
    }
    sandbox.run("run a.star --step-profile old").ok();
    std::fs::write(sandbox.path("a.star"), format!("{main}_impl()\n")).unwrap();
    std::fs::write(sandbox.path("x+y/lib.star"), format!("# Moved.\n{library}")).unwrap();
    sandbox.run("run a.star --step-profile new").ok();
    let changes = pprof(&sandbox, "-top -nodefraction=0 -diff_base old new");
    assert!(changes.contains("_impl in a.star") && !changes.contains("lib.star"), "{changes}");

    let name = "_impl in x~y/lib.star";
    let listing = Outcome::of(sandbox.spawn_tool("go", &["tool", "pprof", "-list", name, "new"]).unwrap()).ok();
    assert!(listing.contains("for _ in range(100)"), "{listing}");
    assert!(pprof(&sandbox, "-dot new").contains(r#"label="_impl in x~y/lib\nstar"#));
}

#[test]
fn pprof_names_every_frame_lists_the_source_and_agrees_with_report() {
    let sandbox = Sandbox::with(&[("a.star", SOURCE)]);
    if sandbox.spawn_tool("go", &["version"]).map(Outcome::of).is_err() {
        return skip("go");
    }
    sandbox.run("run a.star --timeout 2s --cpu-profile cpu --call-profile calls").fails(1, &["time limit"]);

    let top = pprof(&sandbox, "-top cpu");
    for name in ["sorted", "list", "g", "f", "<toplevel>"] {
        assert!(top.lines().any(|line| line.ends_with(&format!("%  {name}"))), "{name} is not in\n{top}");
    }
    assert!(!top.contains("<unknown>"), "{top}");

    let listing = pprof(&sandbox, "-list ^g$ cpu");
    let sorted = listing
        .lines()
        .find(|line| line.ends_with("3:    sorted(range(10000))"))
        .unwrap_or_else(|| panic!("{listing}"));
    assert!(sorted.split_whitespace().nth(1).unwrap().ends_with('s') && listing.contains("1:def g():"), "{listing}");

    for (file, metric) in [("cpu", "samples"), ("calls", "calls")] {
        let theirs = pprof(&sandbox, &format!("-top -nodefraction=0 -sample_index={metric} {file}"));
        let ours = sandbox.run(&format!("report {file} --metric {metric}")).ok();
        let (theirs, ours) = (rows(&theirs, "flat%", [0, 1, 3, 4]), rows(&ours, "self%", [0, 1, 2, 3]));
        assert!(ours.keys().eq(theirs.keys()), "{ours:?}\n{theirs:?}");
        // pprof prints percentages near 0 and 100 with fewer digits.
        assert!(
            ours.values().flatten().zip(theirs.values().flatten()).all(|(a, b)| (a - b).abs() < 0.06),
            "{ours:?}\n{theirs:?}"
        );
    }
}
