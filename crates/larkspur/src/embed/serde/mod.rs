//! Conversions for any Rust type that serde can read or write.
//!
//! Both directions count their work, and recurse through the VM's guard, so a deep or cyclic value
//! is an error rather than a stack overflow.

mod de;
mod path;
mod ser;

use serde_core::de::DeserializeOwned;
use serde_core::{Deserialize, Serialize};

use self::path::{Failure, Step};
use crate::base::Result;
use crate::embed::module::Module;
use crate::embed::thread::Thread;
use crate::native::{FromValue, IntoValue};
use crate::runtime::{Context, Dict, Frozen, Typed, Value};

/// Makes a serde type a parameter or result of a native function, or an argument of a call.
///
/// | Rust | Becomes | Is also read from |
/// |---|---|---|
/// | struct | struct | dict, host value with entries or fields |
/// | map | dict | struct, host value with entries or fields |
/// | sequence | list | any iterable but a mapping |
/// | tuple | tuple | any iterable but a mapping |
/// | `None`, `()` | `None` | |
/// | unit variant | its name | |
/// | other variant | `{name: contents}` | struct with one field |
/// | float | float | int |
///
/// A host value that has [`plain_data`](crate::HostType::plain_data) is read as that.
///
/// ```
/// use larkspur::{Globals, Program, Serde, Thread, native};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Point { x: i32, y: i32 }
///
/// let flip = native!(fn flip(cx, p: Serde<Point>) { Ok(Serde(Point { x: p.0.y, y: p.0.x })) });
/// let globals = Globals::standard().builder().function(flip).build()?;
/// let program = Program::compile("a.star", "x = flip({'x': 1, 'y': 2}).x", &globals)?;
/// assert_eq!(Thread::new().run(&program)?.get_as::<i32>("x")?, 2);
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<'a, T: Deserialize<'a>> FromValue<'a> for Serde<T> {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.deserialize(cx).map(Serde)
    }
}

impl<'a, T: Serialize> IntoValue<'a> for Serde<T> {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        cx.serialize(&self.0)
    }
}

impl<'a> Context<'a> {
    /// Makes a value from a Rust one, as the table at [`Serde`] says.
    pub fn serialize(self, value: &(impl Serialize + ?Sized)) -> Result<Value<'a>> {
        Ok(ser::serialize(self, value)?)
    }
}

impl<'a> Value<'a> {
    /// Reads the value as a `T`, which may borrow its strings, within the limits of `cx`. An error
    /// starts with the path to the fault, such as `[1].port`.
    pub fn deserialize<T: Deserialize<'a>>(self, cx: Context<'a>) -> Result<T> {
        Ok(de::deserialize(cx, self)?)
    }
}

impl Frozen {
    /// Reads the value as a `T`, with no limit on time or memory.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        Thread::new().scope(|cx| self.get(cx).deserialize(cx))
    }
}

impl Module {
    /// Reads the globals as the fields of a `T`, leaving out functions and names that start with `_`.
    ///
    /// A small module can share its parts in a way that makes a huge `T`. If the script is not
    /// trusted, use [`Module::deserialize_in`] on a thread that has limits.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        Thread::new().scope(|cx| self.deserialize_in(cx))
    }

    /// Reads the globals as the fields of a `T`, within the limits of `cx`. It leaves out functions and names that
    /// start with `_`.
    pub fn deserialize_in<'a, T: Deserialize<'a>>(&self, cx: Context<'a>) -> Result<T> {
        let globals = self.names().filter_map(|name| Some((name, self.value(cx, name)?)));
        let data = globals.filter(|(name, value)| !name.starts_with('_') && !matches!(value.typed(), Typed::Function));
        Value::from(Dict::collect(cx, data)?).deserialize(cx)
    }

    /// Reads one global as a `T`, with no limits. An error's path starts with `name`.
    pub fn deserialize_global<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let global = self.require(name)?;
        let read = Thread::new().scope(|cx| de::deserialize(cx, global.get(cx)));
        Ok(read.map_err(|failure| failure.within(Step::field(name)))?)
    }
}

/// Runs `body` one level deeper. There may be 1,000 levels: few enough that the host can drop or
/// print the Rust value recursively.
fn nested<R>(cx: Context<'_>, body: impl FnOnce() -> Result<R, Failure>) -> Result<R, Failure> {
    cx.charge(1)?;
    cx.nested_by(10, "values are nested too deeply, or cyclic", || Ok(body()))?
}
