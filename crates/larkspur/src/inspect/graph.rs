//! The graph of values, for heap dumps: its roots, and a walk that meets each object once.
//!
//! A walk writes to no object, so other threads may use the frozen ones meanwhile. It holds positions
//! and no borrowed buffers, so it stays sound even if its visitor changes a value.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use larkspur_syntax::with_stack;

use super::node::{Children, Names, Node};
use crate::base::Site;
use crate::embed::Module;
use crate::runtime::{Borrowed, Context, Frozen, Value};

/// Some roots, and every object that they lead to.
///
/// ```
/// use larkspur::hooks::HeapGraph;
/// use larkspur::{Globals, Program, Thread};
///
/// let module = Thread::new().run(&Program::compile("a.star", "x = [[], [[]]]", &Globals::standard())?)?;
/// let mut lists = 0;
/// HeapGraph::new().add_module("a.star", &module).walk(|node, _size| {
///     lists += usize::from(node.type_name() == "list");
///     Ok::<(), larkspur::Error>(())
/// })?;
/// assert_eq!(lists, 4);
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct HeapGraph<'w> {
    roots: Vec<Root<'w>>,
}

/// Something outside the heap that keeps values alive.
#[derive(Debug)]
pub enum Root<'w> {
    /// A call that is under way. A thread's come innermost first.
    Frame {
        /// The function, and the point in it.
        site: Site,
        /// The parameters and locals, which may be unbound. A native function shows none.
        variables: Vec<(&'w str, Option<Node<'w>>)>,
        /// The function itself, and objects that are part of an unfinished expression or loop.
        temporaries: Vec<Node<'w>>,
    },
    /// A module, a frozen value or a handle, with a name for it.
    Held(&'w str, Node<'w>),
}

impl<'w> HeapGraph<'w> {
    /// A graph with no roots.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the frames and handles of the thread, which may be in the middle of an evaluation.
    pub fn add_thread<'a: 'w>(&mut self, cx: Context<'a>) -> &mut Self {
        let object = |value: Value<'a>| value.object().and(Node::of(Borrowed::of(value)));
        for view in cx.frames() {
            let (mut variables, mut temporaries) = (Vec::new(), Vec::new());
            if let Some((function, registers)) = view.running {
                let (locals, rest) = (&function.code().locals, &registers[function.code().locals.len()..]);
                variables.extend(
                    locals.iter().zip(registers).map(|(local, &it)| (&*local.name, Node::of(Borrowed::of(it)))),
                );
                temporaries.extend([function.into()].iter().chain(rest).copied().filter_map(object));
            }
            self.roots.push(Root::Frame { site: view.frame.site(), variables, temporaries });
        }
        self.roots.extend(cx.handles().filter_map(object).map(|node| Root::Held("<handle>", node)));
        self
    }

    /// Gives `read` the graph, with the thread and those that wait for it in a `load` as its first roots. Those others
    /// can be reached only meanwhile.
    pub fn with_threads<R>(self, cx: Context<'_>, read: impl FnOnce(&HeapGraph<'_>) -> R) -> R {
        HeapGraph::new().with_threads_from(0, cx, self, read)
    }

    /// Adds the threads from `level` outwards, and then the roots of `last`.
    fn with_threads_from<R>(
        self,
        level: usize,
        cx: Context<'_>,
        last: HeapGraph<'_>,
        read: impl FnOnce(&HeapGraph<'_>) -> R,
    ) -> R {
        if cx.in_loading_thread(level, |_| ()).is_none() {
            return read(&HeapGraph { roots: self.roots.into_iter().chain(last.roots).collect() });
        }
        let result = cx.in_loading_thread(level, |thread| {
            let mut graph = HeapGraph { roots: self.roots };
            graph.add_thread(thread);
            with_stack(|| graph.with_threads_from(level + 1, cx, last, read))
        });
        result.expect("the thread has just been reached")
    }

    /// Adds a module's globals, the ones that it loaded included.
    pub fn add_module(&mut self, name: &'w str, module: &'w Module) -> &mut Self {
        self.add_held(name, &module.0.slots, Some(Names { file: name, globals: &module.0.names }))
    }

    /// Adds a frozen value.
    pub fn add_value(&mut self, name: &'w str, value: &'w Frozen) -> &mut Self {
        self.add_held(name, value, None)
    }

    fn add_held(&mut self, name: &'w str, value: &'w Frozen, names: Option<Names<'w>>) -> &mut Self {
        self.roots.extend(Node::of(value.borrowed()).map(|node| Root::Held(name, node.named(names))));
        self
    }

    /// The roots, in the order in which they were added.
    pub fn roots(&self) -> &[Root<'w>] {
        &self.roots
    }

    /// Calls `visit` once with each object that the roots lead to, and its size, until that fails.
    ///
    /// The size is in bytes. It includes a list's or table's buffer, and the Rust side of a host value.
    /// A buffer that several strings share counts for the first. The walk itself takes a bit for each
    /// word of the heap, and 16 bytes for each level of nesting that it has to come back to.
    pub fn walk<E>(&self, mut visit: impl FnMut(Node<'w>, usize) -> Result<(), E>) -> Result<(), E> {
        let (mut seen, mut unfinished) = (AddressSet::default(), Vec::new());
        for mut next in self.roots.iter().flat_map(Root::nodes) {
            loop {
                if next.address().is_some_and(|address| seen.insert(address)) {
                    let shared = next.shared_buffer().filter(|&(address, _)| seen.insert(address));
                    visit(next, next.own_size() + shared.map_or(0, |(_, size)| size))?;
                    unfinished.push(next.children());
                }
                let Some(child) = take_child(&mut unfinished) else { break };
                next = child;
            }
        }
        Ok(())
    }
}

/// The next child of the innermost object that has one. An object leaves with its last child, so a
/// chain takes no room.
fn take_child<'w>(unfinished: &mut Vec<Children<'w>>) -> Option<Node<'w>> {
    loop {
        let children = unfinished.last_mut()?;
        let child = children.next();
        if children.is_finished() {
            unfinished.pop();
        }
        if child.is_some() {
            return child;
        }
    }
}

impl<'w> Root<'w> {
    fn nodes(&self) -> impl Iterator<Item = Node<'w>> {
        let (variables, others) = match self {
            Root::Frame { variables, temporaries, .. } => (&variables[..], &temporaries[..]),
            Root::Held(_, node) => (&[][..], std::slice::from_ref(node)),
        };
        variables.iter().filter_map(|&(_, node)| node).chain(others.iter().copied())
    }
}

/// A bit for each word, in the pages that have been touched.
#[derive(Default)]
struct AddressSet(HashMap<usize, [u64; Self::PAGE / 512], RandomState>);

impl AddressSet {
    const PAGE: usize = 4096;

    /// Whether `address` is new.
    fn insert(&mut self, address: usize) -> bool {
        let word = address % Self::PAGE / 8;
        let (bits, bit) = (&mut self.0.entry(address / Self::PAGE).or_default()[word / 64], 1 << (word % 64));
        std::mem::replace(bits, *bits | bit) & bit == 0
    }
}
