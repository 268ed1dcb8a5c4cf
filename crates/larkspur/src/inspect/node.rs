//! One value in a heap graph: what it is, and what it refers to.

use std::fmt;

use crate::base::FunctionInfo;
use crate::base::contain;
use crate::runtime::{Borrowed, GlobalNames, Kind, NativeFunction, Range, Typed, Value};

/// A value, or one of the objects behind values that scripts never see: `<globals>`, the variables of a
/// module; `<cell>`, a captured variable; `<shape>`, the field names of structs; and `<pairs>`, what a
/// loop is unpacking.
///
/// Its references are its [`fields`](Self::fields), [`elements`](Self::elements) and
/// [`values`](Self::values).
#[derive(Clone, Copy)]
pub struct Node<'w> {
    value: Borrowed<'w>,
    names: Option<Names<'w>>,
}

/// The names of a module's variables. Their object does not have those, so they come from the function or
/// module that led to it.
#[derive(Clone, Copy)]
pub(super) struct Names<'w> {
    pub(super) file: &'w str,
    pub(super) globals: &'w GlobalNames,
}

/// What a [`Node`] holds besides references.
#[derive(Debug)]
#[non_exhaustive]
pub enum Contents<'w> {
    /// `None`
    None,
    /// `True` or `False`
    Bool(bool),
    /// An integer that fits 63 bits.
    Int(i64),
    /// Any other integer. Displaying the node gives its digits.
    BigInt,
    /// A float.
    Float(f64),
    /// A string, which need not be UTF-8.
    String(&'w [u8]),
    /// A `bytes`.
    Bytes(&'w [u8]),
    /// A range.
    Range(Range),
    /// A list, tuple or set, or anything else that has only elements.
    Sequence,
    /// A dict, whose elements are its keys.
    Dict,
    /// A struct.
    Struct,
    /// A record or an enum's member, with the name of its type.
    Instance(&'w str),
    /// A function, in Starlark or native.
    Function(&'w FunctionInfo),
    /// The variables of the named module. Those whose names are unknown are its elements.
    Globals(&'w str),
    /// A host value, whose elements are its slots.
    Host,
    /// Anything else. It has only fields.
    Other,
}

impl<'w> Node<'w> {
    /// The node of a value, unless that is the marker of an unbound variable.
    pub(super) fn of(value: Borrowed<'w>) -> Option<Self> {
        value.read(|value, _| !value.is_unbound()).then_some(Node { value, names: None })
    }

    pub(super) fn named(self, names: Option<Names<'w>>) -> Self {
        Node { names, ..self }
    }

    fn kind(self) -> Option<Kind> {
        self.value.read(|value, _| value.object().map(|object| object.kind()))
    }

    /// Where the object is, which identifies it while the graph lasts. A value that is held in the word
    /// that refers to it, as most numbers are, has no address, and a walk does not visit it.
    pub fn address(self) -> Option<usize> {
        self.value.read(|value, _| value.object().map(|object| object.address()))
    }

    /// What `type` returns.
    pub fn type_name(self) -> &'w str {
        match self.kind() {
            Some(Kind::GlobalSlots) => "<globals>",
            Some(Kind::Cell) => "<cell>",
            Some(Kind::Shape) => "<shape>",
            Some(Kind::Pairs) => "<pairs>",
            _ => self.value.read(|value, _| -> &'w str { value.type_name() }),
        }
    }

    /// Whether the value can no longer change.
    pub fn is_frozen(self) -> bool {
        self.value.read(|value, _| value.is_frozen())
    }

    /// What it holds besides references.
    pub fn contents(self) -> Contents<'w> {
        match self.kind() {
            Some(Kind::GlobalSlots) => Contents::Globals(self.names.map_or("", |names| names.file)),
            Some(Kind::Shape | Kind::Pairs) => Contents::Sequence,
            Some(Kind::Cell) => Contents::Other,
            _ => self.value.read(|value, _| -> Contents<'w> { contents_of(value) }),
        }
    }

    /// The references that have a name: a struct's fields, a module's variables, a function's default
    /// values and captured variables. The VM's own names start with `$`. An unbound variable has no node.
    pub fn fields(self) -> impl Iterator<Item = (&'w [u8], Option<Node<'w>>)> {
        (usize::from(self.is_unordered_shape())..self.field_count())
            .map(move |index| (self.field_name(index), self.child(index)))
    }

    /// The references that have only a position.
    pub fn elements(self) -> impl Iterator<Item = Node<'w>> + Clone {
        self.references_from(self.field_count())
    }

    /// A dict's values, in the order of its keys.
    pub fn values(self) -> impl Iterator<Item = Node<'w>> + Clone {
        self.references_from(if self.kind() == Some(Kind::Dict) { 1 } else { usize::MAX })
    }

    fn references_from(self, start: usize) -> impl Iterator<Item = Node<'w>> + Clone {
        let step = if matches!(self.kind(), Some(Kind::Dict | Kind::Set)) { 2 } else { 1 };
        // A removed entry has an unbound key.
        let is_in_use = move |&index: &usize| step == 1 || self.child(index & !1).is_some();
        (start..self.reference_count()).step_by(step).filter(is_in_use).filter_map(move |index| self.child(index))
    }

    fn reference_count(self) -> usize {
        self.value.read(|value, _| value.object().map_or(0, |object| object.reference_count()))
    }

    /// What the reference at `index` is now.
    fn child(self, index: usize) -> Option<Node<'w>> {
        self.value.read(|value, _| -> Option<Node<'w>> {
            let file = value.as_function().filter(|_| index == 0).map(|function| &*function.code().file);
            let names = file.map(|file| Names { file: file.source.name(), globals: &file.globals });
            let reference = value.object()?.reference(index).filter(|_| index > 0 || !self.is_unordered_shape())?;
            Some(Node::of(Borrowed::of(reference))?.named(names))
        })
    }

    /// Whether this is a plain struct's shape. Its first reference only says that it has no order, and is not shown.
    fn is_unordered_shape(self) -> bool {
        self.value.read(|value, _| value.as_shape().is_some_and(|shape| !shape.is_ordered()))
    }

    /// How many of the references are fields. The rest are elements.
    fn field_count(self) -> usize {
        match self.kind() {
            Some(Kind::Struct | Kind::Function | Kind::BoundMethod | Kind::Elements | Kind::Cell) => {
                self.reference_count()
            }
            Some(Kind::Record | Kind::EnumMember) => self.reference_count(),
            Some(Kind::Shape) => 1,
            Some(Kind::GlobalSlots) => self.names.map_or(0, |names| names.globals.len()),
            _ => self.value.read(|value, _| value.as_host().map_or(0, |host| host.fields().iter().len())),
        }
    }

    fn field_name(self, index: usize) -> &'w [u8] {
        let name = match (self.kind(), index.checked_sub(1)) {
            (Some(Kind::GlobalSlots), _) => self.names.map_or("", |names| names.globals.name(index)),
            (Some(Kind::Struct | Kind::Record | Kind::EnumMember), None) => "$shape",
            (Some(Kind::Shape), _) => "$order",
            (Some(Kind::Function), None) => "$globals",
            (Some(Kind::Struct | Kind::Record | Kind::EnumMember | Kind::Function), Some(item)) => {
                return self.value.read(|value, _| -> &'w [u8] { item_name(value, item).unwrap_or_default() });
            }
            (Some(Kind::BoundMethod), None) => "$method",
            (Some(Kind::BoundMethod | Kind::Elements), _) => "$receiver",
            (Some(Kind::Host), _) => "$fields",
            _ => "$value",
        };
        name.as_bytes()
    }

    /// The bytes that nothing else shares.
    pub(super) fn own_size(self) -> usize {
        self.value.read(|value, _| {
            let Some(object) = value.object() else { return 0 };
            let outside = if let Some(host) = value.as_host() {
                size_of_val(host.data()).saturating_add(contain(|| host.data().heap_size()).unwrap_or(0))
            } else if value.as_builtin().is_some() {
                size_of::<NativeFunction>()
            } else if let Some(it) = value.as_type_value() {
                it.memory()
            } else {
                object.buffer_extent().filter(|_| object.kind().owns_buffer()).map_or(0, |(_, size)| size)
            };
            object.size().saturating_add(outside)
        })
    }

    /// The address and size of the buffer that a string is the start of.
    pub(super) fn shared_buffer(self) -> Option<(usize, usize)> {
        self.value.read(|value, _| value.object().filter(|object| object.kind() == Kind::Prefix)?.buffer_extent())
    }

    pub(super) fn children(self) -> Children<'w> {
        Children { parent: self.value, next: 0 }
    }
}

fn contents_of(value: Value<'_>) -> Contents<'_> {
    match value.typed() {
        Typed::None => Contents::None,
        Typed::Bool(value) => Contents::Bool(value),
        Typed::Int(n) => Contents::Int(n),
        Typed::BigInt => Contents::BigInt,
        Typed::Float(x) => Contents::Float(x),
        Typed::String(text) => Contents::String(text.as_bytes()),
        Typed::Bytes(bytes) => Contents::Bytes(bytes.as_slice()),
        Typed::Range(range) => Contents::Range(range),
        Typed::List(_) | Typed::Tuple(_) | Typed::Set(_) => Contents::Sequence,
        Typed::Dict(_) => Contents::Dict,
        Typed::Struct(_) => Contents::Struct,
        Typed::Host(_) => Contents::Host,
        Typed::Record(_) | Typed::EnumMember(_) => Contents::Instance(value.declared_type_name().unwrap_or_default()),
        Typed::Elements | Typed::Type(_) => Contents::Other,
        Typed::Function => {
            let native = || value.as_builtin().map(|builtin| &builtin.native().routine);
            let routine = value.as_function().map(|function| &function.code().routine).or_else(native);
            routine.map_or(Contents::Other, |routine| Contents::Function(&routine.info))
        }
    }
}

/// The name of a struct's field, or of a function's default value or captured variable.
fn item_name(value: Value<'_>, item: usize) -> Option<&[u8]> {
    if let Some(fields) = value.own_fields() {
        return Some(fields.shape().names().get(item)?.as_bytes());
    }
    let code = value.as_function()?.code();
    let variable = match code.parameters.default_slots.get(item) {
        Some(&parameter) => code.locals.get(parameter as usize),
        None => code.captures.get(item - code.parameters.default_slots.len()),
    };
    Some(variable?.name.as_bytes())
}

/// Shows a number or a string, and only the type of anything else.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.contents() {
            Contents::BigInt => self.value.read(|value, _| value.fmt(f)),
            Contents::None | Contents::Bool(_) | Contents::Int(_) | Contents::Float(_) | Contents::String(_) => {
                self.value.read(|value, _| fmt::Debug::fmt(&value, f))
            }
            _ => f.write_str(self.type_name()),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The references of a node that have not been followed yet.
pub(super) struct Children<'w> {
    parent: Borrowed<'w>,
    next: usize,
}

impl<'w> Children<'w> {
    fn parent(&self) -> Node<'w> {
        Node { value: self.parent, names: None }
    }

    /// Moves on by one reference, which may be unbound.
    pub(super) fn next(&mut self) -> Option<Node<'w>> {
        self.next += 1;
        self.parent().child(self.next - 1)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.next >= self.parent().reference_count()
    }
}
