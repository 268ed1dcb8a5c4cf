//! Which attributes a rule class or symbolic macro has, and those that Bazel's own rules have.
//!
//! Schemas are not used to check a call. They say which strings are labels, what an initializer or macro receives,
//! and what `existing_rule` reports for an attribute that was not set.

use std::sync::Arc;

use super::value::{AttributeValue, Kind, Scalar};

/// The declaration of one attribute.
#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub kind: Kind,
    pub default: AttributeValue,
    pub mandatory: bool,
    /// Whether a symbolic macro receives it as a `select`.
    pub configurable: bool,
}

/// Attributes by name, in the order of their declaration.
pub(crate) type Schema = Vec<(Box<str>, Arc<Attribute>)>;

/// What every rule has, besides `name`.
pub(crate) const COMMON: &str = "visibility transitive_configs deprecation tags testonly features compatible_with \
    restricted_to package_metadata aspect_hints target_compatible_with";

/// What a rule defined in Starlark has besides.
pub(crate) const STARLARK: &str =
    "expect_failure toolchains exec_properties exec_compatible_with exec_group_compatible_with";

/// What a test rule has besides.
pub(crate) const TEST: &str = "size timeout flaky shard_count local args";

/// What an executable rule has besides.
pub(crate) const EXECUTABLE: &str = "args output_licenses";

/// The attributes of Bazel's own rules that cannot be a `select`.
const FIXED: &str = "build_setting_default compatible_with constraint_setting constraint_values \
    default_constraint_value define_values deprecation exec_compatible_with exec_group_compatible_with executable \
    flag_values flaky flags help licenses local output_to_bindir outs package_metadata parents required_settings \
    restricted_to size tags testonly tests timeout toolchain_type transitive_configs values visibility";

/// Across Bazel's own rules, an attribute's name decides its type. Any name that is not here is a string.
const KINDS: &[(Kind, &str)] = &[
    (
        Kind::One(Scalar::Bool),
        "allow_unused_doc_comments alwayslink check_toolchain_types compressed_output create_executable executable \
        flaky generates_api heuristic_label_expansion linkshared linkstatic local neverlink output_to_bindir \
        render_main_repo_name strict system_provided testonly use_launcher use_target_platform_constraints \
        use_testrunner",
    ),
    (Kind::One(Scalar::Int), "legacy_create_init shard_count stamp"),
    (
        Kind::One(Scalar::Label),
        "actual all_files ar_files as_files build_setting_default compiler_files constraint_setting coverage_files \
        default_constraint_value dwp_files genclass header_compiler header_compiler_direct ijar interface_library \
        interpreter jacocorunner java java_runtime javabuilder launcher lib_ct_sym lib_modules linker_files linkstamp \
        main malloc module_map objcopy_files pch plugin runtime shared_library singlejar src srcjar static_library \
        strip_files timezone_data toolchain toolchain_config toolchain_type win_def_file",
    ),
    (
        Kind::List(Scalar::Label),
        "additional_compiler_inputs additional_linker_inputs allowed_toolchain_types aspect_hints \
        blacklisted_protos bootclasspath classpath_resources compatible_with constraint_values data deploy_env deps \
        dynamic_deps hermetic_srcs hermetic_static_libs javabuilder_data package_configuration \
        exec_compatible_with exported_plugins exports files hdrs implementation_deps jars non_arc_srcs outs \
        package_metadata parents plugins proguard_specs required_settings resources restricted_to runtime_deps scope \
        srcs target_compatible_with target_settings tests textual_hdrs toolchains tools transitive_configs visibility",
    ),
    (
        Kind::List(Scalar::String),
        "args conlyopts constraints copts cxxopts defines deploy_manifest_lines distribs env_inherit exports_filter \
        features flags imports includes javacopts jvm_flags licenses linkopts local_defines opts output_licenses \
        sdk_dylibs sdk_frameworks symbol_names tags user_link_flags",
    ),
    (Kind::Dict(Scalar::String, Scalar::String), "define_values env exec_properties values"),
    (Kind::Dict(Scalar::Label, Scalar::String), "flag_values"),
    (Kind::ListDict(Scalar::Label), "exec_group_compatible_with"),
];

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// The type that Bazel's own rules give to an attribute of this name.
pub(crate) fn built_in_kind(name: &str) -> Kind {
    KINDS.iter().find(|(_, names)| lists(names, name)).map_or(Kind::One(Scalar::String), |&(kind, _)| kind)
}

/// The schema for lists of names of Bazel's own attributes.
pub(crate) fn built_in(lists_of_names: &[&str]) -> Schema {
    let mut schema = Schema::new();
    for name in lists_of_names.iter().flat_map(|names| names.split_whitespace()) {
        let kind = built_in_kind(name);
        let attribute = Attribute { kind, default: kind.zero(), mandatory: false, configurable: !lists(FIXED, name) };
        declare(&mut schema, name, Arc::new(attribute));
    }
    schema
}

/// Adds an attribute, or replaces the one of that name.
pub(crate) fn declare(schema: &mut Schema, name: &str, attribute: Arc<Attribute>) {
    match schema.iter_mut().find(|(declared, _)| **declared == *name) {
        Some((_, declared)) => *declared = attribute,
        None => schema.push((name.into(), attribute)),
    }
}

pub(crate) fn find<'a>(schema: &'a Schema, name: &str) -> Option<&'a Attribute> {
    schema.iter().find(|(declared, _)| **declared == *name).map(|(_, attribute)| &**attribute)
}
