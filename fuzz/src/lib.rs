//! What the fuzz targets share with each other, and with the language tests.

#[path = "../../crates/larkspur/tests/language/generator.rs"]
pub mod generator;
#[path = "../../crates/larkspur/tests/language/transcript.rs"]
pub mod transcript;

pub mod check;
pub mod workspace;
