//! Evaluates a file, reads a result, and calls one of its functions.

use larkspur::{Globals, Program, Thread};

const SCRIPT: &str = r#"
def greet(name):
    return "hello, " + name

squares = [n * n for n in range(5)]
"#;

fn main() -> larkspur::Result<()> {
    let mut thread = Thread::new();
    let module = thread.run(&Program::compile("hello.star", SCRIPT, &Globals::standard())?)?;
    let squares: Vec<u32> = module.get_as("squares")?;
    let greeting: String = thread.call(&module.require("greet")?, ("world",))?;
    println!("{greeting}: {squares:?}");
    Ok(())
}
