//! The functions that describe the package that is being built, and declare its files and groups.

use std::collections::HashSet;

use bstr::ByteSlice;
use larkspur::{Context, Error, NativeFunction, Result, Value, functions};

use super::builder::PackageBuilder;
use super::environment::Environment;
use super::label::resolve;
use super::members::Member;
use super::select::is_select;
use super::signature::{Given, checked};
use crate::model::AttributeType::{self, Bool, Distribs, LabelList, License, StringList};
use crate::model::label::{quoted, target_name};
use crate::model::visibility::{VisibilityCheck, also_visible_to};
use crate::model::{AttributeValue, File, FileKind, Label, LabelRef, PackageGroup, PackageSpec, Version};

const PACKAGE: &str = "*, default_visibility, default_testonly, default_deprecation, features, licenses, distribs @7,
    default_compatible_with, default_restricted_to, default_applicable_licenses, default_package_metadata,
    default_hdrs_check: string, transitive_visibility: string|Label @9";

pub(super) fn functions(version: Version) -> Vec<NativeFunction> {
    let simple = functions! {
        fn package_default_visibility(cx) {
            let builder = PackageBuilder::of(cx)?;
            let default = builder.members.borrow().package.defaults.visibility.clone();
            Ok(also_visible_to(default, &builder.build_file))
        }
        fn package_name(cx) {
            Ok(PackageBuilder::of(cx)?.build_file.package())
        }
        fn package_relative_label(cx, input: Value<'_>, /) {
            resolve(cx, &PackageBuilder::around(cx)?.build_file, input)
        }
        fn repo_name(cx) {
            Ok(PackageBuilder::of(cx)?.build_file.repository())
        }
        fn repository_name(cx) {
            Ok(format!("@{}", PackageBuilder::of(cx)?.build_file.repository()))
        }
        fn module_name(cx) {
            let builder = PackageBuilder::of(cx)?;
            Ok(builder.environment.repositories.module_manifest(builder.build_file.repository()).map(|it| &it.name))
        }
        fn module_version(cx) {
            let builder = PackageBuilder::of(cx)?;
            Ok(builder.environment.repositories.module_manifest(builder.build_file.repository()).map(|it| &it.version))
        }
    };
    let environment_group = "*, name!: string, environments!: list[string/Label], defaults!: list[string/Label]";
    let declaring = [
        checked("package", PACKAGE, version, package),
        checked("licenses", "license_strings!: list, /", version, licenses),
        checked("distribs", "distribution_strings!, /", version, distribs),
        checked("exports_files", "srcs!: list, visibility: list|None, licenses: list|None", version, exports_files),
        checked("package_group", "*, name!: string, packages: list[string], includes: list", version, package_group),
        checked("environment_group", environment_group, version, check_environment_group),
    ];
    simple.into_iter().chain(declaring).collect()
}

/// An argument as a value of some type of attribute, if the call has it.
fn typed<'a>(cx: Context<'a>, given: &Given<'a>, name: &str, kind: AttributeType) -> Result<Option<AttributeValue>> {
    let builder = PackageBuilder::of(cx)?;
    let detach = |value| match is_select(value) {
        true => Err(Error::new("it cannot be a select")),
        false => builder.detach(cx, kind, value).and_then(|it| builder.keep(it.heap_size()).map(|()| it)),
    };
    given.raw(name).map(detach).transpose().map_err(|error| given.blame(name, error))
}

fn visibility<'a>(cx: Context<'a>, given: &Given<'a>, name: &str) -> Result<Option<Vec<Label>>> {
    let labels = typed(cx, given, name, LabelList)?.map(|value| value.labels());
    let mut check = VisibilityCheck::default();
    labels.iter().flatten().for_each(|label| check.add(label.as_ref()));
    check.finish(Environment::of(cx)?.version()).map(|()| labels).map_err(|reason| given.refuse(name, reason))
}

fn strings(value: AttributeValue) -> Vec<Box<str>> {
    match value {
        AttributeValue::String(text) => vec![text.to_str_lossy().into()],
        AttributeValue::List(items) => items.into_iter().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn package<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    let builder = PackageBuilder::outside_macros(cx)?;
    if builder.has_called_package.replace(true) {
        return Err(Error::new("can be called only once in a package"));
    } else if given.is_empty() {
        return Err(Error::new("it needs at least one argument"));
    } else if given.has("default_applicable_licenses") && given.has("default_package_metadata") {
        return Err(given.refuse("default_applicable_licenses", "it is the old name of default_package_metadata"));
    }
    let typed = |name, kind| typed(cx, given, name, kind);
    let mut defaults = builder.members.borrow().package.defaults.clone();
    defaults.visibility = visibility(cx, given, "default_visibility")?.unwrap_or(defaults.visibility);
    defaults.testonly =
        typed("default_testonly", Bool)?.map_or(defaults.testonly, |it| it == AttributeValue::Bool(true));
    let deprecation = typed("default_deprecation", AttributeType::String)?;
    defaults.deprecation = deprecation.map_or(defaults.deprecation, |text| strings(text).pop());
    defaults.features.extend(typed("features", StringList)?.into_iter().flat_map(strings));
    defaults.licenses = typed("licenses", License)?.map_or(defaults.licenses, strings);
    let metadata = typed("default_package_metadata", LabelList)?.or(typed("default_applicable_licenses", LabelList)?);
    defaults.package_metadata = metadata.map_or(defaults.package_metadata, |value| value.labels());
    for name in
        ["default_compatible_with", "default_restricted_to", "default_package_metadata", "default_applicable_licenses"]
    {
        let mut labels = typed(name, LabelList)?.map(|value| value.labels()).unwrap_or_default();
        labels.sort_unstable();
        if let Some(pair) = labels.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(given.refuse(name, format!("the label {} is repeated", pair[0])));
        }
    }
    typed("distribs", Distribs)?;
    builder.members.borrow_mut().package.defaults = defaults;
    Ok(Value::NONE)
}

fn licenses<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    let builder = PackageBuilder::outside_macros(cx)?;
    match typed(cx, given, "license_strings", License) {
        Ok(licenses) => {
            builder.members.borrow_mut().package.defaults.licenses = licenses.map(strings).unwrap_or_default()
        }
        Err(error) => builder.report(cx, error, b"")?,
    }
    Ok(Value::NONE)
}

fn distribs<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    let builder = PackageBuilder::outside_macros(cx)?;
    typed(cx, given, "distribution_strings", Distribs).map(drop).or_else(|error| builder.report(cx, error, b""))?;
    Ok(Value::NONE)
}

fn exports_files<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    let builder = PackageBuilder::of(cx)?;
    let public = vec![LabelRef::PUBLIC.to_label()];
    let visibility = given.get("visibility").map(|_| visibility(cx, given, "visibility")).transpose()?.flatten();
    let mut visibility = visibility.filter(|labels| !labels.contains(&public[0])).unwrap_or_else(|| public.clone());
    let is_exported_by_macro = !builder.macros.borrow().is_empty();
    if let Some(call) = builder.macros.borrow().last() {
        visibility = also_visible_to(visibility, &call.file);
    }
    given.get("licenses").map(|_| typed(cx, given, "licenses", License)).transpose()?;
    // Bazel knows two visibilities to be the same only if they are one of its two constants.
    let is_constant = visibility == public || visibility.iter().all(|label| label.as_ref() == LabelRef::PRIVATE);
    let bytes_each = size_of::<File>() + visibility.iter().map(|it| size_of::<Label>() + it.text_len()).sum::<usize>();
    let mut names = given.each("srcs", |name| name.unpack::<&str>(cx))?;
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(*name));
    for name in names {
        let name = target_name(name).map_err(|reason| given.refuse("srcs", reason))?;
        cx.charge(1 + visibility.len()).and_then(|()| builder.keep(bytes_each + name.len()))?;
        builder.check_boundary(cx, name, b"srcs")?;
        let (kind, members) = (FileKind::Exported(visibility.clone()), &mut *builder.members.borrow_mut());
        let Some(member) = members.find(name) else {
            members.check_free(name, builder.own_macro().as_ref().map(|call| &*call.name))?;
            members.add_file(File { name: name.into(), kind, is_exported_by_macro });
            continue;
        };
        let Member::File(position) = member else { return Err(members.clash(name, member)) };
        match &mut members.package.declared_files[position as usize].kind {
            FileKind::Output(_) => return Err(members.clash(name, member)),
            old @ FileKind::Exported(_) if *old != kind || !is_constant => {
                return Err(Error::new(format!("the visibility of {} is declared twice", quoted(name))));
            }
            old => *old = kind,
        }
    }
    Ok(Value::NONE)
}

fn package_group<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    let builder = PackageBuilder::of(cx)?;
    let includes = typed(cx, given, "includes", LabelList)?.map(|value| value.labels()).unwrap_or_default();
    let name = target_name(given.text("name")?).map_err(|reason| given.refuse("name", reason))?;
    let canonical =
        |apparent: &str| builder.environment.repositories.canonical(builder.build_file.repository(), apparent);
    // Bazel 8 learnt to name other repositories here after 9.0 came out.
    let takes_repositories = !matches!(builder.environment.repositories.setup.release(), [..=7, ..] | [9, 0, _]);
    let mut packages = Vec::new();
    for text in given.each("packages", |text| text.unpack::<&str>(cx))? {
        builder.keep(size_of::<PackageSpec>() + text.len())?;
        // Before Bazel 9, an entry could also be written as in a rule's `visibility`.
        let is_lenient = builder.environment.version() < Version::Nine;
        let text = text.strip_suffix(":__pkg__").filter(|_| is_lenient).unwrap_or(text);
        let recursive = text.strip_suffix(":__subpackages__").filter(|_| is_lenient);
        let recursive = recursive.map(|above| format!("{}/...", above.strip_suffix('/').unwrap_or(above)));
        match PackageSpec::parse(recursive.as_deref().unwrap_or(text), &builder.build_file, canonical) {
            Ok(_) if text.trim_start_matches('-').starts_with('@') && !takes_repositories => {
                builder.report(
                    cx,
                    Error::new(format!("{} must start with `//` in this Bazel", quoted(text))),
                    b"packages",
                )?;
            }
            Ok(spec) => packages.push(spec),
            Err(reason) => builder.report(cx, Error::new(reason), b"packages")?,
        }
    }
    builder.keep(size_of::<PackageGroup>() + name.len())?;
    builder.check_boundary(cx, name, b"name")?;
    let parenthesis = builder.origin(cx, None)?.parenthesis;
    let members = &mut *builder.members.borrow_mut();
    members.check_free(name, builder.own_macro().as_ref().map(|call| &*call.name))?;
    members.add_group(PackageGroup { name: name.into(), packages, includes, parenthesis });
    Ok(Value::NONE)
}

/// No question that can be asked here is about an environment group, so it is only checked.
fn check_environment_group<'a>(cx: Context<'a>, given: &Given<'a>) -> Result<Value<'a>> {
    let builder = PackageBuilder::outside_macros(cx)?;
    let name = target_name(given.text("name")?).map_err(|reason| given.refuse("name", reason))?;
    builder.members.borrow().check_free(name, None)?;
    let labels = |name| typed(cx, given, name, LabelList).map(|value| value.map(|it| it.labels()).unwrap_or_default());
    let (mut environments, defaults) = (labels("environments")?, labels("defaults")?);
    environments.sort_unstable();
    if environments.is_empty() {
        return Err(given.refuse("environments", "it cannot be empty"));
    } else if let Some(label) = environments.iter().find(|it| !it.as_ref().is_beside(builder.build_file.as_ref())) {
        builder.report(cx, Error::new(format!("{label} is not in the group's package")), b"environments")?;
    } else if let Some(label) = defaults.iter().find(|label| environments.binary_search(label).is_err()) {
        builder.report(cx, Error::new(format!("{label} is not among the environments")), b"defaults")?;
    }
    Ok(Value::NONE)
}
