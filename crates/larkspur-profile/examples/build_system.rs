//! A small build system: rules that are defined in Starlark, macros, packages that load in parallel,
//! and a profile of the loading.
//!
//! usage: cargo run --example build_system [-- WORKSPACE]

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs, io, thread};

use larkspur::{
    Args, Context, Dialect, Dict, Error, FileLoader, Globals, Host, HostType, Limits, Result, Signature, Value, native,
};
use larkspur_profile::report::Text;
use larkspur_profile::{CallProfiler, Report};

/// What `rule` returns. Its attributes and their defaults are a dict in slot 0.
#[derive(Default)]
struct Rule {
    name: OnceLock<String>,
}

struct Target {
    rule: String,
    deps: Vec<String>,
    /// The `repr` of each other attribute.
    attributes: Vec<(String, String)>,
}

/// The targets of every package, by label.
type Graph = Mutex<BTreeMap<String, Target>>;

/// The state of a thread that evaluates a `BUILD` file. Rules find it even when a macro calls them.
struct Package {
    name: String,
    graph: Arc<Graph>,
}

impl HostType for Rule {
    fn type_name(&self) -> &str {
        "rule"
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        const SIGNATURE: Signature<2> =
            Signature { names: ["name", "deps"], positional_only: 0, positional: 0, args: false, kwargs: true };
        let rule =
            self.name.get().ok_or_else(|| Error::new("a rule must be assigned to a global before it is used"))?;
        let package =
            cx.state::<Package>().map_err(|_| Error::new("a rule can be called only while a BUILD file runs"))?;
        let bound = SIGNATURE.bind(args)?;
        let name: &str = Signature::argument(cx, "name", bound.values[0], || None)?;
        let deps: Vec<&str> = Signature::argument(cx, "deps", bound.values[1], || Some(Vec::new()))?;

        let attributes = this.slot(0).unpack::<Dict>(cx)?.copy(cx, 0)?;
        for (attribute, value) in bound.kwargs.iter() {
            if attributes.insert(cx, attribute.into(), value)?.is_none() {
                return Err(Error::new(format!("{rule} has no attribute {attribute}")));
            }
        }
        let show = |(name, value): (Value<'a>, _)| Ok((name.unpack(cx)?, cx.repr(value)?.to_string()));
        let absolute = |label: &str| label.strip_prefix(':').map_or(label.into(), |name| package.label(name));
        let target = Target {
            rule: rule.clone(),
            deps: deps.into_iter().map(absolute).collect(),
            attributes: attributes.entries().map(show).collect::<Result<_>>()?,
        };
        match package.graph.lock().unwrap().insert(package.label(name), target) {
            Some(_) => Err(Error::new(format!("there is already a target called {name}"))),
            None => Ok(Value::NONE),
        }
    }
}

impl Package {
    fn label(&self, name: &str) -> String {
        format!("//{}:{name}", self.name)
    }
}

/// `BUILD` files get a restricted dialect and a package; only other files may define rules.
fn loader(graph: Arc<Graph>) -> Result<FileLoader> {
    let rule = native!(fn rule(cx, *, attrs: Dict) { Host::new(cx, Rule::default(), &[attrs.copy(cx, 0)?.into()]) });
    let with_rule = Globals::extended().builder().function(rule).build()?;
    let files = FileLoader::per_file(move |path| match path.ends_with("BUILD") {
        true => (Dialect::BUILD, Globals::standard()),
        false => (Dialect::BAZEL, with_rule.clone()),
    });
    Ok(files.with_setup(move |thread, path| {
        if let Some(folder) = path.parent().and_then(Path::file_name).filter(|_| path.ends_with("BUILD")) {
            thread.set_state(Package { name: folder.to_string_lossy().into(), graph: graph.clone() });
        }
    }))
}

/// Each folder at the top of the workspace that has a `BUILD` file is a package.
fn build_files(workspace: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(workspace)? {
        files.extend(Some(entry?.path().join("BUILD")).filter(|file| file.is_file()));
    }
    files.sort();
    Ok(files)
}

fn main() -> Result<(), Box<dyn StdError>> {
    let bundled = || Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/build_system/workspace");
    let files = build_files(&env::args_os().nth(1).map_or_else(bundled, PathBuf::from))?;
    let graph = Arc::<Graph>::default();
    let limits = Limits { max_steps: Some(10_000_000), max_memory: Some(64 << 20), ..Limits::default() };
    let jobs = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);

    // This loading is over too soon for samples. For a large one, `CpuProfiler` is used the same way.
    let loader = loader(graph.clone())?;
    let profiler = CallProfiler::start()?;
    let packages = loader.load_files(&files, &limits, jobs);
    let profile = profiler.stop();
    packages.into_iter().try_for_each(|package| package.map(drop))?;

    let graph = graph.lock().unwrap();
    for (label, Target { rule, deps, attributes }) in graph.iter() {
        if let Some(missing) = deps.iter().find(|&dep| !graph.contains_key(dep)) {
            return Err(format!("{label} depends on {missing}, which does not exist").into());
        }
        println!("{rule} {label}\n    deps = {deps:?}");
        attributes.iter().for_each(|(name, value)| println!("    {name} = {value}"));
    }

    println!();
    let (report, mut text) = (Report::new(&profile), Text::new(io::stdout()));
    text.functions(&report, 8)?;
    Ok(text.macros(&report, 8)?)
}
