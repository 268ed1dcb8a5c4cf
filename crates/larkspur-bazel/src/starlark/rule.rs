//! `rule`, and what happens when a rule is called.

use std::sync::{Arc, OnceLock};

use larkspur::hooks::Activity;
use larkspur::{Args, Context, Dict, Error, Host, HostType, NativeFunction, Result, Value, functions};

use super::attr::{self, Declaration};
use super::builder::PackageBuilder;
use super::convert::{View, attach, detach};
use super::environment::Environment;
use crate::model::RuleClass;
use crate::model::schema::{self, Schema};

/// A rule class as a Starlark value. The slots have its initializer and its parent, or `None`.
pub(super) struct Rule {
    pub class: Arc<RuleClass>,
    /// Whether it or an ancestor has an initializer.
    initializes: bool,
    /// The name of the function that Bazel wraps it in, which counts as a macro.
    wrapper: Option<String>,
    /// How profiles know it, once it has a name.
    profiled: OnceLock<(larkspur_profile::RuleClass, Activity)>,
}

const INITIALIZER: usize = 0;
const PARENT: usize = 1;

pub(super) fn functions() -> [NativeFunction; 3] {
    functions! {
        fn rule(
            cx, implementation: Value<'_>, *, test: bool = false, attrs: Option<Dict<'_>> = None,
            executable: bool = false, analysis_test: bool = false, build_setting: Option<Host<'_>> = None,
            initializer: Value<'_> = Value::NONE, parent: Value<'_> = Value::NONE, provides: Value<'_> = Value::NONE,
            **_others
        ) {
            super::provider::check_list(cx, "provides", provides)?;
            if !implementation.type_name().contains("function") {
                return Err(Error::wrong_type(implementation, "function").context("parameter implementation"));
            }
            let parent_rule = parent.unpack::<Option<&Rule>>(cx).map_err(|error| error.context("parameter parent"))?;
            let (mut built_in, mut declared) = match parent_rule {
                Some(Rule { class, .. }) => (class.built_in.clone(), class.declared.clone()),
                None if test || analysis_test => (format!("{} {}", schema::STARLARK, schema::TEST), Schema::new()),
                None if executable => (format!("{} {}", schema::STARLARK, schema::EXECUTABLE), Schema::new()),
                None => (schema::STARLARK.to_owned(), Schema::new()),
            };
            attr::extend(cx, &mut declared, attrs)?;
            let default = build_setting.and_then(|setting| setting.fields()?.get("build_setting_default")?.downcast());
            if let Some(Declaration(default)) = default {
                schema::declare(&mut declared, "build_setting_default", default.clone());
                built_in.push_str(" help");
            }
            let file = Environment::of(cx)?.calling_file(cx)?;
            let class = Arc::new(RuleClass::new(Some((*file).clone()), built_in, declared));
            let initializes = !initializer.is_none() || parent_rule.is_some_and(|parent| parent.initializes);
            // The implementation is never called. It is kept, as Bazel keeps it, so that memory profiles count it.
            let slots = [initializer, parent, implementation];
            Host::new(cx, Rule { class, initializes, wrapper: None, profiled: OnceLock::new() }, &slots)
        }
        fn built_in_rule(
            cx, name: &str, built_in: String, *, wrapper: Option<String> = None, attrs: Option<Dict<'_>> = None
        ) {
            let mut declared = Schema::new();
            attr::extend(cx, &mut declared, attrs)?;
            let class = Arc::new(RuleClass::new(None, built_in, declared));
            let rule = Rule { class, initializes: false, wrapper, profiled: OnceLock::new() };
            rule.name(name);
            Host::new(cx, rule, &[Value::NONE; 2])
        }
        fn removed_rule(_cx, name: &str) {
            let help = format!("add `load(\"@rules_cc//cc:defs.bzl\", {name:?})`, or pass `--bazel-version 8`");
            let error = Error::new("this rule is not built into Bazel 9").with_help(help);
            Ok(NativeFunction::new(name, move |_, _| Err(error.clone())))
        }
    }
}

impl Rule {
    fn name(&self, name: &str) {
        self.class.name.get_or_init(|| name.into());
        self.profiled.get_or_init(|| {
            let key = self.class.file().map_or_else(|| name.to_owned(), |file| format!("{file}%{name}"));
            let class = larkspur_profile::RuleClass::new(&key, name);
            (class.clone(), class.frame())
        });
    }
}

/// The keyword arguments after each initializer has had its turn, from the rule's own up through its ancestors'.
fn initialize<'a>(cx: Context<'a>, builder: &PackageBuilder, rule: Host<'a>, args: Args<'a>) -> Result<Dict<'a>> {
    let keywords = Dict::collect(cx, args.keywords())?;
    for ancestor in std::iter::successors(Some(rule), |rule| rule.slot(PARENT).as_host()) {
        let initializer = ancestor.slot(INITIALIZER);
        let Some(Rule { class, .. }) = ancestor.downcast().filter(|_| !initializer.is_none()) else { continue };
        // An initializer gets the name, and the attributes that were declared in Starlark and are set.
        let given = Dict::collect(cx, keywords.get_str("name").map(|name| ("name", name)))?;
        for (name, attribute) in &class.declared {
            if let Some(value) = keywords.get_str(name).filter(|value| !value.is_none()) {
                let value = builder.environment.coerce(&builder.build_file, attribute.kind, detach(cx, value)?);
                given.insert(cx, cx.alloc(&**name)?, attach(cx, &value, View::Argument)?)?;
            }
        }
        let changes = cx.call_with(initializer, &[], given)?.unpack::<Option<Dict<'a>>>(cx);
        let changes = changes.map_err(|error| error.context("the result of the initializer"))?;
        for (name, value) in changes.into_iter().flat_map(Dict::entries) {
            name.unpack::<&str>(cx).map_err(|error| error.context("the result of the initializer: key"))?;
            keywords.insert(cx, name, value)?;
        }
    }
    Ok(keywords)
}

impl HostType for Rule {
    fn type_name(&self) -> &str {
        if self.wrapper.is_some() { "function" } else { "rule" }
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(match (&self.wrapper, self.class.file()) {
            (Some(wrapper), _) => format!("<function {wrapper}>"),
            (None, None) => format!("<built-in rule {}>", self.class.name()),
            (None, Some(_)) => format!("<rule {}>", self.class.name()),
        })
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.name(name);
        Ok(())
    }

    fn frame(&self) -> Option<&Activity> {
        self.profiled.get().map(|(_, frame)| frame)
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let builder = PackageBuilder::of(cx)?;
        let Some((profiled, _)) = self.profiled.get() else {
            return Err(Error::new("a rule must be assigned to a global of a .bzl file before it is called"));
        };
        if !args.positional().is_empty() {
            return Err(Error::new("a rule takes only keyword arguments"));
        }
        profiled.count_instance();
        builder.labels_for(&self.class).scope(|| {
            let origin = builder.origin(cx, self.wrapper.as_deref());
            if !self.initializes {
                return builder.declare(cx, &self.class, origin, args.keywords());
            }
            let keywords = initialize(cx, builder, this, args)?.entries();
            builder.declare(
                cx,
                &self.class,
                origin,
                keywords.filter_map(|(name, value)| Some((name.as_string()?, value))),
            )
        })?;
        Ok(Value::NONE)
    }
}
