//! Tests that run the `larkspur` program as a user would.

mod commands;
mod coverage;
mod estimate;
mod gate;
mod memory;
mod outputs;
mod page;
mod pprof;
mod profiling;
mod query;
mod sandbox;
mod stopping;
mod systems;
mod terminal;
mod testing;
mod workspace;
