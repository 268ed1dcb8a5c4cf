//! The kinds of token.

use crate::{BinaryOp, CompareOp};

macro_rules! tokens {
    (
        keywords { $($keyword:ident = $word:literal,)* }
        reserved { $($reserved:literal)* }
        punctuation { $($mark:ident = $text:literal,)* }
    ) => {
        /// A token's kind. Its text and value stay in the [`Lexer`](super::Lexer).
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Token {
            Name,
            String,
            FString,
            /// A number or bytes.
            Literal,
            Binary(BinaryOp),
            /// A binary operator and `=`.
            Augmented(BinaryOp),
            /// A comparison that is not a word.
            Compare(CompareOp),
            Newline,
            Indent,
            Outdent,
            End,
            /// Bad text, for which the lexer holds an error.
            Error,
            /// A word that Python uses, and Starlark keeps for later.
            Reserved,
            $($keyword,)*
            $($mark,)*
        }

        impl Token {
            /// The words that are not names.
            pub const WORDS: &[(&[u8], Self)] = &[$(($word, Self::$keyword),)* $(($reserved, Self::Reserved),)*];

            /// How a keyword or punctuation mark is written. Other tokens have no one spelling.
            pub fn spelling(self) -> &'static [u8] {
                match self {
                    $(Self::$keyword => $word,)*
                    $(Self::$mark => $text,)*
                    _ => b"",
                }
            }
        }
    };
}

tokens! {
    keywords {
        And = b"and",
        Break = b"break",
        Continue = b"continue",
        Def = b"def",
        Elif = b"elif",
        Else = b"else",
        For = b"for",
        If = b"if",
        In = b"in",
        Lambda = b"lambda",
        Load = b"load",
        Not = b"not",
        Or = b"or",
        Pass = b"pass",
        Return = b"return",
        While = b"while",
    }
    reserved {
        b"as" b"assert" b"async" b"await" b"class" b"del" b"except" b"finally" b"from"
        b"global" b"import" b"is" b"nonlocal" b"raise" b"try" b"with" b"yield"
    }
    punctuation {
        OpenParen = b"(",
        CloseParen = b")",
        OpenBracket = b"[",
        CloseBracket = b"]",
        OpenBrace = b"{",
        CloseBrace = b"}",
        Comma = b",",
        Colon = b":",
        Semicolon = b";",
        Dot = b".",
        Ellipsis = b"...",
        Equals = b"=",
        Arrow = b"->",
        Tilde = b"~",
        Bang = b"!",
        StarStar = b"**",
    }
}

impl Token {
    pub const STAR: Self = Self::Binary(BinaryOp::Mul);
}
