//! Tests that load small workspaces.

mod fixture;
mod globs;
mod limits;
mod loads;
mod macros;
mod outputs;
mod packages;
mod repositories;
mod rules;
mod setup;
mod values;
mod versions;
