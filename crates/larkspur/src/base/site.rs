//! Names for functions and for places in them, which outlive the code.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use larkspur_syntax::{Pos, Source};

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

/// What is known of a function for backtraces and profiles. It keeps no value or module alive.
pub struct FunctionInfo {
    id: u64,
    name: Box<str>,
    definition: Option<Definition>,
    pub(crate) tag: Option<Arc<dyn Any + Send + Sync>>,
}

struct Definition {
    source: Arc<Source>,
    start: Pos,
    positions: Box<[Pos]>,
}

impl FunctionInfo {
    pub(crate) fn native(name: &str) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        FunctionInfo { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), name: name.into(), definition: None, tag: None }
    }

    pub(crate) fn starlark(name: &str, source: Arc<Source>, start: Pos, positions: Box<[Pos]>) -> Self {
        FunctionInfo { definition: Some(Definition { source, start, positions }), ..Self::native(name) }
    }

    pub(crate) fn with_tag(self, tag: Option<Arc<dyn Any + Send + Sync>>) -> Self {
        FunctionInfo { tag, ..self }
    }

    /// A number that no other function has had. Closures from one definition share it.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Such as `f`, `lambda`, `<toplevel>`, `sorted`, `list.append` or `<gc>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file, for a function that is written in Starlark.
    pub fn source(&self) -> Option<&Arc<Source>> {
        self.definition.as_ref().map(|definition| &definition.source)
    }

    /// The line and column at which the definition starts.
    pub fn start(&self) -> Option<(u32, u32)> {
        self.definition.as_ref().map(|definition| definition.source.line_column(definition.start))
    }

    /// The file, and the offset at which the definition starts.
    pub(crate) fn start_position(&self) -> Option<(&Source, Pos)> {
        self.definition.as_ref().map(|definition| (&*definition.source, definition.start))
    }

    /// The line and column of an instruction.
    pub fn line_column(&self, pc: u32) -> Option<(u32, u32)> {
        self.position(pc).map(|(source, pos)| source.line_column(pos))
    }

    pub(crate) fn position(&self, pc: u32) -> Option<(&Arc<Source>, Pos)> {
        let definition = self.definition.as_ref()?;
        Some((&definition.source, *definition.positions.get(pc as usize)?))
    }

    /// What the host attached to a native function or an activity, if that is a `T`.
    pub fn tag<T: Any>(&self) -> Option<&T> {
        self.tag.as_ref()?.downcast_ref()
    }
}

impl fmt::Debug for FunctionInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FunctionInfo").field("id", &self.id).field("name", &self.name).finish_non_exhaustive()
    }
}

/// A point in a function. Cloning one is async-signal-safe; dropping one is not.
#[derive(Clone, Debug)]
pub struct Site {
    /// The function.
    pub function: Arc<FunctionInfo>,
    /// The number of the instruction, or 0 in a native function.
    pub pc: u32,
}

impl Site {
    /// The place in the source, for a function that is written in Starlark.
    pub fn location(&self) -> Option<Location> {
        self.position().map(|(source, pos)| Location::new(source, pos))
    }

    /// The file and the offset into its text, for a function that is written in Starlark.
    pub fn position(&self) -> Option<(&Arc<Source>, Pos)> {
        self.function.position(self.pc)
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        (self.function.id, self.pc) == (other.function.id, other.pc)
    }
}

impl Eq for Site {}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function.id, self.pc).hash(state);
    }
}

/// `f at main.star:3:5`, or `sorted (built-in)`.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.location() {
            Some(location) => write!(f, "{} at {location}", self.function.name()),
            None => write!(f, "{} (built-in)", self.function.name()),
        }
    }
}
