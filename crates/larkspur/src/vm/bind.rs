//! Matches the arguments of a call to the parameters of a Starlark function.

use std::cell::Cell;

use super::code::Parameters;
use crate::value::{Function, Key};
use crate::{Args, Context, Dict, Error, Result, Str, Tuple, Value};

/// Fills `slots`, the parameters' registers, from `args` and the call's `**` argument, if any.
#[inline(always)]
pub(super) fn bind<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more_keywords: Option<Dict<'a>>,
    slots: &[Cell<Value<'a>>],
) -> Result<()> {
    let parameters = &function.code().parameters;
    let (named, collectors) = slots.split_at(parameters.names.len());
    let (given, surplus) = args.positional().split_at(args.positional().len().min(parameters.positional));
    for (position, slot) in named.iter().enumerate() {
        slot.set(given.get(position).copied().unwrap_or(Value::UNBOUND));
    }
    if parameters.args {
        collectors[0].set(Tuple::new(cx, surplus)?.into());
    } else if !surplus.is_empty() {
        return Err(too_many(function, args.positional().len()));
    }

    let mut binder = KeywordBinder {
        function,
        parameters,
        named,
        unbound: named.len() - given.len(),
        left: args.keywords().len() + more_keywords.map_or(0, Dict::len),
        kwargs: None,
    };
    for (name, value) in args.keywords() {
        binder.bind(cx, name, name.hash(), value, true)?;
    }
    if let Some(more) = more_keywords {
        cx.charge(more.len())?;
        let all_new = binder.kwargs.is_none();
        for (key, value) in more.table().iter() {
            binder.bind(cx, keyword_name(key.value)?, key.hash, value, all_new)?;
        }
    }
    if parameters.kwargs {
        let kwargs = binder.kwargs.map_or_else(|| Dict::with_capacity(cx, 0), Ok)?;
        collectors[collectors.len() - 1].set(kwargs.into());
    }

    let mut unbound = binder.unbound;
    if unbound != 0 {
        for (&position, &default) in parameters.defaults.iter().zip(function.operands()) {
            let slot = &named[position as usize];
            let missing = slot.get().is_unbound();
            slot.set(if missing { default } else { slot.get() });
            unbound -= usize::from(missing);
        }
    }
    if unbound == 0 { Ok(()) } else { Err(missing(function, named)) }
}

struct KeywordBinder<'s, 'a> {
    function: Function<'a>,
    parameters: &'a Parameters,
    named: &'s [Cell<Value<'a>>],
    /// How many of `named` have no value.
    unbound: usize,
    /// How many keywords are yet to be bound.
    left: usize,
    kwargs: Option<Dict<'a>>,
}

impl<'a> KeywordBinder<'_, 'a> {
    /// `is_new` promises that `kwargs` does not have the name.
    #[inline(always)]
    fn bind(&mut self, cx: Context<'a>, name: Str<'a>, hash: u32, value: Value<'a>, is_new: bool) -> Result<()> {
        self.left -= 1;
        if let Some(position) = self.parameters.find(name, hash) {
            if !self.named[position].replace(value).is_unbound() {
                return Err(repeated(name_of(self.function), name));
            }
            self.unbound -= 1;
            return Ok(());
        }
        let kwargs = match self.kwargs {
            Some(kwargs) => kwargs.table(),
            None if self.parameters.kwargs => self.kwargs.insert(Dict::with_capacity(cx, self.left + 1)?).table(),
            None => return Err(unexpected(self.function, name)),
        };
        let key = Key { value: name.into(), hash };
        if !is_new && kwargs.find(cx, key)?.is_some() {
            return Err(repeated(name_of(self.function), name));
        }
        kwargs.insert_new(cx, key, value)
    }
}

/// A key of a `**` argument.
#[inline(always)]
pub(super) fn keyword_name(key: Value<'_>) -> Result<Str<'_>> {
    key.as_string().ok_or_else(|| Error::new(format!("keywords must be strings, not {}", key.type_name())))
}

fn name_of(function: Function<'_>) -> &str {
    function.code().routine.info.name()
}

#[cold]
fn repeated(function: &str, name: Str<'_>) -> Error {
    Error::repeated_argument(name).context(function)
}

#[cold]
fn too_many(function: Function<'_>, given: usize) -> Error {
    Error::too_many_arguments(given, function.code().parameters.positional).context(name_of(function))
}

#[cold]
fn unexpected(function: Function<'_>, name: Str<'_>) -> Error {
    let names = function.code().parameters.names.iter().filter_map(|name| name.as_string()?.to_str());
    Error::unexpected_keyword(name, names.map(|name| -> &str { name })).context(name_of(function))
}

#[cold]
fn missing(function: Function<'_>, named: &[Cell<Value<'_>>]) -> Error {
    let locals = function.code().locals.iter().zip(named);
    let names: Vec<&str> = locals.filter(|(_, slot)| slot.get().is_unbound()).map(|(local, _)| &*local.name).collect();
    Error::missing_arguments(&names).context(name_of(function))
}
