//! Emitting counters and stops. The rest of the generator reports each jump, landing and [`Event`] here.
//!
//! The *flow* is the term for how often control gets to the next instruction. Without probes, each of these methods is
//! one test.

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use larkspur_syntax::Pos;
use larkspur_syntax::ast::{Module, Stmt};

use super::Generator;
use crate::probes::{Event, Key, Term, TermId, statement_start};
use crate::{CountingPlan, Instr, Options, Outline, Reg, StopKind};

/// The generator's state for a file that has counters, stops or both.
pub(super) struct Probes {
    outline: Outline,
    has_stops: bool,
    plan: Option<CountingPlan>,
    /// How often each event happens.
    events: HashMap<Key, TermId, RandomState>,
    /// How often each jump that has not landed is taken, by its place.
    jumps: HashMap<u32, TermId, RandomState>,
}

/// The flow in one function.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    /// How often control gets to the instruction `pc`, from which the code runs straight on.
    term: TermId,
    pc: u32,
    /// The counter in the function's first instruction.
    function: u32,
}

impl Probes {
    pub fn new(module: &Module<'_>, options: &Options<'_>) -> Option<Box<Self>> {
        (options.counters || options.stops).then(|| {
            let (events, jumps) = Default::default();
            let plan = options.counters.then(CountingPlan::default);
            Box::new(Probes { outline: Outline::of(module), has_stops: options.stops, plan, events, jumps })
        })
    }

    pub fn into_plan(self) -> Option<CountingPlan> {
        Some(self.plan?.finish(self.outline, |key| self.events.get(&key).copied().unwrap_or(TermId::NEVER)))
    }

    pub fn memory(&self) -> usize {
        self.plan.as_ref().map_or(0, CountingPlan::memory)
            + self.events.allocation_size()
            + self.outline.stops.allocation_size()
    }
}

impl Generator<'_, '_> {
    /// Runs `probe` if the file has probes.
    #[inline(always)]
    pub(super) fn probe(&mut self, probe: impl FnOnce(&mut Self)) {
        if self.probes.is_some() {
            std::hint::cold_path();
            probe(self);
        }
    }

    fn plan(&mut self) -> Option<&mut CountingPlan> {
        self.probes.as_mut()?.plan.as_mut()
    }

    fn term(&mut self, term: Term) -> TermId {
        self.plan().map_or(TermId::NEVER, |plan| plan.term(term))
    }

    fn pc(&self) -> u32 {
        (self.code.len() - self.body.start) as u32
    }

    fn set_flow(&mut self, term: TermId) {
        self.body.flow = Flow { term, pc: self.pc(), ..self.body.flow };
    }

    fn flow(&mut self) -> TermId {
        let Flow { term: entering, pc, function } = self.body.flow;
        if !self.body.reachable {
            return TermId::NEVER;
        }
        if pc < self.pc() {
            let survivors = self.term(Term::Survivors { entering, function, pcs: pc..self.pc() });
            self.set_flow(survivors);
        }
        self.body.flow.term
    }

    fn add_to_event(&mut self, key: Key, term: TermId) {
        if let Some(Probes { plan: Some(plan), events, .. }) = self.probes.as_deref_mut() {
            let total = events.entry(key).or_default();
            *total = plan.term(Term::Sum(*total, term));
        }
    }

    /// How often any of `jumps` is taken.
    fn taken(&mut self, jumps: &[u32]) -> TermId {
        let Some(Probes { plan: Some(plan), jumps: terms, .. }) = self.probes.as_deref_mut() else {
            return TermId::NEVER;
        };
        jumps.iter().filter_map(|jump| terms.get(jump)).fold(TermId::NEVER, |sum, &it| plan.term(Term::Sum(sum, it)))
    }

    /// Emits a counter, which measures the flow from here on.
    #[inline(never)]
    pub(super) fn count(&mut self, pos: Pos) {
        let Some(counter) = self.plan().map(CountingPlan::new_counter) else { return };
        if self.pc() == 0 {
            self.body.flow.function = counter;
        }
        self.emit(Instr::Count { counter }, pos);
        let term = self.term(Term::Counter(counter));
        self.set_flow(term);
    }

    /// Notes that an event happens whenever control gets here, and emits its stop if it has one.
    #[inline(never)]
    pub(super) fn event(&mut self, pos: Pos, event: Event) {
        let stop = self.probes.as_ref().filter(|it| it.has_stops).and_then(|it| it.outline.stops.get(&(pos, event)));
        if let (Some(&(shown, kind)), true) = (stop, self.body.reachable) {
            self.emit(Instr::Stop { kind }, shown);
        }
        let flow = self.flow();
        self.add_to_event((pos, event), flow);
    }

    #[inline(never)]
    pub(super) fn statement_starts(&mut self, statement: &Stmt<'_>) {
        self.event(statement_start(statement), Event::Started);
    }

    /// Emits the stop after a call or a `load`. A call's result is in `dst`, which may be the first free register.
    #[inline(never)]
    pub(super) fn returned(&mut self, dst: Option<Reg>, pos: Pos) {
        if self.probes.as_ref().is_some_and(|probes| probes.has_stops) {
            let free = self.free();
            dst.into_iter().for_each(|dst| self.keep(dst));
            self.emit(Instr::Stop { kind: StopKind::Returned }, pos);
            self.free_from(free);
        }
    }

    /// Divides the flow at the forward jump that has just been emitted.
    #[inline(never)]
    pub(super) fn jumped(&mut self, instr: Instr, pos: Pos) {
        use Instr::*;

        let (place, mut taken) = (self.code.len() as u32 - 1, self.flow());
        // The jump has a term now, so it must stay even if it lands on the next instruction.
        self.code.mark_boundary();
        if matches!(instr, Jump { .. } | IterStart { .. } | IterStartPairs { .. } | IterRange { .. }) {
            self.set_flow(TermId::NEVER);
        } else {
            self.count(pos);
            taken = self.term(Term::Difference(taken, self.body.flow.term));
        }
        self.probes.iter_mut().for_each(|probes| _ = probes.jumps.insert(place, taken));
    }

    /// Adds to the flow the jumps that are about to land here.
    #[inline(never)]
    pub(super) fn landing(&mut self, jumps: &[u32]) {
        let (falling, taken) = (self.flow(), self.taken(jumps));
        self.probes.iter_mut().for_each(|probes| jumps.iter().for_each(|jump| _ = probes.jumps.remove(jump)));
        let sum = self.term(Term::Sum(falling, taken));
        self.set_flow(sum);
    }

    /// Notes that the condition at `pos` has taken one of `jumps` if its truth is `when`, and otherwise got here.
    #[inline(never)]
    pub(super) fn decided(&mut self, pos: Pos, when: bool, jumps: &[u32]) {
        let taken = self.taken(jumps);
        self.add_to_event((pos, Event::Was(when)), taken);
        self.event(pos, Event::Was(!when));
    }

    /// Takes the turns of the loop at `pos` out of the flow, now that its last instruction has been emitted.
    #[inline(never)]
    pub(super) fn loop_ended(&mut self, pos: Pos) {
        let turns = self.probes.as_ref().and_then(|probes| probes.events.get(&(pos, Event::Was(true))).copied());
        let asked = self.flow();
        let ran_out = self.term(Term::Difference(asked, turns.unwrap_or_default()));
        self.set_flow(ran_out);
        self.event(pos, Event::Was(false));
    }
}
