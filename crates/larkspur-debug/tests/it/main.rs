//! Tests that talk to an adapter over a pair of pipes, as an editor would.

mod breakpoints;
mod editor;
mod protocol;
mod stepping;
mod variables;
