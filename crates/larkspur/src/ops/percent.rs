//! `template % arguments`

use crate::base::{Error, Padded, Result, search};
use crate::number::int;
use crate::runtime::{Context, Dict, Str, Typed, Value};
use crate::text::{Draft, Filled, SHORT_TEMPLATE, Spec, Text, unicode};

/// `template % operand`
#[inline(always)]
pub(crate) fn apply<'a>(cx: Context<'a>, template: Str<'a>, operand: Value<'a>) -> Result<Value<'a>> {
    let arguments = operand.as_tuple().map_or(std::slice::from_ref(&operand), |tuple| tuple.items());
    interpolate(cx, template, arguments, operand.as_dict()).map(Value::from)
}

/// Fills in `template`. If the one argument is a dict, that is `mapping`, and it may go unused.
#[inline(never)]
pub(crate) fn interpolate<'a>(
    cx: Context<'a>,
    template: Str<'a>,
    arguments: &[Value<'a>],
    mapping: Option<Dict<'a>>,
) -> Result<Str<'a>> {
    let short = Draft::write(
        cx.nursery(),
        #[inline(always)]
        |draft| {
            let mut rest = Some(template.padded()).filter(|it| it.len() <= SHORT_TEMPLATE)?;
            let mut arguments = arguments.iter();
            while let Some(at) = search::find_any(rest, *b"%") {
                draft.push(rest.before(at))?;
                match rest.get(at + 1)? {
                    b's' => draft.push_str(*arguments.next()?),
                    b'd' => draft.push_int(*arguments.next()?),
                    b'x' => draft.push_hexadecimal(*arguments.next()?),
                    b'%' => draft.push(rest.before(at + 1).from(at)),
                    _ => None,
                }?;
                rest = rest.from(at + 2);
            }
            draft.push(rest).filter(|()| arguments.len() == 0)
        },
    );
    short.map_or_else(|| interpolate_any(cx, template, arguments, mapping), Ok)
}

#[inline(never)]
fn interpolate_any<'a>(
    cx: Context<'a>,
    template: Str<'a>,
    arguments: &[Value<'a>],
    mapping: Option<Dict<'a>>,
) -> Result<Str<'a>> {
    let (mut filled, mut rest, mut arguments) = (Filled::new(cx), template.padded(), arguments.iter());
    while let Some(at) = search::find_any(rest, *b"%") {
        filled.text.push_padded(rest.before(at))?;
        rest = rest.from(at + 1);
        let argument = match rest.first() {
            Some(b'%') => {
                filled.text.push("%")?;
                rest = rest.from(1);
                continue;
            }
            Some(b'(') => {
                cx.refuse_in_bazel("`%(key)`")?;
                arguments.next();
                by_key(cx, &mut rest, mapping)?
            }
            _ => *arguments.next().ok_or_else(too_few_arguments)?,
        };
        match rest.first() {
            Some(b's') => filled.push_str(argument)?,
            Some(b'd') if argument.as_small_int().is_some() => filled.text.push_int(argument, 10, false)?,
            Some(&byte) if Spec::starts_conversion(byte) && cx.dialect().format_specifications => {
                rest = rest.from(convert_as_specified(&mut filled.text, &rest, argument, &mut arguments)?);
            }
            Some(&conversion) => convert(&mut filled.text, conversion, argument, None)?,
            None => return Err(unfinished()),
        }
        rest = rest.from(1);
    }
    if arguments.len() != 0 && (mapping.is_none() || cx.is_bazel()) {
        return Err(Error::new("too many arguments for the format string"));
    }
    filled.text.push_padded(rest)?;
    filled.finish()
}

/// Reads `(key)` from `rest`, and looks it up.
fn by_key<'a>(cx: Context<'a>, rest: &mut Padded<'_>, mapping: Option<Dict<'a>>) -> Result<Value<'a>> {
    let close = search::find_byte(*rest, b')').ok_or_else(|| Error::new("the format string has `%(` without `)`"))?;
    cx.charge(1 + close / 64)?;
    let key = Str::new(cx, &rest[1..close])?.into();
    *rest = rest.from(close + 1);
    let mapping = mapping.ok_or_else(|| Error::new("a format string with `%(key)` needs a dict"))?;
    mapping.get(cx, key)?.ok_or_else(|| mapping.missing_key(cx, key))
}

#[cold]
fn too_few_arguments() -> Error {
    Error::new("not enough arguments for the format string")
}

#[cold]
fn unfinished() -> Error {
    Error::new("the format string ends in the middle of a conversion")
}

/// Writes a conversion that has flags, a width or a precision, which `template` starts with, and gives their length.
/// Each `*` uses up `argument`, and takes the next from `later`.
#[inline(never)]
fn convert_as_specified<'a>(
    text: &mut Text<'a>,
    template: &[u8],
    mut argument: Value<'a>,
    later: &mut std::slice::Iter<'_, Value<'a>>,
) -> Result<usize> {
    let mut rest = template;
    let spec = Spec::of_conversion(&mut rest, || {
        let number = std::mem::replace(&mut argument, *later.next().ok_or_else(too_few_arguments)?);
        let huge = number.is_int().then_some(i64::MAX);
        number.as_small_int().or(huge).ok_or_else(|| Error::wrong_type(number, "int").context("`*`"))
    })?;
    let (conversion, len) = (*rest.first().ok_or_else(unfinished)?, template.len() - rest.len());
    text.cx.charge(1 + len / 8)?;
    convert(text, conversion, argument, Some(&spec.for_conversion(conversion))).map(|()| len)
}

#[inline(never)]
fn convert<'a>(text: &mut Text<'a>, conversion: u8, argument: Value<'a>, spec: Option<&Spec>) -> Result<()> {
    let cx = text.cx;
    let wrong = |want| Error::wrong_type(argument, want).context(format_args!("%{}", char::from(conversion)));
    if matches!(conversion, b'c' | b'i') {
        cx.refuse_in_bazel(format_args!("`%{}`", char::from(conversion)))?;
    }
    match conversion {
        b's' if let Some(spec) = spec => text.push_formatted_text(cx.str(argument)?.as_bytes(), spec),
        b'r' if let Some(spec) = spec => text.push_formatted_text(cx.repr(argument)?.as_bytes(), spec),
        b'c' if let Some(spec) = spec => {
            let mut character = Text::new(cx);
            convert(&mut character, b'c', argument, None)?;
            text.push_formatted_text(character.as_bytes(), spec)
        }
        b'r' => text.push_repr(argument),
        b'd' | b'i' | b'o' | b'x' | b'X' => {
            let whole = match argument.as_float() {
                Some(x) => int::from_float(cx, x)?,
                None => Some(argument).filter(|it| it.is_int()).ok_or_else(|| wrong("int or float"))?,
            };
            let radix = match conversion {
                b'o' => 8,
                b'x' | b'X' => 16,
                _ => 10,
            };
            match spec {
                Some(spec) => text.push_formatted(whole, spec),
                None => text.push_int(whole, radix, conversion == b'X'),
            }
        }
        b'e' | b'f' | b'g' | b'E' | b'F' | b'G' => {
            let x = int::to_float(argument).ok_or_else(|| wrong("float or int"))??;
            match spec {
                Some(spec) => text.push_formatted(argument, spec),
                None => text.push_float(x, conversion),
            }
        }
        b'c' => match argument.typed() {
            Typed::Int(n @ 0..=0x10_ffff) => {
                text.push_char(char::from_u32(n as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
            }
            Typed::String(one) if !one.is_empty() && unicode::decode(one.as_bytes()).1 == one.len() => {
                text.push_valid(one.as_bytes())
            }
            _ => Err(wrong("a code point, as an int or a string")),
        },
        _ => {
            let error = Error::new(format!("unknown conversion %{}", conversion.escape_ascii()));
            let is_flag = spec.is_none() && Spec::starts_conversion(conversion);
            Err(if is_flag {
                error.with_help("this dialect has no flags, widths or precisions; `%%` is a percent sign")
            } else {
                error
            })
        }
    }
}
