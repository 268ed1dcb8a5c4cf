//! Errors as a user sees them. `UPDATE_EXPECT=1 cargo test` writes `reports.snap` anew.

use larkspur::{Dialect, Globals, Load, Module, Result};

use crate::transcript::Mode;

const LIBRARY: &str = "def ratio(a, b):\n    return a // b\n\nsources = ['a.c']\n";

fn run(mode: Mode, name: &str, text: &str) -> Result<Module> {
    let loader = move |load: &Load<'_>| {
        run(mode, load.module, if load.module == "lib.star" { LIBRARY } else { "x = 1\ny = x.size\n" })
    };
    mode.thread().set_loader(loader).run(&mode.compile(
        Dialect::DEFAULT,
        name,
        text.as_bytes(),
        &Globals::extended(),
    )?)
}

#[test]
fn errors_are_shown_alike_in_every_mode() {
    for mode in Mode::ALL {
        let programs = include_str!("reports.star").split("---\n");
        let reports: Vec<_> = programs.map(|text| run(mode, "main.star", text).unwrap_err().report(false)).collect();
        expect_test::expect_file!["reports.snap"].assert_eq(&reports.join("---\n"));
    }
}
