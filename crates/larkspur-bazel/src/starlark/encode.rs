//! Checks Starlark values against the types of attributes, and copies them into records.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::fast::RandomState;
use larkspur::{BinaryOp, Context, Dict, Error, Items, List, Result, Str, Typed, Value};

use super::call_text::at_argument;
use super::decode::{View, attach};
use super::depset;
use super::environment::Environment;
use super::select;
use crate::cost::PackageTally;
use crate::model::label::{Plain, PlainLabel, Written, quoted};
use crate::model::record::{RecordReader, RecordWriter, Tag};
use crate::model::value::{Item, Shape};
use crate::model::visibility::VisibilityCheck;
use crate::model::{Attribute, AttributeType, AttributeValue, Label, LabelRef};

/// The size from which a record is checked against the limits as it grows.
const LARGE_RECORD: usize = 1 << 16;
/// The most bytes of one target's attributes.
const MAX_RECORD: usize = 1 << 30;

const LICENSES: [&str; 7] =
    ["by_exception_only", "none", "notice", "permissive", "reciprocal", "restricted", "unencumbered"];
const DISTRIBUTIONS: [&str; 4] = ["client", "embedded", "internal", "web"];

/// Writes the values that are written in one package.
pub(super) struct Encoder {
    environment: Arc<Environment>,
    /// A file of the package.
    base: Label,
    pub out: RecordWriter,
    /// Where `out` has the name of a label of this package with a slash in it. Such a file may be in a subpackage.
    pub nested_names: Vec<Range<usize>>,
    /// An error in the last value that leaves it usable.
    pub flaw: Option<Error>,
    pub costs: PackageTally,
    /// What the apparent names of repositories mean here.
    repositories: HashMap<Box<str>, Box<str>, RandomState>,
    /// Where `out` has each label of the list or dict that is being written.
    labels: Vec<Range<usize>>,
}

impl Encoder {
    pub fn new(environment: Arc<Environment>, base: Label) -> Self {
        let ((out, repositories), costs) = (Default::default(), PackageTally::new());
        Self { environment, base, out, nested_names: Vec::new(), flaw: None, costs, repositories, labels: Vec::new() }
    }

    /// A copy of a value that belongs to no heap. It overwrites `out`.
    pub fn detach<'a>(&mut self, cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<AttributeValue> {
        self.replace(cx, kind, value).and_then(|()| self.take_value(cx))
    }

    /// Fails, pointing at the argument, if a value is not of an attribute's type. It overwrites `out`.
    pub fn check_type<'a>(&mut self, cx: Context<'a>, attribute: &Attribute, value: Value<'a>) -> Result<()> {
        let (checked, name) = (self.replace(cx, attribute.kind, value), &attribute.name);
        checked.map_err(|error| at_argument(cx, error.context(format_args!("attribute {name}")), name.as_bytes()))
    }

    /// Makes `out` hold one value, which is checked only for its type.
    fn replace<'a>(&mut self, cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<()> {
        self.out.bytes.clear();
        let written = if select::is_select(value) { self.select(cx, kind, value) } else { self.plain(cx, kind, value) };
        self.costs.charge();
        self.flaw = None;
        self.nested_names.clear();
        written
    }

    /// The one value that `out` has.
    pub fn take_value(&self, cx: Context<'_>) -> Result<AttributeValue> {
        cx.check_memory(self.out.bytes.len() + self.reader(0).skip() * size_of::<AttributeValue>())?;
        Ok(self.reader(0).value())
    }

    /// Reads what has been written from `start` on.
    pub fn reader(&self, start: usize) -> RecordReader<'_> {
        RecordReader { rest: &self.out.bytes[start..], base: self.base.as_ref() }
    }

    /// Appends the value of an attribute. After an error, part of it may have been appended.
    #[inline(always)]
    pub fn attribute<'a>(&mut self, cx: Context<'a>, attribute: &Attribute, value: Value<'a>) -> Result<()> {
        let start = self.out.bytes.len();
        if !select::is_select(value) {
            self.plain_in_line(cx, attribute.kind, value)?;
        } else if attribute.configurable {
            self.select(cx, attribute.kind, value)?;
        } else {
            return Err(Error::new("it is not configurable, so it cannot be a select"));
        }
        self.costs.charge();
        let is_special = attribute.may_repeat
            || !attribute.allowed_values.is_empty()
            || attribute.kind == AttributeType::NodepLabelList;
        if is_special { self.check_special(attribute, value, start) } else { Ok(()) }
    }

    /// Applies the rules that only a few attributes have to a value, which has been written from `start` on.
    fn check_special(&mut self, attribute: &Attribute, value: Value<'_>, start: usize) -> Result<()> {
        let is_it = |allowed: &AttributeValue| match (allowed, value.as_string()) {
            (AttributeValue::String(allowed), Some(text)) => allowed == text.as_bytes(),
            _ => false,
        };
        if attribute.may_repeat {
            self.flaw = None;
        } else if !attribute.allowed_values.is_empty() {
            if self.flaw.is_none() && !attribute.allowed_values.iter().any(is_it) {
                self.flaw = check_allowed(attribute, &self.reader(start).value()).err();
            }
        } else if &*attribute.name == "visibility" {
            let mut check = VisibilityCheck::default();
            self.reader(start).visit_labels(&mut |label, _| check.add(label));
            check.finish(self.environment.version()).map_err(Error::new)?;
        }
        Ok(())
    }

    fn select<'a>(&mut self, cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<()> {
        let count = select::parts(value).count();
        let can_join = match kind.shape() {
            Shape::One(item) => matches!(item, Item::String | Item::Int),
            Shape::List(_) | Shape::Dict(..) | Shape::ListDict(_) => true,
        };
        if count > 1 && !can_join {
            return Err(Error::new(format!("values of type {} cannot be joined to a select", kind.name())));
        }
        self.out.counted(Tag::Select, count);
        for part in select::parts(value) {
            let Some(conditions) = select::conditions(part) else {
                self.plain(cx, kind, part)?;
                continue;
            };
            cx.charge(conditions.len())?;
            self.out.counted(Tag::Conditions, conditions.len());
            for (key, branch) in conditions.entries() {
                match key.type_name() {
                    // It is from `select::any_of`, and names no condition.
                    "int" => _ = self.out.label(LabelRef::DEFAULT_CONDITION, self.base.as_ref()),
                    _ => self.item(cx, Item::Label, key).map_err(|error| error.context("a key of the select"))?,
                }
                match branch.is_none() {
                    true => _ = self.out.tag(Tag::None),
                    false => self.plain(cx, kind, branch).map_err(|error| error.context("a branch of the select"))?,
                }
            }
        }
        Ok(())
    }

    /// A `select` that has only default branches as the plain value that it comes to, and any other value as it is.
    #[inline(always)]
    pub fn simplified<'a>(&self, cx: Context<'a>, attribute: &Attribute, value: Value<'a>) -> Result<Value<'a>> {
        if !(select::is_select(value) && attribute.configurable && self.environment.settings().simplify_selects) {
            return Ok(value);
        }
        match unconditional(cx, attribute.kind, value)? {
            Some(plain) if plain.is_none() => attach(cx, &attribute.kind.zero(), View::Given),
            plain => Ok(plain.unwrap_or(value)),
        }
    }

    #[inline(never)]
    fn plain<'a>(&mut self, cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<()> {
        self.plain_in_line(cx, kind, value)
    }

    /// Appends a value that is not a `select`. Most are short or empty, so calls would be most of the cost.
    #[inline(always)]
    fn plain_in_line<'a>(&mut self, cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<()> {
        match kind.shape() {
            Shape::One(item) => self.item(cx, item, value),
            Shape::List(_) if kind == AttributeType::StringSet && value.type_name() != "set" => {
                Err(mismatch(value, "set"))
            }
            Shape::List(_) if value.as_list().is_some_and(List::is_empty) => self.empty(Tag::List),
            Shape::List(Item::String) => self.list(cx, Item::String, value, false),
            Shape::List(item) => self.other_list(cx, item, value, kind == AttributeType::LabelList),
            Shape::Dict(..) | Shape::ListDict(_) if value.as_dict().is_some_and(Dict::is_empty) => {
                self.empty(Tag::Dict)
            }
            Shape::Dict(keys, values) => self.dict(cx, keys, value, |this, value| this.item(cx, values, value)),
            Shape::ListDict(item) => {
                self.dict(cx, Item::String, value, |this, list| this.other_list(cx, item, list, item == Item::Label))
            }
        }
    }

    #[inline(always)]
    fn empty(&mut self, tag: Tag) -> Result<()> {
        self.out.counted(tag, 0);
        Ok(())
    }

    #[inline(never)]
    fn other_list<'a>(&mut self, cx: Context<'a>, item: Item, value: Value<'a>, is_set: bool) -> Result<()> {
        self.list(cx, item, value, is_set)
    }

    #[inline(always)]
    fn list<'a>(&mut self, cx: Context<'a>, item: Item, value: Value<'a>, is_set: bool) -> Result<()> {
        let items = match value.as_items() {
            Some(items) => items,
            None => other_items(cx, value, item)?,
        };
        cx.charge(items.len())?;
        self.out.counted(Tag::List, items.len());
        let may_repeat = is_set && items.len() > 1;
        if may_repeat {
            self.labels.clear();
        }
        for (index, &value) in items.iter().enumerate() {
            let start = self.out.bytes.len();
            self.item(cx, item, value).map_err(|error| in_item(error, index))?;
            if may_repeat {
                self.labels.push(start..self.out.bytes.len());
            }
        }
        if may_repeat && let Some(label) = self.repeated_label() {
            self.flaw = Some(Error::new(format!("the label {label} is repeated")));
        }
        Ok(())
    }

    #[inline(never)]
    fn dict<'a>(
        &mut self,
        cx: Context<'a>,
        keys: Item,
        value: Value<'a>,
        write: impl Fn(&mut Self, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        let dict: Dict<'a> = value.unpack(cx)?;
        cx.charge(dict.len())?;
        self.out.counted(Tag::Dict, dict.len());
        self.labels.clear();
        for (key, value) in dict.entries() {
            let start = self.out.bytes.len();
            self.item(cx, keys, key).map_err(|error| error.context("a key"))?;
            self.labels.extend((keys == Item::Label).then_some(start..self.out.bytes.len()));
            write(self, value).map_err(|error| error.context("a value"))?;
        }
        match (keys == Item::Label).then(|| self.repeated_label()).flatten() {
            Some(label) => Err(Error::new(format!("two keys are the label {label}"))),
            None => Ok(()),
        }
    }

    /// A label that `labels` has twice.
    fn repeated_label(&self) -> Option<Label> {
        const FEW: usize = 12;
        let bytes = |range: &Range<usize>| &self.out.bytes[range.clone()];
        let repeated = if self.labels.len() <= FEW {
            let is_repeat = |&(at, it): &(usize, _)| self.labels[..at].iter().any(|other| bytes(other) == bytes(it));
            self.labels.iter().enumerate().find(is_repeat)?.1
        } else {
            let mut seen = HashSet::with_capacity_and_hasher(self.labels.len(), RandomState::default());
            self.labels.iter().find(|range| !seen.insert(bytes(range)))?
        };
        self.reader(repeated.start).value().labels().pop()
    }

    #[inline(always)]
    fn item<'a>(&mut self, cx: Context<'a>, item: Item, value: Value<'a>) -> Result<()> {
        match (item, value.as_string()) {
            (Item::String, Some(text)) => {
                self.costs.string();
                self.out.tagged_text(Tag::String, text.as_bytes());
            }
            (Item::Label | Item::Output, Some(text)) => {
                self.costs.label(text.as_bytes());
                if !self.plain_label(item, text.as_bytes()) {
                    self.written_label(cx, item, text)?;
                }
            }
            _ => self.other_item(item, value)?,
        }
        if self.out.bytes.len() > LARGE_RECORD { check_size(cx, self.out.bytes.len()) } else { Ok(()) }
    }

    /// Appends a label in one of the usual forms, if that is what `text` is.
    #[inline(always)]
    fn plain_label(&mut self, item: Item, text: &[u8]) -> bool {
        let Some(PlainLabel { package, name, name_form }) = PlainLabel::parse(text) else { return false };
        match package {
            // In another repository, `//conditions` and `//visibility` still mean the main one's.
            Some(_) if item == Item::Output || !self.base.repository().is_empty() => return false,
            Some(package) if package != self.base.package().as_bytes() => self.out.near_label(package, name),
            _ => {
                self.out.tagged_text(Tag::LabelHere, name);
                if name_form == Plain::Nested {
                    self.nested_names.push(self.out.last(name.len()));
                }
            }
        }
        true
    }

    #[inline(never)]
    fn written_label(&mut self, cx: Context<'_>, item: Item, text: Str<'_>) -> Result<()> {
        let text = text.to_str().map_or_else(|| text.as_bytes().to_str_lossy(), Cow::Borrowed);
        let written = Written::parse(&text).map_err(Error::new)?;
        written.check_for(self.environment.version()).map_err(Error::new)?;
        let mapped = match written.apparent_repository() {
            None => None,
            Some(apparent) => {
                if !self.repositories.contains_key(apparent) {
                    cx.charge(apparent.len())?;
                    // The table is only for speed, so it need not grow with a script's endless names.
                    if self.repositories.len() > 256 {
                        self.repositories.clear();
                    }
                    let canonical = self.environment.repositories.canonical(self.base.repository(), apparent);
                    self.repositories.insert(apparent.into(), canonical.into());
                }
                Some(&*self.repositories[apparent])
            }
        };
        let base = self.base.as_ref();
        write_label(&mut self.out, &mut self.nested_names, item, written.resolve(base, mapped), base)
    }

    fn other_item(&mut self, item: Item, value: Value<'_>) -> Result<()> {
        let out = &mut self.out;
        match (item, value.typed()) {
            (Item::Bool, Typed::Bool(false) | Typed::Int(0)) => _ = out.tag(Tag::False),
            (Item::Bool, Typed::Bool(true) | Typed::Int(1)) => _ = out.tag(Tag::True),
            (Item::Bool, _) if value.is_int() => return Err(Error::new("got another int than 0 or 1, want bool")),
            (Item::Int, Typed::Int(n)) if i32::try_from(n).is_ok() => out.int(n),
            (Item::Int, _) if value.is_int() => return Err(Error::new("the int does not fit in 32 bits")),
            (Item::Tristate, Typed::Bool(is_on)) => out.int(is_on.into()),
            (Item::Tristate, Typed::Int(n @ -1..=1)) => out.int(n),
            (Item::Label | Item::Output, Typed::Host(host)) if let Some(label) = host.downcast::<Label>() => {
                write_label(out, &mut self.nested_names, item, label.as_ref(), self.base.as_ref())?;
            }
            (Item::License | Item::Distribution, _) if let Some(text) = value.as_string() => {
                let (text, known) =
                    (text.to_string(), if item == Item::License { &LICENSES[..] } else { &DISTRIBUTIONS });
                let is_exception = item == Item::License && text.starts_with("exception=");
                if !is_exception && !known.iter().any(|known| known.eq_ignore_ascii_case(&text)) {
                    return Err(Error::new(format!("got {}, want one of {}", quoted(&text), known.join(", "))));
                }
                out.tagged_text(Tag::String, text.as_bytes());
            }
            _ => return Err(mismatch(value, description(item))),
        }
        Ok(())
    }
}

#[inline]
fn write_label(
    out: &mut RecordWriter,
    nested_names: &mut Vec<Range<usize>>,
    item: Item,
    label: LabelRef<'_>,
    base: LabelRef<'_>,
) -> Result<()> {
    if out.label(label, base) {
        nested_names.extend(label.name.contains('/').then(|| out.last(label.name.len())));
    } else if item == Item::Output {
        return Err(Error::new(format!("the output {label} is not in this package")));
    }
    Ok(())
}

#[cold]
fn in_item(error: Error, index: usize) -> Error {
    error.context(format_args!("item {index}"))
}

/// The value that a `select` has in every configuration, if each of its parts has only a default branch.
fn unconditional<'a>(cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<Option<Value<'a>>> {
    let mut branches = Vec::new();
    for part in select::parts(value) {
        match select::conditions(part).map(|conditions| (conditions.len(), conditions.entries().next())) {
            None => branches.push(part),
            Some((1, Some((key, branch)))) if is_default_condition(key) => branches.push(branch),
            Some(_) => return Ok(None),
        }
    }
    let join = |left: Value<'a>, right: Value<'a>| match (kind.shape(), left.typed()) {
        (Shape::One(Item::String | Item::Int) | Shape::List(_) | Shape::Dict(..) | Shape::ListDict(_), Typed::None) => {
            Ok(Some(left))
        }
        (Shape::Dict(..) | Shape::ListDict(_), Typed::Dict(_)) => cx.binary(BinaryOp::Or, left, right).map(Some),
        (Shape::List(_), Typed::List(_) | Typed::Tuple(_) | Typed::Range(_)) => {
            cx.binary(BinaryOp::Add, cx.to_list(left)?.into(), cx.to_list(right)?.into()).map(Some)
        }
        (Shape::One(Item::String), Typed::String(_)) | (Shape::One(Item::Int), Typed::Int(_)) => {
            cx.binary(BinaryOp::Add, left, right).map(Some)
        }
        _ => Ok(None),
    };
    branches[1..].iter().try_fold(Some(branches[0]), |sum, &next| sum.map_or(Ok(None), |sum| join(sum, next)))
}

fn is_default_condition(key: Value<'_>) -> bool {
    key.as_string().is_some_and(|text| text.as_bytes() == b"//conditions:default")
        || key.downcast::<Label>().is_some_and(|label| label.as_ref() == LabelRef::DEFAULT_CONDITION)
}

/// The items of something that Bazel takes for a list, and that is neither that nor a tuple.
#[cold]
fn other_items<'a>(cx: Context<'a>, value: Value<'a>, item: Item) -> Result<Items<'a>> {
    match value.as_host().map(|host| depset::flatten(cx, host)).transpose()?.flatten() {
        Some(elements) => cx.to_items(elements.into()),
        None if cx.is_iterable(value) => cx.to_items(value),
        None => Err(mismatch(value, &format!("a list of {}", description(item)))),
    }
}

fn description(item: Item) -> &'static str {
    match item {
        Item::Bool => "bool",
        Item::Int => "int",
        Item::Tristate => "bool, -1, 0 or 1",
        Item::String | Item::License | Item::Distribution => "string",
        Item::Label | Item::Output => "string or Label",
    }
}

#[cold]
fn mismatch(value: Value<'_>, want: &str) -> Error {
    let error = Error::wrong_type(value, want);
    if select::is_select(value) {
        error.with_help("a select can only be an attribute's whole value, or be joined to it")
    } else {
        error
    }
}

/// A value that shares its parts can be far larger once it is copied.
#[cold]
fn check_size(cx: Context<'_>, bytes: usize) -> Result<()> {
    if bytes > MAX_RECORD {
        return Err(Error::of_kind(larkspur::ErrorKind::MemoryLimit, "the attributes take more than 1 GiB"));
    }
    cx.check_memory(bytes)
}

/// Checks every value that an attribute can come to have against its list of allowed values.
pub(super) fn check_allowed(attribute: &Attribute, value: &AttributeValue) -> Result<()> {
    let refuse = |value: &AttributeValue| {
        let allowed: Vec<_> = attribute.allowed_values.iter().map(describe).collect();
        let error = Error::new(format!("got {}, want one of {}", describe(value), allowed.join(", ")));
        let candidates = allowed.iter().map(|text| text.trim_matches('"'));
        Err(error.with_suggestion(describe(value).trim_matches('"'), candidates))
    };
    match value {
        AttributeValue::Select(parts) if let [only] = &parts[..] => check_allowed(attribute, only),
        AttributeValue::Conditions(pairs) => pairs.iter().try_for_each(|(_, branch)| check_allowed(attribute, branch)),
        // Two `select`s with the same conditions take the same branch, so not every sum can occur.
        AttributeValue::Select(parts) if has_related_parts(parts) => Ok(()),
        AttributeValue::Select(parts) => {
            // Each sum so far must start an allowed value, which keeps their number small.
            let mut sums = vec![attribute.kind.zero()];
            for part in parts {
                let branches = match part {
                    AttributeValue::Conditions(pairs) => pairs.iter().map(|(_, branch)| branch).collect(),
                    plain => vec![plain],
                };
                let mut longer: Vec<AttributeValue> = Vec::new();
                for sum in sums.iter().flat_map(|sum| branches.iter().map(|branch| add(sum, branch))) {
                    if !attribute.allowed_values.iter().any(|allowed| may_become(&sum, allowed)) {
                        return refuse(&sum);
                    } else if !longer.contains(&sum) && longer.len() < 1024 {
                        longer.push(sum);
                    }
                }
                sums = longer;
            }
            sums.iter().try_for_each(|sum| check_allowed(attribute, sum))
        }
        AttributeValue::None => check_allowed(attribute, &attribute.kind.zero()),
        _ if attribute.allowed_values.contains(value) => Ok(()),
        _ => refuse(value),
    }
}

fn has_related_parts(parts: &[AttributeValue]) -> bool {
    let mut seen = HashSet::new();
    !parts.iter().all(|part| match part {
        AttributeValue::Conditions(pairs) if pairs.len() > 1 => {
            seen.insert(pairs.iter().flat_map(|(key, _)| key.labels()).collect::<BTreeSet<_>>())
        }
        _ => true,
    })
}

fn add(sum: &AttributeValue, more: &AttributeValue) -> AttributeValue {
    match (sum, more) {
        (AttributeValue::String(sum), AttributeValue::String(more)) => {
            AttributeValue::String([&sum[..], more].concat().into())
        }
        (AttributeValue::Int(sum), AttributeValue::Int(more)) => AttributeValue::Int(sum.wrapping_add(*more)),
        _ => sum.clone(),
    }
}

fn may_become(sum: &AttributeValue, allowed: &AttributeValue) -> bool {
    match (sum, allowed) {
        (AttributeValue::String(sum), AttributeValue::String(allowed)) => allowed.starts_with(sum),
        _ => true,
    }
}

fn describe(value: &AttributeValue) -> String {
    match value {
        AttributeValue::String(text) => quoted(&text.to_str_lossy()),
        AttributeValue::Int(n) => n.to_string(),
        other => format!("{other:?}"),
    }
}
