//! Target patterns, such as `//lib/...` and `net:all`, as they are written.

use crate::model::label::{check_name, check_package, check_repository, join, quoted};

/// A target pattern, with any relative path made absolute.
#[derive(Debug, PartialEq)]
pub(super) struct TargetPattern<'t> {
    /// The repository with its one or two `@`, or nothing.
    pub repository: &'t str,
    pub path: String,
    pub form: Form<'t>,
}

/// What a [`TargetPattern`] asks for at its path.
#[derive(Debug, PartialEq)]
pub(super) enum Form<'t> {
    /// `//path:name`: one target of the package.
    Target(&'t str),
    /// `path`: the package's namesake if the path is a package, and otherwise the target that has this path.
    Path,
    /// `//path:all` and its like. A target of the name `unless` is meant instead, if the package has one.
    Package { members: Members, unless: Option<&'t str> },
    /// `//path/...`: every package at or below the path.
    Below(Members),
}

/// The targets of a package that a wildcard stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Members {
    Rules,
    All,
}

impl<'t> TargetPattern<'t> {
    /// Reads `text` as written in `folder`, which is a path from the root of the main repository.
    pub fn parse(text: &'t str, folder: &str) -> Result<Self, String> {
        Self::split(text, folder).map_err(|reason| format!("invalid target pattern {}: {reason}", quoted(text)))
    }

    fn split(text: &'t str, folder: &str) -> Result<Self, &'static str> {
        let (repository, rest) =
            if text.starts_with('@') { text.split_at(text.find("//").unwrap_or(text.len())) } else { ("", text) };
        let repository_name = repository.strip_prefix("@@").or(repository.strip_prefix('@')).unwrap_or_default();
        check_repository(repository_name)?;
        if rest.is_empty() {
            return Ok(Self { repository, path: String::new(), form: Form::Target(check_name(repository_name)?) });
        }
        let (is_absolute, rest) = rest.strip_prefix("//").map_or((false, rest), |rest| (true, rest));
        let (written, name) = rest.split_once(':').map_or((rest, None), |(path, name)| (path, Some(name)));
        let above = if written == "..." { Some("") } else { written.strip_suffix("/...") };
        let members = match name {
            Some("all") => Some(Members::Rules),
            Some("*" | "all-targets") => Some(Members::All),
            _ => None,
        };
        let form = match (above, name, members) {
            (Some(_), Some(_), None) => return Err("only `:all`, `:*` or `:all-targets` may follow `...`"),
            (Some(_), ..) => Form::Below(members.unwrap_or(Members::Rules)),
            (None, _, Some(members)) => Form::Package { members, unless: name.filter(|_| is_absolute) },
            (None, Some(name), None) => Form::Target(check_name(name)?),
            (None, None, _) if is_absolute => Form::Target(check_name(written.rsplit('/').next().unwrap_or(written))?),
            (None, None, _) => Form::Path,
        };
        let path = match (above.unwrap_or(written), is_absolute) {
            (path, true) => path.to_owned(),
            ("", false) => folder.to_owned(),
            (path, false) => join(folder, path),
        };
        check_package(&path)?;
        Ok(Self { repository, path, form })
    }
}
