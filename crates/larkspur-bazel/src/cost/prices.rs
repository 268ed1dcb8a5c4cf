//! What the VM's instructions and calls would cost in Bazel.

use larkspur::hooks::{Form, FunctionInfo, Instr};
use larkspur::{Typed, Value};
use larkspur_profile::{CostModel, Picoseconds, Price};

use super::weights::{WEIGHTS, Weights};

/// The entries that a dict literal with string keys is taken to have. Its instruction does not say.
const USUAL_ENTRIES: u64 = 4;

/// Makes a [`StepProfiler`](larkspur_profile::StepProfiler) estimate a warm Bazel's CPU time, as `bazel_cpu`.
///
/// ```
/// use larkspur_bazel::{BazelCosts, Options, Workspace};
/// use larkspur_profile::{Report, StepProfiler};
///
/// let workspace = Workspace::open("../../examples/workspace".as_ref(), &Options::default())?;
/// let profiler = StepProfiler::start_with(BazelCosts::new())?;
/// workspace.load()?;
/// assert_eq!(Report::new(&profiler.stop()).macros()[0].key, Some("test_matrix"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BazelCosts(&'static Weights);

impl BazelCosts {
    /// The model with the weights that were measured for Bazel 9.
    pub fn new() -> Self {
        Self(&WEIGHTS)
    }

    /// Bazel copies both operands, except when it extends a list in place.
    fn addition(&self, form: Form, [left, right]: [Value<'_>; 2]) -> Picoseconds {
        let weights = self.0;
        match left.typed() {
            Typed::String(_) => weights.operator + weights.string_add_byte * (size(left) + size(right)),
            Typed::List(_) if form == Form::InPlace => weights.list_add + weights.list_copy_element * size(right),
            Typed::List(_) | Typed::Tuple(_) | Typed::Host(_) => {
                weights.list_add + weights.list_copy_element * (size(left) + size(right))
            }
            _ => weights.operator,
        }
    }
}

impl CostModel for BazelCosts {
    fn metric(&self) -> &str {
        "bazel_cpu"
    }

    fn note(&self) -> String {
        "bazel_cpu is an estimate of a warm Bazel's time in Starlark and rules, from counted events; steps are exact"
            .to_owned()
    }

    fn instruction(&self, instr: &Instr, operands: Option<[Value<'_>; 2]>) -> Price {
        use Instr::*;
        let weights = self.0;
        let fixed = |once| Price { once, per_step: 0 };
        match (*instr, operands) {
            (Add { form, .. } | AddText { form, .. }, Some(operands)) => fixed(self.addition(form, operands)),
            (IterNext { .. } | Loop { .. } | JumpIf { .. }, _) => fixed(weights.loop_turn),
            (IterNextPair { .. }, _) => fixed(weights.loop_turn + weights.operator),
            (Push { .. }, _) => fixed(weights.comprehension_turn),
            (Index { .. } | IndexInt { .. } | IndexText { .. }, _) => fixed(weights.index),
            (SetIndex { .. } | SetIndexInt { .. }, _) => fixed(weights.dict_insert),
            (GetAttr { .. }, _) => fixed(weights.field),
            (NewList { count, .. } | NewTuple { count, .. }, _) => {
                fixed(weights.list_literal_element * u64::from(count.max(1)))
            }
            (NewConstList { items, .. }, _) => fixed(weights.list_literal_element * u64::from(items.len)),
            (NewDict { .. } | InsertNew { .. }, _) => fixed(weights.dict_literal_entry),
            (NewNamedDict { .. }, _) => fixed(weights.dict_literal_entry * USUAL_ENTRIES),
            (Interpolate { .. } | Percent { .. }, _) => fixed(weights.percent),
            (Or { .. }, _) => Price { once: weights.operator, per_step: weights.dict_copy_entry },
            // An entry of `**kwargs` takes a step on its way out of the caller, and another on its way in.
            (CallSite { .. }, _) => Price { once: 0, per_step: weights.keyword / 2 },
            // Calls are priced as their frames are entered. The rest is bookkeeping that the weights include.
            (Call { .. } | CallGlobal { .. } | CallConst { .. } | CallMethod { .. } | LoadMethod { .. }, _)
            | (Len { .. } | Type { .. } | Min { .. } | Max { .. } | Append { .. }, _)
            | (Return { .. } | ReturnConst { .. } | Load { .. } | Jump { .. }, _)
            | (IterStart { .. } | IterStartPairs { .. } | IterRange { .. } | IterEnd { .. }, _)
            | (Move { .. } | MovePair { .. } | LoadConst { .. } | LoadGlobal { .. } | StoreGlobal { .. }, _)
            | (CheckBound { .. } | Unbind { .. } | NewCell { .. } | LoadCell { .. } | StoreCell { .. }, _)
            | (LoadCapture { .. } | LoadCaptureCell { .. }, _) => Price::default(),
            // Any other instruction is an operator, whose steps are the elements that it goes through.
            _ => Price { once: weights.operator, per_step: weights.compared_element },
        }
    }

    fn call(&self, function: &FunctionInfo) -> Price {
        let weights = self.0;
        match function.name() {
            _ if function.source().is_some() => Price { once: weights.starlark_call, per_step: 0 },
            "string.replace" => Price { once: weights.builtin_call, per_step: weights.replace_match },
            _ => Price { once: weights.builtin_call, per_step: weights.compared_element },
        }
    }

    fn native_work(
        &self,
        function: &FunctionInfo,
        positional: &[Value<'_>],
        keywords: usize,
        result: Value<'_>,
    ) -> Picoseconds {
        let (weights, argument) = (self.0, |index: usize| positional.get(index).copied().map_or(0, size));
        match function.name() {
            "string.split" | "string.rsplit" | "string.splitlines" => weights.split_piece * size(result),
            "string.join" => weights.join_piece * argument(1),
            "string.format" => weights.format,
            "sorted" => weights.sort_comparison * size(result) * u64::from(size(result).next_power_of_two().ilog2()),
            "json.encode" | "json.encode_indent" => weights.json_byte * size(result),
            "json.decode" => weights.json_byte * argument(0),
            "dict" => weights.dict_copy_entry * size(result),
            "dict.update" => weights.dict_copy_entry * (argument(1) + keywords as u64),
            "dict.items" | "dict.keys" | "dict.values" | "enumerate" | "zip" => weights.items_entry * argument(0),
            "struct" => weights.new_struct,
            "depset" => weights.depset,
            "Label" => weights.label,
            "select" => weights.select,
            _ => 0,
        }
    }
}

/// The elements of a container or the bytes of a string, and otherwise 0.
fn size(value: Value<'_>) -> u64 {
    (match value.typed() {
        Typed::String(text) => text.len(),
        Typed::List(list) => list.len(),
        Typed::Tuple(tuple) => tuple.items().len(),
        Typed::Dict(dict) => dict.len(),
        _ => 0,
    }) as u64
}

impl Default for BazelCosts {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for BazelCosts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BazelCosts").finish_non_exhaustive()
    }
}
