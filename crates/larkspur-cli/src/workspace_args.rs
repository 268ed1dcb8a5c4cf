//! The options that say how a Bazel workspace is set up.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command};
use larkspur::{Error, Limits};
use larkspur_bazel::{BAZEL_FLAGS, Options, Version, Workspace};
use larkspur_syntax::path_name;

use crate::stream;

/// The options of `query`, which also takes Bazel's own.
#[derive(clap::Args)]
pub struct WorkspaceArgs {
    #[command(flatten)]
    repositories: RepositoryArgs,
    #[command(flatten)]
    bazel_flags: BazelFlags,
}

impl WorkspaceArgs {
    pub fn options(&self, limits: Limits) -> Options {
        Options { bazel_flags: self.bazel_flags.0.clone(), limits, ..self.repositories.options() }
    }

    /// Opens the workspace that `path` is in. Its files print to standard error.
    pub fn open(&self, path: &Path, options: &Options) -> larkspur::Result<Workspace> {
        let workspace = self.repositories.open(path, options)?;
        workspace.set_thread_setup(|thread| {
            thread.set_print_handler(|_, line| match stream::stderr().write_all(&[line, b"\n"].concat()) {
                Err(error) => error.downcast::<Error>().map_or(Ok(()), Err),
                Ok(()) => Ok(()),
            });
        });
        Ok(workspace)
    }
}

/// The options of every command that can read a workspace.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Bazel workspace")]
pub struct RepositoryArgs {
    /// A folder of repositories, such as Bazel's `external` [default: the one that Bazel left for this workspace]
    #[arg(long, value_name = "DIR")]
    repos: Vec<PathBuf>,
    /// Where one repository is
    #[arg(long, value_name = "NAME=PATH", value_parser = parse_repository)]
    repo: Vec<(String, PathBuf)>,
    /// Behave as Bazel 7, 8 or 9 [default: what Bazelisk would run]
    #[arg(long, value_name = "VERSION")]
    bazel_version: Option<Version>,
    /// Print the version, rc files, flags and repositories that are used
    #[arg(long)]
    verbose: bool,
}

impl RepositoryArgs {
    pub fn options(&self) -> Options {
        Options {
            repository_folders: self.repos.clone(),
            repositories: self.repo.clone(),
            version: self.bazel_version,
            ..Options::default()
        }
    }

    /// Opens the workspace that `path` is in, and tells the user what they should know of its set-up.
    pub fn open(&self, path: &Path, options: &Options) -> larkspur::Result<Workspace> {
        let workspace = Workspace::open(path, options)?;
        let mut text: String = workspace.setup().warnings().iter().map(|it| format!("warning: {it}\n")).collect();
        if self.verbose {
            text += &workspace.setup().to_string();
            let others = workspace.repository_folders().filter(|(name, _)| !name.is_empty());
            text.extend(others.map(|(name, folder)| format!("repository @@{name}: {}\n", path_name(folder))));
        }
        // There is nowhere left to say that standard error is closed.
        _ = stream::stderr().write_all(text.as_bytes());
        Ok(workspace)
    }
}

fn parse_repository(text: &str) -> Result<(String, PathBuf), &'static str> {
    let pair = text.trim_start_matches('@').split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    pair.map(|(name, path)| (name.to_owned(), path.into())).ok_or("want NAME=PATH, such as rules_cc=../rules_cc")
}

/// Bazel's own flags, as `--name=value` in the order given, since a later one overrides an earlier.
struct BazelFlags(Vec<String>);

impl clap::Args for BazelFlags {
    fn augment_args(command: Command) -> Command {
        const HEADING: &str = "Bazel's flags (--noNAME turns a switch off)";
        let arg =
            |id: String| Arg::new(&id).long(&id).action(ArgAction::Append).help_heading(HEADING).hide_short_help(true);
        command.args(BAZEL_FLAGS.iter().flat_map(|flag| {
            let positive = arg(flag.name.to_owned()).help(flag.help).short((flag.name == "keep_going").then_some('k'));
            match flag.value {
                Some(value) => vec![positive.value_name(value)],
                None => vec![
                    positive.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true"),
                    arg(format!("no{}", flag.name)).num_args(0).default_missing_value("false").hide(true),
                ],
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for BazelFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for flag in BAZEL_FLAGS {
            let negative = flag.value.is_none().then(|| format!("no{}", flag.name));
            for id in negative.as_deref().into_iter().chain([flag.name]) {
                let values = matches.get_many::<String>(id).into_iter().flatten();
                let indices = matches.indices_of(id).into_iter().flatten();
                given.extend(indices.zip(values.map(|value| format!("--{}={value}", flag.name))));
            }
        }
        given.sort();
        Ok(Self(given.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
