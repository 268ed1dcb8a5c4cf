//! What the compiler makes of one file. Nothing here knows how values are represented.

use cranelift_entity::PrimaryMap;
use larkspur_syntax::Pos;

use crate::{AttrId, CaptureId, ConstId, CountingPlan, FunctionId, GlobalId, Instr, LoadId, Reg, Run, SiteId};

/// A compiled file. Text is borrowed from the source and the syntax tree's arena.
#[derive(Debug, Default)]
pub struct Unit<'a> {
    /// Every function, inner ones first. The last is the top level.
    pub functions: PrimaryMap<FunctionId, Function<'a>>,
    /// The constants of all functions. A tuple comes after its elements.
    pub constants: PrimaryMap<ConstId, Constant<'a>>,
    /// The sequences of constants that each [`Run`] names a part of.
    pub runs: Vec<ConstId>,
    /// The module's variables, with those that `load` binds. The last hold the types of its annotations.
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    /// The name at each dot expression. Each has its own entry, since the VM keeps a cache there.
    pub attrs: PrimaryMap<AttrId, ConstId>,
    /// The arguments of each `CallSite` instruction.
    pub sites: PrimaryMap<SiteId, Site>,
    /// The `load` statements, in order.
    pub loads: PrimaryMap<LoadId, Load<'a>>,
    /// What the `Count` instructions mean, if there are any.
    pub counting: Option<CountingPlan>,
}

impl Unit<'_> {
    /// About how many bytes the unit takes, without the text that it borrows.
    pub fn memory(&self) -> usize {
        self.tables_memory() + self.functions.values().map(Function::memory).sum::<usize>()
    }

    /// The bytes in the tables that all functions share.
    pub(crate) fn tables_memory(&self) -> usize {
        size_of_val(self.constants.values().as_slice())
            + size_of_val(&*self.runs)
            + size_of_val(self.globals.values().as_slice())
            + size_of_val(self.attrs.values().as_slice())
            + size_of_val(self.sites.values().as_slice())
            + size_of_val(self.loads.values().as_slice())
    }
}

/// The bytes that an instruction takes, with its position and its count of live registers.
pub(crate) const BYTES_PER_INSTRUCTION: usize = size_of::<Instr>() + size_of::<Pos>() + size_of::<u16>();

/// The code of a `def`, a `lambda` or the top level.
#[derive(Debug)]
pub struct Function<'a> {
    /// The name in the source, `lambda` or `<toplevel>`.
    pub name: &'a str,
    /// Where the definition starts.
    pub pos: Pos,
    /// The parameters.
    pub signature: Signature,
    /// The named registers, from register 0: parameters, then the other locals.
    pub locals: Vec<Local<'a>>,
    /// The variables that it takes from the function around it.
    pub captures: PrimaryMap<CaptureId, Local<'a>>,
    /// The number of registers.
    pub frame_size: u32,
    /// The instructions.
    pub code: Vec<Instr>,
    /// For each instruction, the token that it came from.
    pub positions: Vec<Pos>,
    /// For each instruction, how many registers may be in use while it runs and just after, or
    /// `u16::MAX` for all of them. The collector clears the rest. At a jump, which never collects, it may be too low.
    pub live: Vec<u16>,
    /// The `for` loops, inner ones first, so that an error can end those that it leaves.
    pub loops: Vec<LoopSpan>,
}

impl Function<'_> {
    pub(crate) fn memory(&self) -> usize {
        let variables = self.locals.len() + self.captures.len();
        size_of::<Self>() + self.code.len() * BYTES_PER_INSTRUCTION + variables * size_of::<Local<'_>>()
    }
}

/// A function's parameters. Their registers are: positional, keyword-only, `*args`, `**kwargs`.
#[derive(Debug, Default)]
pub struct Signature {
    /// How many parameters may be passed by position.
    pub positional: u32,
    /// The name of each positional and keyword-only parameter.
    pub names: Run,
    /// The parameters that have a default value, in ascending order.
    pub defaults: Vec<u32>,
    /// Whether there is a `*args`.
    pub args: bool,
    /// Whether there is a `**kwargs`.
    pub kwargs: bool,
}

/// A local or captured variable.
#[derive(Clone, Copy, Debug)]
pub struct Local<'a> {
    /// Its name.
    pub name: &'a str,
    /// Whether the register or capture holds a cell that holds the value.
    pub in_cell: bool,
    /// Whether it is a local that only a comprehension binds, and that is never read before that.
    pub is_element: bool,
}

/// The instructions during which a loop's state registers are set up.
#[derive(Clone, Debug)]
pub struct LoopSpan {
    /// From just after the instruction that starts the loop, up to and including its `IterNext`.
    pub pcs: std::ops::Range<u32>,
    /// The first state register.
    pub state: Reg,
}

/// A value that is known before the file runs.
#[derive(Clone, Copy, Debug)]
pub enum Constant<'a> {
    /// `None`
    None,
    /// `True` or `False`
    Bool(bool),
    /// An integer that fits 64 bits.
    Int(i64),
    /// A larger integer literal.
    BigInt {
        /// The digits, without a prefix.
        digits: &'a str,
        /// Their base.
        radix: u32,
        /// Where the literal is, in case it is too large.
        pos: Pos,
    },
    /// A float.
    Float(f64),
    /// A string, which need not be UTF-8.
    String(&'a [u8]),
    /// A `bytes`.
    Bytes(&'a [u8]),
    /// A tuple of constants.
    Tuple(Run),
    /// `...`
    Ellipsis,
    /// A predeclared value, by the number that the [`Environment`](crate::Environment) gave it.
    Predeclared(u32),
}

/// A variable of the module.
#[derive(Clone, Copy, Debug)]
pub struct Global<'a> {
    /// Its name. One that holds an annotation's type starts with `$`.
    pub name: &'a str,
    /// Whether `load` or an annotation binds it, in which case other modules do not see it.
    pub loaded: bool,
}

/// The arguments of a call, in the order of their registers.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// How many are positional.
    pub positional: u32,
    /// The names of the keyword arguments, which are all different.
    pub names: Run,
    /// Whether a `*args` follows.
    pub args: bool,
    /// Whether a `**kwargs` follows.
    pub kwargs: bool,
}

/// A `load` statement.
#[derive(Debug)]
pub struct Load<'a> {
    /// The module, as written.
    pub module: &'a str,
    /// Where that is.
    pub pos: Pos,
    /// What it binds.
    pub bindings: Vec<LoadBinding<'a>>,
}

/// One name that a `load` statement binds.
#[derive(Clone, Copy, Debug)]
pub struct LoadBinding<'a> {
    /// The name in the loaded module.
    pub name: &'a str,
    /// Where that is.
    pub pos: Pos,
    /// The variable that receives it.
    pub global: GlobalId,
}
