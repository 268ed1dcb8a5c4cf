//! A syntax tree to register bytecode.
//!
//! [`compile`] turns a source file into a [`Unit`] of [`Instr`]uctions, each with its position. The result is
//! always [`Verified`], which is what lets a VM run it without bounds checks. Nothing here knows how values are
//! represented: a host describes its predeclared names through [`Environment`].

#![forbid(unsafe_code)]

mod codegen;
mod disassemble;
mod environment;
mod opcode;
mod operand;
mod probes;
mod table;
mod unit;
mod verify;

use larkspur_syntax::ast::Module;
pub use larkspur_syntax::{BinaryOp, CompareOp, UnaryOp, parse};
use larkspur_syntax::{Bump, Diagnostic, Dialect, Pos, Source, resolve};

pub use crate::disassemble::disassemble;
use crate::environment::UsedNames;
pub use crate::environment::{Environment, Intrinsic, Predeclared};
pub use crate::opcode::Instr;
pub use crate::operand::{
    AttrId, CaptureId, ConstId, Divisor, Form, FunctionId, GlobalId, Label, LoadId, Reference, Reg, Regs, Role, Run,
    ShiftCount, ShortReg, SiteId,
};
pub use crate::probes::{BranchCount, CountingPlan, Counts, Failures, FunctionCount, Outline, StopKind};
pub use crate::unit::{Constant, Function, Global, Load, LoadBinding, Local, LoopSpan, Signature, Site, Unit};
pub use crate::verify::{Verified, VerifyError, verify};

/// Compiles a file: [`parse`], then [`lower`].
///
/// The errors are either one syntax error, or all the others in the order of the source.
pub fn compile<'a>(
    source: &'a Source,
    arena: &'a Bump,
    environment: &dyn Environment,
    options: &Options<'_>,
) -> Result<Verified<'a>, Vec<Diagnostic>> {
    lower(parse(source, arena, options.dialect).map_err(|error| vec![error])?, environment, options)
}

/// Resolves a parsed file's names, generates its code and verifies that. The file keeps the dialect and the
/// [supervisor](larkspur_syntax::Supervisor) that it was parsed with.
pub fn lower<'a>(
    mut module: Module<'a>,
    environment: &dyn Environment,
    options: &Options<'_>,
) -> Result<Verified<'a>, Vec<Diagnostic>> {
    let mut used = UsedNames { environment, meanings: Vec::new() };
    let resolution = resolve(&mut module, &mut used, options.prior_globals)?;
    let unit = codegen::generate(module, &resolution, &used.meanings, options).map_err(|error| vec![error])?;
    verify(unit)
        .map_err(|error| vec![Diagnostic::new(Pos(0), format!("internal error: the compiler made bad code: {error}"))])
}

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
    /// Whether the code counts how often each part of it runs, for coverage.
    pub counters: bool,
    /// Whether the code has places at which a debugger can stop it.
    pub stops: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            dialect: Dialect::DEFAULT,
            optimize: true,
            prior_globals: &[],
            return_last_expression: false,
            counters: false,
            stops: false,
        }
    }
}
