//! Shortening text for error messages.

/// A name that a script chose, for an error message, which has no use for all of a huge one.
pub(crate) fn clipped(name: impl AsRef<[u8]>) -> String {
    clipped_at(name.as_ref(), 1000)
}

/// At most `max_len` bytes of `text`, then dots if there are more.
pub(crate) fn clipped_at(text: &[u8], max_len: usize) -> String {
    let dots = if text.len() > max_len { "..." } else { "" };
    format!("{}{dots}", bstr::BStr::new(&text[..text.len().min(max_len)]))
}
