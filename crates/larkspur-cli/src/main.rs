//! The `larkspur` program. Each command has a module with its arguments and a `run` method.

mod failure;
mod outputs;
mod report;

use std::process::ExitCode;

use clap::Parser;

use crate::failure::Failure;

/// Run, check and profile Starlark programs
#[derive(Parser)]
#[command(name = "larkspur", version)]
enum Command {
    Report(report::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Report(args) => args.run(),
    };
    outcome.map_or_else(Failure::report, |()| 0).into()
}
