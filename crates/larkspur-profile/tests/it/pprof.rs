//! Writing and reading pprof files.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs};

use larkspur_profile::profile::{Label, LabelValue, LabelsId};
use larkspur_profile::{Error, Profile, Report};

use crate::fixtures::{cpu_profile, small_profile, to_pprof};

/// Set `UPDATE_EXPECT=1` to generate the code afresh.
#[test]
fn generated_code_matches_the_schema() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let schema = protox::compile(["profile.proto"], [root.join("../../proto")]).unwrap();
    let directory = tempfile::tempdir().unwrap();
    prost_build::Config::new().out_dir(directory.path()).compile_fds(schema).unwrap();
    let generated = fs::read_to_string(directory.path().join("perftools.profiles.rs")).unwrap();
    let committed = root.join("src/format/pprof/proto.rs");
    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(&committed, &generated).unwrap();
    }
    assert_eq!(fs::read_to_string(committed).unwrap(), generated);
}

#[test]
fn a_profile_survives_a_round_trip() {
    let mut profile = small_profile();
    profile.start = Some(UNIX_EPOCH + Duration::from_secs(1_700_000_000));
    profile.duration = Duration::from_millis(120);
    profile.set_default_metric("samples").unwrap();
    let sized = profile.add_labels([Label { key: "bytes".into(), value: LabelValue::Number(24, "bytes".into()) }]);
    let stack = profile.add_stack([]);
    profile.add_sample(stack, sized, &[1, 2]);

    let read = Profile::read_pprof(&to_pprof(&profile)[..]).unwrap();
    assert_eq!(to_pprof(&read), to_pprof(&profile));
    assert_eq!((read.start, read.duration, read.default_metric()), (profile.start, profile.duration, 0));
    assert_eq!((&read.notes, &read.sources, &read.period), (&profile.notes, &profile.sources, &profile.period));
    assert_eq!(Report::new(&read).lines(), Report::new(&profile).lines());
    assert_eq!(Report::new(&read).label("bytes"), Report::new(&profile).label("bytes"));
}

#[test]
fn shared_names_get_a_suffix_that_reading_takes_off() {
    let profile =
        cpu_profile(&[("f@a:1:1 len len@a:2:2 _impl@a:3:3 _impl@b+:3:3 lambda@a:5:5 lambda@a:4:4 lambda@b:4:4", 1)]);
    let names =
        ["f", "len built-in", "len", "_impl in a", "_impl in b~", "lambda in a #2", "lambda in a #1", "lambda in b"];
    assert_eq!(profile.unique_names(), names);
    let read = Profile::read_pprof(&to_pprof(&profile)[..]).unwrap();
    assert!(read.functions().eq(profile.functions()));
}

fn unzipped(profile: &Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&to_pprof(profile)[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn cut_and_foreign_files_are_refused() {
    let whole = to_pprof(&small_profile());
    let foreign: [&[u8]; 4] =
        [b"def f():\n    pass\n", b"{\"traceEvents\": []}", b"\x89PNG\r\n", b"JAVA PROFILE 1.0.2\0"];
    for bytes in (0..whole.len()).map(|length| &whole[..length]).chain(foreign) {
        let error = Profile::read_pprof(bytes).unwrap_err().to_string();
        assert!(error.starts_with("not a valid pprof profile: it is "), "{error}");
    }
}

#[test]
fn damaged_files_are_refused_or_make_a_report() {
    let whole = unzipped(&small_profile());
    assert_eq!(Profile::read_pprof(&whole[..]).unwrap().total(0), 100);
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] = random.u8(..);
        let Ok(profile) = Profile::read_pprof(&bytes[..]) else { continue };
        accepted += 1;
        let report = Report::compare(&profile, &small_profile()).unwrap_or_else(|_| Report::new(&profile));
        crate::report::text(|text| text.roots(&report, 9).and(text.lines(&report, 9)).and(text.listings(&report, 9)));
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}

#[test]
fn values_that_would_overflow_are_refused() {
    let mut profile = small_profile();
    let stack = profile.add_stack([]);
    profile.add_sample(stack, LabelsId::NONE, &[1, i64::MIN]);
    assert!(matches!(Profile::read_pprof(&to_pprof(&profile)[..]), Err(Error::Overflow)));
}
