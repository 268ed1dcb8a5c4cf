//! One evaluation's counts, by call path and instruction, before they are added to the profile.
//!
//! This is the hot path of the step profiler. Finding the counter for an instruction is one look into a
//! small cache, and entering a function is one more comparison if that instruction called it last time.

use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use larkspur::hooks::{Frame, FunctionInfo, Labels};

use super::model::Picoseconds;
use crate::profile::LabelsId;
use crate::record::recorder::{CallPath, Recorder};
use crate::record::untracked::untracked;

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
    /// The number of open calls.
    depth: usize,
    /// Counters by a hash of their node and pc. An entry may be for another pair.
    cache: Box<[u32; CACHED]>,
    counter_at: HashMap<(u32, u32), u32>,
    /// Nodes by their caller's counter, their function's id and their labels.
    callee_of: HashMap<(u32, u64, u32), u32>,
    /// Each set of labels that has been met. The first is none.
    labels: Vec<Option<Labels>>,
}

/// A function on one call path, under one set of labels.
struct Node {
    /// None at the root.
    function: Option<Arc<FunctionInfo>>,
    function_id: u64,
    /// The counter of the instruction that called it.
    caller: u32,
    /// That counter's node.
    parent: u32,
    labels: u32,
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
            nodes: vec![Node { function: None, function_id: 0, caller: ROOT, parent: ROOT, labels: 0 }],
            counters: vec![Counter::default()],
            top: ROOT,
            depth: 0,
            cache: Box::new([ROOT; CACHED]),
            counter_at: HashMap::from_iter([((ROOT, 0), ROOT)]),
            callee_of: HashMap::default(),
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
    pub(super) fn enter(&mut self, function: &Arc<FunctionInfo>, caller_pc: u32) {
        let (caller, labels) = (self.counter_index(caller_pc), self.nodes[self.top as usize].labels);
        let last = self.counters[caller as usize].callee;
        // A counter that has called nothing has the root, whose id no function has.
        self.top = match self.nodes[last as usize].function_id == function.id() {
            true => last,
            false => self.find_callee(caller, function, labels),
        };
        self.counters[caller as usize].callee = self.top;
        self.depth += 1;
    }

    #[inline(never)]
    fn find_callee(&mut self, caller: u32, function: &Arc<FunctionInfo>, labels: u32) -> u32 {
        untracked(|| {
            *self.callee_of.entry((caller, function.id(), labels)).or_insert_with(|| {
                let (function_id, parent) = (function.id(), self.counters[caller as usize].node);
                self.nodes.push(Node { function: Some(function.clone()), function_id, caller, parent, labels });
                self.nodes.len() as u32 - 1
            })
        })
    }

    /// Closes the innermost open call.
    #[inline(always)]
    pub(super) fn leave(&mut self) {
        self.top = self.nodes[self.top as usize].parent;
        self.depth = self.depth.saturating_sub(1);
    }

    /// Counts the rest of the innermost open call, and the calls that it makes, under `labels`.
    pub(super) fn relabel(&mut self, labels: Option<Labels>) {
        /// A host that has more sets than this is making them up as it goes, and they are not searched.
        const SEARCHED: usize = 32;
        let Node { function: Some(function), caller, .. } = &self.nodes[self.top as usize] else { return };
        let (function, caller) = (function.clone(), *caller);
        let first = self.labels.len().saturating_sub(SEARCHED);
        let index = self.labels[first..].iter().position(|known| *known == labels).map(|index| first + index);
        let index = index.unwrap_or_else(|| {
            untracked(|| self.labels.push(None));
            self.labels.len() - 1
        });
        // An equal set may be another object, and the next check is quicker with the one that is in force.
        self.labels[index] = labels;
        self.top = self.find_callee(caller, &function, index as u32);
    }

    /// Whether the counts should be added to the profile before they grow any more.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        // The open calls are carried over each time, so a deep stack has to wait for as many more counters.
        self.counters.len() + self.nodes.len() > MAX_COUNTERS + 4 * self.depth
    }

    /// Adds the counts to the profile, and starts again from zero with the same calls open.
    pub(super) fn move_to(&mut self, recorder: &mut Recorder) {
        let labels: Vec<LabelsId> = self.labels.iter().map(|labels| recorder.labels(labels.as_ref())).collect();
        let width = recorder.profile.metrics().len();
        // A counter comes after that of its node's caller.
        let mut paths = Vec::<CallPath>::with_capacity(self.counters.len());
        for counter in &self.counters {
            let node = &self.nodes[counter.node as usize];
            let Some(function) = &node.function else {
                paths.push(CallPath::default());
                continue;
            };
            let line = recorder.line(Frame { function, pc: counter.pc });
            let path = recorder.callee(paths[node.caller as usize], line);
            if (counter.steps, counter.cost) != (0, 0) {
                let values = [counter.steps, counter.cost].map(|value| value.try_into().unwrap_or(i64::MAX));
                recorder.profile.add_sample(path.stack, labels[node.labels as usize], &values[..width]);
            }
            paths.push(path);
        }
        let old = mem::replace(self, Counts::new());
        self.reopen(&old);
    }

    fn reopen(&mut self, old: &Counts) {
        let top = &old.nodes[old.top as usize];
        let open = Vec::from_iter(
            std::iter::successors(Some(top), |node| old.nodes.get(node.parent as usize)).take(old.depth),
        );
        for node in open.into_iter().rev() {
            let Some(function) = &node.function else { continue };
            self.enter(function, old.counters[node.caller as usize].pc);
            if self.labels() != old.labels[node.labels as usize].as_ref() {
                self.relabel(old.labels[node.labels as usize].clone());
            }
        }
    }
}
