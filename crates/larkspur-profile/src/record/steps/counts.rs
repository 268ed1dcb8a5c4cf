//! One evaluation's counts, by call path and instruction, before they are added to the profile.
//!
//! This is the hot path of the step profiler. Finding the counter for an instruction is one look into a
//! small cache, and entering a function is one more comparison if that instruction called it last time.
//!
//! A *node* is a function on one call path. At first, nodes form a tree of their own, which needs no lock.
//! If that outgrows its bound, as in branching recursion, each later node is *placed*: it is identified by
//! its callers' stack in the profile. Where the profile folds many paths into one, they then share a node.

use std::mem;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use larkspur::hooks::{Frame, FunctionInfo, Labels};

use super::model::Picoseconds;
use crate::profile::LabelsId;
use crate::record::lock::lock;
use crate::record::recorder::{CallPath, Recorder};
use crate::record::untracked::untracked;
use crate::trie::NodeId;

/// The size of the cache of counters. It is cleared for each evaluation, so it is kept small.
const CACHED: usize = 1 << 10;

/// How many counters an evaluation gathers before it adds them to the profile.
const MAX_COUNTERS: usize = 1 << 14;

/// The index of the node and of the counter that stand for no frame at all.
const ROOT: u32 = 0;

pub(super) struct Counts {
    nodes: Vec<Node>,
    counters: Vec<Counter>,
    /// The node of the innermost open call.
    top: u32,
    /// The node that each open call was made from, outermost first.
    callers: Vec<u32>,
    /// Counters by a hash of their node and pc. An entry may be for another pair.
    cache: Box<[u32; CACHED]>,
    counter_at: HashMap<(u32, u32), u32>,
    /// Nodes by their caller's counter, their function's id and their labels.
    callee_of: HashMap<(u32, u64, u32), u32>,
    /// Placed nodes by their callers' stack, their function's id and their labels.
    placed: HashMap<(NodeId, u64, u32), u32>,
    /// Each set of labels that has been met. The first is none.
    labels: Vec<Option<Labels>>,
}

/// A function on one call path, under one set of labels.
struct Node {
    /// None at the root.
    function: Option<Arc<FunctionInfo>>,
    function_id: u64,
    origin: Origin,
    labels: u32,
}

/// Where a node was called from.
#[derive(Clone, Copy)]
enum Origin {
    /// The counter of the calling instruction.
    Counter(u32),
    /// A stack in the profile. Every callee of a node with such an origin has one too.
    Placed(CallPath),
}

/// What one instruction of a node has cost.
#[derive(Default)]
pub(super) struct Counter {
    node: u32,
    pc: u32,
    pub(super) steps: u64,
    pub(super) cost: Picoseconds,
    /// The node that the instruction called last.
    callee: u32,
}

impl Counts {
    pub(super) fn new() -> Self {
        Counts {
            nodes: vec![Node { function: None, function_id: 0, origin: Origin::Counter(ROOT), labels: 0 }],
            counters: vec![Counter::default()],
            top: ROOT,
            callers: Vec::new(),
            cache: Box::new([ROOT; CACHED]),
            counter_at: HashMap::from_iter([((ROOT, 0), ROOT)]),
            callee_of: HashMap::default(),
            placed: HashMap::default(),
            labels: vec![None],
        }
    }

    /// The function of the innermost open call.
    #[inline]
    pub(super) fn function(&self) -> Option<&Arc<FunctionInfo>> {
        self.nodes[self.top as usize].function.as_ref()
    }

    /// The labels that the innermost open call is counted under.
    #[inline]
    pub(super) fn labels(&self) -> Option<&Labels> {
        self.labels[self.nodes[self.top as usize].labels as usize].as_ref()
    }

    /// The counter of an instruction in the innermost open call.
    #[inline(always)]
    pub(super) fn counter(&mut self, pc: u32) -> &mut Counter {
        let index = self.counter_index(pc);
        &mut self.counters[index as usize]
    }

    #[inline(always)]
    fn counter_index(&mut self, pc: u32) -> u32 {
        // A node's instructions get neighbouring entries, which start at a place of the node's own.
        let entry = self.top.wrapping_mul(0x9e37_79b1).wrapping_add(pc) as usize % CACHED;
        let cached = &self.counters[self.cache[entry] as usize];
        if (cached.node, cached.pc) != (self.top, pc) {
            self.cache[entry] = self.find_counter(pc);
        }
        self.cache[entry]
    }

    #[inline(never)]
    fn find_counter(&mut self, pc: u32) -> u32 {
        untracked(|| {
            *self.counter_at.entry((self.top, pc)).or_insert_with(|| {
                self.counters.push(Counter { node: self.top, pc, ..Counter::default() });
                self.counters.len() as u32 - 1
            })
        })
    }

    /// Opens a call of `function`, from the instruction `caller_pc` of the innermost open call.
    #[inline(always)]
    pub(super) fn enter(&mut self, function: &Arc<FunctionInfo>, caller_pc: u32, recorder: &Mutex<Recorder>) {
        let caller = self.counter_index(caller_pc);
        let mut callee = self.counters[caller as usize].callee;
        // A counter that has called nothing has the root, whose id no function has.
        if self.nodes[callee as usize].function_id != function.id() {
            callee = untracked(|| self.find_callee(caller, function, recorder));
            self.counters[caller as usize].callee = callee;
        }
        if self.callers.len() == self.callers.capacity() {
            untracked(|| self.callers.reserve(1));
        }
        self.callers.push(mem::replace(&mut self.top, callee));
    }

    #[inline(never)]
    fn find_callee(&mut self, caller: u32, function: &Arc<FunctionInfo>, recorder: &Mutex<Recorder>) -> u32 {
        let top = &self.nodes[self.top as usize];
        let (Origin::Placed(outer), Some(calling), labels) = (top.origin, &top.function, top.labels) else {
            return self.node(Origin::Counter(caller), function, top.labels);
        };
        let key = (caller, function.id(), labels);
        if let Some(&known) = self.callee_of.get(&key) {
            return known;
        }
        let path = {
            let mut recorder = lock(recorder);
            let line = recorder.line(Frame { function: calling, pc: self.counters[caller as usize].pc });
            recorder.callee(outer, line)
        };
        let callee = self.node(Origin::Placed(path), function, labels);
        self.callee_of.insert(key, callee);
        callee
    }

    /// Finds or adds a node.
    fn node(&mut self, origin: Origin, function: &Arc<FunctionInfo>, labels: u32) -> u32 {
        let (function_id, next) = (function.id(), self.nodes.len() as u32);
        let node = *match origin {
            Origin::Counter(caller) => self.callee_of.entry((caller, function_id, labels)).or_insert(next),
            Origin::Placed(path) => self.placed.entry((path.stack, function_id, labels)).or_insert(next),
        };
        if node == next {
            self.nodes.push(Node { function: Some(function.clone()), function_id, origin, labels });
        }
        node
    }

    /// Closes the innermost open call.
    #[inline(always)]
    pub(super) fn leave(&mut self) {
        self.top = self.callers.pop().unwrap_or(ROOT);
    }

    /// Counts the rest of the innermost open call, and the calls that it makes, under `labels`.
    pub(super) fn relabel(&mut self, labels: Option<Labels>) {
        let Node { function: Some(function), origin, .. } = &self.nodes[self.top as usize] else { return };
        let (function, origin) = (function.clone(), *origin);
        self.top = untracked(|| {
            let labels = self.labels_index(labels);
            self.node(origin, &function, labels)
        });
    }

    fn labels_index(&mut self, labels: Option<Labels>) -> u32 {
        /// A host that has more sets than this is making them up as it goes, and they are not all searched.
        const SEARCHED: usize = 32;
        let first = self.labels.len().saturating_sub(SEARCHED);
        let index = self.labels[first..].iter().position(|known| *known == labels).map(|index| first + index);
        let index = index.unwrap_or_else(|| {
            self.labels.push(None);
            self.labels.len() - 1
        });
        // An equal set may be another object, and the next check is quicker with the one that is in force.
        self.labels[index] = labels;
        index as u32
    }

    /// Whether the counts should be added to the profile before they grow any more.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        // The open calls are carried over each time, so a deep stack has to wait for as many more counters.
        self.counters.len() + self.nodes.len() > MAX_COUNTERS + 4 * self.callers.len()
    }

    /// Adds the counts to the profile, and starts again from zero with the same calls open, in placed nodes.
    pub(super) fn move_to(&mut self, recorder: &mut Recorder) {
        let old = mem::replace(self, Counts::new());
        let paths = old.add_to(recorder);
        for node in old.callers.iter().chain([&old.top]).map(|&node| &old.nodes[node as usize]) {
            let Some(function) = &node.function else { continue };
            let labels = self.labels_index(old.labels[node.labels as usize].clone());
            let reopened = self.node(Origin::Placed(node.origin.path(&paths)), function, labels);
            self.callers.push(mem::replace(&mut self.top, reopened));
        }
    }

    /// Adds the counts to the profile, and returns the stack that each counter has there.
    fn add_to(&self, recorder: &mut Recorder) -> Vec<CallPath> {
        let labels: Vec<LabelsId> = self.labels.iter().map(|labels| recorder.labels(labels.as_ref())).collect();
        let width = recorder.profile.metrics().len();
        // A counter comes after that of its node's caller.
        let mut paths = Vec::with_capacity(self.counters.len());
        for counter in &self.counters {
            let node = &self.nodes[counter.node as usize];
            let Some(function) = &node.function else {
                paths.push(CallPath::default());
                continue;
            };
            let line = recorder.line(Frame { function, pc: counter.pc });
            let path = recorder.callee(node.origin.path(&paths), line);
            if (counter.steps, counter.cost) != (0, 0) {
                let values = [counter.steps, counter.cost].map(|value| value.try_into().unwrap_or(i64::MAX));
                recorder.profile.add_sample(path.stack, labels[node.labels as usize], &values[..width]);
            }
            paths.push(path);
        }
        paths
    }
}

impl Origin {
    /// The callers' stack in the profile, given the stacks of the counters.
    fn path(self, of_counters: &[CallPath]) -> CallPath {
        match self {
            Origin::Counter(caller) => of_counters[caller as usize],
            Origin::Placed(path) => path,
        }
    }
}
