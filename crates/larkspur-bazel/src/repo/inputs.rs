//! Finds the files that go into defining repositories, without running a repository rule or an extension.

use std::collections::BTreeSet;

use larkspur::{ErrorKind, Program, Result};

use super::repositories::Repositories;

impl Repositories {
    /// The paths of the files in a repository whose labels stand in its `MODULE.bazel` or `WORKSPACE`, or in a `.bzl`
    /// file that is itself among them. A label that is put together as the code runs is not found.
    pub fn inputs_of_definitions(&self, canonical: &str) -> Result<BTreeSet<String>> {
        let (Some(manifest), root) = (self.manifest(canonical), self.root(canonical)?) else {
            return Ok(BTreeSet::new());
        };
        let dialect = self.setup.version().bzl_dialect();
        let (mut found, mut waiting) = (BTreeSet::new(), manifest.named_files.clone());
        while let Some(path) = waiting.pop() {
            self.files.budget.check_interrupted()?;
            let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
            let entry = root.descend(folders)?.map(|folder| folder.entry(name)).transpose()?.flatten();
            if found.insert(path.clone()) && name.ends_with(".bzl") && entry.is_some_and(|entry| entry.is_file()) {
                let package = root.package_on(folders)?.map_or("", |package| &package.relative);
                let source = self.files.read(&root.path.join(&path), &path)?;
                let scan = || Program::with_syntax_tree(&source, dialect, |it| manifest.files_in(it, package));
                match self.files.budget.enter(scan) {
                    // Bazel cannot run such a file, so nothing that it names is used.
                    Err(error) if error.kind() == ErrorKind::Syntax => {}
                    named => waiting.extend(named?),
                }
            }
        }
        Ok(found)
    }
}
