//! Tokens to a syntax tree, by recursive descent with one token of lookahead. It stops at the first error.

mod error;
mod expression;
mod fstring;
mod function;
mod statement;
mod types;

use bstr::ByteSlice;

use crate::ast::{Annotation, BlockId, Expr, Module, Name, NameId, Stmt, tree_memory};
use crate::lexer::{Failed, Lexer, Token};
use crate::supervisor::{Unlimited, stopped};
use crate::{Bump, Diagnostic, Dialect, MAX_NESTING, MAX_SOURCE_BYTES, Pos, Source, Supervisor, Symbol, with_stack};

/// How many bytes of text the parser reads between two questions to its supervisor.
const BYTES_PER_CHECK: usize = 32 << 10;

/// Reads a file into a tree that lives in `arena`, however much time and memory that takes.
pub fn parse<'a>(source: &'a Source, arena: &'a Bump, dialect: Dialect) -> Result<Module<'a>, Diagnostic> {
    parse_supervised(source, arena, dialect, &Unlimited)
}

/// Reads a file into a tree that lives in `arena`, for as long as `supervisor` allows.
///
/// The tree remembers the supervisor, so that resolving and compiling it obey the same limits.
pub fn parse_supervised<'a>(
    source: &'a Source,
    arena: &'a Bump,
    dialect: Dialect,
    supervisor: &'a dyn Supervisor,
) -> Result<Module<'a>, Diagnostic> {
    let mut parser = Parser::new(source, arena, dialect, supervisor);
    let body = parser.file();
    let Parser { lexer: Lexer { symbols, error, .. }, names, blocks, annotations, .. } = parser;
    let annotations = arena.alloc_slice_copy(&annotations);
    match body {
        Ok(body) => Ok(Module { source, arena, dialect, body, annotations, symbols, names, blocks, supervisor }),
        Err(Failed) => Err(error.expect("a failure leaves an error")),
    }
}

/// Checks a file against the grammar alone, so that it need not be known which names are predeclared.
pub fn check_syntax(source: &Source, dialect: Dialect) -> Result<(), Diagnostic> {
    parse(source, &Bump::new(), dialect).map(drop)
}

/// Whether a REPL should read another line before it runs this input, which is lines joined by `\n`.
///
/// That is so inside brackets or triple quotes, after a backslash, and in a compound statement until a blank line
/// ends it. It is not so once there is an error that no further line could mend.
pub fn is_incomplete(source: &Source, dialect: Dialect) -> bool {
    let arena = Bump::new();
    let mut parser = Parser::new(source, &arena, dialect, &Unlimited);
    let after_blank_line = source.text().rsplit_str("\n").next().is_some_and(|line| line.trim_ascii().is_empty());
    match parser.file() {
        Ok([.., Stmt::Def(..) | Stmt::If(..) | Stmt::For(..) | Stmt::While(..)]) => !after_blank_line,
        Ok(_) => false,
        Err(Failed) => parser.lexer.incomplete || (parser.wants_block && !after_blank_line),
    }
}

type Parsed<T> = Result<T, Failed>;

/// Reads an expression of some kind, and leaves it on the stack.
type Rule<'a> = fn(&mut Parser<'a>) -> Parsed<()>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    arena: &'a Bump,
    /// The elements of the sequences that are being read, innermost last. Each moves to the arena once it is whole.
    exprs: Vec<Expr<'a>>,
    keywords: Vec<(Pos, Symbol)>,
    stmts: Vec<Stmt<'a>>,
    annotations: Vec<Annotation<'a>>,
    names: u32,
    blocks: u32,
    depth: u32,
    /// The greatest depth within the operand that is being read. In the tree, a suffix such as `.a` or `(b)` is the
    /// parent of all that comes before it, so each adds one to this.
    deepest: u32,
    in_annotation: bool,
    /// Whether the text ended where a block should have started.
    wants_block: bool,
    supervisor: &'a dyn Supervisor,
    /// The offset at which the supervisor is next asked.
    check_at: usize,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Source, arena: &'a Bump, dialect: Dialect, supervisor: &'a dyn Supervisor) -> Self {
        Self {
            lexer: Lexer::new(source.text(), source.start(), arena, dialect),
            arena,
            exprs: Vec::with_capacity(32),
            keywords: Vec::with_capacity(16),
            stmts: Vec::with_capacity(16),
            annotations: Vec::new(),
            names: 0,
            blocks: 0,
            depth: 0,
            deepest: 0,
            in_annotation: false,
            wants_block: false,
            supervisor,
            check_at: BYTES_PER_CHECK,
        }
    }

    fn file(&mut self) -> Parsed<&'a [Stmt<'a>]> {
        check_encoding(self.lexer.text, self.lexer.dialect).map_err(|error| self.lexer.fail(error))?;
        self.next_token();
        with_stack(|| self.statements_until(Token::End))
    }

    /// Moves to the next token.
    #[inline(never)]
    fn next_token(&mut self) {
        if self.lexer.offset < self.lexer.pause_at { self.lexer.scan() } else { self.next_token_after_pause() }
    }

    #[inline(never)]
    fn next_token_after_pause(&mut self) {
        if self.lexer.offset >= self.check_at {
            return self.next_token_if_allowed();
        }
        self.lexer.pause_at = self.check_at;
        if self.lexer.at_line_start { self.lexer.start_line() } else { self.next_token() }
    }

    /// Asks the supervisor. Once it has refused, every token is an error.
    #[cold]
    #[inline(never)]
    fn next_token_if_allowed(&mut self) {
        let stacks = size_of_val(&*self.exprs) + size_of_val(&*self.keywords) + size_of_val(&*self.stmts);
        let memory = tree_memory(self.arena, &self.lexer.symbols) + stacks + size_of_val(&*self.annotations);
        if self.lexer.error.is_none() && self.supervisor.may_continue(memory) {
            self.check_at = self.lexer.offset + BYTES_PER_CHECK;
            self.next_token_after_pause();
        } else {
            (self.check_at, self.lexer.pause_at) = (0, 0);
            self.lexer.token = self.lexer.reject(stopped(self.lexer.pos()));
        }
    }

    /// Passes a name and `=`, if those are next.
    #[inline(always)]
    fn name_and_equals(&mut self) -> Option<Symbol> {
        let name = self.lexer.name_and_equals()?;
        self.next_token();
        Some(name)
    }

    #[inline(always)]
    fn at(&self, token: Token) -> bool {
        self.lexer.token == token
    }

    /// Passes the current token, and gives its position.
    #[inline(always)]
    fn advance(&mut self) -> Pos {
        let pos = self.lexer.pos();
        self.next_token();
        pos
    }

    #[inline(always)]
    fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.next_token();
        }
        found
    }

    /// Passes a keyword or punctuation mark that must come next.
    #[inline(always)]
    fn expect(&mut self, token: Token) -> Parsed<Pos> {
        if self.at(token) { Ok(self.advance()) } else { Err(self.expected_one_of(&[token])) }
    }

    /// After an element in brackets, passes a comma or makes sure that `close` is next.
    #[inline(always)]
    fn separator(&mut self, close: Token) -> Parsed<()> {
        if self.eat(Token::Comma) || self.at(close) {
            Ok(())
        } else {
            Err(self.expected_one_of(&[Token::Comma, close]))
        }
    }

    #[inline(always)]
    fn identifier(&mut self) -> Parsed<(Pos, Symbol)> {
        if !self.at(Token::Name) {
            return Err(self.expected("a name"));
        }
        let symbol = self.lexer.symbol;
        Ok((self.advance(), symbol))
    }

    #[inline(always)]
    fn name(&mut self) -> Parsed<Name> {
        let (pos, symbol) = self.identifier()?;
        Ok(self.new_name(pos, symbol))
    }

    #[inline(always)]
    fn new_name(&mut self, pos: Pos, symbol: Symbol) -> Name {
        self.names += 1;
        Name { pos, symbol, id: NameId::from_u32(self.names - 1) }
    }

    fn new_block(&mut self) -> BlockId {
        self.blocks += 1;
        BlockId::from_u32(self.blocks - 1)
    }

    #[inline(always)]
    fn push(&mut self, expr: Expr<'a>) -> Parsed<()> {
        // Unlike `push`, this makes room first, so that the node is built in place.
        self.exprs.extend([expr]);
        Ok(())
    }

    #[inline(always)]
    fn pop(&mut self) -> Expr<'a> {
        self.exprs.pop().expect("a rule leaves an expression")
    }

    /// Moves the last expressions into the arena.
    #[inline(always)]
    fn pop_array<const N: usize>(&mut self) -> &'a [Expr<'a>; N] {
        let array = self.arena.alloc(*self.exprs.last_chunk().expect("each rule leaves an expression"));
        self.exprs.truncate(self.exprs.len() - N);
        array
    }

    /// Replaces the expressions from `start` by one node.
    #[inline(always)]
    fn reduce(&mut self, start: usize, node: impl FnOnce(&'a [Expr<'a>]) -> Expr<'a>) -> Parsed<()> {
        let parts = finish(self.arena, &mut self.exprs, start);
        self.push(node(parts))
    }

    /// Follows a rule, and gives its result.
    #[inline(always)]
    fn take(&mut self, rule: Rule<'a>) -> Parsed<Expr<'a>> {
        rule(self)?;
        Ok(self.pop())
    }

    /// Reads something one level deeper. Every cycle in the grammar passes through here.
    #[inline(always)]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        self.reach(self.depth)?;
        let result = with_stack(|| read(self));
        self.depth -= 1;
        result
    }

    #[inline(always)]
    fn reach(&mut self, depth: u32) -> Parsed<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_NESTING { Err(self.too_deep()) } else { Ok(()) }
    }
}

/// Moves the top of a stack, from `start`, into the arena.
#[inline(always)]
fn finish<'a, T: Copy>(arena: &'a Bump, stack: &mut Vec<T>, start: usize) -> &'a [T] {
    let items = match stack[start..] {
        // These are common, and too short to be worth a call of `memcpy`.
        [] => &[][..],
        [only] => arena.alloc([only]),
        ref items => arena.alloc_slice_copy(items),
    };
    stack.truncate(start);
    items
}

/// Refuses a file that is too large, or was saved in a form that would be misread.
fn check_encoding(text: &[u8], dialect: Dialect) -> Result<(), Diagnostic> {
    if text.len() > MAX_SOURCE_BYTES {
        return Err(Diagnostic::new(Pos(0), format!("the file is larger than {} MiB", MAX_SOURCE_BYTES >> 20)));
    }
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = text {
        return Err(Diagnostic::new(Pos(0), "the file is encoded as UTF-16").with_help("save it as UTF-8"));
    }
    if !dialect.raw_bytes
        && let Err(error) = str::from_utf8(text)
    {
        let pos = Pos(error.valid_up_to() as u32);
        return Err(Diagnostic::new(pos, "the file is not valid UTF-8").with_help("save it as UTF-8"));
    }
    // A carriage return is mere white space, so a comment would swallow the rest of such a file.
    if text.find_byte(b'\n').is_none()
        && let Some(offset) = text.trim_ascii_end().find_byte(b'\r')
    {
        let error = Diagnostic::new(Pos(offset as u32), "the file's lines end in a carriage return alone");
        return Err(error.with_help("save it with LF or CR LF line ends"));
    }
    Ok(())
}
