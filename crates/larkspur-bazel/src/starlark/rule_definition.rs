//! `rule`, and the other functions that define a rule class.

use std::sync::{Arc, OnceLock};

use larkspur::{Context, Dict, Error, Host, NativeFunction, Result, Value, native};

use super::aspect::{add_subrule_toolchains, check_extension_api, subrule_attributes};
use super::attr::{Named, named, named_for_definition};
use super::builder::PackageBuilder;
use super::definitions::{BuildSetting, Transition, check_execution};
use super::environment::{Environment, RunningFile};
use super::native_rule::NativeRule;
use super::provider::check_providers;
use super::rule::{Rule, Slots};
use super::signature::{Given, checked, is_identifier};
use crate::model::label::quoted;
use crate::model::native::{Base, base_schema};
use crate::model::schema::Schema;
use crate::model::{Attribute, AttributeType, AttributeValue, Label, RuleClass, Version};

const RULE: &str =
    "implementation!: function, *, test: bool, attrs: dict[Attribute], outputs: dict[string]|function|None,
    executable: bool, output_to_genfiles: bool, fragments: list[string], host_fragments: list,
    _skylark_testable: bool, toolchains: list, incompatible_use_toolchain_transition: bool @7-8, doc: string|None,
    provides: list, dependency_resolution_rule: bool @8-9, exec_compatible_with: list[string], analysis_test: bool,
    build_setting: BuildSetting|None, cfg, exec_groups: dict[exec_group]|None, initializer: callable|None,
    parent: rule|None, extendable: bool|Label|string|None, subrules: list[Subrule]";

const MATERIALIZER_RULE: &str =
    "*, implementation!: function, attrs: dict[Attribute], doc: string|None, allow_real_deps: bool";

const ANALYSIS_TEST: &str = "name!: string, implementation!: function, attrs: dict[Attribute], fragments: list[string],
    toolchains: list, attr_values: dict[any]";

/// Bazel's limits on a rule's attributes. It counts some of its own that are in no schema here.
const MAX_ATTRIBUTES: usize = 200 - 6;
const MAX_NAME_BYTES: usize = 128;
/// The attributes that every rule has, besides those in its schema.
const RESERVED: [&str; 4] = ["name", "generator_function", "generator_location", "generator_name"];

pub(super) fn functions(version: Version) -> [NativeFunction; 4] {
    fn rule<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
        RunningFile::of(cx)?;
        if let Some(name) =
            ["extendable", "initializer", "parent", "subrules"].into_iter().find(|name| given.is_true(name))
        {
            check_extension_api(cx).map_err(|error| given.blame(name, error))?;
        }
        let is_test = given.is_true("test") || given.is_true("analysis_test");
        cx.alloc(define(cx, given, is_test, named_for_definition(cx, given)?)?)
    }
    // A rule of Bazel's own that cannot be called by name. It has the common attributes, those in `labels`, and a list
    // of the files that it makes, whose name is `outputs`.
    let internal_rule = native!(fn internal_rule(cx, name: &str, labels: Vec<&str>, outputs: &str) {
        let mut schema = base_schema(Base::Plain, version).clone();
        labels.into_iter().for_each(|name| schema.declare(Arc::new(Attribute::new(name, AttributeType::Label))));
        schema.declare(Arc::new(Attribute::new(outputs, AttributeType::OutputList)));
        let (class, profiled) = (Arc::new(RuleClass::new(schema)), OnceLock::new());
        let rule = Rule { class, built_in_count: 0, is_extendable: false, initializes: false, profiled };
        rule.export(name, None)?;
        Host::new(cx, rule, &[Value::NONE; 5])
    });
    [
        checked("rule", RULE, version, rule),
        checked("materializer_rule", MATERIALIZER_RULE, version, rule),
        checked("analysis_test", ANALYSIS_TEST, version, analysis_test),
        internal_rule,
    ]
}

/// Defines a test rule, and calls it once.
fn analysis_test<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    PackageBuilder::of(cx)?;
    let name = given.text("name")?;
    let values = given.get("attr_values").and_then(Value::as_dict);
    if !is_identifier(name) {
        return Err(given.refuse("name", format!("{} is not an identifier", quoted(name))));
    } else if values.is_some_and(|values| values.get_str("name").is_some()) {
        return Err(given.refuse("attr_values", "it cannot set the name"));
    }
    let rule = define(cx, given, true, named(cx, given)?)?;
    let file = Environment::of(cx)?.calling_file(cx)?;
    Value::from(rule).unpack::<&Rule>(cx)?.export(&format!("{name}_test"), Some(&file))?;
    let keywords = values.into_iter().flat_map(Dict::entries).chain([(cx.alloc("name")?, given.value("name"))]);
    cx.call_with(rule.into(), &[], Dict::collect(cx, keywords)?)
}

fn define<'a>(cx: Context<'a>, given: &Given<'a>, is_test: bool, declared: Vec<Named<'a>>) -> Result<Host<'a>> {
    check_providers(cx, given, "provides")?;
    let mut toolchain_types = check_execution(cx, given)?;
    add_subrule_toolchains(cx, given, &mut toolchain_types)?;
    let parent = parent_of(given)?;
    let (is_test, is_executable) = match parent {
        Some(class) => (class.is_test, class.is_executable),
        None => (is_test, is_test || given.is_true("executable")),
    };
    let base = if is_test {
        Base::Test
    } else if is_executable {
        Base::Executable
    } else {
        Base::Plain
    };
    let base = base_schema(base, Environment::of(cx)?.version());
    let mut schema = parent.map_or(base, |parent| &parent.schema).clone();
    let inherited =
        given.get("parent").filter(|it| it.downcast::<Rule>().is_some()).and_then(Value::as_host).map(Slots::of);
    let defaults = inherited.as_ref().and_then(|parent| parent.defaults.as_dict()).into_iter().flat_map(Dict::entries);
    let defaults = Dict::collect(cx, defaults)?;
    for it in &declared {
        add_attribute(&mut schema, base, &it.attribute).map_err(|error| given.blame("attrs", error))?;
        if !it.function.is_none() {
            defaults.insert(cx, cx.alloc(&*it.attribute.name)?, it.function)?;
        }
    }
    for parameter in declared.iter().flat_map(|it| &it.declaration.aspect_parameters) {
        match_aspect_parameter(&mut schema, parameter).map_err(|error| given.blame("attrs", error))?;
    }
    add_implied_attributes(cx, given, &declared, &mut schema)?;

    let outputs = given.value("outputs");
    let templates =
        outputs.as_dict().into_iter().flat_map(Dict::entries).map(|(_, it)| it.unpack::<&str>(cx).map(Box::from));
    let mut output_templates = templates.collect::<Result<Vec<_>>>()?;
    if let Some(class) = parent {
        toolchain_types.extend_from_slice(&class.toolchain_types);
        output_templates.extend_from_slice(&class.output_templates);
    }
    let built_in_count = schema.attributes().iter().take_while(|it| base.find(&it.name).is_some()).count();
    let rule = Rule {
        class: Arc::new(RuleClass {
            is_test,
            is_executable,
            // Only `testing.analysis_test` takes a name.
            is_analysis_test: given.is_true("analysis_test") || given.has("name"),
            output_templates,
            toolchain_types,
            ..RuleClass::new(schema)
        }),
        built_in_count,
        is_extendable: given
            .get("extendable")
            .map_or(!given.is_true("analysis_test") && !given.is_true("build_setting"), Value::truth),
        initializes: given.get("initializer").is_some()
            || given.value("parent").downcast::<Rule>().is_some_and(|parent| parent.initializes),
        profiled: OnceLock::new(),
    };
    let slots = Slots {
        initializer: given.value("initializer"),
        parent: if inherited.is_some() { given.value("parent") } else { Value::NONE },
        defaults: if defaults.is_empty() { Value::NONE } else { defaults.into() },
        outputs: if outputs.type_name() == "function" {
            outputs
        } else {
            inherited.map_or(Value::NONE, |it| it.outputs)
        },
        implementation: given.value("implementation"),
    };
    slots.into_host(cx, rule)
}

/// The rule that is being extended.
fn parent_of<'a>(given: &Given<'a>) -> Result<Option<&'a RuleClass>> {
    let Some(parent) = given.get("parent") else { return Ok(None) };
    let starlark = parent.downcast::<Rule>().filter(|parent| parent.is_extendable && parent.profiled.get().is_some());
    // Bazel's own C++ rules are written in Starlark.
    let native = parent.downcast::<NativeRule>().map(NativeRule::class).filter(|class| class.name().starts_with("cc_"));
    let parent = starlark.map(|rule| &*rule.class).or(native.map(|class| &**class));
    let parent = parent
        .ok_or_else(|| given.refuse("parent", "want an extendable Starlark rule that is assigned to a global"))?;
    let is_set = |name: &&str| {
        if matches!(*name, "executable" | "outputs" | "test") { given.get(name).is_some() } else { given.is_true(name) }
    };
    let inherited =
        ["executable", "test", "outputs", "output_to_genfiles", "host_fragments", "analysis_test", "build_setting"];
    match inherited.into_iter().find(is_set) {
        Some(name) => Err(given.refuse(name, "a rule that extends another cannot set it")),
        None => Ok(Some(parent)),
    }
}

/// Adds a declared attribute to what a rule has from Bazel, which is `base`, and from its parent.
fn add_attribute(schema: &mut Schema, base: &Schema, attribute: &Arc<Attribute>) -> Result<()> {
    let name = &*attribute.name;
    let refuse = |reason: &str| Err(Error::new(format!("attribute {}: {reason}", quoted(name).trim_matches('"'))));
    match schema.find(name) {
        _ if RESERVED.contains(&name) || base.find(name).is_some() => {
            return refuse("it is built in, and cannot be declared");
        }
        _ if name.len() > MAX_NAME_BYTES => return refuse("the name is longer than 128 bytes"),
        None if schema.attributes().len() >= MAX_ATTRIBUTES => return refuse("a rule may have at most 200 attributes"),
        None => schema.declare(attribute.clone()),
        Some(old)
            if !old.is_public()
                || old.kind != attribute.kind
                || !matches!(old.kind, AttributeType::Label | AttributeType::LabelList) =>
        {
            return refuse(
                "only the parent's public labels and lists of labels can be declared again, with their types",
            );
        }
        Some(_) if attribute.mandatory => {
            return refuse("declaring it again can change only its default and its aspects");
        }
        Some(old) => {
            let mut merged = (**old).clone();
            merged.aspect_labels.extend_from_slice(&attribute.aspect_labels);
            if attribute.default != attribute.kind.zero() {
                merged.default = attribute.default.clone();
            }
            schema.declare(Arc::new(merged));
        }
    }
    Ok(())
}

/// An aspect takes each of its parameters from the rule's attribute of that name, and narrows that one's values.
fn match_aspect_parameter(schema: &mut Schema, parameter: &Attribute) -> Result<()> {
    let refuse = |reason: String| Err(Error::new(format!("an aspect has the parameter {}, {reason}", parameter.name)));
    if parameter.kind != AttributeType::Bool && parameter.allowed_values.is_empty() {
        return refuse("which must have `values` if a rule is to use the aspect".to_owned());
    }
    let has_default = parameter.default != parameter.kind.zero();
    match schema.find(&parameter.name).filter(|own| own.kind == parameter.kind) {
        None if parameter.mandatory || !has_default => {
            refuse(format!("so the rule needs such an attribute of type {}", parameter.kind.name()))
        }
        None => Ok(()),
        Some(own) => {
            let mut narrowed = Attribute { configurable: own.configurable && has_default, ..(**own).clone() };
            if !parameter.allowed_values.is_empty() {
                let is_allowed =
                    |value: &&AttributeValue| own.allowed_values.is_empty() || own.allowed_values.contains(value);
                narrowed.allowed_values = parameter.allowed_values.iter().filter(is_allowed).cloned().collect();
                narrowed.mandatory |= !parameter.allowed_values.contains(&own.default);
            }
            schema.declare(Arc::new(narrowed));
            Ok(())
        }
    }
}

/// Adds the attributes that come with a build setting, subrules or a transition.
fn add_implied_attributes<'a>(
    cx: Context<'a>,
    given: &Given<'a>,
    declared: &[Named<'a>],
    schema: &mut Schema,
) -> Result<()> {
    let fixed =
        |name, kind, mandatory| Arc::new(Attribute { mandatory, configurable: false, ..Attribute::new(name, kind) });
    let cfg = given.value("cfg");
    if !cfg.is_none() && cfg.type_name() != "transition" && !cfg.type_name().starts_with("config.") {
        return Err(given.blame("cfg", Error::wrong_type(cfg, "a transition")));
    }
    if let Some(&BuildSetting(kind)) = given.value("build_setting").downcast() {
        if !cfg.is_none() {
            return Err(given.refuse("cfg", "a build setting cannot have a transition"));
        }
        if let Some(name) = ["build_setting_default", "help"].into_iter().find(|name| schema.find(name).is_some()) {
            return Err(given.refuse("attrs", format!("attribute {name}: it is built into a build setting")));
        }
        schema.declare(fixed("build_setting_default", kind, true));
        schema.declare(fixed("help", AttributeType::String, false));
    }
    for (index, attribute) in subrule_attributes(cx, given)?.into_iter().enumerate() {
        let name = format!("$subrule{}{}", schema.attributes().len() + index, attribute.name).into();
        schema.declare(Arc::new(Attribute { name, ..(*attribute).clone() }));
    }
    let is_for_tests = |it: &Named<'_>| it.declaration.transition == Some(Transition::ForAnalysisTest);
    if declared.iter().any(is_for_tests) && !given.is_true("analysis_test") && !given.has("name") {
        return Err(given.refuse("attrs", "only an analysis test can use an analysis_test_transition"));
    }
    let is_general = |it: &Named<'_>| it.declaration.transition == Some(Transition::General);
    add_allowlist(given, cfg.downcast::<Transition>().is_some() || declared.iter().any(is_general), schema)
}

/// A rule with a transition depends on the list of those who may have one.
fn add_allowlist(given: &Given<'_>, has_transition: bool, schema: &mut Schema) -> Result<()> {
    const NAME: &str = "_allowlist_function_transition";
    let list =
        Label::new("bazel_tools", "tools/allowlists/function_transition_allowlist", "function_transition_allowlist");
    match schema.find(NAME).map(|attribute| attribute.default.labels()) {
        None if has_transition => {
            let default = AttributeValue::Label(list);
            schema.declare(Arc::new(Attribute { default, ..Attribute::new(NAME, AttributeType::Label) }));
            Ok(())
        }
        Some(_) if !has_transition && given.get("parent").is_none() => {
            Err(given.refuse("attrs", format!("attribute {NAME}: the rule has no transition")))
        }
        Some(labels) if !labels.iter().any(|label| label.path() == list.path()) => {
            Err(given.refuse("attrs", format!("attribute {NAME}: its default must be {list}")))
        }
        _ => Ok(()),
    }
}
