//! The variables of the calls under way, for a debugger.

use crate::base::Site;
use crate::runtime::{Context, FrameView, Value};

/// A call that is under way, as [`Context::call_stack`] found it.
#[derive(Debug)]
pub struct DebugFrame<'a> {
    /// The function, and the point in it.
    pub site: Site,
    /// The parameters, locals and captured variables that have a value.
    pub locals: Vec<(&'a str, Value<'a>)>,
}

impl<'a> Context<'a> {
    /// The calls under way on this thread, innermost first, with their variables.
    pub fn call_stack(self) -> Vec<DebugFrame<'a>> {
        self.frames().map(|view| DebugFrame { site: view.frame.site(), locals: variables(view) }).collect()
    }
}

fn variables(view: FrameView<'_>) -> Vec<(&str, Value<'_>)> {
    let Some((function, registers)) = view.running else { return Vec::new() };
    let code = function.code();
    let captured = code.captures.iter().zip(&function.operands()[code.parameters.defaults.len()..]);
    let variables = code.locals.iter().zip(registers).chain(captured).filter_map(|(variable, &value)| {
        Some((&*variable.name, value.as_cell().map_or(value.bound(), |cell| cell.get())?))
    });
    variables.collect()
}
