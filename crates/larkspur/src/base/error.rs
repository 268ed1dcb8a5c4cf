//! The one error type.

use std::fmt::{self, Write as _};
use std::sync::Arc;

use larkspur_syntax::{Diagnostic, Pos, Source, did_you_mean, render};

use crate::base::Site;

/// The result of anything that can fail in Starlark.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why compiling or running Starlark failed, and where.
///
/// `Display` gives the location and message on one line; [`Error::report`] adds the source excerpt
/// and the backtrace.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    /// Where the error is, if that is not where the innermost Starlark frame is.
    origin: Option<(Arc<Source>, Pos)>,
    /// Further static errors in the same file.
    others: Vec<Diagnostic>,
    backtrace: Vec<Site>,
    /// The id of the last thread whose frames are in the backtrace.
    traced_by: u64,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The broad reason for an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file is not valid Starlark.
    Syntax,
    /// An operation failed while the script ran.
    Runtime,
    /// The script called `fail`.
    Fail,
    /// A module could not be found, or loads itself.
    Load,
    /// The host's own error, which [`std::error::Error::source`] gives.
    Host,
    /// A native function panicked.
    Panic,
    /// The script took too many steps.
    StepLimit,
    /// The script needed more memory than it may have, or than there is.
    MemoryLimit,
    /// Calls or values are nested too deeply.
    DepthLimit,
    /// The deadline passed.
    Deadline,
    /// The host cancelled the evaluation.
    Cancelled,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name that the file was compiled under.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

impl Location {
    pub(crate) fn new(source: &Source, pos: Pos) -> Self {
        let (line, column) = source.line_column(pos);
        Location { file: source.name().to_owned(), line, column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// How many frames a report shows at each end of a long backtrace.
const SHOWN_FRAMES: usize = 15;

impl Error {
    /// A run-time error with this message.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Runtime, message)
    }

    /// An error of any kind.
    #[cold]
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, others, backtrace) = (message.into(), Vec::new(), Vec::new());
        Error(Box::new(Details {
            kind,
            message,
            help: None,
            origin: None,
            others,
            backtrace,
            traced_by: 0,
            cause: None,
        }))
    }

    /// Wraps the host's own error, which [`Error::downcast_ref`] gives back.
    #[cold]
    pub fn host(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let error = error.into();
        Self::of_kind(ErrorKind::Host, error.to_string()).with_cause(error)
    }

    /// Records the host's error that led to this one.
    pub fn with_cause(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.cause = Some(cause.into().into());
        self
    }

    /// Adds advice, which a report shows below the excerpt.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds "did you mean", if one of `candidates` is close to `name`.
    #[cold]
    pub fn with_suggestion<'n>(self, name: &str, candidates: impl IntoIterator<Item = &'n str>) -> Self {
        match did_you_mean(name, candidates) {
            Some(close) => self.with_help(format!("did you mean `{close}`?")),
            None => self,
        }
    }

    /// Puts `context` and a colon before the message, unless the error arose in Starlark code or
    /// is about a limit.
    #[cold]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        if matches!(self.0.kind, ErrorKind::Runtime | ErrorKind::Host) && self.0.traced_by == 0 {
            self.0.message = format!("{context}: {}", self.0.message);
        }
        self
    }

    #[cold]
    pub(crate) fn too_large(type_name: &str) -> Self {
        Self::of_kind(ErrorKind::MemoryLimit, format!("{type_name} would be too large"))
    }

    #[cold]
    pub(crate) fn out_of_memory() -> Self {
        Self::of_kind(ErrorKind::MemoryLimit, "out of memory")
    }

    /// The static errors of a file.
    #[cold]
    pub(crate) fn syntax(source: &Arc<Source>, mut diagnostics: Vec<Diagnostic>) -> Self {
        let first = diagnostics.remove(0);
        let mut error = Self::of_kind(ErrorKind::Syntax, first.message).at(source, first.pos);
        (error.0.help, error.0.others) = (first.help, diagnostics);
        error
    }

    /// Points the error at a token, unless it has a place already.
    pub(crate) fn at(mut self, source: &Arc<Source>, pos: Pos) -> Self {
        if self.position().is_none() {
            self.0.origin = Some((source.clone(), pos));
        }
        self
    }

    /// Adds the frames of a thread that the error is passing through, once.
    pub(crate) fn trace(&mut self, thread: u64, frames: impl Iterator<Item = Site>) {
        if std::mem::replace(&mut self.0.traced_by, thread) != thread {
            self.0.backtrace.extend(frames);
        }
    }

    /// The broad reason.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Advice, such as a name that was probably meant.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    fn position(&self) -> Option<(&Arc<Source>, Pos)> {
        let origin = self.0.origin.as_ref().map(|(source, pos)| (source, *pos));
        origin.or_else(|| self.0.backtrace.iter().find_map(|site| site.function.position(site.pc)))
    }

    /// The innermost place in Starlark source.
    pub fn location(&self) -> Option<Location> {
        self.position().map(|(source, pos)| Location::new(source, pos))
    }

    /// The calls that were under way, innermost first, on through the `load` statements.
    pub fn backtrace(&self) -> &[Site] {
        &self.0.backtrace
    }

    /// The host's own error, if there is one and it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.cause.as_ref()?.downcast_ref()
    }

    /// The message with its source excerpt and backtrace, as lines for a terminal.
    pub fn report(&self, color: bool) -> String {
        let mut report = match self.position() {
            Some((source, pos)) => {
                let first = render(source, pos, self.message(), self.help(), color);
                let others =
                    self.0.others.iter().map(|it| render(source, it.pos, &it.message, it.help.as_deref(), color));
                let rendered: Vec<_> = std::iter::once(first).chain(others).collect();
                rendered.iter().map(|text| text.trim_end()).collect::<Vec<_>>().join("\n\n")
            }
            None => format!(
                "error: {}{}",
                self.message(),
                self.help().map(|help| format!("\nhelp: {help}")).unwrap_or_default()
            ),
        };
        report.push('\n');
        let frames = self.backtrace();
        let excerpt_says_all = frames.len() == 1 && self.0.kind != ErrorKind::Syntax;
        if frames.is_empty() || excerpt_says_all {
            return report;
        }
        report.push_str("backtrace, innermost first:\n");
        let runs: Vec<_> = frames.chunk_by(|a, b| a == b).collect();
        let hidden = SHOWN_FRAMES..runs.len().saturating_sub(SHOWN_FRAMES);
        for (index, run) in runs.iter().enumerate() {
            _ = match run.len() {
                _ if hidden.len() > 1 && index == hidden.start => {
                    writeln!(
                        report,
                        "  ... {} more frames",
                        runs[hidden.clone()].iter().map(|run| run.len()).sum::<usize>()
                    )
                }
                _ if hidden.len() > 1 && hidden.contains(&index) => continue,
                1 => writeln!(report, "  {}", run[0]),
                times => writeln!(report, "  {}, {times} times", run[0]),
            };
        }
        report
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        f.write_str(self.message())
    }
}

/// The full report, which is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report(false).trim_end())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::host(error)
    }
}
