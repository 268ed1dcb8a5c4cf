//! `aspect` and `subrule`. Neither runs while loading, but a rule that uses one depends on the labels in its attributes.

use std::sync::{Arc, OnceLock};

use larkspur::{Context, Error, Host, HostType, NativeFunction, Result, Value, native};

use super::attr::{Aspect, Named, named, named_for_definition};
use super::definitions::{check_execution, label_here};
use super::encode::check_allowed;
use super::environment::{Environment, RunningFile};
use super::provider::{check_alternatives, check_providers};
use super::signature::{Given, checked};
use crate::model::{Attribute, AttributeType, DefaultSource, Label, Version};

const ASPECT: &str =
    "implementation!: function, attr_aspects: list[string] @7-8, attr_aspects: list[string]|function @9,
    toolchains_aspects: list @8, toolchains_aspects: list|function @9, attrs: dict[Attribute], required_providers: list,
    required_aspect_providers: list, provides: list, requires: list[Aspect], propagation_predicate: function|None @9,
    fragments: list[string], host_fragments: list, toolchains: list,
    incompatible_use_toolchain_transition: bool @7-8, doc: string|None, *, apply_to_generating_rules: bool,
    exec_compatible_with: list[string], exec_groups: dict[exec_group]|None, subrules: list[Subrule]";

const SUBRULE: &str = "*, implementation!: function, attrs: dict[Attribute], toolchains: list, fragments: list[string],
    subrules: list[Subrule]";

pub(super) fn functions(version: Version) -> [NativeFunction; 3] {
    let built_in_aspect = native!(fn built_in_aspect(_cx) {
        Ok(Aspect { attributes: Vec::new(), name: OnceLock::from(Box::from("aspect")) })
    });
    [checked("aspect", ASPECT, version, aspect), checked("subrule", SUBRULE, version, subrule), built_in_aspect]
}

fn aspect<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    if Environment::of(cx)?.version() > Version::Seven {
        RunningFile::of(cx)?;
    }
    let own = named_for_definition(cx, given)?;
    own.iter().try_for_each(|it| check_aspect_attribute(it).map_err(|error| given.blame("attrs", error)))?;
    check_alternatives(cx, given, "required_providers")?;
    check_alternatives(cx, given, "required_aspect_providers")?;
    check_providers(cx, given, "provides")?;
    check_execution(cx, given)?;
    for parameter in
        ["attr_aspects", "toolchains_aspects"].into_iter().filter(|it| given.value(it).as_items().is_some())
    {
        let are_all = given.each(parameter, |item| match item.as_string() {
            Some(text) if text.as_bytes() == b"*" => Ok(true),
            _ if parameter == "toolchains_aspects" && item.type_name() != "toolchain_type" => {
                label_here(cx, item).map(|_| false)
            }
            _ => Ok(false),
        })?;
        if are_all.len() > 1 && are_all.contains(&true) {
            return Err(given.refuse(parameter, "\"*\" must be the only item"));
        }
    }
    if given.is_true("apply_to_generating_rules") && given.is_true("required_providers") {
        return Err(given.refuse("apply_to_generating_rules", "it cannot be given together with required_providers"));
    }
    let mut attributes: Vec<_> = own.into_iter().map(|it| it.attribute).collect();
    attributes.extend(subrule_attributes(cx, given)?);
    let required = given.each("requires", |aspect| aspect.unpack::<&Aspect>(cx))?;
    add_new(cx, &mut attributes, required.iter().flat_map(|aspect| &aspect.attributes))?;
    cx.alloc(Host::new(cx, Aspect { attributes, name: OnceLock::new() }, &[given.value("implementation")])?)
}

/// An aspect's public attributes are its parameters. The others are its tools.
fn check_aspect_attribute(Named { attribute, declaration, .. }: &Named<'_>) -> Result<()> {
    let refuse = |reason: &str| Err(Error::new(format!("attribute {}: {reason}", attribute.name)));
    match attribute.kind {
        _ if attribute.default_source == DefaultSource::Function => refuse("an aspect cannot compute a default"),
        AttributeType::Label if !attribute.is_public() && !declaration.has_default => refuse("it needs a default"),
        _ if !attribute.is_public() => Ok(()),
        AttributeType::Int | AttributeType::String
            if declaration.has_default && !attribute.allowed_values.is_empty() =>
        {
            check_allowed(attribute, &attribute.default)
                .or_else(|error| refuse(&format!("default: {}", error.message())))
        }
        AttributeType::Bool | AttributeType::Int | AttributeType::String => Ok(()),
        _ => refuse("a public attribute of an aspect must be a bool, an int or a string"),
    }
}

/// The result of `subrule`.
struct Subrule {
    /// Its own attributes, and those of the subrules that it uses.
    attributes: Vec<Arc<Attribute>>,
    /// The toolchain types that it and those need.
    toolchain_types: Vec<Label>,
}

impl HostType for Subrule {
    fn type_name(&self) -> &str {
        "Subrule"
    }

    fn heap_size(&self) -> usize {
        let types = self.toolchain_types.iter().map(|label| size_of::<Label>() + label.text_len());
        self.attributes.iter().map(|attribute| attribute.size()).chain(types).sum()
    }
}

fn subrule<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    check_extension_api(cx)?;
    let mut attributes = subrule_attributes(cx, given)?;
    for Named { attribute, declaration, .. } in named(cx, given)? {
        let reason = match attribute.kind {
            _ if attribute.is_public() => "its name must start with `_`",
            _ if declaration.transition.is_some() => "it cannot have a transition",
            _ if attribute.default_source == DefaultSource::Function => "a subrule cannot compute a default",
            AttributeType::Label if !declaration.has_default => "it needs a default",
            AttributeType::Label | AttributeType::LabelList => {
                attributes.push(attribute);
                continue;
            }
            _ => "it must be a label or a list of labels",
        };
        return Err(given.refuse("attrs", format!("attribute {}: {reason}", attribute.name)));
    }
    let mut toolchain_types = check_execution(cx, given)?;
    if toolchain_types.len() > 1 {
        return Err(given.refuse("toolchains", "a subrule may have only one"));
    }
    add_subrule_toolchains(cx, given, &mut toolchain_types)?;
    cx.alloc(Host::new(cx, Subrule { attributes, toolchain_types }, &[given.value("implementation")])?)
}

/// Fails if the calling file may not use initializers, parents or subrules. Bazel 7 keeps them for some rule sets.
pub(super) fn check_extension_api(cx: Context<'_>) -> Result<()> {
    let environment = Environment::of(cx)?;
    if !environment.settings().has_extension_api && !environment.may_use_private_api(&*environment.calling_file(cx)?) {
        return Err(Error::new("this is a private API unless --experimental_rule_extension_api is on"));
    }
    Ok(())
}

/// The attributes of the `subrules` of a rule, aspect or subrule.
pub(super) fn subrule_attributes<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Vec<Arc<Attribute>>> {
    let (subrules, mut attributes) = (given.each("subrules", |it| it.unpack::<&Subrule>(cx))?, Vec::new());
    add_new(cx, &mut attributes, subrules.iter().flat_map(|subrule| &subrule.attributes))?;
    Ok(attributes)
}

/// Adds the toolchain types of the `subrules` of a rule or subrule.
pub(super) fn add_subrule_toolchains<'a>(cx: Context<'a>, given: &Given<'a>, types: &mut Vec<Label>) -> Result<()> {
    for subrule in given.each("subrules", |it| it.unpack::<&Subrule>(cx))? {
        cx.charge(types.len() + subrule.toolchain_types.len())?;
        types.extend_from_slice(&subrule.toolchain_types);
        types.sort_unstable();
        types.dedup();
    }
    Ok(())
}

/// Adds attributes once each, however many paths lead to them.
fn add_new<'n>(
    cx: Context<'_>,
    all: &mut Vec<Arc<Attribute>>,
    more: impl Iterator<Item = &'n Arc<Attribute>>,
) -> Result<()> {
    for attribute in more {
        cx.charge(1 + all.len() / 16)?;
        all.extend((!all.iter().any(|known| Arc::ptr_eq(known, attribute))).then(|| attribute.clone()));
    }
    Ok(())
}
