//! What a daemon does when a file changes.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Barrier;

use larkspur::{FileLoader, Globals, Limits, ModuleCache, Result};

/// Modules that are letters. `edges` has a word for each load, such as `ab` if `a` loads `b`.
#[derive(Default)]
struct Letters {
    cache: ModuleCache<char, ()>,
    edges: &'static str,
    evaluated: RefCell<String>,
}

impl Letters {
    fn load(&self, letter: char) -> Result<()> {
        self.cache.get_or_evaluate(&letter, &Limits::default(), || {
            self.evaluated.borrow_mut().push(letter);
            self.edges
                .split(' ')
                .filter_map(|edge| edge.strip_prefix(letter)?.chars().next())
                .try_for_each(|it| self.load(it))
        })
    }

    /// The letters that loading these evaluates.
    fn work_for(&self, letters: &str) -> String {
        letters.chars().for_each(|letter| _ = self.load(letter));
        self.evaluated.take()
    }

    fn forget(&self, letter: char) -> String {
        self.cache.forget(&letter).into_iter().collect()
    }
}

#[test]
fn a_module_is_forgotten_with_just_those_that_depend_on_it() {
    let mut letters = Letters { edges: "ab ac bd cd ce fe", ..Letters::default() };
    assert_eq!(letters.work_for("af"), "abdcef");
    assert_eq!([letters.forget('d'), letters.forget('d'), letters.forget('z')], ["abdc", "", ""]);
    assert_eq!(letters.work_for("af"), "abdc");
    // `f` and the second `c` found `e` in the cache.
    assert_eq!(letters.forget('e'), "acef");
    letters.edges = "ab ac bd fe";
    assert_eq!(letters.work_for("af"), "acfe");
    assert_eq!([letters.forget('e'), letters.forget('d')], ["ef", "abd"]);
}

#[test]
fn forgetting_any_module_of_a_cycle_lets_it_be_mended() {
    for changed in ['a', 'b', 'c'] {
        let mut letters = Letters { edges: "ab bc ca", ..Letters::default() };
        letters.load('a').unwrap_err();
        letters.edges = "ab bc";
        assert_eq!(letters.forget(changed), "abc");
        letters.load('a').unwrap();
    }
}

#[test]
fn an_evaluation_that_is_under_way_is_not_kept() {
    let (cache, limits, turn) = (ModuleCache::<char, i32>::new(), Limits::default(), Barrier::new(2));
    let load = |inner: &dyn Fn() -> i32| {
        cache.get_or_evaluate(&'a', &limits, || cache.get_or_evaluate(&'b', &limits, || Ok(inner())))
    };
    std::thread::scope(|scope| {
        let stale = scope.spawn(|| {
            load(&|| {
                turn.wait();
                turn.wait();
                1
            })
        });
        turn.wait();
        assert!(cache.forget(&'b').is_empty());
        let fresh = scope.spawn(|| load(&|| 2));
        turn.wait();
        assert_eq!([stale, fresh].map(|it| it.join().unwrap().unwrap()), [1, 2]);
    });
    assert_eq!(cache.modules(), [('a', 2), ('b', 2)]);
}

#[test]
fn a_module_may_depend_on_what_is_no_module() {
    let cache = ModuleCache::<String, ()>::new();
    let evaluate = || {
        cache.depend_on("versions.json");
        Ok(())
    };
    cache.get_or_evaluate("a.star", &Limits::default(), evaluate).unwrap();
    assert_eq!(cache.forget("versions.json"), ["a.star"]);
}

fn names(paths: Vec<PathBuf>) -> Vec<String> {
    paths.iter().map(|path| path.file_name().unwrap().display().to_string()).collect()
}

fn x(loader: &FileLoader, path: &Path) -> Option<i32> {
    loader.load_file(path, &Limits::default()).ok().map(|module| module.get_as("x").unwrap())
}

#[test]
fn a_file_may_be_changed_deleted_or_made() {
    let (folder, loader) = (tempfile::tempdir().unwrap(), FileLoader::new(Globals::standard()));
    let [main, other, lib, base] = ["main.star", "other.star", "lib", "lib/base.star"].map(|it| folder.path().join(it));
    let write_base = |text: &str| fs::create_dir_all(&lib).and_then(|()| fs::write(&base, text)).unwrap();
    fs::write(&main, "load('lib/base.star', 'y')\nx = y").unwrap();
    fs::write(&other, "x = 0").unwrap();
    write_base("y = 1");
    assert_eq!((x(&loader, &main), x(&loader, &other)), (Some(1), Some(0)));

    write_base("y = 2");
    fs::write(&other, "x = 'not read again'").unwrap();
    assert_eq!(x(&loader, &main), Some(1));
    assert_eq!(names(loader.forget(lib.join("../lib/./base.star"))), ["main.star", "base.star"]);
    assert_eq!((x(&loader, &main), x(&loader, &other)), (Some(2), Some(0)));

    fs::remove_dir_all(&lib).unwrap();
    assert_eq!(names(loader.forget(&base)), ["main.star", "base.star"]);
    assert_eq!(x(&loader, &main), None);

    write_base("y = 3");
    loader.forget(&base);
    assert_eq!(x(&loader, &main), Some(3));
}

#[cfg(unix)]
#[test]
fn a_link_or_its_target_may_change() {
    let (folder, loader) = (tempfile::tempdir().unwrap(), FileLoader::new(Globals::standard()));
    let [main, link, one, two] = ["main.star", "link.star", "one.star", "two.star"].map(|it| folder.path().join(it));
    for (path, text) in [(&main, "load('link.star', 'y')\nx = y"), (&one, "y = 1"), (&two, "y = 2")] {
        fs::write(path, text).unwrap();
    }
    std::os::unix::fs::symlink(&one, &link).unwrap();
    assert_eq!(x(&loader, &main), Some(1));

    fs::remove_file(&link).and_then(|()| std::os::unix::fs::symlink(&two, &link)).unwrap();
    loader.forget(&link);
    assert_eq!(x(&loader, &main), Some(2));
    for (named, y) in [(&two, 3), (&link, 4)] {
        fs::write(&two, format!("y = {y}")).unwrap();
        loader.forget(named);
        assert_eq!(x(&loader, &main), Some(y));
    }
}
