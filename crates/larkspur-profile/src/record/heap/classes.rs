//! What lies behind a [`RuleClass`](crate::RuleClass), and one session's list of the classes that it has met.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::rule_table::{ClassKind, RuleRow};
use super::sampling::Session;
use crate::IndexMap;

/// A rule or an aspect, and its count of instances.
#[derive(Debug)]
pub(super) struct Class {
    id: (ClassKind, Arc<str>),
    pub(super) name: Arc<str>,
    /// The number of the session that `instances` is for.
    counted_for: AtomicU64,
    instances: AtomicU64,
}

thread_local! {
    /// The class whose scope this OS thread is in. It has no destructor, because an allocator reads it.
    static CURRENT: RefCell<ManuallyDrop<Option<Arc<Class>>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

impl Class {
    pub(super) fn new(kind: ClassKind, key: &str, name: &str) -> Arc<Self> {
        let (counted_for, instances) = Default::default();
        Arc::new(Class { id: (kind, key.into()), name: name.into(), counted_for, instances })
    }

    #[inline]
    pub(super) fn is_enrolled_in(&self, session: Session) -> bool {
        self.counted_for.load(Acquire) == session.number()
    }

    #[inline]
    pub(super) fn count_instance(&self) {
        self.instances.fetch_add(1, Relaxed);
    }

    /// Runs `body` with this as the OS thread's current class.
    pub(super) fn make_current<R>(self: &Arc<Self>, body: impl FnOnce() -> R) -> R {
        struct Outer(Option<Arc<Class>>);
        impl Drop for Outer {
            fn drop(&mut self) {
                Class::replace_current(self.0.take());
            }
        }
        let _outer = Outer(Self::replace_current(Some(self.clone())));
        body()
    }

    fn replace_current(class: Option<Arc<Self>>) -> Option<Arc<Self>> {
        ManuallyDrop::into_inner(CURRENT.replace(ManuallyDrop::new(class)))
    }

    pub(super) fn current() -> Option<Arc<Self>> {
        CURRENT.with_borrow(|current| Option::clone(current))
    }
}

/// The classes that one session has met, by kind and key.
#[derive(Default)]
pub(super) struct Classes(IndexMap<(ClassKind, Arc<str>), Entry>);

/// The place of a class in [`Classes::rows`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClassIndex(pub(super) usize);

struct Entry {
    name: Arc<str>,
    /// The classes with this key that may count more instances.
    counting: Vec<Arc<Class>>,
    /// The instances of those that the host has dropped.
    settled: u64,
}

impl Classes {
    pub(super) fn index_of(&mut self, class: &Class) -> ClassIndex {
        let entry = self.0.entry(class.id.clone());
        let index = ClassIndex(entry.index());
        entry.or_insert_with(|| Entry { name: class.name.clone(), counting: Vec::new(), settled: 0 });
        index
    }

    /// Starts to count the instances of `class`, unless another thread just has.
    pub(super) fn enrol(&mut self, class: &Arc<Class>, session: Session) {
        if class.is_enrolled_in(session) {
            return;
        }
        class.instances.store(0, Relaxed);
        class.counted_for.store(session.number(), Release);
        let index = self.index_of(class);
        let Entry { counting, settled, .. } = &mut self.0[index.0];
        let dropped = counting.extract_if(.., |other| Arc::get_mut(other).is_some());
        *settled += dropped.map(|other| other.instances.load(Relaxed)).sum::<u64>();
        counting.push(class.clone());
    }

    /// A row for each class, with no bytes yet.
    pub(super) fn rows(&self) -> Vec<RuleRow> {
        let row = |((kind, key), entry): (&(ClassKind, Arc<str>), &Entry)| {
            let counted: u64 = entry.counting.iter().map(|class| class.instances.load(Relaxed)).sum();
            let (key, name) = (key.to_string(), entry.name.to_string());
            RuleRow { kind: *kind, key, name, instances: entry.settled + counted, bytes: 0 }
        };
        self.0.iter().map(row).collect()
    }
}
