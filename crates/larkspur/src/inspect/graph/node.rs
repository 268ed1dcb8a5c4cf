//! One value in a heap graph: what it is, and what it refers to.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use crate::base::FunctionInfo;
use crate::ops::int;
use crate::runtime::value::object::Object;
use crate::runtime::{GlobalNames, Kind, NativeFunction, Range, Typed, Word};

/// A value, or one of the objects behind values that scripts never see: `<globals>`, the variables of a
/// module; `<cell>`, a captured variable; `<shape>`, the field names of structs; and `<pairs>`, what a
/// loop is unpacking.
///
/// Its references are its [`fields`](Self::fields), [`elements`](Self::elements) and
/// [`values`](Self::values).
#[derive(Clone, Copy)]
pub struct Node<'w> {
    word: Word,
    names: Option<Names<'w>>,
}

/// What a module's variables are called, which only whatever refers to them knows.
#[derive(Clone, Copy)]
pub(super) struct Names<'w> {
    pub(super) file: &'w str,
    pub(super) globals: &'w GlobalNames,
}

/// What a [`Node`] holds besides references.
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
    /// # Safety
    /// The value is alive and in place for `'w`.
    pub(super) unsafe fn of(word: Word) -> Option<Self> {
        word.bound().map(|word| Node { word, names: None })
    }

    pub(super) fn named(self, names: Option<Names<'w>>) -> Self {
        Node { names, ..self }
    }

    fn kind(self) -> Option<Kind> {
        self.word.object().map(Object::kind)
    }

    /// Where the object is, which identifies it while the graph lasts. A value that is held in the word
    /// that refers to it, as most numbers are, has no address, and a walk does not visit it.
    pub fn address(self) -> Option<usize> {
        self.word.object().map(Object::address)
    }

    /// What `type` returns.
    pub fn type_name(self) -> &'w str {
        match self.kind() {
            Some(Kind::GlobalSlots) => "<globals>",
            Some(Kind::Cell) => "<cell>",
            Some(Kind::Shape) => "<shape>",
            Some(Kind::Pairs) => "<pairs>",
            _ => self.word.type_name(),
        }
    }

    /// Whether the value can no longer change.
    pub fn is_frozen(self) -> bool {
        self.word.is_frozen()
    }

    /// What it holds besides references.
    pub fn contents(self) -> Contents<'w> {
        match self.word.typed() {
            Typed::None => match self.kind() {
                None => Contents::None,
                Some(Kind::GlobalSlots) => Contents::Globals(self.names.map_or("", |names| names.file)),
                Some(Kind::Shape | Kind::Pairs) => Contents::Sequence,
                Some(_) => Contents::Other,
            },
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
            Typed::Elements => Contents::Other,
            Typed::Function => {
                let native = || self.word.as_builtin().map(|builtin| &builtin.native().activity.0);
                let routine = self.word.as_function().map(|function| &function.code().routine).or_else(native);
                routine.map_or(Contents::Other, |routine| Contents::Function(&routine.info))
            }
        }
    }

    /// The references that have a name: a struct's fields, a module's variables, a function's default
    /// values and captured variables. The VM's own names start with `$`. An unbound variable has no node.
    pub fn fields(self) -> impl Iterator<Item = (&'w [u8], Option<Node<'w>>)> {
        (0..self.field_count()).map(move |index| (self.field_name(index), child(self.word, index)))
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
        let (word, step) = (self.word, if self.word.as_table().is_some() { 2 } else { 1 });
        // A removed entry has an unbound key.
        let is_in_use = move |&index: &usize| step == 1 || child(word, index & !1).is_some();
        (start..slots(word).len()).step_by(step).filter(is_in_use).filter_map(move |index| child(word, index))
    }

    /// How many of the slots are fields. The rest are elements.
    fn field_count(self) -> usize {
        match self.kind() {
            Some(Kind::Struct | Kind::Function | Kind::BoundMethod | Kind::Elements | Kind::Cell) => {
                slots(self.word).len()
            }
            Some(Kind::GlobalSlots) => self.names.map_or(0, |names| names.globals.len()),
            _ => self.word.as_host().map_or(0, |host| host.fields().iter().len()),
        }
    }

    fn field_name(self, index: usize) -> &'w [u8] {
        let name = match (self.kind(), self.word.as_function(), index.checked_sub(1)) {
            (Some(Kind::GlobalSlots), ..) => self.names.map_or("", |names| names.globals.name(index)),
            (Some(Kind::Struct), _, None) => "$shape",
            (Some(Kind::Struct), _, Some(field)) => {
                let name = child(self.word, 0).and_then(|shape| child(shape.word, field)?.word.as_string());
                return name.map_or(&[], |name| name.as_bytes());
            }
            (_, Some(_), None) => "$globals",
            (_, Some(function), Some(operand)) => {
                let (code, defaults) = (function.code(), &function.code().parameters.defaults);
                match defaults.get(operand) {
                    Some(&parameter) => &code.locals[parameter as usize].name,
                    None => &code.captures[operand - defaults.len()].name,
                }
            }
            (Some(Kind::BoundMethod), _, None) => "$method",
            (Some(Kind::BoundMethod | Kind::Elements), ..) => "$receiver",
            (Some(Kind::Host), ..) => "$fields",
            _ => "$value",
        };
        name.as_bytes()
    }

    /// The bytes that nothing else shares.
    pub(super) fn own_size(self) -> usize {
        let Some(object) = self.word.object() else { return 0 };
        let outside = if object.kind().owns_buffer() {
            // Many empty ones share a static buffer, which has no heap to give the distance to.
            let is_static = |buffer: &Object<'_>| buffer.is_frozen() && buffer.header().locks.get() == 0;
            object.values()[0].get().object().filter(|buffer| !is_static(buffer)).map_or(0, Object::size)
        } else if let Some(host) = self.word.as_host() {
            size_of_val(host.data()).saturating_add(host.data().heap_size())
        } else {
            self.word.as_builtin().map_or(0, |_| size_of::<NativeFunction>())
        };
        object.size().saturating_add(outside)
    }

    /// The address and size of the buffer that a string is the start of.
    pub(super) fn shared_buffer(self) -> Option<(usize, usize)> {
        let buffer = self.word.object_of(Kind::Prefix)?.values()[0].get().object()?;
        Some((buffer.address(), buffer.size()))
    }

    pub(super) fn children(self) -> Children<'w> {
        Children { parent: self.word, next: 0, graph: PhantomData }
    }
}

/// Shows a number or a string, and only the type of anything else.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (int::to_big(self.word), self.contents()) {
            (Some(n), _) => n.fmt(f),
            (_, Contents::None | Contents::Bool(_) | Contents::Float(_) | Contents::String(_)) => {
                fmt::Debug::fmt(&self.word, f)
            }
            _ => f.write_str(self.type_name()),
        }
    }
}

/// The slots that hold an object's references, as they are now.
fn slots(word: Word) -> &'static [Cell<Word>] {
    match word.object() {
        Some(object) if object.kind().owns_buffer() => object.buffered_values(),
        Some(object) if object.kind() != Kind::Prefix => object.values(),
        _ => &[],
    }
}

/// What a slot of a node's object holds.
fn child<'w>(parent: Word, index: usize) -> Option<Node<'w>> {
    // SAFETY: whatever Rust code finds in a value stays in place for as long as that does.
    let node = unsafe { Node::of(slots(parent).get(index)?.get()) }?;
    let program = parent.as_function().filter(|_| index == 0).map(|function| function.code().program());
    Some(node.named(program.map(|program| Names { file: program.source.name(), globals: &program.globals })))
}

/// The references of a node that have not been followed yet.
pub(super) struct Children<'w> {
    parent: Word,
    next: usize,
    graph: PhantomData<Node<'w>>,
}

impl<'w> Children<'w> {
    /// Moves on by one slot, which may be unbound.
    pub(super) fn next(&mut self) -> Option<Node<'w>> {
        self.next += 1;
        child(self.parent, self.next - 1)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.next >= slots(self.parent).len()
    }
}
