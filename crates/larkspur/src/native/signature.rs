//! Matches the arguments of a call to the parameters of a native function.

use super::convert::FromValue;
use crate::base::{Error, Result, search};
use crate::interp::bind;
use crate::runtime::{Args, Context, Dict, Key, Str, Struct, Value};

/// The parameters of a native function. [`native!`](crate::native!) writes one of these.
#[derive(Debug)]
pub struct Signature<const N: usize> {
    /// The names, in order.
    pub names: [&'static str; N],
    /// How many of them can be passed only by position.
    pub positional_only: usize,
    /// How many of them can be passed by position.
    pub positional: usize,
    /// Whether further positional arguments are allowed.
    pub args: bool,
    /// Whether other keyword arguments are allowed.
    pub kwargs: bool,
}

/// The arguments of a call, by parameter.
#[derive(Debug)]
pub struct Bound<'a, const N: usize> {
    /// The argument for each parameter, if there is one.
    pub values: [Option<Value<'a>>; N],
    /// The further positional arguments.
    pub args: &'a [Value<'a>],
    /// The other keyword arguments.
    pub kwargs: Kwargs<'a>,
}

impl<const N: usize> Signature<N> {
    /// Sorts `args` by parameter. Fails if there are too many, or an unknown or repeated keyword.
    #[inline(always)]
    pub fn bind<'a>(&'static self, args: Args<'a>) -> Result<Bound<'a, N>> {
        let (given, surplus) = bind::split_positional(args.positional(), self.positional, self.args)?;
        let mut values = std::array::from_fn(|position| given.get(position).copied());
        let named = &self.names[self.positional_only..];
        if args.0.keywords.is_some() && !(named.is_empty() && self.kwargs) {
            // In a copy, so that the usual call keeps its arguments in machine registers.
            let mut slots: [Value<'a>; N] = values.map(|value| value.unwrap_or(Value::UNBOUND));
            bind_keywords(args, named, self.kwargs, &mut slots[self.positional_only..])?;
            values = slots.map(Value::bound);
        }
        Ok(Bound { values, args: surplus, kwargs: Kwargs { args, named } })
    }
}

/// Gives each keyword argument to the one of `slots` that has its place in `names`.
#[inline(never)]
fn bind_keywords<'a>(args: Args<'a>, names: &[&str], kwargs: bool, slots: &mut [Value<'a>]) -> Result<()> {
    let position = |key: Key<'a>| {
        let name = key.value.as_text()?;
        names.iter().position(|known| search::is_equal(known.as_bytes(), name))
    };
    let unknown = |key, _| if kwargs { Ok(()) } else { Err(bind::unexpected_keyword(key, names.iter().copied())) };
    bind::place_keywords(args.0.keyed(), position, slots, unknown)
}

impl Signature<0> {
    /// Converts the argument for the parameter `name`, or else takes its default.
    #[inline(always)]
    pub fn argument<'a, T: FromValue<'a>>(
        cx: Context<'a>,
        name: &'static str,
        value: Option<Value<'a>>,
        default: impl FnOnce() -> Option<T>,
    ) -> Result<T> {
        match value {
            Some(value) => T::from_value(cx, value).map_err(|error| in_parameter(error, name)),
            None => default().ok_or_else(|| bind::missing_arguments(&[name])),
        }
    }

    /// An identifier as Starlark spells it, without Rust's `r#`.
    #[doc(hidden)]
    pub const fn unraw(name: &'static str) -> &'static str {
        if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
    }
}

#[cold]
fn in_parameter(error: Error, name: &str) -> Error {
    error.context(format_args!("parameter {name}"))
}

/// The keyword arguments that match no parameter.
#[derive(Clone, Copy)]
pub struct Kwargs<'a> {
    args: Args<'a>,
    named: &'static [&'static str],
}

impl std::fmt::Debug for Kwargs<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<'a> Kwargs<'a> {
    /// The names and values, in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (Str<'a>, Value<'a>)> {
        self.args.keywords().filter(move |(name, _)| {
            !self.named.iter().any(|known| search::is_equal(known.as_bytes(), name.as_bytes()))
        })
    }

    /// How many there are.
    #[inline]
    pub fn len(self) -> usize {
        if self.named.is_empty() { self.args.keywords().len() } else { self.iter().count() }
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The value of one.
    #[inline]
    pub fn get(self, name: impl AsRef<[u8]>) -> Option<Value<'a>> {
        self.iter().find(|(other, _)| search::is_equal(other.as_bytes(), name.as_ref())).map(|(_, value)| value)
    }

    /// A dict of them.
    #[inline]
    pub fn to_dict(self, cx: Context<'a>) -> Result<Dict<'a>> {
        if self.named.is_empty() {
            return Dict::of_distinct(cx, self.args.0.keyed());
        }
        let dict = Dict::with_capacity(cx, self.len())?;
        self.iter().try_for_each(|(name, value)| dict.table().insert_new(cx, name.into(), value)).map(|()| dict)
    }

    /// A struct of them.
    #[inline]
    pub fn to_struct(self, cx: Context<'a>) -> Result<Struct<'a>> {
        if self.named.is_empty() { Struct::of_keywords(cx, self.args) } else { Struct::new(cx, self.iter()) }
    }
}
