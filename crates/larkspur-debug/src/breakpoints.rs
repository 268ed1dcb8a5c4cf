//! Breakpoints: where each takes effect, and what its condition, hit count and log message mean.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use larkspur::hooks::Outline;
use larkspur::{Dialect, Program, Source};
use serde_json::json;

use crate::Json;
use crate::request::{Answer, optional, required};
use crate::sources::FileId;

/// A file's dialect is not known until the host compiles it, so it is parsed in one that accepts them all.
const ANY_DIALECT: Dialect = Dialect { raw_bytes: true, ..Dialect::DEFAULT };

/// The breakpoints of one file, by the line at which they take effect.
pub(crate) type ByLine = HashMap<u32, Vec<Arc<Breakpoint>>>;

#[derive(Default)]
pub(crate) struct Breakpoints {
    files: HashMap<FileId, Arc<ByLine>>,
    last_id: u64,
}

pub(crate) struct Breakpoint {
    pub(crate) id: u64,
    pub(crate) rules: Rules,
    /// How often it has been reached with its condition true.
    hits: AtomicU64,
}

#[derive(PartialEq)]
pub(crate) struct Rules {
    pub(crate) condition: Option<String>,
    hits: Option<HitCondition>,
    /// What to log, in place of stopping.
    pub(crate) message: Option<Vec<Piece>>,
}

/// A part of a log message.
#[derive(PartialEq)]
pub(crate) enum Piece {
    Text(String),
    Expression(String),
}

/// An operator, and the number that it compares the hits with or divides them by.
#[derive(PartialEq)]
struct HitCondition(&'static str, u64);

impl Breakpoints {
    pub(crate) fn of(&self, source: &Source) -> Option<Arc<ByLine>> {
        if self.files.is_empty() { None } else { self.files.get(&FileId::of(source)).cloned() }
    }

    /// Replaces a file's breakpoints, and says what became of each. One that has not changed keeps its id and its hits.
    /// `line_offset` is what the client's line numbers are short of ours.
    pub(crate) fn set(&mut self, file: FileId, text: Answer<Arc<Source>>, wanted: &[Json], line_offset: u32) -> Json {
        let parse = |source: Arc<Source>| {
            let outline = Program::with_syntax_tree(&source, ANY_DIALECT, Outline::of);
            Ok((outline.map_err(|error| error.to_string())?, source))
        };
        let (parsed, before) = (text.and_then(parse), self.files.remove(&file).unwrap_or_default());
        let mut now = ByLine::new();
        let mut add = |wanted: &Json| -> Answer {
            let line = required::<u32>(wanted, "line")?.saturating_add(line_offset);
            let (outline, source) = parsed.as_ref()?;
            let line = outline.breakpoint_line(source, line).ok_or("there is no code at or after this line")?;
            let rules = Rules::of(wanted)?;
            let here = now.entry(line).or_default();
            let same = before.get(&line).into_iter().chain([&*here]).flatten().find(|other| other.rules == rules);
            let breakpoint = same.cloned().unwrap_or_else(|| {
                self.last_id += 1;
                Arc::new(Breakpoint { id: self.last_id, rules, hits: 0.into() })
            });
            let id = breakpoint.id;
            if here.iter().all(|other| other.id != id) {
                here.push(breakpoint);
            }
            Ok(json!({"id": id, "verified": true, "line": line - line_offset}))
        };
        let refused = |message| json!({"verified": false, "reason": "failed", "message": message});
        let verdicts = wanted.iter().map(|wanted| add(wanted).unwrap_or_else(refused)).collect();
        if !now.is_empty() {
            self.files.insert(file, Arc::new(now));
        }
        verdicts
    }
}

impl Breakpoint {
    /// Counts a hit, and says whether it is one that the user wants.
    pub(crate) fn hit(&self) -> bool {
        let hits = self.hits.fetch_add(1, Relaxed) + 1;
        self.rules.hits.as_ref().is_none_or(|condition| condition.holds(hits))
    }
}

impl Rules {
    fn of(wanted: &Json) -> Answer<Self> {
        let text = |name| optional::<&str>(wanted, name).map(|text| text.filter(|text| !text.trim().is_empty()));
        Ok(Rules {
            condition: text("condition")?.map(checked).transpose()?,
            hits: text("hitCondition")?.map(HitCondition::parse).transpose()?,
            message: text("logMessage")?.map(pieces).transpose()?,
        })
    }
}

impl HitCondition {
    fn parse(text: &str) -> Answer<Self> {
        let mut operators = [">=", "<=", "==", ">", "<", "=", "%", ""].into_iter();
        let parsed =
            operators.find_map(|it| Some(HitCondition(it, text.trim().strip_prefix(it)?.trim().parse().ok()?)));
        let parsed = parsed.filter(|condition| *condition != HitCondition("%", 0));
        parsed.ok_or_else(|| "a hit count must be a number, alone or after one of == > >= < <= %".into())
    }

    fn holds(&self, hits: u64) -> bool {
        match *self {
            HitCondition(">=", number) => hits >= number,
            HitCondition("<=", number) => hits <= number,
            HitCondition(">", number) => hits > number,
            HitCondition("<", number) => hits < number,
            HitCondition("%", number) => hits.is_multiple_of(number),
            HitCondition(_, number) => hits == number,
        }
    }
}

/// An expression, if it parses.
fn checked(expression: &str) -> Answer<String> {
    let source = Arc::new(Source::new("<expression>", expression.trim()));
    let parsed = Program::with_syntax_tree(&source, ANY_DIALECT, |_| expression.to_owned());
    parsed.map_err(|error| format!("`{expression}` is not an expression: {}", error.message()))
}

/// Divides a log message at its `{expression}`s. `{{` and `}}` stand for braces, as in an f-string.
fn pieces(mut rest: &str) -> Answer<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some((text, after)) = rest.split_once('{') {
        pieces.push(Piece::Text(text.replace("}}", "}")));
        let (piece, end) = if after.starts_with('{') {
            (Piece::Text("{".into()), 0)
        } else {
            let end = closing_brace(after).ok_or("the log message has a `{` without a `}`")?;
            (Piece::Expression(checked(&after[..end])?), end)
        };
        pieces.push(piece);
        rest = &after[end + 1..];
    }
    pieces.push(Piece::Text(rest.replace("}}", "}")));
    Ok(pieces)
}

/// The place of the first `}` that is neither in a string nor one of a pair.
fn closing_brace(text: &str) -> Option<usize> {
    let (mut depth, mut quote, mut characters) = (0, None, text.char_indices());
    loop {
        match (quote, characters.next()?) {
            (Some(_), (_, '\\')) => _ = characters.next(),
            (Some(open), (_, character)) if character == open => quote = None,
            (None, (_, character @ ('"' | '\''))) => quote = Some(character),
            (None, (_, '{')) => depth += 1,
            (None, (at, '}')) if depth == 0 => return Some(at),
            (None, (_, '}')) => depth -= 1,
            _ => {}
        }
    }
}
