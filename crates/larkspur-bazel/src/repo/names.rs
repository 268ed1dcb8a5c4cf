//! The canonical names that Bazel gives to repositories.
//!
//! Bazel builds them from parts joined by `+` (`~` in Bazel 7): `MODULE+` for a module, and `MODULE++EXTENSION+NAME`
//! for what an extension or repository rule made. A *plain* name has no such parts, as in a `WORKSPACE` file.

use crate::model::Version;

/// The modules whose canonical names are plain.
const WELL_KNOWN: [&str; 3] = ["bazel_tools", "local_config_platform", "platforms"];

/// A canonical name, taken apart.
pub(super) struct Parts<'a> {
    /// The module, or the module that made the repository. It is empty for the main module.
    pub module: &'a str,
    /// The extension that made it, and the name that it gave.
    pub generated: Option<(&'a str, &'a str)>,
}

impl<'a> Parts<'a> {
    pub fn of(canonical: &'a str) -> Self {
        match canonical.split(['+', '~']).collect::<Vec<_>>()[..] {
            ["_main", .., extension, name] => Self { module: "", generated: Some((extension, name)) },
            [module, .., extension, name] => Self { module, generated: Some((extension, name)) },
            [module, ..] => Self { module, generated: None },
            [] => Self { module: canonical, generated: None },
        }
    }

    /// The module's name, or the name that the extension gave.
    pub fn short_name(&self) -> &'a str {
        self.generated.map_or(self.module, |(_, name)| name)
    }
}

pub(super) fn is_plain(canonical: &str) -> bool {
    !canonical.is_empty() && !canonical.contains(['+', '~'])
}

pub(super) fn separator(version: Version) -> char {
    if version == Version::Seven { '~' } else { '+' }
}

pub(super) fn of_module(module: &str, version: Version) -> String {
    if WELL_KNOWN.contains(&module) { module.to_owned() } else { format!("{module}{}", separator(version)) }
}

/// The name of what an extension made. `maker` is the canonical name of the extension's repository.
pub(super) fn of_generated(maker: &str, extension: &str, name: &str, version: Version) -> String {
    let maker = if maker.is_empty() && version == Version::Seven { "_main" } else { maker };
    [maker, extension, name].join(&separator(version).to_string())
}

/// What Bazel puts in a label in place of a repository that `user` does not declare. Such a label may be passed around.
pub(super) fn of_undeclared(apparent: &str, user: &str) -> String {
    format!("[unknown repo '{apparent}' requested from @@{user}]")
}

/// The apparent name and the user that [`of_undeclared`] was given.
pub(super) fn undeclared_parts(canonical: &str) -> Option<(&str, &str)> {
    canonical.strip_prefix("[unknown repo '")?.strip_suffix(']')?.split_once("' requested from @@")
}
