//! Turns the VM's frames and labels into a profile's, for every profiler.
//!
//! It keeps none of the VM's objects alive, and its caches are bounded, so a profiler that stays on
//! while files are compiled again and again grows only with distinct stacks. When those outgrow its
//! [`Allowance`], new ones are folded.

use std::sync::{Arc, Weak};
use std::time::{Instant, SystemTime};

use foldhash::HashMap;
use larkspur::hooks::{Frame, FunctionInfo, Labels};
use larkspur_syntax::Source;

use super::allowance::{Allowance, Coverage};
use super::folding::Folding;
use super::namesakes::{LoadedFunctions, describe};
use crate::profile::{Fingerprint, Label, LabelsId, Location, LocationId, MAX_FRAMES, Profile, TRUNCATED};
use crate::trie::NodeId;

/// The most entries in a cache. A full one is emptied.
pub(super) const MAX_CACHED: usize = 1 << 15;

/// pprof spells out every stack, so a deep one is slow to write. It counts as one more entry for each of
/// this many frames, which bounds the time from the end of a run to the end of writing.
const FRAMES_PER_ENTRY: usize = 128;

/// A profile that is being recorded.
pub(super) struct Recorder {
    pub(super) profile: Profile,
    pub(super) allowance: Allowance,
    started: Instant,
    loaded: LoadedFunctions,
    /// The location of each function id and pc.
    sites: HashMap<(u64, u32), LocationId>,
    /// The source last seen under each name.
    files: HashMap<Arc<str>, Weak<Source>>,
    /// The stack that is being added, from its outermost frame.
    frames: Vec<LocationId>,
    /// What a stack with one more frame was folded to.
    folded_callees: HashMap<(NodeId, LocationId), CallPath>,
    /// The most that any stack has lost.
    worst_folding: Folding,
}

/// A stack in the profile, for a profiler that builds stacks one call at a time.
#[derive(Clone, Copy, Default)]
pub(super) struct CallPath {
    pub(super) stack: NodeId,
    depth: usize,
}

impl Recorder {
    /// Starts now, with the given (name, unit) pairs as metrics.
    pub(super) fn new<'m>(coverage: Coverage, metrics: impl IntoIterator<Item = (&'m str, &'m str)>) -> Self {
        let mut profile = Profile::new(metrics);
        profile.start = Some(SystemTime::now());
        Recorder {
            profile,
            allowance: Allowance::new(coverage),
            started: Instant::now(),
            loaded: LoadedFunctions::new(),
            sites: HashMap::default(),
            files: HashMap::default(),
            frames: Vec::new(),
            folded_callees: HashMap::default(),
            worst_folding: Folding::None,
        }
    }

    /// A copy of the profile so far, with the profiler's `notes` on its method.
    pub(super) fn snapshot(&self, notes: impl IntoIterator<Item = String>) -> Profile {
        let mut profile = self.profile.clone();
        self.loaded.add_namesakes(&mut profile);
        profile.duration = self.started.elapsed();
        profile.notes.extend(notes.into_iter().chain(self.worst_folding.note().map(str::to_owned)));
        profile
    }

    /// Frees what is left of the sources that the host has dropped, which would count as memory in use.
    pub(super) fn release_dropped_sources(&mut self) {
        self.files.values_mut().filter(|source| source.strong_count() == 0).for_each(|source| *source = Weak::new());
    }

    /// The stack of `frames`, which start at the leaf. More than [`MAX_FRAMES`] are cut, and the cut is marked.
    pub(super) fn stack<'s>(&mut self, frames: impl Iterator<Item = Frame<'s>>) -> NodeId {
        self.frames.clear();
        frames.take(MAX_FRAMES + 1).for_each(|frame| {
            let is_cut = self.frames.len() == MAX_FRAMES;
            let location = if is_cut { self.profile.add_native(TRUNCATED) } else { self.site(frame) };
            self.frames.push(location);
        });
        self.frames.reverse();
        let folding = self.allowance.folding();
        if folding != Folding::None {
            if let Some(known) = self.profile.stacks().find(self.frames.iter().copied()) {
                return known;
            }
            self.fold(folding);
        }
        self.add_frames().stack
    }

    /// The stack that has one more frame than `caller`. One that gets too deep is folded.
    pub(super) fn callee(&mut self, caller: CallPath, frame: LocationId) -> CallPath {
        let (depth, folding) = (caller.depth + 1, self.allowance.folding());
        if folding == Folding::None && depth <= MAX_FRAMES {
            let known_stacks = self.profile.stacks().node_count();
            let stack = self.profile.add_frame(caller.stack, frame);
            if self.profile.stacks().node_count() > known_stacks {
                self.allowance.add_entries(1 + depth / FRAMES_PER_ENTRY);
            }
            return CallPath { stack, depth };
        }
        if let Some(stack) = self.profile.stacks().find_child(caller.stack, frame) {
            return CallPath { stack, depth };
        }
        if let Some(&known) = self.folded_callees.get(&(caller.stack, frame)) {
            return known;
        }
        self.frames.clear();
        self.frames.extend([frame].into_iter().chain(self.profile.stacks().ancestry(caller.stack)));
        self.frames.reverse();
        self.fold(folding.max(Folding::Recursion));
        if self.frames.len() > MAX_FRAMES {
            self.fold(Folding::Middle);
        }
        if self.folded_callees.len() == MAX_CACHED {
            self.folded_callees.clear();
        }
        let folded = self.add_frames();
        self.folded_callees.insert((caller.stack, frame), folded);
        folded
    }

    fn fold(&mut self, folding: Folding) {
        if folding.apply(&mut self.frames, &mut self.profile) {
            self.worst_folding = self.worst_folding.max(folding);
        }
    }

    fn add_frames(&mut self) -> CallPath {
        let (before, depth) = (self.profile.stacks().node_count(), self.frames.len());
        let stack = self.profile.add_stack(self.frames.iter().copied());
        let added = self.profile.stacks().node_count() - before;
        if added > 0 {
            self.allowance.add_entries(added + depth / FRAMES_PER_ENTRY);
        }
        CallPath { stack, depth }
    }

    /// The host's labels.
    pub(super) fn labels(&mut self, labels: Option<&Labels>) -> LabelsId {
        self.profile.add_labels(labels.into_iter().flat_map(Labels::iter).map(|(key, value)| Label::text(key, value)))
    }

    /// The location of the instruction that a frame is at.
    fn site(&mut self, frame: Frame<'_>) -> LocationId {
        self.cached_location(frame, |position| position)
    }

    /// The location of the line that a frame is at, with no column. A profiler uses either this or columns.
    pub(super) fn line(&mut self, frame: Frame<'_>) -> LocationId {
        self.cached_location(frame, |(line, _)| (line, 0))
    }

    fn cached_location(&mut self, frame: Frame<'_>, shown: fn((u32, u32)) -> (u32, u32)) -> LocationId {
        let key = (frame.function.id(), frame.pc);
        if let Some(&location) = self.sites.get(&key) {
            return location;
        }
        if self.sites.len() == MAX_CACHED {
            self.sites.clear();
        }
        let location = self.location(frame.function, frame.function.line_column(frame.pc).map(shown));
        self.sites.insert(key, location);
        location
    }

    /// The location at a line and column of a function, or else at its start.
    pub(super) fn location(&mut self, info: &FunctionInfo, position: Option<(u32, u32)>) -> LocationId {
        let file = info.source().map_or_else(|| "".into(), |source| self.file(source));
        let function = describe(info, file);
        let (line, column) = position.unwrap_or((function.line, function.column));
        let function = self.profile.add_function(function);
        let known_places = self.profile.locations().len();
        let location = self.profile.add_location(Location { function, line, column });
        if self.profile.locations().len() > known_places {
            self.allowance.add_place(self.profile.function(function).is_toplevel());
        }
        location
    }

    /// The file's name. Its text is kept too, unless different texts have had that name.
    fn file(&mut self, source: &Arc<Source>) -> Arc<str> {
        let known = self.files.get_key_value(source.name());
        let name: Arc<str> = known.map_or_else(|| source.name().into(), |(name, _)| name.clone());
        if known.is_none_or(|(_, last)| last.as_ptr() != Arc::as_ptr(source)) {
            let text = String::from_utf8_lossy(source.text());
            if self.files.insert(name.clone(), Arc::downgrade(source)).is_some() {
                self.profile.forget_source_unless(&name, &text);
            } else if self.allowance.try_charge(text.len()) {
                self.profile.sources.insert(name.clone(), text.into());
            } else {
                self.profile.fingerprints.insert(name.clone(), Fingerprint::of(&text));
            }
        }
        name
    }
}
