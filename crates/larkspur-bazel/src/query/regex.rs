//! The regular expressions of `kind`, `filter` and `attr`.
//!
//! Bazel searches with Java's, in strings that hold one byte in each character. So these search bytes too, and their
//! classes, such as `\w`, are those of ASCII. A search takes time in proportion to the text.

use larkspur::{Error, Result};
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};

/// The most memory that a compiled expression may take.
const MAX_BYTES: usize = 10 << 20;

/// A compiled regular expression.
#[derive(Debug)]
pub(super) struct Regex(DFA);

impl Regex {
    pub fn new(text: &str) -> Result<Self> {
        let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
        let tree = parser.parse(&without_quotes(text)).map_err(malformed)?;
        let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let too_large = || Error::new("the regular expression is too large");
        let mut compiler = thompson::Compiler::new();
        let states = compiler.configure(config.nfa_size_limit(Some(MAX_BYTES))).build_from_hir(&tree);
        let mut builder = DFA::builder();
        builder.configure(DFA::config().skip_cache_capacity_check(true));
        builder.build_from_nfa(states.map_err(|_| too_large())?).map(Self).map_err(|_| too_large())
    }

    /// A function that says whether the expression is found anywhere in a text. It gets quicker as it is used.
    pub fn searcher(&self) -> impl FnMut(&[u8]) -> bool {
        let mut cache = self.0.create_cache();
        // Only an automaton that has been told when to give up can fail.
        move |text| matches!(self.0.try_search_fwd(&mut cache, &Input::new(text).earliest(true)), Ok(Some(_)))
    }
}

/// Replaces Java's `\Q...\E`, which quotes the text between, by that text with escapes.
fn without_quotes(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain += before;
        if let Some(after) = after.strip_prefix('Q') {
            let (quoted, after) = after.split_once("\\E").unwrap_or((after, ""));
            regex_syntax::escape_into(quoted, &mut plain);
            rest = after;
        } else {
            let (escaped, after) = after.split_at(after.ceil_char_boundary(1));
            // These two are word boundaries to the library, and ordinary characters to Java.
            plain.extend([if matches!(escaped, "<" | ">") { "" } else { "\\" }, escaped]);
            rest = after;
        }
    }
    plain + rest
}

fn malformed(error: regex_syntax::Error) -> Error {
    let invalid = |reason: &dyn std::fmt::Display| Error::new(format!("invalid regular expression: {reason}"));
    match &error {
        regex_syntax::Error::Parse(error)
            if matches!(error.kind(), UnsupportedLookAround | UnsupportedBackreference) =>
        {
            Error::new("look-around and backreferences are not supported in regular expressions")
                .with_help("to leave out what matches, write `x except filter(PATTERN, x)`")
        }
        regex_syntax::Error::Parse(error) => invalid(error.kind()),
        regex_syntax::Error::Translate(error) => invalid(error.kind()),
        _ => invalid(&error),
    }
}
