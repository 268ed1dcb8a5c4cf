//! The module cache and the file loader. Barriers and channels put threads in the order under test.

use std::fs;
use std::num::NonZeroUsize;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Instant;

use larkspur::{Budget, Dialect, Error, ErrorKind, FileLoader, Globals, Limits, ModuleCache, Result, Thread};
use tempfile::TempDir;

use crate::{compile, result};

type Cache = ModuleCache<String, i32>;

fn get(cache: &Cache, key: &str, evaluate: impl FnOnce() -> Result<i32>) -> Result<i32> {
    cache.get_or_evaluate(key, &Limits::default(), evaluate)
}

#[test]
fn different_modules_are_evaluated_at_once_and_a_shared_one_once() {
    let (cache, all_started, runs) = (Cache::new(), Barrier::new(4), Mutex::new(0));
    let shared = || {
        *runs.lock().unwrap() += 1;
        (0..100).for_each(|_| std::thread::yield_now());
        Ok(7)
    };
    let evaluate = || {
        all_started.wait();
        get(&cache, "shared", shared)
    };
    std::thread::scope(|scope| {
        for key in ["a", "b", "c", "d"] {
            scope.spawn(|| assert_eq!(get(&cache, key, evaluate).unwrap(), 7));
        }
    });
    assert_eq!((*runs.lock().unwrap(), cache.modules().len()), (1, 5));
}

#[test]
fn a_cycle_across_threads_is_reported_to_each_with_every_name() {
    let (cache, all_started) = (&Cache::new(), &Barrier::new(3));
    std::thread::scope(|scope| {
        for (key, via, next) in [("a", "a2", "b"), ("b", "b2", "c"), ("c", "c2", "a")] {
            let ask_next = move || {
                all_started.wait();
                get(cache, next, || unreachable!())
            };
            scope.spawn(move || {
                let error = get(cache, key, || get(cache, via, ask_next)).unwrap_err();
                let cycle = error.message().strip_prefix("load cycle: ").unwrap();
                assert_eq!((error.kind(), cycle.split(" -> ").count()), (ErrorKind::Load, 7));
                assert!("a -> a2 -> b -> b2 -> c -> c2 -> ".repeat(2).contains(cycle), "{cycle}");
            });
        }
    });
}

#[test]
fn errors_and_panics_are_kept_but_cancellations_are_not() {
    let cache = Cache::new();
    get(&cache, "bad", || Err(Error::new("no"))).unwrap_err();
    assert_eq!(get(&cache, "bad", || Ok(1)).unwrap_err().message(), "no");
    get(&cache, "outer", || get(&cache, "worse", || panic!("on purpose"))).unwrap_err();
    assert_eq!(get(&cache, "worse", || Ok(1)).unwrap_err().message(), "loading worse panicked: on purpose");
    get(&cache, "cut", || Err(Error::of_kind(ErrorKind::Cancelled, "stop"))).unwrap_err();
    assert_eq!(get(&cache, "cut", || Ok(1)).unwrap(), 1);
    cache.forget_errors();
    assert_eq!((get(&cache, "bad", || Ok(2)).unwrap(), get(&cache, "cut", || Ok(3)).unwrap()), (2, 1));
}

#[test]
fn a_thread_waits_only_until_its_own_deadline() {
    let (cache, (started, has_started), (finish, may_finish)) = (&Cache::new(), mpsc::channel(), mpsc::channel());
    std::thread::scope(|scope| {
        scope.spawn(move || get(cache, "slow", || Ok(started.send(()).map_or(0, |()| may_finish.recv().unwrap()))));
        has_started.recv().unwrap();
        let limits =
            Limits { deadline: Some(Instant::now() + std::time::Duration::from_millis(30)), ..Limits::default() };
        assert_eq!(cache.get_or_evaluate("slow", &limits, || Ok(0)).unwrap_err().kind(), ErrorKind::Deadline);
        finish.send(5).unwrap();
        assert_eq!(get(cache, "slow", || Ok(0)).unwrap(), 5);
    });
}

/// Files in a temporary folder, and a loader that records which it has run.
struct Tree {
    folder: TempDir,
    loader: FileLoader,
    ran: Arc<Mutex<Vec<String>>>,
}

impl Tree {
    fn new<N: AsRef<str>, T: AsRef<str>>(files: impl IntoIterator<Item = (N, T)>) -> Self {
        let (folder, ran) = (TempDir::new().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        for (name, text) in files {
            let path = folder.path().join(name.as_ref());
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.as_ref()).unwrap();
        }
        let language = |path: &std::path::Path| match path.ends_with("BUILD") {
            true => (Dialect::BUILD, Globals::standard()),
            false => (Dialect::DEFAULT, Globals::extended()),
        };
        let log = ran.clone();
        let loader = FileLoader::per_file(language)
            .with_setup(move |_, path| log.lock().unwrap().push(path.file_name().unwrap().display().to_string()));
        Tree { folder, loader, ran }
    }

    /// The file's `result`, or its error with the folder left out.
    fn load(&self, name: &str) -> String {
        self.describe(self.loader.load_file(self.folder.path().join(name), &Limits::default()).map(|it| result(&it)))
    }

    fn describe(&self, outcome: Result<String>) -> String {
        outcome.unwrap_or_else(|error| {
            error.to_string().replace(&format!("{}/", larkspur_syntax::path_name(self.folder.path())), "")
        })
    }
}

#[test]
fn paths_are_relative_and_every_spelling_gives_one_module() {
    let mut tree = Tree::new([
        (
            "app/main",
            "load(':lib/a', 'a')\nload('../base', b = 'f')\nload('./lib/../../base', c = 'f')\nresult = a == b and b == c",
        ),
        ("app/lib/a", "load('../../base', 'f')\na = f"),
        ("base", "def f(): pass"),
    ]);
    tree.loader = tree.loader.with_roots([tree.folder.path()]);
    assert_eq!(tree.load("app/main"), "True");
    assert_eq!(*tree.ran.lock().unwrap(), ["main", "a", "base"]);
    assert!(tree.loader.modules().iter().map(|(path, _)| path.file_name().unwrap()).eq(["main", "a", "base"]));
}

#[cfg(unix)]
#[test]
fn links_lead_to_the_module_of_their_target() {
    let main = "load('link', a = 'f')\nload('in/x', b = 'f')\nload('in/../other', 'c')\nresult = (a == b, c)";
    let tree = Tree::new([("main", main), ("d/e/x", "def f(): pass"), ("d/other", "c = 1"), ("other", "c = 2")]);
    std::os::unix::fs::symlink("d/e/x", tree.folder.path().join("link")).unwrap();
    std::os::unix::fs::symlink("d/e", tree.folder.path().join("in")).unwrap();
    assert_eq!(tree.load("main"), "(True, 1)");
}

#[test]
fn a_fault_names_the_files() {
    let tree = Tree::new([
        ("a", "load('b', 'x')"),
        ("b", "load('./a', 'x')"),
        ("lost", "load('absent', 'x')"),
        ("folder", "load('d', 'x')"),
        ("typo", "load('d/x', 'valeu')"),
        ("d/x", "value = 1"),
        ("d/BUILD", "result = struct"),
    ]);
    for (file, expected) in [
        ("a", "b:1:6: load cycle: a -> b -> a"),
        ("lost", "lost:1:6: cannot load absent from lost: "),
        ("folder", "folder:1:6: cannot load d from folder: it is a directory"),
        ("typo", "typo:1:13: d/x does not define valeu"),
        ("d/BUILD", "d/BUILD:1:10: "),
        ("absent", "cannot read absent: "),
    ] {
        assert!(tree.load(file).starts_with(expected), "{}", tree.load(file));
    }
    let error = Thread::new().run(&compile("load('a', 'x')", &Globals::standard())).unwrap_err();
    assert_eq!(error.message(), "cannot load a: this thread has no loader");
}

#[test]
fn a_file_that_failed_can_be_mended() {
    let tree = Tree::new([("a", "result = x")]);
    assert!(tree.load("a").starts_with("a:1:10: "));
    fs::write(tree.folder.path().join("a"), "result = 12345").unwrap();
    tree.loader.forget_errors();
    assert_eq!(tree.load("a"), "12345");
}

#[test]
fn a_main_file_is_part_of_a_cycle() {
    let tree = Tree::new([("main", "x = 1"), ("a", "load('main', 'x')")]);
    let program = compile("load('a', 'x')", &Globals::standard());
    let outcome =
        tree.loader.with_main_file(tree.folder.path().join("main"), &Limits::default(), |it| it.execute(&program));
    assert_eq!(tree.describe(outcome.map(|()| String::new())), "a:1:6: load cycle: main -> a -> main");
}

#[test]
fn a_loaded_file_inherits_the_limits_and_its_error_has_the_whole_backtrace() {
    let tree = Tree::new([("main", "load('spin', 'x')"), ("spin", "def f():\n  while True: pass\nx = f()")]);
    let limits = Limits { max_steps: Some(1000), ..Limits::default() };
    let error = tree.loader.load_file(tree.folder.path().join("main"), &limits).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StepLimit);
    assert!(error.backtrace().iter().map(|site| site.function.name()).eq(["f", "<toplevel>", "<toplevel>"]));
}

#[test]
fn many_files_load_in_parallel_and_in_order_however_long_their_chain() {
    let text = |n: usize| if n == 0 { "n = 0".into() } else { format!("load('{}', m = 'n')\nn = m + 1", n - 1) };
    let tree = Tree::new((0..600).map(|n| (n.to_string(), text(n))));
    let paths: Vec<_> = (0..=600).rev().step_by(150).map(|n| tree.folder.path().join(n.to_string())).collect();
    let modules = tree.loader.load_files(&paths, &Limits::default(), NonZeroUsize::new(4).unwrap());
    let numbers: Vec<_> = modules.into_iter().map(|module| module.ok()?.get_as::<i32>("n").ok()).collect();
    assert_eq!(numbers, [None, Some(450), Some(300), Some(150), Some(0)]);
    assert_eq!(tree.ran.lock().unwrap().len(), 451);
}

#[test]
fn only_the_lower_files_of_a_long_chain_keep_a_copy_of_its_error() {
    let text = |n: usize| if n == 0 { "fail()".into() } else { format!("load('{}', 'n')", n - 1) };
    let tree = Tree::new((0..500).map(|n| (n.to_string(), text(n))));
    let paths = [499, 499].map(|n| tree.folder.path().join(n.to_string()));
    let outcomes = tree.loader.load_files(&paths, &Limits::default(), NonZeroUsize::MIN);
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap_err().backtrace().len() == 501));
    assert!((501..700).contains(&tree.ran.lock().unwrap().len()));
}

#[test]
fn one_callers_limit_is_not_kept_for_the_next_even_if_that_was_waiting() {
    use ErrorKind::*;
    for kind in [StepLimit, MemoryLimit, DepthLimit, Deadline, Cancelled] {
        let (cache, started) = (&Cache::new(), &Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let fail_late = || {
                    started.wait();
                    std::thread::sleep(std::time::Duration::from_millis(20));
                    Err(Error::of_kind(kind, "too much"))
                };
                // A host's loader may wrap the error.
                get(cache, "outer", || get(cache, "inner", fail_late).map_err(Error::host)).unwrap_err();
            });
            started.wait();
            assert_eq!(get(cache, "outer", || get(cache, "inner", || Ok(1))).unwrap(), 1);
        });
    }
}

#[test]
fn the_files_of_a_job_share_its_budget_on_any_number_of_threads() {
    let tree = Tree::new((0..8).map(|n| (n.to_string(), "result = [i for i in range(1000)]")));
    let paths: Vec<_> = (0..8).map(|n| tree.folder.path().join(n.to_string())).collect();
    let load = |limits| tree.loader.load_files(&paths, &limits, NonZeroUsize::new(3).unwrap());
    let outcomes = load(Limits { max_steps: Some(2500), ..Limits::default() });
    assert!(outcomes.iter().any(|outcome| outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::StepLimit)));

    let (budget, left) = (Budget::new(Limits::default()), outcomes.iter().filter(|it| it.is_err()).count());
    assert!(budget.enter(|| load(Limits::default())).iter().all(Result::is_ok));
    assert_eq!(budget.steps() / 1000, left as u64);
    assert!(budget.memory() > 8000 * left);
}

const REFUSED: &str = "it is outside the folders that load may reach";

#[cfg(unix)]
#[test]
fn no_path_leaves_the_roots_or_shows_what_is_outside() {
    let tree = Tree::new([("job/lib/a", "x = 1"), ("out/secret", "x = 2"), ("out/d/e", ""), ("job2/a", "x = 3")]);
    let folder = tree.folder.path();
    for (target, link) in [("../out/secret", "file"), ("../out", "dir"), ("../out/absent", "dangling"), ("lib", "in")] {
        std::os::unix::fs::symlink(target, folder.join("job").join(link)).unwrap();
    }
    let load = |module: &str| {
        let program = compile(&format!("load('{module}', 'x')\nresult = x"), &Globals::standard());
        let run = tree.loader.with_main_file(folder.join("job/main"), &Limits::default(), |it| it.run(&program));
        tree.describe(run.map(|module| result(&module)))
    };
    // The host may name any file, and that does not open it to scripts.
    tree.loader.load_file(folder.join("out/secret"), &Limits::default()).unwrap();
    let absolute = folder.join("out/secret").display().to_string();
    let outside = "../out/secret ../out/absent ../absent/x ../out ../job2/a file dir/secret dir/absent dangling \
                   lib/../../out/secret dir/../job/lib/a ../out/d/../../job/lib/a ../out/absent/../../job/lib/a";
    for module in outside.split_whitespace().chain([&*absolute, "/dev/zero"]) {
        assert!(load(module).ends_with(REFUSED), "{module}: {}", load(module));
    }
    for module in ["lib/a", "in/a", "../job/lib/a", "lib/../lib/a"] {
        assert_eq!(load(module), "1", "{module}");
    }
    assert!(load("lib/absent").contains("No such file"));
}

#[test]
fn a_refusal_under_one_set_of_roots_is_not_kept_for_another() {
    let mut tree = Tree::new([("job/main", "load('../lib/a', 'x')\nresult = x"), ("lib/a", "x = 1")]);
    assert!(tree.load("job/main").ends_with(REFUSED));
    tree.loader = tree.loader.with_roots([tree.folder.path().join("lib")]);
    assert_eq!(tree.load("job/main"), "1");
}
