//! Symbolic macros.
//!
//! As in Bazel, each call runs on a Starlark thread of its own, with frozen copies of its arguments. A function that led
//! to the macro can therefore be called inside it without that counting as recursion.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use larkspur::hooks::{Activity, Site};
use larkspur::{Args, Context, Dict, Error, Frozen, Host, HostType, NativeFunction, Result, Value};

use super::attr::named;
use super::builder::{MacroCall, PackageBuilder, frames};
use super::call_text::at_argument;
use super::declare::{no_such_attribute, target_name};
use super::decode::{View, attach};
use super::environment::{Environment, RunningFile};
use super::native_rule::NativeRule;
use super::rule::Rule;
use super::signature::{Given, checked};
use crate::cost;
use crate::model::label::quoted;
use crate::model::native::{Base, base_schema};
use crate::model::schema::Schema;
use crate::model::target::{Origin, SymbolicCall};
use crate::model::visibility::also_visible_to;
use crate::model::{Attribute, AttributeType, AttributeValue, DefaultSource, Label, Version};

const MACRO: &str = "*, implementation!: function, attrs: dict[Attribute/None], inherit_attrs, finalizer: bool,
    doc: string|None";

/// The result of `macro`. The slot has its implementation.
struct Macro {
    /// The attributes, other than `name`. The first is `visibility`.
    schema: Schema,
    is_finalizer: bool,
    /// It is set once the macro has been assigned to a global.
    named: OnceLock<Name>,
}

struct Name {
    name: String,
    file: Arc<Label>,
    frame: Activity,
}

pub(super) fn function(version: Version) -> NativeFunction {
    checked("macro", MACRO, version, define)
}

fn define<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    RunningFile::of(cx)?;
    let visibility = Attribute { configurable: false, ..Attribute::new("visibility", AttributeType::NodepLabelList) };
    let mut schema = Schema::from_iter([Arc::new(visibility)]);
    let attrs = given.get("attrs").and_then(Value::as_dict);
    let is_declared = |name: &str| attrs.is_some_and(|attrs| attrs.get_str(name).is_some());
    if let Some(name) = ["name", "visibility"].into_iter().find(|name| is_declared(name)) {
        return Err(given.refuse("attrs", format!("attribute {name}: it is built in, and cannot be declared")));
    }
    for it in named(cx, given)? {
        if it.attribute.default_source != DefaultSource::Declaration {
            return Err(
                given.refuse("attrs", format!("attribute {}: a macro cannot compute a default", it.attribute.name))
            );
        }
        schema.declare(it.attribute);
    }
    let inherited = inherited(cx, given.value("inherit_attrs")).map_err(|error| given.blame("inherit_attrs", error))?;
    for attribute in inherited.into_iter().flat_map(Schema::attributes) {
        let is_hidden = &*attribute.name == "aspect_hints" && Environment::of(cx)?.version() == Version::Eight;
        if attribute.is_public() && &*attribute.name != "visibility" && !is_hidden && !is_declared(&attribute.name) {
            let default = if attribute.mandatory { attribute.default.clone() } else { AttributeValue::None };
            schema.declare(Arc::new(Attribute { default, ..(**attribute).clone() }));
        }
    }
    let implementation = given.value("implementation");
    let takes_any = implementation.parameter_names().is_some_and(|names| names.iter().any(|it| it.starts_with("**")));
    if inherited.is_some() && !takes_any {
        return Err(given.refuse("inherit_attrs", "the implementation must then take `**kwargs`"));
    }
    let definition = Macro { schema, is_finalizer: given.is_true("finalizer"), named: OnceLock::new() };
    cx.alloc(Host::new(cx, definition, &[implementation])?)
}

/// The attributes of what `inherit_attrs` names.
fn inherited<'a>(cx: Context<'a>, source: Value<'a>) -> Result<Option<&'a Schema>> {
    Ok(Some(if source.is_none() {
        return Ok(None);
    } else if let Some(rule) = source.downcast::<Rule>().filter(|rule| rule.profiled.get().is_some()) {
        &rule.class.schema
    } else if let Some(rule) = source.downcast::<NativeRule>() {
        &rule.class().schema
    } else if let Some(other) = source.downcast::<Macro>().filter(|other| other.named.get().is_some()) {
        &other.schema
    } else if source.as_string().is_some_and(|text| text.as_bytes() == b"common") {
        base_schema(Base::Plain, Environment::of(cx)?.version())
    } else {
        return Err(Error::wrong_type(source, "\"common\", or a rule or macro that is assigned to a global"));
    }))
}

impl Macro {
    /// What the implementation is called with, besides the name.
    fn arguments<'a>(
        &self,
        cx: Context<'a>,
        builder: &PackageBuilder,
        args: Args<'a>,
    ) -> Result<Vec<(Box<str>, AttributeValue)>> {
        let attributes = self.schema.attributes();
        let mut values = vec![None; attributes.len()];
        for (keyword, value) in args.keywords().filter(|(keyword, _)| keyword.as_bytes() != b"name") {
            let blame = |error| at_argument(cx, error, keyword.as_bytes());
            let position = self.schema.position_for_call(keyword.as_bytes());
            let position = position.ok_or_else(|| blame(no_such_attribute(&self.schema, keyword)))?;
            let value = match builder.environment.version() {
                Version::Nine => builder.encoder.borrow().simplified(cx, &attributes[position], value)?,
                _ => value,
            };
            if !value.is_none() {
                let checked = checked_value(cx, builder, &attributes[position], value);
                values[position] =
                    Some(checked.map_err(|error| blame(error.context(format_args!("attribute {keyword}"))))?);
            }
        }
        values[0] = Some(visibility(builder, values[0].take()));
        let argument = |(attribute, value): (&Arc<Attribute>, Option<AttributeValue>)| {
            if attribute.mandatory && value.is_none() && attribute.kind != AttributeType::OutputList {
                return Err(Error::new(format!("missing mandatory attribute {}", attribute.name)));
            }
            // A configurable attribute always arrives as a `select`, so that the macro cannot count on a plain value.
            let value = match value.unwrap_or_else(|| attribute.default.clone()) {
                value @ (AttributeValue::Select(_) | AttributeValue::None) => value,
                value if attribute.configurable => {
                    let default = AttributeValue::String("//conditions:default".into());
                    AttributeValue::Select(vec![AttributeValue::Conditions(vec![(default, value)])])
                }
                value => value,
            };
            Ok((attribute.name.clone(), value))
        };
        attributes.iter().zip(values).map(argument).collect()
    }

    /// The [`SymbolicCall::inputs`] among its `arguments`.
    fn inputs(&self, arguments: &[(Box<str>, AttributeValue)]) -> Vec<Label> {
        let all = self.schema.attributes().iter().zip(arguments);
        let given = all.filter(|(attribute, _)| attribute.is_public() && attribute.kind.is_dependency());
        let mut labels = Vec::from_iter(given.flat_map(|(_, (_, value))| value.labels()));
        labels.sort_unstable();
        labels
    }
}

fn checked_value<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    attribute: &Attribute,
    value: Value<'a>,
) -> Result<AttributeValue> {
    let encoder = &mut *builder.encoder.borrow_mut();
    encoder.out.bytes.clear();
    let written = encoder.attribute(cx, attribute, value);
    encoder.nested_names.clear();
    // Bazel leaves repeated labels and lists of allowed values to the rules that the macro calls.
    encoder.flaw = None;
    written.and_then(|()| encoder.take_value(cx))
}

/// The visibility that a macro receives: what it was given, and the package of the code that called it.
fn visibility(builder: &PackageBuilder, given: Option<AttributeValue>) -> AttributeValue {
    let macros = builder.macros.borrow();
    let labels = match given {
        Some(given) => given.labels(),
        None if macros.is_empty() => builder.members.borrow().package.defaults.visibility.clone(),
        None => Vec::new(),
    };
    let mut labels = also_visible_to(labels, macros.last().map_or(&builder.build_file, |call| &call.file));
    if builder.environment.version() >= Version::Nine {
        labels.sort_unstable();
        labels.dedup();
    }
    AttributeValue::of_labels(&labels)
}

/// Takes `name` for a call of a macro. One macro that another calls may share that one's name.
fn claim_name(builder: &PackageBuilder, name: &str) -> Result<()> {
    let outer = builder.own_macro();
    let members = &mut *builder.members.borrow_mut();
    members.check_free(name, outer.as_ref().map(|outer| &*outer.name))?;
    if let Some(outer) = builder.macros.borrow().last() {
        let rest = name.strip_prefix(&*outer.name);
        if !rest.is_some_and(|rest| rest.is_empty() || (rest.len() > 1 && rest.starts_with(['_', '-', '.']))) {
            let error = Error::new(format!("the macro {} cannot call one named {}", quoted(&outer.name), quoted(name)));
            return Err(
                error.with_help("the name must be the outer macro's, or that followed by `_`, `-` or `.` and more")
            );
        }
        outer.has_passed_on_name.update(|has| has || rest == Some(""));
    }
    members.package.macro_names.insert(name.into());
    Ok(())
}

impl HostType for Macro {
    fn type_name(&self) -> &str {
        "macro"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(self.named.get().map_or_else(|| "<macro>".to_owned(), |it| format!("<macro {}>", it.name)))
    }

    fn heap_size(&self) -> usize {
        self.schema.attributes().iter().map(|attribute| attribute.size()).sum()
    }

    fn assigned<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        if let Ok(file) = RunningFile::of(cx) {
            let file = Arc::new(file.label.clone());
            self.named.get_or_init(|| Name { name: name.to_owned(), file, frame: Activity::new(name) });
        }
        Ok(())
    }

    fn frame(&self) -> Option<&Activity> {
        self.named.get().map(|named| &named.frame)
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let builder = PackageBuilder::of(cx)?;
        let (Some(named), Some(implementation)) = (self.named.get(), Frozen::of(this.slot(0))) else {
            return Err(Error::new("a macro must be assigned to a global of a .bzl file before it is called"));
        };
        let in_finalizer = builder.macros.borrow().last().map(|call| call.is_finalizer);
        if !args.positional().is_empty() {
            return Err(Error::new("a symbolic macro takes no positional arguments, only keyword arguments"));
        } else if builder.macros.borrow().iter().any(|call| call.identity == this.identity_hash()) {
            return Err(Error::new("a symbolic macro cannot be called inside itself"));
        } else if self.is_finalizer && in_finalizer == Some(false) {
            return Err(Error::new("a finalizer cannot be called in a symbolic macro that is not one"));
        }
        let name = target_name(cx, args.keywords().find(|(keyword, _)| keyword.as_bytes() == b"name").map(|it| it.1))?;
        cost::count(|weights| weights.symbolic_macro, 1);
        let arguments = self.arguments(cx, builder, args)?;
        claim_name(builder, name).map_err(|error| at_argument(cx, error, b"name"))?;
        let waits = self.is_finalizer && in_finalizer.is_none();
        let waiting_bytes =
            arguments.iter().filter(|_| waits).map(|(_, it)| size_of::<AttributeValue>() + it.heap_size());
        let inputs = self.inputs(&arguments);
        let input_bytes = inputs.iter().map(|label| size_of::<Label>() + label.text_len());
        let fixed_bytes = size_of::<Origin>() + size_of::<SymbolicCall>() + 2 * name.len();
        builder.keep(fixed_bytes + waiting_bytes.chain(input_bytes).sum::<usize>())?;
        let origin = (*builder.origin(cx, Some(&named.name))?).clone();
        let (file, outer) = (named.file.clone(), origin.symbolic_call.clone());
        let kept = Arc::new(SymbolicCall { file, is_finalizer: self.is_finalizer, inputs, outer });
        if kept.outer.is_none() {
            builder.members.borrow_mut().package.outermost_macros.push(kept.clone());
        }
        let call = Rc::new(MacroCall {
            name: name.into(),
            origin: Arc::new(Origin { symbolic_call: Some(kept), ..origin }),
            is_finalizer: self.is_finalizer,
            identity: this.identity_hash(),
            file: named.file.clone(),
            implementation,
            arguments,
            callers: frames(cx),
            has_passed_on_name: Cell::new(false),
        });
        if waits {
            builder.finalizers.borrow_mut().push(call);
        } else {
            match cx.nested(|| run(builder, &call)) {
                // In Bazel 8, an error ends only the macro.
                Err(error) if !error.kind().is_limit() && builder.environment.version() == Version::Eight => {
                    builder.report_traced(
                        error.called_from(call.callers.iter().cloned().chain(builder.macro_callers())),
                    )?;
                }
                result => result?,
            }
        }
        Ok(Value::NONE)
    }
}

fn run(builder: &Rc<PackageBuilder>, call: &Rc<MacroCall>) -> Result<()> {
    let mut thread = builder.environment.thread(&builder.budget);
    let view = if builder.environment.version() < Version::Nine { View::Given } else { View::Argument };
    let keywords = thread.set_state(builder.clone()).freeze(|cx| {
        let keywords = Dict::collect(cx, [("name", &*call.name)])?;
        for (name, value) in &call.arguments {
            keywords.insert(cx, cx.alloc(&**name)?, attach(cx, value, view)?)?;
        }
        Ok(keywords.into())
    })?;
    builder.macros.borrow_mut().push(call.clone());
    let result = thread.scope(|cx| {
        let result = cx.call_with(call.implementation.get(cx), &[], keywords.get(cx).unpack(cx)?)?;
        result.unpack(cx).map_err(|error| error.context("the result of a macro's implementation"))
    });
    builder.macros.borrow_mut().pop();
    result
}

/// Runs `body` with frames for `callers`, which are innermost first, so that profiles show it below them.
fn below(callers: &[Site], body: &dyn Fn() -> Result<()>) -> Result<()> {
    match callers.split_last() {
        Some((outermost, inner)) => larkspur_syntax::with_stack(|| Activity::at(outermost).run(|| below(inner, body))),
        None => body(),
    }
}

/// Runs the finalizers that a BUILD file called, now that it has ended with `outcome`. Each runs below the frames of its
/// call. Bazel 9 runs none if the package has an error.
pub(crate) fn run_finalizers(builder: &Rc<PackageBuilder>, outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| builder.report_traced(error))?;
    builder.targets_before_finalizers.set(Some(builder.members.borrow().package.targets.len()));
    for call in builder.finalizers.take() {
        if builder.environment.version() >= Version::Nine && !builder.members.borrow().package.errors.is_empty() {
            break;
        }
        below(&call.callers, &|| run(builder, &call))
            .or_else(|error| builder.report_traced(error.called_from(call.callers.iter().cloned())))?;
    }
    Ok(())
}
