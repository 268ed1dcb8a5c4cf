//! Functions, and the objects that hold their variables.

use super::kind::{Kind, layout};
use super::object::{Parts, Slot};
use super::{Value, view};
use crate::base::{Result, SharedPtr};
use crate::runtime::{Code, Context, NativeFunction, Runnable};

view! {
    /// A function that is written in Starlark.
    pub(crate) struct Function(Parts<'a, layout::Function>) = as_function(Parts::of)
}

pub(crate) struct FunctionHead<'a> {
    code: Runnable<'a>,
    /// What a call runs: `code`, or a copy of it that has been specialised for this function's globals.
    entry: SharedPtr<Code<'a>>,
    serial: u64,
}

impl<'a> Function<'a> {
    /// A function of `code`. Its `operands` are the default values, then the captured variables.
    ///
    /// # Panics
    /// If there are fewer globals or operands than the code uses. The interpreter reads those without checking.
    #[inline(always)]
    pub(crate) fn new(
        cx: Context<'a>,
        code: Runnable<'a>,
        globals: GlobalSlots<'a>,
        operands: &[Value<'a>],
    ) -> Result<Self> {
        assert!(operands.len() == code.get().operand_count() && globals.slots().len() >= code.get().file.globals.len());
        let entry = SharedPtr::new(code.get());
        Parts::new(cx, FunctionHead { code, entry, serial: cx.heap().next_serial() }, globals, operands).map(Function)
    }

    #[inline(always)]
    pub(crate) fn code(self) -> &'a Code<'a> {
        self.0.raw().code.get()
    }

    /// Where the function keeps the code that a call runs.
    #[inline(always)]
    pub(in crate::runtime) fn entry_slot(self) -> &'a SharedPtr<Code<'a>> {
        &self.0.raw().entry
    }

    /// Tells the function apart from most others, for hashing.
    pub(crate) fn serial(self) -> u64 {
        self.0.raw().serial
    }

    #[inline(always)]
    pub(crate) fn globals(self) -> GlobalSlots<'a> {
        self.0.refs()
    }

    /// The default values, then the captured variables.
    #[inline(always)]
    pub(crate) fn operands(self) -> &'a [Value<'a>] {
        self.0.items()
    }
}

impl Value<'_> {
    /// The parameters of a function that is written in Starlark: those that can be passed by name, then
    /// `*args` and `**kwargs` with their stars.
    pub fn parameter_names(self) -> Option<Vec<String>> {
        let code = self.as_function()?.code();
        let (parameters, mut names) = (&code.parameters, code.locals.iter().map(|local| local.name.to_string()));
        let mut all: Vec<String> = names.by_ref().take(parameters.names.len()).collect();
        for (stars, is_present) in [("*", parameters.takes_args), ("**", parameters.takes_kwargs)] {
            if is_present {
                all.push(format!("{stars}{}", names.next()?));
            }
        }
        Some(all)
    }
}

view! {
    /// A function that is written in Rust.
    pub(crate) struct Builtin(Parts<'a, layout::Builtin>) = as_builtin(Parts::of)
}

impl<'a> Builtin<'a> {
    pub(crate) fn new(cx: Context<'a>, function: NativeFunction) -> Result<Self> {
        let (owned, name) = ((function, size_of::<NativeFunction>()), (Kind::Builtin.type_name(), false));
        Parts::new_owning::<_, ()>(cx, owned, |function| function, name, &[]).map(Builtin)
    }

    #[inline(always)]
    pub(crate) fn native(self) -> &'a NativeFunction {
        self.0.raw().get()
    }
}

view! {
    /// A method together with its receiver.
    pub(crate) struct BoundMethod(Parts<'a, layout::BoundMethod>) = as_bound_method(Parts::of)
}

impl<'a> BoundMethod<'a> {
    pub(crate) fn new(cx: Context<'a>, method: Builtin<'a>, receiver: Value<'a>) -> Result<Self> {
        Parts::new::<()>(cx, cx.heap().next_serial(), (method, receiver), &[]).map(BoundMethod)
    }

    /// Tells the value, which equals only itself, apart from most others.
    pub(crate) fn serial(self) -> u64 {
        *self.0.raw()
    }

    pub(crate) fn method(self) -> Builtin<'a> {
        self.0.refs().0
    }

    pub(crate) fn receiver(self) -> Value<'a> {
        self.0.refs().1
    }
}

view! {
    /// A *cell*, which holds a variable that an inner function uses, so that both see its changes.
    pub(crate) struct CellVariable(Parts<'a, layout::Cell>) = as_cell(Parts::of)
}

impl<'a> CellVariable<'a> {
    #[inline(always)]
    pub(crate) fn new(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        Parts::new(cx, (), (), &[value]).map(CellVariable)
    }

    /// The variable's value, unless it is unbound.
    #[inline(always)]
    pub(crate) fn get(self) -> Option<Value<'a>> {
        self.0.items().first()?.get().bound()
    }

    #[inline(always)]
    pub(crate) fn set(self, cx: Context<'a>, value: Value<'a>) -> Result<()> {
        self.0.set(cx, 0, value, "assign to")
    }
}

view! {
    /// The values of a module's variables.
    pub(crate) struct GlobalSlots(Parts<'a, layout::GlobalSlots>) = as_global_slots(Parts::of)
}

impl<'a> GlobalSlots<'a> {
    /// `len` variables, all unbound.
    pub(crate) fn new(cx: Context<'a>, len: usize) -> Result<Self> {
        let slots = Parts::build(cx, (), (), len, |slots| {
            slots.extend(std::iter::repeat(Value::UNBOUND));
            Ok(())
        });
        slots.map(GlobalSlots)
    }

    #[inline(always)]
    pub(crate) fn slots(self) -> &'a [Slot<'a>] {
        self.0.items()
    }

    #[inline]
    pub(crate) fn set(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.0.set(cx, index, value, "assign to a variable of")
    }
}
