//! The ledger: an account for each stack, type, set of labels and rule class that has had a sample.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use larkspur::hooks::{Labels, with_current_stack};

use super::account::{Account, LiveSample, Shared};
use super::blocks;
use super::classes::{Class, ClassIndex, Classes};
use super::peak::{Peak, is_unproved};
use super::rule_table::RuleTable;
use super::sampling::Session;
use crate::error::Error;
use crate::profile::{Label, LabelValue, LabelsId, Metric, Profile};
use crate::record::allowance::Coverage;
use crate::record::lock::lock;
use crate::record::recorder::Recorder;
use crate::record::untracked::untracked;
use crate::text::format_value;
use crate::trie::NodeId;
use crate::{IndexMap, IndexSet};

const METRICS: [(&str, &str); 5] = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
    ("peak_space", "bytes"),
];
const DEFAULT_METRIC: &str = "inuse_space";
const TYPE_LABEL: &str = "type";

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

thread_local! {
    /// Whether this OS thread's native memory has raised the peak, since its sampler last looked.
    pub(super) static HAS_NATIVE_PEAK: Cell<bool> = const { Cell::new(false) };
}

/// What a [`HeapProfiler`](crate::HeapProfiler) has found.
#[derive(Clone, Debug)]
pub struct HeapSnapshot {
    /// The samples that have a stack. The metrics are `alloc_objects`, `alloc_space`, `inuse_objects`,
    /// `inuse_space` and `peak_space`. The label `type` is the value's type, or `<native>` for what Rust
    /// code allocated.
    pub profile: Profile,
    /// The memory in use for each rule class and aspect, with or without a stack.
    pub rules: RuleTable,
}

pub(super) struct Ledger {
    pub(super) session: Session,
    pub(super) classes: Classes,
    recorder: Recorder,
    accounts: IndexMap<Key, Account>,
    shared: Arc<Shared>,
    types: IndexSet<Arc<str>>,
    /// The host's labels at the last sample, which the next most likely shares.
    labels: LabelsId,
    peak: Peak,
    /// The sum of the accounts' young bytes.
    young: u64,
}

/// What the ledger needs to know of one Starlark thread's heap to find the peak.
#[derive(Default)]
pub(super) struct HeapState {
    /// The bytes allocated since its last collection, by the index of their account.
    young: HashMap<usize, u64>,
    young_sum: u64,
    /// The most that was alive, on all threads, after any of its full collections.
    proved: u64,
    /// Whether the next collection has to be a full one.
    wants_proof: bool,
    pub(super) wants_collection: bool,
}

impl HeapState {
    pub(super) fn has_young(&self) -> bool {
        !self.young.is_empty()
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    stack: NodeId,
    labels: LabelsId,
    type_index: usize,
    class: Option<ClassIndex>,
}

pub(super) fn open(rate: NonZeroU32) -> Result<(), Error> {
    untracked(|| {
        let mut ledger = lock(&LEDGER);
        if ledger.is_some() {
            return Err(Error::AlreadyRunning("heap"));
        }
        let session = Session::new(rate);
        *ledger = Some(Ledger {
            session,
            classes: Classes::default(),
            recorder: Recorder::new(if session.is_exact() { Coverage::Exact } else { Coverage::Sampled }, METRICS),
            accounts: IndexMap::default(),
            shared: Shared::new(),
            types: IndexSet::default(),
            labels: LabelsId::NONE,
            peak: Peak::default(),
            young: 0,
        });
        Session::set_running(Some(session));
        Ok(())
    })
}

pub(super) fn close() {
    untracked(|| {
        let mut ledger = lock(&LEDGER);
        Session::set_running(None);
        blocks::clear();
        *ledger = None;
    });
}

/// Runs `work` on the ledger, if one is open.
pub(super) fn with<R>(work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
    untracked(|| lock(&LEDGER).as_mut().map(work))
}

/// Records a sample for what this OS thread is running, unless that is neither a script nor a rule.
/// A Starlark value comes with the state of the `heap` that it is in.
pub(super) fn record(
    session: Session,
    type_name: &str,
    bytes: usize,
    heap: Option<&mut HeapState>,
) -> Option<LiveSample> {
    with_current_stack(|stack| {
        let top = stack.frames().next();
        let class = top.and_then(|frame| frame.function.tag::<Arc<Class>>().cloned()).or_else(Class::current);
        if top.is_none() && class.is_none() {
            return None;
        }
        let record = |ledger: &mut Ledger| {
            let key = Key {
                stack: ledger.recorder.stack(stack.frames()),
                labels: ledger.host_labels(stack.labels().as_ref()),
                type_index: ledger.type_index(type_name),
                class: class.as_ref().map(|class| ledger.classes.index_of(class)),
            };
            ledger.add(key, bytes, heap)
        };
        with(|ledger| (ledger.session == session).then(|| record(ledger))).flatten()
    })
}

impl Ledger {
    fn add(&mut self, key: Key, bytes: usize, heap: Option<&mut HeapState>) -> LiveSample {
        let entry = self.accounts.entry(key);
        let index = entry.index();
        let account = entry.or_insert_with(|| {
            self.recorder.allowance.add_entries(1);
            Account::new(&self.shared)
        });
        let sample = account.add(self.session.weight(bytes), bytes);
        if let Some(heap) = heap {
            let sums = [&mut account.young, &mut self.young, &mut heap.young_sum, heap.young.entry(index).or_default()];
            sums.into_iter().for_each(|sum| *sum += sample.scaled_bytes());
            heap.wants_collection = self.peak.needs_collection(self.alive(), heap.young_sum, self.session.rate());
        } else if self.note_peak() {
            HAS_NATIVE_PEAK.set(true);
        }
        sample
    }

    /// Asks for a full collection, if the peak has risen far on old values that may be dead.
    pub(super) fn doubt_peak(&self, heap: &mut HeapState) {
        heap.wants_proof = is_unproved(self.alive(), heap.proved);
        heap.wants_collection |= heap.wants_proof;
    }

    /// Takes note that a heap has been collected: `all` of it, or its young values. Says whether a full
    /// collection has to follow.
    pub(super) fn collected(&mut self, heap: &mut HeapState, all: bool) -> bool {
        self.forget_young(heap);
        let wants_proof = std::mem::take(&mut heap.wants_proof);
        if all {
            heap.proved = heap.proved.max(self.alive());
        } else if wants_proof || self.peak.needs_proof(self.alive(), heap.proved) {
            return true;
        }
        self.note_peak();
        false
    }

    /// Stops treating a heap's values as young, because each has been freed or has survived.
    pub(super) fn forget_young(&mut self, heap: &mut HeapState) {
        heap.young.drain().for_each(|(index, bytes)| self.accounts[index].young -= bytes);
        self.young -= std::mem::take(&mut heap.young_sum);
        heap.wants_collection = false;
    }

    /// The bytes in use, without the young ones.
    fn alive(&self) -> u64 {
        self.shared.bytes_in_use().saturating_sub(self.young)
    }

    /// Says whether the peak has risen.
    fn note_peak(&mut self) -> bool {
        let has_risen = self.peak.rise_to(self.alive());
        if has_risen {
            self.accounts.values_mut().for_each(|account| account.at_peak = account.alive());
        }
        has_risen
    }

    fn host_labels(&mut self, labels: Option<&Labels>) -> LabelsId {
        let last = self.recorder.profile.labels(self.labels).iter().map(|label| match &label.value {
            LabelValue::Text(text) => Some((&*label.key, &**text)),
            LabelValue::Number(..) => None,
        });
        if !last.eq(labels.into_iter().flat_map(Labels::iter).map(Some)) {
            self.labels = self.recorder.labels(labels);
        }
        self.labels
    }

    fn type_index(&mut self, name: &str) -> usize {
        self.types.get_index_of(name).unwrap_or_else(|| self.types.insert_full(name.into()).0)
    }

    pub(super) fn snapshot(&mut self) -> HeapSnapshot {
        self.recorder.release_dropped_sources();
        let rate = i64::from(self.session.rate());
        let mut profile = self.recorder.snapshot([match self.session.is_exact() {
            true => "every allocation is counted".to_owned(),
            false => format!("estimated from one sample in every {} on average", format_value(rate, "bytes")),
        }]);
        profile.period = Some((rate, Metric::new("space", "bytes")));
        profile.set_default_metric(DEFAULT_METRIC).expect("it is one of the metrics");
        // The present is a moment like any other, and may be the highest by less than is worth noting.
        let is_peak_now =
            self.accounts.values().map(Account::alive).sum::<u64>() > self.accounts.values().map(|it| it.at_peak).sum();
        let mut rules = self.classes.rows();
        for (key, account) in &self.accounts {
            let ([objects, bytes], [objects_in_use, bytes_in_use]) = (account.allocated(), account.in_use());
            if let Some(class) = key.class {
                rules[class.0].bytes += bytes_in_use as u64;
            }
            if key.stack != NodeId::ROOT {
                let hosts = self.recorder.profile.labels(key.labels).iter().filter(|label| &*label.key != TYPE_LABEL);
                let labels = hosts.cloned().chain([Label::text(TYPE_LABEL, self.types[key.type_index].clone())]);
                let labels = profile.add_labels(labels);
                let at_peak = if is_peak_now { account.alive() } else { account.at_peak };
                profile.add_sample(key.stack, labels, &[objects, bytes, objects_in_use, bytes_in_use, at_peak as i64]);
            }
        }
        HeapSnapshot { profile, rules: RuleTable::new(rules) }
    }
}
