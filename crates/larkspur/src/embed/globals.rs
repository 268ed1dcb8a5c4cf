//! The names that a file may use without binding them.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use larkspur_compile::{Environment, Intrinsic, Predeclared};

use super::module::Module;
use crate::base::{Result, as_vm_allocation};
use crate::native::{IntoValue, Namespace};
use crate::runtime::{Context, Frozen, NativeFunction, Tuple, Value, Vm};
use crate::stdlib;

/// Predeclared names and their frozen values. Cloning is cheap.
#[derive(Clone)]
pub struct Globals(Arc<Table>);

struct Table {
    /// A tuple, in the order of `names`.
    values: Frozen,
    names: Vec<Box<str>>,
    meanings: HashMap<Box<str>, Predeclared, RandomState>,
}

type Maker<'m> = Box<dyn for<'a> FnOnce(Context<'a>) -> Result<Value<'a>> + 'm>;

/// Collects predeclared names. Of two that are the same, the later wins.
pub struct GlobalsBuilder<'m> {
    base: Globals,
    added: Vec<(Box<str>, Maker<'m>)>,
    removed: Vec<Box<str>>,
}

impl Globals {
    /// What the specification predeclares: `None`, `len`, `print` and the rest.
    pub fn standard() -> Self {
        static STANDARD: LazyLock<Globals> = LazyLock::new(|| Globals::of_library(stdlib::universe().iter()));
        STANDARD.clone()
    }

    /// What the specification predeclares, and `struct`, `json` and `math`.
    pub fn extended() -> Self {
        static EXTENDED: LazyLock<Globals> =
            LazyLock::new(|| Globals::of_library(stdlib::universe().iter().chain(stdlib::extensions())));
        EXTENDED.clone()
    }

    /// The [extended](Self::extended) names, and those for types: `isinstance`, `eval_type`, `record`, `field`, `enum`
    /// and `typing`.
    pub fn typed() -> Self {
        static TYPED: LazyLock<Globals> = LazyLock::new(|| Globals::of_library(typed_library()));
        TYPED.clone()
    }

    /// What the `starlark` crate predeclares with its extensions, for files in [`Dialect::BUCK`](crate::Dialect::BUCK):
    /// the [typed](Self::typed) names, `partial`, `map`, `filter`, `namespace`, `call_stack`, `pprint` and their kin.
    /// Its `struct`, `json`, `type` and `int` are that crate's too.
    pub fn buck() -> Self {
        static BUCK: LazyLock<Globals> = LazyLock::new(|| {
            let kept = typed_library().filter(|&(name, _)| stdlib::buck_library().all(|(own, _)| own != name));
            Globals::of_library(kept.chain(stdlib::buck_library()))
        });
        BUCK.clone()
    }

    fn of_library(members: impl Iterator<Item = (&'static str, Value<'static>)>) -> Self {
        as_vm_allocation(|| {
            let constants = [("None", Value::NONE), ("True", Value::TRUE), ("False", Value::FALSE)];
            let members = constants
                .into_iter()
                .chain(members)
                .filter_map(|(name, value)| Some((name.into(), Frozen::of(value)?)));
            let (names, values): (Vec<Box<str>>, Vec<Frozen>) = members.unzip();
            let values = Vm::permanent(|cx| {
                Ok(Tuple::new(cx, &values.iter().map(|value| value.get(cx)).collect::<Vec<_>>())?.into())
            });
            Self::new(names, values)
        })
    }

    fn new(names: Vec<Box<str>>, values: Frozen) -> Self {
        let meanings = values.peek(|values| {
            let values = values.as_tuple().map_or(&[][..], Tuple::items);
            names.iter().zip(values).zip(0..).map(|((name, &value), id)| (name.clone(), meaning(value, id))).collect()
        });
        Globals(Arc::new(Table { values, names, meanings }))
    }

    /// Starts a set of names that has these, to add to.
    pub fn builder<'m>(&self) -> GlobalsBuilder<'m> {
        GlobalsBuilder { base: self.clone(), added: Vec::new(), removed: Vec::new() }
    }

    /// The names, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.meanings.keys().map(|name| &**name)
    }

    /// The value of a name.
    pub fn get(&self, name: &str) -> Option<Frozen> {
        let index = match *self.0.meanings.get(name)? {
            Predeclared::Value { id, .. } => id as usize,
            _ => self.0.names.iter().rposition(|other| &**other == name)?,
        };
        self.0.values.peek(|values| Frozen::of(values.as_tuple()?.items()[index]))
    }

    pub(crate) fn values(&self) -> &Frozen {
        &self.0.values
    }
}

impl fmt::Debug for Globals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(&self.0.names).finish()
    }
}

impl fmt::Debug for GlobalsBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let added: Vec<_> = self.added.iter().map(|(name, _)| name).collect();
        f.debug_struct("GlobalsBuilder").field("added", &added).field("removed", &self.removed).finish_non_exhaustive()
    }
}

fn typed_library() -> impl Iterator<Item = (&'static str, Value<'static>)> {
    stdlib::universe().iter().chain(stdlib::extensions()).chain(stdlib::type_library())
}

fn meaning(value: Value<'_>, id: u32) -> Predeclared {
    let is = |intrinsic: &Intrinsic| {
        value.as_builtin().is_some_and(|it| std::ptr::eq(it.native(), stdlib::builtins().intrinsic(*intrinsic)))
    };
    match value.as_bool() {
        Some(value) => Predeclared::Bool(value),
        None if value.is_none() => Predeclared::None,
        None => Predeclared::Value { id, intrinsic: Intrinsic::ALL.into_iter().find(is) },
    }
}

impl Environment for Globals {
    fn lookup(&self, name: &str) -> Option<Predeclared> {
        self.0.meanings.get(name).copied()
    }

    fn names(&self) -> Vec<&str> {
        self.0.names.iter().map(|name| &**name).collect()
    }

    fn name(&self, id: u32) -> &str {
        &self.0.names[id as usize]
    }
}

impl<'m> GlobalsBuilder<'m> {
    /// Adds a function under its own name.
    pub fn function(self, function: NativeFunction) -> Self {
        let name = function.name().to_owned();
        self.value(&name, function)
    }

    /// Adds several functions, such as [`functions!`](crate::functions) makes.
    pub fn functions(self, functions: impl IntoIterator<Item = NativeFunction>) -> Self {
        functions.into_iter().fold(self, Self::function)
    }

    /// Adds a value.
    pub fn value(self, name: &str, value: impl for<'a> IntoValue<'a> + 'm) -> Self {
        self.value_with(name, |cx| value.into_value(cx))
    }

    /// Adds the value that `make` returns.
    pub fn value_with(mut self, name: &str, make: impl for<'a> FnOnce(Context<'a>) -> Result<Value<'a>> + 'm) -> Self {
        self.added.push((name.into(), Box::new(make)));
        self
    }

    /// Adds a [`Namespace`] of what `fill` adds to an empty builder. In `attrs`, a function that is named `attrs.string`
    /// becomes the member `string`.
    pub fn namespace(self, name: &str, fill: impl FnOnce(Self) -> Self) -> Self {
        let (members, namespace) = (fill(self.base.builder()).added, name.to_owned());
        self.value_with(name, move |cx| {
            let mut values = BTreeMap::new();
            for (member, make) in members {
                let short = member.strip_prefix(&namespace).and_then(|rest| rest.strip_prefix('.')).unwrap_or(&member);
                values.insert(short.to_owned(), make(cx).map_err(|error| error.context(short))?);
            }
            Namespace::alloc(cx, &namespace, values.iter().map(|(member, &value)| (member.as_str(), value)))
        })
    }

    /// Adds a module's globals, as for a prelude that every file may use. Those that start with `_` are left out.
    pub fn module(self, module: &Module) -> Self {
        let public = module.names().filter(|name| !name.starts_with('_'));
        public.fold(self, |builder, name| builder.value(name, module.get(name)))
    }

    /// Leaves out a name that the builder started with.
    pub fn without(mut self, name: &str) -> Self {
        self.removed.push(name.into());
        self
    }

    /// Makes the values, and freezes them.
    pub fn build(self) -> Result<Globals> {
        let mut names = Vec::new();
        let values = Vm::new(Some(stdlib::builtins())).freeze(|cx| {
            let inherited = self.base.values().get(cx).as_tuple().map_or(&[][..], Tuple::items);
            let kept = self.base.0.names.iter().zip(inherited).filter(|(name, _)| !self.removed.contains(name));
            let mut values: Vec<Value<'_>>;
            (names, values) = kept.map(|(name, &value)| (name.clone(), value)).unzip();
            for (name, make) in self.added {
                values.push(make(cx).map_err(|error| error.context(&name))?);
                names.push(name);
            }
            Tuple::new(cx, &values).map(Value::from)
        })?;
        Ok(Globals::new(names, values))
    }
}
