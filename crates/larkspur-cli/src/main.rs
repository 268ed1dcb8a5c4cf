//! The `larkspur` program. Each command has a module with its arguments and a `run` method.

mod check;
mod coverage;
mod disasm;
mod evaluations;
mod failure;
mod labels;
mod limits;
mod loader;
mod memory;
mod outputs;
mod predeclared;
mod printer;
mod profiling;
mod query;
mod query_errors;
mod repl;
mod report;
mod run;
mod signals;
mod source;
mod stream;
mod summary;
mod test;
mod test_output;
mod workspace_args;

use std::process::ExitCode;

use clap::Parser;
use larkspur_profile::TrackingAllocator;

use crate::failure::Failure;

#[global_allocator]
static ALLOCATOR: TrackingAllocator = TrackingAllocator::new(std::alloc::System);

/// Run, check and profile Starlark programs
#[derive(Parser)]
// Only the chosen command's options are set up, which shortens every start. So the summaries are given here.
#[command(name = "larkspur", version, defer = true)]
enum Command {
    /// Run a Starlark program
    Run(run::Args),
    /// Run tests, those of Bazel's macros included
    Test(test::Args),
    /// Find syntax errors and undefined names, without running anything
    Check(check::Args),
    /// Print the bytecode that a file compiles to
    Disasm(disasm::Args),
    /// Evaluate Starlark interactively
    Repl(repl::Args),
    /// Ask about the targets of a Bazel workspace, or profile its loading
    Query(query::Args),
    /// Show where a profile's time or memory went
    Report(report::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(args) => args.run(),
        Command::Test(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Disasm(args) => args.run(),
        Command::Repl(args) => args.run(),
        Command::Query(args) => args.run(),
        Command::Report(args) => args.run(),
    };
    outcome.map_or_else(Failure::report, |()| 0).into()
}
