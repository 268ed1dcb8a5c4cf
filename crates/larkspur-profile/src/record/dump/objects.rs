//! The objects of a dump, and their ids.
//!
//! Every object in a dump needs an id. A value on the VM's heap gets one that is computed from its address,
//! so no table of ids is needed. The dump also has *helper objects*, which Java needs and the VM lacks: arrays
//! for elements, boxes for numbers, and holders for roots. Each has one owner, and takes the next free id.
//!
//! Eclipse MAT treats ids as addresses, and guesses the size of a reference from the gaps between them. So
//! ids are spaced widely enough that no two objects would overlap, at the sizes that they have in Java.

use std::io;

use bstr::ByteSlice;
use larkspur::hooks::{Contents, HeapGraph, Node, Root};

use super::classes::{ClassId, Classes, PROPERTIES_INSTANCE, VALUE_FIELDS};
use super::layout::{Field, Layout};
use crate::format::hprof::{Id, NO_TRACE, Records, SubTag, THREAD, THREAD_TRACE, Type};

/// The ids of the VM's objects start here, above those of all helper objects.
const FIRST_ADDRESSED: Id = 1 << 48;
/// Addresses are multiplied by this, because no object is more than this many times as large in Java as in the VM.
const STRETCH: Id = 9;
const INSTANCE_HEADER: usize = 16;
const ARRAY_HEADER: usize = 24;
/// The size in Java of a box: the object that stands for a number, a bool or `None`, which the VM does not allocate.
const BOX_SIZE: usize = 40;

pub(super) struct Objects<'d, 'o> {
    classes: &'d Classes,
    records: &'d mut Records<'o>,
    ids: Ids,
    key: Vec<u8>,
    /// The values of the fields of the instances that are being written, innermost last.
    values: Vec<(Type, u64)>,
}

/// Hands out the ids of helper objects. A copy hands out the same ones again, so an array can name its
/// elements' boxes after they have been written.
#[derive(Clone, Copy)]
struct Ids {
    next: Id,
    /// The ids of `None`, `False` and `True`, or 0 before the first use.
    constants: [Id; 3],
}

impl Ids {
    fn take(&mut self, size: usize) -> Id {
        let id = self.next;
        self.next += size.next_multiple_of(8) as Id;
        id
    }

    /// The id of `node`, and whether that is a new box, which has to be written.
    #[inline]
    fn of(&mut self, node: Node<'_>) -> (Id, bool) {
        if let Some(address) = node.address() {
            // The top byte may be a tag of the allocator's.
            return (FIRST_ADDRESSED + (address as Id & Id::MAX >> 8) * STRETCH, false);
        }
        let constant = match node.contents() {
            Contents::None => 0,
            Contents::Bool(value) => 1 + usize::from(value),
            _ => return (self.take(BOX_SIZE), true),
        };
        let is_new = self.constants[constant] == 0;
        if is_new {
            self.constants[constant] = self.take(BOX_SIZE);
        }
        (self.constants[constant], is_new)
    }
}

impl<'d, 'o> Objects<'d, 'o> {
    pub(super) fn new(classes: &'d Classes, records: &'d mut Records<'o>) -> Self {
        let ids = Ids { next: classes.end(), constants: [0; 3] };
        Objects { classes, records, ids, key: Vec::new(), values: Vec::new() }
    }

    pub(super) fn write(mut self, graph: &HeapGraph<'_>) -> io::Result<()> {
        let table = self.array(0, [])?;
        self.values.push((Type::Object, table));
        self.instance(Some(PROPERTIES_INSTANCE), ClassId::PROPERTIES, 0)?;
        self.roots(graph)?;
        let mut layout = Layout::default();
        graph.walk(|node, size| {
            let (id, _) = self.ids.of(node);
            self.value(Some(id), layout.of_node(node), size, node.is_frozen()).map(drop)
        })
    }

    fn roots(&mut self, graph: &HeapGraph<'_>) -> io::Result<()> {
        let (mut layout, mut depth) = (Layout::default(), 0);
        for root in graph.roots() {
            let holder = self.value(None, layout.of_root(root), 0, false)?;
            if let Root::Frame { .. } = root {
                if depth == 0 {
                    self.thread()?;
                }
                self.records.sub_record(SubTag::FrameRoot, 16)?.id(holder).u4(THREAD).u4(depth);
                depth += 1;
            } else {
                self.records.sub_record(SubTag::OtherRoot, 8)?.id(holder);
            }
        }
        Ok(())
    }

    fn thread(&mut self) -> io::Result<()> {
        const NORMAL_PRIORITY: u64 = 5;
        const ALIVE_AND_RUNNABLE: u64 = 5;
        let name = self.text(b"starlark")?;
        self.values.extend([(Type::Object, name), (Type::Boolean, 0)]);
        self.values.extend([(Type::Int, NORMAL_PRIORITY), (Type::Int, ALIVE_AND_RUNNABLE)]);
        let thread = self.instance(None, ClassId::THREAD, 0)?;
        self.records.sub_record(SubTag::ThreadRoot, 16)?.id(thread).u4(THREAD).u4(THREAD_TRACE);
        Ok(())
    }

    /// Writes an object, after the helper objects that its fields refer to.
    fn value(&mut self, id: Option<Id>, layout: &Layout<'_, '_>, size: usize, frozen: bool) -> io::Result<Id> {
        let (class, first) = (self.classes.find(layout, &mut self.key)?, self.values.len());
        for &(_, field) in &layout.fields {
            let bits = self.field(layout, field)?;
            self.values.push((field.java_type(), bits));
        }
        self.values.extend(VALUE_FIELDS.iter().map(|&(_, of)| of).zip([size as u64, frozen.into()]));
        self.instance(id, class, first)
    }

    fn field(&mut self, layout: &Layout<'_, '_>, field: Field<'_, '_>) -> io::Result<u64> {
        match field {
            Field::Primitive(_, bits) => Ok(bits),
            Field::Reference(None) => Ok(0),
            Field::Reference(Some(node)) => match self.ids.of(node) {
                (id, true) => self.value(Some(id), Layout::default().of_node(node), 0, true),
                (id, false) => Ok(id),
            },
            Field::Bytes(bytes) => self.byte_array(bytes.len(), bytes.chunks(4096)),
            Field::Utf16(text) => {
                let units = || {
                    text.chars().flat_map(|character| {
                        let mut units = [0; 2];
                        let len = character.encode_utf16(&mut units).len();
                        units.into_iter().take(len)
                    })
                };
                self.byte_array(2 * units().count(), units().map(u16::to_le_bytes))
            }
            Field::Text(text) => self.text(text),
            Field::Digits(node) => self.text(node.to_string().as_bytes()),
            Field::Elements(node) => self.array_of_nodes(node.elements()),
            Field::Values(node) => self.array_of_nodes(node.values()),
            Field::Nodes(nodes) => self.array_of_nodes(nodes.iter().copied()),
            Field::OverflowNames | Field::OverflowValues => {
                let part = |&(name, value)| if let Field::OverflowNames = field { Field::Text(name) } else { value };
                let ids = layout.overflow.iter().map(|entry| self.field(layout, part(entry)));
                let ids = ids.collect::<io::Result<Vec<_>>>()?;
                self.array(ids.len(), ids)
            }
        }
    }

    /// Writes a helper object for a string, such as a name, and returns its id.
    fn text(&mut self, text: &[u8]) -> io::Result<Id> {
        self.value(None, Layout::default().of_text(text), 0, true)
    }

    /// Writes an instance whose fields are `self.values` from `first` on, and takes those off.
    fn instance(&mut self, id: Option<Id>, class: ClassId, first: usize) -> io::Result<Id> {
        let len: usize = self.values[first..].iter().map(|(of, _)| of.size()).sum();
        let id = id.unwrap_or_else(|| self.ids.take(INSTANCE_HEADER + len));
        self.records.sub_record(SubTag::Instance, 24 + len)?.id(id).u4(NO_TRACE).id(class.id()).u4(len as u32);
        self.values.drain(first..).for_each(|(of, bits)| _ = self.records.value(of, bits));
        Ok(id)
    }

    /// Writes the boxes that the elements need, then the array. Returns its id, which is null if it is empty.
    fn array_of_nodes<'w>(&mut self, nodes: impl Iterator<Item = Node<'w>> + Clone) -> io::Result<Id> {
        let (mut again, mut layout, mut len) = (self.ids, Layout::default(), 0);
        for node in nodes.clone() {
            if let (id, true) = self.ids.of(node) {
                self.value(Some(id), layout.of_node(node), 0, true)?;
            }
            len += 1;
        }
        if len == 0 { Ok(0) } else { self.array(len, nodes.map(|node| again.of(node).0)) }
    }

    fn array(&mut self, len: usize, elements: impl IntoIterator<Item = Id>) -> io::Result<Id> {
        let id = self.ids.take(ARRAY_HEADER + 8 * len);
        let records = self.records.sub_record(SubTag::ObjectArray, 24 + 8 * len)?;
        records.id(id).u4(NO_TRACE).u4(len as u32).id(ClassId::OBJECT_ARRAY.id());
        elements.into_iter().try_for_each(|element| records.id(element).spill())?;
        Ok(id)
    }

    fn byte_array(&mut self, len: usize, mut parts: impl Iterator<Item = impl AsRef<[u8]>>) -> io::Result<Id> {
        let id = self.ids.take(ARRAY_HEADER + len);
        let records = self.records.sub_record(SubTag::PrimitiveArray, 17 + len)?;
        records.id(id).u4(NO_TRACE).u4(len as u32).bytes(&[Type::Byte as u8]);
        parts.try_for_each(|part| records.bytes(part.as_ref()).spill())?;
        Ok(id)
    }
}
