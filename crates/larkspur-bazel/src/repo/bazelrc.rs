//! Reads the rc files that Bazel reads, and gives the flags that `bazel query` would get from them, in order.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use larkspur::{Error, Result};
use larkspur_syntax::path_name;

use super::bazelisk::numbers;
use super::files::{Files, MAX_SETTINGS_BYTES, read_settings};
use super::flags::{BUILD_FLAGS, Flag, expand_path};

/// How deeply files may import one another, and `--config` may lead to `--config`.
const MAX_DEPTH: usize = 100;
/// The most flags after expansion. Configs that each name another twice would otherwise double them without end.
const MAX_FLAGS: usize = 100_000;

/// The lines of all rc files that concern `query`.
pub(super) struct Bazelrc<'r> {
    root: &'r Path,
    release: [u32; 3],
    /// For the file that is being read, and those that it imports.
    reader: Files,
    /// Every file that was read, in order.
    pub files: Vec<PathBuf>,
    /// The files that would have been read if they were there.
    pub absent_files: Vec<PathBuf>,
    /// The flags of each section, such as `common` or `query:ci`.
    sections: HashMap<String, Vec<Flag>>,
    /// The files that are being read, outermost first.
    importing: Vec<PathBuf>,
    bytes_read: usize,
}

impl<'r> Bazelrc<'r> {
    /// Reads the system's, the workspace's and the user's files, unless the command line says otherwise.
    pub fn read(root: &'r Path, release: [u32; 3], command_line: &[Flag], reader: &Files) -> Result<Self> {
        let (files, absent_files, sections, importing) = Default::default();
        let mut bazelrc =
            Self { root, release, reader: reader.clone(), files, absent_files, sections, importing, bytes_read: 0 };
        let switch = |name: &str| command_line.iter().rev().find(|flag| flag.name == name).map(Flag::is_on);
        if switch("ignore_all_rc_files") == Some(true) {
            return Ok(bazelrc);
        }
        let system_folder = if cfg!(windows) { env::var_os("ProgramData") } else { Some("/etc".into()) };
        let usual = [
            ("system_rc", system_folder.map(|folder| Path::new(&folder).join("bazel.bazelrc"))),
            ("workspace_rc", Some(root.join(".bazelrc"))),
            ("home_rc", env::home_dir().map(|home| home.join(".bazelrc"))),
        ];
        let usual = usual.into_iter().filter_map(|(name, path)| path.filter(|_| switch(name) != Some(false)));
        let from_variable = env::var("BAZELRC").ok().filter(|_| release[0] >= 9).unwrap_or_default();
        let from_flags = command_line.iter().filter(|flag| flag.name == "bazelrc").map(Flag::text);
        let named = from_variable.split_terminator(',').chain(from_flags.take_while(|path| *path != "/dev/null"));
        for (path, is_required) in usual.map(|path| (path, false)).chain(named.map(|path| (path.into(), true))) {
            if !path.canonicalize().is_ok_and(|real| bazelrc.files.contains(&real)) {
                bazelrc.reader = if path.starts_with(root) { reader.clone() } else { reader.anywhere() };
                bazelrc.import(&path, is_required)?;
            }
        }
        Ok(bazelrc)
    }

    fn import(&mut self, path: &Path, is_required: bool) -> Result<()> {
        let Some(text) = read_settings(path, &self.reader)? else {
            self.absent_files.push(path.to_owned());
            let missing = || Error::new(format!("cannot read {}: there is no such file", path.display()));
            return if is_required { Err(missing()) } else { Ok(()) };
        };
        let real = path.canonicalize()?;
        // Opening a file costs as much as reading some kilobytes of it.
        self.bytes_read += text.len() + 1024;
        if self.importing.contains(&real) {
            return Err(Error::new(format!("{} imports itself", path.display())));
        } else if self.importing.len() >= MAX_DEPTH || self.bytes_read > MAX_SETTINGS_BYTES {
            let limits = format!("rc files may nest {MAX_DEPTH} deep, and have 4 MiB in all");
            return Err(Error::new(format!("cannot read {}: {limits}", path.display())));
        }
        self.files.push(real.clone());
        self.importing.push(real);
        let mut line_number = 1;
        for line in logical_lines(&text) {
            let place = format!("{}:{line_number}", path_name(path.strip_prefix(self.root).unwrap_or(path)));
            line_number += line.matches('\n').count();
            self.line(&words(line), &place).map_err(|error| error.context(&place))?;
        }
        self.importing.pop();
        Ok(())
    }

    fn line(&mut self, words: &[String], place: &str) -> Result<()> {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match words[..] {
            [verb @ ("import" | "try-import"), file] => self.import(&expand_path(self.root, file), verb == "import"),
            ["try-import-if-bazel-version", condition, file] if holds(condition, self.release)? => {
                self.import(&expand_path(self.root, file), false)
            }
            [verb @ ("import" | "try-import"), ..] => Err(Error::new(format!("`{verb}` takes one file"))),
            [section, ref flags @ ..] if !flags.is_empty() => {
                let (command, config) = section.split_at(section.find(':').unwrap_or(section.len()));
                let command = if command == "always" { "common" } else { command };
                if matches!(command, "startup" | "common" | "query") {
                    self.sections.entry([command, config].concat()).or_default().extend(Flag::all_in(flags, place));
                } else if section == "build" {
                    let obeyed = Flag::all_in(flags, place).into_iter().filter(|it| BUILD_FLAGS.contains(&it.name));
                    self.sections.entry("build".to_owned()).or_default().extend(obeyed);
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The flags of the rc files and then of the command line, with each `--config` replaced by what it stands for.
    pub fn expand<'f>(&'f self, command_line: &'f [Flag]) -> Result<Vec<&'f Flag>> {
        const PLATFORM_FLAG: &str = "enable_platform_specific_config";
        let mut flags = Vec::new();
        let sections = ["startup", "common", "build", "query"].into_iter().filter_map(|name| self.sections.get(name));
        for flag in sections.flatten().chain(command_line) {
            self.push(flag, &mut Vec::new(), &mut flags)?;
        }
        if let Some(at) = flags.iter().rposition(|flag| flag.name == PLATFORM_FLAG).filter(|&at| flags[at].is_on()) {
            let later = flags.split_off(at + 1);
            for flag in self.config(env::consts::OS).flatten() {
                self.push(flag, &mut Vec::new(), &mut flags)?;
            }
            flags.extend(later);
        }
        Ok(flags)
    }

    fn config(&self, name: &str) -> impl Iterator<Item = &Vec<Flag>> + use<'_> {
        ["common", "query"].map(|command| self.sections.get(&format!("{command}:{name}"))).into_iter().flatten()
    }

    /// Appends a flag, and then its expansion if it is a `--config`. `within` has the configs that led to it.
    fn push<'f>(&'f self, flag: &'f Flag, within: &mut Vec<&'f str>, flags: &mut Vec<&'f Flag>) -> Result<()> {
        flags.push(flag);
        if flag.name != "config" {
            return Ok(());
        }
        let name = flag.text();
        if within.contains(&name) {
            return Err(flag.error("it leads back to itself"));
        } else if within.len() >= MAX_DEPTH || flags.len() > MAX_FLAGS {
            return Err(flag.error(format!("configs may nest {MAX_DEPTH} deep, and give {MAX_FLAGS} flags")));
        } else if self.config(name).next().is_none() {
            let known = self.sections.keys().filter_map(|section| Some(section.split_once(':')?.1));
            return Err(flag.error("no rc file defines it for `common` or `query`").with_suggestion(name, known));
        }
        within.push(name);
        self.config(name).flatten().try_for_each(|flag| self.push(flag, within, flags))?;
        within.pop();
        Ok(())
    }
}

/// The lines of `text` with their ends. A line that ends in a backslash goes on.
fn logical_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut ends = text.match_indices('\n').map(|(at, _)| at + 1);
        let end = ends.find(|&end| !text[..end].ends_with("\\\n") && !text[..end].ends_with("\\\r\n"));
        let (line, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        (!line.is_empty()).then_some(line)
    })
}

/// Splits a line as Bazel does. Unlike a shell, it starts a comment in the middle of a word, obeys a backslash between
/// single quotes, and lets a quote stay open.
fn words(line: &str) -> Vec<String> {
    let line = line.replace("\\\r\n", "").replace("\\\n", "");
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = line.trim().chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.extend(characters.next()),
            (_, Some(open)) if character == open => quote = None,
            ('"' | '\'', None) => quote = Some(character),
            ('#', None) => break,
            (' ' | '\t' | '\r', None) => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

/// Whether a condition such as `>=8.1.0` or `~8` holds for a release.
fn holds(condition: &str, release: [u32; 3]) -> Result<bool> {
    let (operator, text) = condition.split_at(condition.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
    let order = release.cmp(&numbers(text, [0; 3]));
    let fixed = text.split('.').count().min(2);
    Ok(match operator {
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "~" => order.is_ge() && release[..fixed] == numbers(text, [0; 3])[..fixed],
        _ => return Err(Error::new(format!("invalid version condition {condition:?}"))),
    })
}
