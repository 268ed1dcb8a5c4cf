//! `t.targets`: a trial of a macro, in a package that is thrown away afterwards.

use std::rc::Rc;
use std::sync::Arc;

use larkspur::{Budget, Context, Dict, NativeFunction, Result, Thread, Value, native};

use super::builder::PackageBuilder;
use super::decode::{View, attach};
use super::environment::Environment;
use super::macros::run_finalizers;
use crate::model::{Label, Package};

/// A thread for a test, whose trials act as the BUILD file with this label.
pub(crate) fn thread(environment: &Arc<Environment>, build_file: Label, budget: &Budget) -> Result<Thread> {
    let mut thread = environment.thread(budget);
    thread.set_state(Rc::new(PackageBuilder::for_trials(build_file, environment.clone(), budget.clone())?));
    Ok(thread)
}

pub(crate) fn function() -> NativeFunction {
    native!(fn targets(cx, function: Value<'_>, /, *args, **kwargs) {
        let builder = cx.state::<Rc<PackageBuilder>>()?;
        let keywords = Dict::collect(cx, kwargs.iter())?;
        builder.start_trial(cx)?;
        let outcome = run_finalizers(builder, cx.call_with(function, args, keywords).map(drop));
        let package = builder.end_trial();
        outcome.and_then(|()| describe(cx, &package))
    })
    .renamed("t.targets")
}

/// For the name of each rule, a dict of its `name`, its `kind` and the attributes that were set.
fn describe<'a>(cx: Context<'a>, package: &Package) -> Result<Dict<'a>> {
    let all = Dict::with_capacity(cx, package.targets().len())?;
    for target in package.targets() {
        let one = Dict::collect(cx, [("name", target.name())])?;
        for (attribute, value) in package.attributes(target) {
            one.insert(cx, cx.alloc(&*attribute.name)?, attach(cx, &value, View::Written(package.build_file()))?)?;
        }
        // As in `existing_rule`, this hides an attribute of the same name.
        one.insert(cx, cx.alloc("kind")?, cx.alloc(target.class().name())?)?;
        all.insert(cx, cx.alloc(target.name())?, one.into())?;
    }
    Ok(all)
}
