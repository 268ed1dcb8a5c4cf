//! Finds the parts of a call in its source text, since compiled code knows only where the call starts.

use larkspur::{Context, Error};
use larkspur_syntax::Pos;

/// The text of a file that has compiled, from a place in it.
pub(super) struct CallText<'t> {
    text: &'t [u8],
    at: usize,
}

impl<'t> CallText<'t> {
    /// Goes to the opening parenthesis of the call at `start`, which is that or the name before it.
    pub fn at(text: &'t [u8], start: Pos) -> Option<Self> {
        let mut call = Self { text, at: start.0 as usize };
        call.word();
        call.space();
        (call.peek()? == b'(').then_some(call)
    }

    pub fn position(&self) -> Pos {
        Pos(self.at as u32)
    }

    /// Goes past `keyword =` among the call's own arguments, and says where the keyword is.
    pub fn keyword(&mut self, keyword: &[u8]) -> Option<Pos> {
        let mut depth = 0;
        loop {
            self.space();
            let start = self.position();
            match self.peek()? {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth == 1 => return None,
                b')' | b']' | b'}' => depth -= 1,
                b'"' | b'\'' => {
                    self.string()?;
                    continue;
                }
                byte if is_in_word(byte) => {
                    let is_it = self.word() == keyword && depth == 1;
                    self.space();
                    if is_it && matches!(self.text[self.at..], [b'=', next, ..] if next != b'=') {
                        self.at += 1;
                        return Some(start);
                    }
                    continue;
                }
                _ => {}
            }
            self.at += 1;
        }
    }

    /// The argument that starts here, if it is made only of string literals without escapes, `+` and parentheses.
    pub fn literal(&mut self) -> Option<String> {
        let (mut text, mut depth) = (String::new(), 0);
        loop {
            self.space();
            match self.peek()? {
                b'"' | b'\'' => {
                    text += str::from_utf8(self.string()?).ok().filter(|contents| !contents.contains('\\'))?;
                    continue;
                }
                b',' | b')' if depth == 0 => return Some(text),
                b'(' => depth += 1,
                b')' => depth -= 1,
                b'+' => {}
                _ => return None,
            }
            self.at += 1;
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t [u8] {
        let rest = self.text.get(self.at..).unwrap_or_default();
        let taken = &rest[..rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn word(&mut self) -> &'t [u8] {
        self.skip_while(is_in_word)
    }

    fn space(&mut self) {
        self.skip_while(|byte| byte.is_ascii_whitespace() || byte == b'\\');
        while self.peek() == Some(b'#') {
            self.skip_while(|byte| byte != b'\n');
            self.skip_while(|byte| byte.is_ascii_whitespace() || byte == b'\\');
        }
    }

    /// Goes past a string literal, and gives what is between its quotes.
    fn string(&mut self) -> Option<&'t [u8]> {
        let triple = [self.peek()?; 3];
        let quote = if self.text[self.at..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
        self.at += quote.len();
        let start = self.at;
        while !self.text.get(self.at..)?.starts_with(quote) {
            self.at += if self.peek()? == b'\\' { 2 } else { 1 };
        }
        self.at += quote.len();
        Some(&self.text[start..self.at - quote.len()])
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Points an error at the innermost call under way that spells out `keyword`. Macros mostly pass on `**kwargs`, so that
/// is usually where the user wrote the argument.
#[cold]
pub(super) fn at_argument(cx: Context<'_>, error: Error, keyword: &[u8]) -> Error {
    if error.kind().is_limit() || error.position().is_some() {
        return error;
    }
    let found = cx.with_frames(|frames| {
        frames
            .filter_map(|frame| {
                let site = frame.site();
                let (source, start) = site.position().filter(|(source, _)| source.name() != "<builtins>")?;
                Some((source.clone(), CallText::at(source.text(), start)?.keyword(keyword)?))
            })
            .next()
    });
    match found {
        Some((source, position)) => error.pointing_at(&source, position),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use larkspur_syntax::Pos;

    use super::CallText;

    #[test]
    fn only_the_calls_own_keyword_is_found() {
        let text = "f \\\n(g(name = 'a'), '''name = )''', name == 1, # name = 'b'\n x = \"\\\"\", name = ('c' + 'd'),)";
        let mut call = CallText::at(text.as_bytes(), Pos(0)).unwrap();
        assert_eq!(call.position(), Pos(4));
        assert_eq!(call.keyword(b"name").map(|it| it.0 as usize), text.rfind("name"));
        assert_eq!(call.literal().as_deref(), Some("cd"));
        let mut call = CallText::at(b"f(name = 'a' + b) + g(x = 1)", Pos(0)).unwrap();
        assert_eq!((call.keyword(b"name"), call.literal()), (Some(Pos(2)), None));
        assert_eq!(CallText::at(b"f(name = 'a') + g(x = 1)", Pos(0)).unwrap().keyword(b"x"), None);
    }
}
