//! A target as the `Target` message of Bazel's `build.proto`. Fields come in the order of their numbers.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::names::Names;
use super::wire::{Encoder, Field};
use crate::model::{AttributeType, AttributeValue, File, FileKind, Label, LabelRef, Package, PackageSpec, Target};
use crate::query::attributes::{Shown, join};
use crate::query::edges::Follow;
use crate::query::item::{Item, View, names_group};
use crate::query::loads::{LoadWalk, Loader};

const NAME: Field = Field(1, "name");

/// Writes the targets of one answer.
pub(super) struct TargetWriter<'a, 'p> {
    names: &'a Names<'a>,
    follow: Follow,
    /// The package of the rule that was written last, and its outputs as pairs of a rule's name and a file's, sorted.
    outputs: Option<(&'p Package, Vec<(&'p str, &'p str)>)>,
}

impl<'a, 'p> TargetWriter<'a, 'p> {
    pub fn new(names: &'a Names<'a>, follow: Follow) -> Self {
        Self { names, follow, outputs: None }
    }

    pub fn write(&mut self, item: &'p Item, out: &mut Encoder) {
        let (kind, field) = match item.view() {
            View::Rule(..) => ((1, "RULE"), Field(2, "rule")),
            View::Source(..) | View::Needed | View::Unknown => ((2, "SOURCE_FILE"), Field(3, "sourceFile")),
            View::Generated(..) => ((3, "GENERATED_FILE"), Field(4, "generatedFile")),
            View::Group(..) => ((4, "PACKAGE_GROUP"), Field(5, "packageGroup")),
        };
        out.choice(Field(1, "type"), kind);
        out.message(field, |out| {
            out.text(NAME, &self.names.label(item.label()));
            match item.view() {
                View::Rule(package, rule) => self.write_rule(item, package, rule, out),
                View::Source(package, _) => self.write_source(item, package, out),
                View::Needed | View::Unknown => out.text(Field(2, "location"), &self.names.location(item)),
                View::Generated(package, rule) => {
                    out.text(Field(2, "generatingRule"), &self.names.label(package.label(rule.name())));
                    out.text(Field(3, "location"), &self.names.location(item));
                }
                View::Group(_, group) => {
                    out.texts(Field(2, "containedPackage"), group.packages.iter().map(|spec| self.spec(spec)));
                    self.write_labels(Field(3, "includedPackageGroup"), group.includes.iter().map(Label::as_ref), out);
                }
            }
        });
    }

    fn write_rule(&mut self, item: &Item, package: &'p Package, rule: &Target, out: &mut Encoder) {
        out.text(Field(2, "ruleClass"), rule.class().name());
        out.text(Field(3, "location"), &self.names.location(item));
        let mut attributes = Vec::from_iter(Shown::all(package, rule));
        attributes.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        out.repeated(Field(4, "attribute"), attributes, |out, field, shown| {
            out.message(field, |out| self.write_attribute(shown, out));
        });
        let mut inputs = BTreeSet::new();
        self.follow.for_each_input(package, rule, &mut |label, _| _ = inputs.insert(label));
        // Bazel lists what aspects need without looking whether they apply.
        let of_aspects = rule.class().attributes().flat_map(|attribute| self.follow.needed_by_aspects(attribute));
        let of_aspects = BTreeSet::from_iter(of_aspects.map(Label::as_ref));
        self.write_labels(Field(5, "ruleInput"), of_aspects.into_iter().chain(inputs), out);
        let outputs = Vec::from_iter(self.outputs_of(package, rule).iter().map(|(_, file)| package.label(file)));
        self.write_labels(Field(6, "ruleOutput"), outputs, out);
        out.texts(Field(7, "defaultSetting"), &package.defaults().features);
    }

    fn outputs_of(&mut self, package: &'p Package, rule: &Target) -> &[(&'p str, &'p str)] {
        self.outputs.take_if(|(last, _)| !std::ptr::eq(*last, package));
        let (_, outputs) = self.outputs.get_or_insert_with(|| {
            let mut pairs = Vec::from_iter(package.declared_files.iter().filter_map(|file| match file {
                File { name, kind: FileKind::Output(rule), .. } => Some((&**rule, &**name)),
                _ => None,
            }));
            pairs.sort_by_key(|(rule, _)| *rule);
            (package, pairs)
        });
        let rest = &outputs[outputs.partition_point(|(maker, _)| *maker < rule.name())..];
        &rest[..rest.partition_point(|(maker, _)| *maker == rule.name())]
    }

    fn write_source(&self, item: &Item, package: &Package, out: &mut Encoder) {
        let is_build_file = item.label() == package.build_file().as_ref();
        out.text(Field(2, "location"), &self.names.location(item));
        if is_build_file {
            let loads = LoadWalk::default().new_files(package, Loader::First);
            self.write_labels(Field(3, "subinclude"), loads.iter().map(|file| file.label.as_ref()), out);
        }
        let visibility = item.visibility();
        let labels = || visibility.iter().map(Label::as_ref);
        self.write_labels(Field(4, "packageGroup"), labels().filter(|label| names_group(*label)), out);
        let private = visibility.is_empty().then_some(LabelRef::PRIVATE);
        self.write_labels(Field(5, "visibilityLabel"), labels().chain(private), out);
        if is_build_file {
            out.texts(Field(6, "feature"), &package.defaults().features);
            out.bool(Field(9, "packageContainsErrors"), package.error().is_some());
        }
    }

    fn write_attribute(&self, Shown { name, kind, value, is_explicit }: Shown<'_>, out: &mut Encoder) {
        use AttributeType as Type;
        let value = flatten(value, kind);
        let items = if let AttributeValue::List(items) = &value { &items[..] } else { &[] };
        let write_pairs = |field, out: &mut Encoder| {
            let AttributeValue::Dict(pairs) = &value else { return };
            out.repeated(field, pairs, |out, field, pair| out.message(field, |out| self.write_pair(pair, out)));
        };
        // For a bool or a tristate, the number and the word that Bazel gives as well.
        let switch = match (kind, &value) {
            (_, AttributeValue::Bool(value)) => Some((i64::from(*value), if *value { "true" } else { "false" })),
            (Type::Tristate, AttributeValue::Int(0)) => Some((0, "no")),
            (Type::Tristate, AttributeValue::Int(1)) => Some((1, "yes")),
            (Type::Tristate, AttributeValue::Int(_)) => Some((-1, "auto")),
            _ => None,
        };
        let (number, text) = (Field(3, "intValue"), Field(5, "stringValue"));
        out.text(NAME, &name);
        out.choice(Field(2, "type"), discriminator(kind));
        match (switch, &value) {
            (Some((value, word)), _) => {
                out.int(number, value);
                out.text(text, word);
            }
            (_, AttributeValue::Int(value)) => out.int(number, *value),
            (_, AttributeValue::String(_) | AttributeValue::Label(_)) => out.text(text, &self.text(&value)),
            (_, AttributeValue::List(_)) if kind == Type::License => out.message(Field(7, "license"), |out| {
                let names = || items.iter().map(|item| self.text(item));
                let types = names().filter(|name| !name.starts_with("exception="));
                out.texts(Field(1, "licenseType"), types.map(|name| name.to_uppercase()));
                out.texts(
                    Field(2, "exception"),
                    names().filter_map(|it| Some(it.strip_prefix("exception=")?.to_owned())),
                );
            }),
            _ => {}
        }
        match kind {
            Type::StringDict => write_pairs(Field(8, "stringDictValue"), out),
            Type::LabelListDict => write_pairs(Field(10, "labelListDictValue"), out),
            Type::StringListDict => write_pairs(Field(11, "stringListDictValue"), out),
            Type::License | Type::IntList => {}
            _ => out.texts(Field(6, "stringListValue"), items.iter().map(|item| self.text(item))),
        }
        out.bool(Field(13, "explicitlySpecified"), is_explicit);
        match (kind, switch) {
            (Type::Bool, Some((value, _))) => out.bool(Field(14, "booleanValue"), value == 1),
            (Type::Tristate, Some((value, word))) => {
                out.choice(Field(15, "tristateValue"), (if value < 0 { 2 } else { value }, &word.to_uppercase()));
            }
            (Type::IntList, _) => {
                let numbers =
                    items.iter().filter_map(|it| if let AttributeValue::Int(it) = it { Some(*it) } else { None });
                out.repeated(Field(17, "intListValue"), numbers, Encoder::int);
            }
            (Type::StringKeyedLabelDict, _) => write_pairs(Field(19, "labelDictUnaryValue"), out),
            _ => {}
        }
        // Only the types that are written as strings say whether those are dependencies.
        if matches!(discriminator(kind).0, 2..=8 | 21) {
            out.bool(Field(20, "nodep"), matches!(kind, Type::NodepLabel | Type::NodepLabelList));
        }
        if kind == Type::LabelKeyedStringDict {
            write_pairs(Field(22, "labelKeyedStringDictValue"), out);
        }
    }

    fn write_pair(&self, (key, value): &(AttributeValue, AttributeValue), out: &mut Encoder) {
        out.text(Field(1, "key"), &self.text(key));
        match value {
            AttributeValue::List(items) => out.texts(Field(2, "value"), items.iter().map(|item| self.text(item))),
            _ => out.text(Field(2, "value"), &self.text(value)),
        }
    }

    fn write_labels<'l>(&self, field: Field, labels: impl IntoIterator<Item = LabelRef<'l>>, out: &mut Encoder) {
        out.texts(field, labels.into_iter().map(|label| self.names.label(label)));
    }

    fn text<'v>(&self, value: &'v AttributeValue) -> Cow<'v, str> {
        match value {
            AttributeValue::String(text) => text.to_str_lossy(),
            AttributeValue::Label(label) => self.names.label(label.as_ref()).into(),
            _ => "".into(),
        }
    }

    fn spec(&self, spec: &PackageSpec) -> String {
        match spec {
            PackageSpec::Public => "public".to_owned(),
            PackageSpec::Private => "private".to_owned(),
            PackageSpec::Packages { repository, package, is_recursive, is_negative } => {
                let package = if *is_recursive { &crate::model::label::join(package, "...") } else { &**package };
                let shown = self.names.label(LabelRef { repository, package, name: "" });
                format!("{}{}", if *is_negative { "-" } else { "" }, shown.trim_end_matches(':'))
            }
        }
    }
}

/// A value without `select`, as Bazel makes it. A list or dict has the contents of every branch, and any other value
/// is known only if there is no choice.
fn flatten(value: AttributeValue, kind: AttributeType) -> AttributeValue {
    let AttributeValue::Select(parts) = &value else { return value };
    let branches = Vec::from_iter(parts.iter().flat_map(|part| match part {
        AttributeValue::Conditions(branches) => Vec::from_iter(branches.iter().map(|(_, branch)| branch)),
        _ => vec![part],
    }));
    let is_collection = matches!(kind.zero(), AttributeValue::List(_) | AttributeValue::Dict(_));
    if is_collection || branches.len() == parts.len() {
        branches.into_iter().fold(AttributeValue::None, join)
    } else {
        AttributeValue::None
    }
}

/// The value of `Attribute.Discriminator` for a type.
fn discriminator(kind: AttributeType) -> (i64, &'static str) {
    use AttributeType::*;
    match kind {
        Int => (1, "INTEGER"),
        String | NodepLabel => (2, "STRING"),
        Label => (3, "LABEL"),
        Output => (4, "OUTPUT"),
        StringList | StringSet | NodepLabelList => (5, "STRING_LIST"),
        LabelList => (6, "LABEL_LIST"),
        OutputList => (7, "OUTPUT_LIST"),
        Distribs => (8, "DISTRIBUTION_SET"),
        License => (9, "LICENSE"),
        StringDict => (10, "STRING_DICT"),
        LabelListDict => (12, "LABEL_LIST_DICT"),
        StringListDict => (13, "STRING_LIST_DICT"),
        Bool => (14, "BOOLEAN"),
        Tristate => (15, "TRISTATE"),
        IntList => (16, "INTEGER_LIST"),
        StringKeyedLabelDict => (19, "LABEL_DICT_UNARY"),
        LabelKeyedStringDict => (21, "LABEL_KEYED_STRING_DICT"),
    }
}
