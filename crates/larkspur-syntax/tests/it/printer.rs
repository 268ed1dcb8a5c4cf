//! Trees as S-expressions.

use bstr::ByteSlice;
use larkspur_syntax::Symbol;
use larkspur_syntax::ast::{AnnotationId, Branch, Clause, Expr, ForClause, Function, Module, Stmt};

pub fn print(module: &Module<'_>) -> String {
    module.body.iter().map(|statement| Printer(module).statement(statement) + "\n").collect()
}

struct Printer<'a>(&'a Module<'a>);

fn list(head: &str, parts: impl IntoIterator<Item = String>) -> String {
    format!("({head}{})", parts.into_iter().map(|part| format!(" {part}")).collect::<String>())
}

impl Printer<'_> {
    fn name(&self, symbol: Symbol) -> String {
        self.0.symbols.name(symbol).to_owned()
    }

    fn node(&self, head: &str, parts: &[Expr<'_>]) -> String {
        list(head, parts.iter().map(|part| self.expr(part)))
    }

    fn block(&self, body: &[Stmt<'_>]) -> String {
        format!("{{{}}}", body.iter().map(|statement| self.statement(statement)).collect::<Vec<_>>().join(" "))
    }

    fn branch(&self, branch: &Branch<'_>) -> String {
        format!("{} {}", self.expr(&branch.condition), self.block(branch.body))
    }

    fn for_clause(&self, clause: &ForClause<'_>) -> String {
        format!("for {} in {}", self.expr(&clause.target), self.expr(&clause.iterable))
    }

    fn annotation(&self, id: AnnotationId) -> Expr<'_> {
        self.0.annotations[id.as_u32() as usize].expr
    }

    fn function(&self, head: &str, Function { parameters, types, body, .. }: &Function<'_>) -> String {
        let named = parameters.named.iter().map(|(name, default)| {
            self.name(name.symbol) + &default.map(|default| format!("={}", self.expr(&default))).unwrap_or_default()
        });
        let mut parts: Vec<_> = named.collect();
        if parameters.args.is_some() || parameters.positional < parts.len() {
            let args = parameters.args.map(|name| self.name(name.symbol)).unwrap_or_default();
            parts.insert(parameters.positional, format!("*{args}"));
        }
        parts.extend(parameters.kwargs.map(|name| format!("**{}", self.name(name.symbol))));
        let typed = types.parameters.iter().map(|&(name, id)| (self.name(name.symbol) + ":", id));
        let typed = typed.chain(types.result.map(|id| ("->".to_owned(), id)));
        parts.extend(typed.map(|(subject, id)| self.node(&subject, &[self.annotation(id)])));
        list(head, parts.into_iter().chain([self.block(body)]))
    }

    fn statement(&self, statement: &Stmt<'_>) -> String {
        match *statement {
            Stmt::Expr(value) => self.expr(&value),
            Stmt::Assign(_, sides) => self.node("=", sides),
            Stmt::Augmented(_, op, sides) => self.node(&format!("{}=", op.symbol()), sides),
            Stmt::Def(name, function) => self.function(&format!("def {}", self.name(name.symbol)), function),
            Stmt::If(branches, otherwise) => {
                list("if", branches.iter().map(|branch| self.branch(branch)).chain([self.block(otherwise)]))
            }
            Stmt::For(clause, body) => list(&self.for_clause(clause), [self.block(body)]),
            Stmt::While(branch) => list("while", [self.branch(branch)]),
            Stmt::Return(_, value) => self.node("return", value.as_slice()),
            Stmt::Break(_) => "break".to_owned(),
            Stmt::Continue(_) => "continue".to_owned(),
            Stmt::Pass(_) => "pass".to_owned(),
            Stmt::Load(load) => list(
                &format!("load {:?}", load.module),
                load.items.iter().map(|item| format!("{}={:?}", self.name(item.local.symbol), item.name)),
            ),
        }
    }

    fn expr(&self, expr: &Expr<'_>) -> String {
        match *expr {
            Expr::Name(name) => self.name(name.symbol),
            Expr::Int(_, value) => value.to_string(),
            Expr::BigInt(_, radix, digits) => format!("{radix}#{digits}"),
            Expr::Float(_, value) => format!("{value:?}"),
            Expr::String(_, text) => format!("{:?}", self.0.symbols.bytes(text).as_bstr()),
            Expr::Bytes(_, text) => format!("b{:?}", self.0.symbols.bytes(text).as_bstr()),
            Expr::FString(_, pieces) => list(
                "f-string",
                pieces.iter().map(|piece| self.expr(&piece.value) + if piece.repr { "!r" } else { "" }),
            ),
            Expr::List(_, items) => self.node("list", items),
            Expr::Tuple(_, items) => self.node("tuple", items),
            Expr::Dict(_, entries) => self.node("dict", entries.as_flattened()),
            Expr::Comprehension(_, comprehension) => {
                let element = comprehension.key.iter().chain([&comprehension.value]).map(|part| self.expr(part));
                let clauses = comprehension.clauses.iter().map(|clause| match clause {
                    Clause::For(clause) => self.for_clause(clause),
                    Clause::If(condition) => format!("if {}", self.expr(condition)),
                });
                list("comprehension", element.chain(clauses))
            }
            Expr::Unary(_, op, operand) => self.node(op.symbol(), &[*operand]),
            Expr::Binary(_, chain) => list(
                &self.expr(&chain.first),
                chain.links.iter().map(|link| format!("{} {}", link.op.symbol(), self.expr(&link.operand))),
            ),
            Expr::Compare(_, op, operands) => self.node(op.symbol(), operands),
            Expr::And(_, operands) => self.node("and", operands),
            Expr::Or(_, operands) => self.node("or", operands),
            Expr::Conditional(_, choice) => {
                self.node("choose", &[choice.arms.as_flattened(), &[choice.otherwise]].concat())
            }
            Expr::Dot(_, object, name) => self.node(&format!(".{}", self.name(name)), &[*object]),
            Expr::Index(_, operands) => self.node("index", operands),
            Expr::Slice(_, object, bounds) => {
                let bounds = bounds.map(|bound| bound.map_or("_".to_owned(), |bound| self.expr(&bound)));
                list(&format!("slice {}", self.expr(object)), bounds)
            }
            Expr::Call(_, call) => {
                let marks = std::iter::repeat_n(String::new(), call.positional())
                    .chain(call.keywords.iter().map(|&(_, name)| self.name(name) + "="))
                    .chain(call.args.map(|_| "*".to_owned()))
                    .chain(call.kwargs.map(|_| "**".to_owned()));
                let arguments = marks.zip(call.arguments).map(|(mark, value)| mark + &self.expr(value));
                list(&format!("call {}", self.expr(&call.callee)), arguments)
            }
            Expr::Lambda(_, function) => self.function("lambda", function),
            Expr::Ellipsis(_) => "...".to_owned(),
            Expr::Checked(_, id, (_, value)) => self.node("checked", &[self.annotation(id), *value]),
            Expr::Alias(_, id, _) => self.node("type", &[self.annotation(id)]),
        }
    }
}
