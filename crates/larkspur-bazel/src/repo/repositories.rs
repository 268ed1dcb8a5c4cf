//! Which repositories there are, and which one a name means in each of them.
//!
//! A repository's canonical name is the name of its folder. Bazel builds those from parts joined by `+` (`~` in
//! Bazel 7): `MODULE+` for a module, and `MODULE++EXTENSION+NAME` for what an extension or repository rule made.
//! A name that a repository does not declare is looked for in the main repository's names and then among all
//! folders, so a flat folder of plainly named repositories needs no module files.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use larkspur::Limits;

use super::folder::{Exclusions, Folder};
use super::manifest::{Dependency, Manifest};
use crate::model::{Label, Version};

/// The main repository and all that were supplied.
pub(crate) struct Repositories {
    /// By canonical name, which is empty for the main repository.
    all: BTreeMap<String, Repository>,
    /// The canonical names of modules by name, and of generated repositories by the name that their maker gave them.
    by_short_name: HashMap<String, Vec<String>>,
    /// Names given one by one, which win over everything else.
    chosen: Vec<String>,
    version: Version,
    /// For running module files.
    limits: Limits,
}

pub(crate) struct Repository {
    pub root: Folder,
    manifest: OnceLock<Manifest>,
    /// Apparent names to canonical ones.
    mapping: OnceLock<HashMap<String, String>>,
}

/// A canonical name, taken apart.
struct Parts<'a> {
    /// The module, or the module that made the repository. It is empty for the main module.
    module: &'a str,
    /// The extension that made it, and the name that it gave.
    generated: Option<(&'a str, &'a str)>,
}

impl<'a> Parts<'a> {
    fn of(canonical: &'a str) -> Self {
        match canonical.split(['+', '~']).collect::<Vec<_>>()[..] {
            ["_main", .., extension, name] => Self { module: "", generated: Some((extension, name)) },
            [module, .., extension, name] => Self { module, generated: Some((extension, name)) },
            [module, ..] => Self { module, generated: None },
            [] => Self { module: canonical, generated: None },
        }
    }

    fn short_name(&self) -> &'a str {
        self.generated.map_or(self.module, |(_, name)| name)
    }
}

impl Repositories {
    /// `folders` and `chosen` hold names and paths; of two with one name, the later wins.
    pub fn new(
        main: Folder,
        manifest: Manifest,
        folders: Vec<(String, PathBuf)>,
        chosen: &[(String, PathBuf)],
        version: Version,
        limits: Limits,
    ) -> Self {
        let repository = |root, manifest| Repository { root, manifest, mapping: OnceLock::new() };
        let mut all = BTreeMap::new();
        let mut by_short_name: HashMap<String, Vec<String>> = HashMap::new();
        let local = manifest.local_paths.iter().map(|(name, path)| (name.clone(), main.path.join(path)));
        let local = local.filter(|(_, path)| path.is_dir());
        for (name, path) in local.chain(folders).chain(chosen.iter().cloned()) {
            by_short_name.entry(Parts::of(&name).short_name().to_owned()).or_default().push(name.clone());
            all.insert(name, repository(Folder::root(path, Exclusions::default()), OnceLock::new()));
        }
        // An output base keeps the folders of earlier versions of Bazel, which used the other separator.
        let separator = separator(version);
        by_short_name
            .values_mut()
            .for_each(|names| names.sort_by_key(|n| (!n.contains(separator), n.len(), n.clone())));
        all.insert(String::new(), repository(main, manifest.into()));
        Self { all, by_short_name, chosen: chosen.iter().map(|(name, _)| name.clone()).collect(), version, limits }
    }

    /// The canonical name and the folder of each repository.
    pub fn folders(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.all.iter().map(|(name, repository)| (name.as_str(), repository.root.path.as_path()))
    }

    pub fn main(&self) -> &Repository {
        &self.all[""]
    }

    /// The repository of `label`, which was written as `text`.
    pub fn of(&self, label: &Label, text: &str) -> Result<&Repository, MissingRepository> {
        self.all.get(label.repository()).ok_or_else(|| {
            let apparent = text.strip_prefix('@').filter(|rest| !rest.starts_with('@'));
            let apparent = apparent.and_then(|rest| rest.split("//").next());
            MissingRepository(apparent.unwrap_or_else(|| Parts::of(label.repository()).short_name()).to_owned())
        })
    }

    /// Reads `text` as written in the package of `base`.
    pub fn label(&self, base: &Label, text: &str) -> Result<Label, String> {
        base.relative(text, |apparent| self.canonical(base.repository(), apparent))
    }

    /// A label as the main repository would write it.
    pub fn display(&self, label: &Label) -> String {
        let (repository, package, name) = (label.repository(), label.package(), label.name());
        let declared = self.mapping(self.main(), "").iter().filter(|(_, canonical)| *canonical == repository);
        match declared.map(|(apparent, _)| apparent.as_str()).min() {
            _ if repository.is_empty() => label.to_string(),
            None if repository.contains(['+', '~']) => label.to_string(),
            apparent => format!("@{}//{package}:{name}", apparent.unwrap_or(repository)),
        }
    }

    /// The canonical name for a name as written in the repository `from`. The repository may be missing.
    fn canonical(&self, from: &str, apparent: &str) -> String {
        let Parts { module, generated } = Parts::of(from);
        let sibling = || self.generated(module, generated?.0, apparent, true);
        let declared_in = |name: &str| self.mapping(self.all.get(name)?, name).get(apparent).cloned();
        let declared = || declared_in(&if generated.is_some() { self.module(module)? } else { from.to_owned() });
        let undeclared = || self.module(apparent).or_else(|| self.candidates(apparent).next().cloned());
        let found = self.chosen(apparent).or_else(sibling).or_else(declared).or_else(|| declared_in(""));
        found.or_else(undeclared).unwrap_or_else(|| apparent.to_owned())
    }

    pub fn main_manifest(&self) -> &Manifest {
        self.manifest(self.main())
    }

    fn manifest<'a>(&self, repository: &'a Repository) -> &'a Manifest {
        repository.manifest.get_or_init(|| {
            let mut manifest = Manifest::default();
            // Only names are wanted of a dependency's file. If an error hides one, the load that needs it says so.
            _ = manifest.read(&repository.root.path, "MODULE.bazel", &self.limits);
            manifest
        })
    }

    fn mapping<'a>(&self, repository: &'a Repository, canonical: &str) -> &'a HashMap<String, String> {
        repository.mapping.get_or_init(|| {
            let manifest = self.manifest(repository);
            let own = manifest.own_names.iter().map(|name| (name.clone(), canonical.to_owned()));
            let resolve = |(apparent, dependency): &(String, Dependency)| {
                let found = self.dependency(canonical, manifest, dependency);
                let found = found.or_else(|| self.all.contains_key(apparent).then(|| apparent.clone()));
                let found = self.chosen(apparent).or(found);
                (apparent.clone(), found.unwrap_or_else(|| self.expected_name(manifest, dependency)))
            };
            own.chain(manifest.dependencies.iter().map(resolve)).collect()
        })
    }

    /// The folder for what the manifest of the repository `user` declares.
    fn dependency(&self, user: &str, manifest: &Manifest, dependency: &Dependency) -> Option<String> {
        match dependency {
            Dependency::Module(module) => self.module(module),
            Dependency::Generated { maker, extension, name } => {
                let maker = manifest.module_called(maker).unwrap_or(Parts::of(user).module);
                self.generated(maker, extension, name, false)
            }
        }
    }

    /// What Bazel would call the folder of a dependency that is missing.
    fn expected_name(&self, manifest: &Manifest, dependency: &Dependency) -> String {
        let plus = separator(self.version);
        match dependency {
            Dependency::Module(module) => format!("{module}{plus}"),
            Dependency::Generated { maker, extension, name } => {
                let maker = manifest.module_called(maker).map_or_else(String::new, |module| format!("{module}{plus}"));
                format!("{maker}{plus}{extension}{plus}{name}")
            }
        }
    }

    fn chosen(&self, name: &str) -> Option<String> {
        self.chosen.iter().find(|chosen| *chosen == name).cloned()
    }

    fn candidates(&self, short_name: &str) -> impl Iterator<Item = &String> {
        self.by_short_name.get(short_name).into_iter().flatten()
    }

    fn is_main(&self, module: &str) -> bool {
        module.is_empty() || self.main_manifest().name == module
    }

    fn module(&self, module: &str) -> Option<String> {
        if self.is_main(module) {
            return Some(String::new());
        }
        let supplied = || self.candidates(module).find(|name| Parts::of(name).generated.is_none()).cloned();
        self.chosen(module).or_else(supplied)
    }

    /// The repository `name` that an extension of the module `maker` made. The extension's own name must match only
    /// if `exact`, since Bazel's versions differ in what they call a repository rule's, and number namesakes.
    fn generated(&self, maker: &str, extension: &str, name: &str, exact: bool) -> Option<String> {
        let main = self.main_manifest();
        let overridden = || {
            let (_, apparent) = main.overrides.iter().find(|((e, n), _)| e == extension && n == name)?;
            match &main.dependencies.iter().find(|(declared, _)| declared == apparent)?.1 {
                Dependency::Module(module) => self.module(module),
                Dependency::Generated { name, .. } => self.candidates(name).next().cloned(),
            }
        };
        let made_by = |same_extension: bool| {
            self.candidates(name).find(|candidate| {
                let Parts { module, generated } = Parts::of(candidate);
                let same_maker = module == maker || (self.is_main(module) && self.is_main(maker));
                same_maker && generated.is_some_and(|(its, _)| !same_extension || its == extension)
            })
        };
        let made = || made_by(true).or_else(|| made_by(exact)).cloned();
        let plain = || (!exact && self.all.contains_key(name)).then(|| name.to_owned());
        self.chosen(name).or_else(overridden).or_else(made).or_else(plain)
    }
}

fn separator(version: Version) -> char {
    if version == Version::Seven { '~' } else { '+' }
}

/// The error of a `load` from a repository that was not supplied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingRepository(String);

impl MissingRepository {
    /// A name under which the repository can be supplied.
    pub fn name(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for MissingRepository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "repository @{} is missing", self.0)
    }
}

impl std::error::Error for MissingRepository {}
