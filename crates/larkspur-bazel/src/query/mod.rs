//! Questions about loaded packages, and the forms in which the answers are printed.

mod output;

pub use self::output::Output;
