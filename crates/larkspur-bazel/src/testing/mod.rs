//! Tests in a workspace, for the runner of [`larkspur_test`].
//!
//! | File | Job |
//! |---|---|
//! | `files` | tests that are functions in a file, which can run macros through `t.targets` |
//! | `context` | the `ctx` of a test rule, as far as that is known without analysis |
//! | `failures` | finds the lines at which a test framework's assertions failed |
//! | `targets` | tests that are targets, made by bazel-skylib or rules_testing |

mod context;
mod failures;
mod files;
mod targets;

pub use self::files::may_define_tests;
