//! The result of filling in a template.

use super::buffer::Text;
use crate::base::Result;
use crate::runtime::{Context, Str, Value};

/// The length from which a second copy of an argument is worth avoiding.
const LONG_ARGUMENT: usize = 1 << 10;

/// Text in which one long argument is held back, and copied only into the finished string.
pub(crate) struct Filled<'a> {
    pub(crate) text: Text<'a>,
    /// That argument, and its place in `text`.
    long: Option<(Str<'a>, usize)>,
}

impl<'a> Filled<'a> {
    #[inline(always)]
    pub(crate) fn new(cx: Context<'a>) -> Self {
        Filled { text: Text::new(cx), long: None }
    }

    /// Writes the `str` of an argument.
    #[inline(always)]
    pub(crate) fn push_str(&mut self, value: Value<'a>) -> Result<()> {
        let Some(long) = value.as_string().filter(|text| text.len() >= LONG_ARGUMENT && self.long.is_none()) else {
            return self.text.push_str(value);
        };
        self.long = Some((long, self.text.as_bytes().len()));
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn finish(self) -> Result<Str<'a>> {
        let Some((long, at)) = self.long else { return self.text.finish() };
        let around = self.text.as_bytes();
        Str::concat(self.text.cx, &[&around[..at], long.as_bytes(), &around[at..]])
    }
}
