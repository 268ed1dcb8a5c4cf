//! Reference pages in Markdown.

use std::collections::HashMap;
use std::fmt;

use crate::base::Result;
use crate::embed::docstring::{code, escaped, fenced, tidy, to_markdown};
use crate::embed::globals::Globals;
use crate::embed::module::Module;
use crate::embed::thread::Thread;
use crate::runtime::{Context, Frozen, Methods, Struct, Typed, Value};
use crate::text::brief;

/// A signature that is longer has a line for each parameter.
const WIDTH: usize = 100;

/// A reference page, which `Display` gives as Markdown.
///
/// Each name has a section, with its signature or its value, and its docstring. So has each method of a host's value,
/// and each function in a struct or a namespace. Names that start with `_` are left out. Making the page obeys the
/// [current](crate::Budget::current) budget.
///
/// ```
/// use larkspur::{Globals, Reference, native};
///
/// let glob = native!(
///     /// The files that match.
///     fn glob(cx, include: Vec<&str>) -> larkspur::Result<Vec<String>> { Ok(Vec::new()) }
/// );
/// let globals = Globals::standard().builder().function(glob).build()?;
/// let page = Reference::new("Built-ins").without(&Globals::standard()).globals(&globals)?.to_string();
/// assert!(page.contains("def glob(include: list[str]) -> list[str]") && !page.contains("len"));
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reference {
    text: String,
    left_out: Vec<Globals>,
}

impl Reference {
    /// A page that has only its title.
    pub fn new(title: &str) -> Self {
        Reference { text: format!("# {}\n", escaped(&title.replace(['\n', '\r'], " "))), left_out: Vec::new() }
    }

    /// Leaves out of what is added later the names that have the same values in `known`, such as the standard ones.
    pub fn without(mut self, known: &Globals) -> Self {
        self.left_out.push(known.clone());
        self
    }

    /// Adds predeclared names, in alphabetical order.
    pub fn globals(self, globals: &Globals) -> Result<Self> {
        let mut names: Vec<_> = globals.names().collect();
        names.sort_unstable();
        self.add(None, &mut names.into_iter().filter_map(|name| Some((name.to_owned(), globals.get(name)?))))
    }

    /// Adds a module's docstring, then its globals in the order of the source.
    pub fn module(self, module: &Module) -> Result<Self> {
        self.add(module.doc(), &mut module.names().filter_map(|name| Some((name.to_owned(), module.get(name)?))))
    }

    /// Adds the methods of a host type of which no predeclared name is a value.
    pub fn methods(self, methods: &'static Methods) -> Result<Self> {
        let named =
            |(_, method): (_, Value<'_>)| Some((method.as_builtin()?.native().name().into(), Frozen::of(method)?));
        self.add(None, &mut methods.iter().filter_map(named))
    }

    fn add(self, doc: Option<&str>, values: &mut dyn Iterator<Item = (String, Frozen)>) -> Result<Self> {
        let Reference { text, left_out } = self;
        let text = Thread::new().scope(|cx| {
            let mut writer = Writer { cx, text, described: HashMap::new() };
            writer.doc(doc, 1)?;
            for (name, value) in values {
                let value = value.get(cx);
                let is_known = left_out.iter().any(|known| known.get(&name).is_some_and(|it| it.get(cx).is(value)));
                if !is_known && !name.starts_with('_') {
                    writer.section(&name, value, 2)?;
                }
            }
            Result::<_>::Ok(writer.text)
        })?;
        Ok(Reference { text, left_out })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

struct Writer<'a> {
    cx: Context<'a>,
    text: String,
    /// The name under which each group of fields or table of methods has been described, by its address.
    described: HashMap<usize, String>,
}

impl<'a> Writer<'a> {
    fn paragraph(&mut self, text: &str) -> Result<()> {
        self.cx.charge_bytes(text.len())?;
        self.cx.check_memory(self.text.len() + text.len())?;
        self.text.extend(["\n", text, "\n"]);
        Ok(())
    }

    fn doc(&mut self, doc: Option<&str>, level: usize) -> Result<()> {
        doc.map_or(Ok(()), |doc| self.paragraph(&to_markdown(doc, level)))
    }

    /// Describes `value` under a heading of that `level`.
    fn section(&mut self, name: &str, value: Value<'a>, level: usize) -> Result<()> {
        self.cx.charge(1)?;
        self.paragraph(&format!("{} {}", "#".repeat(level), code(name)))?;
        if let Some(mut function) = value.describe() {
            function.name = name.to_owned();
            let line = format!("def {function}");
            self.paragraph(&fenced("python", &if line.len() > WIDTH { format!("def {function:#}") } else { line }))?;
            return self.doc(function.doc.as_deref(), level);
        }
        if let Some(first) = self.described.get(&value.bits()) {
            return self.paragraph(&format!("Another name for {}.", code(first)));
        }
        let (host, mut members) = (value.as_host(), self.fields(value)?);
        let (doc, methods) = match host {
            Some(host) => host.ask(self.cx, |data| Ok((data.doc().and_then(tidy), data.methods())))?,
            None => (None, None),
        };
        // A group of functions has no value worth showing.
        if members.is_empty() && value.type_name() != "module" {
            self.paragraph(&fenced("python", &format!("{name} = {}", brief(self.cx, value))))?;
        }
        let address = methods.map(|methods| std::ptr::from_ref(methods).addr());
        let sibling = address.and_then(|address| self.described.get(&address)).map(|first| code(first));
        if let (Some((methods, address)), None) = (methods.zip(address), &sibling) {
            self.described.insert(address, name.to_owned());
            members.extend(methods.iter());
        }
        if !members.is_empty() {
            self.described.insert(value.bits(), name.to_owned());
        }
        self.doc(doc.as_deref(), level)?;
        sibling.map_or(Ok(()), |first| self.paragraph(&format!("It has the methods of {first}.")))?;
        // Markdown has six levels of heading, and a docstring needs one of them.
        let mut members = members.into_iter().filter(|(member, _)| level < 5 && !member.starts_with('_'));
        members.try_for_each(|(member, value)| self.section(&format!("{name}.{member}"), value, level + 1))
    }

    /// The fields of a value that groups functions. A struct of mere data has none.
    fn fields(&self, value: Value<'a>) -> Result<Vec<(&'a str, Value<'a>)>> {
        let fields = value.as_struct().or_else(|| value.as_host()?.fields()).into_iter().flat_map(Struct::fields);
        let fields: Vec<_> = fields.filter_map(|(name, value)| Some((name.to_str()?, value))).collect();
        self.cx.charge(fields.len())?;
        let is_data = |&(_, field): &(_, Value<'a>)| {
            !matches!(field.typed(), Typed::Function | Typed::Host(_) | Typed::Struct(_))
        };
        Ok(if fields.iter().all(is_data) { Vec::new() } else { fields })
    }
}
