//! What the module's functions and a pattern's methods both do.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use larkspur::{Context, Error, List, Result, Value};

use super::backtrack::Anchor;
use super::matched::{Match, all_groups, group_text};
use super::pattern::Compiled;
use super::search::Search;
use super::template::Template;
use crate::text::{Output, Text};

/// A pattern, and the part of a string to use it on.
pub(super) struct Job<'a, 'p> {
    cx: Context<'a>,
    pattern: &'p Compiled<'a>,
    string: Text<'a>,
    part: Range<usize>,
}

/// The most matches that a `count` or `maxsplit` allows.
fn most_matches(count: i64) -> usize {
    if count == 0 { usize::MAX } else { count.try_into().unwrap_or(0) }
}

impl<'a, 'p> Job<'a, 'p> {
    pub(super) fn new(cx: Context<'a>, pattern: &'p Compiled<'a>, string: Text<'a>) -> Result<Self> {
        string.require_kind(pattern.regex.program.kind).map_err(|error| error.context("parameter string"))?;
        Ok(Job { cx, pattern, string, part: 0..string.bytes.len() })
    }

    pub(super) fn within(self, start: i64, end: i64) -> Self {
        let clamp = |index: i64| index.clamp(0, self.part.end as i64) as usize;
        Job { part: clamp(start)..clamp(end), ..self }
    }

    /// Calls `take` with the captures of each match, up to `most` of them, and gives their number.
    fn each(&self, anchor: Anchor, most: usize, take: &mut dyn FnMut(&[u32]) -> Result<()>) -> Result<usize> {
        let mut search =
            Search::new(self.cx, &self.pattern.regex, &self.string.bytes[..self.part.end], self.part.start);
        let mut count = 0;
        while count < most
            && let Some(captures) = search.next(anchor)?
        {
            take(captures)?;
            count += 1;
        }
        search.finish().map(|()| count)
    }

    fn match_object(&self, captures: &[u32]) -> Result<Value<'a>> {
        Match::alloc(self.cx, self.pattern, self.string, self.part.clone(), captures)
    }

    /// The first match, or `None`.
    pub(super) fn first(&self, anchor: Anchor) -> Result<Value<'a>> {
        let mut found = Value::NONE;
        self.each(anchor, 1, &mut |captures| self.match_object(captures).map(|object| found = object))?;
        Ok(found)
    }

    /// A list of what `make` gives for each match.
    fn list(&self, make: impl Fn(&[u32]) -> Result<Value<'a>>) -> Result<List<'a>> {
        let list = List::new(self.cx, &[])?;
        self.each(Anchor::None, usize::MAX, &mut |captures| list.push(self.cx, make(captures)?)).map(|_| list)
    }

    pub(super) fn find_matches(&self) -> Result<List<'a>> {
        self.list(|captures| self.match_object(captures))
    }

    pub(super) fn find_texts(&self) -> Result<List<'a>> {
        let empty = self.string.slice(self.cx, 0..0)?;
        self.list(|captures| match self.pattern.regex.program.groups - 1 {
            only @ (0 | 1) => group_text(self.cx, self.string, captures, only, empty),
            _ => all_groups(self.cx, self.string, captures, empty),
        })
    }

    pub(super) fn split(&self, maxsplit: i64) -> Result<List<'a>> {
        let (cx, string) = (self.cx, self.string);
        let (pieces, mut done) = (List::new(cx, &[])?, 0);
        self.each(Anchor::None, most_matches(maxsplit), &mut |captures| {
            pieces.push(cx, string.slice(cx, done..captures[0] as usize)?)?;
            done = captures[1] as usize;
            (1..captures.len() / 2)
                .try_for_each(|group| pieces.push(cx, group_text(cx, string, captures, group, Value::NONE)?))
        })?;
        pieces.push(cx, string.slice(cx, done..string.bytes.len())?).map(|()| pieces)
    }

    /// The string with matches replaced, and how many were.
    pub(super) fn replace(&self, replacement: Value<'a>, count: i64) -> Result<(Value<'a>, usize)> {
        let (cx, text, most) = (self.cx, self.string.bytes, most_matches(count));
        let (mut output, mut done) = (Output::new(cx), 0);
        let count = if let Some(template) = Text::of(replacement) {
            let template =
                Template::parse(cx, template, &self.pattern.regex).map_err(|it| it.context("parameter repl"))?;
            self.each(Anchor::None, most, &mut |captures| {
                output.push(gap_before(text, captures, &mut done))?;
                template.expand(cx, text, captures, &mut output)
            })?
        } else {
            // The function may search in its turn. So the matches are found first, and all that is held meanwhile
            // is reserved from the memory limit.
            let mut all = Vec::new();
            let count = self.each(Anchor::None, most, &mut |captures| {
                all.extend_from_slice(captures);
                done = captures[1] as usize;
                cx.check_memory(size_of_val(&*all))
            })?;
            let _held = cx.reserve(size_of_val(&*all) + self.pattern.regex.memory)?;
            output = Output::resume(cx, self.replace_by_calling(replacement, all, count)?);
            count
        };
        if count == 0 {
            return Ok((self.string.value, 0));
        }
        output.push(&text[done..])?;
        Ok((output.finish(self.string.kind)?, count))
    }

    /// The text up to the end of the last of `count` matches, whose captures are `all`, with each replaced by what
    /// `function` makes of it. It is a fold, since a plain loop would keep every match object to the end.
    fn replace_by_calling(&self, function: Value<'a>, all: Vec<u32>, count: usize) -> Result<Vec<u8>> {
        let (regex, part) = (Arc::clone(&self.pattern.regex), self.part.clone());
        let (width, mut done, result) = (2 * regex.program.groups + 1, 0, Rc::new(Cell::new(Vec::new())));
        let (so_far, numbers) = (result.clone(), self.cx.alloc(larkspur::Range::new(0, count as i64, 1))?);
        self.cx.fold(numbers, [function, self.string.value, self.pattern.origin], move |cx, state, number| {
            let ([function, string, origin], mut output) = (state, Output::resume(cx, so_far.take()));
            let (string, pattern) =
                (string.unpack::<Text<'_>>(cx)?, Compiled { regex: Cow::Owned(regex.clone()), origin });
            let captures = &all[number.unpack::<usize>(cx)? * width..][..width];
            output.push(gap_before(string.bytes, captures, &mut done))?;
            let replacement = {
                let _held = cx.reserve(output.as_bytes().len())?;
                cx.call(function, &[Match::alloc(cx, &pattern, string, part.clone(), captures)?])?
            };
            // As in Python, `None` replaces the match by nothing.
            if !replacement.is_none() {
                let wrong = || Error::wrong_type(replacement, string.kind.name()).context("the result of repl");
                output.push(Text::of(replacement).filter(|it| it.kind == string.kind).ok_or_else(wrong)?.bytes)?;
            }
            so_far.set(output.into_bytes());
            Ok(state)
        })?;
        Ok(result.take())
    }
}

/// The text from `done` to the start of a match. `done` becomes the end of that match.
fn gap_before<'t>(text: &'t [u8], captures: &[u32], done: &mut usize) -> &'t [u8] {
    &text[std::mem::replace(done, captures[1] as usize)..captures[0] as usize]
}
