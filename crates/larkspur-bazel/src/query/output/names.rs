//! Writes labels and places as the workspace's user knows them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, Write};

use crate::load::Workspace;
use crate::model::LabelRef;
use crate::query::item::Item;

/// Names things in one workspace.
pub(super) struct Names<'w> {
    workspace: &'w Workspace,
    /// How the labels of each other repository start, such as `@rules_cc`. Working that out takes a search.
    prefixes: RefCell<HashMap<Box<str>, String>>,
}

impl<'w> Names<'w> {
    pub fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, prefixes: RefCell::default() }
    }

    pub fn write_label(&self, label: LabelRef<'_>, out: &mut impl Write) -> io::Result<()> {
        if !label.repository.is_empty() {
            let root = LabelRef { package: "", name: "", ..label };
            let find = || self.workspace.display(root).trim_end_matches("//:").to_owned();
            out.write_all(self.prefixes.borrow_mut().entry(label.repository.into()).or_insert_with(find).as_bytes())?;
        }
        ["//", label.package, ":", label.name].iter().try_for_each(|part| out.write_all(part.as_bytes()))
    }

    pub fn label(&self, label: LabelRef<'_>) -> String {
        let mut text = Vec::with_capacity(label.package.len() + label.name.len() + "//:".len());
        self.write_label(label, &mut text).expect("a vector takes any write");
        String::from_utf8(text).expect("the parts of a label are text")
    }

    /// The package of a label, which in the main repository is just its path.
    pub fn package(&self, label: LabelRef<'_>) -> String {
        let text = self.label(LabelRef { name: "", ..label });
        text.trim_start_matches("//").trim_end_matches(':').to_owned()
    }

    /// `PATH:LINE:COLUMN`. If the repository is missing, the path is where Bazel would put it in its output base.
    pub fn location(&self, item: &Item) -> String {
        let (file, (line, column)) = item.place();
        let expected = |_| format!("external/{}/{}", file.repository, file.to_label().path()).into();
        format!(
            "{}:{line}:{column}",
            larkspur_syntax::path_name(&self.workspace.path_of(file).unwrap_or_else(expected))
        )
    }
}
