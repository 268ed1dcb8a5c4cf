//! Functions and methods that are written in Rust.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::{
    Activity, Args, Arguments, Builtin, Context, Frozen, Keywords, Routine, Str, Struct, Type, Value, Vm, hash_bytes,
};
use crate::base::{FunctionInfo, Result};

/// The body of a native function. It takes [`Args`] apart, so that they travel in the processor's registers.
type Body = dyn for<'a> Fn(Context<'a>, Value<'a>, &'a [Value<'a>], Option<&'a Keywords<'a, 'a>>) -> Result<Value<'a>>
    + Send
    + Sync;

/// A function that is written in Rust. [`native!`](crate::native!) makes one with typed parameters.
pub struct NativeFunction {
    pub(crate) routine: Routine,
    body: Box<Body>,
    is_method: bool,
    pub(crate) declaration: Option<&'static Declaration>,
    denoted_type: Option<Type>,
}

/// What [`native!`](crate::native!) records of a function, for [`Value::describe`].
#[doc(hidden)]
#[derive(Debug)]
pub struct Declaration {
    pub doc: &'static str,
    /// Each one's name, type and default value, which is Rust source. `*args` and `**kwargs` come last, with their stars.
    pub parameters: &'static [(&'static str, Annotation, Option<&'static str>)],
    pub positional_only: usize,
    pub positional: usize,
    pub returns: Option<Annotation>,
}

/// Gives a type as Starlark writes it.
type Annotation = fn() -> String;

impl NativeFunction {
    /// A function that takes its arguments as they come.
    pub fn new(
        name: &str,
        body: impl for<'a> Fn(Context<'a>, Args<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Self {
        let body: Box<Body> = Box::new(move |cx, receiver, positional, keywords| {
            body(cx, Args(Arguments { receiver, positional, keywords }))
        });
        NativeFunction { routine: Activity::new(name).0, body, is_method: false, declaration: None, denoted_type: None }
    }

    #[doc(hidden)]
    pub fn declared(self, declaration: &'static Declaration) -> Self {
        NativeFunction { declaration: Some(declaration), ..self }
    }

    /// The name that errors and profiles show.
    pub fn name(&self) -> &str {
        self.routine.info.name()
    }

    /// The name after the last dot.
    pub(crate) fn short_name(&self) -> &str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    /// Makes it a method. One that is named after a keyword of Rust, as `t.r#true` is, loses the `r#`.
    fn into_method(self) -> Self {
        let unraw = self.short_name().starts_with("r#").then(|| self.name().replace(".r#", "."));
        NativeFunction { is_method: true, ..unraw.iter().fold(self, |method, name| method.renamed(name)) }
    }

    /// The function under another name, such as one that is known only at run time.
    pub fn renamed(self, name: &str) -> Self {
        let routine = Self::routine(name, self.routine.info.tag.clone());
        NativeFunction { routine, ..self }
    }

    /// Attaches a value that [`FunctionInfo::tag`](crate::hooks::FunctionInfo::tag) gives to profilers.
    pub fn tagged(self, tag: impl Any + Send + Sync) -> Self {
        NativeFunction { routine: Self::routine(self.name(), Some(Arc::new(tag))), ..self }
    }

    fn routine(name: &str, tag: Option<Arc<dyn Any + Send + Sync>>) -> Routine {
        Routine::without_code(FunctionInfo::native(name).with_tag(tag).into(), 0)
    }

    /// Makes the function run `hook` first whenever it is called, as for counting its calls.
    pub fn before_each_call(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        let inner = self.body;
        let body: Box<Body> = Box::new(move |cx, receiver, positional, keywords| {
            hook();
            inner(cx, receiver, positional, keywords)
        });
        NativeFunction { body, ..self }
    }

    /// Makes the function stand for a type in annotations, as `int` does. It is usually that type's constructor.
    pub fn standing_for(self, denoted: Type) -> Self {
        NativeFunction { denoted_type: Some(denoted), ..self }
    }

    #[inline(always)]
    pub(crate) fn denoted_type(&self) -> Option<&Type> {
        self.denoted_type.as_ref()
    }

    /// Whether it takes the value before the dot.
    #[inline(always)]
    pub(crate) fn is_method(&self) -> bool {
        self.is_method
    }

    /// Runs the body. The interpreter gives it a frame first.
    #[inline(always)]
    pub(crate) fn run<'a>(&self, cx: Context<'a>, Args(args): Args<'a>) -> Result<Value<'a>> {
        (self.body)(cx, args.receiver, args.positional, args.keywords)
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
        Self::of_functions(|| make().into_iter().map(NativeFunction::into_method))
    }

    /// A table of any functions, by their short names.
    pub(crate) fn of_functions<I: IntoIterator<Item = NativeFunction>>(make: impl FnOnce() -> I) -> Self {
        Self::collect(&mut Some(make).into_iter().flat_map(|make| make()))
    }

    fn collect(functions: &mut dyn Iterator<Item = NativeFunction>) -> Self {
        Methods(Vm::permanent(|cx| {
            let field = |function: NativeFunction| {
                Ok((Str::new(cx, function.short_name())?, Builtin::new(cx, function)?.into()))
            };
            Struct::new(cx, functions.map(field).collect::<Result<Vec<_>>>()?).map(Value::from)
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

    /// Whether there is a method with this name.
    pub fn contains(&'static self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn get<'a>(&'static self, name: &str) -> Option<Builtin<'a>> {
        self.find(name.as_bytes(), hash_bytes(name.as_bytes()))
    }

    /// The methods, sorted by name.
    pub(crate) fn iter<'a>(&'static self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.fields().fields().filter_map(|(name, method)| Some((name.to_str()?, method)))
    }
}

impl fmt::Debug for Methods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.peek(|fields| {
            f.debug_set().entries(fields.as_struct().into_iter().flatten().map(|(name, _)| name)).finish()
        })
    }
}
