//! What each kind of event costs Bazel.

use std::collections::HashMap;
use std::sync::LazyLock;

use larkspur_profile::Picoseconds;

pub(super) static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| Weights::parse(include_str!("weights.tsv")));

macro_rules! weights {
    ($($(#[$doc:meta])* $event:ident,)*) => {
        /// The cost of one event of each kind. A cost for a built-in comes on top of `builtin_call`.
        pub(crate) struct Weights {
            $($(#[$doc])* pub $event: Picoseconds,)*
        }

        impl Weights {
            /// Reads lines of a name, a tab and nanoseconds. The table is part of the program, so a fault in it is a bug.
            fn parse(table: &str) -> Self {
                let rows: HashMap<_, _> = table.lines().filter_map(|line| line.split_once('\t')).collect();
                let weight = |event: &str| (rows[event].parse::<f64>().expect("a number") * 1000.0).round() as Picoseconds;
                Self { $($event: weight(stringify!($event)),)* }
            }
        }
    };
}

weights! {
    loop_turn,
    /// What a turn of a comprehension adds to `loop_turn`.
    comprehension_turn,
    /// Arithmetic, or a comparison.
    operator,
    index,
    dict_insert,
    field,
    starlark_call,
    builtin_call,
    /// An entry that is passed through `**kwargs`.
    keyword,
    list_literal_element,
    dict_literal_entry,
    list_add,
    /// An element of a list that is copied.
    list_copy_element,
    /// An element that `in` compares, and any other small piece of a built-in's work.
    compared_element,
    dict_copy_entry,
    /// An entry of the result of `items`, or of a like copy.
    items_entry,
    /// A byte of the result of adding two strings.
    string_add_byte,
    percent,
    format,
    split_piece,
    join_piece,
    /// A match that `replace` replaces. Searching 64 bytes costs about as much.
    replace_match,
    /// One of the n log₂ n comparisons of `sorted`.
    sort_comparison,
    json_byte,
    new_struct,
    /// A call of a provider, in all.
    provider,
    depset,
    /// An element of a depset that is flattened for the first time.
    flattened_element,
    label,
    select,
    /// A target, without its attributes.
    rule,
    attribute_string,
    /// A label in an attribute that the package has used before.
    known_label,
    /// A label in an attribute that is new to the package.
    new_label,
    /// Reading one attribute of an existing rule.
    existing_attribute,
    /// An element of such an attribute.
    existing_element,
    /// Reading all the attributes of an existing rule.
    existing_rule_copy,
    /// A pattern that the package has not used before.
    glob_pattern,
    /// A file that a `glob` matches.
    glob_file,
    /// A call of a symbolic macro, without its attributes and its body.
    symbolic_macro,
}
