//! The few options in a workspace's `.bazelrc` that change what `bazel query` loads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::text_file;

/// What `.bazelrc` and the files that it imports say for every `query`.
#[derive(Default)]
pub(crate) struct Bazelrc {
    pub deleted_packages: HashSet<String>,
    pub disallow_empty_glob: Option<bool>,
    pub enable_bzlmod: Option<bool>,
    pub output_base: Option<PathBuf>,
    pub output_user_root: Option<PathBuf>,
}

impl Bazelrc {
    pub fn of_workspace(root: &Path) -> Self {
        let mut options = Self::default();
        options.read(root, &root.join(".bazelrc"), &mut HashSet::new());
        options
    }

    fn read(&mut self, root: &Path, file: &Path, seen: &mut HashSet<PathBuf>) {
        if !file.canonicalize().is_ok_and(|file| seen.insert(file)) {
            return;
        }
        let text = text_file(file).replace("\\\r\n", "").replace("\\\n", "");
        for words in text.lines().filter_map(shlex::split) {
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["import" | "try-import", file] => self.read(root, &path(root, file), seen),
                ["startup" | "common" | "always" | "query", words @ ..] => {
                    for (index, word) in words.iter().enumerate() {
                        let (flag, value) = word.split_once('=').map_or((*word, None), |(f, v)| (f, Some(v)));
                        self.set(root, flag, value, words.get(index + 1).copied());
                    }
                }
                _ => {}
            }
        }
    }

    fn set(&mut self, root: &Path, flag: &str, attached: Option<&str>, next_word: Option<&str>) {
        let is_on = !flag.starts_with("--no") && !matches!(attached, Some("false" | "no" | "0"));
        match (flag, attached.or(next_word)) {
            ("--incompatible_disallow_empty_glob" | "--noincompatible_disallow_empty_glob", _) => {
                self.disallow_empty_glob = Some(is_on);
            }
            ("--enable_bzlmod" | "--noenable_bzlmod", _) => self.enable_bzlmod = Some(is_on),
            ("--deleted_packages", Some(list)) => {
                let packages = list.split(',').filter(|package| !package.is_empty());
                self.deleted_packages.extend(packages.map(|package| package.trim_start_matches("//").to_owned()));
            }
            ("--output_base", Some(folder)) => self.output_base = Some(path(root, folder)),
            ("--output_user_root", Some(folder)) => self.output_user_root = Some(path(root, folder)),
            _ => {}
        }
    }
}

fn path(root: &Path, text: &str) -> PathBuf {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => root.join(text.strip_prefix("%workspace%/").unwrap_or(text)),
    }
}
