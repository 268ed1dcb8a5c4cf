//! How long a value lives: a *scope*, in which Rust code has a [`Context`], and the ways of keeping a
//! value beyond one.

use std::any::TypeId;
use std::cell::{Cell, Ref, RefCell};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::heap::Heap;
use super::observer::{ThreadHooks, notify};
use super::value::object::Object;
use super::vm::SHALLOW;
use super::{
    Activity, Allocate, Borrowing, Brand, CallSite, Depth, FrozenBuilder, FrozenHeap, Kind, Loans, Nursery, Shape,
    StructLayout, Value, Vm, Word, os_thread,
};
use crate::base::{Budget, Error, ErrorKind, Result, as_vm_allocation};

static COLLECTING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<gc>"));
static FREEZING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<freeze>"));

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

    #[inline(always)]
    pub(crate) fn nursery(self) -> Nursery<'a> {
        // SAFETY: this is a context of the heap's thread.
        unsafe { Nursery::of(self.heap()) }
    }

    /// Allocates as the context does, but tells errors and memory profiles that the type is `type_name`.
    #[inline(always)]
    pub(super) fn allocating_as(self, type_name: &str) -> impl Allocate<'a> {
        #[derive(Clone, Copy)]
        struct Named<'n, 'a>(Context<'a>, &'n str);
        impl<'a> Allocate<'a> for Named<'_, 'a> {
            #[inline(always)]
            unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>> {
                // SAFETY: this is a context of the heap's thread, and the caller fills the object in.
                unsafe { self.0.heap().allocate(kind, len, self.1) }
            }
        }
        Named(self, type_name)
    }
}

impl<'a> Allocate<'a> for Context<'a> {
    #[inline(always)]
    unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>> {
        // SAFETY: as the caller promises.
        unsafe { self.allocating_as(kind.type_name()).allocate(kind, len) }
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("thread", &self.0.id)
            .field("depth", &self.0.stack.depth())
            .finish_non_exhaustive()
    }
}

/// A thread that is waiting in a `load`, and the next such thread on the same OS thread. While a debugger has gone into
/// the thread, it is not waiting, and is null here.
struct Waiting(Cell<*const Vm>, *const Waiting);

impl Drop for Waiting {
    fn drop(&mut self) {
        WAITING.set(self.1);
    }
}

thread_local!(static WAITING: Cell<*const Waiting> = const { Cell::new(std::ptr::null()) });

impl Context<'_> {
    /// Runs a loader, during which [`Self::in_loading_thread`] can reach this thread.
    pub(crate) fn while_loading<R>(self, body: impl FnOnce() -> R) -> R {
        let waiting = Waiting(Cell::new(self.0), WAITING.get());
        WAITING.set(&raw const waiting);
        body()
    }

    /// Runs `body` in a thread around this one that is waiting in a `load`, if there are that many.
    /// `levels` is how far out it is, and 0 is this thread.
    ///
    /// Meanwhile that thread cannot be reached in this way again, and what the host has lent it is out of sight.
    pub fn in_loading_thread<R>(self, levels: usize, body: impl for<'o> FnOnce(Context<'o>) -> R) -> Option<R> {
        struct Visit<'w>(&'w Waiting, &'w Vm, *const Loans<'static>);
        impl Drop for Visit<'_> {
            fn drop(&mut self) {
                self.0.0.set(self.1);
                self.1.loans.set(self.2);
            }
        }
        let Some(skipped) = levels.checked_sub(1) else { return Some(body(Context(self.0, PhantomData))) };
        // SAFETY: each link belongs to a call of `while_loading` that is under way on this OS thread. That call has a
        // context and so may call back, which is all that `body` can do with a new one. Taking the thread out of its link
        // keeps a destructor from entering it during a collection. A loan may hold a context of a thread that has since
        // called back, so none may be seen.
        let visit = unsafe {
            let link = std::iter::successors(WAITING.get().as_ref(), |link| link.1.as_ref()).nth(skipped)?;
            let vm = link.0.take().as_ref()?;
            Visit(link, vm, vm.loans.take())
        };
        Some(body(Context(visit.1, PhantomData)))
    }
}

/// Scopes.
impl Vm {
    /// Runs `body` with a context, then frees what no handle holds.
    #[inline]
    pub(crate) fn scope<R>(&mut self, body: impl for<'a> FnOnce(Context<'a>) -> R) -> R {
        /// Holds the thread's own budget, if the scope works for another.
        struct Open<'v>(&'v mut Vm, Option<Budget>);
        impl Drop for Open<'_> {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: no context is left, so only handles can refer to anything.
                unsafe { self.0.close_scope() };
                if let Some(own) = self.1.take() {
                    self.0.replace_budget(own);
                }
            }
        }
        let job = if self.has_given_budget { None } else { Budget::current() };
        let own = job.map(|job| self.replace_budget(job));
        let open = Open(self, own);
        let vm = &*open.0;
        vm.scope_id.update(|id| id + 1);
        os_thread::link(vm.stack.top_slot(), |depth| {
            vm.link_depth.set(depth);
            // A script can recurse through a native function that starts a thread, so those count too.
            vm.nesting.set(if depth < 4 { 0 } else { SHALLOW + depth });
            if vm.builtins.is_some() {
                notify(|observer| observer.scope_opened(&ThreadHooks(vm)));
            }
            body(Context(vm, PhantomData))
        })
    }

    /// A scope that is given `frozen`. Threads that share the value do not contend for its count.
    #[inline]
    pub(crate) fn scope_with<R>(
        &mut self,
        frozen: &Frozen,
        body: impl for<'a> FnOnce(Context<'a>, Value<'a>) -> R,
    ) -> R {
        struct Lent<'l>(&'l Vm, &'l Frozen);
        impl Drop for Lent<'_> {
            #[inline]
            fn drop(&mut self) {
                if !self.0.handles.is_empty() {
                    self.1.retain_in(self.0);
                }
            }
        }
        self.scope(|cx| {
            let _lent = Lent(cx.vm(), frozen);
            // SAFETY: the borrow outlasts the scope. If anything else does, the heap is retained.
            body(cx, unsafe { Value::from_bits(frozen.bits) })
        })
    }

    /// # Safety
    /// Only handles refer to objects in the heap.
    #[inline]
    unsafe fn close_scope(&self) {
        self.meter.settle_if_shared();
        self.checked.clear();
        // SAFETY: as the caller promises.
        unsafe {
            self.stack.reset();
            if self.handles.is_empty() {
                self.heap.reset();
            } else if self.heap.wants_safepoint() && self.heap.take_safepoint() {
                // A heap that is over its limit says so again when it next allocates.
                _ = self.collect(0, &[], Depth::Due);
            }
        }
    }

    /// Freezes the value that `make` returns.
    pub(crate) fn freeze(&mut self, make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>) -> Result<Frozen> {
        // SAFETY: `make` could not keep its context or any value, and its callbacks have all returned.
        self.scope(|cx| unsafe { cx.0.freeze_word(make(cx)?.rebrand()) })
    }

    /// # Safety
    /// There are no frames, and only `root` and the handles are used again.
    unsafe fn freeze_word(&self, root: Word) -> Result<Frozen> {
        let root = Cell::new(root);
        // SAFETY: as the caller promises.
        let freeze = || unsafe {
            self.stack.reset();
            self.heap.freeze(&root, &self.handles.slots())
        };
        let _heap = FREEZING.run(|| as_vm_allocation(freeze))?;
        Frozen::of(root.get()).ok_or_else(|| Error::new("internal error: a value was not frozen"))
    }

    /// Makes one of the library's own tables, which no budget or memory profile is charged for.
    pub(crate) fn permanent(make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>) -> Frozen {
        as_vm_allocation(|| Vm::new(None).freeze(make))
            .unwrap_or_else(|error| panic!("cannot make a table of built-ins: {error}"))
    }
}

/// Loans are made only for a whole scope, which takes the thread exclusively. So no context or value of that thread
/// exists yet, and none can be lent back to it from outside a callback.
impl Loans<'_> {
    /// [`Vm::scope`], in which these are lent.
    pub(crate) fn scope<R>(&self, vm: &mut Vm, body: impl for<'a> FnOnce(Context<'a>) -> R) -> R {
        // SAFETY: the borrow of `self` outlasts the scope.
        vm.scope(|cx| unsafe { self.during(cx, body) })
    }

    /// [`Vm::freeze`], in which these are lent.
    pub(crate) fn freeze(
        &self,
        vm: &mut Vm,
        make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>>,
    ) -> Result<Frozen> {
        // SAFETY: the borrow of `self` outlasts the scope.
        vm.freeze(|cx| unsafe { self.during(cx, make) })
    }

    /// # Safety
    /// `self` outlasts the scope that `cx` belongs to.
    unsafe fn during<'a, R>(&self, cx: Context<'a>, body: impl FnOnce(Context<'a>) -> R) -> R {
        struct Ending<'v>(&'v Vm);
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                self.0.loans.take();
            }
        }
        let _ending = Ending(cx.0);
        if !self.is_empty() {
            cx.0.loans.set(std::ptr::from_ref(self).cast());
        }
        body(cx)
    }
}

impl<'a> Context<'a> {
    /// What the host has lent for this scope.
    #[inline]
    pub(super) fn loans(self) -> Option<&'a Loans<'a>> {
        // SAFETY: the pointer is set only within a scope that its target outlasts, and no context outlives its scope.
        // The compiler checks that `Loans` is covariant, so nothing shorter-lived can be stored in it.
        let loans: Option<&'a Loans<'static>> = unsafe { self.0.loans.get().as_ref() };
        loans
    }
}

/// A reference to the state of some [`Borrowing`] type, with the state's own lifetime forgotten.
pub(crate) struct Disguised<'l>(TypeId, *const (), PhantomData<&'l ()>);

impl<'l> Disguised<'l> {
    pub(crate) fn new<B: Borrowing>(state: &'l B::State<'_>) -> Self {
        Disguised(TypeId::of::<B>(), std::ptr::from_ref(state).cast(), PhantomData)
    }

    pub(super) fn is<B: Borrowing>(&self) -> bool {
        self.0 == TypeId::of::<B>()
    }

    /// Calls `read` with the state, if it is that of `B`.
    pub(super) fn read<B: Borrowing, R>(&self, read: impl for<'r, 'h> FnOnce(&'r B::State<'h>) -> R) -> Option<R> {
        // SAFETY: it is a `B::State` that is borrowed for `'l`. `read` is right for every `'h`, and so for the true one.
        self.is::<B>().then(|| read(unsafe { &*self.1.cast::<B::State<'_>>() }))
    }
}

/// Collecting.
impl Vm {
    /// Frees all that no handle can reach.
    pub(crate) fn collect_garbage(&mut self) -> Result<()> {
        // SAFETY: the exclusive borrow shows that there is no context.
        unsafe { self.collect(0, &[], Depth::Full) }
    }

    /// # Safety
    /// The registers before number `end`, `others` and the handles hold all the values above the floor that
    /// are used again. Nobody borrows a register above the floor.
    pub(crate) unsafe fn collect(&self, end: usize, others: &[Cell<Word>], depth: Depth) -> Result<()> {
        // SAFETY: as the caller promises.
        let collect = || unsafe {
            self.heap
                .collect(&[self.stack.roots(self.heap.floor_register(), end), others, &self.handles.slots()], depth)
        };
        COLLECTING.run(|| as_vm_allocation(collect))
    }

    /// Collects at an instruction of the top frame, if that is a Starlark function's.
    ///
    /// # Safety
    /// Every value above the floor that is used again is in a register, and nobody borrows those.
    pub(crate) unsafe fn collect_at_instruction(&self, depth: Depth) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            let frame = &*self.stack.top();
            let Some((code, pc)) = frame.running() else { return Ok(()) };
            let end = self.stack.number_of(frame.registers()) + code.live_registers(pc);
            let clear_dead = || as_vm_allocation(|| self.stack.clear_dead_registers(self.heap.floor_register()));
            // A full collection is asked for in order to see exactly what is alive.
            if depth == Depth::Full || self.heap.is_stressed() {
                clear_dead();
            }
            match self.collect(end, &[], depth) {
                Err(error) if error.kind() == ErrorKind::MemoryLimit && clear_dead() => {
                    self.collect(end, &[], Depth::Full)
                }
                outcome => outcome,
            }
        }
    }
}

/// A frozen value, which any thread may use. It keeps alive the heap that it is in.
#[derive(Clone)]
pub struct Frozen {
    heap: Option<Arc<FrozenHeap>>,
    bits: usize,
}

impl Frozen {
    /// Keeps `value`, if it is frozen already.
    pub fn of(value: Value<'_>) -> Option<Self> {
        value.is_frozen().then(|| Frozen { heap: value.object().and_then(FrozenHeap::of), bits: value.bits() })
    }

    /// The value that `make` builds in a frozen heap of its own, of about `size` bytes.
    pub(super) fn build(
        size: usize,
        make: impl for<'b> FnOnce(&'b FrozenBuilder) -> Result<Value<'b>>,
    ) -> Result<Self> {
        let builder = FrozenBuilder::new(size);
        let bits = make(&builder)?.bits();
        Ok(Frozen { heap: Some(builder.finish(None)), bits })
    }

    /// The value, for use in `cx`.
    #[inline]
    pub fn get<'a>(&self, cx: Context<'a>) -> Value<'a> {
        self.retain_in(cx.vm());
        // SAFETY: the context's heap now keeps the value's alive.
        unsafe { Value::from_bits(self.bits) }
    }

    #[inline]
    fn retain_in(&self, vm: &Vm) {
        if let Some(heap) = &self.heap {
            vm.heap.retain(heap);
        }
    }

    /// The value of one of the library's tables.
    #[inline(always)]
    pub(crate) fn forever<'a>(&'static self) -> Value<'a> {
        // SAFETY: it is never freed.
        unsafe { Value::from_bits(self.bits) }
    }

    /// Runs `read` on the value, where nothing can be allocated or called.
    #[inline]
    pub fn peek<R>(&self, read: impl for<'a> FnOnce(Value<'a>) -> R) -> R {
        self.borrowed().read(|value, _| read(value))
    }

    pub(crate) fn borrowed(&self) -> Borrowed<'_> {
        Borrowed(self.bits, PhantomData)
    }

    /// The bytes that the objects of the value's frozen heap take, without the heaps that it refers to.
    pub fn heap_size(&self) -> usize {
        self.heap.as_ref().map_or(0, |heap| heap.size())
    }
}

impl fmt::Debug for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.peek(|value| value.fmt(f))
    }
}

impl<'a> CallSite<'a> {
    /// The shape of the structs that are made of the site's keyword arguments, and the rest of their layout.
    #[inline(always)]
    pub(super) fn struct_shape(&'a self, is_ordered: bool) -> Result<(Option<Shape<'a>>, &'a StructLayout)> {
        // SAFETY: only linked code has sites that last for `'a`. The heap retains that code, and so the
        // shape, until a collection has noted the shape's own heap.
        self.struct_layout(is_ordered).map(|layout| (unsafe { Value::from_bits(layout.shape.bits) }.as_shape(), layout))
    }
}

/// A value that may be read for `'w`, but belongs to no context and so cannot be stored anywhere.
#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'w>(usize, PhantomData<*const &'w ()>);

impl<'w> Borrowed<'w> {
    pub(crate) fn of(value: Value<'w>) -> Self {
        Borrowed(value.bits(), PhantomData)
    }

    /// Runs `read` on the value. Its second argument shows the compiler that what it finds there lasts for `'w`.
    #[inline]
    pub(crate) fn read<R>(self, read: impl for<'a> FnOnce(Value<'a>, &'w &'a ()) -> R) -> R {
        // SAFETY: the value is alive and in place for `'w`.
        read(unsafe { Value::<'w>::from_bits(self.0) }, &&())
    }
}

/// Keeps a value that may still change alive on its own thread, from one scope to another.
///
/// Clones share one slot, so making or dropping one is possible at any time, even during a collection.
#[derive(Clone)]
pub struct Handle(Rc<HandleSlot>);

struct HandleSlot {
    table: Rc<HandleTable>,
    index: usize,
}

#[derive(Default)]
pub(super) struct HandleTable {
    slots: RefCell<Vec<Cell<Word>>>,
    free: RefCell<Vec<usize>>,
    live: Cell<usize>,
}

impl HandleTable {
    #[inline]
    fn is_empty(&self) -> bool {
        self.live.get() == 0
    }

    fn slots(&self) -> Ref<'_, [Cell<Word>]> {
        Ref::map(self.slots.borrow(), Vec::as_slice)
    }
}

impl Handle {
    /// Keeps `value`.
    pub fn new<'a>(cx: Context<'a>, value: Value<'a>) -> Self {
        let table = &cx.vm().handles;
        let mut slots = table.slots.borrow_mut();
        let index = table.free.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(Cell::new(Value::NONE));
            slots.len() - 1
        });
        // SAFETY: the table is a root of the value's heap.
        slots[index].set(unsafe { value.rebrand() });
        table.live.update(|live| live + 1);
        Handle(Rc::new(HandleSlot { table: table.clone(), index }))
    }

    /// The value. Fails if `cx` is not the thread that it belongs to.
    pub fn get<'a>(&self, cx: Context<'a>) -> Result<Value<'a>> {
        if !Rc::ptr_eq(&self.0.table, &cx.vm().handles) {
            return Err(Error::new("the handle belongs to another thread; freeze a value to share it"));
        }
        Ok(cx.held(self.0.index))
    }
}

impl<'a> Context<'a> {
    fn held(self, index: usize) -> Value<'a> {
        // SAFETY: the value is in this context's heap, and every collection has updated the slot.
        unsafe { self.0.handles.slots()[index].get().rebrand() }
    }

    /// The value of each of the thread's handles, and `None` for each slot that is free.
    pub(crate) fn handles(self) -> impl Iterator<Item = Value<'a>> {
        (0..self.0.handles.slots().len()).map(move |index| self.held(index))
    }
}

impl Drop for HandleSlot {
    fn drop(&mut self) {
        self.table.slots()[self.index].set(Value::NONE);
        self.table.free.borrow_mut().push(self.index);
        self.table.live.update(|live| live - 1);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.0.index).finish()
    }
}
