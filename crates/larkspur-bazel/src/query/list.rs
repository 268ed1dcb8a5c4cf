//! Writes lists and dicts.

use std::io::{self, Write};

/// Writes `items` between two brackets, with a separator between each two.
pub(super) fn write_list<T, W: Write>(
    [open, separator, close]: [&str; 3],
    items: impl IntoIterator<Item = T>,
    out: &mut W,
    write: impl Fn(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(open.as_bytes())?;
    for (index, item) in items.into_iter().enumerate() {
        out.write_all(if index == 0 { b"" } else { separator.as_bytes() })?;
        write(item, out)?;
    }
    out.write_all(close.as_bytes())
}
