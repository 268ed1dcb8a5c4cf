//! What profilers and debuggers read.

mod debug;
mod graph;
pub mod hooks;
mod node;

pub use self::debug::DebugFrame;
