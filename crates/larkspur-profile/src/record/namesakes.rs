//! The functions that were loaded while a profiler ran, whether or not it saw them run.
//!
//! A function's name in a profile gets a suffix if another has that name. Were only sampled functions
//! considered, the name would change from run to run, and pprof could not pair two profiles.

use std::collections::BTreeSet;
use std::process;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once, Weak};

use foldhash::{HashMap, HashSet};
use larkspur::hooks::{FunctionInfo, Observer, add_observer};

use super::lock::lock;
use super::untracked::untracked;
use crate::profile::{Function, Profile};

/// A host that makes up new code for ever stops being followed after this many functions.
const MAX_FUNCTIONS: usize = 1 << 17;

type Functions = Mutex<HashSet<Function>>;

/// The lists of the profilers that are running.
static LISTS: Mutex<Vec<Weak<Functions>>> = Mutex::new(Vec::new());

/// The process in which profilers are running, or 0. A forked child must not wait for its parent's locks.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// The functions of the programs that have started since this was made.
pub(super) struct LoadedFunctions(Arc<Functions>);

impl LoadedFunctions {
    pub(super) fn new() -> Self {
        static OBSERVE: Once = Once::new();
        OBSERVE.call_once(|| add_observer(&Programs));
        let (functions, mut lists) = (Arc::default(), lock(&LISTS));
        lists.push(Arc::downgrade(&functions));
        PROCESS.store(process::id(), Relaxed);
        LoadedFunctions(functions)
    }

    /// Adds to `profile` the loaded functions that decide its names: all the namesakes in the files of
    /// its functions, and one in another file.
    pub(super) fn add_namesakes(&self, profile: &mut Profile) {
        let loaded = lock(&self.0);
        let places = HashSet::from_iter(profile.functions().map(|it| (it.name.clone(), it.file.clone())));
        let mut elsewhere = HashMap::from_iter(profile.functions().map(|it| (it.name.clone(), None::<&Function>)));
        let mut namesakes = BTreeSet::new();
        for function in loaded.iter() {
            if places.contains(&(function.name.clone(), function.file.clone())) {
                namesakes.insert(function);
            } else if let Some(first) = elsewhere.get_mut(&function.name) {
                *first = Some(first.map_or(function, |first| first.min(function)));
            }
        }
        namesakes.extend(elsewhere.into_values().flatten());
        namesakes.into_iter().for_each(|function| _ = profile.add_function(function.clone()));
    }
}

impl Drop for LoadedFunctions {
    fn drop(&mut self) {
        let mut lists = lock(&LISTS);
        lists.retain(|list| list.as_ptr() != Arc::as_ptr(&self.0));
        if lists.is_empty() {
            PROCESS.store(0, Relaxed);
        }
    }
}

/// How a profile describes a function of the VM's, which is in `file`.
pub(super) fn describe(info: &FunctionInfo, file: Arc<str>) -> Function {
    let (line, column) = info.start().unwrap_or((0, 0));
    Function { name: info.name().into(), file, line, column }
}

struct Programs;

impl Observer for Programs {
    fn program_started(&self, functions: &[Arc<FunctionInfo>]) {
        let profiled = PROCESS.load(Relaxed);
        let Some(source) = functions.first().and_then(|first| first.source()) else { return };
        if profiled == 0 || profiled != process::id() {
            return;
        }
        untracked(|| {
            let file: Arc<str> = source.name().into();
            let functions = Vec::from_iter(functions.iter().map(|info| describe(info, file.clone())));
            for list in lock(&LISTS).iter().filter_map(Weak::upgrade) {
                let mut list = lock(&list);
                let room = MAX_FUNCTIONS - list.len();
                list.extend(functions.iter().take(room).cloned());
            }
        });
    }
}
