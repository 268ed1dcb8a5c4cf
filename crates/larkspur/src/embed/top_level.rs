//! Running the top level of a file, during which native functions may add to its globals.
//!
//! A file's code has a slot for each global that it names. Any other name waits in a dict until the file has run.

use std::sync::Arc;

use super::program::Program;
use crate::base::{Error, Result};
use crate::runtime::{Context, Dict, GlobalNames, GlobalSlots, Handle, Value};

impl<'a> Context<'a> {
    /// Sets a global of the file whose top level is running, however deep in calls this is. Other files can load it,
    /// and a host's value is [told](crate::HostType::assigned) of the name.
    ///
    /// The file itself can use the name only if it also binds it, since its names were resolved before it ran.
    /// Fails if no file is running, or if the global has a value and the file's dialect forbids a second.
    pub fn define_global(self, name: &str, value: Value<'a>) -> Result<()> {
        self.charge(1)?;
        self.charge_bytes(name.len() + self.vm().stack.depth() * size_of::<usize>())?;
        let outermost = self.frames().last().and_then(|view| view.running).map(|(function, ..)| function);
        let top_level = outermost.filter(|function| function.code().routine.info.name() == "<toplevel>");
        let top_level = top_level.ok_or_else(|| Error::new(format!("cannot define {name}: no file is being run")))?;
        let (file, globals) = (&top_level.code().file, top_level.globals());
        let check_is_first = |earlier: Option<Value<'a>>| match earlier {
            Some(_) if !file.dialect.global_reassignment => Err(Error::new(format!("{name} is already defined"))),
            _ => Ok(()),
        };
        if let Some(slot) = file.globals.slot(name) {
            check_is_first(globals.slots()[slot].get().bound())?;
            globals.set(self, slot, value)?;
        } else {
            let defined = self.defined_globals()?;
            check_is_first(defined.get_str(name))?;
            defined.insert(self, self.alloc(name)?, value)?;
        }
        value.as_host().map_or(Ok(()), |host| host.offer_name(self, name))
    }

    fn defined_globals(self) -> Result<Dict<'a>> {
        if let Some(handle) = &*self.vm().defined_globals.borrow() {
            return handle.get(self)?.unpack(self);
        }
        let defined = Dict::with_capacity(self, 0)?;
        self.vm().defined_globals.replace(Some(Handle::new(self, defined.into())));
        Ok(defined)
    }
}

/// Runs `program` with its variables in `globals`. Gives its outcome, and a dict of the globals that were added.
pub(super) fn run_in<'a>(
    cx: Context<'a>,
    program: &Program,
    globals: GlobalSlots<'a>,
) -> (Result<Value<'a>>, Option<Dict<'a>>) {
    let outcome = program.run_in(cx, globals);
    (outcome, cx.vm().defined_globals.take().and_then(|handle| handle.get(cx).ok()?.as_dict()))
}

/// The names and values in a dict that [`run_in`] gave.
pub(super) fn entries<'a>(defined: Dict<'a>) -> impl Iterator<Item = (&'a str, Value<'a>)> {
    defined.entries().filter_map(|(name, value)| Some((name.as_string()?.to_str()?, value)))
}

/// Runs `program`, and gives all its globals with their names.
pub(super) fn run<'a>(cx: Context<'a>, program: &Program) -> Result<(GlobalSlots<'a>, Arc<GlobalNames>)> {
    let names = program.global_names();
    let own = GlobalSlots::new(cx, names.len())?;
    let (outcome, defined) = run_in(cx, program, own);
    let Some(defined) = outcome.map(|_| defined)? else { return Ok((own, names.clone())) };
    // The dict is kept in a last slot with no name, so that the module is charged for the text of the names.
    let all = GlobalSlots::new(cx, names.len() + defined.len() + 1)?;
    let values = own.slots().iter().map(|slot| slot.get()).chain(entries(defined).map(|(_, value)| value));
    values.chain([defined.into()]).enumerate().try_for_each(|(slot, value)| all.set(cx, slot, value))?;
    let added = entries(defined).map(|(name, _)| (name, false));
    Ok((all, Arc::new(GlobalNames::new(names.iter().chain(added)))))
}
