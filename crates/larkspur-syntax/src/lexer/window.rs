//! Measuring a token many bytes at a time.
//!
//! The length of a name or string is hard to predict, so a loop that stops at its end would stall on a wrong branch.

/// A shorter window is unrolled before the compiler can vectorise it.
const WINDOW: usize = 32;

/// The number of bytes before the first that `ends` accepts, or else the text's length.
#[inline(always)]
pub(super) fn len_until(text: &[u8], ends: impl Fn(u8) -> bool) -> usize {
    let mut rest = text;
    while let Some((window, after)) = rest.split_first_chunk::<WINDOW>() {
        // With no branch in it, this compiles to a few vector instructions.
        let mut len = WINDOW as u8;
        for (index, &byte) in window.iter().enumerate() {
            len = len.min(if ends(byte) { index as u8 } else { WINDOW as u8 });
        }
        if usize::from(len) < WINDOW {
            return text.len() - rest.len() + usize::from(len);
        }
        rest = after;
    }
    text.len() - rest.len() + rest.iter().take_while(|&&byte| !ends(byte)).count()
}
