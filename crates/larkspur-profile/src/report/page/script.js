// What a report page does: switch metric, search, sort, and go from a function to its source.
"use strict";

const searchBox = document.querySelector("input[type=search]");
const tabs = [...document.querySelectorAll("nav button")];
const shownSection = () => document.querySelector("section:not([hidden])");

// A graph can measure its text only while it is shown, so it is laid out again when its tab is chosen.
function layOutGraph() {
  const frame = shownSection().querySelector("iframe");
  if (!frame) return;
  frame.style.height = `${frame.contentDocument.querySelector("svg").getAttribute("height")}px`;
  frame.contentWindow.known_font_width = frame.contentWindow.get_monospace_width(frame.contentWindow.frames);
  frame.contentWindow.dispatchEvent(new Event("resize"));
}

function search() {
  const term = searchBox.value;
  for (const row of shownSection().querySelectorAll(".ranking tbody tr")) {
    row.hidden = !row.querySelector(".text").textContent.includes(term);
  }
  const graph = shownSection().querySelector("iframe")?.contentWindow;
  if (!graph) return;
  // The graph's prompt is a toggle, which clears a search that is on.
  if (graph.searching) graph.search_prompt();
  // The graph matches against "name (cost)". The lookahead keeps a match within the name.
  if (term) graph.search(`${term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?=.* \\([^(]*$)`);
}

function sortBy(heading) {
  const isText = heading.classList.contains("text");
  const current = heading.getAttribute("aria-sort");
  const ascending = current ? current === "descending" : isText;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const compare = (a, b) => (isText ? a.textContent.localeCompare(b.textContent) : a.dataset.value - b.dataset.value);
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column]) * (ascending ? 1 : -1)));
}

// Goes to the first listed line at or after a place, which is "file:line".
function showSource(place) {
  const split = (text) => [text.slice(0, text.lastIndexOf(":")), Number(text.slice(text.lastIndexOf(":") + 1))];
  const [file, line] = split(place);
  const row = [...shownSection().querySelectorAll("[data-place]")].find((candidate) => {
    const [candidateFile, candidateLine] = split(candidate.dataset.place);
    return candidateFile === file && candidateLine >= line;
  });
  document.querySelector(".chosen")?.classList.remove("chosen");
  row?.classList.add("chosen");
  row?.scrollIntoView({ block: "center" });
}

for (const tab of tabs) {
  tab.addEventListener("click", () => {
    for (const other of tabs) {
      other.setAttribute("aria-pressed", other === tab);
      document.getElementById(other.getAttribute("aria-controls")).hidden = other !== tab;
    }
    layOutGraph();
    search();
  });
}
for (const table of document.querySelectorAll(".ranking")) {
  table.addEventListener("click", ({ target }) => {
    if (target.closest("th")) sortBy(target.closest("th"));
    else if (target.closest("tr")) showSource(target.closest("tr").lastElementChild.textContent.trim());
  });
}
searchBox.addEventListener("input", search);
window.addEventListener("load", layOutGraph);
