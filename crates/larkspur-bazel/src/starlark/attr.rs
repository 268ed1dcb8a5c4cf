//! `attr`: the functions that declare an attribute.

use std::sync::Arc;

use larkspur::{Context, Dict, Error, HostType, Result, Value, native};

use super::convert::detach;
use super::environment::Environment;
use crate::model::schema::{self, Attribute, Schema};
use crate::model::value::Kind::{self, Dict as DictOf, List, ListDict, One};
use crate::model::value::Scalar::{Bool, Int, Label, String};

const KINDS: [(&str, Kind); 14] = [
    ("bool", One(Bool)),
    ("int", One(Int)),
    ("int_list", List(Int)),
    ("label", One(Label)),
    ("label_keyed_string_dict", DictOf(Label, String)),
    ("label_list", List(Label)),
    ("label_list_dict", ListDict(Label)),
    ("output", One(Label)),
    ("output_list", List(Label)),
    ("string", One(String)),
    ("string_dict", DictOf(String, String)),
    ("string_keyed_label_dict", DictOf(String, Label)),
    ("string_list", List(String)),
    ("string_list_dict", ListDict(String)),
];

/// The result of one of the functions.
pub(super) struct Declaration(pub Arc<Attribute>);

impl HostType for Declaration {
    fn type_name(&self) -> &str {
        "Attribute"
    }
}

/// A dict of the functions, by name.
pub(super) fn functions(cx: Context<'_>) -> Result<Value<'_>> {
    let function = |(name, kind): (&'static str, Kind)| {
        let function = native!(fn declare(
            cx, *_positional, default: Option<Value<'_>> = None, mandatory: bool = false, configurable: bool = true,
            providers: Value<'_> = Value::NONE, **_others
        ) {
            super::provider::check_list(cx, "providers", providers)?;
            // A default that is computed or comes from the configuration is known only in analysis.
            let default = match default.filter(|it| !matches!(it.type_name(), "function" | "LateBoundDefault")) {
                Some(default) => {
                    let environment = Environment::of(cx)?;
                    environment.coerce(&*environment.calling_file(cx)?, kind, detach(cx, default)?)
                }
                None => kind.zero(),
            };
            let configurable = configurable && !name.starts_with("output");
            Ok(Declaration(Arc::new(Attribute { kind, default, mandatory, configurable })))
        });
        (name, function.renamed(&format!("attr.{name}")))
    };
    Dict::collect(cx, KINDS.map(function)).map(Value::from)
}

/// Adds the `attrs` of a rule or macro to what it inherits. `None` takes an attribute away.
pub(super) fn extend<'a>(cx: Context<'a>, schema: &mut Schema, attrs: Option<Dict<'a>>) -> Result<()> {
    let inherits = !schema.is_empty();
    for (name, value) in attrs.into_iter().flat_map(Dict::entries) {
        cx.charge(1 + schema.len() / 16)?;
        let name: &str = name.unpack(cx).map_err(|error| error.context("parameter attrs: key"))?;
        match value.downcast() {
            Some(Declaration(attribute)) if inherits => schema::declare(schema, name, attribute.clone()),
            Some(Declaration(attribute)) => schema.push((name.into(), attribute.clone())),
            None if value.is_none() => schema.retain(|(declared, _)| **declared != *name),
            None => return Err(Error::wrong_type(value, "Attribute").context(format_args!("attribute {name}"))),
        }
    }
    Ok(())
}
