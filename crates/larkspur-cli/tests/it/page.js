// Uses a report page as a reader would, and puts what it saw in the title.
"use strict";

const saw = (what) => (document.title += `; ${what}`);
window.addEventListener("error", (event) => saw(`error: ${event.message}`));
window.addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const named = (selector, text) => all(selector).filter((node) => node.textContent === text);
  const click = (selector, text) => named(selector, text)[0].click();
  const place = () => `${texts("#source th").at(-1)}:${texts("#source .chosen td")[2]}`;

  click("#metrics button", "alloc_objects");
  saw(`opens on ${place()}`);
  saw(`tables ${texts("#tables button").join(" ")}`);

  const merged = named("#graph div", "large").length;
  all("#merge")[0].click();
  saw(`large is ${merged} box, or ${named("#graph div", "large").length} unmerged`);

  click("#directions button", "Inverted");
  const boxAt = (top) => all("#graph div").find((box) => box.style.top === top && box.style.width === "100%");
  click("#graph div", "filegroup");
  const below = all("#graph div").filter((box) => box.style.top === "40px");
  saw(`inverted, ${boxAt("20px").textContent} is called by ${below.sort((a, b) => b.clientWidth - a.clientWidth)[0].textContent}`);
  saw(`zoomed ${named("#graph div", "filegroup")[0].style.width}`);
  saw(`filegroup has callers ${texts("#callers td:nth-child(2)").join(" ")}`);

  click("#tables button", "macro");
  click("#ranking td", "small");
  saw(`small is at ${place()}, quoted ${texts("#source .chosen td")[3].includes("</tab" + "le><scr" + "ipt>")}`);
  click("#tables button", "package");
  click("#ranking td", "//q");
  saw(`//q leads to ${place()}`);

  click("#tables button", "macro");
  click("#ranking button", "macro");
  click("#ranking button", "macro");
  saw(`sorted from ${texts("#ranking td.text")[0]}`);

  const [input] = all("input[type=search]");
  for (input.value of ["(", "LAR"]) input.dispatchEvent(new Event("input"));
  saw(`found ${texts("#graph .found")} and ${texts("#ranking td.text")}`);
});
