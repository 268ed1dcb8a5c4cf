//! The ledger: an account for each stack, type, set of labels and rule class that has had a sample.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use larkspur::hooks::{Labels, with_current_stack};

use super::account::{Account, LiveSample, Shared};
use super::blocks;
use super::classes::{Class, ClassIndex, Classes};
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

const METRICS: [(&str, &str); 4] =
    [("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_objects", "count"), ("inuse_space", "bytes")];
const TYPE_LABEL: &str = "type";

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

/// What a [`HeapProfiler`](crate::HeapProfiler) has found.
#[derive(Clone, Debug)]
pub struct HeapSnapshot {
    /// The samples that have a stack. The metrics are `alloc_objects`, `alloc_space`, `inuse_objects` and
    /// `inuse_space`. The label `type` is the value's type, or `<native>` for what Rust code allocated.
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
pub(super) fn record(session: Session, type_name: &str, bytes: usize) -> Option<LiveSample> {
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
            ledger.account(key).add(session.weight(bytes), bytes)
        };
        with(|ledger| (ledger.session == session).then(|| record(ledger))).flatten()
    })
}

impl Ledger {
    fn account(&mut self, key: Key) -> &mut Account {
        self.accounts.entry(key).or_insert_with(|| {
            self.recorder.allowance.add_entries(1);
            Account::new(&self.shared)
        })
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
                profile.add_sample(key.stack, labels, &[objects, bytes, objects_in_use, bytes_in_use]);
            }
        }
        HeapSnapshot { profile, rules: RuleTable::new(rules) }
    }
}
