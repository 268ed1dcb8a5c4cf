//! Python's regular expressions, in guaranteed linear time.
//!
//! The syntax and the results are those of Python 3.11. A `pattern` is a string, bytes, or the result of `re.compile`,
//! and the `string` must have the same type as its text. Patterns match whole characters, and positions count bytes,
//! as all of Starlark's indices do. So `m.string[m.start():m.end()]` is `m[0]`.
//!
//! A search takes time in proportion to the string's length times the pattern's size, and so does finding all matches.
//! These have no such bound, and are refused by name: backreferences, lookahead, lookbehind, conditional groups, atomic
//! groups and possessive repeats. `\N{...}` and the `LOCALE` flag are refused too. A pattern may have 1 MiB of text and
//! 100 levels of groups, and may compile to 32 MiB. Recent patterns are cached, but one that compiles to over 64 KiB
//! counts steps for its size each time that it is given as text. Patterns and matches can be frozen, and shared between
//! threads.
//!
//! | Flag | In a pattern | Effect |
//! |---|---|---|
//! | `re.I`, `re.IGNORECASE` | `(?i)` | letters match in either case |
//! | `re.M`, `re.MULTILINE` | `(?m)` | `^` and `$` match at every line |
//! | `re.S`, `re.DOTALL` | `(?s)` | `.` matches a line end too |
//! | `re.X`, `re.VERBOSE` | `(?x)` | white space and `#` comments in the pattern are ignored |
//! | `re.A`, `re.ASCII` | `(?a)` | `\w`, `\d`, `\s`, `\b` and case know only ASCII, as they always do for bytes |
//! | `re.U`, `re.UNICODE`, `re.NOFLAG` | `(?u)` | nothing |
//!
//! | Type | Attributes |
//! |---|---|
//! | `re.Pattern` | `pattern`, `flags`, `groups`, `groupindex` |
//! | `re.Match` | `string`, `re`, `pos`, `endpos`, `lastindex`, `lastgroup`. `m[g]` is `m.group(g)` |

// A pattern goes from `parse` to a tree, from `compile` to a program, and from `regex` into the cache. `search` looks
// for the places to try, with help from `scan`, and `backtrack` runs the program at each of them.
mod backtrack;
mod class;
mod compile;
mod flags;
mod matched;
mod operations;
mod parse;
mod pattern;
mod regex;
mod scan;
mod search;
mod starts;
mod template;

use larkspur::{Context, Host, HostType, Ignored, Result, Value};

use self::backtrack::Anchor;
use self::flags::Flags;
use self::operations::Job;
use self::pattern::Compiled;
use crate::macros::{documented_methods, module_basics};
use crate::text::{Output, Text};

/// The `re` module.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReModule;

impl HostType for ReModule {
    module_basics!("re", functions);

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        let flag = Flags::NAMED.iter().find(|(names, _)| names.contains(&name));
        flag.map(|(_, flag)| cx.alloc(flag.0)).transpose()
    }

    fn attr_names(&self) -> Vec<&str> {
        Flags::NAMED.iter().flat_map(|(names, _)| names.iter().copied()).collect()
    }
}

documented_methods! { fn functions() for "re";
    /// `re.compile(pattern, flags = 0)`
    /// A pattern object. Flags are joined with `|`.
    fn compile(cx, _module: Ignored, pattern: Value, flags: Flags = Flags::NONE) {
        Compiled::of(cx, pattern, flags)?.into_pattern(cx)
    }

    /// `re.search(pattern, string, flags = 0)`
    /// The first match anywhere in the string, or `None`.
    fn search(cx, _module: Ignored, pattern: Value, string: Text, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.first(Anchor::None)
    }

    /// `re.match(pattern, string, flags = 0)`
    /// The match at the start of the string, or `None`.
    fn match(cx, _module: Ignored, pattern: Value, string: Text, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.first(Anchor::Start)
    }

    /// `re.fullmatch(pattern, string, flags = 0)`
    /// The match of the whole string, or `None`.
    fn fullmatch(cx, _module: Ignored, pattern: Value, string: Text, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.first(Anchor::Both)
    }

    /// `re.findall(pattern, string, flags = 0)`
    /// A list with the text of each match. With one group it has that group's text, and with more a tuple of them.
    fn findall(cx, _module: Ignored, pattern: Value, string: Text, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.find_texts()
    }

    /// `re.finditer(pattern, string, flags = 0)`
    /// A list with a match object for each match.
    fn finditer(cx, _module: Ignored, pattern: Value, string: Text, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.find_matches()
    }

    /// `re.split(pattern, string, maxsplit = 0, flags = 0)`
    /// A list of the pieces between matches, and of the groups of each match. A `maxsplit` of 0 means no limit.
    fn split(cx, _module: Ignored, pattern: Value, string: Text, maxsplit: i64 = 0, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.split(maxsplit)
    }

    /// `re.sub(pattern, repl, string, count = 0, flags = 0)`
    /// The string with its matches replaced, or only the first `count` of them. `repl` is a function of a match object,
    /// or a template in which `\1`, `\g<1>` and `\g<name>` stand for groups.
    fn sub(cx, _module: Ignored, pattern: Value, repl: Value, string: Text, count: i64 = 0, flags: Flags = Flags::NONE) {
        Ok(Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.replace(repl, count)?.0)
    }

    /// `re.subn(pattern, repl, string, count = 0, flags = 0)`
    /// A tuple of the result of `re.sub`, and the number of replacements.
    fn subn(cx, _module: Ignored, pattern: Value, repl: Value, string: Text, count: i64 = 0, flags: Flags = Flags::NONE) {
        Job::new(cx, &Compiled::of(cx, pattern, flags)?, string)?.replace(repl, count)
    }

    /// `re.escape(pattern)`
    /// The text with a backslash before each character that could have a meaning in a pattern.
    fn escape(cx, _module: Ignored, pattern: Text) {
        escape(cx, pattern)
    }
}

fn escape<'a>(cx: Context<'a>, text: Text<'a>) -> Result<Value<'a>> {
    let is_special = |byte: &u8| matches!(byte, b'\t'..=b'\r' | b' ' | b'#' | b'$' | b'&' | b'('..=b'+' | b'-' | b'.' | b'?' | b'['..=b'^' | b'{'..=b'~');
    let mut output = Output::new(cx);
    for piece in text.bytes.split_inclusive(is_special) {
        cx.charge(1)?;
        match piece {
            [plain @ .., last] if is_special(last) => output.push(plain).and_then(|()| output.push([b'\\', *last]))?,
            _ => output.push(piece)?,
        }
    }
    output.finish(text.kind)
}
