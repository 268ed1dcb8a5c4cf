//! `record` and `field`.

use super::declared::Declared;
use crate::base::{Error, Result, as_vm_allocation, clipped};
use crate::interp::bind;
use crate::native::Kwargs;
use crate::ops::types::check;
use crate::runtime::{Activity, Args, Binding, Context, Host, HostType, Record, Struct, Type, Value};
use crate::text::Text;

/// A call site remembers where its keywords go only for a record of at most this many fields. Each then has a bit in
/// a [`Doubts`]. It also bounds the work that counts no steps, and the memory that no budget is charged for.
const FEW_FIELDS: usize = Doubts::BITS as usize;

/// A bit for each field whose value has to be looked into.
type Doubts = u128;

/// What `field` returns. Its one slot, if it has any, is the default value.
#[derive(Clone)]
struct Field {
    want: Type,
    has_default: bool,
}

/// What `record` returns. Its one slot is a record of the default values, which also has the instances' shape.
struct RecordType {
    declared: Declared,
    /// In the order of the shape's names.
    fields: Box<[Field]>,
}

pub(super) fn new_field<'a>(cx: Context<'a>, want: Value<'a>, default: Option<Value<'a>>) -> Result<Host<'a>> {
    let want = cx.eval_type(want)?;
    default.map_or(Ok(()), |default| cx.check_type(default, &want, "default"))?;
    Host::new(cx, Field { want, has_default: default.is_some() }, default.as_slice())
}

pub(super) fn new_type<'a>(cx: Context<'a>, given: Kwargs<'a>) -> Result<Host<'a>> {
    let (declared, mut fields, mut defaults) = (Declared::new(), Vec::new(), Vec::new());
    for (name, value) in given.iter() {
        let (field, default) = match value.downcast::<Field>() {
            Some(field) => (field.clone(), value.as_host().and_then(|host| host.slots().next())),
            None => {
                let want =
                    cx.eval_type(value).map_err(|error| error.context(format_args!("field {}", clipped(name))))?;
                (Field { want, has_default: false }, None)
            }
        };
        fields.push((name, field));
        defaults.push((name, default.unwrap_or(Value::NONE)));
    }
    let defaults = Record::first(cx, &declared.instances, &defaults)?;
    fields.sort_unstable_by_key(|(name, _)| name.as_bytes());
    let fields = fields.into_iter().map(|(_, field)| field).collect();
    Host::new(cx, RecordType { declared, fields }, &[defaults.into()])
}

impl Field {
    fn write<'a>(&self, text: &mut Text<'a>, default: Value<'a>) -> Result<()> {
        text.push("field(").and_then(|()| text.push_type(&self.want))?;
        if self.has_default {
            text.push(", ").and_then(|()| text.push_repr(default))?;
        }
        text.push(")")
    }
}

impl HostType for Field {
    fn type_name(&self) -> &str {
        "field"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let mut text = Text::new(cx);
        self.write(&mut text, this.slots().next().unwrap_or(Value::NONE))?;
        Ok(text.finish()?.to_string())
    }

    fn heap_size(&self) -> usize {
        self.want.memory()
    }
}

#[inline(always)]
fn defaults_of(record_type: Host<'_>) -> Struct<'_> {
    record_type.slot(0).as_record().expect("a record type holds its default values").as_fields()
}

impl RecordType {
    /// Makes an instance of the `given` values, whose places `binding` knows, unless one has the wrong type.
    #[inline(always)]
    fn instance_as_bound<'a>(
        &self,
        cx: Context<'a>,
        defaults: Struct<'a>,
        binding: &Binding,
        given: &[Value<'a>],
    ) -> Result<Option<Record<'a>>> {
        let mut doubts: Doubts = 0;
        let fields = self.fields.iter().zip(&binding.sources).zip(defaults.values()).enumerate();
        let values = fields.map(|(at, ((field, &source), &default))| {
            let Some(&value) = given.get(source) else { return default };
            if !field.want.accepts_at_once(value) {
                doubts |= 1 << at;
            }
            value
        });
        let record = Record::new(cx, defaults.shape(), values)?;
        while doubts != 0 {
            let at = doubts.trailing_zeros() as usize;
            if !check::has_by_contents(cx, record.as_fields().values()[at], &self.fields[at].want)? {
                return Ok(None);
            }
            doubts &= doubts - 1;
        }
        Ok(Some(record))
    }

    /// Makes an instance by looking up each keyword. This is where every error is found.
    #[inline(never)]
    fn instance_by_name<'a>(
        &self,
        cx: Context<'a>,
        defaults: Struct<'a>,
        args: Args<'a>,
        id: usize,
    ) -> Result<Record<'a>> {
        if !args.positional().is_empty() {
            return Err(Error::new("a record's fields must be given by name"));
        }
        let (shape, given) = (defaults.shape(), args.0.keyword_values());
        // As in a function's binding, the places after the keywords are those of the default values.
        let mut sources: Box<[usize]> = (given.len()..).take(self.fields.len()).collect();
        cx.charge(if sources.len() > FEW_FIELDS { sources.len() } else { 0 })?;
        for (source, (name, _)) in args.keywords().enumerate() {
            let unknown = || bind::unexpected_keyword(name.into(), shape.names().iter().filter_map(|it| it.to_str()));
            sources[shape.find(name.as_bytes(), name.hash()).ok_or_else(unknown)?] = source;
        }
        let mut missing = Vec::new();
        for at in shape.positions() {
            let (name, Field { want, has_default }) = (shape.names()[at], &self.fields[at]);
            match given.get(sources[at]) {
                Some(&value) => {
                    cx.check_type(value, want, std::fmt::from_fn(|f| write!(f, "field {}", clipped(name))))?
                }
                None => missing.extend(name.to_str().or(Some("")).filter(|_| !has_default)),
            }
        }
        if !missing.is_empty() {
            return Err(bind::missing_arguments(&missing));
        }
        let binding = Binding { callee: id, by_position: 0, sources, surplus: Box::default(), is_plain: false };
        let record = Record::new(cx, shape, binding.values(given, defaults.values()));
        let site = args.0.keywords.and_then(|keywords| keywords.site);
        if let Some(site) = site.filter(|site| self.fields.len() <= FEW_FIELDS && site.has_become_hot()) {
            as_vm_allocation(|| {
                _ = site.binding.set(Box::new(Binding { sources: binding.sources.clone(), ..binding }))
            });
        }
        record
    }
}

impl HostType for RecordType {
    fn type_name(&self) -> &str {
        "function"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let (mut text, defaults) = (Text::new(cx), defaults_of(this));
        for (index, at) in defaults.shape().positions().enumerate() {
            text.push(if index == 0 { "" } else { ", " })?;
            text.push(defaults.shape().names()[at]).and_then(|()| text.push("="))?;
            self.fields[at].write(&mut text, defaults.values()[at])?;
        }
        Ok(format!("record({})", text.finish()?))
    }

    fn heap_size(&self) -> usize {
        self.fields.iter().map(Field::heap_size).sum()
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        self.declared.attr(cx, name, "record")
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["type"]
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let unnamed = || Error::new("a record type has to be assigned to a global before it is called");
        let (id, defaults) = (self.declared.frame().ok_or_else(unnamed)?.0.id, defaults_of(this));
        let given = args.0.keyword_values();
        let known = args.0.keywords.and_then(|keywords| keywords.site?.binding.get());
        match known.filter(|binding| binding.callee == id && args.positional().is_empty()) {
            Some(binding) if let Some(record) = self.instance_as_bound(cx, defaults, binding, given)? => {
                Ok(record.into())
            }
            _ => self.instance_by_name(cx, defaults, args, id).map(Value::from),
        }
    }

    fn frame(&self) -> Option<&Activity> {
        self.declared.frame()
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn as_type(&self) -> Option<&Type> {
        self.declared.named()
    }

    fn assigned<'a>(&self, _: Context<'a>, _: Host<'a>, name: &str) -> Result<()> {
        self.declared.set_name(name);
        Ok(())
    }
}
