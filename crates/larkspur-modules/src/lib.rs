//! Library modules for Starlark scripts: `base64`, `re`, `time` and `yaml`.
//!
//! Each is behind a Cargo feature of its name, and is a value that a host predeclares. All of them count their work
//! against the thread's limits, and none reads a file or the clock unless the host asks for that.
//!
//! ```
//! # #[cfg(all(feature = "re", feature = "yaml"))] {
//! use larkspur::{Globals, Program, Thread};
//! use larkspur_modules::{ReModule, YamlModule};
//!
//! let globals = Globals::extended().builder().value("re", ReModule).value("yaml", YamlModule).build()?;
//! let script = r#"port = int(re.search(r":(\d+)", yaml.decode("url: http://host:8080/")["url"])[1])"#;
//! let module = Thread::new().run(&Program::compile("a.star", script, &globals)?)?;
//! assert_eq!(module.get_as::<u16>("port")?, 8080);
//! # }
//! # Ok::<(), larkspur::Error>(())
//! ```
//!
//! A module's functions are the methods of its value, so they are made on first use, and a script that uses none
//! pays nothing for them.
//!
//! In an unoptimised build, give the thread 512 KiB of stack: loading a time zone then takes 256 KiB by itself.

#![forbid(unsafe_code)]
// The modules share helpers, so a build that leaves a module out leaves some of those unused.
#![cfg_attr(not(all(feature = "re", feature = "time", feature = "yaml")), allow(dead_code, unused))]

#[cfg(feature = "base64")]
mod base64;
mod macros;
#[cfg(feature = "re")]
mod re;
mod text;
#[cfg(feature = "time")]
mod time;
#[cfg(feature = "yaml")]
mod yaml;

#[cfg(feature = "base64")]
pub use crate::base64::Base64Module;
#[cfg(feature = "re")]
pub use crate::re::ReModule;
#[cfg(feature = "time")]
pub use crate::time::TimeModule;
#[cfg(feature = "yaml")]
pub use crate::yaml::YamlModule;
