//! A workspace in a temporary folder.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use larkspur::Source;
use larkspur_bazel::{Answer, Follow, Layout, Loaded, Options, Output, Query, Version, Workspace};
use tempfile::TempDir;

/// Available to every test as `//:check.bzl`.
const CHECK: &str = r#"
def eq(got, want):
    if got != want:
        fail("got %r, want %r" % (got, want))

def nothing(ctx):
    pass
"#;

/// `--noimplicit_deps`
pub const EXPLICIT: Follow = Follow { implicit_deps: false, tool_deps: true };

pub struct Fixture {
    folder: TempDir,
    pub options: Options,
}

impl Fixture {
    /// A workspace with these (path, text) files, and a root package. Paths may lead out of it through `..`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let fixture = Fixture { folder: TempDir::new().unwrap(), options: Options::default() }
            .with_flags("--nosystem_rc --nohome_rc");
        for (path, text) in [("MODULE.bazel", ""), ("BUILD", ""), ("check.bzl", CHECK)].iter().chain(files) {
            fs::create_dir_all(fixture.path(path).parent().unwrap()).unwrap();
            fs::write(fixture.path(path), text).unwrap();
        }
        fixture
    }

    /// A package `//p`, whose BUILD file has loaded `names` from `//:defs.bzl`. Both may use `eq`.
    pub fn package(defs: &str, names: &str, build: &str) -> Self {
        let defs = format!("load(':check.bzl', 'eq', 'nothing')\n{defs}");
        let names: String = names.split(' ').map(|name| format!(", '{name}'")).collect();
        let build = format!("load('//:check.bzl', 'eq'); load('//:defs.bzl'{names})\n{build}");
        Self::new(&[("defs.bzl", &defs), ("p/BUILD", &build)])
    }

    /// A `.bzl` file that a package loads.
    pub fn bzl(code: &str) -> Self {
        Self::package(&format!("{code}\nloaded = True"), "loaded", "")
    }

    pub fn on(mut self, version: Version) -> Self {
        self.options.version = Some(version);
        self
    }

    /// Adds Bazel's own flags.
    pub fn with_flags(mut self, flags: &str) -> Self {
        self.options.bazel_flags.extend(flags.split(' ').map(String::from));
        self
    }

    /// Supplies the repositories in `../external`.
    pub fn with_external(mut self) -> Self {
        self.options.repository_folders.push(self.path("../external"));
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("workspace").join(path)
    }

    pub fn open(&self) -> larkspur::Result<Workspace> {
        Workspace::open(&self.path(""), &self.options)
    }

    pub fn try_load(&self) -> larkspur::Result<Loaded> {
        self.open()?.load()
    }

    /// Loads the workspace, and checks that no package failed.
    #[track_caller]
    pub fn ok(&self) -> Loaded {
        let loaded = self.try_load().unwrap();
        let errors: Vec<_> = loaded.packages().iter().filter_map(|package| package.error()).collect();
        assert!(errors.is_empty(), "{errors:?}");
        loaded
    }

    #[track_caller]
    pub fn output(&self, output: Output) -> String {
        String::from_utf8(self.print("//...", Follow::default(), output.into())).unwrap()
    }

    /// The labels that a query finds, with spaces between.
    #[track_caller]
    pub fn query(&self, text: &str, follow: Follow) -> String {
        String::from_utf8(self.print(text, follow, Output::Label.into())).unwrap().trim_end().replace('\n', " ")
    }

    /// Runs a query, and gives its answer to `inspect`.
    #[track_caller]
    pub fn ask<R>(&self, text: &str, follow: Follow, inspect: impl FnOnce(Answer<'_>) -> R) -> R {
        let query = Query::parse(Arc::new(Source::new("<query>", text))).unwrap();
        inspect(self.open().unwrap().query(&query, "", follow).unwrap())
    }

    /// Prints the answer to a query, and checks that it is whole.
    #[track_caller]
    pub fn print(&self, text: &str, follow: Follow, layout: Layout) -> Vec<u8> {
        self.ask(text, follow, |answer| {
            let mut errors = answer.errors();
            errors.extend(answer.packages().iter().filter_map(|package| package.error().cloned()));
            assert!(errors.is_empty(), "{text}: {errors:?}");
            let mut printed = Vec::new();
            answer.write(layout, &mut printed).unwrap();
            printed
        })
    }

    /// The targets' labels, with spaces between.
    #[track_caller]
    pub fn labels(&self) -> String {
        labels(&self.ok())
    }

    /// Checks that some package failed, and that each report has `phrase`. Gives the labels that remain.
    #[track_caller]
    pub fn fails(&self, phrase: &str) -> String {
        let loaded = self.try_load().unwrap();
        let reports: Vec<_> = loaded.packages().iter().filter_map(|it| Some(it.error()?.report(false))).collect();
        assert!(
            !reports.is_empty() && reports.iter().all(|it| it.contains(phrase)),
            "{phrase}: {}",
            reports.join("\n")
        );
        labels(&loaded)
    }
}

fn labels(loaded: &Loaded) -> String {
    let labels = loaded.targets().map(|(package, target)| format!("//{}:{}", package.name(), target.name()));
    labels.collect::<Vec<_>>().join(" ")
}
