//! Structs. A struct holds only its values. Their names are in its *shape*, sorted, and all the structs
//! from one call site share one shape.
//!
//! An *ordered* shape also remembers the order in which its names were written, and the type whose instances have it,
//! if there is one. Records have such shapes, and so do the structs of the `buck` dialect.

use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::kind::{Kind, layout};
use super::object::{Allocate, Parts};
use super::{Str, Tuple, Value, hash_bytes, view};
use crate::base::{Error, Result, clipped, search};
use crate::runtime::{Args, Context, Frozen, Type};

view! {
    /// A struct: named fields that cannot be reassigned.
    pub struct Struct(Parts<'a, layout::Struct>) = as_struct(Parts::of)
}

view! {
    /// The field names of some structs.
    pub(crate) struct Shape(Parts<'a, layout::Shape>) = as_shape(Parts::of)
}

/// Beyond this many names, a binary search is quicker than comparing each one's hash.
const FEW_NAMES: usize = 16;

impl<'a> Shape<'a> {
    /// The id of a shape that is used once, and is not worth a place in a site's cache.
    pub(crate) const UNCACHED: u64 = 0;

    /// An id that no other shape has had.
    pub(in crate::runtime) fn fresh_id() -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        NEXT.fetch_add(1, Ordering::Relaxed)
    }

    /// A shape of `sorted` names. Given an `order`, which is a type or `None` and the names as written, it is ordered.
    fn new_in(
        heap: impl Allocate<'a>,
        id: u64,
        sorted: impl Iterator<Item = Str<'a>>,
        order: Option<(Value<'a>, &[Str<'_>])>,
    ) -> Result<Self> {
        let sorted: SmallVec<[_; FEW_NAMES]> = sorted.collect();
        let place = |name: &Str<'_>| Value::from_len(sorted.partition_point(|it| it.as_bytes() < name.as_bytes()));
        let order = order.map(|(owner, written)| {
            let items: SmallVec<[_; FEW_NAMES]> = [owner].into_iter().chain(written.iter().map(place)).collect();
            Tuple::new_in(heap, &items).map(Value::from)
        });
        Parts::new(heap, id, order.unwrap_or(Ok(Value::NONE))?, &sorted).map(Shape)
    }

    /// For an ordered shape, its type or `None`, and then the position of each name in the order of writing.
    fn order(self) -> Option<(&'a Value<'a>, &'a [Value<'a>])> {
        self.0.refs().as_tuple()?.items().split_first()
    }

    pub(crate) fn is_ordered(self) -> bool {
        self.order().is_some()
    }

    /// The record or enum type whose instances have this shape.
    pub(crate) fn owner(self) -> Option<&'a Type> {
        self.order()?.0.as_type_value()
    }

    /// The positions of the names, in the order of writing if the shape remembers that.
    pub(crate) fn positions(self) -> impl ExactSizeIterator<Item = usize> + 'a {
        let places = self.order().map_or(&[][..], |(_, places)| places);
        (0..self.names().len()).map(|at| places.get(at).and_then(|it| it.as_small_int()).map_or(at, |it| it as usize))
    }

    #[inline(always)]
    pub(crate) fn id(self) -> u64 {
        *self.0.raw()
    }

    #[inline(always)]
    pub(crate) fn names(self) -> &'a [Str<'a>] {
        self.0.items()
    }

    /// The position of the name with this text and hash.
    #[inline(always)]
    pub(crate) fn find(self, text: &[u8], hash: u32) -> Option<usize> {
        if self.names().len() > FEW_NAMES {
            return self.search(text);
        }
        // A plain loop, since the iterator's `position` is not inlined.
        for (index, name) in self.names().iter().enumerate() {
            if name.hash() == hash && search::is_equal(name.as_bytes(), text) {
                return Some(index);
            }
        }
        None
    }

    #[inline(never)]
    fn search(self, text: &[u8]) -> Option<usize> {
        self.names().binary_search_by(|name| name.as_bytes().cmp(text)).ok()
    }
}

impl<'a> Struct<'a> {
    /// A struct of `fields`, whose names must all differ.
    pub fn new(cx: Context<'a>, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        Self::with_shape_id(cx, Shape::UNCACHED, fields)
    }

    /// A struct whose fields will be read so often that sites should remember their positions.
    pub(crate) fn new_shared(cx: Context<'a>, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        Self::with_shape_id(cx, Shape::fresh_id(), fields)
    }

    fn with_shape_id(cx: Context<'a>, id: u64, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        Self::arranged(cx, id, fields.into_iter().collect(), None)
    }

    /// A struct that prints and encodes its `fields` in this order.
    pub(crate) fn ordered(cx: Context<'a>, fields: impl IntoIterator<Item = (Str<'a>, Value<'a>)>) -> Result<Self> {
        Self::arranged(cx, Shape::fresh_id(), fields.into_iter().collect(), Some(Value::NONE))
    }

    /// A struct with a new shape, which is ordered if it has an `owner`: a type or `None`.
    pub(super) fn arranged(
        cx: Context<'a>,
        id: u64,
        mut fields: SmallVec<[(Str<'a>, Value<'a>); FEW_NAMES]>,
        owner: Option<Value<'a>>,
    ) -> Result<Self> {
        let written: Vec<_> = owner.map_or(Vec::new(), |_| fields.iter().map(|field| field.0).collect());
        cx.sort_by_name(&mut fields)?;
        if let Some(pair) = fields.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::new(format!("duplicate field {}", clipped(pair[0].0))));
        }
        // A large struct is mostly a namespace, and a search of it is slow.
        let id = if id == Shape::UNCACHED && fields.len() > FEW_NAMES { Shape::fresh_id() } else { id };
        let shape = Shape::new_in(cx, id, fields.iter().map(|field| field.0), owner.map(|it| (it, &*written)))?;
        Self::with_shape(cx, shape, fields.iter().map(|field| field.1))
    }

    #[inline(always)]
    fn with_shape(cx: Context<'a>, shape: Shape<'a>, values: impl Iterator<Item = Value<'a>>) -> Result<Self> {
        let parts = Parts::build(cx, (), shape, shape.names().len(), |to| {
            to.extend(values);
            Ok(())
        });
        parts.map(Struct)
    }

    /// A struct of all the keyword arguments of a call.
    #[inline]
    pub fn of_keywords(cx: Context<'a>, args: Args<'a>) -> Result<Self> {
        Self::of_call(cx, args, false)
    }

    /// A struct of all the keyword arguments of a call, which remembers their order if it `is_ordered`.
    #[inline(always)]
    pub(crate) fn of_call(cx: Context<'a>, args: Args<'a>, is_ordered: bool) -> Result<Self> {
        let site = args.0.keywords.and_then(|keywords| keywords.site);
        let known = site.map(|site| site.struct_shape(is_ordered)).transpose()?;
        let Some((Some(shape), layout)) = known.filter(|(_, layout)| layout.is_ordered == is_ordered) else {
            return Self::arranged(cx, Shape::UNCACHED, args.keywords().collect(), is_ordered.then_some(Value::NONE));
        };
        let values = args.0.keyword_values();
        Self::with_shape(cx, shape, layout.arguments.iter().map(|&argument| values[argument as usize]))
    }

    #[inline(always)]
    pub(crate) fn shape(self) -> Shape<'a> {
        self.0.refs()
    }

    /// The values, in the order of their names.
    #[inline(always)]
    pub fn values(self) -> &'a [Value<'a>] {
        self.0.items()
    }

    /// The field called `name`.
    pub fn get(self, name: impl AsRef<[u8]>) -> Option<Value<'a>> {
        let name = name.as_ref();
        self.shape().find(name, hash_bytes(name)).map(|index| self.values()[index])
    }

    /// The fields, sorted by name.
    pub fn fields(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> {
        self.into_iter()
    }

    /// The fields in the order in which they are printed: as they were written for a struct of the `buck` dialect,
    /// and otherwise sorted by name.
    pub fn in_order(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> {
        self.shape().positions().map(move |at| (self.shape().names()[at], self.values()[at]))
    }

    /// The fields of a record or of an enum's member. As a value, the result is still that record or member.
    #[inline(always)]
    pub(super) fn view_of(parts: Parts<'a, layout::Struct>) -> Self {
        Struct(parts)
    }
}

type Copied<'a, T> = std::iter::Copied<std::slice::Iter<'a, T>>;

/// The fields, sorted by name.
impl<'a> IntoIterator for Struct<'a> {
    type Item = (Str<'a>, Value<'a>);
    type IntoIter = std::iter::Zip<Copied<'a, Str<'a>>, Copied<'a, Value<'a>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.shape().names().iter().copied().zip(self.values().iter().copied())
    }
}

/// How the keyword arguments of one call site become a struct.
pub(crate) struct StructLayout {
    pub(in crate::runtime) shape: Frozen,
    /// For each field, the position of its argument.
    arguments: Box<[u32]>,
    is_ordered: bool,
}

impl StructLayout {
    /// The layout for keywords that are written in this order. They are a call site's, and so frozen.
    #[cold]
    pub(in crate::runtime) fn new(names: &[Str<'_>], is_ordered: bool) -> Result<Self> {
        let mut arguments: Box<[u32]> = (0..names.len() as u32).collect();
        arguments.sort_unstable_by_key(|&argument| names[argument as usize].as_bytes());
        let size = Kind::Shape.size(names.len()) + if is_ordered { Kind::Tuple.size(1 + names.len()) } else { 0 };
        let shape = Frozen::build(size, |heap| {
            let sorted =
                arguments.iter().filter_map(|&argument| heap.adopt(names[argument as usize].into()).as_string());
            Shape::new_in(heap, Shape::fresh_id(), sorted, is_ordered.then_some((Value::NONE, names))).map(Value::from)
        })?;
        Ok(StructLayout { shape, arguments, is_ordered })
    }
}
