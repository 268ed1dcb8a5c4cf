# Every name that Bazel predeclares, by version. Its results are BUILD, BZL and SCL: the names for each kind of file.
#
# It is given the functions with real behaviour, under their own names, and these:
#   VERSION                       7, 8 or 9
#   AUTOLOADS                     the names, and the rule sets as "@name", that need no `load`
#   DEFINITIONS                   the functions of definitions.rs, by their dotted names
#   opaque(type, **fields)        a value that can be stored and passed on, and little else
#   built_in_provider(name)       a provider that takes any fields
#   built_in_aspect()             an aspect with no attributes
#   native_rule_names()           the rules in this version's table
#   native_rule(name, ...)        one of those, as native_rule.rs describes
#   internal_rule(name, labels)   a rule with the common attributes, and those named, which each hold a label
#   removed_rule(name)            a function that says where the rule must be loaded from

def since(version, **names):
    return names if VERSION >= version else {}

def before(version, **names):
    return names if VERSION < version else {}

def each(names, make):
    return {name: make() for name in names.split()}

def inert(type, **fields):
    """A function that takes anything, and whose result matters only to analysis."""
    return lambda *_args, **_kwargs: opaque(type, **fields)

def functions(names):
    return {name: inert(name) for name in names.split()}

def providers(names):
    return {name: built_in_provider(name) for name in names.split()}

def constant(value):
    return lambda *_args, **_kwargs: value

IGNORED = constant(None)

# ---- Rules ----

# The rule sets that Bazel can take rules from unasked: for each file's label, the rules that are in such a file.
RULE_SETS = dict(
    protobuf = {
        "//bazel:{}.bzl": "cc_proto_library java_lite_proto_library java_proto_library proto_library",
        "//bazel/toolchains:{}.bzl": "proto_lang_toolchain",
    },
    rules_android = {
        "//rules:rules.bzl": "aar_import android_binary android_library android_local_test android_sdk android_tools_defaults_jar",
    },
    rules_cc = {
        "//cc:{}.bzl": "cc_binary cc_import cc_library cc_shared_library cc_static_library cc_test objc_import objc_library",
        "//cc/toolchains:{}.bzl": "cc_toolchain cc_toolchain_alias fdo_prefetch_hints fdo_profile memprof_profile propeller_optimize",
    },
    rules_java = {
        "//java:{}.bzl": "java_binary java_import java_library java_plugin java_test",
        "//java/toolchains:{}.bzl": "java_package_configuration java_runtime java_toolchain",
    },
    rules_python = {"//python:{}.bzl": "py_binary py_library py_runtime py_test"},
    rules_shell = {"//shell:{}.bzl": "sh_binary sh_library sh_test"},
)

def rules_of(rule_set):
    return {name: label.format(name) for label, names in RULE_SETS[rule_set].items() for name in names.split()}

def is_autoloaded(name, rule_set):
    return name in AUTOLOADS or "@" + rule_set in AUTOLOADS

NATIVE_RULES = {name: native_rule(name) for name in native_rule_names()}

if VERSION == 7:
    # Bazel wraps these in functions, which count as macros.
    WRAPPED = "apple_cc_toolchain cc_test cc_toolchain java_test py_binary py_library py_runtime py_test".split()
    NATIVE_RULES |= {name: native_rule(name, wrapper = name) for name in WRAPPED}
    JAVA_BINARY = NATIVE_RULES["java_binary"]
    DEPLOY_JARS = {name: internal_rule(name, ["binary"], "jars") for name in ["deploy_jars", "deploy_jars_nonexec"]}
    JAVA_TEST = NATIVE_RULES["java_test"]

    def with_launcher(kwargs):
        # The wrappers always set it, so it is a dependency even under `--noimplicit_deps`.
        launcher = kwargs.get("launcher") or "@bazel_tools//tools/jdk:launcher_flag_alias"
        return kwargs | {"launcher": launcher if kwargs.get("use_launcher", True) else None}

    def java_test(**kwargs):
        JAVA_TEST(**with_launcher(kwargs))

    def java_binary(**kwargs):
        if type(kwargs.get("stamp")) == "bool":
            kwargs["stamp"] = int(kwargs["stamp"])
        JAVA_BINARY(**with_launcher(kwargs))
        tags = list(kwargs.get("tags") or [])
        if "nodeployjar" not in tags:
            DEPLOY_JARS["deploy_jars" if kwargs.get("create_executable", True) else "deploy_jars_nonexec"](
                name = kwargs["name"] + "_deployjars_internal_rule",
                binary = package_relative_label(":" + kwargs["name"]),
                jars = [kwargs["name"] + "_deploy.jar", kwargs["name"] + "_deploy.jar.unstripped"],
                tags = tags if "manual" in tags else tags + ["manual"],
                testonly = kwargs.get("testonly"),
                visibility = kwargs.get("visibility"),
            )

    NATIVE_RULES |= {"java_binary": java_binary, "java_test": java_test}
    NATIVE_RULES["java_toolchain"] = native_rule("java_toolchain", wrapper = "_java_toolchain_macro", class_name = "_java_toolchain")
else:
    for rule_set in RULE_SETS:
        for name, label in rules_of(rule_set).items():
            if is_autoloaded(name, rule_set):
                wrapper = name if rule_set in ("rules_java", "rules_python") else None
                NATIVE_RULES[name] = native_rule(name, wrapper = wrapper, rule_set = (rule_set, label))
            elif rule_set == "rules_cc" and VERSION == 9:
                NATIVE_RULES[name] = removed_rule(name)
            elif rule_set not in ("rules_cc", "rules_java"):
                NATIVE_RULES.pop(name, None)

if VERSION == 9:
    NATIVE_RULES["cc_toolchain_suite"] = lambda name, **_kwargs: NATIVE_RULES["filegroup"](name = name)

# ---- What BUILD files and `native` share ----

PACKAGE_FUNCTIONS = dict(
    existing_rule = existing_rule,
    existing_rules = existing_rules,
    exports_files = exports_files,
    glob = glob,
    module_name = module_name,
    module_version = module_version,
    package = package,
    package_group = package_group,
    package_name = package_name,
    package_relative_label = package_relative_label,
    repo_name = repo_name,
    repository_name = repository_name,
    subpackages = subpackages,
) | since(9, package_default_visibility = package_default_visibility)

def encode_text(message, indent = ""):
    """The protocol buffer text of a struct."""
    def field(name, value, indent):
        if type(value) in ("list", "tuple"):
            if [item for item in value if type(item) in ("list", "tuple", "dict")]:
                fail("field %s: a list cannot hold a list or a dict" % name)
            return "".join([field(name, item, indent) for item in value])
        if type(value) == "dict":
            return "".join([field(name, struct(key = k, value = v), indent) for k, v in value.items()])
        if type(value) == "struct":
            return "%s%s {\n%s%s}\n" % (indent, name, encode_text(value, indent + "  "), indent)
        if type(value) == "string":
            value = '"%s"' % value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        elif type(value) == "bool":
            value = str(value).lower()
        return "" if value == None else "%s%s: %s\n" % (indent, name, value)

    if type(message) != "struct":
        fail("got %s, want struct" % type(message))
    names = [name for name in dir(message) if name not in before(8, to_json = True, to_proto = True)]
    return "".join([field(name, getattr(message, name), indent) for name in names])

COMMON = dict(depset = depset, json = json, proto = opaque("proto", encode_text = encode_text), select = select)
COMMON |= since(8, set = set)

BUILD = COMMON | PACKAGE_FUNCTIONS | NATIVE_RULES | dict(environment_group = environment_group, licenses = licenses)
BUILD |= before(8, distribs = distribs)

# ---- What only .bzl files have ----

def apple_platform(name, name_in_plist):
    is_device = not name.endswith("_simulator")
    return struct(name = name, name_in_plist = name_in_plist, is_device = is_device, platform_type = name.split("_")[0])

APPLE_PLATFORMS = dict(
    catalyst = "MacOSX",
    ios_device = "iPhoneOS",
    ios_simulator = "iPhoneSimulator",
    macos = "MacOSX",
    tvos_device = "AppleTVOS",
    tvos_simulator = "AppleTVSimulator",
    visionos_device = "XROS",
    visionos_simulator = "XRSimulator",
    watchos_device = "WatchOS",
    watchos_simulator = "WatchSimulator",
)

APPLE_COMMON = functions("apple_host_system_env dotted_version target_apple_env") | providers(
    "Objc XcodeProperties XcodeVersionConfig new_objc_provider",
) | dict(
    apple_toolchain = constant(struct(
        developer_dir = constant("__BAZEL_XCODE_DEVELOPER_DIR__"),
        platform_developer_framework_dir = inert("string"),
        sdk_dir = constant("__BAZEL_XCODE_SDKROOT__"),
    )),
    platform = struct(**{name: apple_platform(name, plist) for name, plist in APPLE_PLATFORMS.items()}),
    platform_type = struct(**{name.split("_")[0]: name.split("_")[0] for name in APPLE_PLATFORMS}),
) | before(9, **providers("AppleDebugOutputs AppleDynamicFramework AppleExecutableBinary") | functions("""
    link_multi_arch_binary link_multi_arch_static_library new_dynamic_framework_provider new_executable_binary_provider
"""))

CC_INTERNAL = functions("""
    absolute_symlink actions2ctx_cheat aspect_class cc_toolchain_features cc_toolchain_variables check_private_api
    check_toplevel collect_per_file_lto_backend_opts combine_cc_toolchain_variables compute_output_name_prefix_dir
    create_cc_compile_action create_cc_compile_action_template create_header_info_with_deps create_lto_backend_action
    create_lto_backend_action_template declare_compile_output_file declare_other_output_file dynamic_library_soname
    dynamic_library_symlink dynamic_library_symlink2 exec_os expand_and_tokenize
    get_artifact_name_extension_for_category get_artifact_name_for_category get_link_args intern_seq
    intern_string_sequence_variable_value is_package_headers_checking_mode_set
    is_package_headers_checking_mode_set_for_aspect is_tree_artifact package_headers_checking_mode
    package_headers_checking_mode_for_aspect per_file_copts rule_class solib_symlink_action stl_computed_default
    wrap_link_actions
""") | dict(
    create_header_info = inert("HeaderInfo", **each(
        "modular_private_headers modular_public_headers separate_module_headers textual_headers",
        list,
    ) | each("header_module pic_header_module separate_module separate_pic_module", IGNORED)),
    freeze = lambda value: value,
)

CC_COMMON = functions("""
    action_is_enabled empty_variables get_environment_variables get_execution_requirements
    get_memory_inefficient_command_line get_tool_for_action get_tool_requirement_for_action
    implementation_deps_allowed_by_allowlist legacy_cc_flags_make_variable_do_not_use
""") | dict(
    check_experimental_cc_shared_library = constant(False),
    do_not_use_tools_cpp_compiler_present = None,
    incompatible_disable_objc_library_transition = constant(True),
) | since(
    9,
    add_go_exec_groups_to_binary_rules = constant(False),
    internal_DO_NOT_USE = constant(struct(**CC_INTERNAL)),
) | before(9, **providers("CcSharedLibraryHintInfo CcToolchainInfo launcher_provider") | functions("""
    cc_target_os_do_not_use check_experimental_cc_static_library compile configure_features create_cc_launcher_info
    create_cc_toolchain_config_info create_compilation_context create_compilation_outputs create_compile_action
    create_compile_variables create_debug_context create_extra_link_time_library create_library_to_link
    create_link_variables create_linker_input create_linking_context create_linking_context_from_compilation_outputs
    create_lto_backend_artifacts create_module_map get_build_info is_cc_toolchain_resolution_enabled_do_not_use
    is_enabled ld_tool_path link merge_cc_infos merge_compilation_contexts merge_compilation_outputs merge_debug_context
    merge_linking_contexts objcopy objcopy_tool_path register_linkstamp_compile_action
"""))

JAVA_INTERNAL = functions("""
    check_java_toolchain_is_declared_on_rule check_provider_instances collect_native_deps_dirs create_compilation_action
    create_header_compilation_action expand_java_opts get_runtime_classpath_for_archive target_kind wrap_java_info
""") | each(
    """google_legacy_api_enabled incompatible_disable_non_executable_java_binary
    incompatible_java_info_merge_runtime_module_flags""",
    lambda: constant(False),
)

JAVA_COMMON = dict(internal_DO_NOT_USE = constant(struct(**JAVA_INTERNAL))) | before(9, **providers(
    "BootClassPathInfo JavaPluginInfo JavaRuntimeClasspathInfo JavaRuntimeInfo JavaToolchainInfo provider",
) | functions("""
    compile default_javac_opts default_javac_opts_depset make_non_strict merge pack_sources run_ijar stamp_jar
"""))

PROTO_COMMON = dict(INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION = VERSION >= 9) | before(
    8,
    INCOMPATIBLE_PASS_TOOLCHAIN_TYPE = True,
    ProtoLangToolchainInfo = built_in_provider("ProtoLangToolchainInfo"),
    **functions("""
        check_collocated compile declare_generated_files experimental_filter_sources experimental_should_generate_code
        get_import_path
    """)
)

PY_INTERNAL = functions("""
    add_py_extra_pseudo_action are_action_listeners_enabled cc_toolchain_build_info_files compile copy_without_caching
    create_linking_context_from_compilation_outputs create_repo_mapping_manifest create_sources_only_manifest
    declare_constant_metadata_file declare_shareable_artifact expand_location_and_make_variables get_current_os_name
    get_label_repo_runfiles_path get_legacy_external_runfiles get_rule_name is_available_for is_bzlmod_enabled
    is_singleton_depset is_tool_configuration link linkstamp_file make_runfiles_respect_legacy_external_runfiles
    merge_linking_contexts merge_runfiles_with_generated_inits_empty_files_supplier regex_match runfiles_enabled
    share_native_deps stamp_binaries strip_opts
""") | providers("PackageSpecificationInfo") | dict(cc_helper = struct(**functions("is_valid_shared_library_artifact")))

# The providers that have moved to rule sets, by rule set. Bazel 9 has them only if it is to load them unasked.
MOVED_PROVIDERS = dict(
    protobuf = "ProtoInfo",
    rules_android = "AndroidIdeInfo",
    rules_cc = "CcInfo CcSharedLibraryHintInfo CcSharedLibraryInfo CcToolchainConfigInfo DebugPackageInfo",
    rules_java = "JavaInfo JavaPluginInfo ProguardSpecProvider",
    rules_python = "PyCcLinkParamsProvider PyInfo PyRuntimeInfo",
)

# The names that have moved to rule sets, or will. `native.legacy_globals` has them too.
LEGACY = dict(
    apple_common = struct(**APPLE_COMMON),
    cc_common = struct(**CC_COMMON),
    java_common = struct(**JAVA_COMMON),
    proto_common_do_not_use = struct(**PROTO_COMMON),
) | each(MOVED_PROVIDERS["rules_cc"], IGNORED) | before(9, cc_proto_aspect = built_in_aspect()) | {
    name: provider
    for rule_set, names in MOVED_PROVIDERS.items()
    for name, provider in providers(names).items()
    if VERSION < 9 or is_autoloaded(name, rule_set)
}

def definitions(names, prefix = ""):
    return {name: DEFINITIONS[prefix + name] for name in names.split()}

BZL = COMMON | LEGACY | providers("""
    Actions AnalysisFailureInfo AnalysisTestResultInfo DefaultInfo InstrumentedFilesInfo OutputGroupInfo
    PackageSpecificationInfo RunEnvironmentInfo
""") | definitions("""
    analysis_test_transition configuration_field exec_group module_extension repository_rule tag_class transition
""") | dict(
    Label = Label,
    android_common = struct(**functions("create_dex_merger_actions resource_source_directory") | before(
        8,
        AndroidIdeInfo = built_in_provider("AndroidIdeInfo"),
        android_platforms_transition = opaque("transition"),
        multi_cpu_configuration = opaque("transition"),
        **functions("create_device_broker_info enable_implicit_sourceless_deps_exports_compatibility")
    )),
    aspect = aspect,
    attr = opaque("attr", **attr),
    config = opaque(
        "config",
        **definitions("bool exec int string string_list", "config.") |
          since(8, **definitions("none target", "config.")) |
          since(9, **definitions("string_set", "config."))
    ),
    config_common = opaque(
        "config_common",
        FeatureFlagInfo = built_in_provider("FeatureFlagInfo"),
        config_feature_flag_transition = inert("transition"),
        toolchain_type = DEFINITIONS["config_common.toolchain_type"],
    ),
    coverage_common = opaque("coverage_common", instrumented_files_info = inert("InstrumentedFilesInfo")),
    native = struct(legacy_globals = struct(**LEGACY), **PACKAGE_FUNCTIONS | NATIVE_RULES),
    platform_common = opaque("platform_common", **providers(
        "ConstraintSettingInfo ConstraintValueInfo PlatformInfo TemplateVariableInfo ToolchainInfo",
    )),
    provider = provider,
    py_internal = struct(**PY_INTERNAL),
    rule = rule,
    struct = struct if VERSION >= 8 else built_in_provider("struct"),
    subrule = subrule,
    testing = opaque("testing", analysis_test = analysis_test, **providers("ExecutionInfo TestEnvironment")),
    visibility = visibility,
) | since(8, macro = macro, **definitions("exec_transition")) | since(
    9,
    materializer_rule = materializer_rule,
    **providers("MaterializedDepsInfo")
) | before(
    8,
    proto_common = struct(incompatible_enable_proto_toolchain_resolution = constant(False)),
    **providers("PyWrapCcInfo")
)

# ---- What .scl files have ----

# Bazel 7 treats them as .bzl files.
SCL = BZL if VERSION == 7 else dict(set = set, struct = struct, visibility = visibility)
