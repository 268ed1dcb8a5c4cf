//! What a target works out from its own attributes: the names of its outputs, and defaults that functions compute.
//!
//! The target's record so far is in the builder's encoder.

use std::collections::HashSet;

use bstr::ByteSlice;
use larkspur::{Context, Dict, Error, Result, Value};

use super::builder::PackageBuilder;
use super::decode::{View, attach};
use super::select;
use crate::model::label::{self, quoted};
use crate::model::{AttributeType, AttributeValue, Label, LabelRef, Package, RuleClass, Target};

/// The most combinations of branches for which a default is computed, as in Bazel.
const MAX_COMBINATIONS: usize = 64;

/// The value of one of the target's attributes.
fn value_of(builder: &PackageBuilder, class: &RuleClass, name: &str, attribute: &str) -> Option<AttributeValue> {
    if attribute == "name" {
        return Some(AttributeValue::String(name.into()));
    }
    let (position, encoder) = (class.schema.position(attribute.as_bytes())?, builder.encoder.borrow());
    let mut reader = encoder.reader(0);
    Some(reader.seek(position).map_or_else(|| class.schema.attributes()[position].default.clone(), |_| reader.value()))
}

/// The attributes that a function of a rule asks for, by the names of its parameters.
fn arguments_for(
    builder: &PackageBuilder,
    class: &RuleClass,
    name: &str,
    function: Value<'_>,
) -> Result<Vec<AttributeValue>> {
    let argument = |parameter: &String| {
        let missing =
            || Error::new(format!("a function of the rule has the parameter {parameter}, which is no attribute"));
        value_of(builder, class, name, parameter).ok_or_else(missing)
    };
    function.parameter_names().unwrap_or_default().iter().map(argument).collect()
}

fn call<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    function: Value<'a>,
    arguments: &[&AttributeValue],
) -> Result<Value<'a>> {
    let arguments: Vec<_> = arguments.iter().map(|value| attach(cx, value, View::Argument)).collect::<Result<_>>()?;
    builder.callback(|| cx.call(function, &arguments))
}

/// The default that `function` computes. If an attribute that it reads is a `select`, it runs for each branch, and the
/// result may be any of what it gave.
pub(super) fn computed_default<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    class: &RuleClass,
    name: &str,
    function: Value<'a>,
) -> Result<Value<'a>> {
    let choices: Vec<_> = arguments_for(builder, class, name, function)?.into_iter().map(possible_values).collect();
    let combinations = choices.iter().fold(1, |count: usize, values| count.saturating_mul(values.len()));
    if combinations > MAX_COMBINATIONS {
        return Err(Error::new(format!("a computed default depends on more than {MAX_COMBINATIONS} combinations")));
    }
    let mut results = Vec::new();
    for mut combination in 0..combinations {
        let mut choose = |values: &'_ Vec<AttributeValue>| {
            let position = combination % values.len();
            combination /= values.len();
            position
        };
        let arguments: Vec<_> = choices.iter().map(|values| &values[choose(values)]).collect();
        let value = call(cx, builder, function, &arguments)?;
        let is_text = |value: &Value<'a>| value.as_string().is_some();
        if is_text(&value) || value.as_items().is_some_and(|items| items.iter().any(is_text)) {
            return Err(Error::new("a computed default: got string, want Label"));
        }
        if !results.iter().try_fold(false, |is_known, &it| Ok::<_, Error>(is_known || cx.equals(it, value)?))? {
            results.push(value);
        }
    }
    if let [only] = results[..] { Ok(only) } else { select::any_of(cx, &results) }
}

/// The values that an attribute can have, but no more than one above the limit.
fn possible_values(value: AttributeValue) -> Vec<AttributeValue> {
    use AttributeValue::{Conditions, Dict, List, Select, String};
    let join = |left: &AttributeValue, right: &AttributeValue| match (left, right) {
        (List(left), List(right)) => List([&left[..], right].concat()),
        (Dict(left), Dict(right)) => Dict([&left[..], right].concat()),
        (String(left), String(right)) => String([&left[..], right].concat().into()),
        (_, AttributeValue::None) => left.clone(),
        _ => right.clone(),
    };
    match value {
        Conditions(pairs) => pairs.into_iter().map(|(_, branch)| branch).collect(),
        Select(parts) => parts.into_iter().map(possible_values).fold(vec![AttributeValue::None], |sums, branches| {
            let longer = sums.iter().flat_map(|sum| branches.iter().map(|branch| join(sum, branch)));
            longer.take(MAX_COMBINATIONS + 1).collect()
        }),
        plain => vec![plain],
    }
}

/// The names of the files that the target makes. Those that cannot be worked out are reported and left out.
pub(super) fn names<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    class: &RuleClass,
    name: &str,
    function: Option<Value<'a>>,
) -> Result<Vec<Box<str>>> {
    let computed = function.map(|function| computed_templates(cx, builder, class, name, function)).transpose();
    let computed = computed.or_else(|error| builder.report(cx, error, b"").map(|()| None))?.unwrap_or_default();
    let mut names = Vec::new();
    for template in class.output_templates.iter().map(|template| &**template).chain(computed) {
        match fill(cx, template, |attribute| placeholder(builder, class, name, attribute)) {
            Ok(filled) => names.push(filled),
            Err(error) => builder.report(cx, error.context(format_args!("the output {}", quoted(template))), b"")?,
        }
    }
    let encoder = builder.encoder.borrow();
    let mut reader = encoder.reader(0);
    while let Some(key) = reader.key() {
        match class.schema.attributes()[key.position].kind.is_output() {
            true => reader.visit_labels(&mut |label, _| names.push(label.name.into())),
            false => _ = reader.skip(),
        }
    }
    match names.iter().any(|name| &**name == ".") {
        true => Err(Error::new("an output cannot be named \".\"")),
        false => Ok(names),
    }
}

fn computed_templates<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    class: &RuleClass,
    name: &str,
    function: Value<'a>,
) -> Result<Vec<&'a str>> {
    let arguments = arguments_for(builder, class, name, function)?;
    if arguments.iter().any(|argument| matches!(argument, AttributeValue::Select(_))) {
        return Err(Error::new("the function that names the outputs reads an attribute that is a select"));
    }
    let result = call(cx, builder, function, &Vec::from_iter(&arguments))?;
    let templates = result.unpack::<Dict<'a>>(cx).and_then(|it| it.entries().map(|(_, it)| it.unpack(cx)).collect());
    templates.map_err(|error| error.context("the result of the function that names the outputs"))
}

/// Replaces each `%{attribute}` in a template.
fn fill(cx: Context<'_>, template: &str, text_of: impl Fn(&str) -> Result<String>) -> Result<Box<str>> {
    let (mut name, mut rest) = (String::new(), template);
    while let Some((before, (attribute, after))) =
        rest.split_once("%{").and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        name.extend([before, &text_of(attribute)?]);
        cx.charge(1).and_then(|()| cx.check_memory(name.len()))?;
        rest = after;
    }
    name.push_str(rest);
    label::target_name(&name).map(Box::from).map_err(Error::new)
}

fn placeholder(builder: &PackageBuilder, class: &RuleClass, name: &str, attribute: &str) -> Result<String> {
    let folder_end = name.rfind('/').map_or(0, |slash| slash + 1);
    let is_output = class
        .attribute(attribute)
        .is_some_and(|it| it.kind == AttributeType::Output || it.kind == AttributeType::OutputList);
    let text = |value: &AttributeValue| match value {
        AttributeValue::String(text) => Some(text.to_str_lossy().into_owned()),
        AttributeValue::Label(label) if is_output => Some(label.name().to_owned()),
        AttributeValue::Label(label) => Some(without_extension(label).to_owned()),
        _ => None,
    };
    let found = match (attribute, value_of(builder, class, name, attribute)) {
        ("dirname", _) => Some(name[..folder_end].to_owned()),
        ("basename", _) => Some(name[folder_end..].to_owned()),
        (_, Some(AttributeValue::List(items))) => items.first().and_then(text),
        (_, value) => value.as_ref().and_then(text),
    };
    found.ok_or_else(|| Error::new(format!("the placeholder {attribute} is not an attribute with one string or label")))
}

fn without_extension(label: &Label) -> &str {
    label.name().rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(label.name(), |it| it.0)
}

/// Fails if a rule depends on one of its own outputs.
pub(super) fn check_not_inputs(package: &Package, target: &Target, outputs: &[Box<str>]) -> Result<()> {
    let outputs: HashSet<&[u8], foldhash::fast::RandomState> = outputs.iter().map(|it| it.as_bytes()).collect();
    // Few rules name an output anywhere else at all, and that is quicker to see.
    let (mut reader, mut is_named) = (package.reader(target), false);
    while let Some(key) = reader.key() {
        let is_output = target.class.schema.attributes()[key.position].kind.is_output();
        reader.scan(|name| is_named |= !is_output && outputs.contains(name));
    }
    let here = package.build_file.as_ref();
    let is_own_output = |label: LabelRef<'_>| label.is_beside(here) && outputs.contains(label.name.as_bytes());
    package.for_each_default_label(target, |_, label| is_named |= is_own_output(label));
    if !is_named {
        return Ok(());
    }
    let mut both = None;
    package.for_each_dependency(target, |it| both = both.or(is_own_output(it.label).then_some(it.label.name)));
    both.map_or(Ok(()), |name| Err(Error::new(format!("{} is both an input and an output of the rule", quoted(name)))))
}
