//! The values and types of attributes, apart from any Starlark heap.

use bstr::BString;

use super::label::Label;

/// The value of a target's attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue {
    /// No label, or a branch of a `select` that leaves the attribute at its default.
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A string.
    String(BString),
    /// A label.
    Label(Label),
    /// A list.
    List(Vec<Self>),
    /// A dict.
    Dict(Vec<(Self, Self)>),
    /// Parts joined by `+` or `|`, of which at least one is [`Conditions`](Self::Conditions).
    Select(Vec<Self>),
    /// The argument of one `select` call. Its keys are labels.
    Conditions(Vec<(Self, Self)>),
}

impl AttributeValue {
    /// Calls `visit` with each label in the value. The keys of a `select` are left out.
    pub fn for_each_label<'v>(&'v self, visit: &mut impl FnMut(&'v Label)) {
        match self {
            Self::Label(label) => visit(label),
            Self::List(items) | Self::Select(items) => items.iter().for_each(|item| item.for_each_label(visit)),
            Self::Dict(pairs) => pairs.iter().flat_map(|(k, v)| [k, v]).for_each(|item| item.for_each_label(visit)),
            Self::Conditions(pairs) => pairs.iter().for_each(|(_, value)| value.for_each_label(visit)),
            Self::None | Self::Bool(_) | Self::Int(_) | Self::String(_) => {}
        }
    }

    /// Whether it is a `select` of which some branch is `None`.
    pub(crate) fn has_none_branch(&self) -> bool {
        match self {
            Self::Select(parts) => parts.iter().any(Self::has_none_branch),
            Self::Conditions(pairs) => pairs.iter().any(|(_, branch)| *branch == Self::None),
            _ => false,
        }
    }

    /// The labels that [`for_each_label`](Self::for_each_label) visits.
    pub(crate) fn labels(&self) -> Vec<Label> {
        let mut labels = Vec::new();
        self.for_each_label(&mut |label| labels.push(label.clone()));
        labels
    }

    pub(crate) fn of_labels(labels: &[Label]) -> Self {
        Self::List(labels.iter().cloned().map(Self::Label).collect())
    }

    /// About how many bytes it owns outside itself.
    pub(crate) fn heap_size(&self) -> usize {
        let total = |value: &Self| size_of::<Self>() + value.heap_size();
        match self {
            Self::None | Self::Bool(_) | Self::Int(_) => 0,
            Self::String(text) => text.len(),
            Self::Label(label) => label.text_len(),
            Self::List(items) | Self::Select(items) => items.iter().map(total).sum(),
            Self::Dict(pairs) | Self::Conditions(pairs) => pairs.iter().map(|(k, v)| total(k) + total(v)).sum(),
        }
    }
}

/// How the values of a type are put together from single items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    One(Item),
    List(Item),
    Dict(Item, Item),
    /// A dict from strings to lists.
    ListDict(Item),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Item {
    Bool,
    Int,
    Tristate,
    String,
    Label,
    Output,
    License,
    Distribution,
}

macro_rules! attribute_types {
    ($($(#[$doc:meta])* $variant:ident $name:literal $shape:expr;)*) => {
        /// The type of an attribute.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum AttributeType {
            $(#[doc = concat!("`", $name, "`.")] $(#[$doc])* $variant,)*
        }

        impl AttributeType {
            /// The name of the function of `attr` that declares it, or a name in that style if only Bazel's own rules
            /// have it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) fn named(name: &str) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|kind| kind.name() == name)
            }

            #[inline]
            pub(crate) fn shape(self) -> Shape {
                use {Item::*, Shape::*};
                match self {
                    $(Self::$variant => $shape,)*
                }
            }
        }
    };
}

attribute_types! {
    Bool "bool" One(Bool);
    Int "int" One(Int);
    IntList "int_list" List(Int);
    /// An int that is 1 for yes, 0 for no and -1 for automatic.
    Tristate "tristate" One(Tristate);
    String "string" One(String);
    StringList "string_list" List(String);
    /// The value of a `config.string_set` setting.
    StringSet "string_set" List(String);
    StringDict "string_dict" Dict(String, String);
    StringListDict "string_list_dict" ListDict(String);
    Label "label" One(Label);
    LabelList "label_list" List(Label);
    LabelKeyedStringDict "label_keyed_string_dict" Dict(Label, String);
    StringKeyedLabelDict "string_keyed_label_dict" Dict(String, Label);
    LabelListDict "label_list_dict" ListDict(Label);
    /// A label that the rule does not depend on.
    NodepLabel "nodep_label" One(Label);
    /// Labels that the rule does not depend on, as in `visibility`.
    NodepLabelList "nodep_label_list" List(Label);
    Output "output" One(Output);
    OutputList "output_list" List(Output);
    /// A list of strings such as `notice`.
    License "license" List(License);
    /// A list of strings such as `internal`.
    Distribs "distribs" List(Distribution);
}

impl AttributeType {
    /// Whether a rule depends on the labels in an attribute of this type.
    pub fn is_dependency(self) -> bool {
        use AttributeType::*;
        matches!(self, Label | LabelList | LabelKeyedStringDict | StringKeyedLabelDict | LabelListDict)
    }

    /// Whether it names files that the rule makes.
    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::OutputList)
    }

    /// The value of an attribute that has no default of its own.
    pub fn zero(self) -> AttributeValue {
        match self.shape() {
            Shape::One(Item::Bool) => AttributeValue::Bool(false),
            Shape::One(Item::Int) => AttributeValue::Int(0),
            Shape::One(Item::Tristate) => AttributeValue::Int(-1),
            Shape::One(Item::Label | Item::Output) => AttributeValue::None,
            Shape::One(Item::String | Item::License | Item::Distribution) => AttributeValue::String(BString::default()),
            Shape::List(_) => AttributeValue::List(Vec::new()),
            Shape::Dict(..) | Shape::ListDict(_) => AttributeValue::Dict(Vec::new()),
        }
    }
}
