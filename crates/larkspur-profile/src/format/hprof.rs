//! The framing of an HPROF file: records, and segments of sub-records. All numbers are big-endian.
//!
//! ```text
//! file       "JAVA PROFILE 1.0.2\0" | u4 size of an id | u8 milliseconds | record ...
//! record     u1 tag | u4 microseconds | u4 length | body
//! segment    a record whose body is whole sub-records: u1 tag | body
//! ```

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

/// How a file starts, up to the last digit of its version.
pub(super) const SIGNATURE: &[u8] = b"JAVA PROFILE 1.0.";

/// Names an object, a class, a name or a frame. 0 is null.
pub(crate) type Id = u64;

/// The tag of a record.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    Name = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

/// The tag of a sub-record.
#[derive(Clone, Copy)]
pub(crate) enum SubTag {
    FrameRoot = 0x03,
    ClassRoot = 0x05,
    ThreadRoot = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ObjectArray = 0x22,
    PrimitiveArray = 0x23,
    OtherRoot = 0xff,
}

/// The type of a field or of an array's elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Object = 2,
    Boolean = 4,
    Double = 7,
    Byte = 8,
    Int = 10,
    Long = 11,
}

impl Type {
    pub(crate) fn size(self) -> usize {
        match self {
            Type::Boolean | Type::Byte => 1,
            Type::Int => 4,
            Type::Object | Type::Double | Type::Long => 8,
        }
    }
}

/// The serial number of the trace with no frames, which is given as the place where every object was made.
pub(crate) const NO_TRACE: u32 = 1;
/// The serial number of the one thread.
pub(crate) const THREAD: u32 = 1;
/// The serial number of that thread's stack trace.
pub(crate) const THREAD_TRACE: u32 = 2;

const BUFFER_SIZE: usize = 1 << 20;

/// Writes records. After starting one, the caller adds exactly as many bytes as it announced.
pub(crate) struct Records<'o> {
    out: &'o mut dyn Write,
    buffer: Vec<u8>,
    /// Where the body of a segment starts in the buffer, while more may be added to it.
    open_segment: Option<usize>,
}

impl<'o> Records<'o> {
    pub(crate) fn start(out: &'o mut dyn Write) -> Self {
        let mut records = Records { out, buffer: Vec::new(), open_segment: None };
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        records.bytes(b"JAVA PROFILE 1.0.2\0").u4(size_of::<Id>() as u32).id(now as u64);
        records
    }

    /// Starts a record whose body has `len` bytes.
    pub(crate) fn record(&mut self, tag: Tag, len: usize) -> io::Result<&mut Self> {
        let too_large = |_| io::Error::other(format!("a value takes {len} bytes, which is more than HPROF can hold"));
        let len = u32::try_from(len).map_err(too_large)?;
        if let Some(start) = self.open_segment.take() {
            let len = (self.buffer.len() - start) as u32;
            self.buffer[start - 4..start].copy_from_slice(&len.to_be_bytes());
        }
        self.spill()?;
        Ok(self.bytes(&[tag as u8]).u4(0).u4(len))
    }

    /// Starts a sub-record whose body has `len` bytes. A long one has a segment to itself.
    #[inline]
    pub(crate) fn sub_record(&mut self, tag: SubTag, len: usize) -> io::Result<&mut Self> {
        if len >= BUFFER_SIZE / 16 {
            self.record(Tag::Segment, 1 + len)?;
        } else if self.open_segment.is_none() || self.buffer.len() >= BUFFER_SIZE {
            self.record(Tag::Segment, 0)?;
            self.open_segment = Some(self.buffer.len());
        }
        Ok(self.bytes(&[tag as u8]))
    }

    /// Writes the buffer out if it is full, unless it holds a segment whose length is yet to be filled in.
    #[inline]
    pub(crate) fn spill(&mut self) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_SIZE && self.open_segment.is_none() {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.buffer.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(crate) fn u2(&mut self, n: u16) -> &mut Self {
        self.bytes(&n.to_be_bytes())
    }

    #[inline]
    pub(crate) fn u4(&mut self, n: u32) -> &mut Self {
        self.bytes(&n.to_be_bytes())
    }

    #[inline]
    pub(crate) fn id(&mut self, id: Id) -> &mut Self {
        self.bytes(&id.to_be_bytes())
    }

    /// Adds a value of any type, given as the low bits of a word.
    #[inline]
    pub(crate) fn value(&mut self, of: Type, bits: u64) -> &mut Self {
        match of.size() {
            1 => self.bytes(&[bits as u8]),
            4 => self.u4(bits as u32),
            _ => self.id(bits),
        }
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.record(Tag::End, 0)?;
        self.out.write_all(&self.buffer)?;
        self.out.flush()
    }
}
