//! Works out how Bazel would be set up in a workspace: its version, its flags, and where it keeps repositories.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use larkspur::{Budget, Error, Limits, Result};
use larkspur_syntax::path_name;

use super::bazelisk::Choice;
use super::bazelrc::Bazelrc;
use super::files::Files;
use super::flags::{COMMAND_LINE, Flag, Settings};
use super::output_base::find_external;
use crate::model::Version;

/// How to load a workspace.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Folders in which each folder is a repository. If there are none, the `external` folder that Bazel left for
    /// the workspace is used.
    pub repository_folders: Vec<PathBuf>,
    /// Single repositories, by name. They win over all others.
    pub repositories: Vec<(String, PathBuf)>,
    /// The version to behave as. By default it is the one that the workspace asks for, or else the newest.
    pub version: Option<Version>,
    /// Any of the [`BAZEL_FLAGS`](super::BAZEL_FLAGS), as Bazel's command line would have them.
    pub bazel_flags: Vec<String>,
    /// How many threads to use. By default there is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// The limits. Steps are counted for each file, and memory for all that the workspace loads.
    pub limits: Limits,
    /// The budget of a larger job to charge, in place of [`limits`](Self::limits). Steps then count over all files.
    pub budget: Option<Budget>,
    /// Which files may be read.
    pub reach: Reach,
    /// Whether packages keep the implementations of their test rules, so that those can be run. Steps are then counted
    /// for each file even if there is a [`budget`](Self::budget).
    pub keeps_tests: bool,
}

/// Which files a workspace may have read on its behalf, after links are resolved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// Any, as in Bazel.
    #[default]
    Anywhere,
    /// Those in the workspace, in the repositories that the options name, and in those that Bazel keeps outside it.
    Workspace,
    /// Those in these folders.
    Folders(Vec<PathBuf>),
}

/// How Bazel would be set up in a workspace. `Display` gives all of it, as lines.
#[derive(Clone, Debug)]
pub struct Setup {
    root: PathBuf,
    choice: Choice,
    rc_files: Vec<PathBuf>,
    absent_rc_files: Vec<PathBuf>,
    flags: Vec<Flag>,
    pub(crate) settings: Settings,
    pub(super) reach: Reach,
    /// The `external` folder of Bazel's output base, unless the user named folders instead.
    pub(super) left_by_bazel: Option<PathBuf>,
    pub(super) repository_folders: Vec<PathBuf>,
    pub(super) repositories: Vec<(String, PathBuf)>,
}

impl Setup {
    /// The set-up of the workspace that `path` is in, and the reader for its own files.
    pub(crate) fn find(path: &Path, options: &Options, budget: Budget) -> Result<(Self, Files)> {
        let real = path.canonicalize().map_err(|error| cannot_open(path, &error))?;
        let root = Self::root_above(&real).map(Path::to_owned).ok_or_else(|| {
            Error::new(format!("{} is not in a Bazel workspace", path_name(&real)))
                .with_help("the root of a workspace has a MODULE.bazel, REPO.bazel or WORKSPACE file")
        })?;
        let roots = match &options.reach {
            Reach::Anywhere => None,
            Reach::Workspace => Some(vec![root.clone()]),
            Reach::Folders(folders) => Some(folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect()),
        };
        let files = Files { budget, roots };
        files.check(&root, "the workspace")?;
        let choice = match options.version {
            Some(version) => Choice::new(version, "as asked for"),
            None => Choice::of_workspace(&root, &files)?,
        };
        let words: Vec<&str> = options.bazel_flags.iter().map(String::as_str).collect();
        let command_line = Flag::all_in(&words, COMMAND_LINE);
        let bazelrc = Bazelrc::read(&root, choice.numbers, &command_line, &files)?;
        let flags = bazelrc.expand(&command_line)?;
        let settings = Settings::new(choice.version, &root, &flags)?;
        let setup = Self {
            reach: options.reach.clone(),
            flags: flags.into_iter().cloned().collect(),
            rc_files: bazelrc.files,
            absent_rc_files: bazelrc.absent_files,
            left_by_bazel: options.repository_folders.is_empty().then(|| find_external(&root, &settings)).flatten(),
            repository_folders: options.repository_folders.clone(),
            repositories: options.repositories.clone(),
            root,
            choice,
            settings,
        };
        Ok((setup, files))
    }

    /// The nearest folder at or above an absolute path that is marked as the root of a repository.
    pub fn root_above(path: &Path) -> Option<&Path> {
        const MARKERS: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"];
        path.ancestors().find(|folder| MARKERS.iter().any(|marker| folder.join(marker).is_file()))
    }

    /// The real path of the workspace.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The version of Bazel whose behaviour is followed.
    pub fn version(&self) -> Version {
        self.choice.version
    }

    /// The major, minor and patch numbers of that version.
    pub(crate) fn release(&self) -> [u32; 3] {
        self.choice.numbers
    }

    /// Whether one of the switches in [`BAZEL_FLAGS`](super::BAZEL_FLAGS) is on, if an rc file or the options set it.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.flags.iter().rfind(|flag| flag.name == name).map(Flag::is_on)
    }

    /// Whether an rc file that is read, or would be if it were there, is at or below `path`.
    pub(crate) fn has_rc_file_at(&self, path: &Path) -> bool {
        self.rc_files.iter().chain(&self.absent_rc_files).any(|file| file.starts_with(path))
    }

    /// The flags that would change what Bazel loads and are not obeyed, each as a sentence.
    pub fn warnings(&self) -> &[String] {
        &self.settings.warnings
    }

    /// The folders of repositories, from the first that is searched to the last.
    fn searched(&self) -> impl Iterator<Item = &PathBuf> {
        self.repository_folders.iter().rev().chain(&self.settings.vendor_dir).chain(&self.left_by_bazel)
    }

    /// Says what was assumed in looking for a repository.
    pub(super) fn assumptions(&self) -> String {
        let folders: Vec<_> = self.searched().map(|folder| path_name(folder)).collect();
        let places = match folders[..] {
            [] => "found no output base of Bazel's to look in".to_owned(),
            _ => format!("looked in {}", folders.join(" and ")),
        };
        format!("assumed Bazel {}, {}; {places}", self.version(), self.choice.reason)
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "workspace: {}", path_name(&self.root))?;
        writeln!(f, "version: Bazel {}, {}", self.version(), self.choice.reason)?;
        self.rc_files.iter().try_for_each(|file| writeln!(f, "rc file: {}", path_name(file)))?;
        self.flags.iter().try_for_each(|flag| writeln!(f, "flag: {flag}"))?;
        self.searched().try_for_each(|folder| writeln!(f, "folder of repositories: {}", path_name(folder)))
    }
}

pub(super) fn cannot_open(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot open {}: {error}", path.display()))
}
