//! Tests of parsing, resolving and showing errors. `UPDATE_EXPECT=1 cargo test` rewrites the snapshots.

mod files;
mod names;
mod printer;
mod snapshots;
mod tokens;

use larkspur_syntax::ast::Module;
use larkspur_syntax::scope::Resolution;
use larkspur_syntax::{Bump, Diagnostic, Dialect, Source, Universe, parse, resolve};

struct Builtins;

impl Universe for Builtins {
    fn lookup(&mut self, name: &str) -> Option<u32> {
        self.names().iter().position(|&known| known == name).map(|index| index as u32)
    }

    fn names(&self) -> Vec<&str> {
        vec!["None", "True", "False", "len", "print", "sorted"]
    }
}

fn source(text: impl Into<Vec<u8>>) -> Source {
    Source::new("test.star", text)
}

fn analyse<'a>(
    source: &'a Source,
    arena: &'a Bump,
    dialect: Dialect,
) -> Result<(Module<'a>, Resolution), Vec<Diagnostic>> {
    let mut module = parse(source, arena, dialect).map_err(|error| vec![error])?;
    let resolution = resolve(&mut module, &mut Builtins, &[])?;
    Ok((module, resolution))
}

/// A file's tree, a line for each statement, or its syntax error.
fn tree(text: impl Into<Vec<u8>>, dialect: Dialect) -> String {
    let source = source(text);
    match parse(&source, &Bump::new(), dialect) {
        Ok(module) => printer::print(&module),
        Err(error) => error.render(&source, false) + "\n",
    }
}
