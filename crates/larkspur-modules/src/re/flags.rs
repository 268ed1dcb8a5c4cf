//! The flags of a pattern, with Python's numbers.

use larkspur::{Context, Error, FromValue, Result, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Flags(pub(super) u32);

impl Flags {
    pub(super) const NONE: Self = Flags(0);
    pub(super) const IGNORE_CASE: Self = Flags(2);
    pub(super) const MULTILINE: Self = Flags(8);
    pub(super) const DOT_ALL: Self = Flags(16);
    pub(super) const UNICODE: Self = Flags(32);
    pub(super) const VERBOSE: Self = Flags(64);
    pub(super) const ASCII: Self = Flags(256);

    /// Each flag's names in the module. The last is the long one.
    pub(super) const NAMED: [(&[&str], Flags); 7] = [
        (&["NOFLAG"], Self::NONE),
        (&["I", "IGNORECASE"], Self::IGNORE_CASE),
        (&["M", "MULTILINE"], Self::MULTILINE),
        (&["S", "DOTALL"], Self::DOT_ALL),
        (&["U", "UNICODE"], Self::UNICODE),
        (&["X", "VERBOSE"], Self::VERBOSE),
        (&["A", "ASCII"], Self::ASCII),
    ];

    /// The flag that a letter stands for in `(?i)`.
    pub(super) fn of_letter(letter: char) -> Option<Self> {
        Some(match letter {
            'i' => Self::IGNORE_CASE,
            'm' => Self::MULTILINE,
            's' => Self::DOT_ALL,
            'u' => Self::UNICODE,
            'x' => Self::VERBOSE,
            'a' => Self::ASCII,
            _ => return None,
        })
    }

    pub(super) fn has(self, flag: Flags) -> bool {
        self.0 & flag.0 != 0
    }

    pub(super) fn with(self, flags: Flags) -> Self {
        Flags(self.0 | flags.0)
    }

    pub(super) fn without(self, flags: Flags) -> Self {
        Flags(self.0 & !flags.0)
    }
}

impl<'a> FromValue<'a> for Flags {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        let flags = Flags(value.unpack(cx)?);
        match Self::NAMED.iter().fold(flags, |unknown, &(_, flag)| unknown.without(flag)) {
            Flags::NONE => Ok(flags),
            Flags(4) => Err(Error::new("the LOCALE flag is not supported")),
            Flags(unknown) => Err(Error::new(format!("unknown flag {unknown}"))),
        }
    }
}
