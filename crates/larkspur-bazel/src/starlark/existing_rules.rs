//! `existing_rule` and `existing_rules`: what the package has declared so far.

use std::rc::Rc;

use larkspur::{
    Context, Dict, Error, Host, HostType, List, Methods, NativeFunction, Result, Value, functions, methods,
};

use super::builder::PackageBuilder;
use super::convert::{View, attach};
use crate::model::AttributeValue;

pub(super) fn functions() -> [NativeFunction; 2] {
    functions! {
        fn existing_rule(cx, name: Value<'_>, /) {
            ExistingRules::now(cx)?.get(cx, name)
        }
        fn existing_rules(cx) {
            ExistingRules::now(cx)
        }
    }
}

/// A mapping of the package's first targets. It converts only the ones that are asked for, so a macro that looks for
/// a name each time it runs does not take quadratic time.
struct ExistingRules {
    count: usize,
}

impl ExistingRules {
    fn now(cx: Context<'_>) -> Result<Self> {
        let builder = PackageBuilder::of(cx)?;
        if builder.macros.borrow().last().is_some_and(|call| !call.is_finalizer) {
            return Err(Error::new("cannot be called in a symbolic macro that is not a finalizer"));
        }
        Ok(Self { count: builder.targets_before_finalizers.get().unwrap_or_else(|| builder.target_count()) })
    }

    fn position<'a>(&self, cx: Context<'a>, name: Value<'a>) -> Result<Option<usize>> {
        let builder = PackageBuilder::of(cx)?;
        let name = name.as_string().and_then(|name| name.to_str());
        Ok(name.and_then(|name| builder.position(name)).filter(|&position| position < self.count))
    }

    fn get<'a>(&self, cx: Context<'a>, name: Value<'a>) -> Result<Option<Value<'a>>> {
        self.position(cx, name)?.map(|position| describe(cx, PackageBuilder::of(cx)?, position)).transpose()
    }

    /// A list with an item for each target.
    fn list<'a>(
        &self,
        cx: Context<'a>,
        item: impl Fn(Context<'a>, &Rc<PackageBuilder>, usize) -> Result<Value<'a>>,
    ) -> Result<List<'a>> {
        let builder = PackageBuilder::of(cx)?;
        List::collect(cx, (0..self.count).map(|position| item(cx, builder, position)).collect::<Result<Vec<_>>>()?)
    }
}

fn name<'a>(cx: Context<'a>, builder: &Rc<PackageBuilder>, position: usize) -> Result<Value<'a>> {
    builder.with_target(position, |target| cx.alloc(target.name()))
}

/// A dict of a target's name, kind and public attributes, set or not.
fn describe<'a>(cx: Context<'a>, builder: &Rc<PackageBuilder>, position: usize) -> Result<Value<'a>> {
    builder.with_target(position, |target| {
        let ((line, column), base) = (target.position(), &builder.build_file);
        let location = format!("{}:{line}:{column}", base.path());
        let through_macro = |text| target.macro_name().map_or("", |_| text);
        let description = Dict::collect(
            cx,
            [
                ("name", target.name()),
                ("kind", target.class().name()),
                ("generator_name", through_macro(target.name())),
                ("generator_function", target.macro_name().unwrap_or("")),
                ("generator_location", through_macro(&location)),
            ],
        )?;
        let defaults = target.class().schema().iter().map(|(name, attribute)| (&**name, attribute.default.clone()));
        for (name, value) in defaults.chain(builder.environment.attributes(base, target)) {
            cx.charge(1)?;
            if value != AttributeValue::None && name != "kind" && !name.starts_with('_') {
                description.insert(cx, cx.alloc(name)?, attach(cx, &value, View::Existing(base))?)?;
            }
        }
        Ok(description.into())
    })
}

impl HostType for ExistingRules {
    fn type_name(&self) -> &str {
        "Map"
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "Map";
            fn get(cx, this: &ExistingRules, key: Value<'_>, default: Value<'_> = Value::NONE) {
                Ok(this.get(cx, key)?.unwrap_or(default))
            }
            fn keys(cx, this: &ExistingRules) {
                this.list(cx, name)
            }
            fn values(cx, this: &ExistingRules) {
                this.list(cx, describe)
            }
            fn items(cx, this: &ExistingRules) {
                this.list(cx, |cx, builder, at| cx.alloc((name(cx, builder, at)?, describe(cx, builder, at)?)))
            }
        })
    }

    fn index<'a>(&self, cx: Context<'a>, _: Host<'a>, name: Value<'a>) -> Result<Option<Value<'a>>> {
        self.get(cx, name)?.ok_or_else(|| Error::new(format!("there is no target {name:?} so far"))).map(Some)
    }

    fn contains<'a>(&self, cx: Context<'a>, _: Host<'a>, name: Value<'a>) -> Result<Option<bool>> {
        Ok(Some(self.position(cx, name)?.is_some()))
    }

    fn length<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<usize>> {
        Ok(Some(self.count))
    }

    fn elements<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(self.list(cx, name)?.into()))
    }
}
