//! `larkspur completions`: teach a shell the commands and their options.

use std::io::Write;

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
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "larkspur", &mut script);
        if self.shell == Shell::Zsh {
            // zsh takes a bare colon for the end of a name, and some of Bazel's options have one.
            script = String::from_utf8_lossy(&script).replace("graph:", r"graph\:").into_bytes();
        }
        Ok(stream::stdout().write_all(&script)?)
    }
}
