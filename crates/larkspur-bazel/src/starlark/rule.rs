//! Rules as Starlark values, and what happens when one is called.

use std::sync::{Arc, OnceLock};

use larkspur::hooks::Activity;
use larkspur::{Args, Context, Dict, Error, Host, HostType, Result, Value};

use super::builder::PackageBuilder;
use super::declare::{Callbacks, declare};
use super::decode::{View, attach};
use super::environment::RunningFile;
use crate::model::{AttributeValue, Label, RuleClass};

/// A rule that was defined in Starlark.
pub(super) struct Rule {
    pub class: Arc<RuleClass>,
    /// How many attributes at the start of its schema are Bazel's own.
    pub built_in_count: usize,
    pub is_extendable: bool,
    /// Whether it or an ancestor has an initializer.
    pub initializes: bool,
    /// It is set once the rule has a name.
    pub profiled: OnceLock<Profiled>,
}

/// The slots of a [`Rule`]. Any but the last may be `None`.
pub(super) struct Slots<'a> {
    pub initializer: Value<'a>,
    pub parent: Value<'a>,
    /// A dict of the functions that compute defaults.
    pub defaults: Value<'a>,
    /// The function that names outputs.
    pub outputs: Value<'a>,
    /// Only that of a test is ever called. Others are kept, as Bazel keeps them, so that memory profiles count them.
    pub implementation: Value<'a>,
}

impl<'a> Slots<'a> {
    pub fn of(rule: Host<'a>) -> Self {
        let [initializer, parent, defaults, outputs, implementation] = std::array::from_fn(|index| rule.slot(index));
        Self { initializer, parent, defaults, outputs, implementation }
    }

    pub fn into_host(self, cx: Context<'a>, rule: Rule) -> Result<Host<'a>> {
        Host::new(cx, rule, &[self.initializer, self.parent, self.defaults, self.outputs, self.implementation])
    }
}

/// How profiles know a rule class.
pub(super) struct Profiled {
    pub class: larkspur_profile::RuleClass,
    pub frame: Activity,
}

impl Profiled {
    pub fn new(name: &str, file: Option<&Label>) -> Self {
        let class =
            larkspur_profile::RuleClass::new(&file.map_or_else(|| name.to_owned(), |it| format!("{it}%{name}")), name);
        Self { frame: class.frame(), class }
    }

    /// Runs `declare` as one call of the class.
    pub fn call<'a>(
        &self,
        cx: Context<'a>,
        class: &Arc<RuleClass>,
        args: Args<'a>,
        declare: impl FnOnce(&PackageBuilder) -> Result<()>,
    ) -> Result<Value<'a>> {
        let builder = PackageBuilder::of(cx)?;
        if !args.positional().is_empty() {
            return Err(Error::new("a rule takes no positional arguments, only keyword arguments"));
        }
        self.class.count_instance();
        builder.labels_for(class).scope(|| declare(builder)).map(|()| Value::NONE)
    }
}

impl Rule {
    /// Whether its initializer gets an attribute unchecked, so that it can mend a value of an older type.
    fn takes_any_type(&self, name: &str) -> bool {
        let names = self.class.attribute("_legacy_any_type_attrs").map(|attribute| &attribute.default);
        matches!(names, Some(AttributeValue::List(names)) if names.contains(&AttributeValue::String(name.into())))
    }

    /// Gives the class its name, unless it has one.
    pub fn export(&self, name: &str, file: Option<&Label>) -> Result<()> {
        if self.profiled.get().is_some() {
            return Ok(());
        } else if name.ends_with("_test") != self.class.is_test {
            let rule = if self.class.is_test { "the name of a test rule must" } else { "only a test rule's name may" };
            return Err(Error::new(format!("invalid rule name {name}: {rule} end in _test")));
        }
        self.class.named.get_or_init(|| (name.into(), file.cloned()));
        self.profiled.get_or_init(|| Profiled::new(name, file));
        Ok(())
    }
}

/// The keyword arguments after each initializer has had its turn, from the rule's own up through its ancestors', and
/// the private attributes that they set.
fn initialize<'a>(cx: Context<'a>, builder: &PackageBuilder, rule: Host<'a>, args: Args<'a>) -> Result<[Dict<'a>; 2]> {
    let [keywords, private] = [Dict::collect(cx, args.keywords())?, Dict::with_capacity(cx, 0)?];
    for ancestor in std::iter::successors(Some(rule), |&rule| Slots::of(rule).parent.as_host()) {
        let initializer = Slots::of(ancestor).initializer;
        let Some(rule) = ancestor.downcast::<Rule>().filter(|_| !initializer.is_none()) else { continue };
        // An initializer gets the name, and the attributes that were declared in Starlark and are set.
        let given = Dict::collect(cx, keywords.get_str("name").map(|name| ("name", name)))?;
        for attribute in rule.class.attributes().skip(rule.built_in_count) {
            let value = match keywords.get_str(&attribute.name).filter(|value| !value.is_none()) {
                None => continue,
                Some(value) if rule.takes_any_type(&attribute.name) => value,
                Some(value) => {
                    builder.check_type(cx, attribute, value)?;
                    attach(cx, &builder.encoder.borrow().take_value(cx)?, View::Given)?
                }
            };
            given.insert(cx, cx.alloc(&*attribute.name)?, value)?;
        }
        let changes = builder.callback(|| cx.call_with(initializer, &[], given))?;
        let applied = apply(cx, builder, rule, changes, [keywords, private]);
        applied.map_err(|error| error.context("the result of the initializer"))?;
    }
    Ok([keywords, private])
}

fn apply<'a>(
    cx: Context<'a>,
    builder: &PackageBuilder,
    rule: &Rule,
    changes: Value<'a>,
    [keywords, private]: [Dict<'a>; 2],
) -> Result<()> {
    for (key, value) in changes.unpack::<Option<Dict<'a>>>(cx)?.into_iter().flat_map(Dict::entries) {
        let name: &str = key.unpack(cx).map_err(|error| error.context("key"))?;
        let is_private = name.starts_with('_');
        if name == "name" && !cx.equals(value, keywords.get_str("name").unwrap_or(Value::NONE))? {
            return Err(Error::new("it cannot change the target's name"));
        } else if rule.class.schema.position(name.as_bytes()).is_some_and(|at| at < rule.built_in_count) {
            return Err(Error::new(format!("it can set only attributes that were declared in Starlark, not {name}")));
        } else if is_private && !rule.class.file().is_some_and(|file| builder.environment.may_use_private_api(file)) {
            return Err(Error::new(format!("it cannot set the private attribute {name}")));
        }
        if let Some(attribute) = rule.class.attribute(name).filter(|_| !value.is_none() && !rule.takes_any_type(name)) {
            builder.check_type(cx, attribute, value)?;
        }
        (if is_private { private } else { keywords }).insert(cx, key, value)?;
    }
    Ok(())
}

impl HostType for Rule {
    fn type_name(&self) -> &str {
        "rule"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(self.class.named.get().map_or_else(|| "<rule>".to_owned(), |(name, _)| format!("<rule {name}>")))
    }

    fn heap_size(&self) -> usize {
        let own = self.class.attributes().skip(self.built_in_count).map(|attribute| attribute.size());
        own.chain(self.class.output_templates.iter().map(|template| template.len())).sum()
    }

    fn assigned<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        RunningFile::of(cx).map_or(Ok(()), |file| self.export(name, Some(&file.label)))
    }

    fn frame(&self) -> Option<&Activity> {
        self.profiled.get().map(|profiled| &profiled.frame)
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let unnamed = || Error::new("a rule must be assigned to a global of a .bzl file before it is called");
        self.profiled.get().ok_or_else(unnamed)?.call(cx, &self.class, args, |builder| {
            let Slots { defaults, outputs, implementation, .. } = Slots::of(this);
            if self.class.is_test && builder.environment.keeps_tests {
                builder.keep_implementation(cx, &self.class, implementation);
            }
            let callbacks = Callbacks {
                defaults: defaults.as_dict(),
                outputs: (!outputs.is_none()).then_some(outputs),
                ..Callbacks::default()
            };
            let origin = builder.origin(cx, None)?;
            if !self.initializes {
                return declare(cx, builder, &self.class, origin, args.keywords(), callbacks);
            }
            let [keywords, private] = initialize(cx, builder, this, args)?;
            let keywords: Vec<_> =
                keywords.entries().filter_map(|(name, value)| Some((name.as_string()?, value))).collect();
            declare(
                cx,
                builder,
                &self.class,
                origin,
                keywords.into_iter(),
                Callbacks { private: Some(private), ..callbacks },
            )
        })
    }
}
