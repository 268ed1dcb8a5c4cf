//! Putting two profiles together: as a sum, or side by side for a comparison.
//!
//! They may come from different versions of the code. The other profile's lines are then moved to
//! where a diff of the two versions says they are now, so that an edit above a function does not make
//! it a different function.

use std::collections::BTreeSet;
use std::iter::repeat_n;
use std::path::PathBuf;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use foldhash::{HashMap, HashSet};

use super::moves::{LineMoves, pair_namesakes};
use super::{Function, FunctionId, Location, Profile, check_magnitude};
use crate::error::Error;

/// Files of another profile, and the names that they have in this one.
type Renames = HashMap<Arc<str>, Arc<str>>;

/// The function with each name and file, or none if there are several.
type ByName = HashMap<(Arc<str>, Arc<str>), Option<FunctionId>>;

/// Adds profiles to one, each in a time that does not depend on how many came before.
#[derive(Debug)]
pub struct Merger<'a> {
    sum: &'a mut Profile,
    by_name: ByName,
    /// The first file with each text, by the digest of that.
    by_digest: HashMap<Vec<u8>, Spelling>,
    notes: HashSet<String>,
    /// An upper bound on the absolute values in the sum, added together. It guards against overflow.
    magnitude: u64,
}

impl<'a> Merger<'a> {
    /// Starts from what `sum` has.
    pub fn new(sum: &'a mut Profile) -> Result<Self, Error> {
        let (magnitude, notes) = (check_magnitude(0, &sum.values)?, sum.notes.iter().cloned().collect());
        let by_digest = sum.digests().map(|(file, digest)| (digest, Spelling::of(sum, file))).collect();
        Ok(Merger { by_name: sum.functions_by_name(), by_digest, notes, magnitude, sum })
    }

    /// Adds the samples of `other`, which must measure the same things.
    pub fn add(&mut self, other: &Profile) -> Result<(), Error> {
        let sum = &mut *self.sum;
        sum.keep_shared_metrics(other)?;
        self.magnitude = check_magnitude(self.magnitude, &other.values)?;
        let first_new = sum.functions.len();
        let (mut renames, mut notes) = (Renames::default(), other.notes.clone());
        for (file, digest) in other.digests() {
            match sum.fingerprint(file) {
                Some(ours) if ours.digest == digest => {}
                Some(_) => {
                    notes.push(format!("the profiles are of different versions of {file}; its lines are the first's"))
                }
                None => {
                    let twin = self.by_digest.entry(digest).or_insert_with(|| Spelling::of(other, file));
                    if other.fingerprint(&twin.name).is_none() && twin.is_of_one_file(&Spelling::of(other, file)) {
                        renames.insert(file.clone(), twin.name.clone());
                    }
                }
            }
        }
        sum.import(other, &self.by_name, &renames, 0);
        sum.index_functions(first_new, &mut self.by_name);
        sum.start = sum.start.into_iter().chain(other.start).min();
        sum.duration = sum.duration.saturating_add(other.duration);
        if other.period.as_ref().map(|period| period.0) > sum.period.as_ref().map(|period| period.0) {
            sum.period.clone_from(&other.period);
        }
        sum.notes.extend(notes.into_iter().filter(|note| self.notes.insert(note.clone())));
        Ok(())
    }
}

/// The name of a file in some profile, and where that profile says that it is.
#[derive(Debug)]
struct Spelling {
    name: Arc<str>,
    path: Option<PathBuf>,
}

impl Spelling {
    fn of(profile: &Profile, name: &Arc<str>) -> Self {
        Spelling { name: name.clone(), path: profile.paths_of(name).next() }
    }

    /// Whether both lead to one file on disk, as they do if it was run from two folders.
    fn is_of_one_file(&self, other: &Spelling) -> bool {
        let real = |spelling: &Spelling| spelling.path.as_ref()?.canonicalize().ok();
        real(self).is_some_and(|ours| Some(ours) == real(other))
    }
}

impl Profile {
    /// Adds the samples of `other`, which must measure the same things. For many profiles, use a [`Merger`].
    pub fn merge(&mut self, other: &Profile) -> Result<(), Error> {
        Merger::new(self)?.add(other)
    }

    /// A profile whose metrics are this one's, followed by the same ones as `base` measured them.
    pub(crate) fn beside(&self, base: &Profile) -> Result<Profile, Error> {
        check_magnitude(0, self.values.iter().chain(&base.values))?;
        let mut both = self.clone();
        let width = both.keep_shared_metrics(base)?;
        both.metrics.extend_from_within(..);
        both.values =
            both.values.chunks(width).flat_map(|values| values.iter().copied().chain(repeat_n(0, width))).collect();
        both.import(base, &self.functions_by_name(), &self.renames_from(base), width);
        Ok(both)
    }

    /// Drops the last metrics, if `other` lacks only those, and returns how many are left. A heap profile
    /// of version 0.1.0 has no `peak_space`, and is still of the same kind as a new one.
    fn keep_shared_metrics(&mut self, other: &Profile) -> Result<usize, Error> {
        let (before, width) = (self.metrics.len(), self.metrics.len().min(other.metrics.len()));
        if self.metrics[..width] != other.metrics[..width] {
            return Err(Error::Mismatch(self.metric_names(), other.metric_names()));
        }
        if width < before {
            self.values = self.values.chunks(before).flat_map(|values| &values[..width]).copied().collect();
            self.metrics.truncate(width);
            self.default_metric = self.default_metric.min(width - 1);
        }
        Ok(width)
    }

    /// Adds the samples of `other`, with its first metric going to this profile's `first_metric`.
    fn import(&mut self, other: &Profile, our_names: &ByName, renames: &Renames, first_metric: usize) {
        let rename = |file: &Arc<str>| renames.get(file).unwrap_or(file).clone();
        let moves = self.import_sources(other, rename);
        let move_line = |file: &Arc<str>, line| moves.get(file).map_or(line, |moves| moves.line(line));

        let (their_names, their_files) = (other.functions_by_name(), other.known_files());
        let namesakes = pair_namesakes(&self.functions, &other.functions, &moves, rename);
        let import_function = |(index, theirs): (usize, &Function)| {
            if let Some(&ours) = namesakes.get(&index) {
                return FunctionId::new(ours);
            }
            let file = rename(&theirs.file);
            // A `def` that was moved looks deleted to a diff, but its name still finds it.
            let may_have_moved = moves.contains_key(&theirs.file) || !their_files.contains(&theirs.file);
            let alone = their_names[&(theirs.name.clone(), theirs.file.clone())].is_some();
            match our_names.get(&(theirs.name.clone(), file.clone())) {
                Some(&Some(ours)) if may_have_moved && alone && &*theirs.name != "lambda" => ours,
                _ => self.add_function(Function { file, line: move_line(&theirs.file, theirs.line), ..theirs.clone() }),
            }
        };
        let functions: Vec<_> = other.functions().enumerate().map(import_function).collect();
        let import_location = |&Location { function, line, column }| {
            let (theirs, ours) = (other.function(function), self.function(functions[function.index()]));
            let line = moves.get(&theirs.file).map_or(line, |moves| moves.line_in(theirs.line, ours.line, line));
            self.add_location(Location { function: functions[function.index()], line, column })
        };
        let locations: Vec<_> = other.locations().map(import_location).collect();
        let stacks = self.stacks.graft(&other.stacks, |location| locations[location.index()], |_, _| {});
        let labels: Vec<_> = other.label_sets.iter().map(|labels| self.add_labels(labels.iter().cloned())).collect();

        let mut values = vec![0; self.metrics.len()];
        for sample in other.samples() {
            values[first_metric..].copy_from_slice(&sample.values[..self.metrics.len() - first_metric]);
            self.add_sample(stacks[sample.stack.index()], labels[sample.labels.index()], &values);
        }
    }

    /// Takes what `other` knows of files that this profile does not know. For the files that both know,
    /// in different versions, returns how the lines have moved.
    fn import_sources(
        &mut self,
        other: &Profile,
        rename: impl Fn(&Arc<str>) -> Arc<str>,
    ) -> HashMap<Arc<str>, LineMoves> {
        let mut moves = HashMap::default();
        for file in other.known_files() {
            let (name, Some(theirs)) = (rename(file), other.fingerprint(file)) else { continue };
            match self.fingerprint(&name).filter(|ours| *ours != theirs) {
                Some(ours) => _ = moves.insert(file.clone(), LineMoves::between(&theirs, &ours)),
                None => {
                    self.sources.extend(other.sources.get(file).map(|text| (name.clone(), text.clone())));
                    self.changed_files.extend(other.changed_files.contains(file).then(|| name.clone()));
                    self.fingerprints.insert(name, theirs.into_owned());
                }
            }
        }
        let new_folders = other.source_folders.iter().filter(|&folder| !self.source_folders.contains(folder));
        self.source_folders.extend(Vec::from_iter(new_folders.cloned()));
        moves
    }

    fn digests(&self) -> impl Iterator<Item = (&Arc<str>, Vec<u8>)> {
        self.known_files().into_iter().filter_map(|file| Some((file, self.fingerprint(file)?.digest.clone())))
    }

    fn functions_by_name(&self) -> ByName {
        let mut by_name = ByName::default();
        self.index_functions(0, &mut by_name);
        by_name
    }

    fn index_functions(&self, first: usize, by_name: &mut ByName) {
        for (index, function) in (first..).zip(&self.functions[first..]) {
            let key = (function.name.clone(), function.file.clone());
            by_name.entry(key).and_modify(|only| *only = None).or_insert(Some(FunctionId::new(index)));
        }
    }

    /// Pairs the files that only `base` has with those that only this has: `old/a.star` with
    /// `new/a.star` by the ends of their paths, and then the last two if no others are left.
    fn renames_from(&self, base: &Profile) -> Renames {
        let files = |profile: &Profile| -> BTreeSet<_> {
            profile.functions().filter(|function| function.has_source()).map(|function| function.file.clone()).collect()
        };
        let (ours, theirs) = (files(self), files(base));
        let (mut ours, mut theirs) = (&ours - &theirs, &theirs - &ours);
        let mut renames = Renames::default();
        let longest = ours.iter().map(|file| file.split('/').count()).max().unwrap_or(0);
        for length in (0..=longest).rev() {
            let mut by_ending = HashMap::<Vec<&str>, [Vec<&Arc<str>>; 2]>::default();
            for (side, file) in ours.iter().map(|file| (0, file)).chain(theirs.iter().map(|file| (1, file))) {
                by_ending.entry(file.rsplit('/').take(length).collect()).or_default()[side].push(file);
            }
            let pairs = by_ending.values().filter(|sides| sides.iter().all(|files| files.len() == 1));
            let pairs: Vec<_> = pairs.map(|[ours, theirs]| (ours[0].clone(), theirs[0].clone())).collect();
            for (new, old) in pairs {
                ours.remove(&new);
                theirs.remove(&old);
                renames.insert(old, new);
            }
        }
        renames
    }
}
