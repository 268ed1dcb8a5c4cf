//! The functions of `.bzl` files whose results matter only to analysis or to fetching. Their arguments are checked as
//! Bazel checks them, and little is kept.

use std::collections::HashSet;

use larkspur::{Context, Dict, Error, Host, HostType, NativeFunction, Result, Str, Struct, Value, functions};

use super::analysis::refuse_stand_in;
use super::environment::{Environment, RunningFile};
use super::label::resolve;
use super::signature::{Given, checked, is_identifier};
use crate::model::label::quoted;
use crate::model::{AttributeType, Label, PackageSpec, Version};

/// A value that can be stored and passed on, and little else. It holds the name of its type.
struct Opaque(Box<str>);

impl HostType for Opaque {
    fn type_name(&self) -> &str {
        &self.0
    }

    fn repr<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<String> {
        // Bazel shows the names of its Java classes, and rule sets' tests look for those.
        let version = Environment::of(cx).map_or(Version::Nine, |environment| environment.version());
        let generated = if version == Version::Seven { "AutoValue_" } else { "" };
        let class = match &*self.0 {
            "exec_group" if version == Version::Nine => "packages.DeclaredExecGroup".to_owned(),
            "exec_group" => format!("packages.{generated}ExecGroup"),
            "toolchain_type" => format!("analysis.config.{generated}ToolchainTypeRequirement"),
            "ExecTransitionFactory" => "analysis.config.ExecutionTransitionFactory".to_owned(),
            "tag_class" => format!("bazel.bzlmod.{generated}TagClass"),
            "ModuleExtension" => format!("bazel.bzlmod.{generated}ModuleExtension"),
            "LateBoundDefault" => return Ok("<late-bound default>".to_owned()),
            other => return refuse_stand_in(cx, format_args!("the text of {other}")).map(|()| format!("<{other}>")),
        };
        Ok(format!("<unknown object com.google.devtools.build.lib.{class}>"))
    }
}

/// The result of `config.bool` and its kin: the type of a build setting's value.
pub(super) struct BuildSetting(pub AttributeType);

impl HostType for BuildSetting {
    fn type_name(&self) -> &str {
        "BuildSetting"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("<build_setting.{}>", self.0.name()))
    }
}

/// The result of `transition` or `analysis_test_transition`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transition {
    General,
    ForAnalysisTest,
}

impl HostType for Transition {
    fn type_name(&self) -> &str {
        "transition"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("<{}transition object>", if *self == Self::General { "" } else { "analysis_test_" }))
    }
}

type Check = for<'a> fn(Context<'a>, &Given<'a>) -> Result<()>;

const TRANSITION: &str = "*, implementation!: callable, inputs!: list[string], outputs!: list[string]";

/// For each function: its name, its signature, the type of its result, and what else to check.
const FUNCTIONS: &[(&str, &str, &str, Check)] = &[
    ("config.exec", "exec_group: string|None", "ExecTransitionFactory", |_, _| Ok(())),
    ("config.none", "", "config.none", |_, _| Ok(())),
    ("config.target", "", "config.target", |_, _| Ok(())),
    ("configuration_field", "fragment!: string, name!: string", "LateBoundDefault", |cx, _| RunningFile::of(cx).map(drop)),
    ("exec_group", "*, toolchains: list, exec_compatible_with: list[string]", "exec_group", |cx, given| {
        check_execution(cx, given).map(drop)
    }),
    ("exec_transition", TRANSITION, "transition", |_, _| Ok(())),
    (
        "module_extension",
        "implementation!: callable, *, tag_classes: dict[tag_class], doc: string|None, environ: list[string],
        os_dependent: bool, arch_dependent: bool",
        "ModuleExtension",
        |cx, _| RunningFile::of(cx).map(drop),
    ),
    (
        "repository_rule",
        "implementation!: callable, *, attrs: dict[Attribute]|None, local: bool, environ: list[string], configure: bool,
        doc: string|None",
        "repository_rule",
        |cx, _| if Environment::of(cx)?.version() < Version::Nine { Ok(()) } else { RunningFile::of(cx).map(drop) },
    ),
    ("tag_class", "attrs: dict[Attribute], *, doc: string|None", "tag_class", |_, _| Ok(())),
];

const BUILD_SETTINGS: [(AttributeType, &str); 5] = [
    (AttributeType::Bool, "*, flag: bool"),
    (AttributeType::Int, "*, flag: bool"),
    (AttributeType::String, "*, flag: bool, allow_multiple: bool"),
    (AttributeType::StringList, "*, flag: bool, repeatable: bool"),
    (AttributeType::StringSet, "*, flag: bool, repeatable: bool"),
];

/// A dict of the functions, by name.
pub(super) fn all(cx: Context<'_>, version: Version) -> Result<Value<'_>> {
    let opaque = FUNCTIONS.iter().map(|&(name, signature, result, check)| {
        checked(name, signature, version, move |cx, given| {
            check(cx, given).and_then(|()| cx.alloc(Opaque(result.into())))
        })
    });
    let build_settings = BUILD_SETTINGS.map(|(kind, signature)| {
        checked(&format!("config.{}", kind.name()), signature, version, move |cx, given| {
            if given.is_true("repeatable") && !given.is_true("flag") {
                return Err(given.refuse("repeatable", "only a flag can be repeated"));
            }
            cx.alloc(BuildSetting(kind))
        })
    });
    let toolchain_type =
        checked("config_common.toolchain_type", "name!: string|Label, /, *, mandatory: bool", version, |cx, given| {
            let label = cx.alloc(label_here(cx, given.value("name"))?)?;
            let mandatory = cx.alloc(given.get("mandatory").is_none_or(Value::truth))?;
            let fields = [(Str::new(cx, "mandatory")?, mandatory), (Str::new(cx, "toolchain_type")?, label)];
            cx.alloc(Host::with_fields(cx, Opaque("toolchain_type".into()), Struct::new(cx, fields)?, &[])?)
        });
    let general = checked("transition", TRANSITION, version, |cx, given| {
        settings(cx, given, "inputs").and(settings(cx, given, "outputs")).and_then(|()| cx.alloc(Transition::General))
    });
    let for_tests = checked("analysis_test_transition", "*, settings!: dict[any]", version, |cx, given| {
        settings(cx, given, "settings").and_then(|()| cx.alloc(Transition::ForAnalysisTest))
    });
    let functions = opaque.chain(build_settings).chain([toolchain_type, general, for_tests]);
    Dict::collect(cx, functions.map(|function| (function.name().to_owned(), function))).map(Value::from)
}

pub(super) fn functions() -> [NativeFunction; 2] {
    functions! {
        fn opaque(cx, r#type: &str, /, **fields) {
            refuse_stand_in(cx, r#type)?;
            Host::with_fields(cx, Opaque(r#type.into()), fields.to_struct(cx)?, &[])
        }
        fn visibility(cx, value: Value<'_>, /) {
            let (file, repositories) = (RunningFile::of(cx)?, &Environment::of(cx)?.repositories);
            if cx.with_frames(|frames| frames.filter(|frame| frame.function.source().is_some()).count()) > 1 {
                return Err(Error::new("can be called only at the top level of a file"));
            }
            let texts = match value.type_name() {
                "string" => vec![value.unpack(cx)?],
                "list" => value.unpack::<Vec<&str>>(cx)?,
                _ => return Err(Error::wrong_type(value, "a string or a list of strings")),
            };
            cx.check_memory(texts.iter().map(|text| size_of::<PackageSpec>() + text.len()).sum())?;
            let canonical = |apparent: &str| repositories.canonical(file.label.repository(), apparent);
            let specs = texts.into_iter().map(|text| match PackageSpec::parse(text, &file.label, canonical) {
                Ok(spec) if spec.is_negative() => Err(Error::new(format!("{} cannot be negative", quoted(text)))),
                parsed => parsed.map_err(Error::new),
            });
            file.visibility.set(specs.collect::<Result<_>>()?).map_err(|_| Error::new("can be called only once in a file"))
        }
    }
}

/// A label, or a string as written in the file that called the running function.
pub(super) fn label_here<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Label> {
    resolve(cx, &*Environment::of(cx)?.calling_file(cx)?, value)
}

/// Checks the names of the settings that a transition reads or writes.
fn settings<'a>(cx: Context<'a>, given: &Given<'a>, parameter: &str) -> Result<()> {
    let mut seen = HashSet::new();
    let check = |setting: Value<'a>| {
        let text: &str = setting.unpack(cx)?;
        if !text.starts_with(['/', '@']) {
            let error = Error::new(format!("the setting {} is not a label", quoted(text)));
            return Err(
                error.with_help(format!("one of Bazel's own options is written `//command_line_option:{text}`"))
            );
        }
        let label = match text.strip_prefix("//command_line_option:") {
            Some(option) if parameter != "settings" && is_unstable(option) => {
                return Err(Error::new(format!("a transition cannot use the option --{option}")));
            }
            Some(option) => Label::new("", "command_line_option", option),
            None => label_here(cx, setting)?,
        };
        Environment::of(cx)?.repositories.check_declared(&label)?;
        match seen.insert(label) {
            true => Ok(()),
            false => Err(Error::new(format!("the setting {} is repeated", quoted(text)))),
        }
    };
    given.each(parameter, check).map(drop)
}

fn is_unstable(option: &str) -> bool {
    option.starts_with("experimental_")
        || (option.starts_with("incompatible_") && !option.ends_with("_toolchain_resolution"))
}

/// Checks the `cfg` of an attribute, and says whether it makes the attribute a tool.
pub(super) fn check_configuration(cfg: Value<'_>) -> Result<bool> {
    match (cfg.type_name(), cfg.as_string().map(Str::as_bytes)) {
        ("ExecTransitionFactory" | "config.none", _) | (_, Some(b"exec" | b"host")) => Ok(true),
        ("NoneType" | "transition" | "config.target", _) | (_, Some(b"target")) => Ok(false),
        _ => Err(Error::new("want \"target\", \"exec\" or a transition")),
    }
}

/// Checks the arguments that say where and with what the actions of a rule or aspect run. Gives the toolchain types.
pub(super) fn check_execution<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Vec<Label>> {
    given.each("exec_compatible_with", |constraint| label_here(cx, constraint))?;
    given.each("exec_groups", |name| match name.unpack(cx)? {
        name if is_identifier(name) && name != "default-exec-group" => Ok(()),
        name => Err(Error::new(format!("the name {} is not an identifier", quoted(name)))),
    })?;
    let mut types = given.each("toolchains", |toolchain| match toolchain.type_name() {
        "toolchain_type" => label_here(cx, cx.attr(toolchain, "toolchain_type")?.unwrap_or(toolchain)),
        _ => label_here(cx, toolchain),
    })?;
    types.sort_unstable();
    types.dedup();
    Ok(types)
}
