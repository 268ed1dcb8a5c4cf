//! What an annotation may contain.
//!
//! It is evaluated at the top level, wherever it is written, so it cannot use a local. Bazel has rules of its own: a
//! fixed set of type names, which no variable shadows.

use cranelift_entity::EntityRef;

use super::Resolver;
use super::blocks::Meaning;
use crate::ast::{AnnotationId, Chain, Expr, FunctionTypes, Name};
use crate::scope::Hoisted;
use crate::{BinaryOp, Diagnostic, Symbol};

/// Bazel's types, with the number of arguments that each takes. `tuple` takes any number from one up.
const BAZEL_TYPES: [(&str, usize); 12] = [
    ("None", 0),
    ("bool", 0),
    ("float", 0),
    ("int", 0),
    ("str", 0),
    ("Collection", 1),
    ("Sequence", 1),
    ("list", 1),
    ("set", 1),
    ("tuple", 1),
    ("Mapping", 2),
    ("dict", 2),
];

fn is_union(chain: &Chain<'_>) -> bool {
    chain.links[0].op == BinaryOp::Or
}

impl Resolver<'_> {
    /// Resolves the types in a `def`'s first line. Its type parameters stay in scope until the caller's block closes.
    pub(super) fn signature(&mut self, types: &FunctionTypes<'_>) {
        if self.dialect.type_checks && self.dialect.has_type_values() {
            self.declare_type_parameters(types.type_parameters);
        }
        for annotation in types.parameters.iter().map(|&(_, annotation)| annotation).chain(types.result) {
            self.annotation(annotation);
        }
    }

    pub(super) fn alias(&mut self, definition: AnnotationId, parameters: &[Symbol]) {
        let block = self.shadowed.len();
        self.declare_type_parameters(parameters);
        self.annotation(definition);
        self.close_block(block);
    }

    fn declare_type_parameters(&mut self, names: &[Symbol]) {
        for (index, &name) in (0..).zip(names) {
            self.shadowed.push((name, std::mem::replace(&mut self.meanings[name], Meaning::TypeParameter(index))));
        }
    }

    pub(super) fn annotation(&mut self, id: AnnotationId) {
        let (expr, mut is_constant) = (&self.annotations[id.index()].expr, true);
        if self.dialect.bazel_version.is_some() {
            self.bazel_type(expr);
        } else {
            self.type_expr(expr, &mut is_constant);
        }
        if self.dialect.type_checks {
            self.resolution.annotations.push(Hoisted { id, statement: self.top_level_statement, is_constant });
        }
    }

    fn type_expr(&mut self, expr: &Expr<'_>, is_constant: &mut bool) {
        self.nested(|resolver| match *expr {
            Expr::Name(name) => *is_constant &= resolver.type_name(name),
            Expr::Ellipsis(_) => {}
            Expr::Dot(_, object, _) => resolver.type_expr(object, is_constant),
            Expr::Tuple(_, items) | Expr::List(_, items @ [_, _, ..]) => {
                items.iter().for_each(|item| resolver.type_expr(item, is_constant));
            }
            // The first of two arguments may be a list of any length, as in `typing.Callable[[A], R]`.
            Expr::Index(_, [generic, Expr::Tuple(_, [Expr::List(_, first), second])]) => {
                first.iter().chain([generic, second]).for_each(|part| resolver.type_expr(part, is_constant));
            }
            Expr::Index(_, operands) => operands.iter().for_each(|part| resolver.type_expr(part, is_constant)),
            Expr::Binary(_, chain) if is_union(chain) => {
                chain.operands().for_each(|operand| resolver.type_expr(operand, is_constant));
            }
            _ => resolver.report(not_a_type(expr)),
        });
    }

    /// Resolves a name in an annotation, and says whether it is predeclared.
    fn type_name(&mut self, name: Name) -> bool {
        if let Meaning::Local { .. } = self.meanings[name.symbol] {
            let message = format!("an annotation cannot use the local variable {}", self.quote(name.symbol));
            let help = "annotations are evaluated once, at the top level; use `isinstance` for a type that varies";
            self.report(Diagnostic::new(name.pos, message).with_help(help));
        } else {
            self.use_name(name);
        }
        matches!(self.meanings[name.symbol], Meaning::Predeclared(_))
    }

    fn bazel_type(&mut self, expr: &Expr<'_>) {
        self.nested(|resolver| match *expr {
            Expr::Name(name) => resolver.bazel_name(name, 0),
            Expr::Binary(_, chain) if is_union(chain) => chain.operands().for_each(|it| resolver.bazel_type(it)),
            Expr::Index(_, [Expr::Name(name), arguments]) if resolver.dialect.type_checks => {
                let arguments = arguments.subscripts();
                resolver.bazel_name(*name, arguments.len());
                arguments.iter().for_each(|argument| resolver.bazel_type(argument));
            }
            Expr::Index(pos, [Expr::Name(_), _]) => {
                let error = Diagnostic::new(pos, "Bazel does not allow type arguments in a signature");
                resolver.report(error.with_help("it does with --experimental_starlark_type_checking"));
            }
            _ => resolver.error(expr.pos(), "Bazel does not allow this expression as a type"),
        });
    }

    fn bazel_name(&mut self, name: Name, given: usize) {
        let (text, quoted) = (self.symbols.name(name.symbol), self.quote(name.symbol));
        match BAZEL_TYPES.iter().find(|(known, _)| *known == text) {
            Some(&(_, count)) if count == given || (text == "tuple" && given > 0) => {}
            Some(&(_, count)) => {
                let plural = if count == 1 { "" } else { "s" };
                self.error(name.pos, format!("{quoted} takes {count} type argument{plural} in Bazel, got {given}"));
            }
            None => {
                let help = format!("its types are {}", BAZEL_TYPES.map(|(known, _)| known).join(", "));
                self.report(Diagnostic::new(name.pos, format!("Bazel has no type {quoted}")).with_help(help));
            }
        }
    }
}

#[cold]
fn not_a_type(expr: &Expr<'_>) -> Diagnostic {
    let (what, help) = match expr {
        Expr::String(..) => ("a string", "write the type without quotes"),
        Expr::List(..) => ("a list of fewer than two types", "for a list of `T`, write `list[T]`"),
        Expr::Dict(..) => ("a dict", "write `dict[K, V]`"),
        Expr::Call(..) => ("a call", "assign its result to a global, and use that"),
        _ => ("this expression", "an annotation has only names, dots, `[...]`, `|`, tuples and lists"),
    };
    Diagnostic::new(expr.pos(), format!("{what} cannot be a type")).with_help(help)
}
