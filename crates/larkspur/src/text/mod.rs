//! Turning values into text.

pub(crate) mod braces;
mod filled;
mod number;
pub(crate) mod percent;
mod repr;
pub(crate) mod unicode;

use self::filled::Filled;
pub(crate) use self::repr::{Path, brief};
use crate::base::{Error, Padded, Result, Scratch, search};
use crate::runtime::{COPY_BATCH, Context, MAX_LEN, Str, Value};

/// The most that a thread keeps of its scratch buffer.
const MAX_KEPT: usize = 1 << 20;

/// The longest template that is first tried as a draft, which counts no steps.
const SHORT_TEMPLATE: usize = 256;

/// A string whose length is not known beforehand. It grows within the memory limit.
pub(crate) struct Text<'a> {
    cx: Context<'a>,
    bytes: Scratch,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(crate) fn new(cx: Context<'a>) -> Self {
        Text { cx, bytes: cx.vm().scratch.take() }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let bytes = bytes.as_ref();
        if !self.bytes.has_room(bytes.len()) {
            return self.grow_and_push(bytes);
        }
        self.bytes.push(bytes);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push_padded(&mut self, bytes: Padded<'_>) -> Result<()> {
        if !self.bytes.has_room(bytes.len()) {
            return self.grow_and_push(&bytes);
        }
        self.bytes.push_padded(bytes);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push_char(&mut self, character: char) -> Result<()> {
        self.push(character.encode_utf8(&mut [0; 4]))
    }

    #[cold]
    fn grow_and_push(&mut self, bytes: &[u8]) -> Result<()> {
        let more = bytes.len();
        let needed = self.as_bytes().len() + more;
        if needed > MAX_LEN {
            return Err(Error::too_large("string"));
        }
        // The finished string will need as much again.
        self.cx.check_memory(needed)?;
        self.bytes.try_reserve(more.max(needed / 2).max(256)).ok_or_else(Error::out_of_memory)?;
        // This counts no steps, since how often it is reached depends on the buffer that the thread had kept.
        let limits = self.cx.limits();
        bytes.chunks(COPY_BATCH).try_for_each(|it| limits.check_interrupted().map(|()| self.bytes.push(it)))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.bytes.bytes().as_slice()
    }

    #[inline(always)]
    pub(crate) fn finish(self) -> Result<Str<'a>> {
        Str::of_padded(self.cx, self.bytes.bytes())
    }
}

impl Drop for Text<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.bytes.capacity() <= MAX_KEPT {
            self.bytes.clear();
            self.cx.vm().scratch.set(std::mem::take(&mut self.bytes));
        }
    }
}

impl<'a> Context<'a> {
    /// `str(value)`
    #[inline]
    pub fn str(self, value: Value<'a>) -> Result<Str<'a>> {
        let short = || Str::try_write(self, |draft| draft.push_int(value));
        value.as_string().or_else(short).map_or_else(|| join_any(self, &[value]), Ok)
    }

    /// `repr(value)`
    pub fn repr(self, value: Value<'a>) -> Result<Str<'a>> {
        repr(self, value)
    }
}

#[inline(never)]
pub(crate) fn repr<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Str<'a>> {
    if let Some(plain) = value
        .as_string()
        .map(Str::padded)
        .filter(|&text| text.len() <= COPY_BATCH && search::position(text, search::SPECIAL).is_none())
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
    let short = Str::try_write(cx, |draft| items.iter().try_for_each(|&item| draft.push_str(item)));
    short.map_or_else(|| join_any(cx, items), Ok)
}

#[inline(never)]
fn join_any<'a>(cx: Context<'a>, items: &[Value<'a>]) -> Result<Str<'a>> {
    let mut filled = Filled::new(cx);
    items.iter().try_for_each(|&item| filled.push_str(item))?;
    filled.finish()
}

/// A name that a script chose, for an error message, which has no use for all of a huge one.
pub(crate) fn clipped(name: impl AsRef<[u8]>) -> String {
    clipped_at(name.as_ref(), 1000)
}

/// At most `max_len` bytes of `text`, then dots if there are more.
pub(crate) fn clipped_at(text: &[u8], max_len: usize) -> String {
    let dots = if text.len() > max_len { "..." } else { "" };
    format!("{}{dots}", bstr::BStr::new(&text[..text.len().min(max_len)]))
}
