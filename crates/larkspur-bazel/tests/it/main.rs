//! Tests that load small workspaces.

mod affected;
mod checks;
mod faults;
mod fixture;
mod globs;
mod limits;
mod loads;
mod macros;
mod model;
mod outputs;
mod packages;
mod queries;
mod query_outputs;
mod repositories;
mod rules;
mod setup;
mod testing;
mod values;
mod versions;
