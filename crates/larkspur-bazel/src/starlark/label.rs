//! `Label`, as a Starlark value.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use larkspur::{Context, Error, Host, HostType, Methods, NativeFunction, Result, Value, methods, native};

use super::environment::Environment;
use crate::model::Label;
use crate::model::label;

pub(super) fn function() -> NativeFunction {
    native!(fn Label(cx, input: Value<'_>, /) {
        resolve(cx, &*Environment::of(cx)?.calling_file(cx)?, input)
    })
}

/// A label, or a string as written in the package of `base`.
pub(super) fn resolve<'a>(cx: Context<'a>, base: &Label, input: Value<'a>) -> Result<Label> {
    match input.downcast::<Label>() {
        Some(label) => Ok(label.clone()),
        None if input.as_string().is_none() => Err(Error::wrong_type(input, "string or Label")),
        None => Environment::of(cx)?.repositories.label(base, input.unpack(cx)?).map_err(Error::new),
    }
}

impl HostType for Label {
    fn type_name(&self) -> &str {
        "Label"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("Label({:?})", self.to_string()))
    }

    fn to_str<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<String> {
        let at = if Environment::of(cx).is_ok_and(|environment| !environment.repositories.uses_modules) {
            "@"
        } else {
            "@@"
        };
        Ok(format!("{at}{}//{}:{}", self.repository(), self.package(), self.name()))
    }

    fn heap_size(&self) -> usize {
        self.text_len()
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "Label";
            fn relative(cx, this: &Label, name: Value<'_>, /) {
                // Repository names are the caller's; the rest is relative to this label.
                let is_absolute = name.as_string().is_some_and(|name| name.as_bytes().starts_with(b"@"));
                let caller = Environment::of(cx)?.calling_file(cx)?;
                resolve(cx, if is_absolute { &caller } else { this }, name)
            }
            fn same_package_label(_cx, this: &Label, target_name: &str, /) {
                label::target_name(target_name).map(|name| this.sibling(name)).map_err(Error::new)
            }
        })
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        if matches!(name, "repo_name" | "workspace_name" | "workspace_root") {
            Environment::of(cx)?.repositories.check_declared(self)?;
        }
        Ok(Some(match name {
            "name" => cx.alloc(self.name())?,
            "package" => cx.alloc(self.package())?,
            "repo_name" | "workspace_name" => cx.alloc(self.repository())?,
            "workspace_root" if self.repository().is_empty() => cx.alloc("")?,
            "workspace_root" => cx.alloc(format!("external/{}", self.repository()))?,
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["name", "package", "repo_name", "workspace_name", "workspace_root"]
    }

    fn equals<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(other.downcast() == Some(self))
    }

    fn compare<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        Ok(other.downcast().map(|other| self.cmp(other)))
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(Some(FixedState::default().hash_one(self)))
    }
}
