//! Runs the files in `tests/cases`. A line of `---` starts each case, and may name its dialect.

use expect_test::expect_file;
use larkspur_syntax::{Bump, Dialect};

use crate::{analyse, source, tree};

fn check(name: &str, run: impl Fn(&str, Dialect) -> String) {
    let path = format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut snapshot = String::new();
    for case in format!("\n{}", std::fs::read_to_string(format!("{path}.star")).unwrap()).split("\n---").skip(1) {
        let (heading, text) = case.split_once('\n').unwrap();
        let dialect = match heading.trim() {
            "" => Dialect::DEFAULT,
            "build" => Dialect::BUILD,
            name => name.parse().unwrap(),
        };
        snapshot += &format!("---{heading}\n{}", run(text, dialect));
    }
    expect_file![format!("{path}.snap")].assert_eq(&snapshot);
}

fn errors(text: &str, dialect: Dialect) -> String {
    let source = source(text);
    let errors = analyse(&source, &Bump::new(), dialect).map(drop).expect_err(text);
    errors.iter().map(|error| error.render(&source, false) + "\n").collect()
}

#[test]
fn trees() {
    check("trees", |text, dialect| format!("{}\n=>\n{}", text.trim_end(), tree(text, dialect)));
}

#[test]
fn lexical_errors() {
    check("lexical_errors", errors);
}

#[test]
fn syntax_errors() {
    check("syntax_errors", errors);
}

#[test]
fn static_errors() {
    check("static_errors", errors);
}
