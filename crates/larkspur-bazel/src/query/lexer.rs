//! Divides a query into words and punctuation.

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A name, pattern or number, with or without quotes.
    Word,
    Open,
    Close,
    Comma,
    Equals,
    Let,
    In,
    Set,
    Operator(Operator),
    /// A quote that is never closed.
    Unclosed,
    End,
}

/// An operation on two sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    /// Without any quotes.
    pub text: &'t str,
    /// The offset of the first byte in the query.
    pub start: usize,
    /// The offset after the last byte.
    pub end: usize,
}

/// The first token at or after the offset `from`.
pub(super) fn token_at(query: &str, from: usize) -> Token<'_> {
    let rest = query[from..].trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']);
    let start = query.len() - rest.len();
    let token = |kind, length| Token { kind, text: &rest[..length], start, end: start + length };
    match rest.chars().next() {
        None => Token { kind: Kind::End, text: "", start: from, end: from },
        Some('(') => token(Kind::Open, 1),
        Some(')') => token(Kind::Close, 1),
        Some(',') => token(Kind::Comma, 1),
        Some('=') => token(Kind::Equals, 1),
        Some('+') => token(Kind::Operator(Operator::Union), 1),
        Some('^') => token(Kind::Operator(Operator::Intersect), 1),
        Some('-') => token(Kind::Operator(Operator::Except), 1),
        Some(quote @ ('"' | '\'')) => match rest[1..].split_once(quote) {
            Some((text, _)) => Token { text, ..token(Kind::Word, text.len() + 2) },
            None => token(Kind::Unclosed, 1),
        },
        Some(first) => {
            // Canonical names of repositories have `+` in them, so there it does not mean a union.
            let takes_plus = rest.starts_with("@@");
            let continues = |c: char| c.is_alphanumeric() || "*/@.-_:$~[]".contains(c) || (takes_plus && c == '+');
            let length = rest.len() - rest[first.len_utf8()..].trim_start_matches(continues).len();
            let kind = match &rest[..length] {
                "let" => Kind::Let,
                "in" => Kind::In,
                "set" => Kind::Set,
                "union" => Kind::Operator(Operator::Union),
                "intersect" => Kind::Operator(Operator::Intersect),
                "except" => Kind::Operator(Operator::Except),
                _ => Kind::Word,
            };
            token(kind, length)
        }
    }
}
