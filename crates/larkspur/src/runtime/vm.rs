//! The state of one Starlark thread.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::heap::Heap;
use super::observer::CallTracer;
use super::scope::HandleTable;
use super::stack::Stack;
use super::{Builtins, CheckedContainers, Context, Exports, Handle, Lane, Load, Loans, Value, Word};
use crate::base::{Budget, Error, ErrorKind, HeapAccount, Limits, Meter, Result, Scratch, contain};

/// How deeply values may nest in a comparison, a hash or their printed form.
pub const MAX_NESTING: usize = 10_000;
/// Below this level of nesting, any native stack has room enough, so none is looked for. It takes in a callback
/// such as the key of a sort. Unoptimised code has far larger frames, and always looks.
pub(super) const SHALLOW: usize = if cfg!(debug_assertions) { 0 } else { 24 };

/// Receives each line that `print` makes.
pub(super) type PrintHandler<'h> = dyn for<'a> Fn(Context<'a>, &[u8]) -> Result<()> + 'h;
/// Sees an error while the frames that it is leaving are still there.
type FailureHandler = Box<dyn for<'a> Fn(Context<'a>, &Error)>;
/// Supplies the module that a `load` statement names.
pub(super) type LoadHandler<'h> = dyn Fn(&Load<'_>) -> Result<Exports> + 'h;

pub(crate) struct Vm {
    pub(super) heap: Heap,
    pub(crate) stack: Stack,
    pub(crate) meter: Meter,
    /// Whether the host has chosen the budget, so that the thread does not join the current one.
    pub(super) has_given_budget: bool,
    /// The bytes in every [`Reservation`](super::Reservation).
    pub(super) reserved: Cell<usize>,
    /// The table is absent only while the built-ins themselves are being made, which no observer hears of.
    pub(super) builtins: Option<&'static Builtins>,

    is_traced: Cell<bool>,
    tracer: RefCell<Option<Box<dyn CallTracer>>>,
    /// Which copy of a file's counters the thread adds to.
    pub(crate) lane: Cell<Lane>,

    /// Handlers stop calling one another if the native stack reaches this address.
    pub(crate) chain_limit: Cell<usize>,
    /// Whether a chain of handlers has just ended at an instruction that checks `chain_limit`. The next chain
    /// starts at that instruction, which must not end it too.
    pub(crate) has_stopped_at_check: Cell<bool>,
    /// The result of a call from Rust, on its way out of the last handler.
    pub(crate) returned: Cell<Word>,
    /// The depth of the innermost native frame that Rust code called, rather than an instruction.
    pub(crate) called_from_rust: Cell<usize>,

    /// How deep the native stack is in recursion over values and in callbacks.
    pub(super) nesting: Cell<usize>,
    /// How many threads and activities this one is nested in on its OS thread, itself included.
    pub(crate) link_depth: Cell<usize>,
    pub(super) id: u64,
    /// Tells this scope from all others: the thread's id above bit 24, plus a count of its scopes.
    pub(super) scope_id: Cell<u64>,
    pub(super) handles: Rc<HandleTable>,
    /// A buffer that text is built in, kept to save allocating it.
    pub(crate) scratch: Cell<Scratch>,
    pub(crate) checked: CheckedContainers,

    pub(crate) state: Vec<Box<dyn Any>>,
    pub(crate) print: Option<Box<PrintHandler<'static>>>,
    pub(crate) on_failure: Cell<Option<FailureHandler>>,
    pub(crate) loader: Option<Box<LoadHandler<'static>>>,
    /// What the host has lent for the scope that is open, or null.
    pub(super) loans: Cell<*const Loans<'static>>,
    /// A dict of the globals that native functions have added to the file that is running.
    pub(crate) defined_globals: RefCell<Option<Handle>>,
}

impl Vm {
    pub(crate) fn new(builtins: Option<&'static Builtins>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (id, budget) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Budget::new(Limits::default()));
        Vm {
            heap: Heap::new(HeapAccount::new(&budget, None)),
            stack: Stack::new(budget.limits().max_call_depth),
            meter: Meter::new(budget),
            has_given_budget: builtins.is_none(),
            reserved: Cell::new(0),
            builtins,
            is_traced: Cell::new(false),
            tracer: RefCell::new(None),
            lane: Cell::new(Lane::NONE),
            chain_limit: Cell::new(usize::MAX),
            has_stopped_at_check: Cell::new(false),
            returned: Cell::new(Value::UNBOUND),
            called_from_rust: Cell::new(0),
            nesting: Cell::new(0),
            link_depth: Cell::new(0),
            id,
            scope_id: Cell::new(id << 24),
            handles: Rc::default(),
            scratch: Cell::default(),
            checked: CheckedContainers::default(),
            state: Vec::new(),
            print: None,
            on_failure: Cell::new(None),
            loader: None,
            loans: Cell::default(),
            defined_globals: RefCell::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn heap(&self) -> &Heap {
        &self.heap
    }

    /// Starts to work for `budget`, under its limits. `is_given` says that the host has chosen it.
    pub(crate) fn set_budget(&mut self, budget: Budget, is_given: bool) {
        self.heap.set_account(HeapAccount::new(&budget, None));
        self.stack.set_max_depth(budget.limits().max_call_depth);
        self.meter.restart(budget);
        self.has_given_budget = is_given;
    }

    /// Charges `budget` from now on, while the thread's own limits still hold. Returns the one that has paid so far.
    pub(super) fn replace_budget(&mut self, budget: Budget) -> Budget {
        self.heap.set_account(HeapAccount::new(&budget, self.meter.limits.max_memory));
        self.meter.replace_budget(budget)
    }

    /// Looks at the limits, now that the meter has run out.
    #[cold]
    #[inline(never)]
    pub(crate) fn refuel(&self) -> Result<()> {
        if let Some(steps) = self.meter.take_steps_to_tell() {
            let pc = self.stack.with_top(|_, pc| pc).unwrap_or(0);
            self.tell_tracer(|tracer| tracer.steps(steps, pc));
        }
        if self.meter.use_held_back() {
            return Ok(());
        }
        self.heap.poll_sampler();
        self.meter.refuel()
    }

    pub(super) fn replace_tracer(&self, tracer: Option<Box<dyn CallTracer>>) -> Option<Box<dyn CallTracer>> {
        self.is_traced.set(tracer.is_some());
        self.meter.set_stepwise(tracer.as_ref().is_some_and(|tracer| tracer.counts_steps()));
        self.tracer.replace(tracer)
    }

    /// Whether a tracer has to be told of every call.
    #[inline(always)]
    pub(crate) fn is_traced(&self) -> bool {
        self.is_traced.get()
    }

    pub(crate) fn tell_tracer(&self, event: impl FnOnce(&mut dyn CallTracer)) {
        if let Some(tracer) = &mut *self.tracer.borrow_mut() {
            contain(|| event(&mut **tracer));
        }
    }

    /// Tells the tracer that the top frame has been pushed.
    #[cold]
    #[inline(never)]
    pub(crate) fn trace_entry(&self) {
        let caller_pc = self.stack.caller_pc();
        self.stack.with_top(|function, _| self.tell_tracer(|tracer| tracer.enter_from(function, caller_pc)));
    }

    /// Tells the tracer that the top frame is about to be popped.
    #[cold]
    #[inline(never)]
    pub(crate) fn trace_exit(&self) {
        self.stack.with_top(|function, _| self.tell_tracer(|tracer| tracer.leave(function)));
    }

    /// Puts the name of the top frame's function, which has failed, before its error.
    #[cold]
    #[inline(never)]
    pub(crate) fn blame_top_frame(&self, error: Error) -> Error {
        let name = self.stack.with_top(|function, _| function.clone());
        name.into_iter().fold(error, |error, function| error.context(function.name()))
    }
}

impl Context<'_> {
    /// Runs `body` one level deeper in a recursion over values, such as a host type's comparison of
    /// what it holds. Fails beyond [`MAX_NESTING`] levels, and never overflows the native stack.
    #[inline(always)]
    pub fn nested<R>(self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.nested_by(1, "values are nested too deeply, or cyclic", body)
    }

    /// Runs `body` deeper by `levels`, or fails with the message `too_deep`.
    #[inline(always)]
    pub(crate) fn nested_by<R>(
        self,
        levels: usize,
        too_deep: &'static str,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        #[inline(never)]
        fn with_enough_stack<R>(body: impl FnOnce() -> R) -> R {
            larkspur_syntax::with_stack(body)
        }
        let nesting = &self.vm().nesting;
        let depth = nesting.replace(nesting.get() + levels);
        let result = if (..SHALLOW).contains(&depth) {
            body()
        } else if depth < MAX_NESTING {
            with_enough_stack(body)
        } else {
            Err(Error::of_kind(ErrorKind::DepthLimit, too_deep))
        };
        nesting.set(depth);
        result
    }
}
