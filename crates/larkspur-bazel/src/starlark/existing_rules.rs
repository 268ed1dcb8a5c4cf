//! `existing_rule` and `existing_rules`: what the package has declared so far.
//!
//! Both give a view that converts only what is asked for, so a macro that looks through all earlier rules each time it
//! runs pays little for each.

use larkspur::{
    BinaryOp, Context, Dict, Error, Handle, Host, HostType, List, Methods, NativeFunction, Result, Side, Str, Value,
    functions, methods,
};

use super::builder::PackageBuilder;
use super::decode::{View, attach, attach_labels};
use super::members::Member;
use crate::cost;
use crate::model::{Attribute, AttributeType, AttributeValue, DefaultSource, Package, Target};

pub(super) fn functions() -> [NativeFunction; 2] {
    functions! {
        fn existing_rule(cx, name: Str<'_>, /) {
            Map::of_rules(cx)?.get(cx, name.into())
        }
        fn existing_rules(cx) {
            Map::of_rules(cx)
        }
    }
}

/// A mapping that cannot be changed.
#[derive(Clone, Copy)]
enum Map {
    /// From the names of the package's first rules, this many, to views of those.
    Rules(usize),
    /// From the names of the attributes of the rule at this position to their values. Any slots have its name and kind.
    Attributes(usize),
}

/// The keys that no schema has.
const OWN_KEYS: [&str; 2] = ["name", "kind"];
const GENERATOR_KEYS: [&str; 3] = ["generator_name", "generator_function", "generator_location"];

impl Map {
    fn of_rules(cx: Context<'_>) -> Result<Self> {
        let builder = PackageBuilder::of(cx)?;
        if builder.macros.borrow().last().is_some_and(|call| !call.is_finalizer) {
            return Err(Error::new("cannot be called in a symbolic macro that is not a finalizer"));
        }
        let all = || builder.members.borrow().package.targets.len();
        Ok(Self::Rules(builder.targets_before_finalizers.get().unwrap_or_else(all)))
    }

    fn get<'a>(self, cx: Context<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
        let members = PackageBuilder::around(cx)?.members.borrow();
        let Some(key) = key.as_string().and_then(Str::to_str) else { return Ok(None) };
        match self {
            Self::Rules(count) => match members.find(key) {
                Some(Member::Rule(at)) if (at as usize) < count => cx.alloc(Self::Attributes(at as usize)).map(Some),
                _ => Ok(None),
            },
            Self::Attributes(position) => match members.package.targets.get(position) {
                Some(target) => attribute(cx, &members.package, target, key).inspect(|&value| count_reading(value)),
                None => Ok(None),
            },
        }
    }

    /// A list of what `item` makes of each key and its value.
    fn list<'a>(self, cx: Context<'a>, item: impl Fn(Value<'a>, Value<'a>) -> Result<Value<'a>>) -> Result<List<'a>> {
        let members = PackageBuilder::around(cx)?.members.borrow();
        let (package, list) = (&members.package, List::with_capacity(cx, 0)?);
        match self {
            Self::Rules(count) => {
                for &view in views(cx, count)?.items().iter() {
                    list.push(cx, item(view.as_host().map_or(Value::NONE, |view| view.slot(0)), view)?)?;
                }
            }
            Self::Attributes(position) => {
                let Some(target) = package.targets.get(position) else { return Ok(list) };
                cost::count(|weights| weights.existing_rule_copy, 1);
                let declared = target.class().attributes().map(|it| &*it.name).filter(|name| *name != "kind");
                // Bazel has the generator's keys after `tags`.
                let keys = declared.flat_map(|name| {
                    [name].into_iter().chain(GENERATOR_KEYS.into_iter().filter(move |_| name == "tags"))
                });
                for key in OWN_KEYS.into_iter().chain(keys) {
                    if let Some(value) = attribute(cx, package, target, key)? {
                        list.push(cx, item(cx.alloc(key)?, value)?)?;
                    }
                }
            }
        }
        Ok(list)
    }

    fn keys(self, cx: Context<'_>) -> Result<List<'_>> {
        self.list(cx, |key, _| Ok(key))
    }

    fn items(self, cx: Context<'_>) -> Result<List<'_>> {
        self.list(cx, |key, value| cx.alloc((key, value)))
    }
}

/// A new list of views of the package's first `count` rules. Each view is made once, since macros that list the rules
/// do so at every call.
fn views(cx: Context<'_>, count: usize) -> Result<List<'_>> {
    let builder = PackageBuilder::around(cx)?;
    let (members, mut kept) = (builder.members.borrow(), builder.rule_views.borrow_mut());
    // Those of another thread are of no use here.
    let known = match kept.as_ref().and_then(|handle| handle.get(cx).ok()?.as_list()) {
        Some(known) => known,
        None => List::with_capacity(cx, count).inspect(|&list| *kept = Some(Handle::new(cx, list.into())))?,
    };
    cx.charge(count)?;
    for (position, target) in members.package.targets.iter().enumerate().take(count).skip(known.len()) {
        let slots = [cx.alloc(target.name())?, cx.alloc(target.class().name())?];
        known.push(cx, Host::new(cx, Map::Attributes(position), &slots)?.into())?;
    }
    List::new(cx, &known.items()[..count.min(known.len())])
}

/// What `existing_rule` shows under one key, if anything.
fn attribute<'a>(cx: Context<'a>, package: &Package, target: &Target, key: &str) -> Result<Option<Value<'a>>> {
    let text = |text: Option<&str>| cx.alloc(text.unwrap_or_default()).map(Some);
    let class = target.class();
    let position = match key {
        "name" => return text(Some(target.name())),
        "kind" => return text(Some(class.name())),
        "generator_name" => return text(target.generator_name()),
        "generator_function" => return text(target.macro_name()),
        "generator_location" => {
            let ((line, column), file) = (target.parenthesis(), package.build_file.path());
            return text(target.macro_name().map(|_| format!("{file}:{line}:{column}")).as_deref());
        }
        _ => class.schema.position(key.as_bytes()),
    };
    let is_shown = |it: &Attribute| {
        it.is_public()
            && !matches!(it.kind, AttributeType::License | AttributeType::Distribs | AttributeType::StringSet)
    };
    let Some(position) = position.filter(|&position| is_shown(&class.schema.attributes()[position])) else {
        return Ok(None);
    };
    let (attribute, mut reader) = (&class.schema.attributes()[position], package.reader(target));
    let value = match reader.seek(position) {
        Some(_) if attribute.kind == AttributeType::LabelList && reader.list_len().is_some() => {
            return attach_labels(cx, &mut reader).map(Some);
        }
        Some(_) => with_defaults_for_none(reader.value(), attribute),
        None if attribute.default_source == DefaultSource::Declaration => attribute.default.clone(),
        None => AttributeValue::None,
    };
    (value != AttributeValue::None).then(|| attach(cx, &value, View::Existing(&package.build_file))).transpose()
}

/// Counts what it costs Bazel to read one attribute of a rule, which has this value.
fn count_reading(value: Option<Value<'_>>) {
    cost::count(|weights| weights.existing_attribute, 1);
    if let Some(elements) = value.and_then(Value::as_tuple) {
        cost::count(|weights| weights.existing_element, elements.items().len());
    }
}

/// A branch that is `None` shows as the usual value of its type.
fn with_defaults_for_none(mut value: AttributeValue, attribute: &Attribute) -> AttributeValue {
    if let AttributeValue::Select(parts) = &mut value {
        let conditions =
            parts.iter_mut().filter_map(|it| if let AttributeValue::Conditions(it) = it { Some(it) } else { None });
        for (_, branch) in conditions.flatten().filter(|(_, branch)| *branch == AttributeValue::None) {
            *branch = attribute.kind.zero();
        }
    }
    value
}

impl HostType for Map {
    fn type_name(&self) -> &str {
        "Map"
    }

    fn repr<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(match self {
            Self::Rules(_) => "<native.ExistingRulesView object>".to_owned(),
            Self::Attributes(_) => {
                let name: &str = cx.alloc(self.get(cx, cx.alloc("name")?)?)?.unpack(cx)?;
                format!("<native.ExistingRuleView for target '{name}'>")
            }
        })
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "Map";
            fn get(cx, this: &Map, key: Value<'_>, /, default: Value<'_> = Value::NONE) {
                Ok(this.get(cx, key)?.unwrap_or(default))
            }
            fn keys(cx, this: &Map) {
                this.keys(cx)
            }
            fn values(cx, this: &Map) {
                if let Map::Rules(count) = *this { views(cx, count) } else { this.list(cx, |_, value| Ok(value)) }
            }
            fn items(cx, this: &Map) {
                this.items(cx)
            }
        })
    }

    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
        let own = key.as_string().and_then(|key| OWN_KEYS.iter().position(|it| it.as_bytes() == key.as_bytes()));
        if let Some(value) = own.and_then(|slot| this.slots().nth(slot)) {
            cost::count(|weights| weights.existing_attribute, 1);
            return Ok(Some(value));
        }
        self.get(cx, key)?.ok_or_else(|| Error::new(format!("key {key:?} is not in the mapping"))).map(Some)
    }

    fn contains<'a>(&self, cx: Context<'a>, _: Host<'a>, key: Value<'a>) -> Result<Option<bool>> {
        Ok(Some(self.get(cx, key)?.is_some()))
    }

    fn length<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<Option<usize>> {
        Ok(Some(if let Self::Rules(count) = *self { count } else { self.keys(cx)?.len() }))
    }

    fn elements<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(Some(self.keys(cx)?.into()))
    }

    fn entries<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<Option<Dict<'a>>> {
        let pairs: Vec<(Value<'a>, Value<'a>)> = Value::from(self.items(cx)?).unpack(cx)?;
        Dict::collect(cx, pairs).map(Some)
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        this: Host<'a>,
        op: BinaryOp,
        side: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        if op != BinaryOp::Or {
            return Ok(None);
        }
        let own = cx.alloc(self.entries(cx, this)?)?;
        if side == Side::Left { cx.binary(op, own, other) } else { cx.binary(op, other, own) }.map(Some)
    }
}
