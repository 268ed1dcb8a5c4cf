//! The `.bzl` files that packages load, directly or through others.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::{BzlFile, Label, Package};

/// Whether a file comes before or after the files that it loads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loader {
    First,
    Last,
}

/// Walks the loads of packages, and gives each file once in all.
#[derive(Default)]
pub(super) struct LoadWalk<'p> {
    seen: HashSet<&'p Label>,
}

impl<'p> LoadWalk<'p> {
    /// The files that a package needs and that no earlier call gave.
    pub fn new_files(&mut self, package: &'p Package, loader: Loader) -> Vec<&'p BzlFile> {
        let (mut files, mut path) = (Vec::new(), vec![(None, package.loads().iter())]);
        while let Some((file, rest)) = path.last_mut() {
            if let Some(next) = rest.map(Arc::as_ref).find(|next| self.seen.insert(&next.label)) {
                files.extend((loader == Loader::First).then_some(next));
                path.push((Some(next), next.loads.iter()));
            } else {
                files.extend(file.filter(|_| loader == Loader::Last));
                path.pop();
            }
        }
        files
    }
}
