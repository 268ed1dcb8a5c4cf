//! The switches that say which language one file is written in.

use std::str::FromStr;

/// What a file may do beyond the specification, and which parts of it the file may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// `while` loops.
    pub while_loops: bool,
    /// A function may be called while it is running. This is checked at run time.
    pub recursion: bool,
    /// `if`, `for` and `while` statements outside any function.
    pub top_level_control: bool,
    /// A global may be bound more than once.
    pub global_reassignment: bool,
    /// f-strings.
    pub f_strings: bool,
    /// Flags, widths and precisions in `%`, `format` and f-strings, as in `"%.2f"` and `"{:>8}"`.
    pub format_specifications: bool,
    /// Type annotations, type parameters, `type` aliases and `cast`.
    pub type_annotations: bool,
    /// Annotations are checked as the program runs. With a [`bazel_version`](Self::bazel_version), this is Bazel's
    /// `--experimental_starlark_type_checking`, and its rules apply.
    pub type_checks: bool,
    /// Indenting with tabs.
    pub tab_indentation: bool,
    /// `assert` is a name, not a reserved word.
    pub assert_as_name: bool,
    /// Source that is not UTF-8, and octal escapes above `\177` in strings, one byte each.
    pub raw_bytes: bool,
    /// `def` and `lambda`.
    pub functions: bool,
    /// `*args` and `**kwargs` in a call.
    pub star_arguments: bool,
    /// The major version of Bazel to follow where its Starlark departs from the specification: in the text of numbers,
    /// in taking each byte of a string for a character, and in what it refuses.
    pub bazel_version: Option<u8>,
    /// Follow the `starlark` crate, which Buck2 embeds, in escapes, in `set.pop`, and in what it accepts that would
    /// otherwise be an error. Its other differences are in its predeclared names.
    pub buck: bool,
}

impl Dialect {
    /// The specification, and every extension that leaves its programs' meaning alone.
    pub const DEFAULT: Self = Self {
        while_loops: true,
        recursion: true,
        top_level_control: true,
        global_reassignment: true,
        f_strings: true,
        format_specifications: true,
        type_annotations: true,
        type_checks: true,
        tab_indentation: true,
        assert_as_name: true,
        ..Self::STRICT
    };

    /// The specification.
    pub const STRICT: Self = Self {
        while_loops: false,
        recursion: false,
        top_level_control: false,
        global_reassignment: false,
        f_strings: false,
        format_specifications: false,
        type_annotations: false,
        type_checks: false,
        tab_indentation: false,
        assert_as_name: false,
        raw_bytes: false,
        functions: true,
        star_arguments: true,
        bazel_version: None,
        buck: false,
    };

    /// Buck2's `.bzl` files, and others that were written for the `starlark` crate.
    pub const BUCK: Self = Self { buck: true, ..Self::DEFAULT };

    /// Bazel's `.bzl` files.
    pub const BAZEL: Self = Self { type_annotations: true, raw_bytes: true, bazel_version: Some(9), ..Self::STRICT };

    /// Bazel's `BUILD` files.
    pub const BUILD: Self = Self {
        global_reassignment: true,
        type_annotations: false,
        functions: false,
        star_arguments: false,
        ..Self::BAZEL
    };

    /// Whether types are values, so that `list[int]`, `int | None` and `...` are ordinary expressions.
    pub const fn has_type_values(&self) -> bool {
        self.type_annotations && self.bazel_version.is_none()
    }
}

impl Default for Dialect {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "default" => Ok(Self::DEFAULT),
            "strict" => Ok(Self::STRICT),
            "bazel" => Ok(Self::BAZEL),
            "buck" => Ok(Self::BUCK),
            _ => Err(format!("unknown dialect `{name}`, want default, strict, bazel or buck")),
        }
    }
}
