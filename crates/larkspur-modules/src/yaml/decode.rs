//! Builds values from a parser's events, with a stack of the collections that are open.

use std::collections::HashMap;
use std::fmt::Display;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};
use larkspur::{Context, Dict, Error, List, Result, Typed, Value};

use super::MAX_DEPTH;
use super::scalar::Plain;
use crate::base64::Encoding;
use crate::text::{TextKind, quote};

/// How many values aliases may copy in any text, and how many more for each value that it spells out. Aliases of
/// aliases multiply, so a few lines could otherwise stand for billions of values.
const FREE_COPIES: usize = 100_000;
const COPIES_PER_VALUE: usize = 20;

/// What the parser and this module keep for each anchor, roughly.
const BYTES_PER_ANCHOR: usize = 128;

/// The parser's number for a node that has no anchor.
const NO_ANCHOR: usize = 0;

/// How many documents the caller takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    AtMostOne,
    Any,
}

pub(super) fn documents<'a>(cx: Context<'a>, text: &[u8], count: Count) -> Result<List<'a>> {
    cx.charge_bytes(text.len())?;
    let text = str::from_utf8(text).map_err(|error| not_utf8(text, error.valid_up_to()))?;
    let options = granit_parser::options! {
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
        // This is what libyaml does, and so most tools.
        block_scalar_eof_without_line_feed: true,
    };
    let documents = List::new(cx, &[])?;
    let mut builder = Builder { cx, documents, open: Vec::new(), anchors: HashMap::new(), copies_left: FREE_COPIES };
    for event in Parser::new_from_str_with_options(text.strip_prefix('\u{feff}').unwrap_or(text), options) {
        let (event, span) = event.map_err(|error| Error::new(error.info()).context(place(error.marker())))?;
        cx.charge(1)?;
        if count == Count::AtMostOne && !documents.is_empty() && matches!(event, Event::DocumentStart { .. }) {
            let error = Error::new("there is a second document").with_help("use `yaml.decode_all` to read them all");
            return Err(error.context(place(&span.start)));
        }
        builder.take(event, span.start)?;
    }
    Ok(documents)
}

fn place(marker: &Marker) -> impl Display {
    std::fmt::from_fn(|f| write!(f, "line {}, column {}", marker.line(), marker.col() + 1))
}

fn not_utf8(text: &[u8], valid: usize) -> Error {
    let before = String::from_utf8_lossy(&text[..valid]);
    let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|&it| it != '\n').count() + 1);
    let what = if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) { "UTF-16, not UTF-8" } else { "not UTF-8" };
    Error::new(format!("line {line}, column {column}: the text is {what}"))
}

struct Builder<'a> {
    cx: Context<'a>,
    documents: List<'a>,
    /// The collections whose ends are still to come, innermost last.
    open: Vec<Open<'a>>,
    /// The value of each anchor whose node is complete.
    anchors: HashMap<usize, Value<'a>>,
    copies_left: usize,
}

struct Open<'a> {
    collection: Collection<'a>,
    anchor: usize,
    start: Marker,
}

enum Collection<'a> {
    Sequence(List<'a>),
    Mapping(Mapping<'a>),
}

struct Mapping<'a> {
    dict: Dict<'a>,
    next: Next<'a>,
    /// The keys that have their value from a `<<`, which the mapping's own keys may therefore replace.
    merged: Option<Dict<'a>>,
}

/// What a mapping's next node is.
enum Next<'a> {
    Key,
    ValueOf(Value<'a>, Marker),
    Merge,
}

impl<'a> Builder<'a> {
    fn take(&mut self, event: Event<'_>, mut start: Marker) -> Result<()> {
        let cx = self.cx;
        self.copies_left += COPIES_PER_VALUE * usize::from(event.is_node() && !event.is_alias());
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if is_plain && value == "<<" && tag.is_none() && self.start_merge() {
                    return Ok(());
                }
                (scalar(cx, &value, is_plain, tag.as_deref()), anchor_id)
            }
            Event::SequenceStart { anchor_id, tag, .. } => {
                let list = Collection::Sequence(List::new(cx, &[])?);
                return self.begin(Open { collection: list, anchor: anchor_id, start }, tag.as_deref(), "seq");
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                let dict =
                    Collection::Mapping(Mapping { dict: Dict::with_capacity(cx, 0)?, next: Next::Key, merged: None });
                return self.begin(Open { collection: dict, anchor: anchor_id, start }, tag.as_deref(), "map");
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let open = self.open.pop().expect("the parser ends only what it has started");
                start = open.start;
                match open.collection {
                    Collection::Sequence(list) => (Ok(list.into()), open.anchor),
                    Collection::Mapping(mapping) => (Ok(mapping.dict.into()), open.anchor),
                }
            }
            Event::Alias { anchor_id, .. } => match self.anchors.get(&anchor_id) {
                Some(&value) => (self.copy(value, self.open.len()), NO_ANCHOR),
                None => (Err(Error::new("an alias is inside the value that it names")), NO_ANCHOR),
            },
            // The starts and ends of documents and of the text.
            _ => return Ok(()),
        };
        let value = value.map_err(|error| error.context(place(&start)))?;
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, value);
            cx.check_memory(self.anchors.len() * BYTES_PER_ANCHOR)?;
        }
        match self.open.last_mut().map(|open| &mut open.collection) {
            None => self.documents.push(cx, value),
            Some(Collection::Sequence(list)) => list.push(cx, value),
            Some(Collection::Mapping(mapping)) => mapping.add(cx, value, start),
        }
    }

    fn begin(&mut self, open: Open<'a>, tag: Option<&Tag>, own_tag: &str) -> Result<()> {
        let error = match tag {
            _ if self.open.len() == MAX_DEPTH => too_deep(),
            Some(tag) if !is_nonspecific(tag) && !tag.is_yaml_core_schema_tag(own_tag) => unsupported(tag),
            _ => {
                self.open.push(open);
                return Ok(());
            }
        };
        Err(error.context(place(&open.start)))
    }

    /// Takes a `<<` for the merge key, if a key is due.
    fn start_merge(&mut self) -> bool {
        match self.open.last_mut().map(|open| &mut open.collection) {
            Some(Collection::Mapping(Mapping { next: next @ Next::Key, .. })) => {
                *next = Next::Merge;
                true
            }
            _ => false,
        }
    }

    /// A copy of an anchor's value that shares nothing which a script could change.
    fn copy(&mut self, value: Value<'a>, depth: usize) -> Result<Value<'a>> {
        let cx = self.cx;
        cx.charge(1)?;
        self.copies_left = self.copies_left.checked_sub(1).ok_or_else(|| Error::new("aliases copy too many values"))?;
        match value.typed() {
            Typed::List(_) | Typed::Dict(_) if depth == MAX_DEPTH => Err(too_deep()),
            Typed::List(list) => cx.nested(|| {
                let copy = List::with_capacity(cx, list.len())?;
                list.items().iter().try_for_each(|&item| copy.push(cx, self.copy(item, depth + 1)?))?;
                Ok(copy.into())
            }),
            Typed::Dict(dict) => cx.nested(|| {
                let copy = Dict::with_capacity(cx, dict.len())?;
                dict.entries()
                    .try_for_each(|(key, item)| copy.insert(cx, key, self.copy(item, depth + 1)?).map(drop))?;
                Ok(copy.into())
            }),
            _ => Ok(value),
        }
    }
}

impl<'a> Mapping<'a> {
    /// Takes the next key or value, which starts at `start`.
    fn add(&mut self, cx: Context<'a>, node: Value<'a>, start: Marker) -> Result<()> {
        match std::mem::replace(&mut self.next, Next::Key) {
            Next::Key if matches!(node.typed(), Typed::List(_) | Typed::Dict(_)) => {
                Err(Error::new(format!("{}: a {} cannot be a key", place(&start), node.type_name())))
            }
            Next::Key => {
                self.next = Next::ValueOf(node, start);
                Ok(())
            }
            Next::ValueOf(key, key_start) => {
                let was_merged = || self.merged.map_or(Ok(None), |merged| merged.remove(cx, key));
                if self.dict.insert(cx, key, node)?.is_some() && was_merged()?.is_none() {
                    let key = cx.str(key)?;
                    return Err(Error::new(format!("{}: duplicate key {}", place(&key_start), quote(key.as_bytes()))));
                }
                Ok(())
            }
            Next::Merge => match node.typed() {
                Typed::List(list) => list.items().iter().try_for_each(|&other| self.merge(cx, other, start)),
                _ => self.merge(cx, node, start),
            },
        }
    }

    /// Adds the entries of `other` whose keys are new.
    fn merge(&mut self, cx: Context<'a>, other: Value<'a>, start: Marker) -> Result<()> {
        let Typed::Dict(other) = other.typed() else {
            return Err(Error::new(format!("{}: `<<` needs a mapping, or a sequence of them", place(&start))));
        };
        let merged = *self.merged.insert(self.merged.map_or_else(|| Dict::with_capacity(cx, other.len()), Ok)?);
        cx.charge(other.len())?;
        for (key, value) in other.entries() {
            if !self.dict.contains(cx, key)? {
                self.dict.insert(cx, key, value)?;
                merged.insert(cx, key, Value::NONE)?;
            }
        }
        Ok(())
    }
}

fn scalar<'a>(cx: Context<'a>, text: &str, is_plain: bool, tag: Option<&Tag>) -> Result<Value<'a>> {
    let Some(tag) = tag else { return if is_plain { Plain::of(text).alloc(cx, text) } else { cx.alloc(text) } };
    let name = if is_nonspecific(tag) { Some("str".into()) } else { tag.suffix_in_namespace("tag:yaml.org,2002:") };
    let plain = match (name.as_deref().unwrap_or_default(), Plain::of(text)) {
        ("str", _) => Plain::String,
        ("binary", _) => return Encoding::STANDARD.decode(cx, text.as_bytes())?.finish(TextKind::Bytes),
        ("null", plain @ Plain::Null)
        | ("bool", plain @ Plain::Bool(_))
        | ("int", plain @ Plain::Int { .. })
        | ("float", plain @ Plain::Float(_)) => plain,
        ("float", Plain::Int { radix: 10, .. }) => text.parse().map_or(Plain::String, Plain::Float),
        (name @ ("null" | "bool" | "int" | "float"), _) => {
            return Err(Error::new(format!("{} is not a valid !!{name}", quote(text))));
        }
        _ => return Err(unsupported(tag)),
    };
    plain.alloc(cx, text)
}

/// Whether the tag is a lone `!`, which makes a scalar a string and leaves a collection as it is.
fn is_nonspecific(tag: &Tag) -> bool {
    matches!(tag.parts(), ("", "!") | ("!", ""))
}

fn unsupported(tag: &Tag) -> Error {
    Error::new(format!("the tag {} is not supported here", quote(tag.original())))
}

fn too_deep() -> Error {
    Error::new(format!("values are nested more than {MAX_DEPTH} levels deep"))
}
