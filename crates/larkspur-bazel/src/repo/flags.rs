//! Bazel's flags that change loading: those that are obeyed, and those that can only be warned of.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use larkspur::{Error, Result};

use crate::model::Version;

/// One of Bazel's own flags that is obeyed, in rc files and in [`Options::bazel_flags`](super::Options::bazel_flags).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BazelFlag {
    /// The name, without dashes.
    pub name: &'static str,
    /// What its value is. A flag without one is a switch, which `--noNAME` turns off.
    pub value: Option<&'static str>,
    /// What it does.
    pub help: &'static str,
}

const fn switch(name: &'static str, help: &'static str) -> BazelFlag {
    BazelFlag { name, value: None, help }
}

const fn valued(name: &'static str, value: &'static str, help: &'static str) -> BazelFlag {
    BazelFlag { name, value: Some(value), help }
}

/// All of Bazel's flags that are obeyed.
pub const BAZEL_FLAGS: &[BazelFlag] = &[
    valued("bazelrc", "FILE", "Read this rc file too"),
    switch("check_bzl_visibility", "Obey `visibility` in .bzl files"),
    switch("check_visibility", "Have --check report dependencies that are not visible"),
    valued("config", "NAME", "Take the flags of this section of the rc files"),
    valued("default_visibility", "public|private", "The visibility in packages that set none"),
    valued("deleted_packages", "LIST", "Folders whose BUILD file is passed over"),
    switch("enable_bzlmod", "Use MODULE.bazel"),
    switch("enable_platform_specific_config", "Take the rc files' section for this operating system"),
    switch("enable_workspace", "Use WORKSPACE"),
    switch("experimental_rule_extension_api", "Allow initializers, parents and subrules"),
    switch("experimental_starlark_type_checking", "Check the types of arguments and results (Bazel 9)"),
    switch("experimental_starlark_type_syntax", "Allow type annotations in .bzl files (Bazel 9)"),
    switch("graph:factored", "Put like targets in one box of a graph"),
    switch("home_rc", "Read ~/.bazelrc"),
    switch("ignore_all_rc_files", "Read no rc file"),
    switch("ignore_dev_dependency", "Leave out the main module's dev dependencies"),
    switch("implicit_deps", "Follow the dependencies that a rule's call did not set"),
    valued("incompatible_autoload_externally", "LIST", "Rules and rule sets that need no `load`"),
    switch(
        "incompatible_config_setting_private_default_visibility",
        "For --check, settings take the default visibility",
    ),
    switch("incompatible_disable_autoloads_in_main_repo", "Load those unasked only in other repositories"),
    switch("incompatible_disallow_empty_glob", "Fail when a `glob` matches nothing"),
    switch("incompatible_fail_on_unknown_attributes", "Refuse an unknown attribute even if it is None"),
    switch("incompatible_no_implicit_file_export", "For --check, source files are private unless they are exported"),
    switch("incompatible_simplify_unconditional_selects_in_rule_attrs", "Resolve a `select` that has only a default"),
    valued("inject_repository", "NAME=PATH", "Add a repository"),
    switch("keep_going", "Print what a query finds in spite of errors"),
    valued("nested_set_depth_limit", "N", "How deeply depsets may nest"),
    valued("output_base", "DIR", "Bazel's output base"),
    valued("output_user_root", "DIR", "The folder of Bazel's output bases"),
    valued("override_module", "NAME=PATH", "Take a module from this folder"),
    valued("override_repository", "NAME=PATH", "Take a repository from this folder"),
    switch("show_progress", "Show on a terminal how many packages have been loaded"),
    switch("system_rc", "Read /etc/bazel.bazelrc"),
    switch("tool_deps", "Follow the dependencies on tools"),
    valued("vendor_dir", "DIR", "The folder of vendored repositories"),
    switch("workspace_rc", "Read the workspace's .bazelrc"),
];

/// The flags that are taken from `build` lines too, since the check of dependencies speaks for a build.
pub(super) const BUILD_FLAGS: [&str; 3] = [
    "check_visibility",
    "incompatible_config_setting_private_default_visibility",
    "incompatible_no_implicit_file_export",
];

/// Switches that change loading and are not obeyed, with the first version in which each is on by default.
const OTHER_SWITCHES: &[(&str, u8)] = &[
    ("experimental_bzl_visibility", 0),
    ("experimental_dormant_deps", NEVER),
    ("experimental_enable_first_class_macros", 0),
    ("experimental_enable_starlark_set", 0),
    ("experimental_google_legacy_api", NEVER),
    ("experimental_sibling_repository_layout", NEVER),
    ("experimental_starlark_types", NEVER),
    ("incompatible_always_check_depset_elements", 0),
    ("incompatible_enable_deprecated_label_apis", 0),
    ("incompatible_existing_rules_immutable_view", 0),
    ("incompatible_fix_package_group_reporoot_syntax", 0),
    ("incompatible_no_attr_license", 0),
    ("incompatible_no_rule_outputs_param", NEVER),
    ("incompatible_package_group_has_public_syntax", 0),
    ("incompatible_resolve_select_keys_eagerly", NEVER),
    ("incompatible_stop_exporting_language_modules", NEVER),
    ("incompatible_struct_has_no_methods", 8),
    ("incompatible_unambiguous_label_stringification", 0),
    ("incompatible_use_plus_in_repo_names", 8),
];
const NEVER: u8 = u8::MAX;

/// Flags with values that change loading and are not obeyed, with their defaults.
const OTHER_VALUED: &[(&str, &str)] = &[
    ("experimental_builtins_bzl_path", "%bundled%"),
    ("experimental_builtins_injection_override", ""),
    ("flagfile", ""),
    ("max_computation_steps", "0"),
    ("package_path", "%workspace%"),
    ("repositories_without_autoloads", ""),
];

/// The place of a flag that is in no file.
pub(super) const COMMAND_LINE: &str = "the command line";

/// One use of a flag that changes loading.
#[derive(Clone, Debug)]
pub(super) struct Flag {
    pub name: &'static str,
    value: String,
    place: String,
}

impl Flag {
    /// The flags among `words` that change loading.
    pub fn all_in(words: &[&str], place: &str) -> Vec<Self> {
        let obeyed = BAZEL_FLAGS.iter().map(|flag| (flag.name, flag.value.is_some()));
        let others = OTHER_SWITCHES.iter().map(|it| (it.0, false)).chain(OTHER_VALUED.iter().map(|it| (it.0, true)));
        let known = obeyed.chain(others);
        let find = |name: &str| known.clone().find(|(known, _)| *known == name);
        let (mut words, mut flags) = (words.iter().copied(), Vec::new());
        while let Some(word) = words.next() {
            let Some(word) = word.strip_prefix("--").or((word == "-k").then_some("keep_going")) else { continue };
            let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let (name, value) = match (find(name), name.strip_prefix("no").and_then(find)) {
                (Some((name, true)), _) => (name, attached.or_else(|| words.next()).unwrap_or_default()),
                (Some((name, false)), _) => (name, attached.unwrap_or("true")),
                (None, Some((name, false))) => (name, "false"),
                _ => continue,
            };
            flags.push(Self { name, value: value.to_owned(), place: place.to_owned() });
        }
        flags
    }

    pub fn text(&self) -> &str {
        &self.value
    }

    pub fn is_on(&self) -> bool {
        !matches!(&*self.value.to_ascii_lowercase(), "false" | "no" | "0" | "f" | "n")
    }

    pub fn error(&self, reason: impl Display) -> Error {
        Error::new(format!("{self}: {reason}"))
    }

    fn list(&self) -> impl Iterator<Item = &str> {
        self.value.split(',').filter(|item| !item.is_empty())
    }

    /// A relative path on the command line starts from the working directory.
    fn path(&self, root: &Path, text: &str) -> PathBuf {
        let is_from_here = self.place == COMMAND_LINE && !text.starts_with(['%', '~']);
        if is_from_here { text.into() } else { expand_path(root, text) }
    }

    /// Applies `NAME=PATH`. An empty path takes back what was given for that name.
    fn add_folder(&self, root: &Path, folders: &mut Vec<(String, PathBuf)>) -> Result<()> {
        let (name, path) = self.value.split_once('=').ok_or_else(|| self.error("want NAME=PATH"))?;
        let name = name.trim_start_matches('@');
        folders.retain(|(earlier, _)| earlier != name);
        folders.extend((!path.is_empty()).then(|| (name.to_owned(), self.path(root, path))));
        Ok(())
    }

    /// Whether it asks for something that is not done.
    fn is_disobeyed(&self, version: Version) -> bool {
        OTHER_SWITCHES.iter().any(|&(name, since)| name == self.name && self.is_on() != (version as u8 >= since))
            || OTHER_VALUED.iter().any(|&(name, default)| name == self.name && self.value != default)
    }
}

impl Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}={} (from {})", self.name, self.value, self.place)
    }
}

/// A path from an rc file, which may start with `%workspace%` or `~`.
pub(super) fn expand_path(root: &Path, text: &str) -> PathBuf {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => root.join(text.strip_prefix("%workspace%").map_or(text, |rest| rest.trim_start_matches('/'))),
    }
}

/// What the flags come to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub check_bzl_visibility: bool,
    pub public_by_default: bool,
    pub deleted_packages: HashSet<String>,
    pub enable_bzlmod: Option<bool>,
    pub enable_workspace: bool,
    pub has_extension_api: bool,
    pub has_type_syntax: bool,
    pub checks_types: bool,
    pub ignore_dev_dependency: bool,
    /// Names of rules and providers, and `@name` for all of a rule set's.
    pub autoloads: Vec<String>,
    pub autoloads_in_main: bool,
    pub allow_empty_glob: bool,
    pub refuse_unknown_none: bool,
    pub simplify_selects: bool,
    pub max_depset_depth: u32,
    pub output_base: Option<PathBuf>,
    pub output_user_root: Option<PathBuf>,
    pub modules: Vec<(String, PathBuf)>,
    pub repositories: Vec<(String, PathBuf)>,
    pub vendor_dir: Option<PathBuf>,
    pub warnings: Vec<String>,
}

impl Settings {
    /// A version's defaults, changed by each flag in turn.
    pub(super) fn new(version: Version, root: &Path, flags: &[&Flag]) -> Result<Self> {
        let rule_sets = ["@protobuf", "@rules_android", "@rules_java", "@rules_python", "@rules_shell"];
        let mut settings = Self {
            check_bzl_visibility: true,
            enable_workspace: version == Version::Seven,
            has_extension_api: version > Version::Seven,
            has_type_syntax: true,
            autoloads: if version == Version::Eight { rule_sets.map(String::from).into() } else { Vec::new() },
            autoloads_in_main: version < Version::Nine,
            allow_empty_glob: version == Version::Seven,
            refuse_unknown_none: true,
            simplify_selects: version > Version::Seven,
            max_depset_depth: 3500,
            ..Self::default()
        };
        if let Some(flag) =
            flags.iter().find(|it| version < Version::Nine && it.name.starts_with("experimental_starlark_type_"))
        {
            return Err(flag.error("Bazel has this flag only from version 9"));
        }
        flags.iter().try_for_each(|flag| settings.apply(flag, root))?;
        let mut seen = HashSet::new();
        let last_uses = flags.iter().rev().filter(|flag| seen.insert(flag.name));
        let warning = |flag| format!("{flag} is not implemented, so Bazel may load this workspace differently");
        settings.warnings = last_uses.filter(|flag| flag.is_disobeyed(version)).map(warning).collect();
        Ok(settings)
    }

    fn apply(&mut self, flag: &Flag, root: &Path) -> Result<()> {
        let folder = || (!flag.value.is_empty()).then(|| flag.path(root, &flag.value));
        match flag.name {
            "check_bzl_visibility" => self.check_bzl_visibility = flag.is_on(),
            "default_visibility" => self.public_by_default = flag.value == "public",
            "deleted_packages" => {
                self.deleted_packages.extend(flag.list().map(|it| it.trim_start_matches(['@', '/']).to_owned()));
            }
            "enable_bzlmod" => self.enable_bzlmod = Some(flag.is_on()),
            "enable_workspace" => self.enable_workspace = flag.is_on(),
            "experimental_rule_extension_api" => self.has_extension_api = flag.is_on(),
            "experimental_starlark_type_checking" => self.checks_types = flag.is_on(),
            "experimental_starlark_type_syntax" => self.has_type_syntax = flag.is_on(),
            "ignore_dev_dependency" => self.ignore_dev_dependency = flag.is_on(),
            "incompatible_autoload_externally" => {
                let wanted = flag.list().filter(|item| !item.starts_with('-')).map(|it| it.trim_start_matches('+'));
                self.autoloads = wanted.map(|item| item.replace("@com_google_protobuf", "@protobuf")).collect();
            }
            "incompatible_disable_autoloads_in_main_repo" => self.autoloads_in_main = !flag.is_on(),
            "incompatible_disallow_empty_glob" => self.allow_empty_glob = !flag.is_on(),
            "incompatible_fail_on_unknown_attributes" => self.refuse_unknown_none = flag.is_on(),
            "incompatible_simplify_unconditional_selects_in_rule_attrs" => self.simplify_selects = flag.is_on(),
            "inject_repository" | "override_repository" => flag.add_folder(root, &mut self.repositories)?,
            "nested_set_depth_limit" => self.max_depset_depth = flag.value.parse().map_err(|it| flag.error(it))?,
            "output_base" => self.output_base = folder(),
            "output_user_root" => self.output_user_root = folder(),
            "override_module" => flag.add_folder(root, &mut self.modules)?,
            // Bazel takes this one from the workspace even on the command line.
            "vendor_dir" => self.vendor_dir = folder().map(|_| expand_path(root, &flag.value)),
            // The rest choose rc files and their sections, are for queries, or are only warned of.
            _ => {}
        }
        Ok(())
    }
}
