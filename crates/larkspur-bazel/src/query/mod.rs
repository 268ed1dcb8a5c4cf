//! Bazel's query language, the questions that build on it, and the forms in which answers are printed.
//!
//! Each file uses only those before it:
//!
//! | Files | Job |
//! |---|---|
//! | `regex`, `lexer`, `syntax`, `pattern`, `changes` | read what the user wrote |
//! | `item`, `suites`, `loads`, `edges`, `list`, `attributes` | say what one target is, has and depends on |
//! | `parallel`, `index`, `graph`, `walk`, `visibility` | number targets, load what is needed, and search |
//! | `functions`, `evaluate`, `places`, `affected`, `check`, `answer`, `test_patterns` | work out answers |
//! | `output` | print them |

mod access;
mod affected;
mod answer;
mod attributes;
mod changes;
mod check;
mod edges;
mod evaluate;
mod functions;
mod graph;
mod index;
mod item;
mod lexer;
mod list;
mod loads;
mod output;
mod parallel;
mod pattern;
mod places;
mod regex;
mod suites;
mod syntax;
mod test_patterns;
mod visibility;
mod walk;

pub use self::answer::Answer;
pub use self::changes::Change;
pub use self::check::Fault;
pub use self::edges::Follow;
pub use self::output::{Layout, Order, Output};
pub use self::syntax::Query;
