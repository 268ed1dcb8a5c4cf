//! The error of a repository that cannot be found.

use std::fmt;

/// The error of a label whose repository was not supplied, or whose name means nothing where it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingRepository {
    pub(super) name: String,
    /// The repository that does not declare the name, if that is the trouble.
    pub(super) undeclared_in: Option<String>,
}

impl MissingRepository {
    /// A name under which the repository can be supplied.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the name means something where it is written, so that Bazel could fetch the repository.
    pub fn is_declared(&self) -> bool {
        self.undeclared_in.is_none()
    }
}

impl fmt::Display for MissingRepository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.undeclared_in.as_deref() {
            None => write!(f, "repository @{} is missing", self.name),
            Some("") => write!(f, "no repository is visible as @{} from the main repository", self.name),
            Some(user) => write!(f, "no repository is visible as @{} from @@{user}", self.name),
        }
    }
}

impl std::error::Error for MissingRepository {}
