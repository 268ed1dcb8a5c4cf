//! The type `re.Pattern`.

use std::borrow::Cow;
use std::sync::Arc;

use larkspur::{Context, Dict, Error, FromValue, Host, HostType, Methods, Result, Value};

use super::backtrack::Anchor;
use super::flags::Flags;
use super::operations::Job;
use super::regex::Regex;
use crate::macros::documented_methods;
use crate::text::Text;

/// Its one slot has the pattern's text.
struct Pattern(Arc<Regex>);

/// A compiled pattern, and the value that it came from: a pattern object, or the pattern's text.
pub(super) struct Compiled<'a> {
    pub(super) regex: Cow<'a, Arc<Regex>>,
    pub(super) origin: Value<'a>,
}

impl<'a> Compiled<'a> {
    pub(super) fn of(cx: Context<'a>, origin: Value<'a>, flags: Flags) -> Result<Self> {
        let regex = match (Text::of(origin), origin.downcast()) {
            (Some(text), _) => Cow::Owned(Regex::of(cx, text, flags)?),
            (_, Some(Pattern(regex))) if flags == Flags::NONE => Cow::Borrowed(regex),
            (_, Some(_)) => return Err(Error::new("cannot give flags with a pattern that is compiled already")),
            _ => return Err(Error::wrong_type(origin, "string, bytes or re.Pattern").context("parameter pattern")),
        };
        Ok(Compiled { regex, origin })
    }

    pub(super) fn into_pattern(self, cx: Context<'a>) -> Result<Value<'a>> {
        match self.origin.downcast::<Pattern>() {
            Some(_) => Ok(self.origin),
            None => Host::new(cx, Pattern(self.regex.into_owned()), &[self.origin]).map(Value::from),
        }
    }
}

impl<'a> FromValue<'a> for Compiled<'a> {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        Self::of(cx, value, Flags::NONE)
    }
}

impl HostType for Pattern {
    fn type_name(&self) -> &str {
        "re.Pattern"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let shown = Flags::NAMED.iter().filter(|&&(_, flag)| self.0.flags.without(Flags::UNICODE).has(flag));
        let flags: Vec<_> = shown.map(|(names, _)| format!("re.{}", names[names.len() - 1])).collect();
        let comma = if flags.is_empty() { "" } else { ", " };
        Ok(format!("re.compile({}{comma}{})", cx.repr(this.slot(0))?, flags.join(" | ")))
    }

    fn heap_size(&self) -> usize {
        self.0.memory
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods())
    }

    fn attr<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        Ok(Some(match name {
            "pattern" => this.slot(0),
            "flags" => cx.alloc(self.0.flags.0)?,
            "groups" => cx.alloc(self.0.program.groups - 1)?,
            "groupindex" => Dict::collect(cx, self.0.named_groups(cx)?)?.into(),
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["pattern", "flags", "groups", "groupindex"]
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        let has_same_flags = other.downcast().is_some_and(|Pattern(other)| other.flags == self.0.flags);
        Ok(has_same_flags && cx.equals(this.slot(0), other.slot(0))?)
    }

    fn hash<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<u64>> {
        cx.hash(this.slot(0)).map(Some)
    }
}

/// The default of `endpos`.
const END: i64 = i64::MAX;

documented_methods! { fn methods() for "re.Pattern";
    /// `p.search(string, pos = 0, endpos = len(string))`
    /// The first match of the pattern `p` that starts at `pos` or later, as if the string ended at `endpos`; or `None`.
    fn search(cx, pattern: Compiled, string: Text, pos: i64 = 0, endpos: i64 = END) {
        Job::new(cx, &pattern, string)?.within(pos, endpos).first(Anchor::None)
    }

    /// `p.match(string, pos = 0, endpos = len(string))`
    /// The match that starts at `pos`, or `None`.
    fn match(cx, pattern: Compiled, string: Text, pos: i64 = 0, endpos: i64 = END) {
        Job::new(cx, &pattern, string)?.within(pos, endpos).first(Anchor::Start)
    }

    /// `p.fullmatch(string, pos = 0, endpos = len(string))`
    /// The match from `pos` to `endpos`, or `None`.
    fn fullmatch(cx, pattern: Compiled, string: Text, pos: i64 = 0, endpos: i64 = END) {
        Job::new(cx, &pattern, string)?.within(pos, endpos).first(Anchor::Both)
    }

    /// `p.findall(string, pos = 0, endpos = len(string))`
    /// What `re.findall` gives, for that part of the string.
    fn findall(cx, pattern: Compiled, string: Text, pos: i64 = 0, endpos: i64 = END) {
        Job::new(cx, &pattern, string)?.within(pos, endpos).find_texts()
    }

    /// `p.finditer(string, pos = 0, endpos = len(string))`
    /// What `re.finditer` gives, for that part of the string.
    fn finditer(cx, pattern: Compiled, string: Text, pos: i64 = 0, endpos: i64 = END) {
        Job::new(cx, &pattern, string)?.within(pos, endpos).find_matches()
    }

    /// `p.split(string, maxsplit = 0)`
    /// What `re.split` gives for this pattern.
    fn split(cx, pattern: Compiled, string: Text, maxsplit: i64 = 0) {
        Job::new(cx, &pattern, string)?.split(maxsplit)
    }

    /// `p.sub(repl, string, count = 0)`
    /// What `re.sub` gives for this pattern.
    fn sub(cx, pattern: Compiled, repl: Value, string: Text, count: i64 = 0) {
        Ok(Job::new(cx, &pattern, string)?.replace(repl, count)?.0)
    }

    /// `p.subn(repl, string, count = 0)`
    /// What `re.subn` gives for this pattern.
    fn subn(cx, pattern: Compiled, repl: Value, string: Text, count: i64 = 0) {
        Job::new(cx, &pattern, string)?.replace(repl, count)
    }
}
