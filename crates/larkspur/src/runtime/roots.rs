//! The two ways in which a host keeps a value beyond a scope.

use std::cell::{Cell, Ref, RefCell};
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::Vm;
use crate::base::{Error, Result};
use crate::embed::Thread;
use crate::native::FromValue;
use crate::runtime::heap::FrozenSet;
use crate::runtime::{Context, FrozenHeap, Value, Word};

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
        // SAFETY: `self` keeps the value alive, and `read` cannot keep it.
        read(unsafe { Value::from_bits(self.bits) })
    }

    /// Converts the value to a Rust one.
    pub fn unpack<T: for<'a> FromValue<'a>>(&self) -> Result<T> {
        Thread::new().scope(|cx| self.get(cx).unpack(cx))
    }

    /// The size in bytes of the frozen heap that the value is in, without those that it refers to.
    pub fn heap_size(&self) -> usize {
        self.heap.as_ref().map_or(0, |heap| heap.size())
    }

    /// An element of a frozen tuple, valid while `self` is.
    pub(crate) fn word(&self, index: usize) -> Word {
        // SAFETY: as the documentation of `Word` says.
        self.peek(|tuple| unsafe { tuple.as_tuple().map_or(Value::NONE, |tuple| tuple.items()[index]).rebrand() })
    }

    pub(crate) fn add_heap_to(&self, heaps: &mut FrozenSet) {
        self.heap.iter().for_each(|heap| heaps.insert(heap));
    }
}

impl fmt::Debug for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.peek(|value| value.fmt(f))
    }
}

impl Vm {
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
}

/// Keeps a value that may still change alive on its own thread, from one scope to another.
pub struct Handle {
    table: Rc<HandleTable>,
    index: usize,
}

#[derive(Default)]
pub(crate) struct HandleTable {
    slots: RefCell<Vec<Cell<Word>>>,
    free: RefCell<Vec<usize>>,
    live: Cell<usize>,
}

impl HandleTable {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.live.get() == 0
    }

    pub(crate) fn slots(&self) -> Ref<'_, [Cell<Word>]> {
        Ref::map(self.slots.borrow(), Vec::as_slice)
    }

    fn add(self: &Rc<Self>, word: Word) -> Handle {
        let mut slots = self.slots.borrow_mut();
        let index = self.free.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(Cell::new(Value::NONE));
            slots.len() - 1
        });
        slots[index].set(word);
        self.live.update(|live| live + 1);
        Handle { table: self.clone(), index }
    }
}

impl Handle {
    /// Keeps `value`.
    pub fn new<'a>(cx: Context<'a>, value: Value<'a>) -> Self {
        // SAFETY: the table is a root of the value's heap.
        cx.vm().handles.add(unsafe { value.rebrand() })
    }

    /// The value. Fails if `cx` is not the thread that it belongs to.
    pub fn get<'a>(&self, cx: Context<'a>) -> Result<Value<'a>> {
        if !Rc::ptr_eq(&self.table, &cx.vm().handles) {
            return Err(Error::new("the handle belongs to another thread; freeze a value to share it"));
        }
        // SAFETY: the value is in this context's heap, and every collection has updated the slot.
        Ok(unsafe { self.table.slots()[self.index].get().rebrand() })
    }
}

impl Clone for Handle {
    fn clone(&self) -> Self {
        let word = self.table.slots()[self.index].get();
        self.table.add(word)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.table.slots()[self.index].set(Value::NONE);
        self.table.free.borrow_mut().push(self.index);
        self.table.live.update(|live| live - 1);
    }
}
