//! Turns a pattern's tree into a program for [`backtrack`](super::backtrack).
//!
//! Each instruction names the one after it, so a node is compiled after whatever follows it. Wherever two paths
//! through the program join, a [`Op::Visit`] keeps the second from repeating the work of the first.

use std::sync::Arc;

use larkspur::{Context, Result};

use super::class::Class;
use super::parse::{Assertion, Node, Repeat, Size, Tree, UNBOUNDED};
use super::starts::Starts;
use crate::text::TextKind;

/// The number of an instruction.
pub(super) type Pc = u32;

pub(super) struct Program {
    pub(super) instrs: Vec<Instr>,
    pub(super) entry: Pc,
    /// How many marks each position of a text has: see [`Op::Visit`].
    pub(super) marks: usize,
    pub(super) groups: usize,
    pub(super) kind: TextKind,
}

pub(super) struct Instr {
    pub(super) op: Op,
    pub(super) next: Pc,
    /// What can come next in the text, if a match is to go on from this instruction.
    pub(super) starts: Starts,
}

pub(super) enum Op {
    Literal(Box<[u8]>),
    Class(Arc<Class>),
    /// A greedy repeat of a class, with a bound.
    Run {
        class: Arc<Class>,
        min: u32,
        max: u32,
    },
    /// A greedy `*` of a class. It sets its mark at each position that it passes, and stops where that is set already.
    Star {
        class: Arc<Class>,
        mark: u32,
        /// Whether what follows could start with a member, so that a shorter run is worth trying.
        may_give_back: bool,
    },
    Assert(Assertion),
    /// Tries the next instruction, and `otherwise` if that fails.
    Split {
        otherwise: Pc,
    },
    /// Fails if the mark is set at this position, and otherwise sets it.
    ///
    /// In a loop whose body can be empty, what happens next also depends on how many of the turns under way are still
    /// empty. So there it has a mark for each count, from `mark` on.
    Visit {
        mark: u32,
        counts_empty_turns: bool,
    },
    OpenGroup(u32),
    CloseGroup(u32),
    /// Starts a turn of a loop whose body can be empty.
    StartTurn,
    /// Ends that turn. As in Python, an empty turn is the last one, and goes on at `exit`.
    EndTurn {
        exit: Pc,
    },
    Match,
}

pub(super) fn compile(cx: Context<'_>, tree: &mut Tree, kind: TextKind) -> Result<Program> {
    let program = Program { instrs: Vec::new(), entry: 0, marks: 0, groups: tree.groups as usize, kind };
    let mut compiler = Compiler { cx, program, size: &mut tree.size, open_turns: 0 };
    let end = compiler.emit(Op::Match, 0, Starts::ALL)?;
    compiler.program.entry = compiler.node(&tree.root, end)?;
    compiler.program.instrs.shrink_to_fit();
    Ok(compiler.program)
}

/// The bytes that a character is in a text of this kind.
pub(super) fn encode(character: char, kind: TextKind) -> impl Iterator<Item = u8> {
    let mut bytes = [character as u8; 4];
    let len = if kind == TextKind::String { character.encode_utf8(&mut bytes).len() } else { 1 };
    bytes.into_iter().take(len)
}

struct Compiler<'a, 's> {
    cx: Context<'a>,
    program: Program,
    size: &'s mut Size,
    /// How many loops whose bodies can be empty are around the node that is being compiled.
    open_turns: u32,
}

impl Compiler<'_, '_> {
    fn emit(&mut self, op: Op, next: Pc, starts: Starts) -> Result<Pc> {
        self.size.grow(self.cx, size_of::<Instr>())?;
        self.program.instrs.push(Instr { op, next, starts });
        Ok(self.program.instrs.len() as Pc - 1)
    }

    fn starts(&self, pc: Pc) -> Starts {
        self.program.instrs[pc as usize].starts
    }

    /// Emits an instruction that consumes nothing.
    fn before(&mut self, next: Pc, op: Op) -> Result<Pc> {
        self.emit(op, next, self.starts(next))
    }

    fn new_marks(&mut self, count: u32) -> u32 {
        self.program.marks += count as usize;
        self.program.marks as u32 - count
    }

    fn visit(&mut self) -> Op {
        Op::Visit { mark: self.new_marks(self.open_turns + 1), counts_empty_turns: self.open_turns > 0 }
    }

    /// The instruction at which several paths join, to go on to `next`.
    fn join(&mut self, next: Pc) -> Result<Pc> {
        if matches!(self.program.instrs[next as usize].op, Op::Match | Op::Visit { .. }) {
            return Ok(next);
        }
        let visit = self.visit();
        self.before(next, visit)
    }

    fn split(&mut self, first: Pc, otherwise: Pc) -> Result<Pc> {
        self.emit(Op::Split { otherwise }, first, self.starts(first).or(self.starts(otherwise)))
    }

    /// The choice between another turn of a loop and its exit.
    fn choose(&mut self, turn: Pc, exit: Pc, greedy: bool) -> Result<Pc> {
        if greedy { self.split(turn, exit) } else { self.split(exit, turn) }
    }

    /// Compiles a node that goes on to `next`, and gives its first instruction.
    fn node(&mut self, node: &Node, next: Pc) -> Result<Pc> {
        self.cx.nested(|| match node {
            Node::Char(_) => self.sequence(std::slice::from_ref(node), next),
            Node::Class(class) => self.emit(Op::Class(class.clone()), next, class.starts),
            Node::Assert(assertion @ (Assertion::End | Assertion::LastLineEnd | Assertion::LineEnd)) => {
                self.emit(Op::Assert(*assertion), next, Starts::of([b'\n', Starts::END]))
            }
            Node::Assert(assertion) => self.before(next, Op::Assert(*assertion)),
            Node::Group(number, body) => {
                let close = self.before(next, Op::CloseGroup(*number))?;
                let body = self.node(body, close)?;
                self.before(body, Op::OpenGroup(*number))
            }
            Node::Sequence(items) => self.sequence(items, next),
            Node::Alternatives(branches) => {
                let (end, mut later) = (self.join(next)?, None);
                for branch in branches.iter().rev() {
                    let branch = self.node(branch, end)?;
                    later = Some(later.map_or(Ok(branch), |later| self.split(branch, later))?);
                }
                Ok(later.unwrap_or(end))
            }
            Node::Repeat(body, repeat) => self.repeat(body, *repeat, next),
        })
    }

    fn sequence(&mut self, items: &[Node], mut next: Pc) -> Result<Pc> {
        // An empty sequence emits nothing, and still takes time each time that it is repeated.
        self.size.grow(self.cx, size_of::<Node>())?;
        for run in items.chunk_by(|a, b| matches!((a, b), (Node::Char(_), Node::Char(_)))).rev() {
            let mut bytes = Vec::new();
            for item in run {
                match item {
                    Node::Char(character) => bytes.extend(encode(*character, self.program.kind)),
                    _ => next = self.node(item, next)?,
                }
            }
            if let Some(&first) = bytes.first() {
                self.size.grow(self.cx, bytes.len())?;
                next = self.emit(Op::Literal(bytes.into()), next, Starts::of([first]))?;
            }
        }
        Ok(next)
    }

    fn repeat(&mut self, body: &Node, Repeat { mut min, max, greedy }: Repeat, next: Pc) -> Result<Pc> {
        let (starts, can_be_empty) = first_bytes(body, self.program.kind);
        let optional = match body {
            _ if min == max => next,
            Node::Class(class) if greedy && max != UNBOUNDED => {
                let run = Op::Run { class: class.clone(), min: 0, max: max - min };
                let end = self.join(next)?;
                self.emit(run, end, starts.or(self.starts(next)))?
            }
            Node::Class(class) if greedy && self.open_turns == 0 => {
                let may_give_back = starts.overlaps(self.starts(next));
                let star = Op::Star { class: class.clone(), mark: self.new_marks(1), may_give_back };
                self.emit(star, next, starts.or(self.starts(next)))?
            }
            _ if max == UNBOUNDED => {
                let exit = if can_be_empty { self.join(next)? } else { next };
                let visit = self.visit();
                let top = self.emit(visit, exit, starts.or(self.starts(exit)))?;
                let turn = self.turn(body, can_be_empty, top, exit)?;
                if min == 0 || can_be_empty {
                    self.program.instrs[top as usize].next = self.choose(turn, exit, greedy)?;
                    top
                } else {
                    // The last turn that is required shares the loop's code, so that nested `+` do not double it.
                    let turn = self.join(turn)?;
                    self.program.instrs[top as usize].next = self.choose(turn, exit, greedy)?;
                    min -= 1;
                    turn
                }
            }
            _ => {
                let exit = self.join(next)?;
                (min..max).try_fold(exit, |later, _| {
                    let turn = self.turn(body, can_be_empty, later, exit)?;
                    self.choose(turn, exit, greedy)
                })?
            }
        };
        match body {
            Node::Class(class) if min > 1 => {
                self.emit(Op::Run { class: class.clone(), min, max: min }, optional, starts)
            }
            _ => (0..min).try_fold(optional, |later, _| self.node(body, later)),
        }
    }

    /// One optional turn of a loop.
    fn turn(&mut self, body: &Node, can_be_empty: bool, again: Pc, exit: Pc) -> Result<Pc> {
        if !can_be_empty {
            return self.node(body, again);
        }
        let end = self.emit(Op::EndTurn { exit }, again, self.starts(again).or(self.starts(exit)))?;
        self.open_turns += 1;
        let body = self.node(body, end)?;
        self.open_turns -= 1;
        self.before(body, Op::StartTurn)
    }
}

/// What may be at the start of a node's match, and whether the match can be empty.
fn first_bytes(node: &Node, kind: TextKind) -> (Starts, bool) {
    match node {
        Node::Char(character) => (Starts::of(encode(*character, kind).take(1)), false),
        Node::Class(class) => (class.starts, false),
        Node::Assert(_) => (Starts::NONE, true),
        Node::Group(_, body) => first_bytes(body, kind),
        Node::Repeat(_, Repeat { max: 0, .. }) => (Starts::NONE, true),
        Node::Repeat(body, repeat) => {
            let (starts, can_be_empty) = first_bytes(body, kind);
            (starts, can_be_empty || repeat.min == 0)
        }
        Node::Sequence(items) => items.iter().fold((Starts::NONE, true), |(before, can_be_empty), item| {
            let (starts, can_be_empty) = if can_be_empty { first_bytes(item, kind) } else { (Starts::NONE, false) };
            (before.or(starts), can_be_empty)
        }),
        Node::Alternatives(branches) => branches.iter().fold((Starts::NONE, false), |(others, any_empty), branch| {
            let (starts, can_be_empty) = first_bytes(branch, kind);
            (others.or(starts), any_empty || can_be_empty)
        }),
    }
}
