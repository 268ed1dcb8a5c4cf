//! The macros that give native functions typed parameters.

/// Makes a [`NativeFunction`](crate::NativeFunction) with typed parameters.
///
/// The first parameter names the [`Context`](crate::Context). The rest are as in Starlark, each with
/// a type that is [`FromValue`](crate::FromValue):
///
/// | Parameter | Is |
/// |---|---|
/// | `name: Type`, `name: Type = default`, `mut name: Type` | one argument |
/// | `/` | the end of those that can be passed only by position |
/// | `*` | the start of those that can be passed only by keyword |
/// | `*args`, `*args: Vec<T>` | the further positional arguments: a slice of values, or a tuple read as that type |
/// | `**kwargs`, `**kwargs: BTreeMap<&str, T>` | the other keywords: a [`Kwargs`](crate::Kwargs), or a dict read as that type |
///
/// The body moves in whatever variables it uses, and returns a `Result` of anything that is
/// [`IntoValue`](crate::IntoValue). A declared result, as in `-> anyhow::Result<String>`, may have another type of error.
/// [`Value::describe`](crate::Value::describe) gives the doc comment, the parameters and a declared result.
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
    ($(#[doc = $doc:expr])* fn $name:ident($cx:ident $(, $($parameters:tt)*)?) $(-> $returns:ty)? $body:block) => {
        $crate::__native!(
            [$crate::Signature::unraw(stringify!($name)), [$($doc),*], $cx, [], [$($returns)?], $body]
            [] [] [] [] [] $($($parameters)*)?
        )
    };
}

/// Makes an array of functions, each as [`native!`] does. After `in "json";` they are named like
/// `json.encode`.
#[macro_export]
macro_rules! functions {
    (in $prefix:literal; $(
        $(#[doc = $doc:expr])* fn $name:ident($cx:ident $(, $($parameters:tt)*)?) $(-> $returns:ty)? $body:block
    )*) => {
        [$($crate::__native!(
            [concat!($prefix, ".", stringify!($name)), [$($doc),*], $cx, [], [$($returns)?], $body]
            [] [] [] [] [] $($($parameters)*)?
        )),*]
    };
    ($($(#[doc = $doc:expr])* fn $name:ident $parameters:tt $(-> $returns:ty)? $body:block)*) => {
        [$($crate::native!($(#[doc = $doc])* fn $name $parameters $(-> $returns)? $body)),*]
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
        $(#[doc = $doc:expr])*
        fn $name:ident($cx:ident, $this:ident: $this_type:ty $(, $($parameters:tt)*)?) $(-> $returns:ty)? $body:block
    )*) => {{
        static METHODS: ::std::sync::LazyLock<$crate::Methods> = ::std::sync::LazyLock::new(|| {
            $crate::Methods::new(|| [$($crate::__native!(
                [concat!($type_name, ".", stringify!($name)), [$($doc),*], $cx, [$this: $this_type], [$($returns)?], $body]
                [] [] [] [] [] $($($parameters)*)?
            )),*])
        });
        &*METHODS
    }};
}

/// Reads parameters one at a time, into: those with a name, those before `/`, those before `*`,
/// `*args`, and `**kwargs`. Each is kept as its name, then `[mut]` or `[]`, its type, and any default.
#[doc(hidden)]
#[macro_export]
macro_rules! __native {
    ($head:tt $named:tt [] $positional:tt $args:tt $kwargs:tt / $(, $($rest:tt)*)?) => {
        $crate::__native!($head $named [$named] $positional $args $kwargs $($($rest)*)?)
    };
    ($head:tt $named:tt $only:tt $positional:tt $args:tt [] ** mut $kwargs:ident: $type:ty $(,)?) => {
        $crate::__native!($head $named $only $positional $args [$kwargs [mut] $type])
    };
    ($head:tt $named:tt $only:tt $positional:tt $args:tt [] ** $kwargs:ident $(: $type:ty)? $(,)?) => {
        $crate::__native!($head $named $only $positional $args [$kwargs [] $($type)?])
    };
    ($head:tt $named:tt $only:tt [] [] $kwargs:tt * mut $args:ident: $type:ty $(, $($rest:tt)*)?) => {
        $crate::__native!($head $named $only [$named] [$args [mut] $type] $kwargs $($($rest)*)?)
    };
    ($head:tt $named:tt $only:tt [] [] $kwargs:tt * $($args:ident $(: $type:ty)?)? $(, $($rest:tt)*)?) => {
        $crate::__native!($head $named $only [$named] [$($args [] $($type)?)?] $kwargs $($($rest)*)?)
    };
    ($head:tt [$($named:tt)*] $only:tt $positional:tt $args:tt $kwargs:tt
        mut $name:ident: $type:ty $(= $default:expr)? $(, $($rest:tt)*)?
    ) => {
        $crate::__native!(
            $head [$($named)* ($name [mut] $type, [$($default)?])] $only $positional $args $kwargs $($($rest)*)?
        )
    };
    ($head:tt [$($named:tt)*] $only:tt $positional:tt $args:tt $kwargs:tt
        $name:ident: $type:ty $(= $default:expr)? $(, $($rest:tt)*)?
    ) => {
        $crate::__native!(
            $head [$($named)* ($name [] $type, [$($default)?])] $only $positional $args $kwargs $($($rest)*)?
        )
    };
    (
        [$function:expr, [$($doc:expr),*], $cx:ident, [$($this:ident: $this_type:ty)?], [$($returns:ty)?], $body:block]
        [$(($name:ident [$($mut:tt)?] $type:ty, [$($default:expr)?]))*]
        [$([$(($only:ident $($_only:tt)*))*])?] [$([$(($positional:ident $($_positional:tt)*))*])?]
        [$($args:ident [$($args_mut:tt)?] $($args_type:ty)?)?]
        [$($kwargs:ident [$($kwargs_mut:tt)?] $($kwargs_type:ty)?)?]
    ) => {{
        const COUNT: usize = <[&str]>::len(&[$(stringify!($name)),*]);
        const SIGNATURE: $crate::Signature<COUNT> = $crate::Signature {
            names: [$($crate::Signature::unraw(stringify!($name))),*],
            positional_only: <[&str]>::len(&[$($(stringify!($only)),*)?]),
            positional: [$(<[&str]>::len(&[$(stringify!($positional)),*]),)? COUNT][0],
            args: !<[&str]>::is_empty(&[$(stringify!($args))?]),
            kwargs: !<[&str]>::is_empty(&[$(stringify!($kwargs))?]),
        };
        $crate::NativeFunction::new($function, move |$cx, arguments| {
            let bound = SIGNATURE.bind(arguments)?;
            $(let $this: $this_type = $crate::FromValue::from_value($cx, arguments.receiver())?;)?
            let [$($name),*] = bound.values;
            $(let $($mut)? $name: $type = $crate::Signature::argument(
                $cx,
                const { $crate::Signature::unraw(stringify!($name)) },
                $name,
                || $crate::__native!(@some $($default)?),
            )?;)*
            $(
                let $($args_mut)? $args $(: $args_type)? =
                    $crate::__native!(@rest $cx, $args, bound.args, $crate::Tuple::new($cx, bound.args) $(, $args_type)?);
            )?
            $(
                let $($kwargs_mut)? $kwargs $(: $kwargs_type)? =
                    $crate::__native!(@rest $cx, $kwargs, bound.kwargs, bound.kwargs.to_dict($cx) $(, $kwargs_type)?);
            )?
            #[allow(clippy::redundant_closure_call, reason = "gives `return` and `?` a target")]
            let result = $crate::__native!(@run $body $($returns)?);
            $crate::IntoValue::into_value(result, $cx)
        })
        .declared(const {
            &$crate::Declaration {
                doc: concat!($("\n", $doc),*),
                parameters: &[
                    $((
                        stringify!($name),
                        <$type as $crate::FromValue>::annotation,
                        $crate::__native!(@some $(stringify!($default))?),
                    ),)*
                    $((concat!("*", stringify!($args)), $crate::__native!(@annotation $($args_type)?), None),)?
                    $((concat!("**", stringify!($kwargs)), $crate::__native!(@annotation $($kwargs_type)?), None),)?
                ],
                positional_only: SIGNATURE.positional_only,
                positional: SIGNATURE.positional,
                returns: $crate::__native!(@some $(<$returns as $crate::declared_result::DeclaredResult>::annotation)?),
            }
        })
    }};
    (@some) => {
        None
    };
    (@some $value:expr) => {
        Some($value)
    };
    (@rest $cx:ident, $name:ident, $as_given:expr, $gathered:expr) => {
        $as_given
    };
    (@rest $cx:ident, $name:ident, $as_given:expr, $gathered:expr, $type:ty) => {
        $crate::Signature::argument($cx, stringify!($name), Some($gathered?.into()), || None)?
    };
    (@annotation) => {
        <$crate::Value as $crate::FromValue>::annotation
    };
    (@annotation $type:ty) => {
        <$type as $crate::FromValue>::annotation
    };
    (@run $body:block) => {
        (|| -> $crate::Result<_> { $body })()?
    };
    (@run $body:block $returns:ty) => {
        (|| -> $returns { $body })().map_err(|error| {
            #[allow(unused_imports, reason = "not every type of error needs it")]
            use $crate::declared_result::OtherError as _;
            $crate::declared_result::DeclaredError(error).convert()
        })?
    };
}
