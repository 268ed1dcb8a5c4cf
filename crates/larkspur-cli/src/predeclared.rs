//! The names that every command but `query` predeclares.

use std::sync::LazyLock;
use std::time::SystemTime;

use larkspur::Globals;
use larkspur_modules::{Base64Module, ReModule, TimeModule, YamlModule};

/// The standard names, `struct`, and the modules.
pub fn globals() -> Globals {
    static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
        let time = TimeModule::new().with_clock(SystemTime::now).with_system_zone();
        let builder = Globals::extended().builder().value("base64", Base64Module).value("re", ReModule);
        builder.value("time", time).value("yaml", YamlModule).build().expect("making the modules runs no script")
    });
    GLOBALS.clone()
}
