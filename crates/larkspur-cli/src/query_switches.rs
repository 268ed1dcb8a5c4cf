//! The switches of `bazel query`, each of which may be written `--NAME`, `--noNAME` or `--NAME=BOOL`.

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command};

const SWITCHES: [(&str, &str); 4] = [
    ("keep_going", "Print what can be found in spite of errors, and exit with 3 [default: only with no expression]"),
    ("implicit_deps", "Follow the dependencies that a rule's call did not set, unless --noimplicit_deps"),
    ("tool_deps", "Follow the dependencies on tools, unless --notool_deps"),
    ("graph:factored", "Put like targets in one box of a graph, unless --nograph:factored"),
];

/// The switches that were given, each with the value that it was given last.
pub struct Switches(Vec<(&'static str, bool)>);

impl Switches {
    pub fn get(&self, name: &str) -> Option<bool> {
        self.0.iter().find(|(it, _)| *it == name).map(|(_, value)| *value)
    }
}

impl clap::Args for Switches {
    fn augment_args(command: Command) -> Command {
        command.args(SWITCHES.iter().flat_map(|&(name, help)| {
            let both = [name.to_owned(), format!("no{name}")];
            let [on, off] = both.clone().map(|id| {
                Arg::new(&id)
                    .long(id)
                    .action(ArgAction::Set)
                    .overrides_with_all(&both)
                    .value_parser(BoolishValueParser::new())
            });
            let on = on.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true");
            let on = on.help(help).hide_possible_values(true).short((name == "keep_going").then_some('k'));
            [on, off.num_args(0).default_missing_value("false").hide(true)]
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Switches {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let value = |name: &str| matches.get_one::<bool>(name).or(matches.get_one(&format!("no{name}"))).copied();
        Ok(Self(SWITCHES.iter().filter_map(|&(name, _)| Some((name, value(name)?))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|switches| *self = switches)
    }
}
