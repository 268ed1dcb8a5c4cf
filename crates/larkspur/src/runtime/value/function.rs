//! Functions, and the objects that hold their variables.
//!
//! ```text
//! Function      | header | code | serial | globals | defaults ... | captures ... |
//! Builtin       | header | native function |
//! BoundMethod   | header | serial | builtin | receiver |
//! ```

use std::sync::Arc;

use super::object::{Allocate, Kind, Object};
use super::{Value, view};
use crate::base::Result;
use crate::runtime::code::Code;
use crate::runtime::{Context, NativeFunction};

view! {
    /// A function that is written in Starlark.
    pub(crate) struct Function: Kind::Function => as_function
}

impl<'a> Function<'a> {
    /// `operands` are the default values, then the captures, as many as `code` has of each.
    #[inline(always)]
    pub(crate) fn new(
        cx: Context<'a>,
        code: &'a Code,
        globals: GlobalSlots<'a>,
        operands: &[Value<'a>],
    ) -> Result<Self> {
        // SAFETY: this is the layout above. The collector keeps a live function's code alive.
        unsafe {
            let object = cx.allocate(Kind::Function, operands.len())?;
            object.init(8, code);
            object.init(16, cx.heap().next_serial());
            object.init(24, Value::from(globals));
            object.init_values(32, operands);
            Ok(Function(object))
        }
    }

    /// # Safety
    /// `value` is a function.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_function().is_some());
        // SAFETY: as the caller promises.
        Function(unsafe { Object::assume(value) })
    }

    #[inline(always)]
    pub(crate) fn code(self) -> &'a Code {
        // SAFETY: this is the layout above.
        unsafe { self.0.get::<&Code>(8) }
    }

    /// Tells the function apart from most others, for hashing.
    pub(crate) fn serial(self) -> u64 {
        // SAFETY: this is the layout above.
        unsafe { *self.0.get(16) }
    }

    #[inline(always)]
    pub(crate) fn globals(self) -> GlobalSlots<'a> {
        // SAFETY: this is the layout above.
        GlobalSlots(unsafe { Object::assume(*self.0.get::<Value<'a>>(24)) })
    }

    /// The default values, then the captures.
    #[inline(always)]
    pub(crate) fn operands(self) -> &'a [Value<'a>] {
        // SAFETY: this is the layout above, and they stay as they are, like a tuple's elements.
        unsafe { self.0.slice(32, self.0.len()) }
    }
}

view! {
    /// A function that is written in Rust.
    pub(crate) struct Builtin: Kind::Builtin => as_builtin
}

impl<'a> Builtin<'a> {
    pub(crate) fn new(cx: Context<'a>, function: NativeFunction) -> Result<Self> {
        let function = Arc::new(function);
        // SAFETY: the pointer is all that follows the header, and the heap keeps its target alive.
        let object = unsafe {
            let object = cx.allocate(Kind::Builtin, 0)?;
            object.init(8, Arc::as_ptr(&function));
            object
        };
        cx.heap().attach(object, function, size_of::<NativeFunction>());
        Ok(Builtin(object))
    }

    /// # Safety
    /// `value` is a builtin.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_builtin().is_some());
        // SAFETY: as the caller promises.
        Builtin(unsafe { Object::assume(value) })
    }

    #[inline(always)]
    pub(crate) fn native(self) -> &'a NativeFunction {
        // SAFETY: the pointer follows the header, and its target lives as long as the object.
        unsafe { self.0.get::<&NativeFunction>(8) }
    }
}

view! {
    /// A method together with its receiver.
    pub(crate) struct BoundMethod: Kind::BoundMethod => as_bound_method
}

impl<'a> BoundMethod<'a> {
    pub(crate) fn new(cx: Context<'a>, method: Builtin<'a>, receiver: Value<'a>) -> Result<Self> {
        // SAFETY: this is the layout above.
        unsafe {
            let object = cx.allocate(Kind::BoundMethod, 0)?;
            object.init(8, cx.heap().next_serial());
            object.init_values(16, &[method.into(), receiver]);
            Ok(BoundMethod(object))
        }
    }

    /// Tells the value, which equals only itself, apart from most others.
    pub(crate) fn serial(self) -> u64 {
        // SAFETY: this is the layout above.
        unsafe { *self.0.get(8) }
    }

    pub(crate) fn method(self) -> Builtin<'a> {
        // SAFETY: the first value is a builtin.
        unsafe { Builtin::assume(self.0.values()[0].get()) }
    }

    pub(crate) fn receiver(self) -> Value<'a> {
        self.0.values()[1].get()
    }
}

view! {
    /// Holds a variable that an inner function uses.
    pub(crate) struct Cell: Kind::Cell => as_cell
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub(crate) fn new(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        // SAFETY: the value is all that follows the header.
        unsafe {
            let object = cx.allocate(Kind::Cell, 0)?;
            object.init(8, value);
            Ok(Cell(object))
        }
    }

    #[inline(always)]
    fn slot(self) -> &'a std::cell::Cell<Value<'a>> {
        // SAFETY: the value follows the header.
        unsafe { self.0.get(8) }
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Value<'a> {
        self.slot().get()
    }

    #[inline(always)]
    pub(crate) fn set(self, cx: Context<'a>, value: Value<'a>) -> Result<()> {
        self.0.prepare_write(cx.heap(), "assign to").map(|()| self.slot().set(value))
    }
}

view! {
    /// The values of a module's variables.
    pub(crate) struct GlobalSlots: Kind::GlobalSlots => as_global_slots
}

impl<'a> GlobalSlots<'a> {
    /// `len` variables, all unbound.
    pub(crate) fn new(cx: Context<'a>, len: usize) -> Result<Self> {
        // SAFETY: the values are all that follows the header.
        unsafe {
            let object = cx.allocate(Kind::GlobalSlots, len)?;
            (0..len).for_each(|index| object.init(8 + index * 8, Value::UNBOUND));
            Ok(GlobalSlots(object))
        }
    }

    #[inline(always)]
    pub(crate) fn cells(self) -> &'a [std::cell::Cell<Value<'a>>] {
        // SAFETY: the values follow the header.
        unsafe { self.0.slice(8, self.0.len()) }
    }

    #[inline]
    pub(crate) fn set(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.0.prepare_write(cx.heap(), "assign to a variable of").map(|()| self.cells()[index].set(value))
    }
}
