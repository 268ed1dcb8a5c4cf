//! The macro that derives an enum, its printing and its operand checks from the table of instructions.

macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $operand:ty),* },)*) => {
        /// One instruction. Each variant's description names its operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Instr {
            $($(#[$doc])* $name { $(#[doc = concat!("`", stringify!($field), "`")] $field: $operand),* },)*
        }

        const _: () = assert!(size_of::<Instr>() == 16);

        impl Instr {
            /// The name of every instruction, in the order of their tags.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// The instruction's name.
            pub const fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => stringify!($name),)*
                }
            }

            /// Whether each operand, taken alone, is in range.
            #[inline(always)]
            pub(crate) fn operands_fit(&self, limits: &$crate::verify::Limits) -> bool {
                match self {
                    $(Self::$name { $($field),* } => true $(& $crate::operand::Operand::fits($field, limits))*,)*
                }
            }

            /// What the instruction takes from its unit's tables. None takes more than one such thing.
            #[inline(always)]
            pub fn reference(&self) -> Option<$crate::Reference> {
                match self {
                    $(Self::$name { $($field),* } => None$(.or($crate::operand::Operand::reference($field)))*,)*
                }
            }

            /// Where the instruction jumps to, if it is a jump.
            #[inline(always)]
            pub fn label(&self) -> Option<$crate::Label> {
                match self {
                    $(Self::$name { $($field),* } => None$(.or($crate::operand::Operand::label($field)))*,)*
                }
            }

            /// Sets where the instruction jumps to, if it is a jump.
            pub fn set_label(&mut self, label: $crate::Label) {
                match self {
                    $(Self::$name { $($field),* } => { $($crate::operand::Operand::set_label($field, label);)* })*
                }
            }

            /// The global that the instruction names. None names more than one.
            pub fn global_mut(&mut self) -> Option<&mut $crate::GlobalId> {
                match self {
                    $(Self::$name { $($field),* } => None$(.or(($field as &mut dyn std::any::Any).downcast_mut()))*,)*
                }
            }

            /// Visits the operands with their names, in order.
            pub(crate) fn for_each_operand(&self, mut visit: impl FnMut(&str, &dyn $crate::operand::Operand)) {
                match self {
                    $(Self::$name { $($field),* } => { $(visit(stringify!($field), $field);)* })*
                }
            }
        }
    };
}

pub(crate) use opcodes;
