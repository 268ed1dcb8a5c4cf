//! The instruction set.
//!
//! An instruction is 16 bytes: a tag, up to two bytes of small operands, and up to three 32-bit
//! operands. No generated file outgrows those, so there is no wide form.
//!
//! A frame's registers are its parameters (in the order of [`Signature`](crate::Signature)), its
//! other locals, then temporaries, which are used as a stack. On entry the other locals are unbound
//! and the temporaries hold stale values. Every instruction reads all its inputs before it writes,
//! so an output may be one of the inputs.
//!
//! Arguments are evaluated in place, at the top of the temporaries, where they become the callee's
//! first registers. A call overwrites every register from `args - 1` up.
//!
//! ```text
//!   args - 2    args - 1    args
//! | callee    | receiver  | positional ... | keyword values ... | *args | **kwargs |
//! ```
//!
//! The callee's slot is needed only by `LoadMethod` and `CallSite`. The receiver's is always
//! reserved: a called Starlark function is kept there.
//!
//! Three more terms are used below. A *cell* is a box on the heap through which a function and its inner functions
//! share a variable. A *capture* is a value or cell that an inner function took from the one around it. A loop's
//! *state* is three registers that hold what it iterates over and how far it has got.

use crate::table::opcodes;
use crate::{
    AttrId, CaptureId, CompareOp, ConstId, Divisor, Form, FunctionId, GlobalId, Label, LoadId, Reg, Regs, Role, Run,
    ShiftCount, ShortReg, SiteId, StopKind, UnaryOp,
};

opcodes! {
    /// `dst = src`. Also copies a cell, or an unbound marker, as it is.
    Move { dst: Reg, src: Reg },
    /// `dst = first`, then `dst + 1 = second`. `second` is not `dst`.
    MovePair { dst: Regs<2>, first: Reg, second: Reg },
    /// `dst = constant`
    LoadConst { dst: Reg, constant: ConstId },
    /// `dst = global`, which must be bound.
    LoadGlobal { dst: Reg, global: GlobalId },
    /// `global = src`
    StoreGlobal { global: GlobalId, src: Reg },
    /// Fails if the local variable is unbound.
    CheckBound { local: Reg },
    /// Makes the local variable unbound, as a comprehension starts again.
    Unbind { local: Reg },
    /// Replaces the local variable, bound or not, by a new cell that holds it.
    NewCell { local: Reg },
    /// `dst = *cell`, which must be bound.
    LoadCell { dst: Reg, cell: Reg },
    /// `*cell = src`
    StoreCell { cell: Reg, src: Reg },
    /// `dst = capture`: a value that was captured directly, or the cell itself.
    LoadCapture { dst: Reg, capture: CaptureId },
    /// `dst = *capture`, which must be bound.
    LoadCaptureCell { dst: Reg, capture: CaptureId },

    /// `dst = lhs + rhs`
    Add { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs + rhs` for a string constant, or `rhs + lhs` when swapped.
    AddText { form: Form, dst: Reg, lhs: Reg, rhs: ConstId },
    /// `dst = lhs - rhs`
    Sub { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs * rhs`
    Mul { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs / rhs`
    Div { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs // rhs`
    FloorDiv { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs % rhs`
    Mod { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs & rhs`
    And { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs | rhs`
    Or { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs ^ rhs`
    Xor { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs << rhs`
    Shl { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs >> rhs`
    Shr { form: Form, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = lhs + rhs`, or `rhs + lhs` when swapped.
    AddInt { form: Form, dst: Reg, lhs: Reg, rhs: i32 },
    /// `dst = lhs - rhs`
    SubInt { form: Form, dst: Reg, lhs: Reg, rhs: i32 },
    /// `dst = lhs * rhs`, or `rhs * lhs` when swapped.
    MulInt { form: Form, dst: Reg, lhs: Reg, rhs: i32 },
    /// `dst = lhs // rhs`
    FloorDivInt { form: Form, dst: Reg, lhs: Reg, rhs: Divisor },
    /// `dst = lhs % rhs`
    ModInt { form: Form, dst: Reg, lhs: Reg, rhs: Divisor },
    /// `dst = lhs & rhs`, or `rhs & lhs` when swapped.
    AndInt { form: Form, dst: Reg, lhs: Reg, rhs: i32 },
    /// `dst = lhs << rhs`
    ShlInt { form: Form, dst: Reg, lhs: Reg, rhs: ShiftCount },
    /// `dst = lhs >> rhs`
    ShrInt { form: Form, dst: Reg, lhs: Reg, rhs: ShiftCount },
    /// `dst = op src`
    Unary { op: UnaryOp, dst: Reg, src: Reg },
    /// `dst = lhs op rhs`, for any operator but `in` and `not in`.
    Compare { op: CompareOp, dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = (item in container) == when`
    Contains { when: bool, dst: Reg, item: Reg, container: Reg },
    /// `dst = template % (items, ...)` for a string constant, without making the tuple.
    Interpolate { count: u16, dst: Reg, template: ConstId, items: Reg },
    /// `dst = template % operand` for a string constant.
    Percent { dst: Reg, template: ConstId, operand: Reg },
    /// `dst = repr(src)`, for `!r` in an f-string.
    Repr { dst: Reg, src: Reg },
    /// Joins the `str` of each item: an f-string.
    Join { dst: Reg, items: Reg, count: u32 },

    /// Jumps forward.
    Jump { target: Label },
    /// Jumps backward, which costs a step.
    Loop { target: Label },
    /// Jumps forward if `bool(src) == when`.
    JumpIf { when: bool, src: Reg, target: Label },
    /// Jumps forward if `(lhs == rhs) == when`.
    JumpIfEq { when: bool, lhs: Reg, rhs: Reg, target: Label },
    /// Jumps forward if `(lhs == rhs) == when`.
    JumpIfEqInt { when: bool, lhs: Reg, rhs: i32, target: Label },
    /// Jumps forward if `(lhs == rhs) == when`.
    JumpIfEqConst { when: bool, lhs: Reg, rhs: ConstId, target: Label },
    /// Jumps forward if `(lhs < rhs) == when`. The source had `op`: `<`, or its negation `>=`.
    JumpIfLess { when: bool, op: CompareOp, lhs: Reg, rhs: Reg, target: Label },
    /// Jumps forward if `(lhs < rhs) == when`, for an integer `rhs`. The source had `op`: `<` or `>=`.
    JumpIfLessInt { when: bool, op: CompareOp, lhs: Reg, rhs: i32, target: Label },
    /// Jumps forward if `(lhs > rhs) == when`. The source had `op`: `>`, or its negation `<=`.
    JumpIfGreater { when: bool, op: CompareOp, lhs: Reg, rhs: Reg, target: Label },
    /// Jumps forward if `(lhs > rhs) == when`, for an integer `rhs`. The source had `op`: `>` or `<=`.
    JumpIfGreaterInt { when: bool, op: CompareOp, lhs: Reg, rhs: i32, target: Label },
    /// Jumps forward if `(item in container) == when`.
    JumpIfIn { when: bool, item: Reg, container: Reg, target: Label },

    /// `dst = object[index]`
    Index { dst: Reg, object: Reg, index: Reg },
    /// `dst = object[index]`
    IndexInt { dst: Reg, object: Reg, index: i32 },
    /// `dst = object[key]` for a string constant.
    IndexText { dst: Reg, object: Reg, key: ConstId },
    /// `object[index] = src`
    SetIndex { object: Reg, index: Reg, src: Reg },
    /// `object[index] = src`
    SetIndexInt { object: Reg, index: i32, src: Reg },
    /// `dst = object[start:stop:step]`, with `None` for a bound that is left out.
    Slice { dst: Reg, object: Reg, bounds: Regs<3> },
    /// `dst = object.attr`
    GetAttr { dst: Reg, object: Reg, attr: AttrId },
    /// `object.attr = src`
    SetAttr { object: Reg, attr: AttrId, src: Reg },
    /// Selects `object.attr` for a call, without binding it: fills the callee and receiver slots.
    LoadMethod { dst: Regs<2>, object: Reg, attr: AttrId },

    /// `dst = [items, ...]`
    NewList { dst: Reg, items: Reg, count: u32 },
    /// `dst = [constants, ...]`
    NewConstList { dst: Reg, items: Run },
    /// `dst = (items, ...)`
    NewTuple { dst: Reg, items: Reg, count: u32 },
    /// `dst = {}`, with room for `capacity` entries.
    NewDict { dst: Reg, capacity: u32 },
    /// `dst = {name: value, ...}`, for the names of `site`, which all differ, and consecutive registers.
    NewNamedDict { dst: Reg, values: Reg, site: SiteId },
    /// Adds an entry of a dict literal. The key must be new.
    InsertNew { dict: Reg, key: Reg, src: Reg },
    /// Adds an element to a list comprehension's result.
    Push { list: Reg, src: Reg },
    /// Spreads exactly `count` elements of `src` over the registers from `dst`.
    Unpack { dst: Reg, count: u32, src: Reg },
    /// `first, second = src`
    UnpackPair { first: Reg, second: Reg, src: Reg },
    /// Makes a function from consecutive registers: its default values, then its captures.
    NewFunction { dst: Reg, function: FunctionId, operands: Reg },

    /// `dst` = the type that `src` stands for, as `eval_type` finds it.
    NewType { dst: Reg, src: Reg },
    /// `dst` = the type parameter at `index` in its `def` or alias.
    TypeParameter { dst: Reg, index: u32 },
    /// Fails unless `src` has the type in the global `want`. For the error, `src` is the `role` of `name`, a string.
    CheckType { role: Role, src: Reg, want: GlobalId, name: ConstId },

    /// `dst = callee(args, ...)`, with positional arguments only.
    Call { count: u16, dst: Reg, args: Reg, callee: Reg },
    /// `dst = callee(args, ...)` with positional arguments only, for a global that is certain to be bound.
    CallGlobal { count: u16, dst: Reg, args: Reg, callee: GlobalId },
    /// `dst = callee(args, ...)` with positional arguments only, for a predeclared name. The arguments may be in
    /// any consecutive registers, and the call overwrites none.
    CallConst { count: u16, dst: Reg, args: Reg, callee: ConstId },
    /// `dst = object.attr(args, ...)`, where evaluating the arguments before the lookup makes no
    /// difference. They may be in any consecutive registers, and the call overwrites none.
    CallMethod { count: u8, dst: ShortReg, object: Reg, args: Reg, attr: AttrId },
    /// Any other call. The callee is in its slot, and `site` describes the arguments.
    CallSite { dst: Reg, args: Reg, site: SiteId },
    /// Returns `src`.
    Return { src: Reg },
    /// Returns a constant.
    ReturnConst { constant: ConstId },
    /// Loads a module and binds the statement's globals.
    Load { load: LoadId },

    /// Starts a loop over the value in the first state register, and jumps to its `IterNext`.
    IterStart { state: Regs<3>, target: Label },
    /// Starts a loop over the value in the first state register, and jumps to its `IterNextPair`.
    IterStartPairs { state: Regs<3>, target: Label },
    /// Starts a loop over a call of `range`, whose `count` arguments are in the state registers, and jumps to
    /// its `IterNext`.
    IterRange { count: u16, state: Regs<3>, target: Label },
    /// Puts the next element in `dst` and jumps back, which costs a step; or ends the loop.
    IterNext { dst: Reg, state: Regs<3>, body: Label },
    /// Unpacks the next element into `first, second` and jumps back, which costs a step; or ends the loop.
    IterNextPair { second: ShortReg, first: Reg, state: Regs<3>, body: Label },
    /// Ends a loop that is left by `break` or `return`.
    IterEnd { state: Regs<3> },

    // Calls of built-ins that are done in line.
    /// `dst = len(src)`
    Len { dst: Reg, src: Reg },
    /// `dst = type(src)`
    Type { dst: Reg, src: Reg },
    /// `dst = min(lhs, rhs)`
    Min { dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = max(lhs, rhs)`
    Max { dst: Reg, lhs: Reg, rhs: Reg },
    /// `dst = method(src)`, where `LoadMethod` has selected `append`, which is probably a list's.
    Append { dst: Reg, method: Regs<2>, src: Reg },

    // Only code that is compiled for coverage or for a debugger has these.
    /// Adds 1 to one of the file's counters.
    Count { counter: u32 },
    /// Lets a debugger pause the thread.
    Stop { kind: StopKind },
}
