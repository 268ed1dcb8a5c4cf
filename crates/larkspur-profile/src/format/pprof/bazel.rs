//! Reading the profiles that Bazel writes for `--starlark_cpu_profile`, which name things in their own way.

use crate::profile::{Function, Profile, TOPLEVEL};

/// The file that Bazel gives a built-in.
const BUILT_IN: &str = "<builtin>";

/// A function of another tool's profile, as ours would have it. Only Bazel's conventions are known.
pub(super) fn translate(mut function: Function) -> Function {
    if &*function.file == BUILT_IN {
        function.file = "".into();
    } else if function.has_source() && function.name == function.file {
        function.name = TOPLEVEL.into();
    }
    function
}

/// Warns of what Bazel's profiler gets wrong, if it wrote `profile`.
pub(super) fn add_notes(profile: &mut Profile) {
    if matches!(profile.metrics(), [only] if only.name == "CPU" && only.unit == "microseconds") {
        let note = "written by Bazel, which charges all of a function's time to the first line that it sampled there";
        profile.notes.push(note.to_owned());
    }
}
