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
pub(crate) struct MethodsByKind {
    by_kind: [Option<(&'static NativeFunction, Frozen)>; Kind::Set.position() + 1],
    /// For a method of strings such as `isdigit`, its result for each character of ASCII.
    pub(crate) ascii_test: Option<Box<[bool; 128]>>,
}

/// The name of a method of strings, and its result for a string of one character of ASCII.
pub(crate) type AsciiTest = (&'static str, fn(u8) -> bool);

impl Builtins {
    pub(crate) fn new(
        intrinsic: impl Fn(Intrinsic) -> &'static NativeFunction,
        methods_of: impl Fn(Kind) -> Option<&'static Methods>,
        ascii_tests: &[AsciiTest],
    ) -> Self {
        let (methods, mut methods_by_name) = (Kind::ALL.map(methods_of), HashMap::default());
        for (position, methods) in methods.iter().enumerate().take(Kind::Set.position() + 1) {
            for (name, method) in methods.iter().flat_map(|methods| methods.iter()) {
                let MethodsByKind { by_kind, .. } =
                    methods_by_name.entry(name.as_bytes()).or_insert(MethodsByKind::none());
                by_kind[position] = method.as_builtin().map(|builtin| builtin.native()).zip(Frozen::of(method));
            }
        }
        for (name, test) in ascii_tests {
            if let Some(methods) = methods_by_name.get_mut(name.as_bytes()) {
                methods.ascii_test = Some(Box::new(std::array::from_fn(|byte| test(byte as u8))));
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
        MethodsByKind { by_kind: [const { None }; _], ascii_test: None }
    }

    /// The method of `receiver`, if that is a string, a `bytes`, a list, a dict or a set that has one.
    #[inline(always)]
    pub(super) fn native_for(&self, receiver: Value<'_>) -> Option<&'static NativeFunction> {
        Some(self.by_kind.get(receiver.object()?.kind().position())?.as_ref()?.0)
    }

    /// The first kind that has such a method, and its method as a function and as a value. For most names there is no other.
    pub(super) fn usual<'a>(&'static self) -> Option<(Kind, &'static NativeFunction, Value<'a>)> {
        let mut methods = Kind::ALL.iter().zip(&self.by_kind);
        methods.find_map(|(&kind, method)| method.as_ref().map(|(native, value)| (kind, *native, value.forever())))
    }

    /// What [`Self::native_for`] finds, as a value.
    #[inline(always)]
    pub(super) fn value_for<'a>(&'static self, receiver: Value<'a>) -> Option<Value<'a>> {
        Some(self.by_kind.get(receiver.object()?.kind().position())?.as_ref()?.1.forever())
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
