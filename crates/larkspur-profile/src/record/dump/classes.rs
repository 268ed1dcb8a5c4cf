//! The classes of a dump: one for each layout that occurs, and the standard Java classes that viewers require.

use std::convert::Infallible;
use std::io;

use bstr::ByteSlice;
use foldhash::HashMap;
use larkspur::hooks::{HeapGraph, Node, Root, Site};

use super::layout::{Field, Layout, Variant};
use crate::IndexSet;
use crate::format::hprof::{Id, NO_TRACE, Records, SubTag, THREAD, THREAD_TRACE, Tag, Type};

/// The position of a class in a dump.
#[derive(Clone, Copy)]
pub(super) struct ClassId(usize);

/// The classes that every dump has, in the order of [`FIXED`].
impl ClassId {
    const OBJECT: Self = ClassId(0);
    const VALUE: Self = ClassId(1);
    pub(super) const OBJECT_ARRAY: Self = ClassId(2);
    pub(super) const THREAD: Self = ClassId(3);
    pub(super) const PROPERTIES: Self = ClassId(4);
    const SYSTEM: Self = ClassId(5);
    const UTF16: Self = ClassId(6);
    const REFERENCE: Self = ClassId(7);

    /// Ids are nine words apart. That is more than a class takes in Java, and it is odd, so that Eclipse MAT
    /// concludes that objects are aligned to one word.
    pub(super) fn id(self) -> Id {
        (self.0 as Id + 1) * 72
    }
}

type Fields = &'static [(&'static str, Type)];

/// The fields that come after every value's own: its true size, and whether it is frozen.
pub(super) const VALUE_FIELDS: Fields = &[("$size", Type::Long), ("$frozen", Type::Boolean)];

/// The name, superclass and fields of the classes that every dump has. VisualVM fails without `System` or
/// an array's class, and computes no retained sizes without `Class` and the kinds of `Reference`.
const FIXED: &[(&str, Option<ClassId>, Fields)] = &[
    ("java/lang/Object", None, &[]),
    ("starlark/Value", Some(ClassId::OBJECT), VALUE_FIELDS),
    ("[Ljava/lang/Object;", Some(ClassId::OBJECT), &[]),
    (
        "java/lang/Thread",
        Some(ClassId::OBJECT),
        &[("name", Type::Object), ("daemon", Type::Boolean), ("priority", Type::Int), ("threadStatus", Type::Int)],
    ),
    ("java/util/Properties", Some(ClassId::OBJECT), &[("table", Type::Object)]),
    ("java/lang/System", Some(ClassId::OBJECT), &[]),
    ("java/lang/StringUTF16", Some(ClassId::OBJECT), &[]),
    ("java/lang/ref/Reference", Some(ClassId::OBJECT), &[("referent", Type::Object)]),
    ("java/lang/ref/WeakReference", Some(ClassId::REFERENCE), &[]),
    ("java/lang/ref/SoftReference", Some(ClassId::REFERENCE), &[]),
    ("java/lang/ref/FinalReference", Some(ClassId::REFERENCE), &[]),
    ("java/lang/ref/PhantomReference", Some(ClassId::REFERENCE), &[]),
    ("java/lang/Class", Some(ClassId::OBJECT), &[]),
    ("java/lang/ClassLoader", Some(ClassId::OBJECT), &[]),
    ("[B", Some(ClassId::OBJECT), &[]),
];

/// The id of the one instance of `Properties`, which VisualVM looks for. It is lower than any class's.
pub(super) const PROPERTIES_INSTANCE: Id = 16;

/// Names, frames and classes share no ids, though the format would allow it.
const FIRST_NAME: Id = 1 << 62;
const FIRST_FRAME: Id = 3 << 61;

struct Class {
    name: Id,
    parent: Option<ClassId>,
    statics: Vec<(Id, Type, u64)>,
    fields: Vec<(Id, Type)>,
}

#[derive(Default)]
pub(super) struct Classes {
    names: IndexSet<Box<str>>,
    classes: Vec<Class>,
    by_key: HashMap<Box<[u8]>, ClassId>,
    /// How many classes would have had each name, so that later ones can be numbered.
    namesakes: HashMap<String, usize>,
    /// For each Starlark type that has several classes, the superclass of them all.
    families: HashMap<String, ClassId>,
    /// For each frame: its class, the names of its function and file, and its line.
    frames: Vec<(ClassId, Id, Id, i32)>,
}

impl Classes {
    /// The classes of every object in `graph`.
    pub(super) fn of(graph: &HeapGraph<'_>) -> Self {
        let mut classes = Classes::default();
        classes.name("");
        for &(name, parent, fields) in FIXED {
            classes.add(name.to_owned(), parent, fields.iter().map(|&(name, of)| (name.as_bytes(), of)));
        }
        classes.add_static(ClassId::SYSTEM, "props", Type::Object, PROPERTIES_INSTANCE);
        // These say that UTF-16 is little-endian.
        classes.add_static(ClassId::UTF16, "HI_BYTE_SHIFT", Type::Int, 0);
        classes.add_static(ClassId::UTF16, "LO_BYTE_SHIFT", Type::Int, 8);

        let (mut layout, mut key, mut unboxed) = (Layout::default(), Vec::new(), Unboxed::default());
        classes.learn(layout.of_text(b""), &mut key);
        for root in graph.roots() {
            let class = classes.learn(layout.of_root(root), &mut key);
            unboxed.note(&layout);
            if let Root::Frame { site, .. } = root {
                classes.add_frame(class, site);
            }
        }
        let Ok(()) = graph.walk(|node, _| {
            classes.learn(layout.of_node(node), &mut key);
            unboxed.note(&layout);
            Ok::<(), Infallible>(())
        });
        for node in unboxed.0 {
            classes.learn(layout.of_node(node), &mut key);
        }
        classes
    }

    /// The class of an object. It fails only if a value has changed since the classes were gathered.
    pub(super) fn find(&self, layout: &Layout<'_, '_>, key: &mut Vec<u8>) -> io::Result<ClassId> {
        layout.class_key(key);
        self.by_key.get(&key[..]).copied().ok_or_else(|| io::Error::other("a value changed during the heap dump"))
    }

    fn learn(&mut self, layout: &Layout<'_, '_>, key: &mut Vec<u8>) -> ClassId {
        layout.class_key(key);
        if let Some(&class) = self.by_key.get(&key[..]) {
            return class;
        }
        let family = format!("starlark/{}", layout.type_name);
        let (name, parent) = match (layout.variant, layout.variant_name()) {
            (Variant::JavaString, _) => ("java/lang/String".to_owned(), ClassId::VALUE),
            (_, None) => (family, ClassId::VALUE),
            (_, Some(variant)) => (format!("{family}({variant})"), self.family(family)),
        };
        let class = self.add(name, Some(parent), layout.fields.iter().map(|(name, field)| (*name, field.java_type())));
        self.by_key.insert(key[..].into(), class);
        class
    }

    fn family(&mut self, name: String) -> ClassId {
        self.families.get(&name).copied().unwrap_or_else(|| {
            let class = self.add(format!("{name}(*)"), Some(ClassId::VALUE), []);
            *self.families.entry(name).or_insert(class)
        })
    }

    fn add<'n>(
        &mut self,
        name: String,
        parent: Option<ClassId>,
        fields: impl IntoIterator<Item = (&'n [u8], Type)>,
    ) -> ClassId {
        let earlier = self.namesakes.entry(name.clone()).or_default();
        *earlier += 1;
        let name = if *earlier == 1 { name } else { format!("{name}#{earlier}") };
        let fields = fields.into_iter().map(|(name, of)| (self.name(&name.to_str_lossy()), of)).collect();
        let class = Class { name: self.name(&name), parent, statics: Vec::new(), fields };
        self.classes.push(class);
        ClassId(self.classes.len() - 1)
    }

    fn add_static(&mut self, class: ClassId, name: &str, of: Type, bits: u64) {
        let name = self.name(name);
        self.classes[class.0].statics.push((name, of, bits));
    }

    fn add_frame(&mut self, class: ClassId, site: &Site) {
        const NATIVE_LINE: i32 = -3;
        let line = site.function.line_column(site.pc).map_or(NATIVE_LINE, |(line, _)| line as i32);
        let file = self.name(site.function.source().map_or("", |source| source.name()));
        let function = self.name(site.function.name());
        self.frames.push((class, function, file, line));
    }

    fn name(&mut self, name: &str) -> Id {
        FIRST_NAME + self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.into()).0) as Id
    }

    /// The first id after the classes'.
    pub(super) fn end(&self) -> Id {
        ClassId(self.classes.len()).id()
    }

    /// Writes all that comes before the objects: names, classes and the thread's stack.
    pub(super) fn write(&self, records: &mut Records<'_>) -> io::Result<()> {
        let serial = |class: ClassId| class.0 as u32 + 1;
        for (id, name) in (FIRST_NAME..).zip(&self.names) {
            records.record(Tag::Name, 8 + name.len())?.id(id).bytes(name.as_bytes());
        }
        for (id, class) in (0..).map(ClassId).zip(&self.classes) {
            records.record(Tag::LoadClass, 24)?.u4(serial(id)).id(id.id()).u4(NO_TRACE).id(class.name);
        }
        for (id, &(class, function, file, line)) in (FIRST_FRAME..).zip(&self.frames) {
            records
                .record(Tag::Frame, 40)?
                .id(id)
                .id(function)
                .id(FIRST_NAME)
                .id(file)
                .u4(serial(class))
                .u4(line as u32);
        }
        records.record(Tag::Trace, 12)?.u4(NO_TRACE).u4(0).u4(0);
        let depth = self.frames.len();
        records.record(Tag::Trace, 12 + 8 * depth)?.u4(THREAD_TRACE).u4(THREAD).u4(depth as u32);
        (FIRST_FRAME..).take(depth).for_each(|id| _ = records.id(id));
        (0..self.classes.len()).try_for_each(|index| self.write_class(ClassId(index), records))
    }

    fn write_class(&self, id: ClassId, records: &mut Records<'_>) -> io::Result<()> {
        let class @ Class { parent, statics, fields, .. } = &self.classes[id.0];
        let lineage = std::iter::successors(Some(class), |class| class.parent.map(|parent| &self.classes[parent.0]));
        let instance_size: usize = lineage.flat_map(|class| &class.fields).map(|(_, of)| of.size()).sum();
        let len = 70 + statics.iter().map(|(_, of, _)| 9 + of.size()).sum::<usize>() + 9 * fields.len();
        records.sub_record(SubTag::Class, len)?.id(id.id()).u4(NO_TRACE).id(parent.map_or(0, ClassId::id));
        // It has no loader, signers, protection domain or constants.
        records.bytes(&[0; 40]).u4(instance_size as u32).u2(0).u2(statics.len() as u16);
        statics.iter().for_each(|&(name, of, bits)| _ = records.id(name).bytes(&[of as u8]).value(of, bits));
        records.u2(fields.len() as u16);
        fields.iter().for_each(|&(name, of)| _ = records.id(name).bytes(&[of as u8]));
        records.sub_record(SubTag::ClassRoot, 8)?.id(id.id());
        Ok(())
    }
}

/// An example of each type, such as `int`, whose values are not on the heap. A walk of the graph never visits
/// those, and their classes are needed all the same.
#[derive(Default)]
struct Unboxed<'w>(Vec<Node<'w>>);

impl<'w> Unboxed<'w> {
    fn note(&mut self, layout: &Layout<'_, 'w>) {
        let mut note = |node: Node<'w>| {
            if node.address().is_none() && self.0.iter().all(|known| known.type_name() != node.type_name()) {
                self.0.push(node);
            }
        };
        for (_, field) in layout.fields.iter().chain(&layout.overflow) {
            match *field {
                Field::Reference(node) => node.into_iter().for_each(&mut note),
                Field::Elements(node) => node.elements().for_each(&mut note),
                Field::Values(node) => node.values().for_each(&mut note),
                _ => {}
            }
        }
    }
}
