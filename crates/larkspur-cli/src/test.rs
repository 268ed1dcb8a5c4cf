//! `larkspur test`: run the tests in files, and those among a Bazel workspace's targets.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use larkspur::{
    Budget, CompileOptions, Dialect, Error, FileLoader, Module, NativeFunction, Program, Thread, read_source,
};
use larkspur_bazel::{Options, Script, Workspace, may_define_tests};
use larkspur_profile::Format;
use larkspur_syntax::path_name;
use larkspur_test::{Report, Runner, Suite, Test, Verdict, capture_prints, find_files};

use crate::evaluations::prevents_running;
use crate::failure::{Failure, report_each};
use crate::labels::{Labels, root_around};
use crate::limits::LimitArgs;
use crate::loader::RootArgs;
use crate::memory::{Memory, loaded_modules};
use crate::outputs::{Outputs, canonical};
use crate::profiling::ProfileArgs;
use crate::query::path_in;
use crate::source::Language;
use crate::workspace_args::WorkspaceArgs;
use crate::{stream, test_output};

/// Run tests
///
/// In a folder it finds the files `*_test.star` and `*_test.bzl`, and runs each of their functions `test_*(t)`. Given
/// target patterns, it runs the unit tests that bazel-skylib and rules_testing make, and skips those that need analysis.
#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, and target patterns such as //lib/... [default: the current folder]
    #[arg(value_name = "PATH | PATTERN")]
    operands: Vec<PathBuf>,
    /// Run only the tests whose names, as they are shown, contain this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Write the results as JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many tests to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    language: Language,
    #[command(flatten)]
    roots: RootArgs,
    #[command(flatten)]
    setup: WorkspaceArgs,
    #[command(flatten)]
    profiling: ProfileArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

/// What the operands stand for.
struct Plan<'a> {
    args: &'a Args,
    budget: Budget,
    files: Vec<PathBuf>,
    patterns: Vec<String>,
    /// By their roots. One that cannot be opened fails only the tests that need it.
    workspaces: BTreeMap<PathBuf, larkspur::Result<Arc<Workspace>>>,
    loader: FileLoader,
    /// The test files that have run and that no loader keeps, for the memory profiles.
    modules: Mutex<Vec<(String, Module)>>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let mut plan = Plan::new(&self, Budget::new(self.limits.start()?))?;
        let mut outputs = Outputs::sparing(&plan.files);
        let junit = outputs.claim(self.junit.as_deref(), Format::Junit)?;
        let mut profilers = plan.budget.enter(|| self.profiling.start_profilers(outputs, false))?;
        let bazels = plan.workspaces.values().flatten().flat_map(|workspace| workspace.source_folders());
        profilers.set_source_folders(bazels.chain([(String::new(), ".".into())]));
        plan.prepare(&profilers.memory);
        let outcome = plan.run(&profilers.memory).and_then(|report| {
            profilers.has_ended_early = !report.is_success();
            profilers.has_not_started = report.outcomes.iter().all(
                |outcome| matches!(&outcome.verdict, Verdict::Failed(errors) if errors.iter().all(prevents_running)),
            );
            let written = junit.map_or(Ok(()), |junit| junit.write(|out| report.write_junit(out)));
            report_each([written, test_output::conclude(&report, self.filter.is_some())])
        });
        if profilers.memory.needs_results() {
            profilers.memory.hold(plan.into_modules());
        }
        profilers.finish(outcome)
    }
}

impl<'a> Plan<'a> {
    fn new(args: &'a Args, budget: Budget) -> Result<Self, Failure> {
        let loader = args.roots.file_loader(args.language.dialect);
        let (files, patterns, workspaces, modules) = Default::default();
        let mut plan = Self { args, budget, files, patterns, workspaces, loader, modules };
        let here = args.operands.is_empty().then_some(Path::new("."));
        args.operands.iter().map(PathBuf::as_path).chain(here).try_for_each(|operand| plan.add(operand))?;
        let mut seen = HashSet::new();
        plan.files.retain(|file| seen.insert(canonical(file)));
        let for_patterns = (!plan.patterns.is_empty()).then(|| "BUILD".into());
        plan.files.clone().into_iter().chain(for_patterns).for_each(|file| plan.open_around(&file));
        Ok(plan)
    }

    fn add(&mut self, operand: &Path) -> Result<(), Failure> {
        let text = operand.to_string_lossy();
        // Windows takes `...` for the name of a folder.
        let is_pattern = text.starts_with("//") || text.ends_with("...");
        match operand.metadata() {
            Ok(found) if !is_pattern && found.is_dir() => self.search(operand)?,
            Ok(_) if !is_pattern => self.files.push(operand.to_owned()),
            Err(error) if !is_pattern && !text.contains([':', '@']) && !text.starts_with("-//") => {
                return Err(Failure::file("read", operand, error));
            }
            _ => self.patterns.push(text.into_owned()),
        }
        Ok(())
    }

    fn search(&mut self, folder: &Path) -> Result<(), Failure> {
        let inside = folder.join("BUILD");
        self.open_around(&inside);
        let workspace = self.workspace_around(&inside).and_then(Result::ok).cloned();
        let enters = |folder: &Path| !workspace.as_ref().is_some_and(|it| it.ignores(&canonical(folder)));
        for file in find_files(folder, &self.budget, enters)? {
            let has_none = || read_source(&file, "", &self.budget).is_ok_and(|it| !may_define_tests(it.text()));
            if !(is_bzl(&file) && has_none()) {
                self.files.push(file.strip_prefix(".").unwrap_or(&file).to_owned());
            }
        }
        Ok(())
    }

    fn open_around(&mut self, file: &Path) {
        let Some(root) = root_around(file) else { return };
        let Args { setup, roots, jobs, .. } = self.args;
        let options = setup.options(self.budget.limits().clone());
        let options = Options { jobs: *jobs, keeps_tests: true, reach: roots.reach(), ..options };
        let options = Options { budget: Some(self.budget.clone()), ..options };
        self.workspaces.entry(root).or_insert_with_key(|root| {
            setup.open(root, &options).map(Arc::new).inspect(|workspace| workspace.set_thread_setup(capture_prints))
        });
    }

    fn workspace_around(&self, file: &Path) -> Option<Result<&Arc<Workspace>, Error>> {
        Some(self.workspaces.get(&root_around(file)?)?.as_ref().map_err(Error::clone))
    }

    /// Sets up the threads that files will run on.
    fn prepare(&mut self, memory: &Memory) {
        self.workspaces.values().flatten().for_each(|workspace| memory.watch_workspace(workspace));
        let (budget, memory, files) = (self.budget.clone(), memory.clone(), self.loader.clone());
        self.loader = files.clone().with_setup(move |thread, _| {
            // Otherwise a shared file's steps would count against whichever test file happened to load it first.
            capture_prints(thread.set_budget(budget.with_own_steps()));
            watch(thread, &memory, &files);
        });
    }

    fn run(&self, memory: &Memory) -> Result<Report, Failure> {
        let file_suite = |file| Suite::new(path_name(file), move || self.load(file, memory));
        let mut suites = Vec::from_iter(self.files.iter().map(|file| file_suite(file)));
        if let Some(pattern) = self.patterns.first() {
            let outside = || Failure::Error(format!("{pattern} is no file, and this folder is in no Bazel workspace"));
            let workspace = self.workspace_around("BUILD".as_ref()).ok_or_else(outside)??;
            suites.extend(workspace.test_suites(&self.patterns, &path_in(workspace, ".".as_ref())?)?);
        }
        let mut runner = Runner { budget: self.budget.clone(), ..Runner::default() };
        (runner.jobs, runner.filter) =
            (self.args.jobs.unwrap_or(runner.jobs), self.args.filter.clone().unwrap_or_default());
        // If nobody reads the lines, the exit status still says how the tests went.
        Ok(runner.run(suites, |outcome| _ = stream::stdout().write_all(test_output::line(outcome).as_bytes())))
    }

    /// Runs a file, and gives its tests.
    fn load(&self, file: &Path, memory: &Memory) -> larkspur::Result<Vec<Test<'static>>> {
        let script = self.workspace_around(file).map(|workspace| Script::new(workspace?, file));
        if is_bzl(file)
            && let Some(script) = &script
        {
            return script.clone()?.load_tests();
        }
        let dialect = if is_bzl(file) { Dialect::BAZEL } else { self.args.language.dialect };
        let labels = script.clone().map(|script| Labels::new(script, dialect).preferred());
        let (dialect, globals) = Labels::language(labels.as_ref(), dialect)?;
        let source = Arc::new(read_source(file, path_name(file), &self.budget)?);
        let program =
            Program::compile_with(&source, &globals, &CompileOptions { dialect, ..self.args.language.options() })?;
        let module = self.loader.with_main_file(file, self.budget.limits(), |thread| {
            labels.inspect(|labels| labels.attach(thread, &self.loader));
            thread.run(&program)
        })?;
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).push((source.name().to_owned(), module.clone()));
        let absence = match script {
            Some(Ok(script)) => return Ok(script.tests_in(&module)),
            Some(Err(error)) => error,
            None => {
                Error::new("the test is in no Bazel workspace").with_help("a workspace has a MODULE.bazel at its root")
            }
        };
        let targets = NativeFunction::new("t.targets", move |_, _| Err(absence.clone()));
        let extras = [("targets", Thread::new().freeze(|cx| cx.alloc(targets))?)];
        let (memory, files) = (memory.clone(), self.loader.clone());
        Ok(Test::all_in(&module, &extras, move |_| {
            let mut thread = Thread::new();
            watch(&mut thread, &memory, &files);
            Ok(thread)
        }))
    }

    fn into_modules(self) -> Vec<(String, Module)> {
        let own = self.modules.into_inner().unwrap_or_else(PoisonError::into_inner);
        let bazels = self.workspaces.values().flatten().flat_map(|workspace| workspace.modules());
        own.into_iter().chain(loaded_modules(&self.loader)).chain(bazels).collect()
    }
}

fn watch(thread: &mut Thread, memory: &Memory, files: &FileLoader) {
    let files = files.clone();
    memory.watch_limits(thread, move || loaded_modules(&files));
}

fn is_bzl(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "bzl")
}
