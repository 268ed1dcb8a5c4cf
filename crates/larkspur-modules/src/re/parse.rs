//! Reads Python's syntax for patterns into a tree.
//!
//! The parser of `regex-syntax` is not used, because its dialect differs silently: in `[a&&b]`, `[[:alpha:]]`, `a{,2}`,
//! `\<` and `(?x)[ ]`, among others.

use std::sync::Arc;

use foldhash::HashMap;
use larkspur::{Context, Error, Result};

use super::class::{Class, ClassSyntax};
use super::flags::Flags;
use crate::text::{TextKind, quote};

const MAX_TEXT: usize = 1 << 20;
const MAX_DEPTH: usize = 100;

/// The most bytes that a compiled pattern may take.
const MAX_MEMORY: usize = 32 << 20;

/// The `max` of a repeat that has none.
pub(super) const UNBOUNDED: u32 = u32::MAX;

pub(super) enum Node {
    Char(char),
    Class(Arc<Class>),
    Assert(Assertion),
    /// A group that captures, with its number.
    Group(u32, Box<Node>),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Repeat(Box<Node>, Repeat),
}

#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub(super) min: u32,
    pub(super) max: u32,
    pub(super) greedy: bool,
}

/// A test of a position, which consumes nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Assertion {
    Start,
    LineStart,
    End,
    /// `$` without `MULTILINE`, which also matches before a line end that ends the text.
    LastLineEnd,
    LineEnd,
    WordBoundary {
        wanted: bool,
        ascii: bool,
    },
}

pub(super) struct Tree {
    pub(super) root: Node,
    /// The number of groups, with the whole match as group 0.
    pub(super) groups: u32,
    pub(super) names: HashMap<Box<str>, u32>,
    /// The flags that were given, with those that the pattern starts with.
    pub(super) flags: Flags,
    pub(super) size: Size,
    /// How deeply groups nest.
    pub(super) depth: usize,
}

/// The bytes that a pattern takes so far, as it is parsed and compiled.
#[derive(Clone, Copy)]
pub(super) struct Size(pub(super) usize);

impl Size {
    /// Counts `bytes` more, and stops the work if that is too much, or if the thread's limits say so.
    ///
    /// It takes no steps, since a script's count of those must not depend on what is in the cache.
    pub(super) fn grow(&mut self, cx: Context<'_>, bytes: usize) -> Result<()> {
        const BYTES_PER_CHECK: usize = 32 << 10;
        let checks = self.0 / BYTES_PER_CHECK;
        self.0 += bytes;
        if self.0 > MAX_MEMORY {
            return Err(Error::new(format!(
                "the pattern is too large: it would compile to over {} MiB",
                MAX_MEMORY >> 20
            )));
        }
        if self.0 / BYTES_PER_CHECK > checks {
            cx.check_memory(self.0)?;
            cx.budget().check_interrupted()?;
            cx.limits().check_interrupted()?;
        }
        Ok(())
    }
}

pub(super) fn parse(cx: Context<'_>, source: &[u8], kind: TextKind, flags: Flags) -> Result<Tree> {
    if source.len() > MAX_TEXT {
        return Err(Error::new(format!("the pattern is too large: its text is over {} MiB", MAX_TEXT >> 20)));
    }
    let latin_1: String;
    let text = match kind {
        TextKind::String => str::from_utf8(source).map_err(|_| Error::new("the pattern is not valid UTF-8"))?,
        TextKind::Bytes => {
            latin_1 = source.iter().map(|&byte| char::from(byte)).collect();
            &latin_1
        }
    };
    let tree =
        Tree { root: Node::Sequence(Vec::new()), groups: 1, names: HashMap::default(), flags, size: Size(0), depth: 0 };
    let mut parser = Parser { cx, text, pos: 0, kind, flags, depth: 0, classes: HashMap::default(), tree };
    parser.tree.size.grow(cx, source.len())?;
    parser.tree.root = parser.alternatives()?;
    match (parser.tree.flags.has(Flags::UNICODE), parser.tree.flags.has(Flags::ASCII), kind) {
        _ if parser.pos < text.len() => return Err(parser.error(parser.pos, "unbalanced parenthesis")),
        (true, _, TextKind::Bytes) => return Err(Error::new("cannot use the UNICODE flag with a pattern of bytes")),
        (true, true, _) => return Err(Error::new("the ASCII and UNICODE flags are incompatible")),
        (_, false, TextKind::String) => parser.tree.flags = parser.tree.flags.with(Flags::UNICODE),
        _ => {}
    }
    Ok(parser.tree)
}

struct Parser<'a, 't> {
    cx: Context<'a>,
    text: &'t str,
    pos: usize,
    kind: TextKind,
    /// The flags that apply here.
    flags: Flags,
    depth: usize,
    /// Each class is made once, however often the pattern has it.
    classes: HashMap<ClassSyntax, Arc<Class>>,
    tree: Tree,
}

/// What an escape or a character stands for, when that is the same inside a class and outside.
enum Member {
    Code(u32),
    Category(char),
}

impl<'t> Parser<'_, 't> {
    fn error(&self, pos: usize, message: impl std::fmt::Display) -> Error {
        Error::new(format!("{message} at position {pos} of {}", quote(self.text)))
    }

    fn needs_backtracking(&self, pos: usize, feature: &str) -> Error {
        self.error(pos, format_args!("{feature} is not supported")).with_help("it cannot be matched in linear time")
    }

    fn rest(&self) -> &'t str {
        &self.text[self.pos..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|character| self.pos += character.len_utf8())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.pos += if found { prefix.len() } else { 0 };
        found
    }

    /// Passes up to `most` digits.
    fn digits(&mut self, radix: u32, most: usize) -> &'t str {
        let rest = self.rest();
        let len = rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        self.pos += len;
        &rest[..len]
    }

    /// Passes `end`, and gives the text before it.
    fn until(&mut self, end: char) -> Option<&'t str> {
        self.rest().split_once(end).map(|(before, _)| before).inspect(|before| self.pos += before.len() + 1)
    }

    /// Passes a comment, and says whether `end` ended it. As in Python, a backslash hides the next character even here.
    fn comment(&mut self, end: char) -> Result<bool> {
        loop {
            match self.next() {
                Some('\\') if self.next().is_none() => {
                    return Err(self.error(self.pos - 1, "bad escape (end of pattern)"));
                }
                Some(character) if character != end => {}
                last => return Ok(last.is_some()),
            }
        }
    }

    fn is_ascii(&self) -> bool {
        self.flags.has(Flags::ASCII) || self.kind == TextKind::Bytes
    }

    fn alternatives(&mut self) -> Result<Node> {
        let mut branches = vec![self.sequence(self.depth == 0)?];
        while self.eat("|") {
            branches.push(self.sequence(false)?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Alternatives(branches) })
    }

    fn sequence(&mut self, starts_pattern: bool) -> Result<Node> {
        const NOTHING: Option<&str> = Some("nothing to repeat");
        // Why a repeat cannot come next, if it cannot.
        let (mut items, mut unrepeatable) = (Vec::new(), NOTHING);
        self.tree.size.grow(self.cx, size_of::<Node>())?;
        while !self.rest().starts_with(['|', ')']) {
            let start = self.pos;
            if let Some(repeat) = self.repeat()? {
                if let Some(why) = unrepeatable.replace("multiple repeat") {
                    return Err(self.error(start, why));
                }
                let body = items.pop().expect("there is something to repeat");
                items.push(Node::Repeat(Box::new(body), repeat));
                continue;
            }
            let Some(character) = self.next() else { break };
            let Some(item) = self.item(character, start, starts_pattern && items.is_empty())? else { continue };
            unrepeatable = NOTHING.filter(|_| character != '(' && matches!(item, Node::Assert(_)));
            self.tree.size.grow(self.cx, size_of::<Node>())?;
            items.push(item);
        }
        Ok(if items.len() == 1 { items.remove(0) } else { Node::Sequence(items) })
    }

    /// Reads `*`, `+`, `?` or `{m,n}`, if one is next. Any other `{` stands for itself.
    fn repeat(&mut self) -> Result<Option<Repeat>> {
        let start = self.pos;
        let bounds = match self.next() {
            Some('*') => Some(("", "")),
            Some('+') => Some(("1", "")),
            Some('?') => Some(("", "1")),
            Some('{') if !self.eat("}") => {
                let min = self.digits(10, usize::MAX);
                let max = if self.eat(",") { self.digits(10, usize::MAX) } else { min };
                self.eat("}").then_some((min, max))
            }
            _ => None,
        };
        let Some((min, max)) = bounds else {
            self.pos = start;
            return Ok(None);
        };
        let number = |digits: &str, default| match digits.parse() {
            _ if digits.is_empty() => Ok(default),
            Ok(number) if number != UNBOUNDED => Ok(number),
            _ => Err(self.error(start, "the repetition number is too large")),
        };
        let (min, max) = (number(min, 0)?, number(max, UNBOUNDED)?);
        if min > max {
            return Err(self.error(start, "min repeat greater than max repeat"));
        }
        if self.eat("+") {
            return Err(self.needs_backtracking(start, "a possessive repeat"));
        }
        Ok(Some(Repeat { min, max, greedy: !self.eat("?") }))
    }

    /// Reads the rest of what `first` starts. A comment, or flags for the whole pattern, give no node.
    fn item(&mut self, first: char, start: usize, starts_pattern: bool) -> Result<Option<Node>> {
        let (is_verbose, is_multiline) = (self.flags.has(Flags::VERBOSE), self.flags.has(Flags::MULTILINE));
        let word_boundary = |wanted, ascii| Node::Assert(Assertion::WordBoundary { wanted, ascii });
        Ok(Some(match first {
            '\t'..='\r' | ' ' if is_verbose => return Ok(None),
            '#' if is_verbose => return self.comment('\n').map(|_| None),
            '(' => return self.parenthesis(start, starts_pattern),
            '[' => self.bracket(start)?,
            '.' => {
                let ranges = if self.flags.has(Flags::DOT_ALL) { vec![] } else { vec![(0x0a, 0x0a)] };
                self.class(ClassSyntax { ranges, negated: true, ..ClassSyntax::default() })?
            }
            '^' => Node::Assert(if is_multiline { Assertion::LineStart } else { Assertion::Start }),
            '$' => Node::Assert(if is_multiline { Assertion::LineEnd } else { Assertion::LastLineEnd }),
            '\\' if self.eat("A") => Node::Assert(Assertion::Start),
            '\\' if self.eat("Z") => Node::Assert(Assertion::End),
            '\\' if self.eat("b") => word_boundary(true, self.is_ascii()),
            '\\' if self.eat("B") => word_boundary(false, self.is_ascii()),
            '\\' if is_group_number(self.rest().as_bytes()) => {
                return Err(self.needs_backtracking(start, "a backreference"));
            }
            _ => match self.member(first, start)? {
                Member::Code(code) => self.literal(code)?,
                Member::Category(letter) => {
                    self.class(ClassSyntax { categories: vec![letter], ..ClassSyntax::default() })?
                }
            },
        }))
    }

    fn literal(&mut self, code: u32) -> Result<Node> {
        let may_have_cases = |it: &char| self.flags.has(Flags::IGNORE_CASE) && (it.is_alphabetic() || !it.is_ascii());
        // The repeat of a class has quicker instructions than that of a character.
        let is_repeated = self.rest().starts_with(['*', '+', '{']);
        match char::from_u32(code).filter(|character| !may_have_cases(character) && !is_repeated) {
            Some(character) => Ok(Node::Char(character)),
            None => self.class(ClassSyntax { ranges: vec![(code, code)], ..ClassSyntax::default() }),
        }
    }

    /// The node for a class, under the flags that apply here.
    fn class(&mut self, syntax: ClassSyntax) -> Result<Node> {
        let syntax = ClassSyntax { ignore_case: self.flags.has(Flags::IGNORE_CASE), ascii: self.is_ascii(), ..syntax };
        if let Some(known) = self.classes.get(&syntax) {
            return Ok(Node::Class(known.clone()));
        }
        // Finding the other cases looks at each character of a range. That time is bounded by counting it as size.
        let folded = syntax.ranges.iter().filter(|_| syntax.ignore_case).map(|(first, last)| (last - first) as usize);
        self.tree.size.grow(self.cx, folded.sum::<usize>() / 2)?;
        let class = Arc::new(Class::new(&syntax, self.kind));
        self.tree.size.grow(self.cx, class.memory())?;
        self.classes.insert(syntax, class.clone());
        Ok(Node::Class(class))
    }

    /// Reads a class after its `[`.
    fn bracket(&mut self, open: usize) -> Result<Node> {
        let mut syntax = ClassSyntax { negated: self.eat("^"), ..ClassSyntax::default() };
        let first = self.pos;
        while self.pos == first || !self.eat("]") {
            let start = self.pos;
            let low = self.member_of_bracket(open)?;
            let high = (!self.rest().starts_with("-]") && self.eat("-")).then(|| self.member_of_bracket(open));
            match (low, high.transpose()?) {
                (Member::Category(letter), None) if syntax.categories.contains(&letter) => {}
                (Member::Category(letter), None) => syntax.categories.push(letter),
                (Member::Code(code), None) => syntax.ranges.push((code, code)),
                (Member::Code(low), Some(Member::Code(high))) if low <= high => syntax.ranges.push((low, high)),
                _ => return Err(self.error(start, format_args!("bad character range {}", &self.text[start..self.pos]))),
            }
        }
        self.class(syntax)
    }

    fn member_of_bracket(&mut self, open: usize) -> Result<Member> {
        let start = self.pos;
        let first = self.next().ok_or_else(|| self.error(open, "unterminated character set"))?;
        self.member(first, start)
    }

    /// Reads the rest of the character or escape that `first` starts.
    fn member(&mut self, first: char, start: usize) -> Result<Member> {
        if first != '\\' {
            return Ok(Member::Code(first.into()));
        }
        let octal = self.digits(8, 3);
        let code = if !octal.is_empty() {
            u32::from_str_radix(octal, 8).ok().filter(|&code| code <= 0xff)
        } else {
            match self.next().ok_or_else(|| self.error(start, "bad escape (end of pattern)"))? {
                letter @ ('d' | 'D' | 's' | 'S' | 'w' | 'W') => return Ok(Member::Category(letter)),
                'x' => self.hexadecimal(2),
                'u' if self.kind == TextKind::String => self.hexadecimal(4),
                'U' if self.kind == TextKind::String => self.hexadecimal(8),
                'N' => return Err(self.error(start, "a character's name, \\N{...}, is not supported")),
                other if other.is_ascii_alphanumeric() => control_character(other as u8).map(u32::from),
                other => Some(other.into()),
            }
        };
        code.map(Member::Code)
            .ok_or_else(|| self.error(start, format_args!("bad escape {}", &self.text[start..self.pos])))
    }

    fn hexadecimal(&mut self, len: usize) -> Option<u32> {
        let digits = self.digits(16, len);
        u32::from_str_radix(digits, 16).ok().filter(|&code| digits.len() == len && code <= char::MAX.into())
    }

    /// Reads what follows a `(`.
    fn parenthesis(&mut self, open: usize, starts_pattern: bool) -> Result<Option<Node>> {
        const REFUSED: [(&str, &str); 7] = [
            ("?=", "lookahead"),
            ("?!", "negative lookahead"),
            ("?<=", "lookbehind"),
            ("?<!", "negative lookbehind"),
            ("?P=", "a backreference"),
            ("?(", "a conditional group"),
            ("?>", "an atomic group"),
        ];
        if let Some((_, feature)) = REFUSED.iter().find(|(prefix, _)| self.rest().starts_with(prefix)) {
            return Err(self.needs_backtracking(open, feature));
        }
        if self.eat("?#") {
            return self
                .comment(')')?
                .then_some(None)
                .ok_or_else(|| self.error(open, "missing ), unterminated comment"));
        }
        let number = self.tree.groups;
        if self.eat("?P<") {
            self.group_name(number)?;
        } else if self.eat("?") {
            return self.flag_group(open, starts_pattern);
        }
        self.tree.groups += 1;
        Ok(Some(Node::Group(number, Box::new(self.body(open, self.flags)?))))
    }

    fn group_name(&mut self, number: u32) -> Result<()> {
        let start = self.pos;
        let name = self.until('>').ok_or_else(|| self.error(start, "missing >, unterminated name"))?;
        let is_name =
            name.starts_with(|it: char| !it.is_numeric()) && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        if !is_name {
            return Err(self.error(start, format_args!("bad group name {}", quote(name))));
        }
        match self.tree.names.insert(name.into(), number) {
            Some(_) => Err(self.error(start, format_args!("redefinition of group name {}", quote(name)))),
            None => self.tree.size.grow(self.cx, name.len() + 2 * size_of::<(Box<str>, u32)>()),
        }
    }

    /// Reads the rest of `(?i)`, `(?i-s:...)` or `(?:...)`, after the `?`.
    fn flag_group(&mut self, open: usize, starts_pattern: bool) -> Result<Option<Node>> {
        let alphabets = Flags::ASCII.with(Flags::UNICODE);
        let added = self.flag_letters();
        if added != Flags::NONE && self.eat(")") {
            if !starts_pattern {
                return Err(self.error(open, "global flags not at the start of the expression"));
            }
            (self.flags, self.tree.flags) = (self.flags.with(added), self.tree.flags.with(added));
            return Ok(None);
        }
        let removed = self.eat("-").then(|| self.flag_letters());
        if removed == Some(Flags::NONE) || !self.eat(":") {
            let error = self.error(open, "unknown extension or flag");
            return Err(if self.eat("<") {
                error.with_help("a named group is written `(?P<name>...)`")
            } else {
                error
            });
        }
        let removed = removed.unwrap_or(Flags::NONE);
        let is_unicode_impossible = added.has(Flags::ASCII) || self.kind == TextKind::Bytes;
        if removed.has(added.with(alphabets)) || (added.has(Flags::UNICODE) && is_unicode_impossible) {
            return Err(self.error(open, "bad inline flags"));
        }
        let outer = if added.has(alphabets) { self.flags.without(alphabets) } else { self.flags };
        self.body(open, outer.with(added).without(removed)).map(Some)
    }

    fn flag_letters(&mut self) -> Flags {
        let letters = self.rest().chars().map_while(Flags::of_letter);
        letters.inspect(|_| self.pos += 1).fold(Flags::NONE, Flags::with)
    }

    /// Reads the inside of a group under `flags`, and passes its `)`.
    fn body(&mut self, open: usize, flags: Flags) -> Result<Node> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(open, format_args!("groups are nested more than {MAX_DEPTH} levels deep")));
        }
        let outer = std::mem::replace(&mut self.flags, flags);
        self.depth += 1;
        self.tree.depth = self.tree.depth.max(self.depth);
        let body = self.cx.nested(|| self.alternatives())?;
        (self.flags, self.depth) = (outer, self.depth - 1);
        if self.eat(")") { Ok(body) } else { Err(self.error(open, "missing ), unterminated subpattern")) }
    }
}

/// Whether the text after a backslash is the number of a group, and not an octal escape.
pub(super) fn is_group_number(text: &[u8]) -> bool {
    matches!(text, [b'1'..=b'9', ..]) && !matches!(text, [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..])
}

/// What an escape such as `\n` stands for.
pub(super) fn control_character(letter: u8) -> Option<u8> {
    // These are the letters of the codes 7 to 13.
    b"abtnvfr".iter().position(|&known| known == letter).map(|index| 7 + index as u8)
}
