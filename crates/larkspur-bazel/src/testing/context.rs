//! The `ctx` of a test rule. It has what loading knows, and asking for anything else gets the test skipped.

use std::cell::RefCell;
use std::collections::BTreeMap;

use larkspur::{Context, Dict, Error, Host, HostType, Result, Str, Struct, Value, functions};

use crate::model::{AttributeValue, Label, Package, Target};
use crate::starlark::analysis::refuse_stand_in;
use crate::starlark::decode::{View, attach};
use crate::starlark::environment::Environment;

/// bazel-skylib's `unittest.end` fills in a template from its toolchain, and writes that as the test's script. With
/// these templates, the script says how the test ended.
pub(super) const SUCCESS: &str = "the test passed";
pub(super) const FAILURE: &str = "the test failed: ";

/// The name of each file that has been declared, and any text that has been written to it. It is part of the thread's state.
#[derive(Default)]
pub(super) struct Written(pub RefCell<BTreeMap<String, Option<String>>>);

/// One of analysis's values, of which only some fields are known.
struct Partial {
    type_name: &'static str,
    /// How a reason for skipping names it.
    shown: &'static str,
    /// The fields that it lacks, or nothing if that is any that it does not have.
    lacking: Option<Vec<Box<str>>>,
}

impl HostType for Partial {
    fn type_name(&self) -> &str {
        self.type_name
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        if self.lacking.as_ref().is_none_or(|names| names.iter().any(|it| **it == *name)) {
            refuse_stand_in(cx, format_args!("{}.{name}", self.shown))?;
        }
        Ok(None)
    }

    fn repr<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<String> {
        refuse_stand_in(cx, format_args!("the text of {}", self.shown)).map(|()| format!("<{}>", self.shown))
    }

    /// The slot, if there is one, has what any key leads to.
    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
        let is_toolchain = cx.str(key)?.as_bytes().ends_with(b"//toolchains/unittest:toolchain_type");
        match this.slots().next().filter(|_| is_toolchain) {
            None => refuse_stand_in(cx, format_args!("{}[{key}]", self.shown)).map(|()| None),
            toolchain => Ok(toolchain),
        }
    }

    fn contains<'a>(&self, cx: Context<'a>, this: Host<'a>, key: Value<'a>) -> Result<Option<bool>> {
        Ok(self.index(cx, this, key)?.map(|_| true))
    }
}

fn fields<'a>(cx: Context<'a>, fields: &[(&str, Value<'a>)]) -> Result<Struct<'a>> {
    Struct::new(cx, fields.iter().map(|&(name, value)| Ok((Str::new(cx, name)?, value))).collect::<Result<Vec<_>>>()?)
}

fn partial<'a>(cx: Context<'a>, type_name: &'static str, known: &[(&str, Value<'a>)]) -> Result<Value<'a>> {
    let shown = if type_name == "actions" { "ctx.actions" } else { type_name };
    Host::with_fields(cx, Partial { type_name, shown, lacking: None }, fields(cx, known)?, &[]).map(Value::from)
}

/// The argument of the implementation of `target`.
pub(super) fn new<'a>(cx: Context<'a>, package: &Package, target: &Target) -> Result<Value<'a>> {
    let label = package.label(target.name()).to_label();
    let repositories = &Environment::of(cx)?.repositories;
    let workspace_name = match repositories.main_manifest().own_names.last() {
        _ if repositories.uses_modules => "_main",
        name => name.map_or("__main__", String::as_str),
    };
    let [declare_file, write] = functions! {
        fn declare_file(cx, filename: &str, *, sibling: Option<Value<'_>> = None) {
            sibling.map(|_| refuse_stand_in(cx, "the folder of a file")).transpose()?;
            cx.state::<Written>()?.0.borrow_mut().entry(filename.to_owned()).or_default();
            let basename = filename.rsplit('/').next().unwrap_or(filename);
            partial(cx, "File", &[("basename", cx.alloc(basename)?), (KEY, cx.alloc(filename)?)])
        }
        fn write(cx, output: Value<'_>, content: Value<'_>, is_executable: bool = false, **_others) {
            _ = is_executable;
            let (name, content) = (file_name(cx, output)?, cx.str(content)?.to_string());
            cx.state::<Written>()?.0.borrow_mut().insert(name, Some(content));
            Ok(())
        }
    };
    let actions = [("declare_file", cx.alloc(declare_file)?), ("write", cx.alloc(write)?)];
    let known = [
        ("actions", partial(cx, "actions", &actions)?),
        ("attr", attributes(cx, package, target)?),
        ("build_file_path", cx.alloc(package.build_file().path())?),
        ("label", cx.alloc(label)?),
        ("toolchains", toolchains(cx)?),
        ("workspace_name", cx.alloc(workspace_name)?),
    ];
    partial(cx, "ctx", &known)
}

/// The field in which a file has the name that it was declared with.
const KEY: &str = "_declared_name";

/// The name by which [`Written`] knows a file.
pub(super) fn file_name<'a>(cx: Context<'a>, file: Value<'a>) -> Result<String> {
    cx.attr(file, KEY)?.ok_or_else(|| Error::wrong_type(file, "File"))?.unpack(cx)
}

fn attributes<'a>(cx: Context<'a>, package: &Package, target: &Target) -> Result<Value<'a>> {
    let (mut known, mut lacking) = (vec![("name", cx.alloc(target.name())?)], Vec::new());
    for attribute in target.class().attributes() {
        let name = &*attribute.name;
        match package.value(target, name).map_or(AttributeValue::None, |(value, _)| value) {
            AttributeValue::Label(label) if attribute.kind.is_dependency() && is_stub(&label) => {
                known.push((name, partial(cx, "Target", &[("label", cx.alloc(label)?)])?));
            }
            AttributeValue::Select(_) => lacking.push(name.into()),
            value if attribute.kind.is_dependency() && !value.labels().is_empty() => lacking.push(name.into()),
            value => known.push((name, attach(cx, &value, View::Argument)?)),
        }
    }
    let data = Partial { type_name: "struct", shown: "ctx.attr", lacking: Some(lacking) };
    Host::with_fields(cx, data, fields(cx, &known)?, &[]).map(Value::from)
}

/// Whether a label is that of the target, which does nothing, that rules_testing gives to each of its unit tests.
pub(super) fn is_stub(label: &Label) -> bool {
    (label.package(), label.name()) == ("lib", "_stub_target_for_unit_tests")
}

fn toolchains(cx: Context<'_>) -> Result<Value<'_>> {
    let templates = [
        ("escape_chars_with", Dict::with_capacity(cx, 0)?.into()),
        ("escape_other_chars_with", cx.alloc("")?),
        ("failure_templ", cx.alloc(format!("{FAILURE}%s"))?),
        ("file_ext", cx.alloc(".sh")?),
        ("join_on", cx.alloc("\n")?),
        ("success_templ", cx.alloc(SUCCESS)?),
    ];
    let toolchain = fields(cx, &[("unittest_toolchain_info", fields(cx, &templates)?.into())])?;
    let data = Partial { type_name: "ToolchainContext", shown: "ctx.toolchains", lacking: None };
    Host::new(cx, data, &[toolchain.into()]).map(Value::from)
}
