//! What native code can ask of the thread that it runs on, besides operations on values.

use std::any::{Any, type_name};
use std::cell::Cell;
use std::cmp::Ordering;
use std::ops::Range;

use larkspur_syntax::Dialect;

use super::os_thread::Frame;
use super::vm::{LoadHandler, PrintHandler};
use super::{Borrowing, Builtins, Context, Loans, Str, Value};
use crate::base::{Budget, Error, Filler, Limits, Location, Result};

/// Bytes of simple work, such as copying, that count as a step.
pub(crate) const BYTES_PER_STEP: usize = 64;
/// Elements that are handled between looks at the limits.
const BATCH: usize = 1 << 16;

/// Memory outside the heap that counts towards the limit until this is dropped.
#[derive(Debug)]
#[must_use = "the memory counts only while this is held"]
pub struct Reservation<'a> {
    total: &'a Cell<usize>,
    bytes: usize,
}

impl Drop for Reservation<'_> {
    #[inline]
    fn drop(&mut self) {
        self.total.update(|total| total.wrapping_sub(self.bytes));
    }
}

impl<'a> Context<'a> {
    /// Bytes that are copied between looks at the limits. Fresh memory takes about a second a gigabyte.
    pub(crate) const COPY_BATCH: usize = 1 << 20;

    /// The `T` that the host gave to [`Thread::set_state`](crate::Thread::set_state), or
    /// [lent](crate::Lending::state).
    #[inline]
    pub fn state<T: Any>(self) -> Result<&'a T> {
        #[inline(never)]
        fn lent_or_owned<'a, T: Any>(loans: &'a Loans<'a>, owned: &'a [Box<dyn Any>]) -> Option<&'a T> {
            let owned = owned.iter().map(|state| &**state);
            loans.state.iter().rev().copied().chain(owned).find_map(|state| state.downcast_ref())
        }
        let found = match self.loans() {
            None => self.vm().state.iter().find_map(|state| state.downcast_ref()),
            Some(loans) => lent_or_owned(loans, &self.vm().state),
        };
        found.ok_or_else(|| no_state(type_name::<T>()))
    }

    /// Calls `read` with what the host gave to [`Lending::borrowing_state`](crate::Lending::borrowing_state) for `B`.
    ///
    /// It is a closure because how long the state borrows for cannot be named here.
    #[inline]
    pub fn with_state<B: Borrowing, R>(
        self,
        read: impl for<'r, 'h> FnOnce(&'r B::State<'h>) -> Result<R>,
    ) -> Result<R> {
        let lent = self.loans().and_then(|loans| loans.borrowing_state.iter().rfind(|state| state.is::<B>()));
        lent.and_then(|state| state.read::<B, _>(read)).unwrap_or_else(|| Err(no_state(type_name::<B>())))
    }

    /// What `load` statements ask.
    pub(crate) fn loader(self) -> Option<&'a LoadHandler<'a>> {
        self.loans().and_then(|loans| loans.loader.as_deref()).or(self.vm().loader.as_deref())
    }

    /// What `print` calls.
    pub(crate) fn print_handler(self) -> Option<&'a PrintHandler<'a>> {
        self.loans().and_then(|loans| loans.print.as_deref()).or(self.vm().print.as_deref())
    }

    /// The thread's limits.
    pub fn limits(self) -> &'a Limits {
        &self.vm().meter.limits
    }

    /// The budget of the job that the thread is working for.
    pub fn budget(self) -> &'a Budget {
        self.vm().meter.settle();
        self.vm().meter.budget()
    }

    /// The table of built-ins.
    pub(crate) fn builtins(self) -> Option<&'static Builtins> {
        self.vm().builtins
    }

    /// Calls `read` with the calls under way on this thread, innermost first. Costs only as many as it reads.
    pub fn with_frames<R>(self, read: impl FnOnce(&mut dyn Iterator<Item = Frame<'_>>) -> R) -> R {
        read(&mut self.frames().map(|view| view.frame))
    }

    /// The innermost place in Starlark source: for a native function, where it was called.
    pub fn location(self) -> Option<Location> {
        self.frames()
            .find_map(|view| view.frame.function.position(view.frame.pc))
            .map(|(source, pos)| Location::new(source, pos))
    }

    /// The dialect of the innermost Starlark function that is running, or the default one if none is.
    #[inline]
    pub fn dialect(self) -> Dialect {
        self.innermost_code().map_or(Dialect::DEFAULT, |code| code.file.dialect)
    }

    /// Gives `error` the backtrace that it would have if it were returned now, for a host that
    /// reports it and goes on.
    pub fn traced(self, mut error: Error) -> Error {
        error.trace(self.vm().scope_id.get(), self.frames().map(|view| view.frame.site()));
        error
    }

    /// Counts work. Fails if that is too much, or the evaluation has been cancelled or is out of time.
    ///
    /// A native function that can run long should call this as it goes.
    #[inline(always)]
    pub fn charge(self, steps: usize) -> Result<()> {
        if self.vm().meter.spend(steps.min(u32::MAX as usize) as i64) { self.vm().refuel() } else { Ok(()) }
    }

    /// Counts simple work on `bytes` bytes, such as copying or comparing them, at the rate that the built-ins do.
    #[inline(always)]
    pub fn charge_bytes(self, bytes: usize) -> Result<()> {
        if bytes < BYTES_PER_STEP { Ok(()) } else { self.charge(bytes / BYTES_PER_STEP) }
    }

    /// Calls `work` with consecutive parts of `0..len`, and charges a word for each element.
    #[inline(always)]
    pub(crate) fn in_batches(self, len: usize, mut work: impl FnMut(Range<usize>)) -> Result<()> {
        let mut start = 0;
        while start < len {
            let end = len.min(start + BATCH);
            self.charge_bytes((end - start) * 8)?;
            work(start..end);
            start = end;
        }
        Ok(())
    }

    /// Writes the first `len` of `items` to a new object, and counts the work.
    #[inline(always)]
    pub(super) fn fill_counted<T: Copy>(
        self,
        to: &mut Filler<T>,
        len: usize,
        mut items: impl Iterator<Item = T>,
    ) -> Result<()> {
        if len <= BATCH {
            return self.charge_bytes(len * size_of::<T>()).map(|()| to.extend(items));
        }
        self.in_batches(len, |batch| to.extend(items.by_ref().take(batch.len())))
    }

    /// Fails if the thread could not have `bytes` more. Call it before a large allocation of the
    /// host's whose size the script chooses.
    pub fn check_memory(self, bytes: usize) -> Result<()> {
        self.heap().check_memory(bytes.saturating_add(self.vm().reserved.get()))
    }

    /// Counts `bytes` of the host's towards the limit until the result is dropped. Use it for an allocation
    /// that is held across a callback. A script that recurses through the callback could otherwise pile up any number.
    #[inline]
    pub fn reserve(self, bytes: usize) -> Result<Reservation<'a>> {
        self.check_memory(bytes)?;
        let total = &self.vm().reserved;
        total.update(|total| total.wrapping_add(bytes));
        Ok(Reservation { total, bytes })
    }

    /// Sorts, in any order among equals, and looks at the limits after every `batch` elements or so.
    #[inline]
    pub(crate) fn sort_by<T>(
        self,
        items: &mut [T],
        batch: usize,
        order: impl Fn(&T, &T) -> Ordering + Copy,
    ) -> Result<()> {
        self.charge(items.len())?;
        if items.len() <= batch {
            items.sort_unstable_by(order);
        } else if !items.is_sorted_by(|a, b| order(a, b).is_le()) {
            let (low, _, high) = items.select_nth_unstable_by(items.len() / 2, order);
            self.sort_by(low, batch, order)?;
            self.sort_by(high, batch, order)?;
        }
        Ok(())
    }

    /// Sorts the members of a struct or a JSON object.
    #[inline]
    pub(crate) fn sort_by_name(self, members: &mut [(Str<'a>, Value<'a>)]) -> Result<()> {
        self.charge_bytes(members.iter().map(|(name, _)| name.len()).sum())?;
        self.sort_by(members, BATCH, |&(a, _), &(b, _)| {
            Value::from(a).quick_order(b.into()).unwrap_or_else(|| a.as_bytes().cmp(b.as_bytes()))
        })
    }

    /// An empty vector with room for `len` elements, within the memory limit.
    pub(crate) fn vec_with_capacity<T>(self, len: usize) -> Result<Vec<T>> {
        self.check_memory(len.saturating_mul(size_of::<T>()))?;
        let mut vec = Vec::new();
        vec.try_reserve_exact(len).map_err(|_| Error::out_of_memory())?;
        Ok(vec)
    }
}

#[cold]
fn no_state(type_name: &str) -> Error {
    Error::new(format!("cannot be used here: the thread has no {type_name}"))
}
