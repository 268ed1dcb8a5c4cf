//! The table of built-ins that the interpreter is handed. The standard library fills it in.

use std::collections::HashMap;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use larkspur_compile::Intrinsic;

use super::{Context, Frozen, Kind, Methods, NativeFunction, Str, Tuple, Value, Vm};
use crate::base::Result;

pub(crate) struct Builtins {
    /// The function that each of [`Intrinsic::ALL`] stands for.
    intrinsics: [&'static NativeFunction; Intrinsic::ALL.len()],
    methods: [Option<&'static Methods>; Kind::ALL.len()],
    methods_by_name: HashMap<&'static [u8], MethodsByKind, RandomState>,
}

/// The methods that have one name. A dot expression is linked to these, so it needs no lookup and no cache.
pub(crate) struct MethodsByKind([Option<(&'static NativeFunction, Frozen)>; Kind::Set.position() + 1]);

impl Builtins {
    pub(crate) fn new(
        intrinsic: impl Fn(Intrinsic) -> &'static NativeFunction,
        methods_of: impl Fn(Kind) -> Option<&'static Methods>,
    ) -> Self {
        let (methods, mut methods_by_name) = (Kind::ALL.map(methods_of), HashMap::default());
        for (position, methods) in methods.iter().enumerate().take(Kind::Set.position() + 1) {
            for (name, method) in methods.iter().flat_map(|methods| methods.iter()) {
                let MethodsByKind(by_kind) = methods_by_name.entry(name.as_bytes()).or_insert(MethodsByKind::none());
                by_kind[position] = method.as_builtin().map(|builtin| builtin.native()).zip(Frozen::of(method));
            }
        }
        Builtins { intrinsics: Intrinsic::ALL.map(intrinsic), methods, methods_by_name }
    }

    pub(crate) fn intrinsic(&self, which: Intrinsic) -> &'static NativeFunction {
        self.intrinsics[which as usize]
    }

    /// The methods of a value of a built-in type.
    pub(crate) fn methods_of(&self, value: Value<'_>) -> Option<&'static Methods> {
        let has_methods = value.as_elements().is_none_or(|elements| elements.is_list_like());
        self.methods[value.kind().filter(|_| has_methods)?.position()]
    }

    pub(crate) fn methods_named(&self, name: &[u8]) -> &MethodsByKind {
        static NONE: MethodsByKind = MethodsByKind::none();
        self.methods_by_name.get(name).unwrap_or(&NONE)
    }
}

impl MethodsByKind {
    const fn none() -> Self {
        MethodsByKind([const { None }; _])
    }

    /// The method of `receiver`, if that is a string, a `bytes`, a list, a dict or a set that has one.
    #[inline(always)]
    pub(super) fn native_for(&self, receiver: Value<'_>) -> Option<&'static NativeFunction> {
        Some(self.0.get(receiver.object()?.kind().position())?.as_ref()?.0)
    }

    /// The first kind that has such a method, and its method. For most names there is no other.
    pub(super) fn usual(&self) -> Option<(Kind, &'static NativeFunction)> {
        Kind::ALL.iter().zip(&self.0).find_map(|(&kind, method)| Some((kind, method.as_ref()?.0)))
    }

    /// What [`Self::native_for`] finds, as a value.
    #[inline(always)]
    pub(crate) fn value_for<'a>(&'static self, receiver: Value<'a>) -> Option<Value<'a>> {
        Some(self.0.get(receiver.object()?.kind().position())?.as_ref()?.1.forever())
    }
}

/// A tuple of the names of `None`'s type, of `bool`, and of each kind that decides its type's name.
static TYPE_NAMES: OnceLock<Frozen> = OnceLock::new();

/// `type(value)`
pub(crate) fn type_name<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Value<'a>> {
    TYPE_NAMES.get_or_init(|| {
        Vm::permanent(|cx| {
            let kinds = Kind::ALL[..Kind::Host.position()].iter().map(|kind| kind.type_name());
            let names = ["NoneType", "bool"].into_iter().chain(kinds).map(|name| Str::new(cx, name).map(Value::from));
            Tuple::new(cx, &names.collect::<Result<Vec<_>>>()?).map(Value::from)
        })
    });
    value.quick_type_name().map_or_else(|| Str::new(cx, value.type_name()).map(Value::from), Ok)
}

impl<'a> Value<'a> {
    /// `type(self)`, if that string has been made already.
    #[inline(always)]
    pub(crate) fn quick_type_name(self) -> Option<Value<'a>> {
        let index = self.kind().map_or(usize::from(!self.is_none()), |kind| 2 + kind.position());
        TYPE_NAMES.get()?.forever().as_tuple()?.items().get(index).copied()
    }
}
