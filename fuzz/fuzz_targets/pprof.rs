//! Any bytes are read as a profile or refused, and a profile can be reported, compared, written and read again.

#![no_main]

use larkspur_profile::{Profile, Report};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(profile) = Profile::read_pprof(bytes) else { return };
    let report = Report::new(&profile);
    _ = (report.total(), report.functions(), report.lines(), report.macros(), report.roots(), report.folded());
    Report::compare(&profile, &profile).expect("a profile can be compared with itself").functions();

    let mut written = Vec::new();
    profile.write_pprof(&mut written).expect("a vector takes any bytes");
    let again = Profile::read_pprof(&written[..]).expect("what was written can be read");
    assert_eq!(again.metrics().len(), profile.metrics().len());
    (0..profile.metrics().len()).for_each(|metric| assert_eq!(again.total(metric), profile.total(metric)));
});
