//! Taking and making strings and bytes within a thread's limits.

use larkspur::{Bytes, Context, Error, ErrorKind, FromValue, MAX_LEN, Result, Str, Typed, Value};

/// Which of Starlark's two types a [`Text`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TextKind {
    String,
    Bytes,
}

impl TextKind {
    /// A value of this type with `contents`.
    #[inline]
    pub(crate) fn alloc<'a>(self, cx: Context<'a>, contents: &[u8]) -> Result<Value<'a>> {
        cx.charge_bytes(contents.len())?;
        match self {
            TextKind::String => Str::new(cx, contents).map(Value::from),
            TextKind::Bytes => Bytes::new(cx, contents).map(Value::from),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            TextKind::String => "string",
            TextKind::Bytes => "bytes",
        }
    }
}

/// An argument that is a string or a `bytes`.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) value: Value<'a>,
    pub(crate) bytes: &'a [u8],
    pub(crate) kind: TextKind,
}

impl<'a> Text<'a> {
    #[inline]
    pub(crate) fn of(value: Value<'a>) -> Option<Self> {
        match value.typed() {
            Typed::String(text) => Some(Text { value, bytes: text.as_bytes(), kind: TextKind::String }),
            Typed::Bytes(bytes) => Some(Text { value, bytes: bytes.as_slice(), kind: TextKind::Bytes }),
            _ => None,
        }
    }

    /// A value of the same type with a part of the contents.
    #[inline]
    pub(crate) fn slice(self, cx: Context<'a>, part: std::ops::Range<usize>) -> Result<Value<'a>> {
        if part.len() == self.bytes.len() { Ok(self.value) } else { self.kind.alloc(cx, &self.bytes[part]) }
    }

    #[inline]
    pub(crate) fn require_kind(self, kind: TextKind) -> Result<()> {
        if self.kind == kind { Ok(()) } else { Err(Error::wrong_type(self.value, kind.name())) }
    }
}

impl<'a> FromValue<'a> for Text<'a> {
    #[inline]
    fn from_value(_: Context<'a>, value: Value<'a>) -> Result<Self> {
        Text::of(value).ok_or_else(|| Error::wrong_type(value, "string or bytes"))
    }
}

/// Text that is being built. It asks the thread's memory limit before it grows.
pub(crate) struct Output<'a> {
    cx: Context<'a>,
    bytes: Vec<u8>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(cx: Context<'a>) -> Self {
        Self::resume(cx, Vec::new())
    }

    /// Goes on from what [`into_bytes`](Self::into_bytes) gave, perhaps in another context.
    pub(crate) fn resume(cx: Context<'a>, bytes: Vec<u8>) -> Self {
        Output { cx, bytes }
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    #[inline]
    pub(crate) fn push(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        let text = text.as_ref();
        self.make_room(text.len()).map(|()| self.bytes.extend_from_slice(text))
    }

    /// Appends `count` copies of a byte, and gives those.
    #[inline]
    pub(crate) fn fill(&mut self, byte: u8, count: usize) -> Result<&mut [u8]> {
        self.make_room(count)?;
        let start = self.bytes.len();
        self.bytes.resize(start + count, byte);
        Ok(&mut self.bytes[start..])
    }

    #[inline]
    fn make_room(&mut self, more: usize) -> Result<()> {
        self.cx.charge_bytes(more)?;
        if more > self.bytes.capacity() - self.bytes.len() { self.grow(more) } else { Ok(()) }
    }

    #[inline(never)]
    fn grow(&mut self, more: usize) -> Result<()> {
        let needed = self.bytes.len().saturating_add(more);
        if needed > MAX_LEN {
            return Err(Error::of_kind(ErrorKind::MemoryLimit, "the result would be too large"));
        }
        self.cx.check_memory(needed)?;
        let capacity = needed.max(self.bytes.capacity() * 3 / 2).max(120);
        self.bytes.try_reserve_exact(capacity - self.bytes.len()).map_err(|_| out_of_memory())
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Removes the last `count` bytes.
    pub(crate) fn take_back(&mut self, count: usize) {
        self.bytes.truncate(self.bytes.len() - count);
    }

    pub(crate) fn finish(self, kind: TextKind) -> Result<Value<'a>> {
        kind.alloc(self.cx, &self.bytes)
    }
}

pub(crate) fn out_of_memory() -> Error {
    Error::of_kind(ErrorKind::MemoryLimit, "out of memory")
}

/// Quotes a script's text for a message, cut short if it is long.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 80;
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    format!("{shown:?}{}", if text.len() > LONGEST { "..." } else { "" })
}
