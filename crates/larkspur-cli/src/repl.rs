//! `larkspur repl`: evaluate what is typed, and show each value.

use std::cell::RefCell;
use std::env;
use std::io::{self, IsTerminal};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use larkspur::{Budget, Dialect, Limits, Session, Source};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use crate::failure::Failure;
use crate::labels::Labels;
use crate::signals::catch_ctrl_c;
use crate::source::Language;
use crate::{limits, loader, predeclared, printer};

const HISTORY_FILE: &str = ".larkspur_history";

/// Parsing all of an input after each line takes quadratic time. Beyond this many lines, it is done only at a likely end.
const LONG_INPUT: usize = 200;

/// Evaluate Starlark interactively
///
/// A blank line ends a block. Tab completes names, Ctrl-C stops an evaluation, and Ctrl-D leaves.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    language: Language,
    #[command(flatten)]
    loads: loader::LoadArgs,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let (dialect, interrupted) = (self.language.dialect, catch_ctrl_c()?);
        let limits =
            limits::install(Limits { cancellation: Some(Arc::clone(&interrupted).into()), ..Limits::default() });
        let files = self.loads.file_loader(dialect);
        let budget = Budget::new(limits.clone());
        let open_workspace = || self.loads.labels(None, self.language.dialect, &budget);
        let mut labels = open_workspace();
        let (dialect, globals) = Labels::language(labels.as_ref(), dialect)?;
        let mut thread = loader::thread(&files, limits);
        labels.iter().for_each(|labels| labels.attach(&mut thread, &files));
        let session = Rc::new(RefCell::new(Session::new(thread, globals, dialect)?));

        let config = Config::builder().completion_type(CompletionType::List).max_history_size(1000)?.build();
        let mut editor = Editor::with_config(config)?;
        editor.set_helper(Some(Names(session.clone(), dialect)));
        // History is a convenience, so a home directory that cannot be used is not an error.
        let history = env::home_dir().filter(|_| io::stdin().is_terminal()).map(|home| home.join(HISTORY_FILE));
        let _ = history.as_ref().map(|path| editor.load_history(path));

        for number in 1u64.. {
            let Some(input) = read_input(&mut editor, dialect)? else { break };
            editor.add_history_entry(input.trim_end())?;
            let _ = history.as_ref().map(|path| editor.append_history(path));
            // A file that failed to load may have been mended since.
            files.forget_errors();
            if let Some(earlier) = labels.take_if(|labels| labels.has_failed()) {
                labels = open_workspace().inspect(|labels| labels.keep_modules_of(&earlier));
                labels.iter().for_each(|labels| labels.attach(session.borrow_mut().thread(), &files));
            }
            match evaluate(&mut session.borrow_mut(), number, input) {
                Err(failure @ Failure::Script(_)) => drop(failure.report()),
                other => other?,
            }
            interrupted.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Reads lines until they make a whole input. Returns none at the end of the input.
fn read_input(editor: &mut Editor<Names, FileHistory>, dialect: Dialect) -> Result<Option<String>, Failure> {
    let mut lines = Vec::new();
    loop {
        match editor.readline(if lines.is_empty() { ">>> " } else { "... " }) {
            Ok(line) => lines.push(line),
            Err(ReadlineError::Interrupted) => lines.clear(),
            Err(ReadlineError::Eof) => return Ok((!lines.is_empty()).then(|| lines.join("\n"))),
            Err(error) => return Err(error.into()),
        }
        if lines.len() > LONG_INPUT && lines.last().is_some_and(|line| looks_unfinished(line)) {
            continue;
        }
        let input = lines.join("\n");
        if !lines.is_empty() && !larkspur_syntax::is_incomplete(&Source::new("", &*input), dialect) {
            return Ok(Some(input));
        }
    }
}

/// Whether a line is like those in the middle of a block or of brackets.
fn looks_unfinished(line: &str) -> bool {
    line.trim_end().starts_with([' ', '\t']) || line.trim_end().ends_with(',')
}

fn evaluate(session: &mut Session, number: u64, input: String) -> Result<(), Failure> {
    let outcome = session.evaluate(format!("<input {number}>"), input, |cx, value| {
        if !value.is_none() {
            printer::print(cx.repr(value)?.as_bytes())?;
        }
        Ok(())
    });
    printer::flush()?;
    Ok(outcome?)
}

impl From<ReadlineError> for Failure {
    fn from(error: ReadlineError) -> Self {
        Failure::Error(format!("cannot read the input: {error}"))
    }
}

/// Completes globals, built-ins, and the attributes of a dotted name.
struct Names(Rc<RefCell<Session>>, Dialect);

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &line[..cursor];
        if before.rsplit('\n').next().is_some_and(|current| current.trim().is_empty()) {
            return Ok((cursor, vec!["    ".to_owned()]));
        }
        let dotted = &before[before.trim_end_matches(|c: char| c.is_alphanumeric() || "_.".contains(c)).len()..];
        let mut session = self.0.borrow_mut();
        let (prefix, mut names): (_, Vec<String>) = match dotted.rsplit_once('.') {
            // Names and dots alone call nothing, so evaluating them is harmless.
            Some((owner, prefix)) => {
                let attributes =
                    session.evaluate("<completion>", format!("dir({owner})"), |cx, names| names.unpack(cx));
                (prefix, attributes.unwrap_or_default())
            }
            None => (dotted, session.names().chain(predeclared::globals(self.1).names()).map(str::to_owned).collect()),
        };
        names.retain(|name| name.starts_with(prefix));
        names.sort();
        names.dedup();
        Ok((cursor - prefix.len(), names))
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Names {}

impl rustyline::validate::Validator for Names {}

impl rustyline::Helper for Names {}
