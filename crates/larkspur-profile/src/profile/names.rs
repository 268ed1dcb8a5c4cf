//! Names that tell functions apart. Viewers merge equal names, and every `_impl` would be one row.
//!
//! pprof matches two profiles' functions by name, so a name must not depend on what happened to be
//! sampled, or on line numbers. Profilers see to the first by adding the namesakes that were loaded. pprof
//! also takes a name as a regular expression, so a suffix has no character that would keep it from matching itself.

use foldhash::HashMap;

use super::{Function, Profile};

const BUILT_IN: &str = " built-in";
const IN_FILE: &str = " in ";

impl Profile {
    /// A name for each function, by the index of its id.
    ///
    /// Starlark functions that share a name get their file, as in `_impl in cc.bzl`. Those that share that too
    /// are numbered from the top, as in `lambda in a.star #2`. A built-in that has the name of a Starlark
    /// function becomes `cc_test built-in`.
    pub fn unique_names(&self) -> Vec<String> {
        let mut in_starlark = HashMap::<&str, usize>::default();
        self.functions().filter(|it| it.has_source()).for_each(|it| *in_starlark.entry(&it.name).or_default() += 1);
        let mut names = Vec::from_iter(self.functions().map(|function| {
            let Function { name, file, .. } = function;
            match (function.has_source(), in_starlark.get(&**name)) {
                (false, Some(_)) => format!("{name}{BUILT_IN}"),
                (true, Some(2..)) => format!("{name}{IN_FILE}{}", file.replace(is_special_in_pattern, "~")),
                _ => name.to_string(),
            }
        }));

        // In a comparison, a deleted function has line 0. It comes last, and leaves the others their numbers.
        let place = |index: usize| (self.functions[index].line.wrapping_sub(1), self.functions[index].column);
        let mut order = Vec::from_iter(0..names.len());
        order.sort_by_key(|&index| (&names[index], place(index), &self.functions[index].file));
        let namesakes = order.chunk_by(|&a, &b| names[a] == names[b]).filter(|namesakes| namesakes.len() > 1);
        for (number, &index) in Vec::from_iter(namesakes.flat_map(|namesakes| (1..).zip(namesakes))) {
            names[index] += &format!(" #{number}");
        }
        names
    }
}

/// A dot is special too, but it matches itself.
fn is_special_in_pattern(character: char) -> bool {
    r"\+*?()|[]{}^$".contains(character)
}

impl Function {
    /// Takes off the suffix that [`Profile::unique_names`] added, so that the function matches itself in a
    /// profile with other namesakes. Version 0.1.0 put the file in brackets, as in `_impl (cc.bzl)`.
    pub(crate) fn without_suffix(mut self) -> Self {
        let plain = match self.has_source() {
            true => self.name.split_once(&format!(" ({}", self.file)).or(self.name.split_once(IN_FILE)).map(|it| it.0),
            false => self.name.strip_suffix(BUILT_IN),
        };
        if let Some(plain) = plain {
            self.name = plain.into();
        }
        self
    }
}
