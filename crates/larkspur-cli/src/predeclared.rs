//! The names that every command but `query` predeclares.

use std::sync::OnceLock;
use std::time::SystemTime;

use larkspur::{Dialect, Globals};
use larkspur_modules::{Base64Module, ReModule, TimeModule, YamlModule};

/// The standard names, `struct` and the modules; the names for types where those are values; and in `buck`, its library.
pub fn globals(dialect: Dialect) -> Globals {
    static KEPT: [OnceLock<Globals>; 3] = [const { OnceLock::new() }; _];
    let (kept, library): (_, fn() -> Globals) = match (dialect.buck, dialect.has_type_values()) {
        (true, _) => (&KEPT[0], Globals::buck),
        (false, true) => (&KEPT[1], Globals::typed),
        (false, false) => (&KEPT[2], Globals::extended),
    };
    let with_modules = || {
        let time = TimeModule::new().with_clock(SystemTime::now).with_system_zone();
        let builder = library().builder().value("base64", Base64Module).value("re", ReModule);
        builder.value("time", time).value("yaml", YamlModule).build().expect("making the modules runs no script")
    };
    kept.get_or_init(with_modules).clone()
}
