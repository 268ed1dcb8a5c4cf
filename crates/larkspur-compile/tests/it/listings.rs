//! The code for each case in `tests/cases`. A line of `--- title` starts a case.

use expect_test::{expect, expect_file};
use larkspur_compile::{Instr, Options};

use crate::listing;

const FILES: [&str; 6] = ["expressions", "conditions", "variables", "calls", "loops", "types"];

fn path(file: &str, extension: &str) -> String {
    format!("{}/tests/cases/{file}.{extension}", env!("CARGO_MANIFEST_DIR"))
}

/// Each case's title and text.
fn cases(file: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(path(file, "star")).unwrap();
    let cases = text.split("--- ").skip(1).map(|case| case.split_once('\n').unwrap());
    cases.map(|(title, text)| (title.to_owned(), text.to_owned())).collect()
}

/// The names of the instructions that the cases use.
fn instructions(options: &Options<'_>) -> Vec<&'static str> {
    let listings: String = FILES.into_iter().flat_map(cases).map(|(_, text)| listing(&text, options)).collect();
    let is_used = |name: &&str| listings.lines().any(|line| line.split_whitespace().nth(2) == Some(name));
    Instr::NAMES.iter().copied().filter(is_used).collect()
}

#[test]
fn snapshots() {
    for file in FILES {
        let mut snapshot = String::new();
        for (title, text) in cases(file) {
            let listing = listing(&text, &Options::default());
            // A top level that only defines a function shows nothing new.
            let only_defines = text.starts_with("def ") && text.lines().skip(1).all(|line| line.starts_with(' '));
            let shown = if only_defines { listing.split("\nfunction <toplevel>").next().unwrap() } else { &listing };
            snapshot += &format!("--- {title}\n{text}\n{shown}\n");
        }
        expect_file![path(file, "snap")].assert_eq(&snapshot);
    }
}

#[test]
fn the_cases_use_every_instruction() {
    let [plain @ .., "Count", "Stop"] = Instr::NAMES else { panic!("the probes come last") };
    assert_eq!(instructions(&Options::default()), plain);
}

#[test]
fn plain_code_has_only_general_instructions() {
    let used = instructions(&Options { optimize: false, ..Options::default() });
    expect![[r#"
        Move LoadConst LoadGlobal StoreGlobal CheckBound Unbind NewCell LoadCell StoreCell LoadCapture LoadCaptureCell Add
        Sub Mul Div FloorDiv Mod And Or Xor Shl Shr Unary Compare
        Contains Repr Join Jump Loop JumpIf Index SetIndex Slice GetAttr SetAttr NewList
        NewTuple NewDict InsertNew Push Unpack NewFunction NewType TypeParameter CheckType Call CallSite Return
        Load IterStart IterNext IterEnd
    "#]].assert_eq(&used.chunks(12).map(|names| names.join(" ") + "\n").collect::<String>());
}

#[test]
fn counters_go_only_where_control_divides_and_stops_where_a_line_starts() {
    let text = "def f(xs):\n    for x in xs:\n        if x: print(x)\n        y = x; z = y\n";
    let listing = listing(text, &Options { counters: true, stops: true, ..Options::default() });
    expect![[r#"
        function f(xs), frame 8
           0  2:5     Count            counter=1
           1  2:5     Stop             line
           2  2:14    Move             %4, xs
           3  2:14    IterStart        %4..%6, -> 14
           4  2:5     Count            counter=2
           5  3:9     Stop             line
           6  3:12    JumpIf           when=false, x, -> 10
           7  3:12    Count            counter=3
           8  3:15    CallConst        count=1, %7, x, print
           9  3:15    Stop             returned
          10  4:9     Stop             line
          11  4:9     Move             y, x
          12  4:16    Move             z, y
          13  2:5     Stop             line
          14  2:5     IterNext         x, %4..%6, -> 4
          15  1:1     ReturnConst      None
    "#]]
    .assert_eq(listing.split("\nfunction <toplevel>").next().unwrap());
}

#[test]
fn a_repl_input_keeps_earlier_globals_and_returns_its_value() {
    let options = Options { prior_globals: &["f", "x"], return_last_expression: true, ..Options::default() };
    expect![[r#"
        function <toplevel>(), frame 3
           0  1:1     LoadConst        %0, 1
           1  1:1     StoreGlobal      y, %0
           2  2:1     LoadGlobal       %0, f
           3  2:3     LoadGlobal       %2, x
           4  2:1     Call             count=1, %0, %2, %0
           5  2:1     Return           %0
    "#]]
    .assert_eq(&listing("y = 1\nf(x)", &options));
}
