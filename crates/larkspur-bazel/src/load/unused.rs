//! The `.bzl` files that nothing has loaded.

use std::collections::HashSet;
use std::sync::Arc;

use larkspur::{Dialect, Result, Source};

use super::workspace::Workspace;
use crate::model::Label;
use crate::repo::glob::{Wanted, search};
use crate::repo::pattern::Pattern;
use crate::starlark::environment::file_name;

impl Workspace {
    /// Reads each `.bzl` file that has not run, in the main repository's packages that have been loaded, and gives it
    /// to `visit` with its dialect. A file or a folder that cannot be read is passed over.
    pub fn for_each_unused_file(&self, mut visit: impl FnMut(&Arc<Source>, Dialect)) -> Result<()> {
        let (environment, pattern) = (&self.driver.environment, Pattern::new("**/*.bzl")?);
        let used: HashSet<_> = self.modules().into_iter().map(|(name, _)| name).collect();
        let check = |_| self.budget().check_interrupted();
        for package in self.loaded().packages().iter().filter(|package| package.build_file().repository().is_empty()) {
            let Ok(Some(folder)) = self.folder("", package.name()) else { continue };
            _ = search(&pattern, folder, Wanted::Files, check, |path| {
                let name = file_name(&Label::new("", package.name(), &path));
                if !used.contains(&name)
                    && let Ok(source) = environment.repositories.files.read(&folder.path.join(path), &name)
                {
                    visit(&source, environment.version().bzl_dialect());
                }
                Ok(())
            });
        }
        self.budget().check_interrupted()
    }
}
