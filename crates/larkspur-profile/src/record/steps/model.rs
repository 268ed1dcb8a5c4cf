//! How a host puts prices on what a script does, to estimate its time somewhere else.

use larkspur::Value;
use larkspur::hooks::{FunctionInfo, Instr};

/// A time in trillionths of a second, which is fine enough for the cost of copying one byte.
pub type Picoseconds = u64;

/// What an instruction or a call costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Price {
    /// The fixed part.
    pub once: Picoseconds,
    /// The part for each step that it takes itself, such as an element that it compares.
    pub per_step: Picoseconds,
}

/// Prices for the events of an evaluation, from which a [`StepProfiler`](crate::StepProfiler) adds up an
/// estimate of the time that another implementation would take.
///
/// Work that the VM cannot see is priced by the host's own code, with
/// [`StepProfiler::add_cost`](crate::StepProfiler::add_cost).
pub trait CostModel: Send + Sync {
    /// The name of the estimate in the profile, such as `bazel_cpu`.
    fn metric(&self) -> &str;

    /// Tells the reader of the profile what the estimate is.
    fn note(&self) -> String;

    /// The price of an instruction that is about to run. The `operands` are the left and right ones of a
    /// `+`, or the item and the container of an `in`.
    fn instruction(&self, instr: &Instr, operands: Option<[Value<'_>; 2]>) -> Price;

    /// The price of calling a function, whether Starlark or native, beyond what its body does.
    fn call(&self, function: &FunctionInfo) -> Price;

    /// What a native function's work has cost, judged by what went in and came out. `positional` starts
    /// with a method's receiver, and `keywords` is how many keyword arguments there were.
    fn native_work(
        &self,
        function: &FunctionInfo,
        positional: &[Value<'_>],
        keywords: usize,
        result: Value<'_>,
    ) -> Picoseconds;
}
