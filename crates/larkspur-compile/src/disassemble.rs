//! Bytecode as text, for people.

use bstr::ByteSlice;
use larkspur_syntax::{Pos, Source};

use crate::{
    AttrId, CaptureId, ConstId, Constant, Environment, Function, FunctionId, GlobalId, Label, LoadId, Reg, Run, SiteId,
    Unit, Verified,
};

/// Tuples within this many others are shown as `(...)`.
const DEEPEST_TUPLE: u32 = 8;

/// Lists every function, inner ones first, with the line and column of each instruction.
///
/// A local is shown by its name, and a temporary by its number, as in `%3`.
pub fn disassemble(unit: &Verified<'_>, source: &Source, environment: &dyn Environment) -> String {
    let place = |pos: Pos| {
        let (line, column) = source.line_column(pos);
        format!("{line}:{column}")
    };
    let mut text = String::new();
    for function in unit.functions.values() {
        let mut listing = Listing { unit, environment, function, pc: 0 };
        if !text.is_empty() {
            text.push('\n');
        }
        text += &listing.header();
        for (pc, (instr, &pos)) in function.code.iter().zip(&function.positions).enumerate() {
            listing.pc = pc;
            let mut operands = Vec::new();
            instr.for_each_operand(|field, operand| operands.push(operand.show(field, &listing)));
            operands.retain(|operand| !operand.is_empty());
            text += &format!("{pc:>4}  {:<7} {:<16} {}\n", place(pos), instr.name(), operands.join(", "));
        }
    }
    text
}

/// What an operand needs in order to show itself.
pub(crate) struct Listing<'a> {
    unit: &'a Unit<'a>,
    environment: &'a dyn Environment,
    function: &'a Function<'a>,
    pc: usize,
}

impl Listing<'_> {
    fn header(&self) -> String {
        let Function { name, signature, locals, captures, frame_size, .. } = self.function;
        let mut names = locals.iter().map(|local| local.name.to_owned());
        let mut parameters: Vec<_> = names.by_ref().take(signature.names.len as usize).collect();
        for &index in &signature.defaults {
            parameters[index as usize] += "=...";
        }
        if signature.args || signature.positional < signature.names.len {
            let args = if signature.args { names.next() } else { None };
            parameters.insert(signature.positional as usize, format!("*{}", args.unwrap_or_default()));
        }
        if signature.kwargs {
            parameters.extend(names.next().map(|name| format!("**{name}")));
        }
        let mut header = format!("function {name}({}), frame {frame_size}", parameters.join(", "));
        for capture in captures.values() {
            header += &format!(", captures {}{}", if capture.in_cell { "cell " } else { "" }, capture.name);
        }
        header + "\n"
    }

    pub(crate) fn register(&self, Reg(index): Reg) -> String {
        self.function.locals.get(index as usize).map_or_else(|| format!("%{index}"), |local| local.name.to_owned())
    }

    pub(crate) fn label(&self, Label(offset): Label) -> String {
        format!("-> {}", self.pc as i64 + i64::from(offset))
    }

    pub(crate) fn constant(&self, id: ConstId) -> String {
        self.nested_constant(id, 0)
    }

    fn nested_constant(&self, id: ConstId, depth: u32) -> String {
        match self.unit.constants[id] {
            Constant::None => "None".to_owned(),
            Constant::Bool(value) => if value { "True" } else { "False" }.to_owned(),
            Constant::Int(value) => value.to_string(),
            Constant::BigInt { digits, radix: 10, .. } => digits.to_owned(),
            Constant::BigInt { digits, radix, .. } => format!("int({digits:?}, {radix})"),
            Constant::Float(value) => format!("{value:?}"),
            Constant::String(text) => format!("{:?}", text.as_bstr()),
            Constant::Bytes(text) => format!("b{:?}", text.as_bstr()),
            Constant::Tuple(_) if depth == DEEPEST_TUPLE => "(...)".to_owned(),
            Constant::Tuple(run) => {
                format!("({}{})", self.nested_run(run, depth + 1), if run.len == 1 { "," } else { "" })
            }
            Constant::Ellipsis => "...".to_owned(),
            Constant::Predeclared(id) => self.environment.name(id).to_owned(),
        }
    }

    pub(crate) fn run(&self, run: Run) -> String {
        self.nested_run(run, 0)
    }

    fn nested_run(&self, run: Run, depth: u32) -> String {
        let items: Vec<_> = self.unit.runs[run.range()].iter().map(|&id| self.nested_constant(id, depth)).collect();
        items.join(", ")
    }

    fn name(&self, id: ConstId) -> String {
        self.constant(id).trim_matches('"').to_owned()
    }

    pub(crate) fn global(&self, id: GlobalId) -> String {
        self.unit.globals[id].name.to_owned()
    }

    pub(crate) fn capture(&self, id: CaptureId) -> String {
        self.function.captures[id].name.to_owned()
    }

    pub(crate) fn attr(&self, id: AttrId) -> String {
        format!(".{}", self.name(self.unit.attrs[id]))
    }

    pub(crate) fn site(&self, id: SiteId) -> String {
        let site = self.unit.sites[id];
        let mut arguments = vec!["_".to_owned(); site.positional as usize];
        arguments.extend(self.unit.runs[site.names.range()].iter().map(|&name| self.name(name) + "=_"));
        arguments.extend(site.args.then(|| "*_".to_owned()));
        arguments.extend(site.kwargs.then(|| "**_".to_owned()));
        format!("({})", arguments.join(", "))
    }

    pub(crate) fn function(&self, id: FunctionId) -> String {
        self.unit.functions[id].name.to_owned()
    }

    pub(crate) fn load(&self, id: LoadId) -> String {
        let load = &self.unit.loads[id];
        let bindings = load.bindings.iter().map(|bound| format!(", {}={:?}", self.global(bound.global), bound.name));
        format!("{:?}{}", load.module, bindings.collect::<String>())
    }
}
