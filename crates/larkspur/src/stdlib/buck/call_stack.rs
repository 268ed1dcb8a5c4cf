//! `call_stack` and `call_stack_frame`.

use crate::base::{Result, Site, clipped_at};
use crate::runtime::{Context, Host, HostType, Str, Struct, Value};
use crate::text::Text;

/// The name of a file's top level, which the `starlark` crate does not count as a call.
const TOP_LEVEL: &str = "<toplevel>";
/// The most characters of a source line that a traceback shows.
const LINE_WIDTH: usize = 80;

pub(super) fn traceback(cx: Context<'_>, stripped: usize) -> Result<Str<'_>> {
    // The innermost frame is that of `call_stack` itself.
    let callers: Vec<Site> = cx.with_frames(|frames| frames.skip(1).skip(stripped).map(|it| it.site()).collect());
    let mut text = Text::new(cx);
    text.push(if callers.is_empty() { "" } else { "Traceback (most recent call last):\n" })?;
    for caller in callers.iter().rev() {
        cx.charge(1)?;
        let name = Some(caller.function.name()).filter(|&name| name != TOP_LEVEL).unwrap_or("<module>");
        text.push(match caller.position() {
            Some((source, pos)) => {
                let line = source.line(pos);
                format!("  * {}:{line}, in {name}\n      {}\n", source.name(), shortened(source.line_text(line)))
            }
            None => format!("  File <builtin>, in {name}\n"),
        })?;
    }
    text.finish()
}

fn shortened(line: &[u8]) -> String {
    let line = clipped_at(line.trim_ascii(), 4 * LINE_WIDTH);
    if line.chars().count() <= LINE_WIDTH { line } else { line.chars().take(LINE_WIDTH - 3).chain(['.'; 3]).collect() }
}

/// What `call_stack_frame` returns.
struct StackFrame;

pub(super) fn frame(cx: Context<'_>, depth: usize) -> Result<Option<Host<'_>>> {
    let (callee, caller) =
        cx.with_frames(|frames| (frames.nth(depth).map(|it| it.site()), frames.next().map(|it| it.site())));
    let Some(callee) = callee.filter(|site| site.function.name() != TOP_LEVEL) else { return Ok(None) };
    cx.charge(depth)?;
    let path: Value<'_> = cx.alloc(caller.as_ref().and_then(|site| Some(site.function.source()?.name())))?;
    let fields =
        [(Str::new(cx, "func_name")?, cx.alloc(callee.function.name())?), (Str::new(cx, "module_path")?, path)];
    Host::with_fields(cx, StackFrame, Struct::new(cx, fields)?, &[]).map(Some)
}

impl HostType for StackFrame {
    fn type_name(&self) -> &str {
        "StackFrame"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok("<StackFrame ...>".to_owned())
    }
}
