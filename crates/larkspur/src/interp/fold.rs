//! A loop in Rust whose garbage is collected as it goes.

use std::cell::Cell;

use crate::base::Result;
use crate::runtime::heap::Depth;
use crate::runtime::{Context, Value};

impl<'a> Context<'a> {
    /// Calls `step` with the state and each element of `iterable`, for the next state.
    ///
    /// A value that a native function makes, or gets from a call, otherwise stays until the function
    /// returns. Here only the state lasts from one step to the next, so it holds all that `step` needs.
    ///
    /// ```
    /// use larkspur::{BinaryOp, Value, native};
    ///
    /// native!(fn sum_by(cx, items: Value, key: Value) {
    ///     let [total, _] = cx.fold(items, [0.into(), key], |cx, [total, key], item| {
    ///         Ok([cx.binary(BinaryOp::Add, total, cx.call(key, &[item])?)?, key])
    ///     })?;
    ///     Ok(total)
    /// });
    /// ```
    #[inline]
    pub fn fold<const N: usize>(
        self,
        iterable: Value<'a>,
        mut state: [Value<'a>; N],
        step: impl for<'s> Fn(Context<'s>, [Value<'s>; N], Value<'s>) -> Result<[Value<'s>; N]> + Sync,
    ) -> Result<[Value<'a>; N]> {
        let (vm, elements) = (self.vm(), self.iterate(iterable)?);
        let first = vm.stack.first_free();
        vm.heap.above_floor(first, |_| {
            for element in elements {
                state = step(self, state, element?)?;
                if vm.heap.wants_safepoint() && vm.heap.take_safepoint() {
                    // SAFETY: `step` cannot keep a value of its own lifetime. Being `Sync`, it has no outer
                    // context with which to make one that it could keep. So above the floor there is only the state.
                    unsafe {
                        let roots = state.map(|value| Cell::new(value.rebrand()));
                        vm.collect(vm.stack.roots(&vm.heap, first), &roots, Depth::Due)?;
                        state = roots.map(|root| root.get().rebrand());
                    }
                }
            }
            Ok(state)
        })
    }
}
