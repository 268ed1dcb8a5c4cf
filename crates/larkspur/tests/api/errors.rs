//! What a host can learn from an error.

use std::error::Error as _;
use std::{fmt, io};

use larkspur::{Error, ErrorKind, Globals, Pos, Program};

#[derive(Debug)]
struct Outer(io::Error);

impl fmt::Display for Outer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot fetch")
    }
}

impl std::error::Error for Outer {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0)
    }
}

fn chain(error: &Error) -> Vec<String> {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    std::iter::once(error.to_string()).chain(causes.map(ToString::to_string)).collect()
}

#[test]
fn each_cause_is_kept_and_shown_once() {
    let outer = || Outer(io::Error::other("no route"));
    let error = Error::host(outer()).context("download");
    assert_eq!(chain(&error), ["download: cannot fetch", "no route"]);
    assert_eq!(error.report(false), "error: download: cannot fetch\ncaused by: no route\n");
    assert!(error.downcast_ref::<Outer>().is_some() && error.downcast_ref::<io::Error>().is_some());
    assert_eq!(chain(&Error::new("no rules").with_cause(outer())), ["no rules", "cannot fetch", "no route"]);
}

#[test]
fn every_static_error_has_its_own_span_and_help() {
    let text = "x = lenn([])\nbreak\ny = nothing";
    let error = Program::compile("a.star", text, &Globals::standard()).unwrap_err();
    let all: Vec<_> = error.all().collect();
    assert_eq!(Vec::from_iter(all.iter().map(|it| &text[it.span().unwrap()])), ["lenn", "break", "nothing"]);
    assert_eq!(Vec::from_iter(all.iter().map(Error::help)), [Some("did you mean `len`?"), None, None]);
    assert_eq!((all[1].position().unwrap().1, all[0].all().count()), (Pos(13), 1));
}

#[test]
fn the_question_mark_takes_any_error_and_keeps_what_it_was() {
    fn pass_on<E>(error: E) -> Error
    where
        Error: From<E>,
    {
        (|| -> Result<(), Error> { Err(error)? })().unwrap_err()
    }
    type Boxed = Box<dyn std::error::Error + Send + Sync>;
    let stopped = || Error::of_kind(ErrorKind::StepLimit, "too many steps");

    let error = pass_on(Outer(io::Error::other("no route")));
    assert_eq!((error.kind(), chain(&error)), (ErrorKind::Host, vec!["cannot fetch".into(), "no route".into()]));
    assert!(pass_on(Boxed::from(fmt::Error)).downcast_ref::<fmt::Error>().is_some());
    assert_eq!(pass_on("no such target").message(), "no such target");
    assert_eq!(pass_on(Boxed::from(Error::new("ours").with_help("kept"))).help(), Some("kept"));

    #[derive(Debug)]
    struct Wrapping(Box<Error>);
    impl fmt::Display for Wrapping {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("analysis failed")
        }
    }
    impl std::error::Error for Wrapping {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&*self.0)
        }
    }
    assert_eq!(pass_on(Wrapping(stopped().into())).kind(), ErrorKind::StepLimit);
    assert_eq!(pass_on(Wrapping(Error::new("ours").into())).kind(), ErrorKind::Host);
}
