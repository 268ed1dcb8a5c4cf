//! `larkspur dap`: debug a `run`, a `query` or a `test` from an editor.

use std::io;

use larkspur::Limits;
use larkspur_debug::{Adapter, Job, Json};

use crate::failure::Failure;
use crate::{limits, printer, signals, stream};

/// Debug from an editor, with the Debug Adapter Protocol on standard input and output
///
/// The editor's `launch` request has `program` for a script, `query` for an expression, or `test` for a path or a
/// pattern. It may also have `args` for that command's other options, `cwd` and `stopOnEntry`.
#[derive(clap::Args)]
pub struct Args {}

/// Makes the job for a command line, which starts with the command's name.
pub type ParseCommand = fn(Vec<&str>) -> Result<Job, String>;

impl Args {
    pub fn run(self, parse: ParseCommand) -> Result<(), Failure> {
        // A signal ends the reading of requests, and that ends the job.
        limits::install(Limits { cancellation: Some(signals::catch_all()?.into()), ..Limits::default() });
        let adapter = Adapter::new(stream::real_stdout()).expecting_errors_in("t.fails");
        limits::cancel_by(adapter.cancellation());
        stream::redirect(Some([adapter.stdout(), adapter.stderr()]));
        larkspur_test::echo_prints(|line| _ = printer::print(line));
        // A launch that is tried again must start from the same folder.
        let home = std::env::current_dir();
        let go_home = || home.iter().for_each(|home| _ = std::env::set_current_dir(home));
        let served = adapter.serve(stream::stdin(), |arguments| launch(arguments, parse).inspect_err(|_| go_home()));
        stream::redirect(None);
        served.map_err(|error| match error.downcast::<larkspur::Error>() {
            Ok(_) => Failure::Reported(signals::exit_status()),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            Err(error) => Failure::Error(format!("cannot talk to the editor: {error}")),
        })
    }
}

fn launch(arguments: &Json, parse: ParseCommand) -> Result<Job, String> {
    let [program, query, test, folder, options] =
        ["program", "query", "test", "cwd", "args"].map(|name| strings(arguments, name));
    // With one job, the files and tests come in the same order every time. `args` may still ask for more.
    let (mut line, operands) = match (program?, query?, test?) {
        (Some(program), None, None) => (vec!["run"], program),
        (None, Some(expression), None) => (vec!["query", "--jobs=1"], expression),
        (None, None, Some(paths)) => (vec!["test", "--jobs=1"], paths),
        _ => return Err("launch needs exactly one of `program`, `query` and `test`".into()),
    };
    line.extend(options?.into_iter().flatten().chain(["--"]).chain(operands));
    for folder in folder?.into_iter().flatten() {
        std::env::set_current_dir(folder).map_err(|error| format!("cannot work in {folder}: {error}"))?;
    }
    if let ["run", .., program] = *line {
        std::fs::metadata(program).map_err(|error| format!("cannot read {program}: {error}"))?;
    }
    parse(line)
}

/// An argument that is a string or an array of them, if it is there.
fn strings<'j>(arguments: &'j Json, name: &str) -> Result<Option<Vec<&'j str>>, String> {
    let all = match &arguments[name] {
        Json::Null => return Ok(None),
        Json::Array(items) => items.iter().map(Json::as_str).collect(),
        other => other.as_str().map(|only| vec![only]),
    };
    all.map(Some).ok_or_else(|| format!("{name} must be a string, or an array of them"))
}
