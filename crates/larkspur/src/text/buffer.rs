//! A buffer for text that is written a piece at a time.

use crate::base::{Error, Padded, Result, Scratch};
use crate::runtime::{Context, MAX_LEN, Str};

/// The most that a thread keeps of its scratch buffer.
const MAX_KEPT: usize = 1 << 20;

/// A string whose length is not known beforehand. It grows within the memory limit.
pub(crate) struct Text<'a> {
    pub(crate) cx: Context<'a>,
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
        let meter = &self.cx.vm().meter;
        bytes.chunks(Context::COPY_BATCH).try_for_each(|it| meter.check_interrupted().map(|()| self.bytes.push(it)))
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
