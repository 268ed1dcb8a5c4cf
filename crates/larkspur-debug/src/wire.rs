//! How messages are framed: headers, of which only `Content-Length` matters, an empty line, and that many bytes of JSON.

use std::io::{self, BufRead, Read, Write};

use crate::Json;

/// The size of the largest message that is read.
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
/// How much is kept of a line where a header should be.
const MAX_LINE_BYTES: usize = 1 << 10;
const LENGTH_HEADER: &str = "content-length:";

pub(crate) fn write(out: &mut dyn Write, message: &Json) -> io::Result<()> {
    let body = message.to_string();
    out.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    out.flush()
}

/// Reads messages. After a malformed one, it passes over everything up to the next `Content-Length`.
pub(crate) struct Reader<R> {
    input: R,
    /// Whether the last thing read was malformed, so that the rest of it needs no second complaint.
    is_lost: bool,
}

impl<R: BufRead> Reader<R> {
    pub(crate) fn new(input: R) -> Self {
        Reader { input, is_lost: false }
    }

    /// The next message or what is wrong with it, unless the input has ended.
    pub(crate) fn next(&mut self) -> io::Result<Option<Result<Json, String>>> {
        let (mut length, mut has_headers) = (None, false);
        while let Some(line) = self.line()? {
            // What is left of a message that was longer than it said comes before the header, on the same line.
            let fault = match (line.rsplit_once(LENGTH_HEADER), length) {
                (Some((_, number)), _) => match number.trim().parse() {
                    Ok(bytes @ ..=MAX_MESSAGE_BYTES) => {
                        length = Some(bytes);
                        continue;
                    }
                    _ => {
                        self.is_lost = false;
                        "Content-Length must be a number of bytes, of at most 16 MiB"
                    }
                },
                (None, Some(bytes)) if line.is_empty() => return self.body(bytes),
                _ if is_header(&line) => {
                    has_headers = true;
                    continue;
                }
                _ if line.is_empty() && !has_headers => continue,
                _ => "want a Content-Length header, then an empty line",
            };
            if !std::mem::replace(&mut self.is_lost, true) {
                return Ok(Some(Err(fault.to_owned())));
            }
        }
        Ok(None)
    }

    fn body(&mut self, length: u64) -> io::Result<Option<Result<Json, String>>> {
        let mut body = Vec::new();
        if (self.input.by_ref().take(length).read_to_end(&mut body)? as u64) < length {
            return Ok(None);
        }
        let message = serde_json::from_slice(&body).map_err(|error| format!("the message is not JSON: {error}"));
        self.is_lost = message.is_err();
        Ok(Some(message))
    }

    /// The end of the next line, trimmed and in lower case.
    fn line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            line.drain(..line.len().saturating_sub(MAX_LINE_BYTES));
            if self.input.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
                return Ok(None);
            }
        }
        Ok(Some(String::from_utf8_lossy(&line).trim().to_ascii_lowercase()))
    }
}

fn is_header(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'))
}
