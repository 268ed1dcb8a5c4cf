//! `str` and `repr` as whole strings.

use std::fmt;

use super::buffer::Text;
use super::draft::Draft;
use super::filled::Filled;
use super::repr::{start_of_repr, write_without_host};
use crate::base::{Result, search};
use crate::runtime::{Context, Str, Value, Vm};

impl<'a> Context<'a> {
    /// `str(value)`
    #[inline]
    pub fn str(self, value: Value<'a>) -> Result<Str<'a>> {
        let short = || Draft::write(self.nursery(), |draft| draft.push_int(value));
        value.as_string().or_else(short).map_or_else(|| join_any(self, &[value]), Ok)
    }

    /// `repr(value)`
    pub fn repr(self, value: Value<'a>) -> Result<Str<'a>> {
        repr(self, value)
    }

    /// The first `max_characters` of `repr(value)`, then `...` if there are more. It takes time for only those.
    pub fn short_repr(self, value: Value<'a>, max_characters: usize) -> String {
        start_of_repr(self, value, max_characters)
    }
}

#[inline(never)]
fn repr<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Str<'a>> {
    if let Some(plain) = value
        .as_string()
        .map(Str::padded)
        .filter(|&text| text.len() <= Context::COPY_BATCH && search::position(text, search::SPECIAL).is_none())
    {
        cx.charge_bytes(plain.len())?;
        return Str::build(cx, plain.len() + 2, |to| {
            to.push(b"\"");
            to.push_padded(plain);
            to.push(b"\"");
            Ok(())
        });
    }
    let mut text = Text::new(cx);
    text.push_repr(value)?;
    text.finish()
}

/// The `str` of each of `items`, one after another.
#[inline(never)]
pub(crate) fn join<'a>(cx: Context<'a>, items: &[Value<'a>]) -> Result<Str<'a>> {
    let short = Draft::write(cx.nursery(), |draft| items.iter().try_for_each(|&item| draft.push_str(item)));
    short.map_or_else(|| join_any(cx, items), Ok)
}

#[inline(never)]
fn join_any<'a>(cx: Context<'a>, items: &[Value<'a>]) -> Result<Str<'a>> {
    let mut filled = Filled::new(cx);
    items.iter().try_for_each(|&item| filled.push_str(item))?;
    filled.finish()
}

/// Shows what `str` would, as far as that can be done without the value's context: a host's value is
/// only `<its type>`, and a container is cut short after a mebibyte.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.as_text() {
            return bstr::BStr::new(text).fmt(f);
        }
        f.pad(&Vm::new(None).scope(|cx| write_without_host(cx, *self, 1 << 20)))
    }
}
