//! Turns the VM's frames and labels into a profile's, for every profiler.
//!
//! It keeps none of the VM's objects alive, and its caches are bounded, so a profiler that stays on
//! while files are compiled again and again grows only with distinct stacks.

use std::sync::{Arc, Weak};
use std::time::{Instant, SystemTime};

use foldhash::HashMap;
use larkspur::hooks::{Frame, FunctionInfo, Labels};
use larkspur_syntax::Source;

use crate::Profile;
use crate::profile::{Function, Label, LabelsId, Location, LocationId, MAX_FRAMES, TRUNCATED};
use crate::trie::NodeId;

/// The most entries in a cache that is keyed by the VM's ids, which are never reused.
pub(crate) const MAX_CACHED: usize = 1 << 16;

/// A profile that is being recorded.
pub(crate) struct Recorder {
    pub(crate) profile: Profile,
    started: Instant,
    /// By function id and pc.
    sites: HashMap<(u64, u32), LocationId>,
    /// The source last seen under each name.
    files: HashMap<Arc<str>, Weak<Source>>,
    /// Room for the stack that is being read.
    path: Vec<LocationId>,
}

impl Recorder {
    /// Starts now, with the given (name, unit) pairs as metrics.
    pub(crate) fn new<const N: usize>(metrics: [(&str, &str); N]) -> Self {
        let mut profile = Profile::new(metrics);
        profile.start = Some(SystemTime::now());
        Recorder {
            profile,
            started: Instant::now(),
            sites: HashMap::default(),
            files: HashMap::default(),
            path: Vec::new(),
        }
    }

    /// A copy of the profile so far.
    pub(crate) fn snapshot(&self) -> Profile {
        let mut profile = self.profile.clone();
        profile.duration = self.started.elapsed();
        profile
    }

    /// Frees what is left of the sources that the host has dropped, which would count as memory in use.
    pub(crate) fn release_dropped_sources(&mut self) {
        self.files.values_mut().filter(|source| source.strong_count() == 0).for_each(|source| *source = Weak::new());
    }

    /// The stack of `frames`, leaf first. More than [`MAX_FRAMES`] are cut, and the cut is marked.
    pub(crate) fn stack<'s>(&mut self, frames: impl Iterator<Item = Frame<'s>>) -> NodeId {
        self.path.clear();
        frames.take(MAX_FRAMES + 1).for_each(|frame| {
            let location =
                if self.path.len() < MAX_FRAMES { self.site(frame) } else { self.profile.add_native(TRUNCATED) };
            self.path.push(location);
        });
        self.profile.add_stack(self.path.iter().rev().copied())
    }

    /// The host's labels.
    pub(crate) fn labels(&mut self, labels: Option<&Labels>) -> LabelsId {
        self.profile.add_labels(labels.into_iter().flat_map(Labels::iter).map(|(key, value)| Label::text(key, value)))
    }

    fn site(&mut self, site: Frame<'_>) -> LocationId {
        let key = (site.function.id(), site.pc);
        if let Some(&location) = self.sites.get(&key) {
            return location;
        }
        if self.sites.len() == MAX_CACHED {
            self.sites.clear();
        }
        let location = self.location(site.function, site.function.line_column(site.pc));
        self.sites.insert(key, location);
        location
    }

    /// The location at a line and column of `info`, or else at its start.
    pub(crate) fn location(&mut self, info: &FunctionInfo, position: Option<(u32, u32)>) -> LocationId {
        let start = info.start().unwrap_or((0, 0));
        let file = info.source().map_or_else(|| "".into(), |source| self.file(source));
        let function = Function { name: info.name().into(), file, line: start.0, column: start.1 };
        let (function, (line, column)) = (self.profile.add_function(function), position.unwrap_or(start));
        self.profile.add_location(Location { function, line, column })
    }

    /// The file's name. Its text is kept too, unless different texts have had that name.
    fn file(&mut self, source: &Arc<Source>) -> Arc<str> {
        let known = self.files.get_key_value(source.name());
        let name: Arc<str> = known.map_or_else(|| source.name().into(), |(name, _)| name.clone());
        if known.is_none_or(|(_, last)| last.as_ptr() != Arc::as_ptr(source)) {
            let text = String::from_utf8_lossy(source.text());
            if self.files.insert(name.clone(), Arc::downgrade(source)).is_none() {
                self.profile.sources.insert(name.clone(), text.into());
            } else if self.profile.sources.get(&name).is_some_and(|kept| **kept != *text) {
                self.profile.sources.remove(&name);
            }
        }
        name
    }
}
