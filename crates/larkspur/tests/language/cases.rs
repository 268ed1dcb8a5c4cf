//! Runs every file in `cases/` in every [`Mode`].
//!
//! A line that starts with `---` begins a new program. After it may come a dialect, or `module NAME` for one that
//! later programs can load. A program must run without error once its marked lines have been replaced by `pass`.
//! A line is marked by ending in `### TEXT`: with that line alone put back, the program must fail there, with TEXT
//! in the message. `host.rs` has the assertions that programs can use.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use larkspur::{Dialect, ErrorKind, Globals, Module, Result};

use crate::host;
use crate::transcript::Mode;

struct Case<'t> {
    file: &'t str,
    heading: &'t str,
    /// How many lines of the file come before it.
    offset: usize,
    lines: &'t [&'t str],
}

impl Case<'_> {
    fn run(&self, mode: Mode, marked: Option<usize>, modules: &HashMap<String, Module>) -> Result<Module> {
        let mut text = "\n".repeat(self.offset);
        for (index, line) in self.lines.iter().enumerate() {
            let left_out = line.contains("###") && marked != Some(index);
            text.extend(if left_out {
                [&line[..line.len() - line.trim_start().len()], "pass\n"]
            } else {
                [line, "\n"]
            });
        }
        let dialect = match self.heading {
            "bazel with checks" => Dialect { type_checks: true, ..Dialect::BAZEL },
            "without checks" => Dialect { type_checks: false, ..Dialect::DEFAULT },
            heading if heading.is_empty() || heading.starts_with("module ") => Dialect::DEFAULT,
            name => name.parse().unwrap(),
        };
        let globals = if dialect.buck { host::with_assertions(Globals::buck()) } else { host::globals() };
        let program = mode.compile(dialect, self.file, text.as_bytes(), &globals)?;
        mode.thread().set_loader(modules.clone()).run(&program)
    }

    /// Says what is wrong with it.
    fn check(&self, mode: Mode, modules: &mut HashMap<String, Module>) -> Vec<String> {
        let module = match self.run(mode, None, modules) {
            Ok(module) => module,
            Err(error) => return vec![format!("{error:?}")],
        };
        modules.extend(self.heading.strip_prefix("module ").map(|name| (name.to_owned(), module)));
        let marks = self.lines.iter().enumerate().filter_map(|(index, line)| Some((index, line.split_once("###")?.1)));
        let complaint = |(index, want): (usize, &str)| {
            let (line, error) = (self.offset + index + 1, self.run(mode, Some(index), modules).err());
            let is_right = error.as_ref().is_some_and(|error| {
                let mut places = error.backtrace().iter().map(|site| site.location()).chain([error.location()]);
                error.kind() != ErrorKind::Panic
                    && error.message().contains(want.trim())
                    && places.any(|place| place.is_some_and(|place| place.line as usize == line))
            });
            (!is_right).then(|| format!("{}:{line}: want{want}, got {:?}", self.file, error.map(|it| it.to_string())))
        };
        marks.filter_map(complaint).collect()
    }
}

fn check_file(file: &str, text: &str, mode: Mode) -> Vec<String> {
    let (lines, mut modules, mut offset) = (text.lines().collect::<Vec<_>>(), HashMap::new(), 0usize);
    let cases = lines.split(|line| line.starts_with("---")).map(|own| {
        let heading = offset.checked_sub(1).map_or("", |above| lines[above][3..].trim());
        let case = Case { file, heading, offset, lines: own };
        offset += own.len() + 1;
        case
    });
    cases.flat_map(|case| case.check(mode, &mut modules)).collect()
}

fn check_files(mode: Mode) {
    let (mut complaints, mut files) = (Vec::new(), 0);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language/cases")).unwrap() {
        let entry = entry.unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        complaints.extend(check_file(entry.file_name().to_str().unwrap(), &text, mode));
        files += 1;
    }
    assert!(files > 0 && complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn pass_normally() {
    check_files(Mode::Normal);
}

#[test]
fn pass_unoptimised() {
    check_files(Mode::Unoptimised);
}

#[test]
fn pass_with_the_collector_stressed() {
    check_files(Mode::Stressed);
}

#[test]
fn pass_with_counters_and_stops() {
    check_files(Mode::Probed);
}

#[test]
fn a_wrong_case_is_reported() {
    for text in ["eq(1, 1.0)", "yes(False)", "no(True)", "fails(list, '')", "1 ### zero", "1 // 0 ### other"] {
        assert_eq!(check_file("wrong.star", text, Mode::Normal).len(), 1, "{text}");
    }
    assert_eq!(check_file("wrong.star", "x = 1\nx = 0 ### zero\n1 // x", Mode::Normal).len(), 1);
}

#[test]
fn each_dialect_has_its_own_rules_for_the_bytes_of_a_file() {
    let run = |dialect, text: &[u8]| {
        let program = Mode::Normal.compile(dialect, "bytes.star", text, &host::globals());
        program.and_then(|program| Mode::Normal.thread().run(&program)).err().map(|error| error.message().to_owned())
    };
    for dialect in [Dialect::DEFAULT, Dialect::STRICT, Dialect::BAZEL] {
        assert_eq!(run(dialect, b"\xef\xbb\xbfx = '''a\r\nb''' \\\r\n + r'''\r\n'''\r\neq(x, 'a\\nb\\n')"), None);
        let tabs = run(dialect, b"def f():\n\tpass\n");
        assert_eq!(tabs.is_some_and(|message| message.contains("tabs")), dialect != Dialect::DEFAULT);
        let latin = run(dialect, b"eq(len('\xe9'), 1)");
        assert_eq!(latin.is_some_and(|message| message.contains("UTF-8")), dialect != Dialect::BAZEL);
    }
    assert!(run(Dialect::DEFAULT, b"if 1:\n\tpass\n        pass\n").unwrap().contains("mixes tabs and spaces"));
}
