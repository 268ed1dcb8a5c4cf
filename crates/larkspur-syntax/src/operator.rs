//! The operators, as the syntax tree and the bytecode both name them.

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $symbol:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $(#[doc = concat!("`", $symbol, "`")] $variant,)*
        }

        impl $name {
            /// The operator as it is written.
            pub const fn symbol(self) -> &'static str {
                match self {
                    $(Self::$variant => $symbol,)*
                }
            }
        }
    )*};
}

operators! {
    /// A prefix operator.
    UnaryOp {
        Plus = "+",
        Minus = "-",
        Invert = "~",
        Not = "not",
    }

    /// An arithmetic or bitwise operator. Each also has an augmented assignment.
    BinaryOp {
        Add = "+",
        Sub = "-",
        Mul = "*",
        Div = "/",
        FloorDiv = "//",
        Mod = "%",
        And = "&",
        Or = "|",
        Xor = "^",
        Shl = "<<",
        Shr = ">>",
    }

    /// A comparison or membership test.
    CompareOp {
        Eq = "==",
        Ne = "!=",
        Lt = "<",
        Le = "<=",
        Gt = ">",
        Ge = ">=",
        In = "in",
        NotIn = "not in",
    }
}
