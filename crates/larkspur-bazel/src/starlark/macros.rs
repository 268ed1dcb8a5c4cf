//! Symbolic macros.
//!
//! As in Bazel, each call runs on a Starlark thread of its own, with copies of its arguments. A function that led to
//! the macro can therefore be called inside it without that counting as recursion.

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use larkspur::hooks::Activity;
use larkspur::{Args, Context, Dict, Error, Frozen, Host, HostType, NativeFunction, Result, Value, native};

use super::attr;
use super::builder::{MacroCall, PackageBuilder, target_name};
use super::convert::{View, attach, detach};
use super::environment::Environment;
use super::rule::Rule;
use crate::model::schema::{self, Attribute, Schema};
use crate::model::value::{Kind, Scalar};
use crate::model::{AttributeValue, Label};

/// The result of `macro`. The slot has its implementation.
struct Macro {
    /// The attributes, other than `name` and `visibility`.
    schema: Schema,
    /// Whether it inherits from one of Bazel's own rules, whose rarer attributes are not in their schemas.
    takes_any: bool,
    is_finalizer: bool,
    file: Arc<Label>,
    /// Its name and its frame, once it has been assigned to a global.
    named: OnceLock<(String, Activity)>,
}

pub(super) fn function() -> NativeFunction {
    native!(fn r#macro(
        cx, *, implementation: Value<'_>, attrs: Option<Dict<'_>> = None, inherit_attrs: Value<'_> = Value::NONE,
        finalizer: bool = false, doc: Option<&str> = None
    ) {
        // Only documentation tools read this.
        _ = doc;
        let (mut schema, takes_any) = inherit(inherit_attrs)?;
        attr::extend(cx, &mut schema, attrs)?;
        let file = Environment::of(cx)?.calling_file(cx)?;
        let definition = Macro { schema, takes_any, is_finalizer: finalizer, file, named: OnceLock::new() };
        Host::new(cx, definition, &[implementation])
    })
}

/// The attributes that `inherit_attrs` gives, and whether there may be others.
fn inherit(source: Value<'_>) -> Result<(Schema, bool)> {
    let (mut schema, takes_any) = if let Some(Rule { class, .. }) = source.downcast() {
        (class.schema().iter().filter(|(name, _)| !name.starts_with('_')).cloned().collect(), class.file.is_none())
    } else if let Some(other) = source.downcast::<Macro>() {
        (other.schema.clone(), other.takes_any)
    } else if source.as_string().is_some_and(|text| text.as_bytes() == b"common") {
        (schema::built_in(&[schema::COMMON, schema::STARLARK]), false)
    } else if source.is_none() {
        (Schema::new(), false)
    } else {
        return Err(Error::wrong_type(source, "a rule, a macro or \"common\"").context("parameter inherit_attrs"));
    };
    schema.retain(|(name, _)| &**name != "visibility");
    for (_, attribute) in &mut schema {
        *attribute = Arc::new(Attribute { default: AttributeValue::None, ..(**attribute).clone() });
    }
    Ok((schema, takes_any))
}

impl Macro {
    /// What the implementation is called with.
    fn arguments<'a>(
        &self,
        cx: Context<'a>,
        builder: &PackageBuilder,
        given: Dict<'a>,
    ) -> Result<Vec<(Box<str>, AttributeValue)>> {
        let coerced = |name: &str, kind| {
            let value = given.get_str(name).filter(|value| !value.is_none()).map(|value| detach(cx, value));
            Ok::<_, Error>(value.transpose()?.map(|value| builder.environment.coerce(&builder.build_file, kind, value)))
        };
        let name = AttributeValue::String(target_name(cx, given.get_str("name"))?.into());
        let visibility = visibility(builder, coerced("visibility", Kind::List(Scalar::Label))?);
        let mut arguments = vec![("name".into(), name), ("visibility".into(), visibility)];
        for (name, attribute) in &self.schema {
            let value = match coerced(name, attribute.kind)? {
                None if attribute.mandatory => return Err(Error::new(format!("missing mandatory attribute {name}"))),
                value => value.unwrap_or_else(|| attribute.default.clone()),
            };
            arguments.push((name.clone(), configure(name, value, attribute.configurable)?));
        }
        for (name, _) in given.entries() {
            let name = match name.unpack(cx)? {
                "applicable_licenses" | "name" | "visibility" => continue,
                name if schema::find(&self.schema, name).is_some() => continue,
                name => name,
            };
            if !self.takes_any {
                let error = Error::new(format!("there is no attribute {name}"));
                return Err(error.with_suggestion(name, self.schema.iter().map(|(name, _)| &**name)));
            }
            arguments.push((name.into(), coerced(name, schema::built_in_kind(name))?.unwrap_or(AttributeValue::None)));
        }
        Ok(arguments)
    }
}

/// A configurable attribute always arrives as a `select`, so that the macro cannot depend on getting a plain value.
fn configure(name: &str, value: AttributeValue, configurable: bool) -> Result<AttributeValue> {
    match (value, configurable) {
        (AttributeValue::Select(_), false) => Err(Error::new(format!("attribute {name} cannot be a select"))),
        (value @ (AttributeValue::Select(_) | AttributeValue::None), _) | (value, false) => Ok(value),
        (value, true) => {
            let default = AttributeValue::String("//conditions:default".into());
            Ok(AttributeValue::Select(vec![AttributeValue::Conditions(vec![(default, value)])]))
        }
    }
}

/// The visibility that a macro receives: what it was given, and the package of the code that called it.
fn visibility(builder: &PackageBuilder, given: Option<AttributeValue>) -> AttributeValue {
    let macros = builder.macros.borrow();
    let labels = match given {
        Some(AttributeValue::List(items)) => items
            .into_iter()
            .filter_map(|item| if let AttributeValue::Label(it) = item { Some(it) } else { None })
            .collect(),
        _ if macros.is_empty() => builder.default_visibility.get().cloned().unwrap_or_default(),
        _ => Vec::new(),
    };
    let caller = macros.last().map_or(&builder.build_file, |call| &call.file);
    AttributeValue::List(super::package::visible_to(labels, caller).into_iter().map(AttributeValue::Label).collect())
}

impl HostType for Macro {
    fn type_name(&self) -> &str {
        "macro"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(self.named.get().map_or_else(|| "<macro>".to_owned(), |(name, _)| format!("<macro {name}>")))
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.named.get_or_init(|| (name.to_owned(), Activity::new(name)));
        Ok(())
    }

    fn frame(&self) -> Option<&Activity> {
        self.named.get().map(|(_, frame)| frame)
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let builder = PackageBuilder::of(cx)?;
        let (Some((name, frame)), Some(implementation)) = (self.named.get(), Frozen::of(this.slot(0))) else {
            return Err(Error::new("a macro must be assigned to a global of a .bzl file before it is called"));
        };
        let in_finalizer = builder.macros.borrow().last().map(|call| call.is_finalizer);
        if !args.positional().is_empty() {
            return Err(Error::new("a symbolic macro takes only keyword arguments"));
        } else if builder.macros.borrow().iter().any(|call| call.identity == this.identity_hash()) {
            return Err(Error::new("a symbolic macro cannot be called inside itself"));
        } else if self.is_finalizer && in_finalizer == Some(false) {
            return Err(Error::new("a finalizer cannot be called in a symbolic macro that is not one"));
        }
        let call = Rc::new(MacroCall {
            origin: builder.origin(cx, Some(name)),
            is_finalizer: self.is_finalizer,
            identity: this.identity_hash(),
            file: self.file.clone(),
            implementation,
            frame: frame.clone(),
            arguments: self.arguments(cx, builder, Dict::collect(cx, args.keywords())?)?,
        });
        if self.is_finalizer && in_finalizer.is_none() {
            builder.finalizers.borrow_mut().push(call);
        } else {
            cx.charge(cx.nested(|| run(builder, &call))?)?;
        }
        Ok(Value::NONE)
    }
}

/// Runs the implementation, and gives the steps that it took.
fn run(builder: &Rc<PackageBuilder>, call: &Rc<MacroCall>) -> Result<usize> {
    builder.macros.borrow_mut().push(call.clone());
    let mut thread = builder.environment.thread();
    let result = thread.set_state(builder.clone()).scope(|cx| {
        let keywords = Dict::with_capacity(cx, call.arguments.len())?;
        for (name, value) in &call.arguments {
            keywords.insert(cx, cx.alloc(&**name)?, attach(cx, value, View::Argument)?)?;
        }
        let result = cx.call_with(call.implementation.get(cx), &[], keywords)?;
        result.unpack(cx).map_err(|error| error.context("the result of the implementation"))
    });
    builder.macros.borrow_mut().pop();
    result.map(|()| thread.steps() as usize)
}

/// Runs the finalizers that a BUILD file called, now that it has ended.
pub(crate) fn run_finalizers(builder: &Rc<PackageBuilder>) -> Result<()> {
    builder.targets_before_finalizers.set(Some(builder.target_count()));
    builder.finalizers.take().iter().try_for_each(|call| call.frame.run(|| run(builder, call)).map(drop))
}
