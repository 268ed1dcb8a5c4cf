// The shapes of the flame graph, made from a metric's tree of calls. Nothing here touches the page.
//
// A tree is columns with an entry for each node, and a node comes after its parent:
//   parents, functions   the index of each, or -1 at the root
//   costs, bases         what the node itself costs, now and in the base profile; bases may be null
// A box of the graph is { fn, cost, base, parent }, and childrenOf gives the boxes below it.
"use strict";

// Stands for the function of all the top levels, once they are merged.
const ALL_TOP_LEVELS = -2;

// The tree in which the top levels of all files are one function, directly below the root. So a macro
// is one box, however many files call it and however those were loaded.
function mergeTopLevels(tree, isTopLevel) {
  const merged = { parents: [-1], functions: [-1], costs: [0], bases: [0] };
  const known = new Map();
  const nodeOf = [];
  tree.parents.forEach((oldParent, old) => {
    let node = 0;
    if (old > 0) {
      const [parent, fn] = isTopLevel(tree.functions[old]) ? [0, ALL_TOP_LEVELS] : [nodeOf[oldParent], tree.functions[old]];
      const edge = `${parent} ${fn}`;
      if (!known.has(edge)) {
        known.set(edge, merged.parents.length);
        merged.parents.push(parent);
        merged.functions.push(fn);
        merged.costs.push(0);
        merged.bases.push(0);
      }
      node = known.get(edge);
    }
    nodeOf.push(node);
    merged.costs[node] += tree.costs[old];
    merged.bases[node] += tree.bases?.[old] ?? 0;
  });
  return merged;
}

// The root box of the graph that has callees below their callers.
function topDown(tree) {
  const boxes = tree.parents.map((_, node) => {
    return { fn: tree.functions[node], cost: tree.costs[node], base: tree.bases?.[node] ?? 0, children: [] };
  });
  for (let node = boxes.length - 1; node > 0; node--) {
    const [box, parent] = [boxes[node], boxes[tree.parents[node]]];
    box.parent = parent;
    parent.children.push(box);
    parent.cost += box.cost;
    parent.base += box.base;
  }
  return boxes[0];
}

// The root box of the graph that starts at the functions which do the work, with callers below.
// Whole, it can be far larger than the tree, so a box's children are made only when it is drawn. Until
// then it keeps its stacks, each as [the node where it ends, the node that is next on the way up].
function inverted(tree) {
  const stacks = tree.parents.map((_, node) => [node, node]).filter(([node]) => tree.costs[node] || tree.bases?.[node]);
  const sum = (column) => column?.reduce((a, b) => a + b, 0) ?? 0;
  return { fn: -1, cost: sum(tree.costs), base: sum(tree.bases), tree, stacks };
}

// The boxes below a box, with the widest on the left.
function childrenOf(box) {
  if (!box.children) {
    const { tree } = box;
    const byFunction = new Map();
    for (const [end, next] of box.stacks.filter(([, next]) => next > 0)) {
      const fn = tree.functions[next];
      if (!byFunction.has(fn)) byFunction.set(fn, { fn, cost: 0, base: 0, parent: box, tree, stacks: [] });
      const child = byFunction.get(fn);
      child.cost += tree.costs[end];
      child.base += tree.bases?.[end] ?? 0;
      child.stacks.push([end, tree.parents[next]]);
    }
    box.children = [...byFunction.values()];
  }
  return box.children.sort((a, b) => b.cost - a.cost || a.fn - b.fn);
}

// Where to draw the boxes when `zoomed` fills the width: { box, left, width, depth, isOuter }, with left
// and width as fractions. Those narrower than `minWidth` are left out.
function layOut(zoomed, minWidth) {
  const outer = [];
  for (let box = zoomed.parent; box; box = box.parent) outer.unshift(box);
  const placed = outer.map((box, depth) => ({ box, left: 0, width: 1, depth, isOuter: true }));
  const pending = [{ box: zoomed, left: 0, width: 1, depth: outer.length }];
  while (pending.length) {
    const place = pending.pop();
    placed.push(place);
    let { left } = place;
    for (const box of childrenOf(place.box)) {
      const width = box.cost / zoomed.cost;
      if (!(width >= minWidth)) break;
      pending.push({ box, left, width, depth: place.depth + 1 });
      left += width;
    }
  }
  return placed;
}
