//! The interpreter, and the state of one Starlark thread.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::roots::{Frozen, HandleTable};
use super::stack::Stack;
use crate::base::{Budget, Error, ErrorKind, HeapAccount, Limits, Meter, Result, Scratch};
use crate::embed::Loader;
use crate::hooks::{Activity, CallTracer, ThreadHooks};
use crate::runtime::heap::{Depth, Heap};
use crate::runtime::value::Brand;
use crate::runtime::value::object::Object;
use crate::runtime::{Allocate, Kind, Value, Word};

/// How deeply values may nest in a comparison, a hash or their printed form.
pub const MAX_NESTING: usize = 10_000;
/// Below this level of nesting, any native stack has room enough.
const SHALLOW: usize = if cfg!(debug_assertions) { 0 } else { 8 };
/// How many Starlark threads may be nested on one OS thread, as in a chain of loads.
pub(crate) const MAX_LOAD_DEPTH: usize = 5_000;

static COLLECTING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<gc>"));
static FREEZING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<freeze>"));

/// Receives each line that `print` makes, and where the call is.
pub(crate) type PrintHandler = Box<dyn for<'a> Fn(Context<'a>, &[u8]) -> Result<()>>;

/// Sees an error while the frames that it is leaving are still there.
pub(crate) type FailureHandler = Box<dyn for<'a> Fn(Context<'a>, &Error)>;

pub(crate) struct Vm {
    pub(crate) heap: Heap,
    pub(crate) stack: Stack,
    pub(crate) meter: Meter,
    pub(crate) has_given_budget: bool,
    pub(crate) reserved: Cell<usize>,
    pub(crate) traced: Cell<bool>,
    pub(crate) tracer: RefCell<Option<Box<dyn CallTracer>>>,
    /// Handlers stop calling one another if the native stack reaches this address.
    pub(crate) chain_limit: Cell<usize>,
    /// The result of a call from Rust, on its way out of the last handler.
    pub(crate) returned: Cell<Word>,
    /// How deep the native stack is in recursion over values and in callbacks.
    pub(crate) nesting: Cell<usize>,
    /// How many threads and activities this one is nested in on its OS thread, itself included.
    pub(crate) link_depth: Cell<usize>,
    /// The depth of the innermost native frame that Rust code called, rather than an instruction.
    pub(crate) called_from_rust: Cell<usize>,
    /// The thread's number above bit 24, and a count of its scopes added to that.
    pub(crate) scope_id: Cell<u64>,
    pub(crate) id: u64,
    /// Whether observers hear of its scopes.
    pub(crate) observed: bool,
    pub(crate) handles: Rc<HandleTable>,
    /// A buffer that text is built in, kept to save allocating it.
    pub(crate) scratch: Cell<Scratch>,
    pub(crate) state: Vec<Box<dyn Any>>,
    pub(crate) print: Option<PrintHandler>,
    pub(crate) on_failure: Cell<Option<FailureHandler>>,
    pub(crate) loader: Option<Box<dyn Loader>>,
}

/// A Starlark thread, as native code sees it while it runs there.
///
/// `'a` is different for every scope and every native call, and ties each [`Value`] to the context
/// that it came from. So no value can outlive its heap, or get into another.
#[derive(Clone, Copy)]
pub struct Context<'a>(&'a Vm, Brand<'a>);

impl<'a> Context<'a> {
    #[inline(always)]
    pub(crate) fn vm(self) -> &'a Vm {
        self.0
    }

    #[inline(always)]
    pub(crate) fn heap(self) -> &'a Heap {
        &self.0.heap
    }

    /// Runs `body` one level deeper in a recursion over values, such as a host type's comparison of
    /// what it holds. Fails beyond [`MAX_NESTING`] levels, and never overflows the native stack.
    #[inline(always)]
    pub fn nested<R>(self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.nested_by(1, "values are nested too deeply, or cyclic", body)
    }

    #[inline(always)]
    pub(crate) fn nested_by<R>(
        self,
        levels: usize,
        too_deep: &'static str,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let depth = self.0.nesting.replace(self.0.nesting.get() + levels);
        let result = match depth {
            _ if depth + 1 <= SHALLOW => body(),
            MAX_NESTING.. => Err(Error::of_kind(ErrorKind::DepthLimit, too_deep)),
            _ => larkspur_syntax::with_stack(body),
        };
        self.0.nesting.set(depth);
        result
    }
}

impl<'a> Allocate<'a> for Context<'a> {
    #[inline(always)]
    unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>> {
        // SAFETY: the caller fills the object in. While Rust code holds a context, a collection can
        // only come from a callback, whose floor is above all that exists.
        unsafe { self.heap().allocate_named(kind, len, || kind.type_name()) }
    }
}

impl Vm {
    pub(crate) fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let budget = Budget::new(Limits::default());
        Vm {
            heap: Heap::new(HeapAccount::new(&budget, None)),
            stack: Stack::new(Limits::default().max_call_depth),
            meter: Meter::new(budget),
            has_given_budget: false,
            reserved: Cell::new(0),
            traced: Cell::new(false),
            tracer: RefCell::new(None),
            chain_limit: Cell::new(usize::MAX),
            returned: Cell::new(Value::UNBOUND),
            nesting: Cell::new(0),
            link_depth: Cell::new(0),
            called_from_rust: Cell::new(0),
            scope_id: Cell::new(id << 24),
            id,
            observed: true,
            handles: Rc::default(),
            scratch: Cell::default(),
            state: Vec::new(),
            print: None,
            on_failure: Cell::new(None),
            loader: None,
        }
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn set_budget(&mut self, budget: Budget, is_given: bool) {
        self.heap.set_account(HeapAccount::new(&budget, None));
        self.stack.set_max_depth(budget.limits().max_call_depth);
        (self.meter, self.has_given_budget) = (Meter::new(budget), is_given);
    }

    pub(crate) fn replace_tracer(&self, tracer: Option<Box<dyn CallTracer>>) -> Option<Box<dyn CallTracer>> {
        self.traced.set(tracer.is_some());
        self.tracer.replace(tracer)
    }

    /// Runs `body` with a context, then frees what no handle holds.
    #[inline]
    pub(crate) fn scope<R>(&mut self, body: impl for<'a> FnOnce(Context<'a>) -> R) -> R {
        let Some(job) = Budget::current().filter(|_| self.observed && !self.has_given_budget) else {
            return self.open_scope(body);
        };
        let own = self.replace_budget(job);
        let result = self.open_scope(body);
        self.replace_budget(own);
        result
    }

    fn replace_budget(&mut self, budget: Budget) -> Budget {
        self.heap.set_account(HeapAccount::new(&budget, self.meter.limits.max_memory));
        self.meter.replace_budget(budget)
    }

    fn open_scope<R>(&mut self, body: impl for<'a> FnOnce(Context<'a>) -> R) -> R {
        struct Closing<'v>(&'v Vm);
        impl Drop for Closing<'_> {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: no context is left, so only handles can refer to anything.
                unsafe { self.0.close_scope() }
            }
        }
        let vm = &*self;
        let _closing = Closing(vm);
        vm.scope_id.update(|id| id + 1);
        crate::runtime::os_thread::link(vm.stack.top_slot(), |depth| {
            vm.link_depth.set(depth);
            // A script can recurse through a native function that starts a thread, so those count too.
            vm.nesting.set(if depth < 4 { 0 } else { SHALLOW + depth });
            if vm.observed {
                crate::runtime::observer::notify(|observer| observer.scope_opened(&ThreadHooks(vm)));
            }
            body(Context(vm, PhantomData))
        })
    }

    /// # Safety
    /// Only handles refer to objects in the heap.
    #[inline]
    unsafe fn close_scope(&self) {
        self.stack.reset();
        self.meter.settle_if_shared();
        // SAFETY: as the caller promises.
        unsafe {
            if self.handles.is_empty() {
                self.heap.reset();
            } else if self.heap.wants_safepoint() && self.heap.take_safepoint() {
                // A heap that is over its limit says so again when it next allocates.
                _ = self.collect(&[], &[], Depth::Due);
            }
        }
    }

    /// # Safety
    /// `registers`, `others` and the handles hold all values above the floor that are used again.
    pub(crate) unsafe fn collect(&self, registers: &[Cell<Word>], others: &[Cell<Word>], depth: Depth) -> Result<()> {
        // SAFETY: as the caller promises.
        let collect = || unsafe { self.heap.collect(&[registers, others, &self.handles.slots()], depth) };
        COLLECTING.run(|| crate::base::as_vm_allocation(collect))
    }

    /// Makes one of the library's own tables, which no memory profile is charged for.
    pub(crate) fn permanent(make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>) -> Frozen {
        let build = || Vm { observed: false, ..Vm::new() }.freeze(make);
        crate::base::as_vm_allocation(build).unwrap_or_else(|error| panic!("cannot make a table of built-ins: {error}"))
    }

    /// Frees all that no handle can reach.
    pub(crate) fn collect_garbage(&mut self) -> Result<()> {
        // SAFETY: the exclusive borrow shows that there is no context.
        unsafe { self.collect(&[], &[], Depth::Full) }
    }

    /// Freezes the value that `make` returns.
    pub(crate) fn freeze(&mut self, make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>) -> Result<Frozen> {
        self.scope(|cx| {
            // SAFETY: `make` could not keep its context or any value, and none is used again here.
            // Its callbacks have all returned, so there is no floor.
            unsafe {
                let root = [Cell::new(make(cx)?.rebrand())];
                cx.0.stack.reset();
                let heap = FREEZING.run(|| cx.heap().freeze(&root, &cx.0.handles.slots()))?;
                let frozen = Frozen::of(root[0].get());
                drop(heap);
                frozen.ok_or_else(|| Error::new("internal error: a value was not frozen"))
            }
        })
    }
}
