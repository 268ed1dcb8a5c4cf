//! Matches the arguments of a call to the parameters of a native function.

use crate::base::{Error, Result, search};
use crate::native::FromValue;
use crate::runtime::{Args, Context, Dict, Keywords, Str, Struct, Value};

/// The parameters of a native function. [`native!`](crate::native) writes one of these.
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
        let (given, surplus) = args.positional().split_at(args.positional().len().min(self.positional));
        if !surplus.is_empty() && !self.args {
            return Err(Error::too_many_arguments(args.positional().len(), self.positional));
        }
        let mut values = std::array::from_fn(|position| given.get(position).copied());
        let named = &self.names[self.positional_only..];
        if named.is_empty() {
            if let Some((name, _)) = args.keywords().next().filter(|_| !self.kwargs) {
                return Err(Error::unexpected_keyword(name, []));
            }
        } else if args.keywords().len() != 0 {
            // A copy, so that the usual call keeps its arguments in machine registers.
            let mut all: [Option<Value<'a>>; N] = values;
            bind_keywords(
                args.keyword_names(),
                args.keyword_values(),
                named,
                self.kwargs,
                &mut all[self.positional_only..],
            )?;
            values = all;
        }
        Ok(Bound { values, args: surplus, kwargs: Kwargs { args, named } })
    }
}

#[inline(never)]
fn bind_keywords<'a>(
    keywords: &'a Keywords,
    given: &[Value<'a>],
    names: &[&str],
    kwargs: bool,
    values: &mut [Option<Value<'a>>],
) -> Result<()> {
    for (name, &value) in keywords.names().zip(given) {
        match names.iter().position(|known| search::is_equal(known.as_bytes(), name.as_bytes())) {
            Some(position) if values[position].replace(value).is_some() => return Err(Error::repeated_argument(name)),
            None if !kwargs => return Err(Error::unexpected_keyword(name, names.iter().copied())),
            _ => {}
        }
    }
    Ok(())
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
            None => default().ok_or_else(|| Error::missing_arguments(&[name])),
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
            return Dict::of_distinct(cx, self.args.keyed());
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
