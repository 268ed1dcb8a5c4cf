//! Turns the arguments of a rule into a target, with the checks that Bazel makes.
//!
//! A fault in an attribute is reported, and the target is declared without that attribute. A fault in a name ends the
//! BUILD file.

use std::sync::Arc;

use bstr::ByteSlice;
use larkspur::{Context, Dict, Error, Result, Str, Value};
use smallvec::SmallVec;

use super::builder::PackageBuilder;
use super::call_text::at_argument;
use super::encode::Encoder;
use super::outputs;
use crate::cost;
use crate::model::AttributeType::{NodepLabel, NodepLabelList, Output, OutputList};
use crate::model::label::{self, quoted};
use crate::model::record::Key;
use crate::model::schema::Schema;
use crate::model::target::Origin;
use crate::model::{Attribute, DefaultSource, File, FileKind, RuleClass, Target};

/// What the Starlark functions that a rule class was defined with add to each target.
#[derive(Clone, Copy, Default)]
pub(super) struct Callbacks<'a> {
    /// The functions that compute defaults, by the name of the attribute.
    pub defaults: Option<Dict<'a>>,
    /// The function that gives templates for the names of outputs.
    pub outputs: Option<Value<'a>>,
    /// The private attributes that initializers set.
    pub private: Option<Dict<'a>>,
    /// For one of Bazel's own rules that has an initializer, the attributes that this does not get. A value of the wrong
    /// type for any other ends the BUILD file.
    pub uninitialized: Option<&'static Schema>,
}

/// What each name takes in the package's index.
const INDEX_BYTES: usize = 24;

/// The `name` argument of a rule or symbolic macro, checked.
pub(super) fn target_name<'a>(cx: Context<'a>, name: Option<Value<'a>>) -> Result<&'a str> {
    let name = name.ok_or_else(|| Error::new("missing argument name"))?;
    let name = match name.as_string() {
        Some(text) => text.to_str().map_or_else(|| cx.alloc(&*text.as_bytes().to_str_lossy())?.unpack(cx), Ok),
        None => Err(Error::wrong_type(name, "string").context("parameter name")),
    };
    let name = name.and_then(|name| label::target_name(name).map_err(Error::new));
    name.map_err(|error| at_argument(cx, error, b"name"))
}

/// The error of a keyword that sets no attribute.
#[cold]
pub(super) fn no_such_attribute(schema: &Schema, keyword: Str<'_>) -> Error {
    let keyword = keyword.to_string();
    let error = Error::new(format!("there is no attribute {}", quoted(&keyword).trim_matches('"')));
    match schema.find(&keyword) {
        Some(_) => error.with_help("an attribute whose name starts with `_` is private to its rule"),
        None => error.with_suggestion(&keyword, schema.public_names()),
    }
}

/// Adds a target, from the keyword arguments of a rule. `None` leaves an attribute unset.
pub(super) fn declare<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    class: &Arc<RuleClass>,
    mut origin: Arc<Origin>,
    keywords: impl Iterator<Item = (Str<'a>, Value<'a>)> + Clone,
    callbacks: Callbacks<'a>,
) -> Result<()> {
    let name = target_name(cx, keywords.clone().find(|(keyword, _)| keyword.as_bytes() == b"name").map(|it| it.1))?;
    cost::count(|weights| weights.rule, 1);
    let attributes = class.schema.attributes();
    let mut given = SmallVec::<[usize; 16]>::new();
    let mut sets_outputs = false;
    let mut encoder = builder.encoder.borrow_mut();
    encoder.out.bytes.clear();
    for (keyword, value) in keywords {
        let Some(position) = class.schema.position_for_call(keyword.as_bytes()) else {
            if keyword.as_bytes() != b"name" {
                other_keyword(cx, builder, class, &mut origin, keyword, value)?;
            }
            continue;
        };
        let attribute = &*attributes[position];
        let value = encoder.simplified(cx, attribute, value)?;
        if !value.is_none() {
            if !class.needed.is_empty() {
                given.push(position);
            }
            sets_outputs |= attribute.kind.is_output();
            let entry = Entry { key: Key { position, is_explicit: true }, attribute, value };
            entry.record(cx, builder, &mut encoder, callbacks.uninitialized)?;
        }
    }
    drop(encoder);
    let record = |position: usize, is_explicit, value| {
        let entry = Entry { key: Key { position, is_explicit }, attribute: &attributes[position], value };
        entry.record_rare(cx, builder)
    };
    for (name, value) in callbacks.private.into_iter().flat_map(Dict::entries).filter(|(_, value)| !value.is_none()) {
        if let Some(position) = name.as_string().and_then(|name| class.schema.position(name.as_bytes())) {
            given.push(position);
            record(position, true, value)?;
        }
    }
    for &position in class.needed.iter().filter(|position| !given.contains(position)) {
        let attribute = &attributes[position];
        if attribute.mandatory {
            builder.report(cx, Error::new(format!("missing mandatory attribute {}", attribute.name)), b"")?;
        } else if let Some(label) = attribute.repeated_default_label() {
            let error = Error::new(format!("attribute {}: its default repeats the label {label}", attribute.name));
            builder.report(cx, error, b"")?;
        } else if attribute.default_source == DefaultSource::Function
            && let Some(function) = callbacks.defaults.and_then(|defaults| defaults.get_str(&attribute.name))
        {
            let value = outputs::computed_default(cx, builder, class, name, function)?;
            if !value.is_none() {
                record(position, false, value)?;
            }
        }
    }
    let has_outputs = sets_outputs || !class.output_templates.is_empty() || callbacks.outputs.is_some();
    let outputs = if has_outputs { outputs::names(cx, builder, class, name, callbacks.outputs)? } else { Vec::new() };
    let record = builder.encoder.borrow().out.bytes[..].into();
    add(cx, builder, Target { name: name.into(), class: class.clone(), origin, record }, outputs)
}

/// One attribute of a target, with its value.
#[derive(Clone, Copy)]
struct Entry<'s, 'a> {
    key: Key,
    attribute: &'s Attribute,
    value: Value<'a>,
}

impl<'a> Entry<'_, 'a> {
    /// Appends it to the record that the builder's encoder is making.
    #[inline(always)]
    fn record(
        self,
        cx: Context<'a>,
        builder: &PackageBuilder,
        encoder: &mut Encoder,
        uninitialized: Option<&Schema>,
    ) -> Result<()> {
        let start = encoder.out.bytes.len();
        encoder.out.key(self.key);
        if let Err(error) = encoder.attribute(cx, self.attribute, self.value) {
            encoder.out.bytes.truncate(start);
            return self.refuse(cx, builder, encoder, uninitialized, error);
        }
        if encoder.flaw.is_some() || !encoder.nested_names.is_empty() {
            self.follow_up(cx, builder, encoder)
        } else {
            Ok(())
        }
    }

    /// Appends it to the record, for callers that are not worth a copy of that code.
    #[inline(never)]
    fn record_rare(self, cx: Context<'a>, builder: &PackageBuilder) -> Result<()> {
        self.record(cx, builder, &mut builder.encoder.borrow_mut(), None)
    }

    /// Reports why it could not be recorded.
    #[cold]
    fn refuse(
        self,
        cx: Context<'a>,
        builder: &PackageBuilder,
        encoder: &mut Encoder,
        uninitialized: Option<&Schema>,
        error: Error,
    ) -> Result<()> {
        if uninitialized.is_some_and(|schema| schema.find(&self.attribute.name).is_none()) {
            let record = std::mem::take(&mut encoder.out.bytes);
            encoder.check_type(cx, self.attribute, self.value)?;
            encoder.out.bytes = record;
        }
        encoder.nested_names.clear();
        encoder.flaw = Some(error);
        self.follow_up(cx, builder, encoder)
    }

    /// Reports its flaw, and the names in it that lead into a subpackage.
    fn follow_up(self, cx: Context<'a>, builder: &PackageBuilder, encoder: &mut Encoder) -> Result<()> {
        let attribute = self.attribute;
        if let Some(error) = encoder.flaw.take() {
            builder.report(
                cx,
                error.context(format_args!("attribute {}", attribute.name)),
                attribute.name.as_bytes(),
            )?;
        }
        // Only the BUILD file's own rules make targets of the source files that they name.
        // In an attribute of another type, a label is the key of a `select`.
        let is_other_label = matches!(attribute.kind, NodepLabel | NodepLabelList | Output | OutputList);
        let makes_files = !is_other_label && builder.macros.borrow().is_empty();
        for range in encoder.nested_names.drain(..).filter(|_| makes_files) {
            builder.check_boundary(cx, &encoder.out.bytes[range].to_str_lossy(), attribute.name.as_bytes())?;
        }
        Ok(())
    }
}

/// Handles a keyword that is not in the schema.
#[cold]
fn other_keyword<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    class: &RuleClass,
    origin: &mut Arc<Origin>,
    keyword: Str<'a>,
    value: Value<'a>,
) -> Result<()> {
    let error = match keyword.as_bytes() {
        // A macro that copies the result of `existing_rule` sets these.
        b"generator_function" | b"generator_location" | b"generator_name" => match value.unpack::<Option<&str>>(cx) {
            Ok(Some(text)) if !text.is_empty() && keyword.as_bytes() != b"generator_location" => {
                let Origin { given_name, macro_name, .. } = Arc::make_mut(origin);
                *(if keyword.as_bytes() == b"generator_name" { given_name } else { macro_name }) = Some(text.into());
                return builder.keep(size_of::<Origin>() + text.len());
            }
            Ok(_) => return Ok(()),
            Err(error) => error.context(format_args!("attribute {keyword}")),
        },
        _ if value.is_none() && !builder.environment.settings().refuse_unknown_none => return Ok(()),
        _ => no_such_attribute(&class.schema, keyword),
    };
    let is_only_a_name =
        class.file().is_none() && class.name().starts_with("java_") && class.attribute("data").is_none();
    let help =
        || format!("this Bazel keeps only the name: add `load(\"@rules_java//java:defs.bzl\", {:?})`", class.name());
    builder.report(
        cx,
        if is_only_a_name && error.help().is_none() { error.with_help(help()) } else { error },
        keyword.as_bytes(),
    )
}

fn add(cx: Context<'_>, builder: &PackageBuilder, target: Target, outputs: Vec<Box<str>>) -> Result<()> {
    let file_bytes = |name: &str| size_of::<File>() + INDEX_BYTES + 2 * name.len() + target.name.len();
    builder.keep(target.retained_bytes() + INDEX_BYTES + outputs.iter().map(|it| file_bytes(it)).sum::<usize>())?;
    builder.check_boundary(cx, &target.name, b"name")?;
    outputs.iter().try_for_each(|output| builder.check_boundary(cx, output, b""))?;
    let own_macro = builder.own_macro();
    let (members, own_macro) = (&mut *builder.members.borrow_mut(), own_macro.as_ref().map(|call| &*call.name));
    members.check_free(&target.name, own_macro).map_err(|error| at_argument(cx, error, b"name"))?;
    if !outputs.is_empty() {
        cx.charge(outputs.iter().map(|output| output.len() * output.matches('/').count() / 64).sum())?;
        members.check_outputs(&outputs, own_macro)?;
        outputs::check_not_inputs(&members.package, &target, &outputs)?;
    }
    // An output may have the name of its own rule, and is then hidden by that.
    for name in outputs.into_iter().filter(|output| *output != target.name) {
        members.add_file(File::new(name, FileKind::Output(target.name.clone())));
    }
    members.add_rule(target);
    Ok(())
}
