//! Recognising a pprof file by its outline: the numbers, types and lengths of its outermost fields.
//!
//! Nothing is decoded or kept, so this takes constant memory, and gives up on another kind of file, such
//! as a large gzipped archive, within a few bytes.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

/// No protocol buffer starts with gzip's first byte, whose wire type does not exist.
pub(super) const GZIP_START: u8 = 0x1f;

// The wire types of protocol buffers that pprof uses.
const NUMBER: u64 = 0;
const BYTES: u64 = 2;

const SAMPLE_TYPE: u64 = 1;
const STRING_TABLE: u64 = 6;

/// Whether `input` is a whole pprof profile, gzipped or not.
pub(crate) fn is_profile(mut input: impl BufRead) -> bool {
    let is_gzipped = input.fill_buf().is_ok_and(|start| start.first() == Some(&GZIP_START));
    let outcome = if is_gzipped { has_outline(BufReader::new(MultiGzDecoder::new(input))) } else { has_outline(input) };
    outcome.unwrap_or(false)
}

fn has_outline(mut input: impl BufRead) -> io::Result<bool> {
    let (mut has_metric, mut first_string_len) = (false, None);
    while !input.fill_buf()?.is_empty() {
        let (key, value) = (read_number(&mut input)?, read_number(&mut input)?);
        match (key >> 3, key & 7) {
            (7..=10 | 12..=15, NUMBER) => {}
            (field @ (1..=6 | 11 | 13 | 1000..1100), BYTES) => {
                if io::copy(&mut input.by_ref().take(value), &mut io::sink())? < value {
                    return Ok(false);
                }
                has_metric |= field == SAMPLE_TYPE;
                first_string_len = first_string_len.or((field == STRING_TABLE).then_some(value));
            }
            _ => return Ok(false),
        }
    }
    Ok(has_metric && first_string_len == Some(0))
}

/// A number is seven bits to a byte, lowest first. The top bit says that another byte follows.
fn read_number(input: &mut impl Read) -> io::Result<u64> {
    let (mut number, mut byte) = (0, [0]);
    for shift in (0..64).step_by(7) {
        input.read_exact(&mut byte)?;
        number |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok(number);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}
