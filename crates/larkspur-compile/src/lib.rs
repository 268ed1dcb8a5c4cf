//! A syntax tree to register bytecode.

#![forbid(unsafe_code)]

mod disassemble;
mod environment;
mod opcode;
mod operand;
mod table;
mod unit;
mod verify;

use larkspur_syntax::Dialect;
pub use larkspur_syntax::{BinaryOp, CompareOp, UnaryOp};

pub use crate::disassemble::disassemble;
pub use crate::environment::{Environment, Intrinsic, Predeclared};
pub use crate::opcode::Instr;
pub use crate::operand::{
    AttrId, CaptureId, ConstId, Divisor, Form, FunctionId, GlobalId, Label, LoadId, Reg, Regs, Run, ShiftCount,
    ShortReg, SiteId,
};
pub use crate::unit::{Constant, Function, Global, Load, LoadBinding, Local, LoopSpan, Signature, Site, Unit};
pub use crate::verify::{Verified, VerifyError, verify};

/// How to compile a file.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The file's language.
    pub dialect: Dialect,
    /// Whether to fold constants and use specialised instructions. Values, errors and positions are the same.
    pub optimize: bool,
    /// Globals that a REPL's earlier inputs made. They take the first ids, in order, and may be bound again.
    pub prior_globals: &'a [&'a str],
    /// Whether the top level returns the value of a final expression statement.
    pub return_last_expression: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { dialect: Dialect::DEFAULT, optimize: true, prior_globals: &[], return_last_expression: false }
    }
}
