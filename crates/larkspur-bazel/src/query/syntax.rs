//! Parses a query.
//!
//! ```text
//! expression = primary (operator primary)*         all operators bind alike, and group to the left
//! primary    = word | "(" expression ")" | "set" "(" word* ")" | word "(" argument ("," argument)* ")"
//!            | "let" word "=" expression "in" expression
//! ```

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use larkspur::{Error, ErrorKind, Pos, Result, Source};
use larkspur_syntax::with_stack;

use super::lexer::{Kind, Operator, Token, token_at};
use super::regex::Regex;
use crate::model::label::quoted;

/// How deeply parentheses, calls and `let` may nest. Chains of operators and the words of a `set` are flat.
const MAX_NESTING: usize = 10_000;
/// The most different regular expressions in a query, each of which may take megabytes.
const MAX_REGEXES: usize = 1000;

/// An expression in Bazel's query language.
#[derive(Debug)]
pub struct Query {
    source: Arc<Source>,
    /// Each comes after its operands, so the last is the whole query. Being flat, it is dropped without recursion.
    expressions: Vec<Expression>,
}

/// The position of an [`Expression`] in its [`Query`].
#[derive(Clone, Copy, Debug)]
pub(super) struct ExpressionId(usize);

#[derive(Debug)]
pub(super) enum Expression {
    /// A target pattern, by its place in the text.
    Pattern(Range<usize>),
    /// The value of the `let` that has this many others around it.
    Variable(usize),
    Let {
        value: ExpressionId,
        body: ExpressionId,
    },
    Set(Vec<ExpressionId>),
    Chain(ExpressionId, Vec<(Operator, ExpressionId)>),
    Call(Call),
}

/// A call, with its arguments sorted by type.
#[derive(Debug)]
pub(super) struct Call {
    pub function: Function,
    /// The offset of the function's name.
    pub start: usize,
    pub sets: Vec<ExpressionId>,
    /// The attribute's name, or nothing.
    pub attribute: Box<str>,
    pub regex: Option<Arc<Regex>>,
    pub number: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    AllPaths,
    Attr,
    BuildFiles,
    Deps,
    Executables,
    Filter,
    Kind,
    Labels,
    LoadFiles,
    Rdeps,
    SamePackageDirectRdeps,
    Siblings,
    Some,
    SomePath,
    Tests,
    Visible,
}

#[derive(Clone, Copy, PartialEq)]
enum Parameter {
    Targets,
    Attribute,
    Pattern,
    /// It comes last, and may be left out.
    Number,
}

const FUNCTIONS: [(&str, Function, &[Parameter]); 16] = {
    use Parameter::*;
    [
        ("allpaths", Function::AllPaths, &[Targets, Targets]),
        ("attr", Function::Attr, &[Attribute, Pattern, Targets]),
        ("buildfiles", Function::BuildFiles, &[Targets]),
        ("deps", Function::Deps, &[Targets, Number]),
        ("executables", Function::Executables, &[Targets]),
        ("filter", Function::Filter, &[Pattern, Targets]),
        ("kind", Function::Kind, &[Pattern, Targets]),
        ("labels", Function::Labels, &[Attribute, Targets]),
        ("loadfiles", Function::LoadFiles, &[Targets]),
        ("rdeps", Function::Rdeps, &[Targets, Targets, Number]),
        ("same_pkg_direct_rdeps", Function::SamePackageDirectRdeps, &[Targets]),
        ("siblings", Function::Siblings, &[Targets]),
        ("some", Function::Some, &[Targets, Number]),
        ("somepath", Function::SomePath, &[Targets, Targets]),
        ("tests", Function::Tests, &[Targets]),
        ("visible", Function::Visible, &[Targets, Targets]),
    ]
};

impl Query {
    /// Parses the text of `source`. An error points at its place there. Its kind is [`ErrorKind::Syntax`], unless it is
    /// about a variable or a regular expression, which Bazel counts as failures of evaluation.
    pub fn parse(source: Arc<Source>) -> Result<Self> {
        let text = str::from_utf8(source.text()).map_err(|error| {
            let pos = Pos(error.valid_up_to() as u32);
            Error::of_kind(ErrorKind::Syntax, "the query is not UTF-8").pointing_at(&source, pos)
        })?;
        let (expressions, variables, regexes) = Default::default();
        let next = token_at(text, 0);
        let mut parser = Parser { source: &source, text, next, expressions, variables, lets: 0, regexes, nesting: 0 };
        parser.expression()?;
        parser.expect(Kind::End, "an operator, such as `+`")?;
        Ok(Self { expressions: parser.expressions, source })
    }

    pub(super) fn root(&self) -> ExpressionId {
        ExpressionId(self.expressions.len() - 1)
    }

    pub(super) fn get(&self, id: ExpressionId) -> &Expression {
        &self.expressions[id.0]
    }

    /// The places of all its target patterns.
    pub(super) fn patterns(&self) -> impl Iterator<Item = &Range<usize>> {
        self.expressions.iter().filter_map(|it| if let Expression::Pattern(place) = it { Some(place) } else { None })
    }

    pub(super) fn text(&self, place: &Range<usize>) -> &str {
        str::from_utf8(&self.source.text()[place.clone()]).expect("the query was checked to be UTF-8")
    }

    /// Makes an error point at an offset in the query.
    pub(super) fn blame(&self, error: Error, offset: usize) -> Error {
        error.pointing_at(&self.source, Pos(offset as u32))
    }
}

struct Parser<'t> {
    source: &'t Arc<Source>,
    text: &'t str,
    next: Token<'t>,
    expressions: Vec<Expression>,
    /// For each name in scope, the number of its [`Expression::Variable`].
    variables: HashMap<&'t str, usize>,
    /// How many bodies of `let` are open.
    lets: usize,
    regexes: HashMap<&'t str, Arc<Regex>>,
    nesting: usize,
}

impl<'t> Parser<'t> {
    fn expression(&mut self) -> Result<ExpressionId> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(self.next, format!("the query is nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let (first, mut rest) = (with_stack(|| self.primary())?, Vec::new());
        while let Kind::Operator(operator) = self.next.kind {
            self.advance();
            rest.push((operator, with_stack(|| self.primary())?));
        }
        self.nesting -= 1;
        Ok(if rest.is_empty() { first } else { self.add(Expression::Chain(first, rest)) })
    }

    fn primary(&mut self) -> Result<ExpressionId> {
        if self.take(Kind::Open) {
            let inner = self.expression()?;
            self.expect(Kind::Close, "`)`")?;
            Ok(inner)
        } else if self.take(Kind::Let) {
            self.binding()
        } else if self.take(Kind::Set) {
            self.set()
        } else {
            let word = self.expect(Kind::Word, "a target pattern or a function")?;
            if self.take(Kind::Open) { self.call(word) } else { self.word(word) }
        }
    }

    fn binding(&mut self) -> Result<ExpressionId> {
        let name = self.expect(Kind::Word, "the name of a variable")?;
        if !is_identifier(name.text) {
            return Err(self.error(name, format!("{} is not a name for a variable", quoted(name.text))));
        }
        self.expect(Kind::Equals, "`=`")?;
        let value = self.expression()?;
        self.expect(Kind::In, "`in`")?;
        let hidden = self.variables.insert(name.text, self.lets);
        self.lets += 1;
        let body = self.expression()?;
        self.lets -= 1;
        match hidden {
            Some(outer) => self.variables.insert(name.text, outer),
            None => self.variables.remove(name.text),
        };
        Ok(self.add(Expression::Let { value, body }))
    }

    fn set(&mut self) -> Result<ExpressionId> {
        self.expect(Kind::Open, "`(`")?;
        let mut words = Vec::new();
        while !self.take(Kind::Close) {
            let word = self.expect(Kind::Word, "a target pattern or `)`")?;
            words.push(self.word(word)?);
        }
        Ok(self.add(Expression::Set(words)))
    }

    fn word(&mut self, word: Token<'t>) -> Result<ExpressionId> {
        let Some(name) = word.text.strip_prefix('$').filter(|name| is_identifier(name)) else {
            let start = word.start + (word.end - word.start - word.text.len()) / 2;
            return Ok(self.add(Expression::Pattern(start..start + word.text.len())));
        };
        let Some(&number) = self.variables.get(name) else {
            let error = Error::new(format!("undefined variable {}", quoted(name)));
            return Err(self.blame(error.with_suggestion(name, self.variables.keys().copied()), word));
        };
        Ok(self.add(Expression::Variable(number)))
    }

    fn call(&mut self, name: Token<'t>) -> Result<ExpressionId> {
        let Some(&(_, function, parameters)) = FUNCTIONS.iter().find(|(it, ..)| *it == name.text) else {
            let error = self.error(name, format!("unknown function {}", quoted(name.text)));
            return Err(match name.text {
                "allrdeps" => error.with_help("name the universe: `rdeps(//..., x)`"),
                "rbuildfiles" => error.with_help("`--affected` finds the targets that changed files affect"),
                _ => error.with_suggestion(name.text, FUNCTIONS.iter().map(|(name, ..)| *name)),
            });
        };
        let with_usage = |error: Error| error.with_help(usage(name.text, parameters));
        let (sets, attribute, regex, number) = Default::default();
        let mut call = Call { function, start: name.start, sets, attribute, regex, number };
        for (index, parameter) in parameters.iter().enumerate() {
            if *parameter == Parameter::Number && self.next.kind != Kind::Comma {
                break;
            } else if index > 0 {
                self.expect(Kind::Comma, "`,`").map_err(with_usage)?;
            }
            match parameter {
                Parameter::Targets => call.sets.push(self.expression()?),
                Parameter::Attribute => {
                    call.attribute = self.expect(Kind::Word, "an attribute's name").map_err(with_usage)?.text.into();
                }
                Parameter::Pattern => {
                    let word = self.expect(Kind::Word, "a regular expression").map_err(with_usage)?;
                    call.regex = Some(self.regex(word)?);
                }
                Parameter::Number => {
                    let number = self.next.text.parse().map_err(|_| with_usage(self.unexpected("a number")))?;
                    call.number = Some(number);
                    self.advance();
                }
            }
        }
        self.expect(Kind::Close, "`)`").map_err(with_usage)?;
        Ok(self.add(Expression::Call(call)))
    }

    fn regex(&mut self, word: Token<'t>) -> Result<Arc<Regex>> {
        if let Some(regex) = self.regexes.get(word.text) {
            return Ok(regex.clone());
        } else if self.regexes.len() == MAX_REGEXES {
            return Err(self.error(word, format!("the query has more than {MAX_REGEXES} regular expressions")));
        }
        let regex = Arc::new(Regex::new(word.text).map_err(|error| self.blame(error, word))?);
        self.regexes.insert(word.text, regex.clone());
        Ok(regex)
    }

    fn add(&mut self, expression: Expression) -> ExpressionId {
        self.expressions.push(expression);
        ExpressionId(self.expressions.len() - 1)
    }

    fn advance(&mut self) -> Token<'t> {
        let after = token_at(self.text, self.next.end);
        std::mem::replace(&mut self.next, after)
    }

    fn take(&mut self, kind: Kind) -> bool {
        (self.next.kind == kind).then(|| self.advance()).is_some()
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Result<Token<'t>> {
        if self.next.kind == kind { Ok(self.advance()) } else { Err(self.unexpected(wanted)) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let message = match self.next.kind {
            Kind::Unclosed => "the quotation is not closed".to_owned(),
            Kind::End => format!("expected {wanted}, but the query ends"),
            _ => format!("expected {wanted}, found {}", quoted(self.next.text)),
        };
        self.error(self.next, message)
    }

    fn error(&self, token: Token<'_>, message: String) -> Error {
        self.blame(Error::of_kind(ErrorKind::Syntax, message), token)
    }

    fn blame(&self, error: Error, token: Token<'_>) -> Error {
        error.pointing_at(self.source, Pos(token.start as u32))
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn usage(function: &str, parameters: &[Parameter]) -> String {
    let shown = parameters.iter().map(|parameter| match parameter {
        Parameter::Targets => ", TARGETS",
        Parameter::Attribute => ", ATTRIBUTE",
        Parameter::Pattern => ", PATTERN",
        Parameter::Number => "[, NUMBER]",
    });
    format!("write `{function}({})`", &shown.collect::<String>()[", ".len()..])
}
