//! `attr`: the functions that declare an attribute.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use larkspur::{Context, Dict, Error, Host, HostType, Result, Value};

use super::definitions::{Transition, check_configuration};
use super::encode::Encoder;
use super::environment::Environment;
use super::provider::check_alternatives;
use super::select::is_select;
use super::signature::{Given, checked, is_identifier};
use crate::model::AttributeType::{self, *};
use crate::model::label::quoted;
use crate::model::{Attribute, DefaultSource, Version};

/// The signature of a function for attributes that hold labels.
macro_rules! with_labels {
    ($own:literal) => {
        concat!(
            $own,
            ", configurable: bool @8-9, doc: string|None, mandatory: bool, allow_files: bool|list[string]|None,
            allow_rules: list[string]|None, providers: list, for_dependency_resolution @8-9, flags: list[string], cfg,
            aspects: list[Aspect]"
        )
    };
}

/// The signature of a function for attributes that hold strings, ints or bools.
macro_rules! plain {
    ($own:literal) => {
        concat!($own, ", configurable: bool @8-9, doc: string|None")
    };
}

const FUNCTIONS: [(AttributeType, &str); 14] = [
    (Bool, plain!("*, default: bool, mandatory: bool")),
    (Int, plain!("*, default: int, mandatory: bool, values: list")),
    (IntList, plain!("mandatory: bool, allow_empty: bool, *, default: list")),
    (String, plain!("*, default: string|NativeComputedDefault, mandatory: bool, values: list")),
    (StringList, plain!("mandatory: bool, allow_empty: bool, *, default: list|NativeComputedDefault")),
    (StringDict, plain!("allow_empty: bool, *, default: dict, mandatory: bool")),
    (StringListDict, plain!("allow_empty: bool, *, default: dict, mandatory: bool")),
    (Output, "*, doc: string|None, mandatory: bool"),
    (OutputList, "allow_empty: bool, *, doc: string|None, mandatory: bool"),
    (
        Label,
        with_labels!(
            "*, default: Label|string|LateBoundDefault|NativeComputedDefault|function|None, executable: bool,
            allow_single_file, skip_validations: bool @8-9"
        ),
    ),
    (LabelList, with_labels!("allow_empty: bool, *, default: list|function, skip_validations: bool @8-9")),
    (LabelKeyedStringDict, with_labels!("allow_empty: bool, *, default: dict|function, skip_validations: bool @9")),
    (StringKeyedLabelDict, with_labels!("allow_empty: bool, *, default: dict|function")),
    (LabelListDict, with_labels!("allow_empty: bool, *, default: dict, skip_validations: bool")),
];

/// What `flags` may have.
const FLAGS: &str = "CHECK_ALLOWED_VALUES CHECK_CONSTRAINTS_OVERRIDE CONFIGURABLE_ATTR_WAS_USER_SET
    DIRECT_COMPILE_TIME_INPUT EXECUTABLE FOR_DEPENDENCY_RESOLUTION FOR_DEPENDENCY_RESOLUTION_EXPLICITLY_SET
    HAS_ANALYSIS_TEST_TRANSITION HAS_STARLARK_DEFINED_TRANSITION IS_TOOL_DEPENDENCY MANDATORY NONCONFIGURABLE NON_EMPTY
    ORDER_INDEPENDENT OUTPUT_LICENSES SILENT_RULECLASS_FILTER SINGLE_ARTIFACT SKIP_ANALYSIS_TIME_FILETYPE_CHECK
    SKIP_CONSTRAINTS_OVERRIDE SKIP_PREREQ_VALIDATOR_CHECKS SKIP_VALIDATIONS STARLARK_DEFINED STRICT_LABEL_CHECKING
    TAGGABLE UNDOCUMENTED";

/// The result of one of the functions. The slot has the function that computes its default, or `None`.
pub(super) struct Declaration {
    /// The attribute, as yet without a name.
    pub attribute: Attribute,
    /// Whether `configurable` was given, as it may be only for a symbolic macro.
    pub says_configurable: bool,
    pub has_default: bool,
    pub transition: Option<Transition>,
    /// The public attributes of its aspects, which take their values from the rule's of the same names.
    pub aspect_parameters: Vec<Arc<Attribute>>,
}

impl HostType for Declaration {
    fn type_name(&self) -> &str {
        "Attribute"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<std::string::String> {
        Ok(format!("<attr.{}>", self.attribute.kind.name()))
    }

    fn heap_size(&self) -> usize {
        self.attribute.size()
    }
}

/// The result of `aspect`.
pub(super) struct Aspect {
    /// Its own attributes, and those of the aspects that it requires.
    pub attributes: Vec<Arc<Attribute>>,
    /// It is set once the aspect has been assigned to a global.
    pub name: OnceLock<Box<str>>,
}

impl HostType for Aspect {
    fn type_name(&self) -> &str {
        "Aspect"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<std::string::String> {
        Ok("<aspect>".to_owned())
    }

    fn heap_size(&self) -> usize {
        self.attributes.iter().map(|attribute| attribute.size()).sum()
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.name.get_or_init(|| name.into());
        Ok(())
    }
}

/// A dict of the functions, by name.
pub(super) fn functions(cx: Context<'_>, version: Version) -> Result<Value<'_>> {
    let function = |(kind, signature): (AttributeType, _)| {
        let name = format!("attr.{}", kind.name());
        (kind.name(), checked(&name, signature, version, move |cx, given| declaration(cx, kind, given)))
    };
    let existing = FUNCTIONS.into_iter().filter(|&(kind, _)| kind != LabelListDict || version >= Version::Nine);
    Dict::collect(cx, existing.map(function)).map(Value::from)
}

fn declaration<'a>(cx: Context<'a>, kind: AttributeType, given: &Given<'a>) -> Result<Value<'a>> {
    let mut attribute = Attribute { mandatory: given.is_true("mandatory"), ..Attribute::new("", kind) };
    attribute.configurable &= given.get("configurable").is_none_or(Value::truth);
    let encoder = || {
        let environment = Environment::of(cx)?;
        Ok::<_, Error>(Encoder::new(environment.clone(), (*environment.calling_file(cx)?).clone()))
    };
    let default = given.value("default");
    match default.type_name() {
        "NoneType" => {}
        "function" => attribute.default_source = DefaultSource::Function,
        "LateBoundDefault" | "NativeComputedDefault" => attribute.default_source = DefaultSource::Configuration,
        _ => attribute.default = encoder()?.detach(cx, kind, default).map_err(|error| given.blame("default", error))?,
    }
    if given.is_true("values") {
        let mut encoder = encoder()?;
        let allowed = given.each("values", |it| Ok((!is_select(it)).then(|| encoder.detach(cx, kind, it).ok())))?;
        // Bazel does not check these, so one of another type merely matches nothing.
        attribute.allowed_values = allowed.into_iter().map(|it| it.flatten().unwrap_or(Label.zero())).collect();
    }
    let mut aspect_parameters = Vec::new();
    if kind.is_dependency() {
        check_dependency_options(cx, given)?;
        attribute.is_tool = check_configuration(given.value("cfg")).map_err(|error| given.blame("cfg", error))?;
        let mut seen = HashSet::new();
        for aspect in given.each("aspects", |aspect| aspect.unpack::<&Aspect>(cx))? {
            if !seen.insert(std::ptr::from_ref(aspect)) {
                return Err(given.refuse("aspects", "an aspect is repeated"));
            } else if aspect.name.get().is_none() {
                return Err(given.refuse("aspects", "an aspect must be assigned to a global before it is used"));
            }
            cx.charge(aspect.heap_size() / 64)?;
            aspect_parameters.extend(aspect.attributes.iter().filter(|it| it.is_public()).cloned());
            for own in &aspect.attributes {
                attribute.aspect_labels.extend(own.default.labels().into_iter().map(|label| (label, own.is_tool)));
            }
        }
    }
    let function = if attribute.default_source == DefaultSource::Function { default } else { Value::NONE };
    let (says_configurable, transition) = (given.has("configurable"), given.value("cfg").downcast().copied());
    let has_default = given.is_true("default");
    cx.alloc(Host::new(
        cx,
        Declaration { attribute, says_configurable, has_default, transition, aspect_parameters },
        &[function],
    )?)
}

fn check_dependency_options<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<()> {
    if given.is_true("executable") && given.get("cfg").is_none() {
        let error = given.refuse("executable", "an executable attribute must also set cfg");
        return Err(error.with_help("add `cfg = \"exec\"` for a tool that the build runs, or else `cfg = \"target\"`"));
    }
    match given.get("allow_single_file") {
        Some(_) if given.get("allow_files").is_some() => {
            return Err(given.refuse("allow_single_file", "it cannot be given together with allow_files"));
        }
        Some(value) if value.as_bool().is_none() => {
            value.unpack::<Vec<&str>>(cx).map_err(|error| given.blame("allow_single_file", error))?;
        }
        _ => {}
    }
    given.each("flags", |flag| match flag.unpack::<&str>(cx)? {
        flag if FLAGS.split_whitespace().any(|known| known == flag) => Ok(()),
        flag => Err(Error::new(format!("unknown flag {}", quoted(flag)))),
    })?;
    check_alternatives(cx, given, "providers")
}

/// One entry of the `attrs` of a rule, aspect or macro.
pub(super) struct Named<'a> {
    pub attribute: Arc<Attribute>,
    pub declaration: &'a Declaration,
    /// The function that computes its default, or `None`.
    pub function: Value<'a>,
}

/// The entries of the `attrs` argument, which has been checked to hold declarations. Any `None` is passed over.
pub(super) fn named<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Vec<Named<'a>>> {
    let entries = given.get("attrs").and_then(Value::as_dict).into_iter().flat_map(Dict::entries);
    let declared = entries.filter_map(|(name, value)| Some((name, value.as_host()?, value.downcast::<Declaration>()?)));
    let named = declared.map(|(name, host, declaration)| {
        let name: &str = name.unpack(cx)?;
        let attribute = Attribute { name: name.into(), ..declaration.attribute.clone() };
        cx.charge(1 + attribute.size() / 64)?;
        if !is_identifier(name) {
            return Err(given.refuse("attrs", format!("the name {} is not an identifier", quoted(name))));
        } else if attribute.is_public()
            && (attribute.default_source == DefaultSource::Function
                || attribute.default_source == DefaultSource::Configuration)
        {
            return Err(
                given.refuse("attrs", format!("the default of {name} is computed, so its name must start with `_`"))
            );
        }
        Ok(Named { attribute: Arc::new(attribute), declaration, function: host.slot(0) })
    });
    named.collect()
}

/// The `attrs` of a rule or aspect.
pub(super) fn named_for_definition<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Vec<Named<'a>>> {
    let named = named(cx, given)?;
    match named.iter().find(|it| it.declaration.says_configurable) {
        Some(it) => {
            Err(given.refuse("attrs", format!("{} sets `configurable`, which is only for macros", it.attribute.name)))
        }
        None => Ok(named),
    }
}
