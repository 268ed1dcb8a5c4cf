//! The type `re.Match`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Weak};

use larkspur::{Context, Dict, Error, FromValue, Host, HostType, Instance, Methods, Result, Tuple, Typed, Value};
use smallvec::SmallVec;

use super::backtrack::UNSET;
use super::flags::Flags;
use super::pattern::Compiled;
use super::regex::Regex;
use super::template::Template;
use crate::macros::documented_methods;
use crate::text::{Output, Text};

const STRING_SLOT: usize = 0;
const PATTERN_SLOT: usize = 1;

pub(super) struct Match {
    /// The start and end of each group, then the number of the group that closed last.
    captures: SmallVec<[u32; 10]>,
    searched: Range<u32>,
    /// A short cut to the names of groups. It is weak, so that matches cannot keep patterns alive that count against no
    /// memory limit. Without it, the pattern comes from its slot, and is compiled again with `flags` if need be.
    regex: Weak<Regex>,
    flags: Flags,
}

/// Where a group matched, if it did.
#[inline]
pub(super) fn span(captures: &[u32], group: usize) -> Option<Range<usize>> {
    (captures[2 * group + 1] != UNSET).then(|| captures[2 * group] as usize..captures[2 * group + 1] as usize)
}

/// The text of a group, or `default` if it did not match.
#[inline]
pub(super) fn group_text<'a>(
    cx: Context<'a>,
    string: Text<'a>,
    captures: &[u32],
    group: usize,
    default: Value<'a>,
) -> Result<Value<'a>> {
    span(captures, group).map_or(Ok(default), |span| string.slice(cx, span))
}

/// A tuple with the [text](group_text) of every group from 1 on.
pub(super) fn all_groups<'a>(
    cx: Context<'a>,
    string: Text<'a>,
    captures: &[u32],
    default: Value<'a>,
) -> Result<Value<'a>> {
    let mut texts = SmallVec::<[Value<'a>; 8]>::new();
    cx.charge(captures.len() / 8)?;
    for group in 1..captures.len() / 2 {
        texts.push(group_text(cx, string, captures, group, default)?);
    }
    Tuple::new(cx, &texts).map(Value::from)
}

impl Match {
    pub(super) fn alloc<'a>(
        cx: Context<'a>,
        pattern: &Compiled<'a>,
        string: Text<'a>,
        searched: Range<usize>,
        captures: &[u32],
    ) -> Result<Value<'a>> {
        let is_text = Text::of(pattern.origin).is_some();
        let data = Match {
            captures: SmallVec::from_slice(captures),
            searched: searched.start as u32..searched.end as u32,
            regex: if is_text && !pattern.regex.names.is_empty() {
                Arc::downgrade(&pattern.regex)
            } else {
                Weak::new()
            },
            flags: if is_text { pattern.regex.given_flags } else { Flags::NONE },
        };
        Host::new(cx, data, &[string.value, pattern.origin]).map(Value::from)
    }
}

/// A match with its slots.
struct Found<'a> {
    this: Instance<'a, Match>,
    string: Text<'a>,
}

impl<'a> FromValue<'a> for Found<'a> {
    #[inline]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        let this: Instance<'a, Match> = value.unpack(cx)?;
        Ok(Found { string: this.host.slot(STRING_SLOT).unpack(cx)?, this })
    }
}

impl<'a> Found<'a> {
    fn of(cx: Context<'a>, host: Host<'a>) -> Result<Self> {
        Value::from(host).unpack(cx)
    }

    fn pattern(&self, cx: Context<'a>) -> Result<Compiled<'a>> {
        let origin = self.this.host.slot(PATTERN_SLOT);
        let Some(text) = Text::of(origin) else { return Compiled::of(cx, origin, Flags::NONE) };
        let regex = self.this.regex.upgrade().map_or_else(|| Regex::cached(cx, text, self.this.flags), Ok)?;
        Ok(Compiled { regex: Cow::Owned(regex), origin })
    }

    /// The number of the group that an int or a name stands for.
    #[inline]
    fn number(&self, cx: Context<'a>, group: Value<'a>) -> Result<usize> {
        let number = match group.typed() {
            Typed::Int(number) => usize::try_from(number).ok().filter(|&number| number < self.this.captures.len() / 2),
            Typed::String(_) => self.pattern(cx)?.regex.names.get(group.unpack::<&str>(cx)?).map(|&it| it as usize),
            _ => return Err(Error::wrong_type(group, "int or string")),
        };
        number.ok_or_else(|| match Text::of(group) {
            Some(name) => Error::new(format!("no such group: {}", crate::text::quote(name.bytes))),
            None => cx.repr(group).map_or_else(|limit| limit, |number| Error::new(format!("no such group: {number}"))),
        })
    }

    #[inline]
    fn text(&self, cx: Context<'a>, group: Value<'a>) -> Result<Value<'a>> {
        group_text(cx, self.string, &self.this.captures, self.number(cx, group)?, Value::NONE)
    }

    fn span(&self, cx: Context<'a>, group: Value<'a>) -> Result<(i64, i64)> {
        let span = span(&self.this.captures, self.number(cx, group)?);
        Ok(span.map_or((-1, -1), |span| (span.start as i64, span.end as i64)))
    }
}

impl HostType for Match {
    fn type_name(&self) -> &str {
        "re.Match"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let text = cx.repr(Found::of(cx, this)?.text(cx, 0.into())?)?;
        Ok(format!("<re.Match object; span=({}, {}), match={text}>", self.captures[0], self.captures[1]))
    }

    fn heap_size(&self) -> usize {
        if self.captures.spilled() { size_of_val(&*self.captures) } else { 0 }
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods())
    }

    fn attr<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        let last_group = self.captures.last().copied().filter(|&group| group != UNSET);
        Ok(Some(match name {
            "string" => this.slot(STRING_SLOT),
            "re" => Found::of(cx, this)?.pattern(cx)?.into_pattern(cx)?,
            "pos" => cx.alloc(self.searched.start)?,
            "endpos" => cx.alloc(self.searched.end)?,
            "lastindex" => cx.alloc(last_group)?,
            "lastgroup" => {
                let regex = Found::of(cx, this)?.pattern(cx)?.regex;
                cx.charge(regex.names.len() / 8)?;
                cx.alloc(regex.names.iter().find(|&(_, &number)| Some(number) == last_group).map(|(name, _)| &**name))?
            }
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["string", "re", "pos", "endpos", "lastindex", "lastgroup"]
    }

    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, group: Value<'a>) -> Result<Option<Value<'a>>> {
        Found::of(cx, this)?.text(cx, group).map(Some)
    }
}

documented_methods! { fn methods() for "re.Match";
    /// `m.group(*groups)`
    /// The text of a group of the match `m`, by its number or name, or `None` if the group did not match. With no group
    /// it is the whole match, which is group 0, and with several it is a tuple.
    fn group(cx, found: Found, *groups) {
        match *groups {
            [] => found.text(cx, 0.into()),
            [group] => found.text(cx, group),
            _ => {
                cx.charge(groups.len())?;
                let texts = groups.iter().map(|&group| found.text(cx, group)).collect::<Result<SmallVec<[_; 8]>>>()?;
                Tuple::new(cx, &texts).map(Value::from)
            }
        }
    }

    /// `m.groups(default = None)`
    /// A tuple with the text of every group from 1 on, or `default` for one that did not match.
    fn groups(cx, found: Found, default: Value = Value::NONE) {
        all_groups(cx, found.string, &found.this.captures, default)
    }

    /// `m.groupdict(default = None)`
    /// A dict with the text of every named group, or `default` for one that did not match.
    fn groupdict(cx, found: Found, default: Value = Value::NONE) {
        let regex = found.pattern(cx)?.regex;
        let dict = Dict::with_capacity(cx, regex.names.len())?;
        for (name, group) in regex.named_groups(cx)? {
            dict.insert(cx, cx.alloc(name)?, group_text(cx, found.string, &found.this.captures, group as usize, default)?)?;
        }
        Ok(dict)
    }

    /// `m.start(group = 0)`
    /// The index at which a group starts, or -1 if it did not match.
    fn start(cx, found: Found, group: Value = 0.into()) {
        Ok(found.span(cx, group)?.0)
    }

    /// `m.end(group = 0)`
    /// The index just after a group, or -1 if it did not match.
    fn end(cx, found: Found, group: Value = 0.into()) {
        Ok(found.span(cx, group)?.1)
    }

    /// `m.span(group = 0)`
    /// A tuple of a group's start and end.
    fn span(cx, found: Found, group: Value = 0.into()) {
        found.span(cx, group)
    }

    /// `m.expand(template)`
    /// The template, with its references to groups filled in as by `re.sub`.
    fn expand(cx, found: Found, template: Text) {
        let mut output = Output::new(cx);
        let template = Template::parse(cx, template, &found.pattern(cx)?.regex)?;
        template.expand(cx, found.string.bytes, &found.this.captures, &mut output)?;
        output.finish(found.string.kind)
    }
}
