//! How a value or a root looks as a Java object: its class, and its own fields.

use bstr::ByteSlice;
use larkspur::hooks::{Contents, FunctionInfo, Node, Root};

use crate::format::hprof::Type;

/// With more fields than this, an object has arrays of names and values instead. The format allows 2^16.
const MAX_FIELDS: usize = 10_000;

/// The class and fields of one object. One layout is reused for every object, to save allocating.
#[derive(Default)]
pub(super) struct Layout<'r, 'w> {
    pub(super) type_name: &'w str,
    pub(super) variant: Variant<'r>,
    pub(super) fields: Vec<(&'w [u8], Field<'r, 'w>)>,
    /// All the named fields, in place of `fields`, if there are more than [`MAX_FIELDS`].
    pub(super) overflow: Vec<(&'w [u8], Field<'r, 'w>)>,
}

/// One Starlark type can need several Java classes, such as one for each set of a struct's fields. This says which.
#[derive(Clone, Copy, Default)]
pub(super) enum Variant<'r> {
    #[default]
    Only,
    /// A `java.lang.String`, whose text viewers show.
    JavaString,
    Fields,
    Function(&'r FunctionInfo),
    Named(&'r str),
}

/// The value of a field. The variants after `Reference` refer to a helper object, such as an array, that
/// is written for that field alone.
#[derive(Clone, Copy)]
pub(super) enum Field<'r, 'w> {
    Primitive(Type, u64),
    Reference(Option<Node<'w>>),
    Bytes(&'w [u8]),
    Utf16(&'w [u8]),
    Text(&'w [u8]),
    Digits(Node<'w>),
    Elements(Node<'w>),
    Values(Node<'w>),
    Nodes(&'r [Node<'w>]),
    OverflowNames,
    OverflowValues,
}

impl Field<'_, '_> {
    pub(super) fn java_type(&self) -> Type {
        if let Field::Primitive(of, _) = self { *of } else { Type::Object }
    }
}

impl<'r, 'w: 'r> Layout<'r, 'w> {
    pub(super) fn of_node(&mut self, node: Node<'w>) -> &Self {
        let long = |n: i64| Field::Primitive(Type::Long, n as u64);
        self.start(node.type_name(), node.fields());
        match node.contents() {
            Contents::Bool(value) => self.add("value", Field::Primitive(Type::Boolean, value.into())),
            Contents::Int(n) => self.add("value", long(n)),
            Contents::Float(x) => self.add("value", Field::Primitive(Type::Double, x.to_bits())),
            Contents::Bytes(bytes) => self.add("value", Field::Bytes(bytes)),
            Contents::String(text) => return self.of_text(text),
            Contents::BigInt => {
                self.variant = Variant::Named("big");
                self.add("digits", Field::Digits(node));
            }
            Contents::Range(range) => {
                let (start, stop, step) = range.bounds();
                [("start", start), ("stop", stop), ("step", step)]
                    .into_iter()
                    .for_each(|(name, n)| self.add(name, long(n)));
            }
            Contents::Sequence => self.add("elements", Field::Elements(node)),
            Contents::Dict => {
                self.add("keys", Field::Elements(node));
                self.add("values", Field::Values(node));
            }
            Contents::Struct => self.variant = Variant::Fields,
            Contents::Instance(name) => self.variant = Variant::Named(name),
            Contents::Function(function) => self.variant = Variant::Function(function),
            Contents::Globals(file) => {
                self.variant = Variant::Named(file);
                self.add("$unnamed", Field::Elements(node));
            }
            Contents::Host => {
                if self.fields.is_empty() {
                    self.add("$fields", Field::Reference(None));
                }
                self.add("$slots", Field::Elements(node));
            }
            _ => {}
        }
        self
    }

    /// A string as Java has it: in Latin-1 if it is ASCII, else in UTF-16.
    pub(super) fn of_text(&mut self, text: &'w [u8]) -> &Self {
        self.start("string", []);
        self.variant = Variant::JavaString;
        let is_ascii = text.is_ascii();
        self.add("value", if is_ascii { Field::Bytes(text) } else { Field::Utf16(text) });
        self.add("coder", Field::Primitive(Type::Byte, (!is_ascii).into()));
        self
    }

    /// The object that stands for a root. Readers miscount what a root retains if other objects refer to it.
    pub(super) fn of_root(&mut self, root: &'r Root<'w>) -> &Self {
        match root {
            Root::Frame { site, variables, temporaries } => {
                self.start("<frame>", variables.iter().map(|&(name, node)| (name.as_bytes(), node)));
                self.variant = Variant::Function(&site.function);
                self.add("$temporaries", Field::Nodes(temporaries));
            }
            Root::Held(name, node) => {
                self.start("<root>", [(&b"value"[..], Some(*node))]);
                self.add("name", Field::Text(name.as_bytes()));
            }
        }
        self
    }

    fn start(&mut self, type_name: &'w str, fields: impl IntoIterator<Item = (&'w [u8], Option<Node<'w>>)>) {
        (self.type_name, self.variant) = (type_name, Variant::Only);
        self.fields.clear();
        self.overflow.clear();
        self.fields.extend(fields.into_iter().map(|(name, node)| (name, Field::Reference(node))));
        if self.fields.len() > MAX_FIELDS {
            std::mem::swap(&mut self.fields, &mut self.overflow);
            self.add("$names", Field::OverflowNames);
            self.add("$values", Field::OverflowValues);
        }
    }

    fn add(&mut self, name: &'static str, field: Field<'r, 'w>) {
        self.fields.push((name.as_bytes(), field));
    }

    /// Fills `key` with bytes that identify the class: two objects have equal keys exactly if they share one.
    pub(super) fn class_key(&self, key: &mut Vec<u8>) {
        key.clear();
        let mut add = |kind: u8, part: &[u8]| {
            key.extend_from_slice(&(part.len() << 8 | usize::from(kind)).to_le_bytes());
            key.extend_from_slice(part);
        };
        add(0, self.type_name.as_bytes());
        match self.variant {
            Variant::Function(function) => add(0, &function.id().to_le_bytes()),
            Variant::Named(name) => add(1, name.as_bytes()),
            _ => {}
        }
        self.fields.iter().for_each(|(name, field)| add(field.java_type() as u8, name));
    }

    /// What follows the type in the name of the class, in brackets, if it has several.
    pub(super) fn variant_name(&self) -> Option<String> {
        const MAX_NAMED_FIELDS: usize = 6;
        match self.variant {
            Variant::Only | Variant::JavaString => None,
            Variant::Named(name) => Some(name.to_owned()),
            Variant::Function(function) => Some(match function.source().zip(function.start()) {
                Some((source, (line, _))) => format!("{} at {}:{line}", function.name(), source.name()),
                None => function.name().to_owned(),
            }),
            Variant::Fields => {
                // The first is the shape.
                let mut names = if self.overflow.is_empty() { &self.fields } else { &self.overflow }.iter().skip(1);
                let mut shown: Vec<_> =
                    names.by_ref().take(MAX_NAMED_FIELDS).map(|(name, _)| name.to_str_lossy()).collect();
                shown.extend(names.next().map(|_| "...".into()));
                Some(shown.join(", "))
            }
        }
    }
}
