//! Matches patterns against the cached listings of a package's folders.

use super::folder::Folder;
use super::pattern::Pattern;
use crate::model::label::join;

/// What a search collects.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Files,
    FilesAndFolders,
    Subpackages,
}

impl Pattern {
    /// Appends the matching paths below `package`, without entering its subpackages.
    pub fn search(&self, package: &Folder, wanted: Wanted, found: &mut Vec<String>) -> Result<(), String> {
        let mut pending = vec![(package, String::new(), self.start())];
        while let Some((folder, path, states)) = pending.pop() {
            let entries = match states[..] {
                [only] => match self.segments[only].split_once('*') {
                    Some((head, _)) => folder.entries_starting_with(head)?,
                    None => folder.entry(&self.segments[only]).map_or(&[][..], std::slice::from_ref),
                },
                _ => folder.entries()?,
            };
            for entry in entries {
                let mut next = self.step(&states, &entry.name);
                if next.is_empty() {
                    continue;
                }
                let is_match = next.last() == Some(&self.segments.len());
                next.truncate(next.len() - usize::from(is_match));
                let is_package = entry.folder.as_ref().is_some_and(|folder| folder.build_file().is_some());
                let is_wanted = match wanted {
                    Wanted::Files => entry.folder.is_none(),
                    Wanted::FilesAndFolders => !is_package,
                    Wanted::Subpackages => is_package,
                };
                if is_match && is_wanted {
                    found.push(join(&path, &entry.name));
                }
                if let Some(below) = entry.folder.as_deref().filter(|_| !is_package && !next.is_empty()) {
                    pending.push((below, join(&path, &entry.name), next));
                }
            }
        }
        Ok(())
    }
}
