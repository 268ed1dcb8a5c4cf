//! The host's side of a Starlark thread.

use std::any::Any;
use std::fmt;

use super::loader::Loader;
use super::module::Module;
use super::program::Program;
use super::top_level;
use crate::base::{Budget, Error, Limits, Result};
use crate::native::{FromValue, IntoArgs};
use crate::runtime::{Borrowing, Context, Disguised, Exports, Frozen, Loans, Value, Vm};
use crate::stdlib;

/// Runs Starlark, with its own heap, stack, limits and host state.
///
/// A thread is cheap to make, and may be used again and again, also after an error. Between uses it
/// holds only the values that have a [`Handle`](crate::Handle).
pub struct Thread(pub(crate) Vm);

impl Default for Thread {
    fn default() -> Self {
        Self::new()
    }
}

impl Thread {
    /// A thread with the default limits, no loader, and a `print` that writes to standard error.
    pub fn new() -> Self {
        Thread(Vm::new(Some(stdlib::builtins())))
    }

    /// Starts a new job with these limits, so that its steps and frozen values are counted from 0.
    ///
    /// While the thread runs inside another's `load`, it is also charged to that job.
    pub fn set_limits(&mut self, limits: Limits) -> &mut Self {
        self.0.set_budget(Budget::new(limits), false);
        self
    }

    /// Makes the thread work for the job that `budget` belongs to, under its limits.
    pub fn set_budget(&mut self, budget: Budget) -> &mut Self {
        self.0.set_budget(budget, true);
        self
    }

    /// What the thread's job may use, and has spent.
    pub fn budget(&self) -> Budget {
        self.0.meter.settle();
        self.0.meter.budget().clone()
    }

    /// Sets what `load` statements ask for their modules.
    pub fn set_loader(&mut self, loader: impl Loader + 'static) -> &mut Self {
        self.0.loader = Some(Box::new(move |load| loader.load(load).map(|module| module.0)));
        self
    }

    /// Sets what receives each line from `print`, without its line end. It need not be UTF-8.
    pub fn set_print_handler(
        &mut self,
        handler: impl for<'a> Fn(Context<'a>, &[u8]) -> Result<()> + 'static,
    ) -> &mut Self {
        self.0.print = Some(Box::new(handler));
        self
    }

    /// Sets what sees an error each time that is about to leave Starlark functions for Rust code. Their
    /// frames are still there, for a debugger or a heap dump, and their garbage has just been collected.
    pub fn set_failure_handler(&mut self, handler: impl for<'a> Fn(Context<'a>, &Error) + 'static) -> &mut Self {
        self.0.on_failure.set(Some(Box::new(handler)));
        self
    }

    /// Gives native functions a `T`, in place of any earlier one, through [`Context::state`].
    pub fn set_state<T: Any>(&mut self, state: T) -> &mut Self {
        self.take_state::<T>();
        self.0.state.push(Box::new(state));
        self
    }

    /// The `T`, between evaluations.
    pub fn state_mut<T: Any>(&mut self) -> Option<&mut T> {
        self.0.state.iter_mut().find_map(|state| state.downcast_mut())
    }

    /// Takes back the `T`.
    pub fn take_state<T: Any>(&mut self) -> Option<T> {
        let index = self.0.state.iter().position(|state| state.is::<T>())?;
        self.0.state.swap_remove(index).downcast().ok().map(|state| *state)
    }

    /// Starts to lend the thread state, a loader or a print handler that borrow from the caller.
    pub fn lend(&mut self) -> Lending<'_> {
        Lending { vm: &mut self.0, loans: Loans::default() }
    }

    /// For tests: collects at every safepoint, and overwrites what is freed. Very slow.
    pub fn set_collector_stress(&mut self, stress: bool) -> &mut Self {
        self.0.heap().set_stress(stress);
        self
    }

    /// The steps of the thread's job since the limits were last set, with those of the files that it loaded.
    pub fn steps(&self) -> u64 {
        // The steps of a thread that ran inside a `load` went to that job.
        self.0.meter.settle().max(self.0.meter.steps())
    }

    /// The bytes in the heap, garbage included.
    pub fn heap_size(&self) -> usize {
        self.0.heap().size()
    }

    /// Frees every value that no handle leads to.
    pub fn collect_garbage(&mut self) -> Result<()> {
        self.0.collect_garbage()
    }

    /// Runs a program, and freezes its globals.
    pub fn run(&mut self, program: &Program) -> Result<Module> {
        self.lend().run(program)
    }

    /// Runs a program for its effects, which saves freezing what it made.
    pub fn execute(&mut self, program: &Program) -> Result<()> {
        self.lend().execute(program)
    }

    /// Calls a frozen function, converting the arguments and the result.
    #[inline]
    pub fn call<R: for<'a> FromValue<'a>>(&mut self, function: &Frozen, args: impl for<'a> IntoArgs<'a>) -> Result<R> {
        self.0.scope_with(function, |cx, function| args.call(cx, function)?.unpack(cx))
    }

    /// Runs `body` with a context in which to make, read and call values.
    #[inline]
    pub fn scope<R>(&mut self, body: impl for<'a> FnOnce(Context<'a>) -> R) -> R {
        self.0.scope(body)
    }

    /// Runs `make` in a scope, and freezes the value that it returns, with all that it holds. Handles
    /// to any of those give the frozen value from then on.
    pub fn freeze(&mut self, make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>) -> Result<Frozen> {
        self.0.freeze(make)
    }
}

impl Frozen {
    /// Converts the value to a Rust one.
    pub fn unpack<T: for<'a> FromValue<'a>>(&self) -> Result<T> {
        Thread::new().scope(|cx| self.get(cx).unpack(cx))
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread")
            .field("steps", &self.steps())
            .field("heap_size", &self.heap_size())
            .finish_non_exhaustive()
    }
}

/// A [`Thread`], with what the host lends it for as long as this lasts. Each loan goes before what the thread owns.
///
/// ```
/// use std::cell::RefCell;
/// use larkspur::{Globals, Program, Thread, native};
///
/// let note = native!(fn note(cx, text: String) {
///     Ok(cx.state::<RefCell<Vec<String>>>()?.borrow_mut().push(text))
/// });
/// let program = Program::compile("a.star", "note('x')", &Globals::standard().builder().function(note).build()?)?;
/// let notes = RefCell::new(Vec::<String>::new());
/// Thread::new().lend().state(&notes).execute(&program)?;
/// assert_eq!(notes.into_inner(), ["x"]);
/// # Ok::<(), larkspur::Error>(())
/// ```
#[must_use = "nothing is lent until something is run"]
pub struct Lending<'l> {
    vm: &'l mut Vm,
    loans: Loans<'l>,
}

impl<'l> Lending<'l> {
    /// Gives native functions a `T`, through [`Context::state`].
    pub fn state<T: Any>(mut self, state: &'l T) -> Self {
        self.loans.state.push(state);
        self
    }

    /// Gives native functions state that has borrows of its own, through [`Context::with_state`].
    pub fn borrowing_state<B: Borrowing>(mut self, state: &'l B::State<'_>) -> Self {
        self.loans.borrowing_state.push(Disguised::new::<B>(state));
        self
    }

    /// Sets what `load` statements ask for their modules.
    pub fn loader(mut self, loader: &'l (impl Loader + ?Sized)) -> Self {
        self.loans.loader = Some(Box::new(|load| loader.load(load).map(|module| module.0)));
        self
    }

    /// Sets what receives each line from `print`, without its line end. It need not be UTF-8.
    pub fn print_handler(mut self, handler: impl for<'a> Fn(Context<'a>, &[u8]) -> Result<()> + 'l) -> Self {
        self.loans.print = Some(Box::new(handler));
        self
    }

    /// Runs a program, and freezes its globals.
    pub fn run(&mut self, program: &Program) -> Result<Module> {
        let mut names = program.global_names().clone();
        let slots = self.freeze(|cx| {
            let slots;
            (slots, names) = top_level::run(cx, program)?;
            Ok(slots.into())
        })?;
        Ok(Module(Exports { slots, names, doc: program.doc.clone() }))
    }

    /// Runs a program for its effects, which saves freezing what it made.
    pub fn execute(&mut self, program: &Program) -> Result<()> {
        self.scope(|cx| top_level::run(cx, program).map(drop))
    }

    /// Calls a frozen function, converting the arguments and the result.
    pub fn call<R: for<'a> FromValue<'a>>(&mut self, function: &Frozen, args: impl for<'a> IntoArgs<'a>) -> Result<R> {
        self.scope(|cx| args.call(cx, function.get(cx))?.unpack(cx))
    }

    /// Runs `body` with a context in which to make, read and call values.
    pub fn scope<R>(&mut self, body: impl for<'a> FnOnce(Context<'a>) -> R) -> R {
        self.loans.scope(self.vm, body)
    }

    /// Runs `make` in a scope, and freezes the value that it returns, with all that it holds.
    pub fn freeze(&mut self, make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>) -> Result<Frozen> {
        self.loans.freeze(self.vm, make)
    }
}

impl fmt::Debug for Lending<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lending").finish_non_exhaustive()
    }
}
