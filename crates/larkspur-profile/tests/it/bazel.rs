//! Profiles with the conventions of Bazel's `--starlark_cpu_profile`.

use std::fs;
use std::io::Read;

use expect_test::expect;
use larkspur_profile::profile::{Function, LabelsId, Location, Metric, SourceFolder};
use larkspur_profile::{Profile, Report};

use crate::fixtures::to_pprof;
use crate::report::text;

/// A top level is named after its file, a built-in is in the file `<builtin>`, and paths are absolute.
fn bazel_profile() -> Profile {
    let mut profile = Profile::new([("CPU", "microseconds")]);
    profile.period = Some((10_000, Metric::new("CPU", "microseconds")));
    let (first, second, macros) = ("/ci/w/a/BUILD", "/ci/w/b/BUILD", "/ci/w/defs.bzl");
    let stacks: [(&[_], _); 3] = [
        (&[(first, first, 1), ("slow", macros, 2), ("sorted", "<builtin>", 0)], 1_500_000),
        (&[(second, second, 1), ("quick", macros, 4)], 300_000),
        (&[(second, second, 1), ("quick", macros, 4), ("helper", "/ci/w/secret.txt", 1)], 200_000),
    ];
    for (frames, micros) in stacks {
        let frames = Vec::from_iter(frames.iter().map(|&(name, file, line)| {
            let function = profile.add_function(Function { name: name.into(), file: file.into(), line, column: 0 });
            profile.add_location(Location { function, line, column: 0 })
        }));
        let stack = profile.add_stack(frames);
        profile.add_sample(stack, LabelsId::NONE, &[micros]);
    }
    // Our own files are known by the name of their mapping.
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&to_pprof(&profile)[..]).read_to_end(&mut bytes).unwrap();
    let name = bytes.windows(8).position(|window| window == b"starlark").unwrap();
    bytes[name] = b'S';
    Profile::read_pprof(&bytes[..]).unwrap()
}

#[test]
fn a_report_scales_time_finds_macros_and_quotes_only_starlark_files() {
    let (mut profile, checkout) = (bazel_profile(), tempfile::tempdir().unwrap());
    fs::write(checkout.path().join("defs.bzl"), "def slow():\n    sorted(x)\ndef quick():\n    helper()\n").unwrap();
    fs::write(checkout.path().join("secret.txt"), "secret\n").unwrap();
    profile.source_folders.push(SourceFolder { prefix: String::new(), path: checkout.path().into() });
    profile.read_sources();
    let report = Report::new(&profile);
    let tables = text(|text| {
        text.totals(&report).and(text.macros(&report, 9)).and(text.roots(&report, 9)).and(text.lines(&report, 9))
    });
    expect![[r#"
        CPU: 2.00s
          written by Bazel, which charges all of a function's time to the first line that it sampled there
          source is shown as it is now: this profile cannot tell whether it has changed

             total  total%  macro
             1.50s  75.00%  slow
          500.00ms  25.00%  quick

             total  total%  root
             1.50s  75.00%  slow
          500.00ms  25.00%  quick

              self   self%     total  total%  line                source
             1.50s  75.00%     1.50s  75.00%  /ci/w/defs.bzl:2    sorted(x)
          300.00ms  15.00%  500.00ms  25.00%  /ci/w/defs.bzl:4    helper()
          200.00ms  10.00%  200.00ms  10.00%  /ci/w/secret.txt:1  (the file was not found)
    "#]]
    .assert_eq(&tables);
}
