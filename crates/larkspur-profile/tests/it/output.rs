//! An output file replaces only a result of its own kind.

use std::fs;
use std::io::{ErrorKind, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use larkspur::{Globals, Program, Thread};
use larkspur_profile::{Format, OutputFile, heap_dump_function};

use crate::fixtures::{small_profile, to_pprof};

const DUMP: &[u8] = b"JAVA PROFILE 1.0.2\0";

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn somebodys_work_is_never_replaced() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), to_pprof(&small_profile()));
    let path = folder.path().join("out.pb.gz");
    let texts: [&[u8]; 4] = [b"x = 1\n", b"\n", b"\n\0", b"<!doctype html>\n<p>Mine."];
    let files = texts.into_iter().flat_map(|text| [text.to_vec(), gzipped(text)]);
    for contents in files.chain([gzipped(&[0; 10240]), whole[..whole.len() / 2].to_vec()]) {
        fs::write(&path, &contents).unwrap();
        assert_eq!(OutputFile::new(&path).unwrap_err().kind(), ErrorKind::AlreadyExists, "{contents:?}");
        for format in [Format::Pprof, Format::Hprof, Format::Page] {
            assert!(OutputFile::for_format(&path, format).is_err());
        }
        assert_eq!(fs::read(&path).unwrap(), contents);
    }
}

#[test]
fn a_result_replaces_only_an_empty_file_or_its_own_kind() {
    let (folder, profile) = (tempfile::tempdir().unwrap(), to_pprof(&small_profile()));
    let path = folder.path().join("out");
    let write = |bytes: &[u8]| OutputFile::new(&path)?.write(|out| out.write_all(bytes));
    for (result, other) in [(&profile[..], DUMP), (DUMP, &profile)] {
        fs::write(&path, "").unwrap();
        (0..2).for_each(|_| write(result).unwrap());
        assert!(write(other).is_err() && write(b"text").is_err());
        assert_eq!(fs::read(&path).unwrap(), result);
    }
    let refusal = OutputFile::for_format(&path, Format::Pprof).unwrap_err().to_string();
    assert_eq!(refusal, "the file exists and is not a pprof profile, so it is left as it is");
}

#[test]
fn a_file_that_appears_during_the_run_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let output = OutputFile::for_format(&path, Format::Pprof).unwrap();
    fs::write(&path, "mine").unwrap();
    assert!(output.write(|out| small_profile().write_pprof(out)).is_err());
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"mine".to_vec(), 1));
}

#[test]
fn a_script_cannot_dump_over_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("BUILD");
    fs::write(&path, "mine").unwrap();
    let globals = Globals::standard().builder().function(heap_dump_function(Vec::new)).build().unwrap();
    let program = Program::compile("a.star", format!("heap_dump({path:?})"), &globals).unwrap();
    assert!(Thread::new().execute(&program).unwrap_err().to_string().contains("is not a heap dump"));
    assert_eq!(fs::read(&path).unwrap(), b"mine");
}
