//! Structs. The names live in a shape, which all structs from one call site share.
//!
//! ```text
//! Struct   | header | shape | values, in the order of the names ... |
//! Shape    | header | id    | names, sorted ... |
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::object::{Allocate, Kind, Object};
use super::{Str, Value, hash_bytes, view};
use crate::base::{Error, Result, search};
use crate::runtime::heap::{FrozenBuilder, FrozenSet};
use crate::runtime::{Args, Context, FrozenHeap};
use crate::text::clipped;

view! {
    /// A struct: named fields that cannot be reassigned.
    pub struct Struct: Kind::Struct => as_struct
}

/// The field names of some structs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Shape<'a>(Object<'a>);

impl<'a> Shape<'a> {
    /// The id of a shape that is used once, and is not worth a place in an inline cache.
    pub(crate) const UNCACHED: u64 = 0;

    /// An id that no other shape has had.
    pub(crate) fn fresh_id() -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        NEXT.fetch_add(1, Ordering::Relaxed)
    }

    /// A shape of `names`, which are sorted.
    pub(crate) fn new_in(
        heap: impl Allocate<'a>,
        id: u64,
        names: impl ExactSizeIterator<Item = Str<'a>>,
    ) -> Result<Self> {
        let names: SmallVec<[Value<'a>; 16]> = names.map(Value::from).collect();
        // SAFETY: the id and the names are all that follows the header.
        unsafe {
            let object = heap.allocate(Kind::Shape, names.len())?;
            object.init(8, id);
            object.init_values(16, &names);
            Ok(Shape(object))
        }
    }

    #[inline(always)]
    pub(crate) fn id(self) -> u64 {
        // SAFETY: the id follows the header.
        unsafe { *self.0.get(8) }
    }

    #[inline]
    pub(crate) fn names(self) -> &'a [Value<'a>] {
        // SAFETY: the names follow the id, and stay as they are, like a tuple's elements.
        unsafe { self.0.slice(16, self.0.len()) }
    }

    #[inline]
    fn name(self, index: usize) -> Str<'a> {
        // SAFETY: a shape's values are all strings.
        unsafe { Str::assume(self.names()[index]) }
    }

    /// The position of the name with this text and hash.
    #[inline(always)]
    #[expect(clippy::manual_find, reason = "the iterator's is not inlined")]
    pub(crate) fn find(self, text: &[u8], hash: u32) -> Option<usize> {
        if self.0.len() > 16 {
            return self.search(text);
        }
        for index in 0..self.0.len() {
            if self.name(index).hash() == hash && search::is_equal(self.name(index).as_bytes(), text) {
                return Some(index);
            }
        }
        None
    }

    #[inline(never)]
    fn search(self, text: &[u8]) -> Option<usize> {
        let text_of = |name: Value<'a>| name.as_string().map_or(&[][..], Str::as_bytes);
        self.0.values().binary_search_by(|name| text_of(name.get()).cmp(text)).ok()
    }
}

impl<'a> Struct<'a> {
    /// A struct of `fields`, whose names must all differ.
    pub fn new(cx: Context<'a>, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        Self::with_shape_id(cx, Shape::UNCACHED, fields)
    }

    /// The same, for one whose fields will be read often.
    pub(crate) fn new_shared(cx: Context<'a>, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        Self::with_shape_id(cx, Shape::fresh_id(), fields)
    }

    fn with_shape_id(cx: Context<'a>, id: u64, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        let mut fields: SmallVec<[_; 16]> = fields.into_iter().collect();
        cx.sort_by_name(&mut fields)?;
        if let Some(pair) = fields.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::new(format!("duplicate field {}", clipped(pair[0].0))));
        }
        let shape = Shape::new_in(cx, id, fields.iter().map(|field| field.0))?;
        Self::with_shape(cx, shape, |index| fields[index].1)
    }

    /// A struct of `shape`, where `value` gives each field from its position.
    #[inline(always)]
    pub(crate) fn with_shape(cx: Context<'a>, shape: Shape<'a>, value: impl Fn(usize) -> Value<'a>) -> Result<Self> {
        let len = shape.0.len();
        // SAFETY: the shape and the values are all that follows the header.
        unsafe {
            let object = cx.allocate(Kind::Struct, len)?;
            object.init(8, shape.0.value());
            (0..len).for_each(|index| object.init(16 + index * 8, value(index)));
            Ok(Struct(object))
        }
    }

    #[inline(always)]
    pub(crate) fn shape(self) -> Shape<'a> {
        // SAFETY: a shape follows the header.
        Shape(unsafe { Object::assume(*self.0.get::<Value<'a>>(8)) })
    }

    /// The values, in the order of their names.
    #[inline(always)]
    pub fn values(self) -> &'a [Value<'a>] {
        // SAFETY: the values follow the shape, and stay as they are, like a tuple's.
        unsafe { self.0.slice(16, self.0.len()) }
    }

    /// The field called `name`.
    pub fn get(self, name: impl AsRef<[u8]>) -> Option<Value<'a>> {
        let name = name.as_ref();
        self.shape().find(name, hash_bytes(name)).map(|index| self.values()[index])
    }

    /// The fields, sorted by name.
    pub fn fields(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> {
        self.values().iter().enumerate().map(move |(index, &value)| (self.shape().name(index), value))
    }
}

/// The shape of the structs that one call site makes.
pub(crate) struct StructLayout {
    _heap: Arc<FrozenHeap>,
    shape: usize,
    /// For each field, the position of its argument.
    arguments: Box<[u32]>,
}

impl StructLayout {
    /// `names` are a call site's, and so frozen.
    #[cold]
    fn new<'a>(names: impl Iterator<Item = Str<'a>>) -> Result<Self> {
        let mut names: Vec<(u32, Str<'a>)> = (0..).zip(names).collect();
        names.sort_unstable_by_key(|(_, name)| name.as_bytes());
        let (builder, mut dependencies) = (FrozenBuilder::new(Kind::Shape.size(names.len()))?, FrozenSet::default());
        names.iter().for_each(|(_, name)| dependencies.insert_heap_of(name.0));
        // SAFETY: the new heap depends on those that the names are in.
        let kept = names.iter().map(|&(_, name)| unsafe { Str::assume(Value::from(name).rebrand()) });
        let shape = Shape::new_in(&builder, Shape::fresh_id(), kept)?.0.address();
        let arguments = names.iter().map(|&(position, _)| position).collect();
        Ok(StructLayout { _heap: builder.finish_with(dependencies, None), shape, arguments })
    }
}

impl<'a> Struct<'a> {
    /// A struct of all the keyword arguments of a call.
    #[inline]
    pub fn of_keywords(cx: Context<'a>, args: Args<'a>) -> Result<Self> {
        let Some(cache) = &args.keyword_names().layout else { return Self::new(cx, args.keywords()) };
        let layout = match cache.get() {
            Some(layout) => layout,
            None => StructLayout::new(args.keyword_names().names()).map(|layout| cache.get_or_init(|| layout))?,
        };
        let values = args.keyword_values();
        // SAFETY: the running program keeps the shape alive until a collection has noted its heap.
        let shape = Shape(unsafe { Object::at(layout.shape) });
        Self::with_shape(cx, shape, |index| values[layout.arguments[index] as usize])
    }
}
