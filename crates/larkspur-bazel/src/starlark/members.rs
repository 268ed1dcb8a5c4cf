//! The one namespace that a package's rules, files and groups share, and the clashes in it.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use larkspur::{Error, Result};

use crate::model::label::quoted;
use crate::model::{File, FileKind, Label, Package, PackageGroup, Target};

/// A package whose lists are still in the order of declaration, with an index by name.
pub(super) struct Members {
    pub package: Package,
    /// Each member, with the hash of its name.
    by_name: HashTable<(Member, u64)>,
    hasher: RandomState,
    /// Each folder that some output is in, with the name of one such output.
    output_folders: HashMap<Box<str>, Box<str>, RandomState>,
}

/// A position in one of the package's lists.
#[derive(Clone, Copy)]
pub(super) enum Member {
    Rule(u32),
    File(u32),
    Group(u32),
}

impl Members {
    pub fn new(build_file: Label) -> Self {
        let file = File::new(build_file.name(), FileKind::Source);
        let (by_name, hasher, output_folders) = Default::default();
        let mut members = Self { package: Package::empty(build_file), by_name, hasher, output_folders };
        members.add_file(file);
        members
    }

    fn name(&self, member: Member) -> &str {
        match member {
            Member::Rule(position) => &self.package.targets[position as usize].name,
            Member::File(position) => &self.package.declared_files[position as usize].name,
            Member::Group(position) => &self.package.groups[position as usize].name,
        }
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<Member> {
        let hash = self.hasher.hash_one(name);
        self.by_name.find(hash, |&(member, its)| its == hash && self.name(member) == name).map(|&(member, _)| member)
    }

    /// Fails if `name` is taken. A symbolic macro keeps its name for itself, so `own_macro` is that of the running one.
    #[inline]
    pub fn check_free(&self, name: &str, own_macro: Option<&str>) -> Result<()> {
        let macros = &self.package.macro_names;
        match self.find(name) {
            Some(member) => Err(self.clash(name, member)),
            None if !macros.is_empty() && own_macro != Some(name) && macros.contains(name) => {
                Err(Error::new(format!("there is already a symbolic macro named {}", quoted(name))))
            }
            None => Ok(()),
        }
    }

    #[cold]
    pub fn clash(&self, name: &str, first: Member) -> Error {
        let at = |(line, column)| format!("{}:{line}:{column}", self.package.build_file.path());
        let help = match first {
            Member::Rule(position) => {
                let target = &self.package.targets[position as usize];
                format!("it is the {} from {}", target.class.name(), at(target.position()))
            }
            Member::File(position) => match &self.package.declared_files[position as usize].kind {
                FileKind::Source => "it is the BUILD file itself".to_owned(),
                FileKind::Exported(_) => "it is a source file that `exports_files` names".to_owned(),
                FileKind::Output(rule) => format!("it is an output of {}", quoted(rule)),
            },
            Member::Group(position) => {
                format!("it is the package_group from {}", at(self.package.groups[position as usize].parenthesis))
            }
        };
        Error::new(format!("there is already a target named {}", quoted(name))).with_help(help)
    }

    /// Fails if the outputs of one rule clash with each other or with what is declared.
    pub fn check_outputs(&mut self, outputs: &[Box<str>], own_macro: Option<&str>) -> Result<()> {
        let overlap = |file: &str, inner: &str| {
            Error::new(format!("the output {} cannot also be the folder of the output {}", quoted(file), quoted(inner)))
        };
        let mut own = HashSet::with_hasher(RandomState::default());
        for output in outputs {
            if !own.insert(&**output) {
                return Err(Error::new(format!("the rule has two outputs named {}", quoted(output))));
            }
            self.check_free(output, own_macro)?;
            if let Some(inner) = self.output_folders.get(output) {
                return Err(overlap(output, inner));
            }
            // Going outwards, the first folder that is known has had all those around it checked.
            for folder in output.rmatch_indices('/').map(|(slash, _)| &output[..slash]) {
                if self.output_folders.contains_key(folder) {
                    break;
                } else if own.contains(folder) || self.is_output(folder) {
                    return Err(overlap(folder, output));
                }
                self.output_folders.insert(folder.into(), output.clone());
            }
        }
        Ok(())
    }

    fn is_output(&self, name: &str) -> bool {
        let files = &self.package.declared_files;
        matches!(self.find(name), Some(Member::File(at)) if matches!(files[at as usize].kind, FileKind::Output(_)))
    }

    #[inline]
    fn index(&mut self, member: Member) {
        let hash = self.hasher.hash_one(self.name(member));
        self.by_name.insert_unique(hash, (member, hash), |&(_, hash)| hash);
    }

    /// Adds a rule whose name is free.
    #[inline]
    pub fn add_rule(&mut self, target: Target) {
        self.package.targets.push(target);
        self.index(Member::Rule(self.package.targets.len() as u32 - 1));
    }

    /// Adds a file whose name is free.
    pub fn add_file(&mut self, file: File) {
        self.package.declared_files.push(file);
        self.index(Member::File(self.package.declared_files.len() as u32 - 1));
    }

    /// Adds a group whose name is free.
    pub fn add_group(&mut self, group: PackageGroup) {
        self.package.groups.push(group);
        self.index(Member::Group(self.package.groups.len() as u32 - 1));
    }
}
