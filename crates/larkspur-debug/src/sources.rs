//! Files and places in them, as the client names them.

use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use larkspur::hooks::Site;
use larkspur::{Budget, Limits, Source, read_source};
use serde_json::json;

use crate::Json;
use crate::request::{Answer, optional, required};

/// Stands for a file, by whatever path it is reached.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileId(PathBuf);

impl FileId {
    fn at(path: &Path) -> Self {
        FileId(dunce::canonicalize(path).or_else(|_| path::absolute(path)).unwrap_or_else(|_| path.into()))
    }

    pub(crate) fn of(source: &Source) -> Self {
        Self::at(source.path().unwrap_or(source.name().as_ref()))
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    /// What the client's numbers are short of ours, which start at 1.
    pub(crate) line_offset: u32,
    pub(crate) column_offset: u32,
    /// The client's own path for each file that it has named, so that it does not open the file a second time.
    spellings: HashMap<FileId, String>,
    /// The sources that are in no file, which the client fetches by their positions here, counted from 1.
    unsaved: Vec<Arc<Source>>,
}

impl Sources {
    /// The file that a request's `source` names, and its text or why that cannot be read.
    pub(crate) fn open(&mut self, described: &Json) -> Answer<(FileId, Answer<Arc<Source>>)> {
        if let Some(reference @ 1..) = optional(described, "sourceReference")? {
            return self.unsaved(reference).map(|source| (FileId::of(source), Ok(source.clone())));
        }
        let path: &str = required(described, "path")?;
        let (file, source) =
            (FileId::at(path.as_ref()), read_source(path.as_ref(), path, &Budget::new(Limits::default())));
        self.spellings.insert(file.clone(), path.into());
        Ok((file, source.map(Arc::new).map_err(|error| error.message().to_owned())))
    }

    pub(crate) fn unsaved(&self, reference: usize) -> Answer<&Arc<Source>> {
        self.unsaved.get(reference.wrapping_sub(1)).ok_or_else(|| format!("there is no source {reference}"))
    }

    fn describe(&mut self, source: &Arc<Source>) -> Json {
        let file = FileId::of(source);
        if source.path().is_some() && file.0.is_file() {
            let path = self.spellings.get(&file).cloned().unwrap_or_else(|| file.0.to_string_lossy().into());
            return json!({"name": source.name(), "path": path});
        }
        let index = self.unsaved.iter().position(|other| Arc::ptr_eq(other, source)).unwrap_or_else(|| {
            self.unsaved.push(source.clone());
            self.unsaved.len() - 1
        });
        json!({"name": source.name(), "sourceReference": index + 1})
    }

    /// An object with the `source`, `line` and `column` of a site. A native function has only zeros.
    pub(crate) fn place(&mut self, site: &Site) -> Json {
        let Some((source, pos)) = site.position() else { return json!({"line": 0, "column": 0}) };
        let (line, column) = source.line_column(pos);
        let before = String::from_utf8_lossy(source.line_text(line));
        let units: usize = before.chars().take(column as usize - 1).map(char::len_utf16).sum();
        let (line, column) = (line - self.line_offset, units as u32 + 1 - self.column_offset);
        json!({"source": self.describe(source), "line": line, "column": column})
    }
}
