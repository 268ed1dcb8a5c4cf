//! Matches the arguments of a call to the parameters of its callee.
//!
//! ```text
//! def f(a, b = 2, *args, c, d = 4, **kwargs): ...
//! f(1, 20, 30, c = 3, e = 5)      # a = 1, b = 20, args = (30,), c = 3, d = 4, kwargs = {"e": 5}
//! ```
//!
//! The rules, in order:
//!
//! 1. Positional arguments fill the positional parameters. The surplus is `*args`, or else an error.
//! 2. Each keyword argument goes to the parameter of its name, which must not have a value yet. The
//!    surplus is `**kwargs`, or else an error.
//! 3. A parameter that has no value takes its default, or else is an error.
//!
//! A parameter's *slot* is the place for its value. It starts *unbound*, which is a marker for "no value yet".
//! The slots are in the order `a, b, c, d, args, kwargs`, and the *named* ones are all but the last two.
//! A function's *operands* are its default values, and then the variables that it has captured.
//!
//! `star_star` is the dict of a call such as `f(**more)`.
//! A call's `*` argument does not come here: it has been spread among the positional arguments already.
//!
//! [`split_positional`] and [`place_keywords`] serve native functions too.
//!
//! A call site that is run often, with a few keywords and nothing in `**`, remembers what rules 2 and 3 came to, as a
//! [`Binding`]. That is for one callee and one count of positional arguments, and is never replaced.

use smallvec::SmallVec;

use crate::base::{Error, Result, as_vm_allocation, clipped, keep_loop_short};
use crate::runtime::{Arguments, Binding, CallSite, Context, Dict, Function, Key, Parameters, Str, Tuple, Value};

/// Up to this many keyword arguments are no more work than a call, and count no steps.
const FEW_KEYWORDS: usize = 32;

/// Rule 1: the arguments for up to `count` positional parameters, and the surplus.
#[inline(always)]
pub(crate) fn split_positional<'s, 'a>(
    positional: &'s [Value<'a>],
    count: usize,
    takes_surplus: bool,
) -> Result<(&'s [Value<'a>], &'s [Value<'a>])> {
    if positional.len() > count && !takes_surplus {
        return Err(too_many_arguments(positional.len(), count));
    }
    Ok(positional.split_at(positional.len().min(count)))
}

/// Rule 2: puts each of `keywords` in the slot at its parameter's `position`, or else gives it to `surplus`.
#[inline(always)]
pub(crate) fn place_keywords<'a>(
    keywords: impl Iterator<Item = (Key<'a>, Value<'a>)>,
    position: impl Fn(Key<'a>) -> Option<usize>,
    slots: &mut [Value<'a>],
    mut surplus: impl FnMut(Key<'a>, Value<'a>) -> Result<()>,
) -> Result<()> {
    for (name, value) in keywords {
        match position(name) {
            Some(position) => {
                let earlier = std::mem::replace(&mut slots[position], value);
                if !earlier.is_unbound() {
                    return Err(repeated_argument(name));
                }
            }
            None => surplus(name, value)?,
        }
    }
    Ok(())
}

/// Rule 3 for a call with `given` positional arguments and no others: the default values for the remaining
/// parameters. `None` if those do not complete the call, which then needs [`bind`].
#[inline(always)]
pub(super) fn trailing_defaults<'a>(
    parameters: &Parameters<'a>,
    operands: &'a [Value<'a>],
    given: usize,
) -> Option<&'a [Value<'a>]> {
    let arities = &parameters.arities_with_defaults;
    // Each argument beyond the fewest that will do takes the place of a default value.
    let replaced = arities.contains(&given).then(|| given - arities.start)?;
    operands.get(replaced..parameters.default_slots.len())
}

/// Fills the `slots` of all of a Starlark function's parameters, which are unbound, from `arguments` and
/// from the call's `**` argument.
#[inline(always)]
pub(super) fn bind<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
    slots: &mut [Value<'a>],
) -> Result<()> {
    let parameters = &function.code().parameters;
    let (named_slots, surplus_slots) = slots.split_at_mut(parameters.names.len());

    let (given, surplus) = split_positional(arguments.positional, parameters.positional, parameters.takes_args)
        .map_err(|error| in_function(error, function))?;
    for (slot, &value) in named_slots.iter_mut().zip(given) {
        *slot = value;
        keep_loop_short();
    }
    if parameters.takes_args {
        surplus_slots[0] = Tuple::new(cx, surplus)?.into();
    }

    if arguments.keywords.is_none() && star_star.is_none() && given.len() == named_slots.len() {
        if parameters.takes_kwargs {
            surplus_slots[usize::from(parameters.takes_args)] = Dict::with_capacity(cx, 0)?.into();
        }
        return Ok(());
    }
    let site = arguments.keywords.and_then(|keywords| keywords.site).filter(|_| star_star.is_none());
    let (callee, by_position) = (function.code().routine.id, given.len());
    let is_for_this_call = |binding: &Binding| binding.callee == callee && binding.by_position == by_position;
    if let Some(binding) = site.and_then(|site| site.binding.get()).filter(|binding| is_for_this_call(binding)) {
        let (names, values) = (arguments.keyword_names(), arguments.keyword_values());
        for (slot, value) in named_slots[by_position..].iter_mut().zip(binding.values(values, function.operands())) {
            *slot = value;
        }
        if parameters.takes_kwargs {
            let entries = binding.surplus.iter().map(|&at| (Key::from(names[at]), values[at]));
            surplus_slots[usize::from(parameters.takes_args)] = Dict::of_distinct(cx, entries)?.into();
        }
        return Ok(());
    }
    bind_by_name(cx, function, arguments, star_star, slots, by_position)?;
    // Only small calls are remembered, since a binding is charged to no budget and using it counts no steps.
    let is_small = |site: &CallSite<'a>| site.names.len() <= FEW_KEYWORDS && parameters.count <= 2 * FEW_KEYWORDS;
    if let Some(site) = site.filter(|site| is_small(site) && site.has_become_hot()) {
        as_vm_allocation(|| _ = site.binding.set(Box::new(binding_of(parameters, site, callee, by_position))));
    }
    Ok(())
}

/// Where rules 2 and 3 have just put a site's keywords and the default values, in a call that succeeded.
#[cold]
fn binding_of<'a>(parameters: &Parameters<'a>, site: &CallSite<'a>, callee: usize, by_position: usize) -> Binding {
    let (names, is_plain) =
        (&site.names, !(site.has_star || site.has_star_star || parameters.takes_args || parameters.takes_kwargs));
    let (mut sources, mut surplus) = (vec![0; parameters.names.len()], Vec::new());
    // A source is an index into the site's keywords, followed by the function's default values. The defaults go
    // in first, so that keywords overwrite them.
    (names.len()..).zip(&parameters.default_slots).for_each(|(source, &position)| sources[position as usize] = source);
    for (source, &name) in names.iter().enumerate() {
        match parameters.position(name.into()) {
            Some(position) => sources[position] = source,
            None => surplus.push(source),
        }
    }
    Binding { callee, by_position, sources: sources[by_position..].into(), surplus: surplus.into(), is_plain }
}

/// Rules 2 and 3, after the first `by_position` of the `slots` have been filled.
#[inline(never)]
fn bind_by_name<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
    slots: &mut [Value<'a>],
    by_position: usize,
) -> Result<()> {
    let parameters = &function.code().parameters;
    let (named_slots, surplus_slots) = slots.split_at_mut(parameters.names.len());
    // The number of named slots that are still unbound.
    let mut missing = named_slots.len() - by_position;
    let keyword_count = arguments.keyword_names().len() + star_star.map_or(0, Dict::len);
    let mut kwargs = SmallVec::<[(Key<'a>, Value<'a>); FEW_KEYWORDS]>::new();
    if keyword_count != 0 {
        if keyword_count > FEW_KEYWORDS {
            cx.charge(keyword_count)?;
            kwargs = cx.vec_with_capacity(keyword_count)?.into();
        }
        bind_keywords(function, arguments, star_star, named_slots, &mut kwargs)?;
        missing -= keyword_count - kwargs.len();
    }
    if parameters.takes_kwargs {
        surplus_slots[usize::from(parameters.takes_args)] = Dict::of_distinct(cx, kwargs.iter().copied())?.into();
    } else if let Some(&(name, _)) = kwargs.first() {
        let known = parameters.names.iter().filter_map(|name| name.to_str());
        return Err(in_function(unexpected_keyword(name, known), function));
    }

    if missing != 0 {
        for (&position, &default) in parameters.default_slots.iter().zip(function.operands()) {
            if named_slots[position as usize].is_unbound() {
                named_slots[position as usize] = default;
                missing -= 1;
            }
        }
    }
    if missing == 0 { Ok(()) } else { Err(unbound_parameters(function, named_slots)) }
}

/// Rule 2 for the keywords that are written in the call, and then for those of its `**` argument. Those that
/// name no parameter go in `kwargs`, whether or not the function takes `**kwargs`.
#[inline(always)]
fn bind_keywords<'a>(
    function: Function<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
    slots: &mut [Value<'a>],
    kwargs: &mut SmallVec<[(Key<'a>, Value<'a>); FEW_KEYWORDS]>,
) -> Result<()> {
    let parameters = &function.code().parameters;
    let written = place_keywords(
        arguments.keyed(),
        #[inline(always)]
        |name| parameters.position(name),
        slots,
        #[inline(always)]
        |name, value| refuse_if_also_in(star_star, name).map(|()| kwargs.push((name, value))),
    );
    written.map_err(|error| in_function(error, function))?;
    let Some(star_star) = star_star else { return Ok(()) };
    let first = kwargs.len();
    let spread = place_keywords(
        star_star.table().iter(),
        #[inline(always)]
        |name| parameters.position(name),
        slots,
        #[inline(always)]
        |name, value| {
            kwargs.push((name, value));
            Ok(())
        },
    );
    spread.map_err(|error| in_function(error, function))?;
    for &(name, _) in &kwargs[first..] {
        keyword_name(name).map_err(|error| in_function(error, function))?;
    }
    Ok(())
}

/// Fails if a keyword that is written in a call is in its `**` argument too.
#[inline(always)]
pub(super) fn refuse_if_also_in<'a>(star_star: Option<Dict<'a>>, name: Key<'a>) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn refuse_if_in<'a>(dict: Dict<'a>, name: Key<'a>) -> Result<()> {
        let found = name.value.as_text().and_then(|text| dict.table().get_text(text, name.hash));
        if found.is_some() { Err(repeated_argument(name)) } else { Ok(()) }
    }
    star_star.filter(|dict| dict.table().may_have(name.hash)).map_or(Ok(()), |dict| refuse_if_in(dict, name))
}

/// A key of a `**` argument as a string. Fails if it is anything else.
#[inline(always)]
pub(super) fn keyword_name(key: Key<'_>) -> Result<Str<'_>> {
    #[cold]
    fn not_a_name(key: Value<'_>) -> Error {
        Error::new(format!("keywords must be strings, not {}", key.type_name()))
    }
    key.value.as_string().ok_or_else(|| not_a_name(key.value))
}

#[cold]
fn in_function(error: Error, function: Function<'_>) -> Error {
    error.context(function.code().routine.info.name())
}

#[cold]
fn unbound_parameters(function: Function<'_>, slots: &[Value<'_>]) -> Error {
    let unbound = function.code().locals.iter().zip(slots).filter(|(_, slot)| slot.is_unbound());
    in_function(missing_arguments(&unbound.map(|(local, _)| &*local.name).collect::<Vec<_>>()), function)
}

#[cold]
fn too_many_arguments(given: usize, most: usize) -> Error {
    let plural = if given == 1 { "" } else { "s" };
    let want = if most == 0 { "none".to_owned() } else { format!("at most {most}") };
    Error::new(format!("got {given} positional argument{plural}, want {want}"))
}

#[cold]
pub(crate) fn missing_arguments(names: &[&str]) -> Error {
    let (plural, more) = (if names.len() == 1 { "" } else { "s" }, if names.len() > 10 { ", ..." } else { "" });
    Error::new(format!("missing argument{plural} for {}{more}", names[..names.len().min(10)].join(", ")))
}

#[cold]
fn repeated_argument(name: Key<'_>) -> Error {
    Error::new(format!("got multiple values for argument {}", clipped(name.value.as_text().unwrap_or_default())))
}

#[cold]
pub(crate) fn unexpected_keyword<'n>(name: Key<'_>, known: impl IntoIterator<Item = &'n str>) -> Error {
    let name = clipped(name.value.as_text().unwrap_or_default());
    Error::new(format!("unexpected keyword argument {name}")).with_suggestion(&name, known)
}
