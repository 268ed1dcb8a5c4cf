//! Hashes for dict keys and set elements. Equal values hash alike, whatever their types.

use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::{BoundMethod, Context, Function, Key, KeyClass, Table, Typed, Value, combine_hashes, mix};

#[inline(always)]
fn combine(hash: u32, next: u32) -> u32 {
    mix(u64::from(hash) << 32 | u64::from(next))
}

impl<'a> Context<'a> {
    /// The hash that a dict would use for `value`. It differs from process to process.
    pub fn hash(self, value: Value<'a>) -> Result<u64> {
        self.key(value).map(|key| key.hash.into())
    }

    #[inline(always)]
    pub(crate) fn key(self, value: Value<'a>) -> Result<Key<'a>> {
        Ok(Key { value, hash: value.quick_hash().map_or_else(|| hash_of_others(self, value), Ok)? })
    }
}

/// The hash of a new string or a short tuple. The rarer types are out of line, so that these two need not save
/// the processor's registers.
#[inline(never)]
fn hash_of_others<'a>(cx: Context<'a>, value: Value<'a>) -> Result<u32> {
    if let Some(text) = value.as_string() {
        return cx.charge_bytes(text.len()).map(|()| text.hash());
    }
    KeyClass::Tuple.key(value).map_or_else(|| hash_of_any(cx, value), |key| Ok(key.hash))
}

#[inline(never)]
fn hash_of_any<'a>(cx: Context<'a>, value: Value<'a>) -> Result<u32> {
    if let Some(tuple) = value.as_tuple() {
        return hash_of_slice(cx, tuple.items());
    }
    hash_of_uncommon(cx, value)
}

#[inline(never)]
fn hash_of_uncommon<'a>(cx: Context<'a>, value: Value<'a>) -> Result<u32> {
    let hash = match value.typed() {
        Typed::None | Typed::Bool(_) => Some(mix(value.bits() as u64)),
        Typed::Float(x) => Some(hash_of_float(x)),
        Typed::BigInt => {
            cx.charge_bytes(8 * int::limb_count(value))?;
            value.as_big_int().map(|big| hash_of_limbs(big.is_negative(), big.limbs()))
        }
        Typed::Bytes(bytes) => cx.charge_bytes(bytes.as_slice().len()).map(|()| Some(!bytes.hash()))?,
        Typed::Struct(fields) => {
            let values = hash_of_slice(cx, fields.values())?;
            Some(fields.fields().fold(values, |hash, (name, _)| combine(hash, name.hash())))
        }
        Typed::Record(record) => {
            let fields = record.as_fields();
            Some(combine(hash_of_slice(cx, fields.values())?, fields.shape().id() as u32))
        }
        Typed::Type(it) => Some(mix(it.structural_hash())),
        Typed::List(list) if value.is_frozen() => Some(hash_of_slice(cx, &list.items())?),
        Typed::Dict(_) | Typed::Set(_) if value.is_frozen() => {
            value.as_table().map(|it| hash_of_table(cx, it)).transpose()?
        }
        Typed::Function => {
            let native = value.as_builtin().map(|builtin| builtin.native().routine.info.id());
            native
                .or(value.as_function().map(Function::serial))
                .or(value.as_bound_method().map(BoundMethod::serial))
                .map(mix)
        }
        Typed::Host(host) => cx.charge(1).and_then(|()| host.ask(cx, |data| data.hash(cx, host)))?.map(mix),
        _ => None,
    };
    hash.ok_or_else(|| Error::new(format!("unhashable type: {}", value.type_name())))
}

#[inline(always)]
fn hash_of_slice<'a>(cx: Context<'a>, items: &[Value<'a>]) -> Result<u32> {
    cx.charge(items.len())?;
    combine_hashes(items, |item| item.quick_hash().map_or_else(|| hash_of_nested(cx, item), Ok))
}

#[inline(never)]
fn hash_of_nested<'a>(cx: Context<'a>, value: Value<'a>) -> Result<u32> {
    cx.nested(|| hash_of_others(cx, value))
}

/// The hash of a dict or a set. It is independent of the entries' order, as equality is.
fn hash_of_table<'a>(cx: Context<'a>, table: Table<'a>) -> Result<u32> {
    cx.charge(table.len())?;
    cx.nested(|| {
        table.iter().try_fold(0u32, |sum, (key, value)| Ok(sum.wrapping_add(combine(key.hash, cx.key(value)?.hash))))
    })
}

fn hash_of_limbs(negative: bool, limbs: &[u64]) -> u32 {
    limbs.iter().fold(negative.into(), |hash, &limb| combine(hash, mix(limb)))
}

fn hash_of_float(x: f64) -> u32 {
    if x.is_nan() {
        0
    } else if x.fract() != 0.0 {
        // Infinities too, whose fraction is NaN.
        mix(x.to_bits())
    } else {
        Value::small_int(x as i64)
            .map_or_else(|| int::with_limbs_of_float(x, hash_of_limbs), |small| mix(small.bits() as u64))
    }
}
