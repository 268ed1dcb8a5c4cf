//! Which repositories there are, and which one a name means in each of them.
//!
//! A module sees only the repositories that its `MODULE.bazel` declares. Repositories with plain names follow the rule
//! of `WORKSPACE` files instead: they see all others, and all see them. So a flat folder of them needs no module files.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use larkspur::{Error, Result};

use super::files::{Files, meaningful_lines, read_settings};
use super::folder::{Exclusions, Folder};
use super::manifest::{Dependency, Manifest};
use super::missing::MissingRepository;
use super::names::{self, Parts, is_plain};
use super::setup::{Reach, Setup, cannot_open};
use crate::model::label::Written;
use crate::model::{Label, LabelRef, Version};

/// The main repository and all that were supplied.
pub(crate) struct Repositories {
    pub setup: Setup,
    /// Whether `MODULE.bazel` is in force, and not only `WORKSPACE`.
    pub uses_modules: bool,
    /// By canonical name, which is empty for the main repository.
    all: BTreeMap<String, Repository>,
    /// The canonical names of modules by name, and of generated repositories by the name that their maker gave them.
    by_short_name: HashMap<String, Vec<String>>,
    /// The canonical names of the repositories that the user named one by one. These names mean the same everywhere.
    chosen: HashMap<String, String>,
    pub files: Files,
}

/// One repository. Its files are read when they are first needed.
pub(crate) struct Repository {
    pub path: PathBuf,
    manifest: OnceLock<Manifest>,
    root: OnceLock<Result<Folder>>,
    /// Apparent names to canonical ones.
    mapping: OnceLock<HashMap<String, String>>,
}

impl Repository {
    fn at(path: PathBuf) -> Self {
        Self { path, manifest: OnceLock::new(), root: OnceLock::new(), mapping: OnceLock::new() }
    }
}

impl Repositories {
    pub fn new(setup: Setup, mut files: Files) -> Result<Self> {
        let (root, settings, version) = (setup.root().to_owned(), setup.settings.clone(), setup.version());
        let left_by_bazel = folders_in(setup.left_by_bazel.iter())?;
        let mut vendored = folders_in(settings.vendor_dir.iter().filter(|folder| folder.is_dir()))?;
        let given = folders_in(setup.repository_folders.iter())?;
        let chosen: Vec<_> = settings.repositories.iter().chain(&setup.repositories).cloned().collect();
        for (_, folder) in &setup.repositories {
            fs::read_dir(folder).map_err(|error| cannot_open(folder, &error))?;
        }

        if let Some(roots) = files.roots.as_mut().filter(|_| setup.reach == Reach::Workspace) {
            // The workspace can choose an output base inside itself, and fill that with links.
            let is_outside = |path: &&PathBuf| {
                path.parent().and_then(|it| it.canonicalize().ok()).is_some_and(|it| !it.starts_with(&root))
            };
            let named = given.iter().chain(&setup.repositories).map(|(_, path)| path);
            let trusted = left_by_bazel.iter().map(|(_, path)| path).filter(is_outside).chain(named);
            roots.extend(trusted.filter_map(|path| path.canonicalize().ok()));
        }

        // Bazel 7 can run with modules or without. Where both would work, the repositories' names tell which it did.
        let mut supplied = left_by_bazel.iter().chain(&given).peekable();
        let has_plain_names = supplied.peek().is_some() && supplied.all(|(name, _)| is_plain(name));
        let has = |file| root.join(file).is_file();
        let has_workspace_file = has("WORKSPACE") || has("WORKSPACE.bazel");
        let seems_modular = has("MODULE.bazel") && !(has_plain_names && has_workspace_file);
        let uses_modules =
            version == Version::Nine || settings.enable_bzlmod.unwrap_or(version > Version::Seven || seems_modular);

        let mut manifest = Manifest::new(!settings.ignore_dev_dependency);
        manifest.read(&root, "MODULE.bazel", &files)?;
        manifest.read(&root, "REPO.bazel", &files)?;
        if version < Version::Nine || !has("MODULE.bazel") {
            manifest.scan_workspace_file(&root, &files)?;
        }
        if let Some(folder) = &settings.vendor_dir {
            manifest.read(folder, "VENDOR.bazel", &files)?;
            vendored.retain(|(name, _)| !manifest.not_vendored.contains(name));
        }
        let local = manifest.local_paths.iter().map(|(name, path)| (name.clone(), root.join(path)));
        let local: Vec<_> = local.filter(|(_, path)| path.is_dir()).collect();
        let local_modules = manifest.local_modules.iter().map(|(name, path)| (name.clone(), root.join(path)));
        let local_modules: Vec<_> = local_modules.filter(|(_, path)| path.is_dir()).collect();

        let main = Repository { manifest: manifest.into(), ..Repository::at(root) };
        let (all, by_short_name) = (BTreeMap::from([(String::new(), main)]), HashMap::new());
        let mut this = Self { setup, uses_modules, all, by_short_name, chosen: HashMap::new(), files };
        // Each source replaces what those before it supplied.
        left_by_bazel.into_iter().chain(vendored).chain(local).for_each(|(name, path)| _ = this.supply(&name, path));
        local_modules.into_iter().for_each(|(name, path)| this.supply_module(&name, path));
        given.into_iter().for_each(|(name, path)| _ = this.supply(&name, path));
        settings.modules.into_iter().for_each(|(name, path)| this.supply_module(&name, path));
        for (name, path) in chosen {
            let canonical = this.supply(&name, path);
            this.chosen.insert(name, canonical);
        }
        this.root("")?;
        Ok(this)
    }

    /// Adds a repository under its canonical name, or under a name that the main module knows it by. Gives the first.
    fn supply(&mut self, name: &str, path: PathBuf) -> String {
        let main = self.main_manifest();
        let by_apparent_name = main.dependencies.iter().find(|(apparent, _)| apparent == name);
        let by_module = || main.dependencies.iter().find(|(_, it)| matches!(it, Dependency::Module(it) if it == name));
        let declared = by_apparent_name.or_else(by_module).filter(|_| self.uses_modules);
        let canonical = declared.map_or_else(|| name.to_owned(), |(_, it)| self.dependency("", main, it));
        self.insert(canonical.clone(), path);
        canonical
    }

    fn supply_module(&mut self, module: &str, path: PathBuf) {
        let supplied = self.module(module).filter(|canonical| !is_plain(canonical));
        let expected = || if self.uses_modules { names::of_module(module, self.version()) } else { module.to_owned() };
        self.insert(supplied.unwrap_or_else(expected), path);
    }

    fn insert(&mut self, canonical: String, path: PathBuf) {
        if canonical.is_empty() || self.all.insert(canonical.clone(), Repository::at(path)).is_some() {
            return;
        }
        // An output base keeps the folders of earlier versions of Bazel, which used the other separator.
        let separator = names::separator(self.version());
        let namesakes = self.by_short_name.entry(Parts::of(&canonical).short_name().to_owned()).or_default();
        namesakes.push(canonical);
        namesakes.sort_by_key(|name| (!name.contains(separator), name.len(), name.clone()));
    }

    pub fn version(&self) -> Version {
        self.setup.version()
    }

    /// The canonical name and the folder of each repository.
    pub fn folders(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.all.iter().map(|(name, repository)| (&**name, &*repository.path))
    }

    /// The root folder of the repository with this canonical name.
    pub fn root(&self, canonical: &str) -> Result<&Folder> {
        self.root_as(canonical, None)
    }

    /// The root folder of a repository. If that is missing, the error calls it by the `apparent` name.
    pub fn root_as(&self, canonical: &str, apparent: Option<&str>) -> Result<&Folder> {
        let repository = self.all.get(canonical).ok_or_else(|| self.missing(canonical, apparent))?;
        let open = || {
            self.files.check(&repository.path, &format!("the repository @@{canonical}"))?;
            let ignored = read_settings(&repository.path.join(".bazelignore"), &self.files)?.unwrap_or_default();
            let ignored = meaningful_lines(&ignored).map(|line| line.trim_start_matches("./").trim_end_matches('/'));
            let deleted = self.setup.settings.deleted_packages.iter().filter_map(|it| match it.split_once("//") {
                Some((repository, package)) => (repository == canonical).then_some(package),
                None => canonical.is_empty().then_some(it),
            });
            let exclusions = Exclusions {
                ignored: ignored.map(str::to_owned).collect(),
                ignored_patterns: self.manifest_of(repository).ignored_patterns.clone(),
                deleted_packages: deleted.map(str::to_owned).collect(),
            };
            Ok(Folder::root(repository.path.clone(), exclusions, self.files.budget.clone()))
        };
        repository.root.get_or_init(open).as_ref().map_err(Error::clone)
    }

    #[cold]
    fn missing(&self, canonical: &str, apparent: Option<&str>) -> Error {
        let (name, undeclared_in) = match names::undeclared_parts(canonical) {
            Some((name, user)) => (name, Some(user.to_owned())),
            None => (apparent.unwrap_or_else(|| Parts::of(canonical).short_name()), None),
        };
        let remedy = match &undeclared_in {
            Some(user) => {
                let known = self.all.get(user).into_iter().flat_map(|it| self.mapping(it, user).keys());
                match larkspur_syntax::did_you_mean(name, known.map(String::as_str)) {
                    Some(close) => format!("did you mean `@{close}`?"),
                    None => format!("declare it with `bazel_dep` or `use_repo`, or pass `--repo {name}=PATH`."),
                }
            }
            None => format!(
                "pass `--repo {name}=PATH`, or put it in the `--repos` folder; \
                 without `--repos`, running `bazel query //...` here once fetches it."
            ),
        };
        let error = Error::host(MissingRepository { name: name.to_owned(), undeclared_in });
        error.with_help(format!("{remedy} Larkspur {}", self.setup.assumptions()))
    }

    /// Fails if a label's repository is one that was not declared where the label was written.
    pub fn check_declared(&self, label: &Label) -> Result<()> {
        names::undeclared_parts(label.repository()).map_or(Ok(()), |_| Err(self.missing(label.repository(), None)))
    }

    /// Reads `text` as written in the package of `base`.
    pub fn label(&self, base: &Label, text: &str) -> Result<Label, String> {
        if text.starts_with('@') {
            Written::parse(text)?.check_for(self.version())?;
        }
        base.relative(text, |apparent| self.canonical(base.repository(), apparent))
    }

    /// A label as the main repository would write it.
    pub fn display(&self, label: LabelRef<'_>) -> String {
        let LabelRef { repository, package, name } = label;
        if repository.is_empty() {
            return label.to_string();
        }
        let declared = self.mapping(&self.all[""], "").iter().filter(|(_, canonical)| *canonical == repository);
        let undeclared = names::undeclared_parts(repository).filter(|(_, user)| user.is_empty()).map(|it| it.0);
        match declared.map(|(apparent, _)| apparent.as_str()).min().or(undeclared) {
            None if !is_plain(repository) => label.to_string(),
            apparent => format!("@{}//{package}:{name}", apparent.unwrap_or(repository)),
        }
    }

    /// The canonical name for a name as written in the repository `from`. The repository may be missing.
    pub fn canonical(&self, from: &str, apparent: &str) -> String {
        let Parts { module, generated } = Parts::of(from);
        // What an extension made sees its siblings, and what the extension's own module sees.
        let declarer = if generated.is_some() { self.module(module) } else { Some(from.to_owned()) };
        let sibling = || self.generated(module, generated?.0, apparent, true);
        let declared_in = |name: &str| self.mapping(self.all.get(name)?, name).get(apparent).cloned();
        let declared = || declared_in(declarer.as_deref()?);
        let plain = || self.all.contains_key(apparent).then(|| apparent.to_owned());
        if let Some(found) = self.chosen(apparent).or_else(sibling).or_else(declared) {
            return found;
        }
        let is_module = self.manifest(from).is_some_and(|manifest| from.is_empty() || manifest.is_whole_module);
        if !self.uses_modules || is_plain(from) || !is_module || generated.is_some() {
            let anywhere = || self.module(apparent).or_else(|| self.candidates(apparent).next().cloned());
            return declared_in("").or_else(anywhere).unwrap_or_else(|| apparent.to_owned());
        }
        // A `WORKSPACE` file may declare any name, in code that is not run.
        let has_workspace_file = from.is_empty() && self.main_manifest().has_workspace_file;
        let is_built_in = apparent == "bazel_tools" || apparent == "local_config_platform";
        match plain() {
            Some(found) => found,
            None if is_built_in || (has_workspace_file && self.setup.settings.enable_workspace) => apparent.to_owned(),
            None => names::of_undeclared(apparent, from),
        }
    }

    pub fn main_manifest(&self) -> &Manifest {
        self.manifest_of(&self.all[""])
    }

    /// What the repository with this canonical name says about itself.
    pub fn manifest(&self, canonical: &str) -> Option<&Manifest> {
        self.all.get(canonical).map(|repository| self.manifest_of(repository))
    }

    /// The manifest of the module that a repository is, or that defines the extension which made it.
    pub fn module_manifest(&self, canonical: &str) -> Option<&Manifest> {
        let Parts { module, generated } = Parts::of(canonical);
        let manifest =
            if generated.is_some() { self.manifest(&self.module(module)?) } else { self.manifest(canonical) };
        manifest.filter(|_| self.uses_modules)
    }

    fn manifest_of<'a>(&self, repository: &'a Repository) -> &'a Manifest {
        repository.manifest.get_or_init(|| {
            let mut manifest = Manifest::new(false);
            // Only names are wanted of a dependency's files. If an error hides one, the load that needs it says so.
            _ = manifest.read(&repository.path, "MODULE.bazel", &self.files);
            _ = manifest.read(&repository.path, "REPO.bazel", &self.files);
            manifest
        })
    }

    fn mapping<'a>(&self, repository: &'a Repository, canonical: &str) -> &'a HashMap<String, String> {
        repository.mapping.get_or_init(|| {
            let manifest = self.manifest_of(repository);
            let own = manifest.own_names.iter().map(|name| (name.clone(), canonical.to_owned()));
            let resolve = |(apparent, dependency): &(String, Dependency)| {
                let found = self.chosen(apparent).unwrap_or_else(|| self.dependency(canonical, manifest, dependency));
                let is_plainly_supplied = !self.all.contains_key(&found) && self.all.contains_key(apparent);
                (apparent.clone(), if is_plainly_supplied { apparent.clone() } else { found })
            };
            own.chain(manifest.dependencies.iter().map(resolve)).collect()
        })
    }

    /// The canonical name for what the manifest of the repository `user` declares: that of its folder, or else the one
    /// that Bazel would give it.
    fn dependency(&self, user: &str, manifest: &Manifest, dependency: &Dependency) -> String {
        let of_module = |module: &str| self.module(module).unwrap_or_else(|| names::of_module(module, self.version()));
        match dependency {
            Dependency::Module(module) => of_module(module),
            Dependency::Generated { maker, extension, name, is_from_rule } => {
                let maker = manifest.module_called(maker).unwrap_or(Parts::of(user).module);
                let extension = if *is_from_rule && self.version() < Version::Nine { "_repo_rules" } else { extension };
                let expected = || names::of_generated(&of_module(maker), extension, name, self.version());
                self.generated(maker, extension, name, false).unwrap_or_else(expected)
            }
        }
    }

    fn chosen(&self, name: &str) -> Option<String> {
        self.chosen.get(name).cloned()
    }

    fn candidates(&self, short_name: &str) -> impl Iterator<Item = &String> {
        self.by_short_name.get(short_name).into_iter().flatten()
    }

    fn is_main(&self, module: &str) -> bool {
        module.is_empty() || self.main_manifest().name == module
    }

    /// The canonical name of a module that was supplied.
    pub fn module(&self, module: &str) -> Option<String> {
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

/// The name and path of each repository in some folders.
fn folders_in<'p>(parents: impl Iterator<Item = &'p PathBuf>) -> Result<Vec<(String, PathBuf)>> {
    let mut folders = Vec::new();
    for parent in parents {
        let entries = fs::read_dir(parent).map_err(|error| cannot_open(parent, &error))?.flatten();
        let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
        let start = folders.len();
        folders.extend(named.filter(|(name, path)| !name.starts_with('@') && path.is_dir()));
        folders[start..].sort();
    }
    Ok(folders)
}
