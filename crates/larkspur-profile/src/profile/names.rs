//! Names that tell functions apart. Viewers merge equal names, and every `_impl` would be one row.

use foldhash::HashMap;

use super::{Function, Profile};

/// The suffixes, from shortest to longest: the file, then its line too, then the column too.
const PRECISIONS: usize = 3;

impl Profile {
    /// A name for each function, by the index of its id. One that is shared gets the shortest suffix
    /// that is enough: `_impl (cc.bzl)`, `lambda (a.star:3)` or `lambda (a.star:3:10)`.
    pub fn unique_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.functions().map(|function| function.name.to_string()).collect();
        for precision in 0..PRECISIONS {
            let mut uses = HashMap::<&str, usize>::default();
            names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
            let shared: Vec<_> = names.iter().map(|name| uses[name.as_str()] > 1).collect();
            for ((name, function), shared) in names.iter_mut().zip(self.functions()).zip(shared) {
                if shared && function.has_source() {
                    *name = format!("{}{}", function.name, function.suffix(precision));
                }
            }
        }
        names
    }
}

impl Function {
    fn suffix(&self, precision: usize) -> String {
        let Function { file, line, column, .. } = self;
        match precision {
            0 => format!(" ({file})"),
            1 => format!(" ({file}:{line})"),
            _ => format!(" ({file}:{line}:{column})"),
        }
    }

    /// Takes off the suffix that [`Profile::unique_names`] added. It depends on what else was in the
    /// profile, so it would keep a function from matching itself in another.
    pub(crate) fn without_suffix(mut self) -> Self {
        if let Some(name) = (0..PRECISIONS).find_map(|precision| self.name.strip_suffix(&self.suffix(precision))) {
            self.name = name.into();
        }
        self
    }
}
