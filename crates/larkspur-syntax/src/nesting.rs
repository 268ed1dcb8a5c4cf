//! Keeps the passes that recurse over syntax from overflowing the native stack.

/// How deeply brackets, blocks, prefix operators and suffixes may nest. Chains of operators and `elif` are flat.
pub const MAX_NESTING: u32 = 1000;

/// Up to this depth a pass trusts the stack that it was given, since the first look at the stack's size is slow.
const SHALLOW: u32 = 32;

/// More than any pass uses for one level, even in a debug build.
const RED_ZONE: usize = 128 << 10;
const SEGMENT: usize = 2 << 20;

/// Runs one more level of a recursive pass, on a new stack if this one is nearly full.
#[inline(always)]
pub fn with_stack<R>(depth: u32, level: impl FnOnce() -> R) -> R {
    if depth < SHALLOW { level() } else { grow(level) }
}

#[cold]
#[inline(never)]
fn grow<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(RED_ZONE, SEGMENT, level)
}
