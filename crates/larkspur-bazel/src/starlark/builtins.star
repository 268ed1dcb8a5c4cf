# Every name that Bazel predeclares, by version. Its results are BZL and BUILD: the names for each kind of file.
#
# It is given VERSION, the functions with real behaviour (under their own names), and these:
#   opaque(type, **fields)           a value that can be stored and passed on, and little else
#   built_in_rule(name, attributes)  a rule class with the common attributes and those named
#   removed_rule(name)               a function that says where the rule must be loaded from
#   check_providers(**lists)         fails if a list of providers has None in it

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
    return each(names, provider)

def constant(value):
    return lambda *_args, **_kwargs: value

IGNORED = constant(None)

# ---- Rules ----

TEST = " size timeout flaky shard_count local args env env_inherit"
BINARY = " args env output_licenses"
TOOLS = " licenses toolchains exec_properties exec_compatible_with exec_group_compatible_with"
SOURCES = "srcs deps data" + TOOLS
CC = SOURCES + """ copts conlyopts cxxopts defines local_defines includes linkopts linkstatic additional_linker_inputs
    win_def_file"""
CC_PROGRAM = CC + " dynamic_deps malloc nocopts stamp"
JAVA = SOURCES + " javacopts plugins resources resource_strip_prefix"
JAVA_PROGRAM = JAVA + """ runtime_deps classpath_resources create_executable deploy_manifest_lines jvm_flags launcher
    main_class stamp use_launcher use_testrunner"""
PYTHON = SOURCES + " imports srcs_version"
PYTHON_PROGRAM = PYTHON + " main legacy_create_init python_version stamp"

def rules(others = "", **attributes):
    """The names of some rules' own attributes. Those of the `others` are not recorded."""
    return each(others, constant("")) | attributes

RULES = rules(
    """action_listener cc_libc_top_alias config_feature_flag environment extra_action java_package_configuration
    java_plugins_flag_alias java_runtime java_toolchain""",
    alias = "actual",
    config_setting = "licenses values define_values flag_values constraint_values",
    constraint_setting = "licenses default_constraint_value",
    constraint_value = "licenses constraint_setting",
    filegroup = "licenses distribs srcs output_group data output_licenses",
    genquery = "deps data scope strict expression opts compressed_output" + TOOLS,
    genrule = """srcs tools outs cmd cmd_bash cmd_bat cmd_ps output_to_bindir local message output_licenses executable
        heuristic_label_expansion stamp distribs""" + TOOLS,
    java_binary = JAVA_PROGRAM + BINARY + " deploy_env",
    java_import = "jars srcjar deps data exports runtime_deps neverlink constraints proguard_specs" + TOOLS,
    java_library = JAVA + " runtime_deps exports exported_plugins neverlink proguard_specs",
    java_plugin = JAVA + " generates_api neverlink processor_class proguard_specs",
    java_test = JAVA_PROGRAM + TEST + " test_class",
    label_flag = "build_setting_default help",
    label_setting = "build_setting_default help",
    platform = """licenses constraint_values parents remote_execution_properties exec_properties flags required_settings
        missing_toolchain_error check_toolchain_types allowed_toolchain_types""",
    starlark_doc_extract = "deps data src symbol_names render_main_repo_name allow_unused_doc_comments" + TOOLS,
    test_suite = "licenses tests",
    toolchain = """licenses toolchain_type exec_compatible_with use_target_platform_constraints target_settings
        toolchain""",
    toolchain_type = "no_match_error",
)

# Bazel 9 keeps these names, to say that they must be loaded.
CC_RULES = rules(
    """cc_static_library cc_toolchain cc_toolchain_alias fdo_prefetch_hints fdo_profile memprof_profile objc_import
    propeller_optimize""",
    cc_binary = CC_PROGRAM + BINARY + " linkshared",
    cc_import = "hdrs deps data alwayslink interface_library shared_library static_library system_provided" + TOOLS,
    cc_library = CC + """ hdrs textual_hdrs implementation_deps additional_compiler_inputs alwayslink include_prefix
        strip_include_prefix linkstamp""",
    cc_shared_library = """deps dynamic_deps additional_linker_inputs exports_filter shared_lib_name
        user_link_flags""" + TOOLS,
    cc_test = CC_PROGRAM + TEST,
    objc_library = CC + """ hdrs textual_hdrs non_arc_srcs implementation_deps alwayslink module_map module_name pch
        sdk_dylibs sdk_frameworks""",
)

# Bazel 9 lacks these. Bazel 8 loads most of them unasked, from rule sets that keep their names.
LANGUAGE_RULES = rules(
    """aar_import android_binary android_device android_device_script_fixture android_host_service_fixture
    android_instrumentation_test android_library android_local_test android_sdk android_tools_defaults_jar
    apple_cc_toolchain available_xcodes cc_toolchain_suite j2objc_library proto_lang_toolchain py_runtime xcode_config
    xcode_config_alias xcode_version""",
    cc_proto_library = "deps data",
    java_lite_proto_library = "deps data",
    java_proto_library = "deps data",
    proto_library = SOURCES + " exports import_prefix strip_import_prefix",
    py_binary = PYTHON_PROGRAM + BINARY,
    py_library = PYTHON,
    py_test = PYTHON_PROGRAM + TEST,
    sh_binary = SOURCES + BINARY,
    sh_library = SOURCES,
    sh_test = SOURCES + TEST,
)

ALL_RULES = RULES | CC_RULES | LANGUAGE_RULES

def plain(attributes_by_name):
    return {name: built_in_rule(name, names) for name, names in attributes_by_name.items()}

def wrapped(names):
    """Rules that Bazel wraps in a function of the same name, which makes them count as macros."""
    return {name: built_in_rule(name, ALL_RULES[name], wrapper = name) for name in names.split()}

JAVA_BINARY = plain(rules("deploy_jars deploy_jars_nonexec", java_binary = RULES["java_binary"]))

def java_binary(**kwargs):
    JAVA_BINARY["java_binary"](**kwargs)
    tags = list(kwargs.get("tags") or [])
    if "nodeployjar" not in tags:
        JAVA_BINARY["deploy_jars" if kwargs.get("create_executable", True) else "deploy_jars_nonexec"](
            name = kwargs["name"] + "_deployjars_internal_rule",
            binary = package_relative_label(":" + kwargs["name"]),
            tags = tags if "manual" in tags else tags + ["manual"],
            testonly = kwargs.get("testonly"),
            visibility = kwargs.get("visibility"),
        )

if VERSION == 7:
    NATIVE_RULES = plain(ALL_RULES) | dict(
        java_binary = java_binary,
        java_toolchain = built_in_rule("_java_toolchain", RULES["java_toolchain"], wrapper = "java_toolchain"),
    ) | wrapped("apple_cc_toolchain cc_test cc_toolchain java_test py_binary py_library py_runtime py_test")
elif VERSION == 8:
    NATIVE_RULES = plain(ALL_RULES) | wrapped("""
        java_binary java_import java_library java_package_configuration java_plugin java_runtime java_test
        java_toolchain py_binary py_library py_runtime py_test
    """)
else:
    NATIVE_RULES = plain(RULES) | {name: removed_rule(name) for name in CC_RULES}
    NATIVE_RULES["cc_toolchain_suite"] = lambda name, **_kwargs: NATIVE_RULES["filegroup"](name = name)

# ---- What BUILD files and `native` share ----

PACKAGE_FUNCTIONS = dict(
    existing_rule = existing_rule,
    existing_rules = existing_rules,
    exports_files = IGNORED,
    glob = glob,
    module_name = module_name,
    module_version = module_version,
    package = package,
    package_group = IGNORED,
    package_name = package_name,
    package_relative_label = package_relative_label,
    repo_name = constant(""),
    repository_name = constant("@"),
    subpackages = subpackages,
) | since(8, package_default_visibility = package_default_visibility)

def encode_text(message, indent = ""):
    """The protocol buffer text of a struct."""
    def field(name, value, indent):
        if type(value) in ("list", "tuple"):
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

    names = [name for name in dir(message) if name not in before(8, to_json = True, to_proto = True)]
    return "".join([field(name, getattr(message, name), indent) for name in names])

COMMON = dict(depset = depset, json = json, proto = struct(encode_text = encode_text), select = select)
COMMON |= since(8, set = set)

BUILD = COMMON | PACKAGE_FUNCTIONS | NATIVE_RULES | dict(environment_group = IGNORED, licenses = IGNORED)
BUILD |= before(9, distribs = IGNORED)

# ---- What only .bzl files have ----

def analysis_test(name, implementation, attrs = {}, fragments = [], toolchains = [], attr_values = {}):
    built_in_rule(name + "_test", TOOLS + TEST, attrs = attrs)(name = name, **attr_values)

def aspect(*_args, provides = [], required_providers = [], required_aspect_providers = [], **_kwargs):
    check_providers(provides = provides, required_providers = required_providers)
    check_providers(required_aspect_providers = required_aspect_providers)
    return opaque("Aspect")

def toolchain_type(name, *, mandatory = True):
    return opaque("toolchain_type", toolchain_type = Label(name), mandatory = mandatory)

def build_setting(type):
    return inert("BuildSetting", build_setting_default = attr[type](mandatory = True, configurable = False))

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
    ProtoLangToolchainInfo = provider(),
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

# The names that have moved to rule sets, or will. `native.legacy_globals` has them too.
LEGACY = dict(
    apple_common = struct(**APPLE_COMMON),
    cc_common = struct(**CC_COMMON),
    java_common = struct(**JAVA_COMMON),
    proto_common_do_not_use = struct(**PROTO_COMMON),
) | each(
    "CcInfo CcSharedLibraryHintInfo CcSharedLibraryInfo CcToolchainConfigInfo DebugPackageInfo",
    provider if VERSION < 9 else IGNORED,
) | before(9, cc_proto_aspect = opaque("Aspect"), **providers("""
    AndroidIdeInfo JavaInfo JavaPluginInfo ProguardSpecProvider ProtoInfo PyCcLinkParamsProvider PyInfo PyRuntimeInfo
"""))

BZL = COMMON | LEGACY | providers("""
    Actions AnalysisFailureInfo AnalysisTestResultInfo DefaultInfo InstrumentedFilesInfo OutputGroupInfo
    PackageSpecificationInfo RunEnvironmentInfo
""") | dict(
    Label = Label,
    analysis_test_transition = inert("transition"),
    android_common = struct(**functions("create_dex_merger_actions resource_source_directory") | before(
        8,
        AndroidIdeInfo = provider(),
        android_platforms_transition = opaque("transition"),
        multi_cpu_configuration = opaque("transition"),
        **functions("create_device_broker_info enable_implicit_sourceless_deps_exports_compatibility")
    )),
    aspect = aspect,
    attr = struct(**{name: make for name, make in attr.items() if VERSION >= 9 or name != "label_list_dict"}),
    config = struct(
        exec = inert("ExecTransitionFactory"),
        **{name: build_setting(name) for name in ["bool", "int", "string", "string_list"]} |
          since(8, none = inert("transition"), target = inert("transition")) |
          since(9, string_set = build_setting("string_list"))
    ),
    config_common = struct(
        FeatureFlagInfo = provider(),
        config_feature_flag_transition = inert("transition"),
        toolchain_type = toolchain_type,
    ),
    configuration_field = inert("LateBoundDefault"),
    coverage_common = struct(instrumented_files_info = inert("InstrumentedFilesInfo")),
    exec_group = inert("exec_group"),
    module_extension = inert("ModuleExtension"),
    native = struct(legacy_globals = struct(**LEGACY), **PACKAGE_FUNCTIONS | NATIVE_RULES),
    platform_common = struct(**providers(
        "ConstraintSettingInfo ConstraintValueInfo PlatformInfo TemplateVariableInfo ToolchainInfo",
    )),
    provider = provider,
    py_internal = struct(**PY_INTERNAL),
    repository_rule = inert("repository_rule"),
    rule = rule,
    struct = struct if VERSION >= 8 else provider(),
    subrule = inert("Subrule"),
    tag_class = inert("tag_class"),
    testing = struct(analysis_test = analysis_test, **providers("ExecutionInfo TestEnvironment")),
    transition = inert("transition"),
    visibility = IGNORED,
) | since(8, exec_transition = inert("transition"), macro = macro) | since(
    9,
    MaterializedDepsInfo = provider(),
    materializer_rule = rule,
) | before(
    8,
    PyWrapCcInfo = provider(),
    proto_common = struct(incompatible_enable_proto_toolchain_resolution = constant(False)),
)
