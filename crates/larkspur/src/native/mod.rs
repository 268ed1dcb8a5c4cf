//! Functions and methods that are written in Rust.

mod convert;
mod macros;
mod signature;

use std::any::Any;
use std::fmt;

pub use self::convert::{FromValue, Ignored, IntoArgs, IntoValue};
pub use self::signature::{Bound, Kwargs, Signature};
use crate::base::Result;
use crate::runtime::args::Body;
pub use crate::runtime::host_type::{Instance, Namespace};
use crate::runtime::{Activity, Args, Builtin, Context, Frozen, Str, Struct, Value, Vm, hash_bytes};

/// A function that is written in Rust. [`native!`](crate::native) makes one with typed parameters.
pub struct NativeFunction {
    pub(crate) activity: Activity,
    pub(crate) body: Body,
    is_method: bool,
}

impl NativeFunction {
    /// A function that takes its arguments as they come.
    pub fn new(
        name: &str,
        body: impl for<'a> Fn(Context<'a>, Args<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Self {
        NativeFunction { activity: Activity::new(name), body: Body::new(body), is_method: false }
    }

    /// The name that errors and profiles show.
    pub fn name(&self) -> &str {
        self.activity.0.info.name()
    }

    /// The name after the last dot.
    pub(crate) fn short_name(&self) -> &str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    /// The function under another name, such as one that is known only at run time.
    pub fn renamed(self, name: &str) -> Self {
        NativeFunction { activity: Activity::new(name), ..self }
    }

    /// Attaches a value that [`FunctionInfo::tag`](crate::hooks::FunctionInfo::tag) gives to
    /// profilers. Rename the function first.
    pub fn tagged(self, tag: impl Any + Send + Sync) -> Self {
        NativeFunction { activity: Activity::tagged(self.name(), tag), ..self }
    }

    /// Makes the function run `hook` first whenever it is called, as for counting its calls.
    pub fn before_each_call(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        let body = self.body;
        let body = Body::new(move |cx, args| {
            hook();
            body.call(cx, args)
        });
        NativeFunction { body, ..self }
    }

    /// `args`, with their receiver only if this is a method.
    #[inline(always)]
    pub(crate) fn own<'a>(&self, args: Args<'a>) -> Args<'a> {
        args.with_receiver(if self.is_method { args.receiver() } else { Value::NONE })
    }
}

impl fmt::Debug for NativeFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NativeFunction").field(&self.name()).finish()
    }
}

/// The methods of a type. [`methods!`](crate::methods) makes them.
pub struct Methods(Frozen);

impl Methods {
    /// Methods that are each named like `list.append`, and get the value as [`Args::receiver`].
    ///
    /// # Panics
    /// If two have the same name.
    pub fn new<I: IntoIterator<Item = NativeFunction>>(make: impl FnOnce() -> I) -> Self {
        Self::table(|| make().into_iter().map(|method| NativeFunction { is_method: true, ..method }))
    }

    /// A table of any functions, by their short names.
    pub(crate) fn table<I: IntoIterator<Item = NativeFunction>>(make: impl FnOnce() -> I) -> Self {
        Methods(Vm::permanent(|cx| {
            let field = |function: NativeFunction| Ok((Str::new(cx, function.short_name())?, cx.alloc(function)?));
            Struct::new(cx, make().into_iter().map(field).collect::<Result<Vec<_>>>()?).map(Value::from)
        }))
    }

    fn fields<'a>(&'static self) -> Struct<'a> {
        self.0.forever().as_struct().expect("methods are kept in a struct")
    }

    /// The method whose name has this text and hash.
    pub(crate) fn find<'a>(&'static self, name: &[u8], hash: u32) -> Option<Builtin<'a>> {
        let fields = self.fields();
        fields.values()[fields.shape().find(name, hash)?].as_builtin()
    }

    pub(crate) fn get<'a>(&'static self, name: &str) -> Option<Builtin<'a>> {
        self.find(name.as_bytes(), hash_bytes(name.as_bytes()))
    }

    /// The methods, sorted by name.
    pub(crate) fn iter<'a>(&'static self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.fields().fields().filter_map(|(name, method)| Some((name.to_str()?, method)))
    }
}
