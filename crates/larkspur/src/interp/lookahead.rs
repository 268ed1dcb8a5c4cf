//! Tells a built-in what the next instruction will do with its result, so that it can make less than it was asked for.

use larkspur_compile::Instr;

use crate::runtime::{Context, Value};

impl<'a> Context<'a> {
    /// If the running native function was called by an instruction: the temporary that gets the result, and the
    /// instruction after that one.
    #[inline(always)]
    fn use_of_result(self) -> Option<(u32, Instr)> {
        let vm = self.vm();
        // The result would reach a tracer, or through a host's call, which may have no frame of its own, Rust.
        if vm.meter.is_stepwise() || vm.called_from_rust.get() == vm.stack.depth() {
            return None;
        }
        let (code, pc) = self.caller()?;
        let dst = match code.ops[pc].instr {
            Instr::Call { dst, .. } | Instr::CallConst { dst, .. } => dst.0,
            Instr::CallMethod { dst, .. } => dst.0.into(),
            _ => return None,
        };
        Some((dst, code.ops.get(pc + 1)?.instr)).filter(|_| dst as usize >= code.locals.len())
    }

    /// The `item`, if the running native function's result will only be asked `item in result`.
    #[inline]
    pub(crate) fn item_sought_in_result(self) -> Option<Value<'a>> {
        let (dst, Instr::Contains { item, container, .. } | Instr::JumpIfIn { item, container, .. }) =
            self.use_of_result()?
        else {
            return None;
        };
        self.register_of_caller(item.0 as usize).filter(|_| container.0 == dst && item.0 != dst)
    }

    /// Whether the running native function was called by a loop that will only unpack its result
    /// into pairs, and so takes [`Pairs`](crate::runtime::Pairs) in place of a list of tuples.
    #[inline]
    pub(crate) fn caller_wants_pairs(self) -> bool {
        matches!(self.use_of_result(), Some((dst, Instr::IterStartPairs { state, .. })) if dst == state.0)
    }
}
