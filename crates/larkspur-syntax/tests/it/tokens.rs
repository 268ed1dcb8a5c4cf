//! Tokens of every length and at every distance from the end of the file, since the lexer reads many bytes at once.

use std::collections::HashMap;

use larkspur_syntax::ast::{Expr, Stmt};
use larkspur_syntax::{Bump, Dialect, check_syntax, parse};

use crate::{source, tree};

#[test]
fn a_name_ends_at_the_first_byte_that_is_not_in_names() {
    for len in [1, 7, 8, 15, 16, 31, 32, 33, 64] {
        for padding in [0, 40] {
            for byte in 0..=u8::MAX {
                let file = source([&b"n".repeat(len)[..], &[byte], &b" ".repeat(padding)].concat());
                let arena = Bump::new();
                let name_len = parse(&file, &arena, Dialect::BAZEL).ok().and_then(|module| match module.body {
                    [Stmt::Expr(Expr::Name(name))] => Some(module.symbols.bytes(name.symbol).len()),
                    _ => None,
                });
                let expected = match byte {
                    b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => Some(len + 1),
                    b' ' | b'\t' | b'\r' | b'\n' | b'#' | b';' => Some(len),
                    _ => None,
                };
                assert_eq!(name_len, expected, "{len} letters, {byte:#x}, {padding} spaces");
            }
        }
    }
}

#[test]
fn only_a_whole_word_is_a_keyword() {
    for name in ["continued", "continue_", "nonlocals", "iff", "i", "ifé"] {
        assert_eq!(tree(name, Dialect::DEFAULT), format!("{name}\n"));
    }
}

#[test]
fn texts_have_one_symbol_if_and_only_if_they_are_equal() {
    let endings = ["a", "b", "\0", "é"];
    let texts = Vec::from_iter((0..70).flat_map(|len| endings.map(|ending| "a".repeat(len) + ending)));
    // Each is read as it stands, and through the rule for escapes.
    let file = source(String::from_iter(texts.iter().map(|text| format!("'{text}'\n\"\\\n{text}\"\n"))));
    let arena = Bump::new();
    let mut module = parse(&file, &arena, Dialect::DEFAULT).unwrap();
    let mut symbols = HashMap::new();
    for (text, pair) in texts.iter().zip(module.body.chunks(2)) {
        let &[Stmt::Expr(Expr::String(_, plain)), Stmt::Expr(Expr::String(_, escaped))] = pair else { panic!() };
        assert_eq!((plain, module.symbols.bytes(plain)), (escaped, text.as_bytes()));
        symbols.insert(text.clone(), plain);
    }
    // Far more than the table was made for.
    for number in 0..20_000 {
        let text = arena.alloc_str(&format!("{number:0width$}", width = number % 30));
        symbols.insert(text.to_owned(), module.symbols.intern(text.as_bytes()));
    }
    for (text, &symbol) in &symbols {
        assert_eq!(module.symbols.intern(arena.alloc_str(text).as_bytes()), symbol, "{text:?}");
    }
    assert_eq!(module.symbols.count(), symbols.len());
}

#[test]
fn a_string_of_any_length_must_close_on_its_line() {
    for len in 0..70 {
        for after in ["", "\n'"] {
            let error = check_syntax(&source(format!("'{}{after}", "a".repeat(len))), Dialect::DEFAULT).unwrap_err();
            assert_eq!(error.message, "this string is never closed");
        }
    }
}

#[test]
fn any_amount_of_blank_text_may_part_two_tokens() {
    let blank = " \t# Note\r\n  \\\n".repeat(100_000);
    assert_eq!(tree(format!("f({blank}x{blank})"), Dialect::DEFAULT), tree("f(x)", Dialect::DEFAULT));
}
