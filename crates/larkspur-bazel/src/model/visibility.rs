//! Sets of packages, as `package_group` and `visibility` write them.

use super::label::{Label, LabelRef, Written, quoted};
use super::version::Version;

/// One entry of a package group, or of the visibility of a `.bzl` file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PackageSpec {
    /// `public`: every package.
    Public,
    /// `private`: no package.
    Private,
    /// `//path`, `//path/...`, or either after a minus sign.
    Packages {
        /// The repository's canonical name.
        repository: Box<str>,
        /// The package's path.
        package: Box<str>,
        /// Whether the packages below it are meant too.
        is_recursive: bool,
        /// Whether they are taken out of the group.
        is_negative: bool,
    },
}

impl PackageSpec {
    /// Reads `text` as written in the package of `base`. `canonical` maps an apparent repository name.
    pub(crate) fn parse(text: &str, base: &Label, canonical: impl FnOnce(&str) -> String) -> Result<Self, String> {
        let invalid = |reason: &str| format!("invalid package specification {}: {reason}", quoted(text));
        let (is_negative, rest) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        match rest {
            "public" | "private" if is_negative => return Err(invalid("`public` and `private` cannot be negated")),
            "public" => return Ok(Self::Public),
            "private" => return Ok(Self::Private),
            _ if !rest.contains("//") || !rest.starts_with(['/', '@']) => {
                return Err(invalid("it must start with `//` or `@`, or be `public` or `private`"));
            }
            _ => {}
        }
        let above = rest.strip_suffix("...").filter(|above| above.ends_with('/'));
        let path = above.map_or(rest, |above| if above.ends_with("//") { above } else { &above[..above.len() - 1] });
        let as_label = format!("{path}:all");
        let written = Written::parse(&as_label).map_err(|_| invalid("it is not the path of a package"))?;
        let mapped = written.apparent_repository().map(canonical);
        let LabelRef { repository, package, .. } = written.resolve(base.as_ref(), mapped.as_deref());
        let is_recursive = above.is_some();
        Ok(Self::Packages { repository: repository.into(), package: package.into(), is_recursive, is_negative })
    }

    /// Whether it speaks of the package that `label` is in, to include it or to take it out.
    pub fn covers(&self, label: LabelRef<'_>) -> bool {
        match self {
            Self::Public => true,
            Self::Private => false,
            Self::Packages { repository, package, is_recursive, .. } => {
                let is_below = |rest: &str| *is_recursive && (package.is_empty() || rest.starts_with('/'));
                let rest = label.package.strip_prefix(&**package);
                **repository == *label.repository && rest.is_some_and(|rest| rest.is_empty() || is_below(rest))
            }
        }
    }

    /// Whether it takes packages out of a group.
    pub fn is_negative(&self) -> bool {
        matches!(self, Self::Packages { is_negative: true, .. })
    }
}

/// Checks the labels of a `visibility` list one at a time.
#[derive(Default)]
pub(crate) struct VisibilityCheck {
    count: usize,
    has_constant: bool,
    misspelt: Option<Label>,
}

impl VisibilityCheck {
    pub fn add(&mut self, label: LabelRef<'_>) {
        self.count += 1;
        match label.name {
            _ if !label.is_beside(LabelRef::PUBLIC) => {}
            "public" | "private" => self.has_constant = true,
            "__pkg__" | "__subpackages__" => {}
            _ => self.misspelt = Some(label.to_label()),
        }
    }

    pub fn finish(self, version: Version) -> Result<(), String> {
        const CONSTANTS: &str = "//visibility:public or //visibility:private";
        match self.misspelt {
            Some(label) => Err(format!("invalid visibility {label}: want {CONSTANTS}")),
            None if self.has_constant && self.count > 1 && version == Version::Seven => {
                Err(format!("in Bazel 7, {CONSTANTS} must stand alone"))
            }
            None => Ok(()),
        }
    }
}

/// A visibility in its simplest form, with the package of `file` added.
pub(crate) fn also_visible_to(mut labels: Vec<Label>, file: &Label) -> Vec<Label> {
    if labels.iter().any(|label| label.as_ref() == LabelRef::PUBLIC) {
        return vec![LabelRef::PUBLIC.to_label()];
    }
    labels.retain(|label| label.as_ref() != LabelRef::PRIVATE);
    let own = file.sibling("__pkg__");
    if !labels.contains(&own) {
        labels.push(own);
    }
    labels
}
