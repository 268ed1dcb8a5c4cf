//! The rules that need no `load`: Bazel's own, and those that it takes from a rule set unasked.

use std::sync::{Arc, OnceLock};

use larkspur::hooks::Activity;
use larkspur::{Args, Context, Dict, Error, Frozen, Host, HostType, NativeFunction, Result, Str, Value, functions};

use super::declare::{Callbacks, declare};
use super::environment::Environment;
use super::rule::Profiled;
use super::select;
use crate::model::native::{Base, base_schema};
use crate::model::{Label, RuleClass, Version, native};

/// A rule that is predeclared.
pub(super) struct NativeRule {
    name: Box<str>,
    /// The version whose table describes it.
    described_in: Version,
    /// The name that its targets show, which is mostly `name`.
    class_name: Box<str>,
    /// The name of the function that Bazel wraps it in, which counts as a macro.
    wrapper: Option<String>,
    /// The module and the label within it of the file that Bazel takes the rule from. If that module is missing, the
    /// table stands in for it.
    rule_set: Option<(String, String)>,
    /// Whether it has an initializer in Bazel, and so ends the BUILD file at a value of the wrong type.
    has_initializer: bool,
    /// Whether Bazel changes or adds arguments before the rule gets them.
    is_adapted: bool,
    autoloaded: OnceLock<Result<Option<Frozen>>>,
    /// A workspace calls few of the rules, so each is put together when first needed.
    class: OnceLock<Arc<RuleClass>>,
    profiled: OnceLock<Profiled>,
}

pub(super) fn functions(version: Version) -> [NativeFunction; 3] {
    functions! {
        fn native_rule_names(_cx) {
            Ok(native::rule_names(version).collect::<Vec<_>>())
        }
        fn native_rule(
            _cx, name: &str, *, wrapper: Option<String> = None, class_name: Option<&str> = None,
            rule_set: Option<(String, String)> = None
        ) {
            let newest = if rule_set.is_some() { Version::Eight } else { version };
            let described_in = if native::rule_names(newest).any(|it| it == name) { newest } else { Version::Seven };
            let (autoloaded, class, profiled) = Default::default();
            let has_initializer = matches!(name, "cc_binary" | "cc_shared_library" | "cc_test");
            let is_adapted = wrapper.is_some() || matches!(name, "cc_test" | "config_setting");
            let (name, class_name) = (name.into(), class_name.unwrap_or(name).into());
            Ok(NativeRule {
                name, described_in, class_name, wrapper, rule_set, has_initializer, is_adapted, autoloaded, class, profiled,
            })
        }
        fn removed_rule(_cx, name: &str) {
            let help = format!("add `load(\"@rules_cc//cc:defs.bzl\", {name:?})`, or pass `--bazel-version 8`");
            let error = Error::new("this rule is not built into Bazel 9").with_help(help);
            Ok(NativeFunction::new(name, move |_, _| Err(error.clone())))
        }
    }
}

impl NativeRule {
    pub fn class(&self) -> &Arc<RuleClass> {
        self.class.get_or_init(|| {
            let mut class = native::rule_class(&self.name, self.described_in);
            if self.rule_set.is_some() {
                // The table has a late version of the rule set. An earlier one may still have what Bazel 7 had.
                class = native::with_attributes_of(class, &native::rule_class(&self.name, Version::Seven));
            }
            Arc::new(RuleClass { named: OnceLock::from((self.class_name.clone(), None)), ..class })
        })
    }

    fn profiled(&self) -> &Profiled {
        self.profiled.get_or_init(|| Profiled::new(&self.class_name, None))
    }

    /// The argument that Bazel adds to a call. A C++ test is linked statically on Windows unless it says otherwise.
    fn added<'a>(&self, cx: Context<'a>, args: Args<'a>) -> Result<Option<(Str<'a>, Value<'a>)>> {
        if &*self.name != "cc_test" || args.keywords().any(|(keyword, _)| keyword.as_bytes() == b"linkstatic") {
            return Ok(None);
        }
        let conditions = Dict::collect(cx, [("@@platforms//os:windows", true), ("//conditions:default", false)])?;
        Ok(Some((Str::new(cx, "linkstatic")?, select::new(cx, conditions, Value::NONE)?)))
    }

    /// An argument as the wrapper passes it on. The wrappers take forms that older versions of their rules took.
    fn adapt<'a>(&self, keyword: &[u8], value: Value<'a>) -> Value<'a> {
        match (&*self.name, keyword) {
            (
                "java_toolchain",
                b"deps_checker"
                | b"genclass"
                | b"header_compiler"
                | b"header_compiler_direct"
                | b"ijar"
                | b"javabuilder"
                | b"singlejar",
            ) => match value.as_items().as_deref() {
                Some([]) => Value::NONE,
                Some(&[only]) => only,
                _ => value,
            },
            ("config_setting", b"licenses") => Value::NONE,
            (_, b"legacy_create_init" | b"stamp") => value.as_bool().map_or(value, |is_on| i32::from(is_on).into()),
            _ => value,
        }
    }

    /// The rule set's own definition, if it is there and is not what called this.
    fn autoloaded<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        let Some((module, file)) = &self.rule_set else { return Ok(None) };
        let environment = Environment::of(cx)?;
        let Some(repository) = environment.repositories.module(module) else { return Ok(None) };
        if environment.calling_file(cx)?.repository() == repository {
            return Ok(None);
        }
        let label = Label::new(&repository, "", "").relative(file, str::to_owned).map_err(Error::new)?;
        let found = self.autoloaded.get_or_init(|| (environment.autoloader)(&label, &self.name));
        Ok(found.as_ref().map_err(Error::clone)?.as_ref().map(|it| it.get(cx)).filter(|it| !it.is(this.into())))
    }
}

impl HostType for NativeRule {
    fn type_name(&self) -> &str {
        if self.wrapper.is_some() { "function" } else { "rule" }
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("<{} {}>", if self.wrapper.is_some() { "function" } else { "built-in rule" }, self.name))
    }

    fn frame(&self) -> Option<&Activity> {
        Some(&self.profiled().frame)
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        if let Some(definition) = self.autoloaded(cx, this)? {
            return cx.forward(definition, args);
        }
        self.profiled().call(cx, self.class(), args, |builder| {
            let origin = builder.origin(cx, self.wrapper.as_deref())?;
            let uninitialized = self.has_initializer.then(|| base_schema(Base::Test, self.described_in));
            let callbacks = Callbacks { uninitialized, ..Callbacks::default() };
            if !self.is_adapted {
                return declare(cx, builder, self.class(), origin, args.keywords(), callbacks);
            }
            let adapted = args.keywords().map(|(keyword, value)| (keyword, self.adapt(keyword.as_bytes(), value)));
            declare(cx, builder, self.class(), origin, adapted.chain(self.added(cx, args)?), callbacks)
        })
    }
}
