//! Evaluating each module once, however many threads ask for it.
//!
//! While a module is being evaluated, it waits for at most one other: the one that its current `load` names. The
//! cache records who waits for whom, under its lock, and refuses a wait that would close a cycle. So threads can
//! never wait for each other for ever.
//!
//! It also records which modules each evaluation asked for, so that forgetting one can forget those that depend on it.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display};
use std::hash::Hash;
use std::iter::successors;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use foldhash::fast::RandomState;

use super::roots::OutsideRoots;
use crate::base::{Budget, Error, ErrorKind, Limits, Result, catch_panic};
use crate::embed::module::Module;

/// How often a waiting thread looks at its own deadline and cancellation flag.
const POLL: Duration = Duration::from_millis(10);

/// The core of a [`Loader`](crate::Loader) that threads share. `K` identifies a module, and names it
/// in errors. `V` is what the host keeps for one.
///
/// ```
/// use larkspur::{Globals, Limits, ModuleCache, Program, Thread};
///
/// let cache = ModuleCache::<String>::new();
/// let evaluate = || Thread::new().run(&Program::compile("a.star", "x = 1", &Globals::standard())?);
/// cache.get_or_evaluate("a.star", &Limits::default(), evaluate)?;
/// let again = cache.get_or_evaluate("a.star", &Limits::default(), || unreachable!())?;
/// assert_eq!(again.get_as::<i32>("x")?, 1);
/// # Ok::<(), larkspur::Error>(())
/// ```
pub struct ModuleCache<K, V = Module> {
    state: Mutex<State<K, V>>,
    settled: Condvar,
}

struct State<K, V> {
    indices: HashMap<K, usize, RandomState>,
    entries: Vec<Entry<K, V>>,
    /// The entry that each OS thread is evaluating, the innermost if it has several.
    innermost: HashMap<ThreadId, usize, RandomState>,
    waiting: usize,
}

struct Entry<K, V> {
    key: K,
    progress: Progress<V>,
    /// The entry that this one's evaluation is evaluating in turn, or waiting for.
    needs: Option<usize>,
    /// The entries that its latest evaluation asked for.
    dependencies: Vec<usize>,
    /// The entries that have it among their `dependencies`.
    dependents: BTreeSet<usize>,
}

enum Progress<V> {
    Vacant,
    /// If it has been forgotten meanwhile, the outcome goes to the one who asked, but is not kept.
    Evaluating {
        is_forgotten: bool,
    },
    Done(Result<V>),
}

enum Lookup<'c, K, V> {
    Done(Result<V>),
    Claimed(Claim<'c, K, V>),
}

/// The right to evaluate an entry. Dropping it records the outcome, and wakes whoever waits.
struct Claim<'c, K, V> {
    cache: &'c ModuleCache<K, V>,
    index: usize,
    thread: ThreadId,
    asker: Option<usize>,
    outcome: Option<Result<V>>,
}

impl<K, V> Default for ModuleCache<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> ModuleCache<K, V> {
    /// An empty cache.
    pub fn new() -> Self {
        let state =
            State { indices: HashMap::default(), entries: Vec::new(), innermost: HashMap::default(), waiting: 0 };
        ModuleCache { state: Mutex::new(state), settled: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State<K, V>> {
        // Only a method of `K` or `V` can panic under the lock, and none runs in the middle of a change.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Clone + Eq + Hash + Display, V: Clone> ModuleCache<K, V> {
    /// The module for `key`, from `evaluate` if this is the first request for it.
    ///
    /// If another thread is evaluating it, this waits, for as long as the deadline and cancellation
    /// flag of `limits` allow. A request that would wait for itself fails, naming the modules of the
    /// cycle; for that, `evaluate` must ask for the modules it needs on the OS thread that called it.
    ///
    /// An error or a panic is kept like a module, unless it came from one of the caller's limits. That says
    /// nothing about the module, so the next request, or one that was waiting, evaluates it under its own limits.
    /// Nor is an error kept once it has come through hundreds of loads.
    pub fn get_or_evaluate<Q>(&self, key: &Q, limits: &Limits, evaluate: impl FnOnce() -> Result<V>) -> Result<V>
    where
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        let mut claim = match self.look_up(key, limits)? {
            Lookup::Done(outcome) => return outcome,
            Lookup::Claimed(claim) => claim,
        };
        let culprit = fmt::from_fn(|f| write!(f, "loading {}", key.to_owned()));
        let outcome = catch_panic(culprit, evaluate);
        if !outcome.as_ref().is_err_and(|error| depends_on_caller(error) || is_too_deep_to_keep(error)) {
            claim.outcome = Some(outcome.clone());
        }
        outcome
    }

    /// Runs `body` as if it were evaluating `key`, so that a request for `key` within it is a cycle,
    /// but keeps nothing. This suits a main file, whose globals need not be frozen.
    pub fn evaluate_uncached<R>(&self, key: &K, limits: &Limits, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let _claim = self.look_up(key, limits)?;
        body()
    }

    /// The modules that have been evaluated without error, in the order of their first requests.
    pub fn modules(&self) -> Vec<(K, V)> {
        let loaded = |entry: &Entry<K, V>| match &entry.progress {
            Progress::Done(Ok(module)) => Some((entry.key.clone(), module.clone())),
            _ => None,
        };
        self.lock().entries.iter().filter_map(loaded).collect()
    }

    /// Forgets the module for `key` and all that depend on it, directly or not, so that the next request evaluates them
    /// afresh. Gives the keys of those that had been evaluated, in the order of their first requests.
    ///
    /// A module depends on what its `evaluate` asked this cache for. An evaluation that is under way runs to its end
    /// and answers its caller, but is not kept. Modules that the host still holds stay as they are.
    pub fn forget<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Vec<K>
    where
        K: Borrow<Q>,
    {
        // The modules are dropped after the lock is, since their values' destructors may use the cache.
        let mut forgotten = BTreeMap::new();
        let mut state = self.lock();
        let mut pending = Vec::from_iter(state.indices.get(key).copied());
        while let Some(index) = pending.pop() {
            let entry = &mut state.entries[index];
            pending.extend(std::mem::take(&mut entry.dependents));
            match &mut entry.progress {
                Progress::Vacant => {}
                Progress::Evaluating { is_forgotten } => *is_forgotten = true,
                done => _ = forgotten.insert(index, std::mem::replace(done, Progress::Vacant)),
            }
        }
        forgotten.keys().map(|&index| state.entries[index].key.clone()).collect()
    }

    /// Makes the module that this OS thread is evaluating depend on `key`, which need not be a module. So a file of
    /// data that a native function has read can be [forgotten](Self::forget) too.
    pub fn depend_on<Q>(&self, key: &Q)
    where
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        self.lock().note_request(key, thread::current().id());
    }

    /// Lets the modules that failed be evaluated again.
    pub fn forget_errors(&self) {
        let mut state = self.lock();
        let failed = state.entries.iter_mut().filter(|entry| matches!(entry.progress, Progress::Done(Err(_))));
        failed.for_each(|entry| entry.progress = Progress::Vacant);
    }

    fn look_up<Q>(&self, key: &Q, limits: &Limits) -> Result<Lookup<'_, K, V>>
    where
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        let mut state = self.lock();
        let thread = thread::current().id();
        loop {
            // Noted again after each wait, during which the entry may have been forgotten.
            let (index, asker) = state.note_request(key, thread);
            if let Progress::Done(outcome) = &state.entries[index].progress {
                return Ok(Lookup::Done(outcome.clone()));
            }
            if let Progress::Vacant = state.entries[index].progress {
                // Equal keys may be spelled differently, and a forgotten module's spelling may no longer lead here.
                state.entries[index].key = key.to_owned();
                state.set_need(asker, Some(index));
                state.start_evaluating(index);
                state.innermost.insert(thread, index);
                return Ok(Lookup::Claimed(Claim { cache: self, index, thread, asker, outcome: None }));
            }
            state.refuse_cycle(asker, index)?;
            let job = Budget::current();
            let all_limits = || std::iter::once(limits).chain(job.as_ref().map(Budget::limits));
            all_limits().try_for_each(Limits::check_interrupted)?;
            state.set_need(asker, Some(index));
            state.waiting += 1;
            state = match all_limits().any(|limits| limits.deadline.is_some() || limits.cancellation.is_some()) {
                true => self.settled.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0,
                false => self.settled.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
            state.waiting -= 1;
            state.set_need(asker, None);
        }
    }
}

/// Whether a caller with other limits or other roots might not get this error.
fn depends_on_caller(error: &Error) -> bool {
    error.kind().is_limit()
        || error.downcast_ref::<OutsideRoots>().is_some()
        || error.downcast_ref().is_some_and(depends_on_caller)
}

/// Each file in a chain of loads would keep its own copy of the backtrace, which is quadratic in all.
fn is_too_deep_to_keep(error: &Error) -> bool {
    const MAX_COPIED_FRAMES: usize = 1 << 17;
    let files = error.backtrace().iter().filter(|site| site.function.name() == "<toplevel>").count();
    files * error.backtrace().len() > MAX_COPIED_FRAMES
}

impl<K, V> fmt::Debug for ModuleCache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModuleCache").field("entries", &self.lock().entries.len()).finish_non_exhaustive()
    }
}

impl<K: Clone + Eq + Hash + Display, V> State<K, V> {
    fn add(&mut self, key: K) -> usize {
        let (index, (needs, dependencies, dependents)) = (self.entries.len(), Default::default());
        self.entries.push(Entry { key: key.clone(), progress: Progress::Vacant, needs, dependencies, dependents });
        self.indices.insert(key, index);
        index
    }

    /// The entry for `key`, and the one that `thread` is evaluating, which now depends on it.
    fn note_request<Q>(&mut self, key: &Q, thread: ThreadId) -> (usize, Option<usize>)
    where
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
        K: Borrow<Q>,
    {
        let index = self.indices.get(key).copied().unwrap_or_else(|| self.add(key.to_owned()));
        let asker = self.innermost.get(&thread).copied();
        if let Some(asker) = asker.filter(|&asker| self.entries[index].dependents.insert(asker)) {
            self.entries[asker].dependencies.push(index);
        }
        (index, asker)
    }

    fn start_evaluating(&mut self, index: usize) {
        self.entries[index].progress = Progress::Evaluating { is_forgotten: false };
        for dependency in std::mem::take(&mut self.entries[index].dependencies) {
            self.entries[dependency].dependents.remove(&index);
        }
    }

    fn refuse_cycle(&self, asker: Option<usize>, wanted: usize) -> Result<()> {
        let chain = successors(Some(wanted), |&index| self.entries[index].needs);
        if chain.clone().last() != asker {
            return Ok(());
        }
        let names: Vec<_> = chain.chain([wanted]).map(|index| self.entries[index].key.to_string()).collect();
        Err(Error::of_kind(ErrorKind::Load, format!("load cycle: {}", names.join(" -> "))))
    }
}

impl<K, V> State<K, V> {
    fn set_need(&mut self, asker: Option<usize>, needs: Option<usize>) {
        if let Some(asker) = asker {
            self.entries[asker].needs = needs;
        }
    }
}

impl<K, V> Drop for Claim<'_, K, V> {
    fn drop(&mut self) {
        let mut state = self.cache.lock();
        let progress = &mut state.entries[self.index].progress;
        let is_current = matches!(progress, Progress::Evaluating { is_forgotten: false });
        *progress = self.outcome.take_if(|_| is_current).map_or(Progress::Vacant, Progress::Done);
        state.set_need(self.asker, None);
        match self.asker {
            Some(asker) => state.innermost.insert(self.thread, asker),
            None => state.innermost.remove(&self.thread),
        };
        // Waking nobody would still be a system call.
        if state.waiting > 0 {
            self.cache.settled.notify_all();
        }
    }
}
