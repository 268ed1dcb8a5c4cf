//! Runs tests that are written in Starlark: each on a thread of its own, in parallel, within one job's limits.
//!
//! A [`Suite`] is something that must be loaded before its [`Test`]s are known, such as a file. A [`Runner`] loads
//! suites, runs their tests, and gives an [`Outcome`] for each. It uses only the public API of [`larkspur`], so a host
//! can test scripts that need its own built-ins.
//!
//! ```
//! use larkspur::{Globals, Program, Thread};
//! use larkspur_test::{Runner, Suite, Test, Verdict};
//!
//! let text = "def test_sum(t): t.eq(1 + 1, 2)\ndef test_product(t): t.eq(2 * 2, 5)";
//! let suite = Suite::new("math_test.star", || {
//!     let module = Thread::new().run(&Program::compile("math_test.star", text, &Globals::standard())?)?;
//!     Ok(Test::all_in(&module, &[], |_| Ok(Thread::new())))
//! });
//! let report = Runner::default().run(vec![suite], |_| ());
//! assert_eq!((report.passed(), report.failed()), (1, 1));
//! let Verdict::Failed(errors) = &report.outcomes[1].verdict else { panic!() };
//! assert_eq!(errors[0].location().unwrap().line, 2);
//! ```

#![forbid(unsafe_code)]

mod checks;
mod difference;
mod find;
mod junit;
mod outcome;
mod printed;
mod runner;
mod suite;

pub use crate::find::find_files;
pub use crate::outcome::{Outcome, Report, Verdict};
pub use crate::printed::{capture_prints, echo_prints, keep_printed};
pub use crate::runner::Runner;
pub use crate::suite::{Suite, Test};
