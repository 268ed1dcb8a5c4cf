//! Tells a memory profiler which of the process's allocations are the VM's own.

use std::cell::Cell;

thread_local! {
    static IN_VM_ALLOCATION: Cell<bool> = const { Cell::new(false) };
}

/// For a global allocator: whether the request under way is for memory that the VM will divide into
/// objects, which an [`AllocationSampler`](crate::hooks::AllocationSampler) accounts for, or for its
/// own records of that memory.
#[inline]
pub fn is_vm_allocation() -> bool {
    IN_VM_ALLOCATION.get()
}

/// Runs `allocate`, whose allocations memory profiles leave out.
pub(crate) fn as_vm_allocation<R>(allocate: impl FnOnce() -> R) -> R {
    let outer = IN_VM_ALLOCATION.replace(true);
    let result = allocate();
    IN_VM_ALLOCATION.set(outer);
    result
}
