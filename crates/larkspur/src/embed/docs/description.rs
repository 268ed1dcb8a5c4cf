//! A function's parameters, annotations and docstring, whether it is written in Starlark or in Rust.

use std::fmt;

use larkspur_syntax::{Header, HeaderParameter};

use crate::embed::docstring::tidy;
use crate::native::{ANY, Signature};
use crate::runtime::{Declaration, Function, NativeFunction, Value};

/// How a function was declared. `Display` gives its signature, such as `f(a: int, *, b = 1) -> str`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Such as `f`, `lambda` or `list.append`.
    pub name: String,
    /// The parameters, in the order in which Starlark writes them.
    pub parameters: Vec<Parameter>,
    /// The annotation of the result.
    pub returns: Option<String>,
    /// The docstring or doc comment, without its indentation.
    pub doc: Option<String>,
}

/// One parameter in a [`Description`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// The name, without stars.
    pub name: String,
    /// How it is passed.
    pub kind: ParameterKind,
    /// The type, as written. For a native function it comes from [`FromValue::annotation`](crate::FromValue::annotation).
    pub annotation: Option<String>,
    /// The default value, as written. It is `...` for a Rust expression that Starlark has no literal for.
    pub default: Option<String>,
}

/// How a [`Parameter`] is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ParameterKind {
    /// By position. Only native functions have these.
    PositionalOnly,
    /// By position or by keyword.
    Ordinary,
    /// `*args`
    Args,
    /// By keyword.
    KeywordOnly,
    /// `**kwargs`
    Kwargs,
}

impl Value<'_> {
    /// How the value was declared, if it is a function or a method.
    ///
    /// One that [`NativeFunction::new`] made takes `*args` and `**kwargs`.
    pub fn describe(self) -> Option<Description> {
        match self.as_builtin().or_else(|| Some(self.as_bound_method()?.method())) {
            Some(builtin) => Some(builtin.native().describe()),
            None => describe_starlark(self.as_function()?),
        }
    }
}

fn describe_starlark(function: Function<'_>) -> Option<Description> {
    let code = function.code();
    let (source, pos) = code.routine.info.start_position()?;
    let header = Header::at(source, pos, code.file.dialect);
    let (mut parameters, mut plain) = (Vec::new(), ParameterKind::Ordinary);
    for HeaderParameter { name, annotation, default } in header.parameters {
        if name != "*" {
            parameters.push(Parameter::new(&name, plain, annotation, default));
        }
        if name.starts_with('*') {
            plain = ParameterKind::KeywordOnly;
        }
    }
    let (name, doc) = (code.routine.info.name().to_owned(), header.docstring.as_deref().and_then(tidy));
    Some(Description { name, parameters, returns: header.returns, doc })
}

impl NativeFunction {
    fn describe(&self) -> Description {
        const UNDECLARED: Declaration = Declaration {
            doc: "",
            parameters: &[("*args", || ANY.into(), None), ("**kwargs", || ANY.into(), None)],
            positional_only: 0,
            positional: 0,
            returns: None,
        };
        let declaration = self.declaration.unwrap_or(&UNDECLARED);
        let informative = |annotation: fn() -> String| Some(annotation()).filter(|text| text != ANY);
        let mut parameters = Vec::new();
        for (position, &(name, annotation, default)) in declaration.parameters.iter().enumerate() {
            let plain = match position {
                _ if position < declaration.positional_only => ParameterKind::PositionalOnly,
                _ if position < declaration.positional => ParameterKind::Ordinary,
                _ => ParameterKind::KeywordOnly,
            };
            let mut parameter =
                Parameter::new(Signature::unraw(name), plain, informative(annotation), default.map(literal));
            if parameter.kind == ParameterKind::Args {
                parameter.annotation = parameter.annotation.as_deref().and_then(as_tuple);
            }
            parameters.push(parameter);
        }
        parameters.sort_by_key(|parameter| parameter.kind);
        let (returns, doc) = (declaration.returns.and_then(informative), tidy(declaration.doc));
        Description { name: self.name().to_owned(), parameters, returns, doc }
    }
}

/// The annotation of an `*args` that is read as a list or a set. In Starlark it describes the whole tuple.
fn as_tuple(annotation: &str) -> Option<String> {
    let (container, element) = annotation.strip_suffix(']')?.split_once('[')?;
    Some(if container == "tuple" { annotation.into() } else { format!("tuple[{element}, ...]") })
}

/// The Starlark literal for a Rust expression, or `...` if there is none.
fn literal(rust: &str) -> String {
    let is_number = |text: &str| text.replace('_', "").parse::<f64>().is_ok() && !text.ends_with(char::is_alphabetic);
    let is_string = |text: &str| text.strip_prefix('"').is_some_and(|rest| rest.find('"') == Some(rest.len() - 1));
    let wrappers = ["Some(", "Left(", "Right(", "Either::Left(", "Either::Right(", "String::from("];
    let unwrapped = wrappers.iter().find_map(|wrapper| rust.strip_prefix(wrapper)?.strip_suffix(')'));
    let unconverted = [".into()", ".to_owned()", ".to_string()"].iter().find_map(|call| rust.strip_suffix(call));
    match rust {
        "None" | "()" | "Value::NONE" => "None".into(),
        "true" => "True".into(),
        "false" => "False".into(),
        "String::new()" => "\"\"".into(),
        "Vec::new()" | "vec![]" | "&[]" => "[]".into(),
        "BTreeMap::new()" | "HashMap::new()" => "{}".into(),
        _ if is_number(rust) => rust.replace('_', ""),
        _ if is_string(rust) => rust.into(),
        _ => unwrapped.or(unconverted).map_or("...".into(), literal),
    }
}

impl Parameter {
    /// `plain` is the kind, unless `name` has stars.
    fn new(name: &str, plain: ParameterKind, annotation: Option<String>, default: Option<String>) -> Self {
        let bare = name.trim_start_matches('*');
        let kind = [plain, ParameterKind::Args, ParameterKind::Kwargs][(name.len() - bare.len()).min(2)];
        Parameter { name: bare.to_owned(), kind, annotation, default }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stars = match self.kind {
            ParameterKind::Args => "*",
            ParameterKind::Kwargs => "**",
            _ => "",
        };
        write!(f, "{stars}{}", self.name)?;
        self.annotation.iter().try_for_each(|annotation| write!(f, ": {annotation}"))?;
        self.default.iter().try_for_each(|default| write!(f, " = {default}"))
    }
}

/// With `{:#}`, each parameter has a line of its own.
impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ParameterKind::{Args, KeywordOnly, PositionalOnly};
        let mut parts = Vec::new();
        for group in self.parameters.chunk_by(|a, b| a.kind == b.kind) {
            if group[0].kind == KeywordOnly && self.parameters.iter().all(|parameter| parameter.kind != Args) {
                parts.push("*".into());
            }
            parts.extend(group.iter().map(Parameter::to_string));
            if group[0].kind == PositionalOnly {
                parts.push("/".into());
            }
        }
        match f.alternate() && !parts.is_empty() {
            true => write!(f, "{}(\n    {},\n)", self.name, parts.join(",\n    ")),
            false => write!(f, "{}({})", self.name, parts.join(", ")),
        }?;
        self.returns.iter().try_for_each(|returns| write!(f, " -> {returns}"))
    }
}
