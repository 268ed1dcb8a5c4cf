//! The types of operands. Each knows how to check itself for the verifier and show itself for the disassembler.

use std::ops::Range;

use cranelift_entity::entity_impl;

use crate::disassemble::Listing;
use crate::verify::Limits;
use crate::{CompareOp, StopKind, UnaryOp};

/// A register of the running frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Reg(pub u32);

/// One of the first 65,536 registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct ShortReg(pub u16);

/// The first of `N` consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Regs<const N: u32>(pub u32);

/// A sequence of constants, such as the names of keywords, as a part of [`Unit::runs`](crate::Unit::runs).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The first index.
    pub start: u32,
    /// The number of constants.
    pub len: u32,
}

impl Run {
    /// The indices.
    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Where a jump lands, counted in instructions from the jump itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Label(pub i32);

/// A positive integer that is stored in the instruction, to divide by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Divisor(pub i32);

/// An integer below [`LIMIT`](Self::LIMIT) that is stored in the instruction, to shift by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct ShiftCount(pub u32);

impl ShiftCount {
    /// The least count that is too large.
    pub const LIMIT: u32 = 62;
}

/// How the source wrote a binary operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Form {
    /// `lhs op rhs`
    Plain,
    /// `lhs op= rhs`
    InPlace,
    /// `rhs op lhs`
    Swapped,
}

/// Why a value's type is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    /// It is a parameter's argument.
    Parameter,
    /// It is a parameter's default value.
    Default,
    /// It is being returned.
    Result,
    /// It is being assigned.
    Assignment,
}

pub(crate) trait Operand {
    fn fits(&self, limits: &Limits) -> bool;

    /// The text in a listing, where the table calls the operand `field`. It is empty if there is nothing to say.
    fn show(&self, field: &str, listing: &Listing<'_>) -> String;

    #[inline(always)]
    fn set_label(&mut self, _: Label) {}

    #[inline(always)]
    fn label(&self) -> Option<Label> {
        None
    }

    #[inline(always)]
    fn reference(&self) -> Option<Reference> {
        None
    }
}

/// An operand that names something in the unit, which a VM can look up once and for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// A constant.
    Const(ConstId),
    /// Several constants.
    Run(Run),
    /// A dot expression.
    Attr(AttrId),
    /// A call's arguments.
    Site(SiteId),
}

macro_rules! operands {
    ($($operand:ty $(as $reference:ident)?: |$this:pat_param, $limits:pat_param| $fits:expr, |$field:pat_param, $listing:pat_param| $show:expr;)*) => {$(
        impl Operand for $operand {
            $(#[inline(always)]
            fn reference(&self) -> Option<Reference> {
                Some(Reference::$reference(*self))
            })?

            #[inline(always)]
            fn fits(&self, $limits: &Limits) -> bool {
                let $this = *self;
                $fits
            }

            fn show(&self, $field: &str, $listing: &Listing<'_>) -> String {
                let $this = *self;
                $show
            }
        }
    )*};
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $(as $reference:ident)? < $limit:ident, $show:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(u32);

        entity_impl!($name);

        operands! {
            $name $(as $reference)?: |id, limits| (id.0 as usize) < limits.$limit, |_, listing| listing.$show(id);
        }
    )*};
}

ids! {
    /// An index into [`Unit::constants`](crate::Unit::constants).
    ConstId as Const < constants, constant;
    /// An index into [`Unit::globals`](crate::Unit::globals).
    GlobalId < globals, global;
    /// An index into [`Function::captures`](crate::Function::captures).
    CaptureId < captures, capture;
    /// An index into [`Unit::attrs`](crate::Unit::attrs).
    AttrId as Attr < attrs, attr;
    /// An index into [`Unit::sites`](crate::Unit::sites).
    SiteId as Site < sites, site;
    /// An index into [`Unit::functions`](crate::Unit::functions).
    FunctionId < functions, function;
    /// An index into [`Unit::loads`](crate::Unit::loads).
    LoadId < loads, load;
}

operands! {
    Reg: |reg, limits| limits.holds(reg, 1), |_, listing| listing.register(reg);
    ShortReg: |reg, limits| limits.holds(Reg(reg.0.into()), 1), |_, listing| listing.register(Reg(reg.0.into()));
    Run as Run: |run, limits| limits.holds_run(run), |_, listing| format!("[{}]", listing.run(run));
    Divisor: |Divisor(value), _| value > 0, |_, _| value.to_string();
    ShiftCount: |ShiftCount(value), _| value < ShiftCount::LIMIT, |_, _| value.to_string();
}

impl Operand for Label {
    #[inline(always)]
    fn fits(&self, limits: &Limits) -> bool {
        limits.lands(*self)
    }

    fn show(&self, _: &str, listing: &Listing<'_>) -> String {
        listing.label(*self)
    }

    #[inline(always)]
    fn set_label(&mut self, label: Label) {
        *self = label;
    }

    #[inline(always)]
    fn label(&self) -> Option<Label> {
        Some(*self)
    }
}

impl<const N: u32> Operand for Regs<N> {
    #[inline(always)]
    fn fits(&self, limits: &Limits) -> bool {
        limits.holds(Reg(self.0), N.into())
    }

    fn show(&self, _: &str, listing: &Listing<'_>) -> String {
        format!("{}..{}", listing.register(Reg(self.0)), listing.register(Reg(self.0 + N - 1)))
    }
}

/// Operands of which every value is valid.
macro_rules! immediates {
    ($($operand:ty: |$this:ident, $field:pat_param| $show:expr;)*) => {$(
        impl Operand for $operand {
            #[inline(always)]
            fn fits(&self, _: &Limits) -> bool {
                true
            }

            fn show(&self, $field: &str, _: &Listing<'_>) -> String {
                let $this = *self;
                $show
            }
        }
    )*};
}

immediates! {
    i32: |value, _| value.to_string();
    u8: |value, field| format!("{field}={value}");
    u16: |value, field| format!("{field}={value}");
    u32: |value, field| format!("{field}={value}");
    bool: |value, field| format!("{field}={value}");
    UnaryOp: |op, _| op.symbol().to_owned();
    CompareOp: |op, _| op.symbol().to_owned();
    StopKind: |kind, _| format!("{kind:?}").to_lowercase();
    Role: |role, _| format!("{role:?}").to_lowercase();
    Form: |form, _| match form {
        Form::Plain => "",
        Form::InPlace => "in-place",
        Form::Swapped => "swapped",
    }.to_owned();
}
