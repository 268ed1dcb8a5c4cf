//! Files as people save them, input as they type it, and excerpts of awkward text.

use expect_test::expect;
use larkspur_syntax::{Dialect, Pos, check_syntax, is_incomplete, render};

use crate::{source, tree};

const CLEAN: &str = "# Note\ndef f(a,\n      b):\n    x = 1 + \\\n        2\n\n    return '''a\nb''', r'''c\\\nd''', 'e\\\nf', f'''{a}\n'''\n";

#[test]
fn untidy_files_give_the_same_tree() {
    let clean = tree(CLEAN, Dialect::DEFAULT);
    expect![[r#"
        (def f a b {(= x (1 + 2)) (return (tuple "a\nb" "c\\\nd" "ef" (f-string a "\n")))})
    "#]]
    .assert_eq(&clean);
    let untidy = [
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.trim_end().to_owned(),
        format!("{CLEAN}   \n\t\n  # The end"),
        CLEAN.replace("    ", "\t"),
        CLEAN.replace("\n\n", "  \n \t \n# At the margin\n").replace(" = ", "\t=\t"),
    ];
    for text in untidy {
        assert_eq!(tree(text.as_str(), Dialect::DEFAULT), clean, "{text:?}");
    }
}

#[test]
fn untidy_files_give_the_same_error() {
    for clean in ["x = (1))\n", "x = 1\ny = 2 +\n", "x = 1\n'é界' $\n"] {
        for text in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), clean.trim_end().to_owned()] {
            assert_eq!(tree(text, Dialect::DEFAULT), tree(clean, Dialect::DEFAULT));
        }
    }
}

#[test]
fn other_encodings_are_named() {
    let message = |text: &[u8], dialect| check_syntax(&source(text), dialect).err().map(|error| error.message);
    assert_eq!(message(b"# caf\xe9\n", Dialect::DEFAULT).unwrap(), "the file is not valid UTF-8");
    assert_eq!(message(b"# caf\xe9\n'\xe9'", Dialect::BAZEL), None);
    assert_eq!(message(b"caf\xe9", Dialect::BAZEL).unwrap(), "unexpected byte 0xe9");
    assert_eq!(message(b"load('\xe9', 'x')", Dialect::BAZEL).unwrap(), "a string in `load` must be valid UTF-8");
    assert_eq!(message(b"\xff\xfex\0", Dialect::BAZEL).unwrap(), "the file is encoded as UTF-16");
    assert_eq!(message(b"# a\rx = 1\r", Dialect::DEFAULT).unwrap(), "the file's lines end in a carriage return alone");
    assert_eq!(message(b"# a\0b\n", Dialect::DEFAULT), None);
    assert_eq!(message(b"x = \0", Dialect::DEFAULT).unwrap(), "unexpected character '\\0' (U+0000)");
}

#[test]
fn a_repl_knows_when_to_read_on() {
    let more = [
        "f(1,",
        "[\n",
        "x = {1:",
        "'''a",
        "x = 1 + \\",
        "'a\\",
        "if x:",
        "if x: pass",
        "def f():\n  pass",
        "def f():\n  if x:",
    ];
    let done = [
        "",
        "x",
        "x +",
        "'a",
        "f(1]",
        "f'{x'",
        "if x",
        "if x:\n",
        "def f():\n  pass\n",
        "def f():\n  pass\nf()",
        "f(1 2",
    ];
    for (inputs, expected) in [(&more[..], true), (&done[..], false)] {
        for input in inputs {
            assert_eq!(is_incomplete(&source(*input), Dialect::DEFAULT), expected, "{input:?}");
        }
    }
}

#[test]
fn columns_count_characters() {
    let line = "aé界😀".repeat(1000);
    let file = source(format!("\u{feff}é\r\n{line}\n"));
    assert_eq!(file.line_column(Pos(0)), (1, 1));
    assert_eq!(file.line_column(Pos(5)), (1, 2));
    for (column, (offset, _)) in (1..).zip(line.char_indices()) {
        assert_eq!(file.line_column(Pos(7 + offset as u32)), (2, column));
    }
    assert_eq!(file.line_column(Pos(u32::MAX)), (3, 1));
    assert_eq!([0, 1, 3, 4].map(|line| file.line_text(line)), [&b""[..], "é".as_bytes(), b"", b""]);
}

#[test]
fn an_excerpt_of_a_huge_line_is_short() {
    let file = source(format!("{}here{}", "界, ".repeat(1_000_000), ", 2".repeat(2_000_000)));
    expect![[r#"
        error: too long
         --> test.star:1:3000001
          |
          |
        1 | ...界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, 界, here, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2...
          |                                                                                    ^^^^
          = help: shorten it"#]].assert_eq(&render(&file, Pos(5_000_000), "too long", Some("shorten it"), false));
}

#[test]
fn an_excerpt_is_safe_at_any_position() {
    let file = source(&b"\xef\xbb\xbf\tx\x1b[31m = '\xff\xe7\x95' \xe2\x80\xae \0\r\n\n"[..]);
    for pos in 0..file.text().len() as u32 + 2 {
        let shown = render(&file, Pos(pos), "bad \x1b[0m", None, false);
        assert!(!shown.contains(['\x1b', '\0', '\r', '\u{202e}']), "{shown:?}");
        let (line, column) = file.line_column(Pos(pos));
        assert!(shown.contains(&format!("test.star:{line}:{column}\n")), "{pos}: {shown}");
    }
    assert!(render(&file, Pos(4), "bad", None, true).contains('\x1b'));
}

#[test]
fn every_prefix_of_a_file_parses_or_gives_an_error_inside_it() {
    let text = include_bytes!("../cases/trees.star");
    for case in bstr::ByteSlice::split_str(&text[..], "\n---") {
        for end in 0..case.len() {
            let file = source(&case[bstr::ByteSlice::find_byte(case, b'\n').unwrap().min(end)..end]);
            if let Err(error) = check_syntax(&file, Dialect { raw_bytes: true, ..Dialect::DEFAULT }) {
                assert!(error.pos.0 as usize <= file.text().len(), "{}", error.render(&file, false));
            }
        }
    }
}

#[test]
fn lines_are_found_however_long_or_short_they_are() {
    let lines: Vec<_> = (0..900).map(|line| "é".repeat(line * line % 701 * (line % 3))).collect();
    let (file, mut offset) = (source(lines.join("\n")), 0);
    for (number, line) in (1..).zip(&lines) {
        assert_eq!(file.line_text(number), line.as_bytes());
        assert_eq!(file.line_column(Pos(offset)), (number, 1));
        offset += line.len() as u32 + 1;
        assert_eq!(file.line_column(Pos(offset - 1)), (number, line.len() as u32 / 2 + 1));
    }
}

#[test]
fn a_file_over_the_stated_size_is_refused() {
    let error = check_syntax(&source(vec![0; larkspur_syntax::MAX_SOURCE_BYTES + 1]), Dialect::DEFAULT).unwrap_err();
    assert_eq!(error.message, "the file is larger than 256 MiB");
}
