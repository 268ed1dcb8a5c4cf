
// Draws a report page from its data, and answers the reader's clicks.
//
// In the data, a function is an index into `functions`, which holds [name, kind], and a place is
// [index into `files`, line]. In a comparison, the figures of lines and calls are changes. Each metric has:
//   tables    { name, headings, omitted, rows: [texts, values of the leading cells, function, place] }
//   tree      the tree of calls, with the weight of one sample now and in the base
//   hottest   for each function, the place of its costliest line
//   lines     [place, self, total], costliest first
//   calls     [caller, callee, place, total], costliest first
// Strings from the data go only into text nodes and tooltips.

const ROW_HEIGHT = 20;
const MIN_BOX_WIDTH = 0.001;
const MAX_NEIGHBOURS = 200;
// Rows beyond these are drawn on request, so that the page opens at once.
const FIRST_ROWS = 200;
// A source file with more lines is drawn only this far around the chosen one.
const MAX_SOURCE_LINES = 3000;
const STANDARD_ERRORS = 3;

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const state = {
  metric: data.metrics.find((metric) => metric.name === data.chosen),
  table: null,
  sort: null,
  rowLimit: FIRST_ROWS,
  isInverted: false,
  tree: null,
  zoomed: null,
  height: 0,
  fn: null,
  place: null,
};

const nameOf = (fn) => (fn === ALL_TOP_LEVELS ? "<toplevel>" : fn < 0 ? "all" : data.functions[fn][0]);
const kindOf = (fn) => (fn === ALL_TOP_LEVELS ? "toplevel" : fn < 0 ? "phase" : data.functions[fn][1]);
const placeText = (place) => (place ? `${data.files[place[0]].name}:${place[1]}` : "");
const searchTerm = () => $("input[type=search]").value.toLowerCase();
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(2)}%`;

function formatValue(value) {
  const [scale, suffix] = state.metric.scales.find(([size]) => Math.abs(value) >= size) ?? [1, ""];
  return (scale === 1 ? value : (value / scale).toFixed(2)) + suffix;
}

// A cost, or in a comparison a change.
const formatFigure = (value) => (data.compared && value > 0 ? "+" : "") + formatValue(value);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

function drawTabs(nav, names, chosen, choose) {
  const tab = (name, index) => element("button", { ariaPressed: index === chosen, onclick: () => choose(index) }, name);
  nav.replaceChildren(...names.map(tab));
}

// A row of a table, whose first `figureCount` cells are figures. With an action, a click or Enter runs that.
function tableRow(tag, cells, figureCount, action) {
  const row = element("tr", {}, ...cells.map((cell, at) => element(tag, { className: at < figureCount ? "" : "text" }, cell)));
  const onkeydown = (event) => event.key === "Enter" && action();
  return action ? Object.assign(row, { tabIndex: 0, onclick: action, onkeydown }) : row;
}

const table = (heading, rows) => element("table", {}, element("thead", {}, heading), element("tbody", {}, ...rows));

// The flame graph

function buildGraph() {
  const { tree } = state.metric;
  state.tree = $("#merge").checked ? mergeTopLevels(tree, (fn) => kindOf(fn) === "toplevel") : tree;
  state.zoomed = state.isInverted ? inverted(state.tree) : topDown(state.tree);
  drawTabs($("#directions"), ["Top down", "Inverted"], Number(state.isInverted), (index) => {
    state.isInverted = index === 1;
    buildGraph();
  });
  drawGraph();
}

// A box's change since the base, or 0 if that is within the sampling error.
function changeOf({ cost, base }) {
  const [weight, baseWeight] = state.metric.tree.weights;
  return Math.abs(cost - base) > STANDARD_ERRORS * Math.sqrt(cost * weight + base * baseWeight) ? cost - base : 0;
}

function drawGraph() {
  const placed = layOut(state.zoomed, MIN_BOX_WIDTH);
  const [whole, term] = [placed[0].box.cost, searchTerm()];
  const isFound = (fn) => term !== "" && fn !== -1 && nameOf(fn).toLowerCase().includes(term);
  const boxes = document.createDocumentFragment();
  for (const { box, left, width, depth, isOuter } of placed) {
    const [name, change] = [nameOf(box.fn), changeOf(box)];
    const drawn = element("div", { title: `${name}\n${formatValue(box.cost)}, ${percent(box.cost, whole)}` }, name);
    drawn.className = !data.compared ? kindOf(box.fn) : change > 0 ? "grown" : change < 0 ? "shrunk" : "phase";
    if (data.compared) drawn.title += `\nwas ${formatValue(box.base)}`;
    drawn.classList.toggle("found", isFound(box.fn));
    drawn.classList.toggle("outer", Boolean(isOuter));
    drawn.classList.toggle("chosen", box.fn === state.fn);
    drawn.style.cssText = `left: ${left * 100}%; width: ${width * 100}%; top: ${depth * ROW_HEIGHT}px`;
    drawn.style.setProperty("--shade", (Math.abs(box.fn) * 0.618) % 1);
    drawn.style.setProperty("--heat", Math.abs(change) / Math.max(box.cost, box.base, 1));
    drawn.onclick = () => {
      state.zoomed = box;
      if (box.fn >= 0) select(box.fn);
      else drawGraph();
    };
    boxes.append(drawn);
  }
  const deepest = placed.reduce((most, { depth }) => Math.max(most, depth), 0);
  // The graph only ever gets taller, so that zooming does not move the tables.
  state.height = Math.max(state.height, (deepest + 1) * ROW_HEIGHT);
  $("#graph").style.setProperty("--height", `${state.height}px`);
  $("#graph").replaceChildren(boxes);
  $("#matched").textContent = term && `${percent(costThrough(isFound), whole)} matches`;
}

// The cost of the stacks that have a frame for which `isWanted` holds.
function costThrough(isWanted) {
  const { parents, functions, costs } = state.tree;
  const passes = [];
  parents.forEach((parent, node) => passes.push(passes[parent] || isWanted(functions[node])));
  return costs.reduce((sum, cost, node) => (passes[node] ? sum + cost : sum), 0);
}

// The ranking

function chooseTable(name) {
  const { tables } = state.metric;
  state.table = tables.find((table) => table.name === name) ?? tables[0];
  [state.sort, state.rowLimit] = [null, FIRST_ROWS];
  const names = tables.map((table) => table.name);
  drawTabs($("#tables"), names, tables.indexOf(state.table), (index) => chooseTable(names[index]));
  drawRanking();
}

function drawRanking() {
  const { headings, rows, omitted } = state.table;
  const [figureCount, term] = [rows[0]?.[1].length ?? 0, searchTerm()];
  const found = rows.filter(([texts]) => texts.slice(figureCount).some((text) => text.toLowerCase().includes(term)));
  if (state.sort) {
    const { column, sign } = state.sort;
    const compare = (a, b) => (column < figureCount ? a[1][column] - b[1][column] : a[0][column].localeCompare(b[0][column]));
    found.sort((a, b) => sign * compare(a, b));
  }
  const sortBy = (column) => {
    state.sort = { column, sign: state.sort?.column === column ? -state.sort.sign : column < figureCount ? -1 : 1 };
    drawRanking();
  };
  const buttons = headings.map((text, column) => element("button", { onclick: () => sortBy(column) }, text));
  const heading = tableRow("th", buttons, figureCount);
  if (state.sort) heading.cells[state.sort.column].ariaSort = state.sort.sign > 0 ? "ascending" : "descending";

  const largest = Math.max(1, ...rows.map(([, values]) => Math.abs(values[0])));
  const body = found.slice(0, state.rowLimit).map(([texts, values, fn, place]) => {
    const choose = () => {
      select(fn, place);
      for (const other of body) other.classList.toggle("chosen", other === row);
    };
    const row = tableRow("td", texts, figureCount, fn !== null || place ? choose : null);
    row.classList.toggle("chosen", fn !== null && fn === state.fn);
    row.cells[figureCount].classList.add("share");
    row.style.setProperty("--share", Math.abs(values[0]) / largest);
    return row;
  });
  const showAll = () => {
    state.rowLimit = Infinity;
    drawRanking();
  };
  const rest = found.length > body.length ? element("button", { onclick: showAll }, `Show all ${found.length}`)
    : omitted ? `… and ${omitted} more` : found.length ? "" : "Nothing to show";
  $("#ranking").replaceChildren(table(heading, body), element("p", {}, rest));
}

// The selected function and line

// Shows a function at a place. Without a place, that is its costliest line, or for a built-in the
// costliest that calls it. Without a function, it is the one that the place's costliest call is in.
function select(fn, place) {
  const { calls, hottest } = state.metric;
  const isHere = (other) => place && other && other[0] === place[0] && other[1] === place[1];
  state.fn = fn ?? calls.find((call) => isHere(call[2]))?.[0] ?? hottest.findIndex(isHere);
  if (state.fn < 0) state.fn = null;
  state.place = place ?? hottest[fn] ?? calls.find(([, callee, from]) => callee === fn && from)?.[2];
  $("#selected").textContent = state.fn === null ? placeText(state.place) : nameOf(state.fn);
  $("#neighbours").hidden = state.fn === null;
  drawNeighbours($("#callers"), "caller", calls.filter((call) => call[1] === state.fn), 0);
  drawNeighbours($("#callees"), "callee", calls.filter((call) => call[0] === state.fn), 1);
  drawSource();
  drawGraph();
}

// `side` is where a call has the function to list. A caller leads to the line that makes the call.
function drawNeighbours(pane, heading, calls, side) {
  const rows = calls.slice(0, MAX_NEIGHBOURS).map((call) => {
    const [fn, place, total] = [call[side], call[2], call[3]];
    const isShownAtCall = side === 0 || !state.metric.hottest[fn];
    const cells = [formatFigure(total), nameOf(fn), placeText(place).split("/").at(-1)];
    const row = tableRow("td", cells, 1, () => select(fn, isShownAtCall ? place : null));
    return Object.assign(row, { title: placeText(place) });
  });
  const rest = calls.length > rows.length ? [element("p", {}, `… and ${calls.length - rows.length} more`)] : [];
  pane.replaceChildren(table(tableRow("th", ["total", heading, "line"], 1), rows), ...rest);
}

function drawSource() {
  const pane = $("#source");
  if (!state.place) return pane.replaceChildren(element("p", {}, "No source to show"));
  const [[index, chosen], { lines }] = [state.place, state.metric];
  const file = data.files[index];
  const costs = new Map(lines.filter(([place]) => place[0] === index).map(([place, ...cost]) => [place[1], cost]));
  const hottest = Math.abs(lines[0]?.[1]) || 1;
  // Without the text, the lines that have a cost can still be listed.
  const numbers = file.missing ? [...costs.keys()].sort((a, b) => a - b) : file.numbers;
  const first = Math.max(0, numbers.indexOf(chosen) - MAX_SOURCE_LINES / 2);
  const rows = numbers.slice(first, first + MAX_SOURCE_LINES).flatMap((number, offset) => {
    const [at, [own, total]] = [first + offset, costs.get(number) ?? [0, 0]];
    const figures = [own, total].map((figure) => (figure ? formatFigure(figure) : ""));
    const row = tableRow("td", [...figures, number, file.missing ?? file.texts[at]], 3);
    row.className = `${own < 0 ? "cooler" : "hotter"}${number === chosen ? " chosen" : ""}`;
    row.style.setProperty("--heat", Math.sqrt(Math.abs(own) / hottest));
    return at > 0 && numbers[at - 1] !== number - 1 ? [tableRow("td", ["", "", "…", ""], 3), row] : [row];
  });
  pane.replaceChildren(table(tableRow("th", ["self", "total", "", file.name], 3), rows));
  pane.scrollTop = ($("#source .chosen")?.offsetTop ?? 0) - pane.clientHeight / 2;
}

// The whole page

function chooseMetric(metric) {
  state.metric = metric;
  const names = data.metrics.map(({ name }) => name);
  drawTabs($("#metrics"), names, data.metrics.indexOf(metric), (index) => chooseMetric(data.metrics[index]));
  $("#headline").textContent = metric.headline;
  buildGraph();
  select(null, metric.lines[0]?.[0]);
  // Macros come first, unless there are too few to choose between.
  const hasMacros = metric.tables[0].rows.filter(([, , fn]) => fn !== null).length > 1;
  chooseTable(state.table?.name ?? (hasMacros ? "macro" : "function"));
}

document.title = $("h1").textContent = data.title;
$("#notes").replaceChildren(...data.notes.map((note) => element("div", {}, note)));
$("#merge").onchange = buildGraph;
$("input[type=search]").oninput = () => {
  drawGraph();
  drawRanking();
};
chooseMetric(state.metric);
