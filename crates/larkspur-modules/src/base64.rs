//! Converts between data and the base64 text of RFC 4648.
//!
//! | `encoding` | The last two digits | `encode` pads with `=` |
//! |---|---|---|
//! | `"standard"` | `+` and `/` | yes |
//! | `"standard_raw"` | `+` and `/` | no |
//! | `"url"` | `-` and `_` | yes |
//! | `"url_raw"` | `-` and `_` | no |

use std::sync::LazyLock;

use base64::engine::{DecodePaddingMode, GeneralPurposeConfig};
use base64::{DecodeError, DecodeSliceError, Engine as _};
use larkspur::{Context, Error, FromValue, HostType, Ignored, Result, Value};

use crate::macros::{documented_methods, module_basics};
use crate::text::{Output, Text, TextKind, quote};

/// How many bytes are converted between two looks at the limits. It is whole groups of both three and four.
const CHUNK: usize = 12 << 14;

/// The `base64` module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Base64Module;

impl HostType for Base64Module {
    module_basics!("base64", functions);
}

documented_methods! { fn functions() for "base64";
    /// `base64.encode(data, encoding = "standard")`
    /// The base64 text of a string or bytes, as a string with no line breaks.
    fn encode(cx, _module: Ignored, data: Text, encoding: Encoding = Encoding::STANDARD) {
        let mut output = Output::new(cx);
        encoding.encode(data.bytes, &mut output)?;
        output.finish(TextKind::String)
    }

    /// `base64.decode(data, encoding = "standard")`
    /// What base64 text stands for: a string if `data` is a string, and bytes if it is bytes. White space is ignored,
    /// and padding is optional. Any other character outside the encoding is an error.
    fn decode(cx, _module: Ignored, data: Text, encoding: Encoding = Encoding::STANDARD) {
        encoding.decode(cx, data.bytes)?.finish(data.kind)
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
type Engine = base64::engine::Simd;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Engine = base64::engine::GeneralPurpose;

/// An alphabet, and whether to pad.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    for_urls: bool,
    padded: bool,
}

impl<'a> FromValue<'a> for Encoding {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        let (for_urls, padded) = match value.unpack(cx)? {
            "standard" => (false, true),
            "standard_raw" => (false, false),
            "url" => (true, true),
            "url_raw" => (true, false),
            other => {
                let wanted = r#""standard", "standard_raw", "url" or "url_raw""#;
                return Err(Error::new(format!("got {}, want {wanted}", quote(other))));
            }
        };
        Ok(Encoding { for_urls, padded })
    }
}

impl Encoding {
    pub(crate) const STANDARD: Self = Encoding { for_urls: false, padded: true };

    /// An engine that writes no padding, and reads text with or without it.
    fn engine(self) -> &'static Engine {
        static ENGINES: LazyLock<[Engine; 2]> = LazyLock::new(|| {
            let config = GeneralPurposeConfig::new()
                .with_encode_padding(false)
                .with_decode_padding_mode(DecodePaddingMode::Indifferent)
                .with_decode_allow_trailing_bits(true);
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            return [Engine::standard(config), Engine::url_safe(config)];
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            return [base64::alphabet::STANDARD, base64::alphabet::URL_SAFE].map(|digits| Engine::new(&digits, config));
        });
        &ENGINES[usize::from(self.for_urls)]
    }

    pub(crate) fn encode(self, data: &[u8], output: &mut Output<'_>) -> Result<()> {
        for chunk in data.chunks(CHUNK) {
            let len = if self.padded { chunk.len().div_ceil(3) * 4 } else { (chunk.len() * 4).div_ceil(3) };
            self.engine().encode_slice(chunk, output.fill(b'=', len)?).expect("there is room for every digit");
        }
        Ok(())
    }

    pub(crate) fn decode<'a>(self, cx: Context<'a>, text: &[u8]) -> Result<Output<'a>> {
        // Most text has white space only around it, and is decoded where it is.
        if let Ok(data) = self.decode_digits(cx, text.trim_ascii())? {
            return Ok(data);
        }
        let mut digits = Output::new(cx);
        text.split(u8::is_ascii_whitespace).try_for_each(|run| cx.charge(1).and_then(|()| digits.push(run)))?;
        self.decode_digits(cx, digits.as_bytes())?.map_err(|fault| {
            let Some(index) = fault else { return Error::new("the text is cut short, or its padding is wrong") };
            let mut offsets = (0..text.len()).filter(|&offset| !text[offset].is_ascii_whitespace());
            let offset = offsets.nth(index).unwrap_or_default();
            let error = Error::new(format!("unexpected `{}` at offset {offset}", text[offset].escape_ascii()));
            match (text[offset], self.for_urls) {
                (b'-' | b'_', false) => error.with_help("pass `encoding = \"url\"`"),
                (b'+' | b'/', true) => error.with_help("pass `encoding = \"standard\"`"),
                _ => error,
            }
        })
    }

    /// The outer error is a limit. The inner one has the index of the byte at fault, if one is.
    fn decode_digits<'a>(self, cx: Context<'a>, digits: &[u8]) -> Result<Result<Output<'a>, Option<usize>>> {
        let mut data = Output::new(cx);
        for (start, chunk) in (0..).step_by(CHUNK).zip(digits.chunks(CHUNK)) {
            if chunk.ends_with(b"=") && start + chunk.len() < digits.len() {
                return Ok(Err(Some(start + chunk.len() - 1)));
            }
            let room = chunk.len().div_ceil(4) * 3;
            match self.engine().decode_slice(chunk, data.fill(0, room)?) {
                Ok(len) => data.take_back(room - len),
                Err(DecodeSliceError::DecodeError(DecodeError::InvalidByte(index, _))) => {
                    return Ok(Err(Some(start + index)));
                }
                Err(_) => return Ok(Err(None)),
            }
        }
        Ok(Ok(data))
    }
}
