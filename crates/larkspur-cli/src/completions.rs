//! `larkspur completions`: teach a shell the commands and their options.

use std::io::Write;

use clap::{Arg, ValueHint};
use clap_complete::Shell;

use crate::failure::Failure;
use crate::stream;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "For example, add this to ~/.bashrc:\n  source <(larkspur completions bash)")]
pub struct Args {
    /// The shell that will run the script
    shell: Shell,
}

impl Args {
    /// Prints the script for `program`, which has every command.
    pub fn run(self, mut program: clap::Command) -> Result<(), Failure> {
        program.build();
        let (mut program, mut script) = (program.mut_subcommands(|command| command.mut_args(with_hint)), Vec::new());
        clap_complete::generate(self.shell, &mut program, "larkspur", &mut script);
        if self.shell == Shell::Zsh {
            // zsh takes a bare colon for the end of a name, and some of Bazel's options have one.
            script = String::from_utf8_lossy(&script).replace("graph:", r"graph\:").into_bytes();
        }
        Ok(stream::stdout().write_all(&script)?)
    }
}

/// Says what an argument's value completes to. Without that, bash offers files for any, and cannot enter a folder.
fn with_hint(argument: Arg) -> Arg {
    match argument.get_value_names().unwrap_or_default() {
        [name] if name == "FILE" || name == "PROFILE" => argument.value_hint(ValueHint::FilePath),
        [name] if name == "DIR" => argument.value_hint(ValueHint::DirPath),
        [_] if !argument.is_positional() && argument.get_action().takes_values() => {
            argument.value_hint(ValueHint::Other)
        }
        _ => argument,
    }
}
