//! The thread that empties every ring into the profile, and accounts for the time that no sample has.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use larkspur::hooks::{Frame, Site};
use rtrb::Consumer;

use super::clock::ThreadClock;
use super::options::Measure;
use super::slot::Entry;
use super::system::process_cpu_time;
use crate::IndexMap;
use crate::profile::{LabelsId, Metric, Profile};
use crate::record::allowance::Coverage;
use crate::record::recorder::Recorder;
use crate::text::format_value;
use crate::trie::NodeId;

/// How long samples may wait in a ring: a number of periods, and a time that is allowed in any case.
const WAITING_PERIODS: u64 = 20;
const INTERVAL: Duration = Duration::from_millis(20);

/// The most that first samples are given, as a multiple of their shortfalls. Beyond that, the time that
/// is missing has some other cause than short threads, and stays unsampled.
const MAX_TOP_UP: f64 = 8.0;

pub(super) enum Message {
    Attached(Watched),
    /// The thread with this id is ending, with this much time on its clock. It will take no more samples.
    Detached(u64, u64),
    Snapshot(Sender<Profile>),
}

/// A thread whose time is being accounted for.
pub(super) struct Watched {
    pub(super) clock: Arc<ThreadClock>,
    /// The reading end of its ring and what drives its samples, unless the system refused that.
    pub(super) samples: Option<(Consumer<Entry>, &'static str)>,
}

pub(super) struct Collector {
    measure: Measure,
    rate: u32,
    recorder: Recorder,
    threads: Vec<Watched>,
    methods: BTreeSet<&'static str>,
    threads_without_timer: usize,
    /// The time of the threads that have ended.
    ended: u64,
    /// The time of the collections that were made only for the heap profiler.
    overhead: u64,
    /// The process's CPU time at the start.
    process_started: u64,
    frames: Vec<Site>,
    /// The [`Weight::shortfall`](super::slot::Weight::shortfall) of threads' first samples.
    shortfalls: IndexMap<(NodeId, LabelsId), u64>,
}

impl Collector {
    pub(super) fn metrics(measure: Measure) -> [(&'static str, &'static str); 2] {
        [("samples", "count"), (if measure == Measure::Cpu { "cpu" } else { "wall" }, "nanoseconds")]
    }

    /// The nanoseconds between samples.
    pub(super) fn period(rate: u32) -> u64 {
        1_000_000_000 / u64::from(rate)
    }

    pub(super) fn new(measure: Measure, rate: u32) -> Self {
        let metrics @ [_, (name, unit)] = Self::metrics(measure);
        let mut recorder = Recorder::new(Coverage::Sampled, metrics);
        recorder.profile.period = Some((Self::period(rate) as i64, Metric::new(name, unit)));
        Collector {
            measure,
            rate,
            recorder,
            threads: Vec::new(),
            methods: BTreeSet::new(),
            threads_without_timer: 0,
            ended: 0,
            overhead: 0,
            process_started: process_cpu_time(),
            frames: Vec::new(),
            shortfalls: IndexMap::default(),
        }
    }

    /// Runs until the session drops its sender, and calls `upkeep` as often as it empties the rings.
    pub(super) fn run(mut self, messages: Receiver<Message>, upkeep: Option<fn()>) {
        // At a low rate, waking is much of what sampling costs.
        let longest = Duration::from_nanos(WAITING_PERIODS * Self::period(self.rate)).max(INTERVAL);
        let interval = if upkeep.is_some() { INTERVAL } else { longest };
        // A snapshot reads the clocks of living threads. One that ends meanwhile has sent its last
        // reading, so that has to be seen before the snapshot is whole.
        let mut waiting = Vec::new();
        loop {
            let message = messages.recv_timeout(interval);
            self.drain();
            upkeep.inspect(|upkeep| upkeep());
            match message {
                Ok(Message::Attached(thread)) => self.attach(thread),
                Ok(Message::Detached(id, used)) => {
                    self.threads.retain(|thread| thread.clock.id != id);
                    self.ended += used;
                }
                Ok(Message::Snapshot(reply)) => waiting.push(reply),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if !waiting.is_empty()
                && let Some(used) = self.time_used().or_else(|| messages.is_empty().then_some(self.ended))
            {
                for reply in waiting.drain(..) {
                    // The caller is blocked on the other end.
                    let _ = reply.send(self.snapshot(used));
                }
            }
        }
    }

    fn attach(&mut self, thread: Watched) {
        self.methods.extend(thread.samples.as_ref().map(|&(_, method)| method));
        self.threads_without_timer += usize::from(thread.samples.is_none());
        self.threads.push(thread);
    }

    fn drain(&mut self) {
        for (ring, _) in self.threads.iter_mut().filter_map(|thread| thread.samples.as_mut()) {
            // Only what is there now, or a busy thread could keep the others waiting.
            for entry in ring.read_chunk(ring.slots()).into_iter().flatten() {
                match entry {
                    Entry::Frame(site) => self.frames.push(site),
                    Entry::Overhead(elapsed) => self.overhead += elapsed,
                    Entry::End { weight, labels } => {
                        let stack = match self.frames.is_empty() {
                            true => self.recorder.profile.add_lone_frame("<host>"),
                            false => self
                                .recorder
                                .stack(self.frames.iter().map(|site| Frame { function: &site.function, pc: site.pc })),
                        };
                        let labels = self.recorder.labels(labels.as_ref());
                        self.recorder.profile.add_sample(stack, labels, &[1, weight.elapsed as i64]);
                        if weight.shortfall > 0 {
                            *self.shortfalls.entry((stack, labels)).or_default() += weight.shortfall;
                        }
                        self.frames.clear();
                    }
                }
            }
        }
    }

    /// The time of all the threads so far, unless one has just ended.
    fn time_used(&self) -> Option<u64> {
        self.threads.iter().try_fold(self.ended, |sum, thread| Some(sum + thread.clock.read()?))
    }

    fn snapshot(&self, used: u64) -> Profile {
        let (mut profile, used) = (self.recorder.snapshot([]), used.saturating_sub(self.overhead));
        self.top_up_first_samples(&mut profile, used);
        let (samples, sampled) = (profile.total(0), profile.total(1));
        let unsampled = (used as i64 - sampled).max(0);
        let stack = profile.add_lone_frame("<unsampled>");
        profile.add_sample(stack, LabelsId::NONE, &[0, unsampled]);

        let time = |nanos: i64| format_value(nanos, "nanoseconds");
        let methods = Vec::from_iter(self.methods.iter().copied()).join(" and ");
        let delivered = samples as f64 * 1e9 / used.max(1) as f64;
        let scope = match self.measure {
            Measure::Cpu => {
                let elsewhere = process_cpu_time().saturating_sub(self.process_started + used + self.overhead);
                format!("threads that ran no Starlark used {} more", time(elsewhere as i64))
            }
            Measure::Wall => "the times of threads that evaluate at once are added up".to_owned(),
        };
        let method_notes = [
            format!("asked for {} Hz and got {delivered:.0} Hz, from {methods}", self.rate),
            format!("{} is <unsampled>; {scope}", time(unsampled)),
        ];
        profile.notes.splice(..0, method_notes);
        if self.overhead > 0 {
            let overhead = time(self.overhead as i64);
            profile.notes.push(format!("{overhead} is left out: the heap profiler used it to find the peak"));
        }
        if self.threads_without_timer > 0 {
            profile.notes.push(format!("the system refused a timer to {} of the threads", self.threads_without_timer));
        }
        profile
    }

    /// Shares out among first samples the time that no sample has: the ends of threads, and all of those
    /// that ended too soon. On average that equals the shortfalls. Giving exactly it keeps the total true.
    fn top_up_first_samples(&self, profile: &mut Profile, used: u64) {
        let missing = used.saturating_sub(profile.total(1) as u64);
        let factor = (missing as f64 / self.shortfalls.values().sum::<u64>() as f64).min(MAX_TOP_UP);
        for (&(stack, labels), &shortfall) in &self.shortfalls {
            profile.add_sample(stack, labels, &[0, (shortfall as f64 * factor) as i64]);
        }
    }
}
