//! What `--profile` prints after a run.

use std::io::{BufWriter, Write};

use larkspur_profile::report::Text;
use larkspur_profile::{Profile, Report};

use crate::failure::Failure;
use crate::stream;

/// Rows in each table of time, and of memory. They are few, so that the summary is quick to read.
const TIME_ROWS: usize = 8;
const MEMORY_ROWS: usize = 5;

/// Prints where time and memory went. After `query`, there is an `estimate` of Bazel's time, which comes first.
pub fn print(cpu: &Profile, heap: &Profile, estimate: Option<&Profile>) -> Result<(), Failure> {
    let mut out = BufWriter::new(stream::stderr());
    let (mut text, cpu) = (Text::new(&mut out), Report::new(cpu));
    if let Some(estimate) = estimate.map(Report::new) {
        text.totals(&estimate)?;
        text.macros(&estimate, TIME_ROWS)?;
        text.lines(&estimate, TIME_ROWS)?;
        text.label(&estimate, "rule", TIME_ROWS)?;
        text.label(&estimate, "package", TIME_ROWS)?;
        writeln!(
            text.section()?,
            "The rest is about Larkspur, not Bazel. Counting for the estimate slows its Starlark."
        )?;
        text.totals(&cpu)?;
        text.phases(&cpu, TIME_ROWS)?;
    } else {
        text.totals(&cpu)?;
        text.functions(&cpu, TIME_ROWS)?;
        text.lines(&cpu, TIME_ROWS)?;
    }

    let peak = Report::new(heap).with_metric("peak_space")?;
    text.totals(&peak)?;
    if estimate.is_some() {
        text.macros(&peak, MEMORY_ROWS)?;
    }
    text.lines(&peak, MEMORY_ROWS)?;
    let allocated = Report::new(heap).with_metric("alloc_space")?;
    text.totals(&allocated)?;
    text.lines(&allocated, MEMORY_ROWS)?;
    Ok(out.flush()?)
}
