//! What a host lends a thread for one scope. `scope.rs` makes the loans, and ends them before they could dangle.

use std::any::Any;

use super::scope::Disguised;
use super::vm::{LoadHandler, PrintHandler};

/// Names a type of state that has a lifetime, since [`Any`] cannot.
///
/// ```
/// struct Package<'h> {
///     name: &'h str,
/// }
///
/// impl larkspur::Borrowing for Package<'static> {
///     type State<'h> = Package<'h>;
/// }
/// ```
pub trait Borrowing: 'static {
    /// The state, when it borrows for `'h`.
    type State<'h>;
}

/// Each of these goes before what the thread owns, and a later state before an earlier one.
#[derive(Default)]
pub(crate) struct Loans<'l> {
    pub(crate) state: Vec<&'l dyn Any>,
    pub(crate) borrowing_state: Vec<Disguised<'l>>,
    pub(crate) loader: Option<Box<LoadHandler<'l>>>,
    pub(crate) print: Option<Box<PrintHandler<'l>>>,
}

impl Loans<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.state.is_empty() && self.borrowing_state.is_empty() && self.loader.is_none() && self.print.is_none()
    }
}
