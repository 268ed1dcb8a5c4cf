//! Types as values, and the `...` that `tuple[T, ...]` is written with.

use std::sync::LazyLock;

use super::kind::{Kind, layout};
use super::object::Parts;
use super::{Host, Value};
use crate::base::{Result, contain};
use crate::runtime::{Context, Frozen, HostType, Type, Vm};

impl Type {
    /// The type as a value, whose own type is `type`.
    pub(crate) fn allocate(self, cx: Context<'_>) -> Result<Value<'_>> {
        let (bytes, name) = (self.memory(), (Kind::Type.type_name(), false));
        Parts::<layout::Type>::new_owning::<_, ()>(cx, (self, bytes), |it| it, name, &[]).map(Parts::value)
    }
}

impl<'a> Value<'a> {
    /// The type, if the value is one such as `list[int]`.
    #[inline(always)]
    pub(crate) fn as_type_value(self) -> Option<&'a Type> {
        Parts::<layout::Type>::of(self).map(|parts| parts.raw().get())
    }

    /// The type that the value is, or that it stands for as `int` and a record type do.
    #[inline]
    pub(crate) fn denoted_type(self) -> Option<&'a Type> {
        match self.as_builtin() {
            Some(builtin) => builtin.native().denoted_type(),
            None => self.as_type_value().or_else(|| self.as_host().and_then(|host| contain(|| host.data().as_type())?)),
        }
    }

    /// Whether an annotation could name it, as it could `int`, `list[int]` or a record type.
    pub fn is_type(self) -> bool {
        self.denoted_type().is_some()
    }

    /// `...`
    pub(crate) fn ellipsis() -> Self {
        static ELLIPSIS: LazyLock<Frozen> =
            LazyLock::new(|| Vm::permanent(|cx| Ok(Host::new(cx, Ellipsis, &[])?.into())));
        Frozen::forever(&ELLIPSIS)
    }

    pub(crate) fn is_ellipsis(self) -> bool {
        self.downcast::<Ellipsis>().is_some()
    }
}

struct Ellipsis;

impl HostType for Ellipsis {
    fn type_name(&self) -> &str {
        "ellipsis"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok("Ellipsis".to_owned())
    }
}
