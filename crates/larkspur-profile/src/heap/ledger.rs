//! The accounts: one for each stack, type, set of labels and rule class that has had a sample.
//!
//! Recording a sample takes the ledger's lock. Releasing one does not, because memory may be freed
//! by code that holds it.

use std::num::NonZeroU32;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use larkspur::hooks::{Labels, Sample, with_current_stack};

use super::rules::{ClassIndex, Classes, RuleClass, RuleTable};
use super::sampling::{Session, untracked};
use super::{HeapSnapshot, blocks};
use crate::profile::{Label, LabelValue, LabelsId, Metric};
use crate::recorder::Recorder;
use crate::report::format_value;
use crate::trie::NodeId;
use crate::{Error, IndexMap, IndexSet, lock};

const METRICS: [(&str, &str); 4] =
    [("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_objects", "count"), ("inuse_space", "bytes")];
const TYPE_LABEL: &str = "type";
/// What is in use is summed as whole numbers of this fraction, so that it returns to exactly zero.
const UNIT: f64 = 4096.0;

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

pub(super) struct Ledger {
    pub(super) session: Session,
    pub(super) classes: Classes,
    recorder: Recorder,
    accounts: IndexMap<Key, Account>,
    types: IndexSet<Arc<str>>,
    /// The host's labels at the last sample, which the next most likely shares.
    labels: LabelsId,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    stack: NodeId,
    labels: LabelsId,
    type_index: usize,
    class: Option<ClassIndex>,
}

#[derive(Default)]
struct Account {
    objects: f64,
    bytes: f64,
    in_use: Arc<InUse>,
}

#[derive(Default)]
struct InUse {
    objects: AtomicU64,
    bytes: AtomicU64,
}

/// A sampled allocation's part in what is in use, until it is dropped.
pub(super) struct Charge {
    in_use: Arc<InUse>,
    weight: f64,
    bytes: usize,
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
            recorder: Recorder::new(METRICS),
            accounts: IndexMap::default(),
            types: IndexSet::default(),
            labels: LabelsId::NONE,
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
pub(super) fn record(session: Session, type_name: &str, bytes: usize) -> Option<Charge> {
    with_current_stack(|stack| {
        let top = stack.frames().next();
        let class = top.and_then(|frame| frame.function.tag().cloned()).or_else(RuleClass::current);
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
            ledger.accounts.entry(key).or_default().charge(session.weight(bytes), bytes)
        };
        with(|ledger| (ledger.session == session).then(|| record(ledger))).flatten()
    })
}

impl Ledger {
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
        let mut profile = self.recorder.snapshot();
        let mut rules = self.classes.rows();
        for (key, account) in &self.accounts {
            let [objects, bytes] = [&account.in_use.objects, &account.in_use.bytes].map(|sum| sum.load(Relaxed) as f64);
            let values = [account.objects, account.bytes, objects / UNIT, bytes / UNIT].map(|sum| sum.round() as i64);
            if let Some(class) = key.class {
                rules[class.0].bytes += values[3] as u64;
            }
            if key.stack != NodeId::ROOT {
                let hosts = self.recorder.profile.labels(key.labels).iter().filter(|label| &*label.key != TYPE_LABEL);
                let labels = hosts.cloned().chain([Label::text(TYPE_LABEL, self.types[key.type_index].clone())]);
                let labels = profile.add_labels(labels);
                profile.add_sample(key.stack, labels, &values);
            }
        }
        let rate = i64::from(self.session.rate());
        profile.period = Some((rate, Metric::new("space", "bytes")));
        profile.notes.push(match self.session.is_exact() {
            true => "every allocation is counted".to_owned(),
            false => format!("estimated from one sample in every {} on average", format_value(rate, "bytes")),
        });
        HeapSnapshot { profile, rules: RuleTable::new(rules) }
    }
}

impl Account {
    fn charge(&mut self, weight: f64, bytes: usize) -> Charge {
        self.objects += weight;
        self.bytes += weight * bytes as f64;
        let charge = Charge { in_use: self.in_use.clone(), weight, bytes };
        self.in_use.objects.fetch_add(charge.units(1), Relaxed);
        self.in_use.bytes.fetch_add(charge.units(bytes), Relaxed);
        charge
    }
}

impl Charge {
    /// What `amount` in this one allocation stands for.
    fn units(&self, amount: usize) -> u64 {
        (self.weight * amount as f64 * UNIT).round() as u64
    }
}

/// The weight stays as it is, because the first size decided the chance of being sampled.
impl Sample for Charge {
    fn moved(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.in_use.bytes.fetch_add(self.units(bytes).wrapping_sub(self.units(self.bytes)), Relaxed);
            self.bytes = bytes;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.in_use.objects.fetch_sub(self.units(1), Relaxed);
        self.in_use.bytes.fetch_sub(self.units(self.bytes), Relaxed);
    }
}
