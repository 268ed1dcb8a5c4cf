//! Profiles without source text: what they hold, and how reports get the text back.

use std::fs;
use std::io::Read;

use larkspur_profile::profile::SourceFolder;
use larkspur_profile::{Profile, Report};

use crate::fixtures::{cpu_profile, small_profile};
use crate::report::text;

fn written_and_read(profile: &Profile) -> Profile {
    let mut file = Vec::new();
    profile.write_pprof(&mut file).unwrap();
    Profile::read_pprof(&file[..]).unwrap()
}

#[test]
fn a_file_has_no_source_text_by_default() {
    let (mut file, mut bytes) = (Vec::new(), Vec::new());
    small_profile().write_pprof(&mut file).unwrap();
    flate2::read::GzDecoder::new(&file[..]).read_to_end(&mut bytes).unwrap();
    let bytes = String::from_utf8_lossy(&bytes);
    assert!(bytes.contains("a.star") && !bytes.contains("return sorted"));
}

#[test]
fn source_is_quoted_only_from_the_file_that_ran() {
    let (folder, source) = (tempfile::tempdir().unwrap(), small_profile().sources["a.star"].to_string());
    let first_row = || {
        let mut profile = written_and_read(&small_profile());
        profile.source_folders.push(SourceFolder { prefix: String::new(), path: folder.path().into() });
        profile.read_sources();
        let table = text(|text| text.lines(&Report::new(&profile), 1));
        table.lines().nth(1).unwrap().split_once("a.star:2  ").unwrap().1.to_owned()
    };
    assert_eq!(first_row(), "(the file was not found)");
    for (contents, expected) in [
        (source.clone(), "return sorted(x)"),
        (format!("\u{feff}{}", source.replace('\n', "\r\n").trim_end()), "return sorted(x)"),
        (source.replace("f(2)", "f(3)"), "(the file has changed since it ran)"),
    ] {
        fs::write(folder.path().join("a.star"), contents).unwrap();
        assert_eq!(first_row(), expected);
    }
}

#[test]
fn a_comparison_pairs_moved_lines_without_their_text() {
    let (f, g) = ("def f():\n    one()\n    two()\n", "def g():\n    a()\n    b()\n    c()\n    d()\n");
    let mut base = cpu_profile(&[("f@a:1:2", 1), ("f@a:1:3", 2), ("g@a:4:8", 4), ("<toplevel>@a:1:9", 8)]);
    base.sources.insert("a".into(), format!("{f}{g}g()\n").into());
    let mut now = cpu_profile(&[("f@a:7:8", 1), ("f@a:7:9", 2), ("g@a:2:6", 4), ("<toplevel>@a:1:10", 8)]);
    now.sources.insert("a".into(), format!("# New.\n{g}{f}g()\n").into());
    let report = Report::compare(&written_and_read(&now), &written_and_read(&base)).unwrap();
    let lines = Vec::from_iter(report.lines().iter().map(|row| (row.key.line, row.change().own)));
    assert_eq!(lines, [(10, 0), (6, 0), (9, 0), (8, 0)]);
}

/// Version 0.1.0 wrote the file, with `--call-profile`.
#[test]
fn a_profile_of_the_first_release_opens_whole() {
    let mut profile = Profile::read_pprof(&include_bytes!("../data/release-0.1.0.pb.gz")[..]).unwrap();
    profile.read_sources();
    assert_eq!(Vec::from_iter(profile.sources.keys().map(|file| &**file)), ["lib.star", "main.star"]);
    assert_eq!(&*profile.sources["lib.star"], "def _impl(n):\n    return [abs(i) for i in range(n)]\nwork = _impl\n");
    assert_eq!(profile.notes, ["counts are exact; times are elapsed, and include the cost of recording each call"]);
    let report = Report::new(&profile).with_metric("calls").unwrap();
    let functions = profile.functions().filter(|function| &*function.name == "_impl" || &*function.name == "lambda");
    let places = Vec::from_iter(functions.map(|function| (&*function.file, function.line, function.column)));
    assert_eq!(places, [("main.star", 2, 1), ("lib.star", 1, 1), ("main.star", 4, 8), ("main.star", 4, 21)]);
    assert_eq!(report.functions()[0].cost.own, 5);
    assert!(text(|text| text.listings(&report, 2)).contains("return [abs(i) for i in range(n)]"));
}
