//! What the modules' definitions have in common.

/// Defines the function `$table`, which gives a table of methods, as [`larkspur::methods!`] does.
///
/// Each method has a doc comment whose first line is its Starlark signature. The test in `tests/it/manual.rs` makes
/// the manual's page from those comments.
macro_rules! documented_methods {
    (fn $table:ident() for $prefix:literal; $($(#[doc = $doc:literal])+ fn $name:ident $parameters:tt $body:block)*) => {
        fn $table() -> &'static larkspur::Methods {
            larkspur::methods! { $prefix; $($(#[doc = $doc])+ fn $name $parameters $body)* }
        }
    };
}

/// The methods of [`larkspur::HostType`] that make a value look like a module, whose functions `$table` gives.
macro_rules! module_basics {
    ($name:literal, $table:ident) => {
        fn type_name(&self) -> &str {
            "module"
        }

        fn repr<'a>(&self, _: larkspur::Context<'a>, _: larkspur::Host<'a>) -> larkspur::Result<String> {
            Ok(concat!("<module \"", $name, "\">").to_owned())
        }

        fn methods(&self) -> Option<&'static larkspur::Methods> {
            Some($table())
        }
    };
}

pub(crate) use {documented_methods, module_basics};
