// Uses a report page as a reader would, and puts what it saw in the title.
"use strict";

window.addEventListener("error", (event) => (document.title += ` error: ${event.message}`));
window.addEventListener("load", () => setTimeout(use, 100));

function use() {
  const byText = (nodes, text) => [...nodes].find((node) => node.textContent.startsWith(text));
  byText(document.querySelectorAll("nav button"), "calls").click();
  const section = document.querySelector("section:not([hidden])");
  const graph = section.querySelector("iframe").contentDocument;
  const rows = () => [...section.querySelectorAll(".ranking tbody tr:not([hidden])")];
  const names = () => rows().map((row) => row.querySelector(".text").textContent);

  const first = names()[0];
  const heading = byText(section.querySelectorAll(".ranking th"), "function");
  heading.click();
  heading.click();
  const then = names()[0];

  const box = byText(graph.querySelectorAll("#frames g"), "small").querySelector("rect");
  box.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  const zoomed = box.getAttribute("width");

  const input = document.querySelector("input");
  for (input.value of ["(", "sm"]) input.dispatchEvent(new Event("input"));
  const lit = [...graph.querySelectorAll('#frames rect[fill="#e600e6"], #frames rect[fill="rgb(230,0,230)"]')];
  const found = lit.map((rect) => rect.parentElement.textContent.split(" ")[0]);

  rows()[0].click();
  const [, , line, text] = section.querySelector(".chosen").cells;
  const quoted = text.textContent.includes("</tab" + "le><scr" + "ipt>");
  document.title += `; first ${first}, then ${then}; zoomed ${zoomed}; found ${found} and ${names()}`;
  document.title += `; line ${line.textContent}; quoted ${quoted}`;
}
