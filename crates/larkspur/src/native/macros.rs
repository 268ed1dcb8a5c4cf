//! The macros that give native functions typed parameters.

/// Makes a [`NativeFunction`](crate::NativeFunction) with typed parameters.
///
/// The first parameter names the [`Context`](crate::Context). The rest are as in Starlark, each with
/// a type that is [`FromValue`](crate::FromValue): `name: Type`, `name: Type = default`, `/` after the
/// positional-only ones, `*` or `*args` (a slice) before the keyword-only ones, and `**kwargs`
/// (a [`Kwargs`](crate::Kwargs)). The body returns a `Result` of anything that is
/// [`IntoValue`](crate::IntoValue), and moves in whatever variables it uses.
///
/// ```
/// use larkspur::{Globals, Program, Thread, native};
///
/// let greeting = String::from("hello");
/// let greet = native!(fn greet(cx, name: &str, *, times: usize = 1) {
///     Ok(format!("{greeting} {name}! ").repeat(times))
/// });
/// let globals = Globals::standard().builder().function(greet).build()?;
/// let program = Program::compile("a.star", "x = greet('you', times = 2)", &globals)?;
/// assert_eq!(Thread::new().run(&program)?.get_as::<String>("x")?, "hello you! hello you! ");
/// # Ok::<(), larkspur::Error>(())
/// ```
#[macro_export]
macro_rules! native {
    (fn $name:ident($cx:ident $(, $($parameters:tt)*)?) $(-> $returns:ty)? $body:block) => {
        $crate::__native!(
            [$crate::Signature::unraw(stringify!($name)), $cx, [], [$($returns)?], $body]
            [] [] [] [] [] $($($parameters)*)?
        )
    };
}

/// Makes an array of functions, each as [`native!`] does. After `in "json";` they are named like
/// `json.encode`.
#[macro_export]
macro_rules! functions {
    (in $prefix:literal; $(fn $name:ident($cx:ident $(, $($parameters:tt)*)?) $(-> $returns:ty)? $body:block)*) => {
        [$($crate::__native!(
            [concat!($prefix, ".", stringify!($name)), $cx, [], [$($returns)?], $body]
            [] [] [] [] [] $($($parameters)*)?
        )),*]
    };
    ($(fn $name:ident $parameters:tt $(-> $returns:ty)? $body:block)*) => {
        [$($crate::native!(fn $name $parameters $(-> $returns)? $body)),*]
    };
}

/// Gives the `&'static` [`Methods`](crate::Methods) of a type, which are made on first use.
///
/// It starts with the type's name. Each method is as for [`native!`], and its second parameter is the
/// value before the dot.
///
/// ```
/// use larkspur::{HostType, Methods, methods};
///
/// struct Version(u32, u32);
///
/// impl HostType for Version {
///     fn type_name(&self) -> &str {
///         "version"
///     }
///
///     fn methods(&self) -> Option<&'static Methods> {
///         Some(methods! { "version";
///             fn at_least(cx, this: &Version, major: u32, minor: u32 = 0) {
///                 Ok((this.0, this.1) >= (major, minor))
///             }
///         })
///     }
/// }
/// ```
#[macro_export]
macro_rules! methods {
    ($type_name:literal; $(
        fn $name:ident($cx:ident, $this:ident: $this_type:ty $(, $($parameters:tt)*)?) $(-> $returns:ty)? $body:block
    )*) => {{
        static METHODS: ::std::sync::LazyLock<$crate::Methods> = ::std::sync::LazyLock::new(|| {
            $crate::Methods::new(|| [$($crate::__native!(
                [concat!($type_name, ".", stringify!($name)), $cx, [$this: $this_type], [$($returns)?], $body]
                [] [] [] [] [] $($($parameters)*)?
            )),*])
        });
        &*METHODS
    }};
}

/// Reads parameters one at a time, into: those with a name, those before `/`, those before `*`,
/// `*args`, and `**kwargs`.
#[doc(hidden)]
#[macro_export]
macro_rules! __native {
    ($head:tt $named:tt [] $positional:tt $args:tt $kwargs:tt / $(, $($rest:tt)*)?) => {
        $crate::__native!($head $named [$named] $positional $args $kwargs $($($rest)*)?)
    };
    ($head:tt $named:tt $only:tt $positional:tt $args:tt [] ** $kwargs:ident $(,)?) => {
        $crate::__native!($head $named $only $positional $args [$kwargs])
    };
    ($head:tt $named:tt $only:tt [] [] $kwargs:tt * $($args:ident)? $(, $($rest:tt)*)?) => {
        $crate::__native!($head $named $only [$named] [$($args)?] $kwargs $($($rest)*)?)
    };
    ($head:tt [$($named:tt)*] $only:tt $positional:tt $args:tt $kwargs:tt
        $name:ident: $type:ty $(= $default:expr)? $(, $($rest:tt)*)?
    ) => {
        $crate::__native!($head [$($named)* ($name, $type, [$($default)?])] $only $positional $args $kwargs $($($rest)*)?)
    };
    (
        [$function:expr, $cx:ident, [$($this:ident: $this_type:ty)?], [$($returns:ty)?], $body:block]
        [$(($name:ident, $type:ty, [$($default:expr)?]))*]
        [$([$(($only:ident $($_only:tt)*))*])?] [$([$(($positional:ident $($_positional:tt)*))*])?]
        [$($args:ident)?] [$($kwargs:ident)?]
    ) => {
        $crate::NativeFunction::new($function, move |$cx, arguments| {
            const COUNT: usize = <[&str]>::len(&[$(stringify!($name)),*]);
            const SIGNATURE: $crate::Signature<COUNT> = $crate::Signature {
                names: [$($crate::Signature::unraw(stringify!($name))),*],
                positional_only: <[&str]>::len(&[$($(stringify!($only)),*)?]),
                positional: [$(<[&str]>::len(&[$(stringify!($positional)),*]),)? COUNT][0],
                args: !<[&str]>::is_empty(&[$(stringify!($args))?]),
                kwargs: !<[&str]>::is_empty(&[$(stringify!($kwargs))?]),
            };
            let bound = SIGNATURE.bind(arguments)?;
            $(let $this: $this_type = $crate::FromValue::from_value($cx, arguments.receiver())?;)?
            let [$($name),*] = bound.values;
            $(let $name: $type = $crate::Signature::argument(
                $cx,
                const { $crate::Signature::unraw(stringify!($name)) },
                $name,
                || $crate::__native!(@default $($default)?),
            )?;)*
            $(let $args = bound.args;)?
            $(let $kwargs = bound.kwargs;)?
            #[allow(clippy::redundant_closure_call, reason = "gives `return` and `?` a target")]
            let result $(: $returns)? = (|| -> $crate::Result<_> { $body })();
            $crate::IntoValue::into_value(result?, $cx)
        })
    };
    (@default) => {
        None
    };
    (@default $default:expr) => {
        Some($default)
    };
}
