//! Gives a number to each target that a query meets, and loads packages when their targets are asked for.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use foldhash::fast::RandomState;
use larkspur::{Charge, Error, Result};

use super::item::Item;
use super::parallel;
use super::pattern::Members;
use crate::load::Workspace;
use crate::model::label::{join, quoted};
use crate::model::{File, Label, LabelRef, Package, Version};

/// The number of a target. Each label has at most one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Node(pub u32);

impl Node {
    pub fn at(self) -> usize {
        self.0 as usize
    }
}

/// The value of an expression.
pub(super) type Set = BTreeSet<Node>;

type ByName<T> = HashMap<Box<str>, T, RandomState>;

/// A package's position among the entries, nothing if there is no such package, or why it could not be looked for.
type Lookup = Result<Option<usize>>;

/// The packages and targets that a query has met.
pub(super) struct Index<'w> {
    pub workspace: &'w Workspace,
    items: Vec<Item>,
    /// By repository and then by name.
    lookups: ByName<ByName<Lookup>>,
    entries: Vec<Entry>,
    /// The targets that got a number without being found in a package.
    undeclared: HashMap<Label, Node, RandomState>,
    charge: Charge,
}

struct Entry {
    package: Arc<Package>,
    /// The number of its first rule. The other rules follow, and then its groups.
    first: u32,
    /// Many queries need no files, so they are numbered when one is first asked for.
    files: Option<Box<[Node]>>,
}

impl<'w> Index<'w> {
    pub fn new(workspace: &'w Workspace) -> Result<Self> {
        let (items, lookups, entries, undeclared) = Default::default();
        Ok(Self { workspace, items, lookups, entries, undeclared, charge: workspace.budget().reserve(0)? })
    }

    /// How many targets have a number.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn item(&self, node: Node) -> &Item {
        &self.items[node.at()]
    }

    pub fn label(&self, node: Node) -> LabelRef<'_> {
        self.item(node).label()
    }

    pub fn packages(&self) -> impl Iterator<Item = &Arc<Package>> {
        self.entries.iter().map(|entry| &entry.package)
    }

    /// Targets in the order of their labels.
    pub fn sorted(&self, nodes: impl IntoIterator<Item = Node>) -> Vec<Node> {
        let mut nodes = Vec::from_iter(nodes);
        // Numbers mostly follow the order of labels, and this sort is quick on runs that are in order.
        nodes.sort_by(|&a, &b| match (self.item(a), self.item(b)) {
            (Item::Rule(one, a), Item::Rule(other, b)) if Arc::ptr_eq(one, other) => a.cmp(b),
            (a, b) => a.label().cmp(&b.label()),
        });
        nodes
    }

    /// Counts the memory of the targets that have been numbered, and fails if the job should end.
    pub fn check_limits(&mut self) -> Result<()> {
        self.charge.grow(self.items.capacity() * size_of::<Item>() - self.charge.bytes())?;
        self.workspace.budget().check_interrupted()
    }

    /// Loads the packages of these labels, in parallel. Only a limit on the whole job is an error.
    pub fn load<'l>(&mut self, labels: impl IntoIterator<Item = LabelRef<'l>>) -> Result<()> {
        let new = labels.into_iter().filter(|label| self.lookup(*label).is_none());
        let new = BTreeSet::from_iter(new.map(|label| LabelRef { name: "", ..label }));
        let workspace = self.workspace;
        let loaded = parallel::map(workspace, &new, |label| workspace.package(label.repository, label.package))?;
        for (label, loaded) in new.into_iter().zip(loaded) {
            match loaded {
                Ok(Some(package)) => self.add(package),
                Err(error) if error.kind().is_limit() => return Err(error),
                other => self.remember(label, other.map(|_| None)),
            }
        }
        self.check_limits()
    }

    /// Has the packages in which these labels may be files list their files, in parallel.
    pub fn gather_files<'l>(&self, labels: impl Iterator<Item = LabelRef<'l>>) -> Result<()> {
        let mut needed = BTreeSet::new();
        for (at, name) in labels.filter_map(|label| Some((self.entry(label)?, label.name))) {
            let Entry { package, files, .. } = &self.entries[at];
            if files.is_none() && !needed.contains(&at) && package.target(name).is_none() {
                needed.insert(at);
            }
        }
        parallel::map(self.workspace, needed, |at| _ = self.entries[at].package.files()).map(drop)
    }

    /// Numbers the rules and groups of a package, unless that has been done.
    pub fn add(&mut self, package: Arc<Package>) {
        if self.entry(package.label("")).is_none() {
            let first = self.items.len() as u32;
            self.items.extend((0..package.targets().len() as u32).map(|at| Item::Rule(package.clone(), at)));
            self.items.extend((0..package.groups().len() as u32).map(|at| Item::Group(package.clone(), at)));
            self.remember(package.label(""), Ok(Some(self.entries.len())));
            self.entries.push(Entry { package, first, files: None });
        }
    }

    /// The package of a label, if it has been loaded.
    pub fn package(&self, label: LabelRef<'_>) -> Option<&Arc<Package>> {
        Some(&self.entries[self.entry(label)?].package)
    }

    /// Why the package of a label could not be looked for, such as that its repository is missing.
    pub fn obstacle(&self, label: LabelRef<'_>) -> Option<&Error> {
        self.lookup(label)?.as_ref().err()
    }

    /// The target with a label, if a package that has been loaded declares it.
    pub fn find(&mut self, label: LabelRef<'_>) -> Option<Node> {
        let at = self.entry(label)?;
        let Entry { package, first, .. } = &self.entries[at];
        let rule = package.targets().binary_search_by(|target| target.name().cmp(label.name));
        let group = || package.groups().binary_search_by(|group| (*group.name).cmp(label.name));
        if let Ok(position) = rule.or_else(|_| group().map(|position| package.targets().len() + position)) {
            return Some(Node(first + position as u32));
        }
        let position = package.files().binary_search_by(|file| (*file.name).cmp(label.name)).ok()?;
        self.files(at).get(position).copied()
    }

    /// The targets in the package of a label, if it has been loaded.
    pub fn members(&mut self, label: LabelRef<'_>, members: Members) -> impl Iterator<Item = Node> + use<'_> {
        let (mut numbers, mut files) = (0..0, &[][..]);
        if let Some(at) = self.entry(label) {
            let Entry { package, first, .. } = &self.entries[at];
            numbers = *first..first + package.targets().len() as u32;
            if members == Members::All {
                numbers.end += package.groups().len() as u32;
                files = self.files(at);
            }
        }
        numbers.map(Node).chain(files.iter().copied())
    }

    /// The number of a target that no package need declare. `make` is called if it has none yet.
    pub fn find_or_add(&mut self, label: LabelRef<'_>, make: impl FnOnce(Arc<Label>) -> Item) -> Node {
        self.find(label).unwrap_or_else(|| {
            *self.undeclared.entry(label.to_label()).or_insert_with_key(|label| {
                self.items.push(make(Arc::new(label.clone())));
                Node(self.items.len() as u32 - 1)
            })
        })
    }

    /// A package as the workspace's own files would write it.
    pub fn package_name(&self, label: LabelRef<'_>) -> String {
        self.workspace.display(LabelRef { name: "", ..label }).trim_end_matches(':').to_owned()
    }

    /// Why there is no target with a label whose package has been looked for.
    pub fn absence(&self, label: LabelRef<'_>) -> Error {
        let Some(package) = self.package(label) else { return self.absence_of_package(label) };
        let shown = |label| self.workspace.display(label);
        let error = Error::new(format!("no such target {}", shown(label)));
        let path = join(label.package, label.name);
        let owner = self.workspace.label_of_path(label.repository, &path).ok().flatten();
        let names = package.targets().iter().map(|it| it.name()).chain(package.groups().iter().map(|it| &*it.name));
        let names = names.chain(package.files().iter().map(|file| &*file.name));
        if package.error().is_some() {
            error.with_help("its package failed to load")
        } else if let Some(owner) = owner.filter(|owner| owner.package() != label.package) {
            error.with_help(format!("that path is in a subpackage, as `{}`", shown(owner.as_ref())))
        } else if self.workspace.path_of(label).is_ok_and(|path| path.is_file()) {
            error.with_help("the file exists, but no rule of its package names it, nor does `exports_files`")
        } else if let Some(near) = larkspur_syntax::did_you_mean(label.name, names) {
            error.with_help(format!("did you mean `{}`?", shown(package.label(near))))
        } else {
            error
        }
    }

    /// Why there is no package of a label, once it has been looked for.
    pub fn absence_of_package(&self, label: LabelRef<'_>) -> Error {
        if let Some(error) = self.obstacle(label) {
            return error.clone();
        }
        if self.is_bound(label) {
            return Error::new("the targets in //external are not known")
                .with_help("`bind` in WORKSPACE declares them, and that file is not run");
        }
        let name = self.package_name(label);
        let error = Error::new(format!("no such package {}", quoted(&name).trim_matches('"')));
        match self.workspace.nearest_folder(label.repository, label.package) {
            Some(near) if near == label.package => error.with_help("the folder has no BUILD file"),
            Some(near) => {
                error.with_help(format!("did you mean `{}`?", self.package_name(LabelRef { package: &near, ..label })))
            }
            None => error,
        }
    }

    /// Whether a label that names no package may be one that `bind` declares in a `WORKSPACE` file.
    pub fn is_bound(&self, label: LabelRef<'_>) -> bool {
        label.package == "external" && self.workspace.setup().version() < Version::Nine
    }

    fn lookup(&self, label: LabelRef<'_>) -> Option<&Lookup> {
        self.lookups.get(label.repository)?.get(label.package)
    }

    fn entry(&self, label: LabelRef<'_>) -> Option<usize> {
        *self.lookup(label)?.as_ref().ok()?
    }

    fn remember(&mut self, label: LabelRef<'_>, outcome: Lookup) {
        self.lookups.entry(label.repository.into()).or_default().insert(label.package.into(), outcome);
    }

    fn files(&mut self, entry: usize) -> &[Node] {
        let Self { entries, items, undeclared, .. } = self;
        let Entry { package, files, .. } = &mut entries[entry];
        files.get_or_insert_with(|| {
            // A package that could not start has no targets at all, not even its BUILD file.
            let is_void = package.error().is_some() && package.targets().is_empty();
            let number = |(at, file): (usize, &File)| {
                let item = Item::File(package.clone(), at as u32);
                let earlier = (!undeclared.is_empty()).then(|| undeclared.get(&package.label(&file.name).to_label()));
                match earlier.flatten() {
                    Some(&node) => {
                        items[node.at()] = item;
                        node
                    }
                    None => {
                        items.push(item);
                        Node(items.len() as u32 - 1)
                    }
                }
            };
            if is_void { Box::default() } else { package.files().iter().enumerate().map(number).collect() }
        })
    }
}
