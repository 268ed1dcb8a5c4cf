//! The tests of a `*_test.bzl` or `*_test.star` file in a workspace.

use std::path::Path;
use std::sync::LazyLock;

use larkspur::{Budget, Frozen, Limits, Module, Result, Thread};
use larkspur_test::Test;

use crate::load::{Script, Workspace};
use crate::starlark::trial;

/// A function with one of these parameters is a macro, a rule's implementation, or a test for rules_testing.
const BAZELS_PARAMETERS: [&str; 3] = ["name", "ctx", "env"];

impl Script {
    /// Runs the `.bzl` file at this place, and gives its tests. A function such as `test_suite(name)` is not one.
    pub fn load_tests(&self) -> Result<Vec<Test<'static>>> {
        let module = self.load_itself()?;
        let is_bazels = |name: &str| {
            let parameters = module.get(name).and_then(|function| function.peek(|it| it.parameter_names()));
            parameters.is_some_and(|names| names.iter().any(|name| BAZELS_PARAMETERS.contains(&name.as_str())))
        };
        Ok(self.tests_in(&module).into_iter().filter(|test| !is_bazels(test.name())).collect())
    }

    /// The tests of a module that the host has run at this place. Their `t` also has `targets`.
    pub fn tests_in(&self, module: &Module) -> Vec<Test<'static>> {
        static TARGETS: LazyLock<Frozen> = LazyLock::new(|| {
            Thread::new()
                .set_budget(Budget::new(Limits::default()))
                .freeze(|cx| cx.alloc(trial::function()))
                .expect("the thread has no limits")
        });
        let script = self.clone();
        Test::all_in(module, &[("targets", TARGETS.clone())], move |budget| script.thread_for_test(budget))
    }

    fn thread_for_test(&self, budget: &Budget) -> Result<Thread> {
        trial::thread(self.environment(), self.label().sibling("BUILD"), budget)
    }
}

impl Workspace {
    /// Whether Bazel's searches pass over a folder in the workspace, as `.bazelignore` can make them.
    pub fn ignores(&self, folder: &Path) -> bool {
        let relative = folder.strip_prefix(self.setup().root()).ok().and_then(|it| it.to_str());
        relative.is_some_and(|it| matches!(self.folder("", &it.replace(std::path::MAIN_SEPARATOR, "/")), Ok(None)))
    }
}

/// Whether the text of a `.bzl` file may define a test. Most files that are named `*_test.bzl` define rules instead,
/// and may need repositories that are not there.
pub fn may_define_tests(text: &[u8]) -> bool {
    let defines = |line: &[u8]| line.strip_prefix(b"def").map_or(line, <[u8]>::trim_ascii_start).starts_with(b"test_");
    // A file in UTF-16 has zeros in it, and loading it says what is wrong.
    text.contains(&0)
        || text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).split(|it| b"\r\n".contains(it)).any(defines)
}
