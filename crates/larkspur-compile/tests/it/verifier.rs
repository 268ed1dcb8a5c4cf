//! The verifier refuses each kind of bad code.

use larkspur_compile::Instr::*;
use larkspur_compile::{
    AttrId, CaptureId, CompareOp, ConstId, Constant, Divisor, Form, Function, FunctionId, GlobalId, Instr, Label,
    LoadId, Options, Reg, Regs, Run, ShiftCount, ShortReg, SiteId, Unit, compile, verify,
};
use larkspur_syntax::{Bump, Source};

use crate::Builtins;

/// `f` is function 1, with the three locals `a`, `b` and `x`, and the lambda is function 0.
const PROGRAM: &str = "
load('m', 'g')
def f(a, b = 1):
    for x in a.items:
        g(k = lambda: (a, b), l = (1, 2))
";
const FRAME: u32 = 20;
const FAR: u32 = 1000;

fn f() -> FunctionId {
    FunctionId::from_u32(1)
}

/// Damages the program's unit, and gives the verifier's complaint.
fn complaint(damage: impl FnOnce(&mut Unit<'_>)) -> String {
    let (source, arena) = (Source::new("test.star", PROGRAM), Bump::new());
    let mut unit = compile(&source, &arena, &Builtins, &Options::default()).unwrap().into_unit();
    unit.functions[f()].frame_size = FRAME;
    damage(&mut unit);
    verify(unit).err().map(|error| error.to_string()).unwrap_or_default()
}

/// Puts each instruction second in `f`.
#[track_caller]
fn refuses(fault: &str, instrs: &[Instr]) {
    for &instr in instrs {
        let complaint = complaint(|unit| unit.functions[f()].code[1] = instr);
        assert_eq!(complaint, format!("f: {} at 1: {fault}", instr.name()), "{instr:?}");
    }
}

fn number(unit: &Unit<'_>) -> ConstId {
    unit.constants.iter().find(|(_, constant)| matches!(constant, Constant::Int(_))).unwrap().0
}

#[test]
fn accepts_the_last_register() {
    assert_eq!(
        complaint(|unit| unit.functions[f()].code[0] = NewList { dst: Reg(FRAME - 1), items: Reg(0), count: FRAME }),
        ""
    );
}

#[test]
fn operands_out_of_range() {
    let (dst, lhs, form) = (Reg(0), Reg(0), Form::Plain);
    refuses(
        "an operand is out of range",
        &[
            Move { dst, src: Reg(FRAME) },
            IterEnd { state: Regs(FRAME - 2) },
            IterEnd { state: Regs(u32::MAX) },
            IterNextPair { second: ShortReg(FRAME as u16), first: dst, state: Regs(0), body: Label(0) },
            LoadConst { dst, constant: ConstId::from_u32(FAR) },
            LoadGlobal { dst, global: GlobalId::from_u32(2) },
            LoadCapture { dst, capture: CaptureId::from_u32(0) },
            GetAttr { dst, object: dst, attr: AttrId::from_u32(1) },
            CallSite { dst, args: Reg(2), site: SiteId::from_u32(1) },
            NewFunction { dst, function: f(), operands: dst },
            Load { load: LoadId::from_u32(1) },
            NewConstList { dst, items: Run { start: 1, len: u32::MAX } },
            ModInt { form, dst, lhs, rhs: Divisor(0) },
            ShlInt { form, dst, lhs, rhs: ShiftCount(62) },
            Jump { target: Label(FAR as i32) },
            Loop { target: Label(-2) },
        ],
    );
}

#[test]
fn runs_of_registers() {
    let (dst, last, site) = (Reg(0), Reg(FRAME - 1), SiteId::from_u32(0));
    refuses(
        "its registers pass the end of the frame",
        &[
            NewList { dst, items: last, count: 2 },
            NewTuple { dst, items: last, count: u32::MAX },
            Join { dst, items: last, count: 2 },
            Unpack { dst: last, count: 2, src: dst },
            Call { count: 2, dst, args: last, callee: dst },
            CallSite { dst, args: last, site },
            NewFunction { dst, function: FunctionId::from_u32(0), operands: last },
        ],
    );
    refuses(
        "there is no room below its arguments",
        &[Call { count: 0, dst, args: Reg(0), callee: dst }, CallSite { dst, args: Reg(1), site }],
    );
}

#[test]
fn jumps() {
    let (src, state, ahead) = (Reg(0), Regs(3), Label(1));
    refuses("it does not jump forward", &[Jump { target: Label(0) }, JumpIf { when: true, src, target: Label(-1) }]);
    refuses("it does not jump backward", &[Loop { target: ahead }, IterNext { dst: src, state, body: ahead }]);
    refuses(
        "it does not jump to its loop's end",
        &[IterStart { state, target: ahead }, IterStartPairs { state, target: ahead }],
    );
    refuses("range takes one to three arguments", &[0, 4].map(|count| IterRange { count, state, target: ahead }));
    refuses(
        "its operator does not match",
        &[
            JumpIfLess { when: true, op: CompareOp::Gt, lhs: src, rhs: src, target: ahead },
            JumpIfGreaterInt { when: true, op: CompareOp::Eq, lhs: src, rhs: 0, target: ahead },
        ],
    );
}

#[test]
fn operands_of_the_wrong_kind() {
    let dst = Reg(0);
    refuses("its register is not a local", &[CheckBound { local: Reg(3) }]);
    refuses("its local is not a cell", &[LoadCell { dst, cell: dst }]);
    refuses("it overwrites its second source", &[MovePair { dst: Regs(0), first: Reg(1), second: dst }]);
    refuses("it cannot be swapped", &[SubInt { form: Form::Swapped, dst, lhs: dst, rhs: 1 }]);
    let interpolate = |unit: &mut Unit<'_>| {
        unit.functions[f()].code[0] = Interpolate { count: 1, dst, template: number(unit), items: dst };
    };
    assert_eq!(complaint(interpolate), "f: Interpolate at 0: its template is not a string");
    let load = LoadCaptureCell { dst, capture: CaptureId::from_u32(0) };
    let complaint = complaint(|unit| unit.functions[FunctionId::from_u32(0)].code[0] = load);
    assert_eq!(complaint, "lambda: LoadCaptureCell at 0: its capture is not a cell");
}

#[test]
fn tables_of_a_function() {
    type Damage = fn(&mut Function<'_>);
    let cases: [(Damage, &str); 11] = [
        (|f| f.signature.names.start = FAR, "a parameter's name is not a string"),
        (|f| f.signature.positional = 3, "a positional parameter has no name"),
        (|f| f.signature.defaults = vec![2], "the default values do not match the parameters"),
        (|f| f.signature.defaults = vec![1, 1], "the default values do not match the parameters"),
        (|f| f.locals.truncate(1), "the locals do not cover the parameters"),
        (|f| f.frame_size = 2, "the frame does not cover the locals"),
        (|f| f.positions.clear(), "a table does not have the code's length"),
        (|f| f.live.clear(), "a table does not have the code's length"),
        (|f| f.live[0] = FRAME as u16 + 1, "a count of live registers does not fit the frame"),
        (|f| f.loops[0].state = Reg(FRAME - 2), "a loop's span is out of range"),
        (|f| *f.code.last_mut().unwrap() = f.code[0], "the last instruction falls through"),
    ];
    for (damage, fault) in cases {
        assert_eq!(complaint(|unit| damage(&mut unit.functions[f()])), format!("f: {fault}"));
    }
}

#[test]
fn tables_of_a_unit() {
    type Damage = fn(&mut Unit<'_>);
    let cases: [(Damage, &str); 7] = [
        (|unit| unit.functions.clear(), "there is no top level"),
        (|unit| unit.functions.last_mut().unwrap().1.signature.args = true, "the top level has parameters or captures"),
        (|unit| unit.runs.push(ConstId::from_u32(FAR)), "a run holds an unknown constant"),
        (
            |unit| {
                unit.runs.push(unit.constants.next_key());
                unit.constants.push(Constant::Tuple(Run { start: unit.runs.len() as u32 - 1, len: 1 }));
            },
            "a tuple does not come after its elements",
        ),
        (|unit| unit.attrs[AttrId::from_u32(0)] = number(unit), "an attribute's name is not a string"),
        (|unit| unit.sites[SiteId::from_u32(0)].names.len = FAR, "a keyword is not a string"),
        (|unit| unit.globals.clear(), "a load binds an unknown global"),
    ];
    for (damage, fault) in cases {
        assert_eq!(complaint(damage), fault);
    }
}
