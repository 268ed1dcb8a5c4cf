//! Checks every path by which one file of a crate names something in another. Test modules are exempt.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::source::{File, ItemPath, Sources, declared_module, is, items};

/// For each module, the sibling modules that it uses, and a file that does so.
type Uses<'s> = BTreeMap<ItemPath, BTreeMap<ItemPath, &'s str>>;

/// Lists each use of a higher layer or of a re-export in the crate's root, and each circle of sibling modules
/// outside the layer `knot`.
pub fn faults(sources: &Sources, layers: &[&str], knot: Option<&str>) -> Vec<String> {
    let rank = |path: &[String]| layers.iter().position(|layer| path.first().is_some_and(|first| first == layer));
    let (mut faults, mut uses) = (BTreeSet::new(), Uses::new());
    let named: Vec<_> = sources.0.iter().map(|file| (file, paths_in(sources, file))).collect();
    for (file, paths) in named.iter().filter(|(file, _)| !file.module.is_empty()) {
        let File { name, module, .. } = file;
        if rank(module).is_none() {
            faults.insert(format!("{name} is in no layer"));
            continue;
        }
        for path in paths {
            match rank(path) {
                None if sources.root_has_alias(&path[0]) => {}
                None => _ = faults.insert(format!("{name} takes `{}` from the crate's root", path[0])),
                layer if layer > rank(module) => {
                    _ = faults.insert(format!("{name} uses the higher layer `{}`", path[0]))
                }
                _ if knot == Some(&module[0]) => {}
                _ => {
                    let path = follow_imports(path, &named);
                    let shared = module.iter().zip(&path).take_while(|(a, b)| a == b).count();
                    if let (Some(from), Some(to)) = (module.get(..=shared), path.get(..=shared))
                        && sources.has_module(to)
                    {
                        uses.entry(from.to_vec()).or_default().insert(to.to_vec(), name);
                    }
                }
            }
        }
    }
    for (from, targets) in &uses {
        for (to, file) in targets.iter().filter(|(to, _)| leads_to(&uses, to, from, &mut BTreeSet::new())) {
            faults.insert(format!("{file} uses `{}`, which leads back to `{}`", to.join("::"), from.join("::")));
        }
    }
    faults.into_iter().collect()
}

fn leads_to<'u>(uses: &'u Uses<'_>, from: &'u ItemPath, to: &ItemPath, seen: &mut BTreeSet<&'u ItemPath>) -> bool {
    from == to
        || seen.insert(from)
            && uses.get(from).is_some_and(|targets| targets.keys().any(|next| leads_to(uses, next, to, seen)))
}

/// If `path` goes through a module that only passes a name on from a module inside it, the path to that one.
fn follow_imports(path: &ItemPath, named: &[(&File, Vec<ItemPath>)]) -> ItemPath {
    let holders = named.iter().filter(|(file, _)| path.starts_with(&file.module));
    let origin = holders.max_by_key(|(file, _)| file.module.len()).and_then(|(file, paths)| {
        let (depth, name) = (file.module.len(), path.get(file.module.len())?);
        paths.iter().find(|it| it.starts_with(&file.module) && it.len() > depth + 1 && it.last() == Some(name))
    });
    origin.filter(|&origin| origin != path).map_or_else(|| path.clone(), |origin| follow_imports(origin, named))
}

/// Every path in `file` that leads into its own crate, written from the root.
fn paths_in(sources: &Sources, file: &File) -> Vec<ItemPath> {
    let mut found = Vec::new();
    scan(sources, &file.tokens, &file.module, &mut found);
    found
}

fn scan(sources: &Sources, tokens: &TokenStream, module: &[String], found: &mut Vec<ItemPath>) {
    for item in items(tokens) {
        let inner = declared_module(&item);
        if inner.as_deref() == Some("tests") {
            continue;
        }
        let inner: ItemPath = module.iter().cloned().chain(inner).collect();
        let (mut rest, mut follows_dollar) = (&item[..], false);
        while let [token, after @ ..] = rest {
            if let TokenTree::Group(group) = token {
                scan(sources, &group.stream(), &inner, found);
            }
            if matches!(token, TokenTree::Ident(_)) && after_separator(after).is_some() {
                let paths = take_paths(&mut rest).into_iter().filter_map(|path| from_root(sources, module, &path));
                // An exported macro can reach only public names, which are the root's. Its own name is there too.
                let paths = paths.filter(|path| !follows_dollar || sources.has_module(&path[..1]));
                found.extend(paths.map(|path| match &path[..] {
                    [name] => sources.home_of_macro(name).cloned().unwrap_or(path),
                    _ => path,
                }));
            } else {
                rest = after;
            }
            follows_dollar = is(token, "$");
        }
    }
}

/// What follows `::`, if the tokens start with that.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [first, second, rest @ ..] if is(first, ":") && is(second, ":") => Some(rest),
        _ => None,
    }
}

/// Takes a path off the start of `tokens`. One with braces, such as `a::{b, c::d}`, stands for several.
fn take_paths(tokens: &mut &[TokenTree]) -> Vec<ItemPath> {
    match *tokens {
        [TokenTree::Ident(name), rest @ ..] => {
            *tokens = after_separator(rest).unwrap_or(rest);
            let tails = if tokens.len() < rest.len() { take_paths(tokens) } else { vec![Vec::new()] };
            tails.into_iter().map(|tail| [name.to_string()].into_iter().chain(tail).collect()).collect()
        }
        [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::Brace => {
            *tokens = rest;
            let inner: Vec<_> = group.stream().into_iter().collect();
            let parts = inner.split(|token| is(token, ",")).filter(|part| !part.is_empty());
            parts.flat_map(|mut part| take_paths(&mut part)).collect()
        }
        [star, rest @ ..] if is(star, "*") => {
            *tokens = rest;
            vec![vec!["*".to_owned()]]
        }
        _ => vec![Vec::new()],
    }
}

/// `path`, which is written in `module`, as it would be from the root. `None` if it leads into another crate.
fn from_root(sources: &Sources, module: &[String], path: &[String]) -> Option<ItemPath> {
    let starts_here = ["crate", "self", "super"].contains(&path[0].as_str());
    if !starts_here && !sources.has_module(&[module, &path[..1]].concat()) {
        return None;
    }
    let mut whole = module.to_vec();
    for name in path {
        match name.as_str() {
            "crate" => whole.clear(),
            "super" => _ = whole.pop(),
            "self" => {}
            _ => whole.push(name.clone()),
        }
    }
    (!whole.is_empty()).then_some(whole)
}

mod tests {
    use super::*;

    /// The faults of a sound crate, once each of `changes` has been added to the end of its file.
    fn faults_with(changes: &[(&str, &str)]) -> Vec<String> {
        let files = [
            ("lib.rs", "mod low; mod high; pub use high::B; pub use low::A;"),
            ("low/mod.rs", "mod a; mod z; pub use self::a::A; pub use z::Z;"),
            ("low/a.rs", "pub struct A; #[cfg(test)] mod tests { use crate::B; }"),
            ("low/z.rs", "use super::A; pub struct Z(A); macro_rules! m { () => { $crate::A } }"),
            ("high.rs", "use crate::low::{A, Z}; pub struct B(A, Z);"),
        ];
        let mut files: BTreeMap<_, _> = files.into_iter().map(|(name, text)| (name, text.to_owned())).collect();
        changes.iter().for_each(|&(name, text)| files.entry(name).or_default().push_str(text));
        let files: Vec<_> = files.iter().map(|(&name, text)| (name, text.as_str())).collect();
        faults(&Sources::of(&files), &["low", "high"], None)
    }

    #[test]
    fn a_higher_layer_is_found_however_it_is_named() {
        assert_eq!(faults_with(&[]), [""; 0]);
        for text in [
            "use crate::high::B;",
            "use crate::{low::A, high::{self}};",
            "use super::super::high::*;",
            "fn f() { println!(\"{}\", size_of::<crate::high::B>()) }",
            "macro_rules! m { () => { $crate::high::B } }",
            "mod inner { use super::super::super::high::B; }",
        ] {
            assert_eq!(faults_with(&[("low/a.rs", text)]), ["low/a.rs uses the higher layer `high`"], "{text}");
        }
    }

    #[test]
    fn a_macro_belongs_to_the_layer_that_defines_it() {
        assert_eq!(faults_with(&[("high.rs", "use crate::m;")]), [""; 0]);
        let upward = [("high.rs", "macro_rules! n { () => {} }"), ("low/a.rs", "use crate::n;")];
        assert_eq!(faults_with(&upward), ["low/a.rs uses the higher layer `high`"]);
    }

    #[test]
    fn a_name_from_the_root_and_a_file_outside_the_layers_are_found() {
        assert_eq!(faults_with(&[("high.rs", "use crate::A;")]), ["high.rs takes `A` from the crate's root"]);
        assert_eq!(faults_with(&[("high.rs", "use super::*;")]), ["high.rs takes `*` from the crate's root"]);
        assert_eq!(faults_with(&[("other.rs", "")]), ["other.rs is in no layer"]);
    }

    #[test]
    fn a_circle_is_found_behind_re_exports() {
        let circle = [
            "low/a.rs uses `low::z`, which leads back to `low::a`",
            "low/z.rs uses `low::a`, which leads back to `low::z`",
        ];
        assert_eq!(faults_with(&[("low/a.rs", "use crate::low::Z;")]), circle);
    }
}
