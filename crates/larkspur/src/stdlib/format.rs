//! `string.format`

use crate::base::{Error, Padded, Result, clipped, search};
use crate::native::Kwargs;
use crate::runtime::{Context, Str, Value};
use crate::text::{Draft, Filled, SHORT_TEMPLATE, Spec};

/// Searching this many keyword arguments for a field is a step.
const FEW_KEYWORDS: usize = 16;

#[inline(always)]
pub(super) fn format<'a>(
    cx: Context<'a>,
    template: Str<'a>,
    args: &[Value<'a>],
    kwargs: Kwargs<'a>,
) -> Result<Str<'a>> {
    cx.charge_bytes(template.len())?;
    let short = Draft::write(
        cx.nursery(),
        #[inline(always)]
        |draft| {
            let mut rest = Some(template.padded()).filter(|it| it.len() <= SHORT_TEMPLATE)?;
            let (mut next, mut numbered) = (0, false);
            while let Some(at) = search::find_any(rest, *b"{}") {
                draft.push(rest.before(at)).filter(|()| rest[at] == b'{')?;
                rest = rest.from(at + 1);
                let name = rest.before(search::find_any(rest, *b"}")?);
                draft.push_str(match *name {
                    [] if !numbered => {
                        next += 1;
                        *args.get(next - 1)?
                    }
                    [digit @ b'0'..=b'9'] if next == 0 => {
                        numbered = true;
                        *args.get(usize::from(digit - b'0'))?
                    }
                    _ => (kwargs.len() < FEW_KEYWORDS && is_plain_name(name)).then(|| kwargs.get(&*name))??,
                })?;
                rest = rest.from(name.len() + 1);
            }
            draft.push(rest)
        },
    );
    short.map_or_else(|| format_any(cx, template, args, kwargs), Ok)
}

/// Whether a field is certain to be just the name of a keyword argument, which `**` can make any string.
#[inline(always)]
fn is_plain_name(field: Padded<'_>) -> bool {
    field.first() >= Some(&b'A') && search::find_any(field, *b"{!:").is_none()
}

#[inline(never)]
fn format_any<'a>(cx: Context<'a>, template: Str<'a>, args: &[Value<'a>], kwargs: Kwargs<'a>) -> Result<Str<'a>> {
    let (mut filled, mut rest) = (Filled::new(cx), template.padded());
    let mut fields = Fields { cx, args, kwargs, next: 0, numbered: false };
    while let Some(at) = search::find_any(rest, *b"{}") {
        cx.charge((template.len() > SHORT_TEMPLATE).into())?;
        filled.text.push_padded(rest.before(at))?;
        let len = match rest[at..] {
            [b'{', b'}', ..] => filled.push_str(fields.next_in_order()?).map(|()| 2)?,
            [brace, again, ..] if brace == again => filled.text.push([brace]).map(|()| 2)?,
            [b'{', ..] => {
                let after = rest.from(at + 1);
                fields.write(&mut filled, after, Nesting::Outer)? + 1
            }
            _ => return Err(Error::new("single `}` in the format string").with_help("`}}` is a closing brace")),
        };
        rest = rest.from(at + len);
    }
    filled.text.push_padded(rest)?;
    filled.finish()
}

#[cold]
fn unmatched() -> Error {
    Error::new("unmatched `{` in the format string")
}

#[cold]
fn unsupported(field: &[u8], has_specifications: bool) -> Error {
    Error::new(format!("unsupported field `{{{}}}`", clipped(field))).with_help(match has_specifications {
        true => "only `!s` or `!r`, and then `:` and a specification, may follow the name",
        false => "in this dialect, only `!s` or `!r` may follow the name",
    })
}

/// Whether a field is inside the specification of another.
#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Outer,
    Inner,
}

struct Fields<'s, 'a> {
    cx: Context<'a>,
    args: &'s [Value<'a>],
    kwargs: Kwargs<'a>,
    /// How many fields have been `{}`.
    next: usize,
    /// Whether a field has been like `{0}`.
    numbered: bool,
}

impl<'a> Fields<'_, 'a> {
    #[inline(always)]
    fn positional(&self, index: usize) -> Result<Value<'a>> {
        if self.numbered && self.next != 0 {
            return Err(Error::new("cannot mix `{}` with numbered fields"));
        }
        self.args
            .get(index)
            .copied()
            .ok_or_else(|| Error::new(format!("no argument for field {index}: got {}", self.args.len())))
    }

    #[inline(always)]
    fn next_in_order(&mut self) -> Result<Value<'a>> {
        self.next += 1;
        self.positional(self.next - 1)
    }

    /// Writes the field whose `{` is just before `after`, and gives the length of the rest of it.
    fn write(&mut self, filled: &mut Filled<'a>, after: Padded<'_>, nesting: Nesting) -> Result<usize> {
        let field = after.before(search::find_any(after, *b"}").ok_or_else(unmatched)?);
        let (name, suffix) = field.split_at(search::find_any(field, *b"!:").unwrap_or(field.len()));
        if !suffix.is_empty() {
            self.cx.refuse_in_bazel("`!` or `:` in a field")?;
        }
        let value = if name.is_empty() {
            self.next_in_order()?
        } else if name.iter().all(u8::is_ascii_digit) {
            self.numbered = true;
            self.positional(
                name.iter().fold(0usize, |n, digit| n.saturating_mul(10).saturating_add(usize::from(digit - b'0'))),
            )?
        } else {
            self.cx.charge(self.kwargs.len() / FEW_KEYWORDS)?;
            self.kwargs.get(name).ok_or_else(|| self.unknown(name))?
        };
        match suffix.strip_suffix(b":").unwrap_or(suffix) {
            b"" | b"!s" => filled.push_str(value)?,
            b"!r" => filled.text.push_repr(value)?,
            _ => {
                let has_specifications = self.cx.dialect().format_specifications;
                let (value, start) = match suffix {
                    [b':', ..] if has_specifications => (value, name.len() + 1),
                    [b'!', b's', b':', ..] if has_specifications => (self.cx.str(value)?.into(), name.len() + 3),
                    [b'!', b'r', b':', ..] if has_specifications => (self.cx.repr(value)?.into(), name.len() + 3),
                    _ => return Err(unsupported(&field, has_specifications)),
                };
                return Ok(start + self.write_as_specified(filled, value, after.from(start), nesting)?);
            }
        }
        Ok(field.len() + 1)
    }

    /// Writes `value` by the specification that `text` starts with, and gives the length of that and its `}`.
    #[inline(never)]
    fn write_as_specified(
        &mut self,
        filled: &mut Filled<'a>,
        value: Value<'a>,
        text: Padded<'_>,
        nesting: Nesting,
    ) -> Result<usize> {
        let next_brace = |from| search::find_any(text.from(from), *b"{}").map(|len| from + len).ok_or_else(unmatched);
        let mut end = next_brace(0)?;
        let spec = if text[end] == b'}' {
            &text[..end]
        } else if nesting == Nesting::Outer {
            // The specification has fields of its own, as in `{:{width}}`.
            let (mut spec, mut done) = (Filled::new(self.cx), 0);
            while text[end] == b'{' {
                self.cx.charge(1)?;
                spec.text.push(&text[done..end])?;
                done = end + 1 + self.write(&mut spec, text.from(end + 1), Nesting::Inner)?;
                end = next_brace(done)?;
            }
            spec.text.push(&text[done..end])?;
            spec.finish()?.as_bytes()
        } else {
            return Err(Error::new("fields are nested too deeply"));
        };
        self.cx.charge(1 + spec.len() / 8)?;
        if spec.is_empty() {
            filled.push_str(value)?
        } else {
            filled.text.push_formatted(value, &Spec::of_field(spec)?)?
        }
        Ok(end + 1)
    }

    #[cold]
    fn unknown(&self, name: &[u8]) -> Error {
        let name = clipped(name);
        let error = Error::new(format!("no keyword argument for field `{{{name}}}`"));
        if name.contains(['.', '[', '{']) {
            return error.with_help("a field cannot have `.`, `[` or `{` in it; `{{` is an opening brace");
        }
        error.with_suggestion(&name, self.kwargs.iter().filter_map(|(name, _)| name.to_str()))
    }
}
