//! A set of packages that have been loaded.

use std::fmt;
use std::sync::Arc;

use super::driver::Driver;
use crate::model::{LabelRef, Package, Target};

/// Packages of a workspace. It also keeps the `.bzl` files that they loaded, so that profiles can measure those.
pub struct Loaded {
    pub(super) packages: Vec<Arc<Package>>,
    pub(super) driver: Arc<Driver>,
}

impl Loaded {
    /// The packages, sorted by name.
    pub fn packages(&self) -> &[Arc<Package>] {
        &self.packages
    }

    /// The targets, in the order that `bazel query` prints them.
    pub fn targets(&self) -> impl Iterator<Item = (&Package, &Target)> {
        self.packages.iter().flat_map(|package| package.targets().iter().map(move |target| (&**package, target)))
    }

    /// A label as the workspace's own files would write it.
    pub fn display(&self, label: LabelRef<'_>) -> String {
        self.driver.environment.repositories.display(label)
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loaded").field("packages", &self.packages).finish_non_exhaustive()
    }
}
