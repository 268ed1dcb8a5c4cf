//! State, loaders and print handlers that borrow for the length of a run.

use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use larkspur::{Borrowing, Globals, Load, Loader, Module, ModuleCache, Program, Result, Thread, functions};

use crate::{compile, globals, result, run};

/// State that is invariant in its lifetime.
struct Package<'h> {
    name: &'h str,
    targets: RefCell<&'h mut Vec<String>>,
}

impl Borrowing for Package<'static> {
    type State<'h> = Package<'h>;
}

fn natives() -> Globals {
    globals(functions! {
        fn number(cx) { Ok(*cx.state::<i32>()?) }
        fn target(cx, name: &str) {
            cx.with_state::<Package, _>(|package| {
                package.targets.borrow_mut().push(format!("{}:{name}", package.name));
                Ok(())
            })
        }
    })
}

#[test]
fn a_loan_goes_before_what_the_thread_owns_and_ends_with_the_run() {
    let (program, mut thread) = (compile("result = number()", &natives()), Thread::new());
    assert_eq!(result(&thread.lend().state(&1).state(&2).state(&"other").run(&program).unwrap()), "2");
    assert_eq!(thread.run(&program).unwrap_err().message(), "number: cannot be used here: the thread has no i32");
    thread.set_state(3);
    assert_eq!(result(&thread.lend().state(&4).run(&program).unwrap()), "4");
    assert_eq!(result(&thread.lend().state(&"other").run(&program).unwrap()), "3");
}

#[test]
fn a_loan_does_not_outlast_a_panic_or_a_leak() {
    let (program, mut thread) = (compile("number()", &natives()), Thread::new());
    catch_unwind(AssertUnwindSafe(|| thread.lend().state(&*Box::new(1)).scope(|_| panic!("on purpose")))).unwrap_err();
    assert!(thread.execute(&program).is_err());
    let number = Box::new(1);
    let mut lending = thread.lend().state(&*number);
    lending.execute(&program).unwrap();
    std::mem::forget(lending);
    drop(number);
    assert!(thread.execute(&program).is_err());
}

#[test]
fn state_and_a_print_handler_may_have_borrows_of_their_own() {
    let (globals, name, mut targets, lines) = (natives(), String::from("//app"), Vec::new(), RefCell::new(Vec::new()));
    let library = run("def macro(name): print(target(name))", &globals).unwrap().require("macro").unwrap();
    let (package, mut thread) = (Package { name: &name, targets: RefCell::new(&mut targets) }, Thread::new());
    let mut lending = thread.lend().borrowing_state::<Package>(&package).print_handler(|_, line| {
        lines.borrow_mut().push(line.to_vec());
        Ok(())
    });
    lending.execute(&compile("sorted(['a'], key = target)", &globals)).unwrap();
    lending.call::<()>(&library, ("b",)).unwrap();
    drop(lending);
    assert_eq!((targets, lines.into_inner()), (vec!["//app:a".into(), "//app:b".into()], vec![b"None".to_vec()]));
    assert!(thread.call::<()>(&library, ("c",)).unwrap_err().message().contains("the thread has no"));
}

/// A loader that lends itself to the threads that it starts.
struct Sources<'h>(&'h HashMap<&'h str, String>, &'h ModuleCache<String>);

impl Loader for Sources<'_> {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        self.1.get_or_evaluate(load.module, load.limits, || {
            let text = self.0.get(load.module).ok_or("no such file")?;
            Thread::new().lend().loader(self).run(&Program::compile(load.module, &**text, &Globals::standard())?)
        })
    }
}

#[test]
fn a_loader_may_borrow() {
    let texts = HashMap::from([("a", "load('b', 'b')\na = b + 1".to_owned()), ("b", "b = 1".to_owned())]);
    let (program, mut thread) = (compile("load('a', 'a')\nresult = a", &natives()), Thread::new());
    assert_eq!(result(&thread.lend().loader(&Sources(&texts, &ModuleCache::new())).run(&program).unwrap()), "2");
    assert_eq!(thread.run(&program).unwrap_err().message(), "cannot load a: this thread has no loader");
}
