//! The `larkspur` program. Each command has a module with its arguments and a `run` method.

mod check;
mod completions;
mod coverage;
mod dap;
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

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};
use larkspur_debug::Job;
use larkspur_profile::TrackingAllocator;

use crate::failure::Failure;

#[global_allocator]
static ALLOCATOR: TrackingAllocator = TrackingAllocator::new(std::alloc::System);

/// Run, check and profile Starlark programs
#[derive(Parser)]
// Only the chosen command's options are set up, which shortens every start. So the summaries are given here.
#[command(name = "larkspur", version, defer = true, disable_help_flag = true, arg = help_option())]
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
    /// Debug from an editor, with the Debug Adapter Protocol on standard input and output
    Dap(dap::Args),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Args),
}

/// Makes `--help` give each option one line, as `-h` does.
fn help_option() -> Arg {
    let option = Arg::new("help").short('h').long("help").action(ArgAction::HelpShort).global(true);
    option.help("Print a summary; `larkspur help COMMAND` says more")
}

impl Command {
    /// Runs the command, and gives the exit status.
    fn run(self) -> u8 {
        let outcome = match self {
            Command::Run(args) => args.run(),
            Command::Test(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Disasm(args) => args.run(),
            Command::Repl(args) => args.run(),
            Command::Query(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Dap(args) => args.run(Command::job),
            Command::Completions(args) => args.run(Command::command()),
        };
        outcome.map_or_else(Failure::report, |()| 0)
    }

    /// The job for a command line that a debugger has put together, in which a later option replaces an earlier one.
    fn job(line: Vec<&str>) -> Result<Job, String> {
        let matches = Command::command().no_binary_name(true).args_override_self(true).try_get_matches_from(line);
        let command = matches.and_then(|it| Command::from_arg_matches(&it)).map_err(|error| error.to_string())?;
        Ok(Box::new(move || command.run().into()))
    }
}

fn main() -> ExitCode {
    Command::parse().run().into()
}
