//! The one error type.

use std::fmt::{self, Write as _};
use std::ops::{Deref, Range};
use std::sync::Arc;

use larkspur_syntax::{Diagnostic, Pos, Source, did_you_mean, render, token_span};

use super::site::{Location, Site};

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
    cause: Option<Cause>,
}

type AnyError = dyn std::error::Error + Send + Sync;
type Cause = Arc<dyn Deref<Target = AnyError> + Send + Sync>;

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
    /// The host's own error, which [`Error::downcast_ref`] gives back.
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

impl ErrorKind {
    /// Whether a limit or a cancellation stopped the script, so that it might succeed under other limits.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::StepLimit | Self::MemoryLimit | Self::DepthLimit | Self::Deadline | Self::Cancelled)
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
    ///
    /// Its text becomes the message, and its own causes become the [`source`](std::error::Error::source) of the
    /// result. So whoever prints the chain of causes prints each of them once.
    #[cold]
    pub fn host(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let error = error.into();
        Self::of_kind(ErrorKind::Host, error.to_string()).with_cause(error)
    }

    /// Wraps the host's error that is behind a pointer, such as an `anyhow::Error`, as [`Error::host`] does.
    ///
    /// If it is one of ours, that comes back as it was. One that a limit caused is still of that limit's kind.
    #[cold]
    pub fn boxed(error: impl Deref<Target = AnyError> + Send + Sync + 'static) -> Self {
        Self::of_cause(Arc::new(error))
    }

    fn of_cause(cause: Cause) -> Self {
        if let Some(own) = cause.downcast_ref::<Self>() {
            return own.clone();
        }
        let mut error = Self::of_kind(ErrorKind::Host, cause.to_string());
        error.0.cause = Some(cause);
        error.0.kind = error.downcast_ref().map(Self::kind).filter(|kind| kind.is_limit()).unwrap_or(ErrorKind::Host);
        error
    }

    /// Records the host's error that led to this one.
    pub fn with_cause(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.cause = Some(Arc::new(cause.into()));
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

    /// Points the error at the token at `pos` in `source`, in place of wherever it pointed before.
    pub fn pointing_at(mut self, source: &Arc<Source>, pos: Pos) -> Self {
        self.0.origin = Some((source.clone(), pos));
        self
    }

    /// Adds `callers`, innermost first, at the outer end of the backtrace. This suits work that a host puts off, and
    /// does after the calls that asked for it have returned.
    pub fn called_from(mut self, callers: impl IntoIterator<Item = Site>) -> Self {
        self.0.backtrace.extend(callers);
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

    /// The innermost place in Starlark source, as a file and an offset into its text.
    pub fn position(&self) -> Option<(&Arc<Source>, Pos)> {
        let origin = self.0.origin.as_ref().map(|(source, pos)| (source, *pos));
        origin.or_else(|| self.0.backtrace.iter().find_map(Site::position))
    }

    /// The bytes of the token at fault, in the text of the file that [`position`](Self::position) gives.
    pub fn span(&self) -> Option<Range<usize>> {
        self.position().map(|(source, pos)| token_span(source, pos))
    }

    /// This error, then each further one that compiling found in the same file, in the order of the source.
    ///
    /// Each has its own message, place and help, as an editor wants them. A run-time error gives only itself.
    pub fn all(&self) -> impl Iterator<Item = Error> {
        let first = Error(Box::new(Details { others: Vec::new(), ..(*self.0).clone() }));
        let others = self.0.origin.iter().flat_map(|(source, _)| {
            self.0.others.iter().map(|diagnostic| Error::syntax(source, vec![diagnostic.clone()]))
        });
        std::iter::once(first).chain(others)
    }

    /// The innermost place in Starlark source, as a file's name, a line and a column.
    pub fn location(&self) -> Option<Location> {
        self.position().map(|(source, pos)| Location::new(source, pos))
    }

    /// The calls that were under way, innermost first, on through the `load` statements.
    pub fn backtrace(&self) -> &[Site] {
        &self.0.backtrace
    }

    /// The first `E` among the host's own error and its causes.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.causes().find_map(|cause| cause.downcast_ref())
    }

    /// The host's own error, then what caused that, and so on.
    fn causes(&self) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
        std::iter::successors(self.0.cause.as_deref().map(|cause| &**cause as _), |&cause| {
            std::error::Error::source(cause)
        })
    }

    /// The message with its source excerpt, causes and backtrace, as lines for a terminal.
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
        let mut said = self.message().to_owned();
        for cause in self.causes().map(ToString::to_string) {
            // Many errors repeat their cause in their own text.
            if !said.contains(&cause) {
                _ = writeln!(report, "caused by: {cause}");
                said = cause;
            }
        }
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

/// The source is the first cause whose text is not in the message already.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.causes().find(|cause| !self.message().contains(&cause.to_string()))
    }
}

/// Lets `?` pass on any error, or a string, as [`Error::boxed`] does.
impl<E: Into<Box<dyn std::error::Error + Send + Sync>> + Unpin> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        Self::boxed(error.into())
    }
}

/// `Error` is not `Unpin`, so that the conversion from any error does not overlap Rust's own from a type to itself.
/// Stable Rust can say that only with a bound that never holds. Nearly every other error is `Unpin`.
impl Unpin for Error where for<'e> &'e Error: never::Never {}

mod never {
    /// No type has this trait.
    pub trait Never {}
}
