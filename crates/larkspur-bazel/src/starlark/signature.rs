//! Functions whose parameters are written as text, for those of Bazel that have many, most of which only need checking.
//!
//! A signature is a list such as `srcs!: list[string], /, doc: string|None, *, flag: bool @8-9, cfg`. As in Starlark,
//! parameters before `/` are only positional, and those after `*` only keywords. `!` marks a required one, and `@` the
//! versions that have it. Types are as `type` gives them, but `list` is any sequence and `callable` any function.

use larkspur::{Args, Context, Error, NativeFunction, Result, Typed, Value};
use smallvec::SmallVec;

use super::call_text::at_argument;
use crate::model::Version;

struct Parameter {
    name: &'static str,
    types: &'static str,
    is_required: bool,
    takes_position: bool,
    takes_keyword: bool,
}

/// The checked arguments of one call.
pub(super) struct Given<'a> {
    cx: Context<'a>,
    values: SmallVec<[(&'static str, Value<'a>); 8]>,
}

/// A function that checks its arguments against `signature`, and then runs `body`.
pub(super) fn checked(
    name: &str,
    signature: &'static str,
    version: Version,
    body: impl for<'a> Fn(Context<'a>, &Given<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
) -> NativeFunction {
    let parameters = parse(signature, version);
    NativeFunction::new(name, move |cx, args| body(cx, &bind(cx, &parameters, args)?))
}

fn parse(signature: &'static str, version: Version) -> Vec<Parameter> {
    let (mut parameters, mut takes_position) = (Vec::<Parameter>::new(), true);
    for text in signature.split_terminator(',').map(str::trim) {
        let (text, versions) = text.split_once(" @").unwrap_or((text, "7-9"));
        let (first, last) = versions.split_once('-').unwrap_or((versions, versions));
        let (name, types) = text.split_once(": ").unwrap_or((text, ""));
        match name {
            "/" => parameters.iter_mut().for_each(|earlier| earlier.takes_keyword = false),
            "*" => takes_position = false,
            _ if first.parse().is_ok_and(|it| version >= it) && last.parse().is_ok_and(|it| version <= it) => {
                let (is_required, name) = (name.ends_with('!'), name.trim_end_matches('!'));
                parameters.push(Parameter { name, types, is_required, takes_position, takes_keyword: true });
            }
            _ => {}
        }
    }
    parameters
}

fn bind<'a>(cx: Context<'a>, parameters: &[Parameter], args: Args<'a>) -> Result<Given<'a>> {
    let mut given = Given { cx, values: SmallVec::new() };
    let (count, most) = (args.positional().len(), parameters.iter().filter(|it| it.takes_position).count());
    if count > most {
        return Err(Error::new(format!("got {count} positional arguments, want at most {most}")));
    }
    parameters.iter().zip(args.positional()).try_for_each(|(parameter, &value)| given.add(parameter, value))?;
    let by_keyword = || parameters.iter().filter(|parameter| parameter.takes_keyword);
    for (keyword, value) in args.keywords() {
        let Some(parameter) = by_keyword().find(|parameter| parameter.name.as_bytes() == keyword.as_bytes()) else {
            let error = Error::new(format!("unexpected keyword argument {keyword}"));
            let error = error.with_suggestion(&keyword.to_string(), by_keyword().map(|parameter| parameter.name));
            return Err(at_argument(cx, error, keyword.as_bytes()));
        };
        given.add(parameter, value)?;
    }
    match parameters.iter().find(|parameter| parameter.is_required && !given.has(parameter.name)) {
        Some(missing) => Err(Error::new(format!("missing argument {}", missing.name))),
        None => Ok(given),
    }
}

impl<'a> Given<'a> {
    fn add(&mut self, parameter: &Parameter, value: Value<'a>) -> Result<()> {
        if self.has(parameter.name) {
            return Err(Error::new(format!("got two values for parameter {}", parameter.name)));
        }
        self.values.push((parameter.name, value));
        check(self.cx, parameter.types, value).map_err(|error| self.blame(parameter.name, error))
    }

    /// Whether the call has this argument, even as `None`.
    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// An argument, even if it is `None`.
    pub fn raw(&self, name: &str) -> Option<Value<'a>> {
        self.values.iter().find(|(given, _)| *given == name).map(|&(_, value)| value)
    }

    /// An argument, unless it is `None`.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.raw(name).filter(|value| !value.is_none())
    }

    /// An argument, which is `None` if it is absent.
    pub fn value(&self, name: &str) -> Value<'a> {
        self.raw(name).unwrap_or(Value::NONE)
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(Value::truth)
    }

    pub fn text(&self, name: &str) -> Result<&'a str> {
        self.value(name).unpack(self.cx).map_err(|error| self.blame(name, error))
    }

    /// Converts each item of an argument that is a sequence, or absent.
    pub fn each<T>(&self, name: &str, convert: impl FnMut(Value<'a>) -> Result<T>) -> Result<Vec<T>> {
        let Some(sequence) = self.get(name) else { return Ok(Vec::new()) };
        let items = self.cx.to_items(sequence).and_then(|items| items.iter().copied().map(convert).collect());
        items.map_err(|error| self.blame(name, error))
    }

    /// Says which parameter an error is about, and points at it.
    #[cold]
    pub fn blame(&self, name: &str, error: Error) -> Error {
        at_argument(self.cx, error.context(format_args!("parameter {name}")), name.as_bytes())
    }

    /// An error about one parameter.
    #[cold]
    pub fn refuse(&self, name: &str, message: impl Into<String>) -> Error {
        self.blame(name, Error::new(message))
    }
}

/// Checks a value against alternatives such as `bool|list[string/Label]|None`.
fn check<'a>(cx: Context<'a>, types: &str, value: Value<'a>) -> Result<()> {
    if types.is_empty() {
        return Ok(());
    }
    let mut alternatives = types.split('|').map(|it| it.trim_end_matches(']').split_once('[').unwrap_or((it, "")));
    let Some((_, item_types)) = alternatives.find(|(name, _)| is_of_type(value, name)) else {
        return Err(Error::wrong_type(value, types.replace(['|', '/'], " or ")));
    };
    if item_types.is_empty() {
        return Ok(());
    }
    let items = match value.as_dict() {
        Some(dict) => dict.entries().flat_map(|(key, item)| [(key, "string"), (item, item_types)]).collect(),
        None => cx.to_items(value)?.iter().map(|&item| (item, item_types)).collect::<Vec<_>>(),
    };
    cx.charge(items.len())?;
    match items.into_iter().find(|(item, types)| *types != "any" && !types.split('/').any(|it| is_of_type(*item, it))) {
        Some((item, types)) => Err(Error::wrong_type(item, types.replace('/', " or ")).context("an item")),
        None => Ok(()),
    }
}

fn is_of_type(value: Value<'_>, name: &str) -> bool {
    match name {
        "None" => value.is_none(),
        "list" => matches!(value.typed(), Typed::List(_) | Typed::Tuple(_) | Typed::Range(_)),
        "callable" => value.type_name().contains("function") || matches!(value.type_name(), "rule" | "Provider"),
        _ => value.type_name() == name,
    }
}

/// Whether a name could be a Starlark variable's.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
