//! A crate's files as tokens. Unlike a syntax tree, those show what is inside macros too.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

/// The names that lead from the crate's root to a module, or to something in one.
pub type ItemPath = Vec<String>;

pub struct File {
    /// Its path within `src`.
    pub name: String,
    pub module: ItemPath,
    pub tokens: TokenStream,
}

pub struct Sources(pub Vec<File>);

impl Sources {
    pub fn read(folder: &Path) -> Self {
        let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
        let files = paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(|path| {
            let name = path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
            File::new(&name, &std::fs::read_to_string(&path).unwrap())
        });
        Sources(files.collect())
    }

    /// A crate of these names and texts.
    pub fn of(files: &[(&str, &str)]) -> Self {
        Sources(files.iter().map(|(name, text)| File::new(name, text)).collect())
    }

    pub fn has_module(&self, path: &[String]) -> bool {
        self.0.iter().any(|file| file.module.starts_with(path))
    }

    /// The module that defines the macro `name`.
    pub fn home_of_macro(&self, name: &str) -> Option<&ItemPath> {
        self.0.iter().find(|file| file.has_words(&["macro_rules", "!", name])).map(|file| &file.module)
    }

    /// Whether `name` is a type alias that the crate's root itself defines.
    pub fn root_has_alias(&self, name: &str) -> bool {
        self.0.iter().any(|file| file.module.is_empty() && file.has_words(&["type", name]))
    }
}

impl File {
    fn new(name: &str, text: &str) -> Self {
        let parts = name.trim_end_matches(".rs").split('/').filter(|part| !["lib", "mod"].contains(part));
        let tokens = text.parse().unwrap_or_else(|error| panic!("{name}: {error}"));
        File { name: name.to_owned(), module: parts.map(str::to_owned).collect(), tokens }
    }

    /// Whether these tokens come in a row, outside any brackets.
    fn has_words(&self, words: &[&str]) -> bool {
        let tokens: Vec<_> = self.tokens.clone().into_iter().collect();
        tokens.windows(words.len()).any(|run| run.iter().zip(words).all(|(token, word)| is(token, word)))
    }
}

/// Whether the token is the word or the punctuation mark `text`.
pub fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

/// Whether `word` is among the tokens, at any depth.
pub fn mentions(tokens: impl IntoIterator<Item = TokenTree>, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), word),
        _ => is(&token, word),
    })
}

/// Splits a module's tokens into its items, each with the attributes that come before it.
pub fn items(tokens: &TokenStream) -> Vec<Vec<TokenTree>> {
    let mut tokens = tokens.clone().into_iter().peekable();
    let (mut items, mut item) = (Vec::new(), Vec::new());
    while let Some(token) = tokens.next() {
        let ends = match &token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                !tokens.peek().is_some_and(|next| is(next, ";"))
            }
            // An inner attribute belongs to no item, so it counts as one.
            TokenTree::Group(_) => matches!(&item[..], [hash, bang] if is(hash, "#") && is(bang, "!")),
            _ => is(&token, ";"),
        };
        item.push(token);
        if ends {
            items.push(std::mem::take(&mut item));
        }
    }
    items.extend((!item.is_empty()).then_some(item));
    items
}

/// The name of the module that `item` declares, if it declares one.
pub fn declared_module(item: &[TokenTree]) -> Option<String> {
    match item {
        [.., keyword, name, _] if is(keyword, "mod") => Some(name.to_string()),
        _ => None,
    }
}
