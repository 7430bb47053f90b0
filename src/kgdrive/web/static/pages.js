// Comforts only: every page works without them.
for (const menu of document.querySelectorAll(".filters select")) {
  menu.addEventListener("change", () => menu.form.requestSubmit());
}

// Going back restores a page as it was left, so its menus would show choices that its list does not have.
addEventListener("pageshow", () => document.querySelectorAll("form[autocomplete=off]").forEach((form) => form.reset()));

for (const plot of document.querySelectorAll(".plot > svg")) setUpPlot(plot);

// Shows in a plot's heading the value of the point that is tapped, pointed at or reached with the arrow keys.
function setUpPlot(plot) {
  const points = [...plot.querySelectorAll("circle")];
  const readout = plot.parentElement.querySelector("h3 b");
  const lastValue = readout.textContent;
  function choose(chosen, text = chosen.textContent) {
    for (const point of points) point.classList.toggle("chosen", point === chosen);
    readout.textContent = text;
  }
  function chooseNearest(event) {
    const box = plot.getBoundingClientRect();
    const distance = (point) => Math.abs(parseFloat(point.getAttribute("cx")) - (100 * (event.clientX - box.left)) / box.width);
    choose(points.reduce((nearest, point) => (distance(point) < distance(nearest) ? point : nearest)));
  }
  plot.addEventListener("pointerdown", chooseNearest);
  plot.addEventListener("pointermove", chooseNearest);
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && choose(points.at(-1), lastValue));
  plot.addEventListener("keydown", (event) => {
    const next = points[points.indexOf(plot.querySelector(".chosen")) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    if (next) choose(next);
  });
}

const editor = document.querySelector("#editor");
if (editor) setUpEditor(editor.elements.query, document.querySelector("#run"));

function setUpEditor(box, run) {
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.requestSubmit(run);
  });
  editor.addEventListener("submit", (event) => {
    // An address can be shared and kept as a bookmark, but only up to some length.
    editor.method = encodeURIComponent(box.value).length < 6000 ? "get" : "post";
    if (event.submitter === run) run.textContent = "Running…";
  });
  addEventListener("pageshow", () => (run.textContent = "Run"));

  // Until the user places the cursor, a term goes at the end of the patterns.
  const end = box.value.includes("}") ? box.value.lastIndexOf("}") : box.value.length;
  box.setSelectionRange(end, end);
  if (box.dataset.line) selectLine(box, Number(box.dataset.line));

  const terms = document.querySelectorAll(".terms button");
  for (const term of terms) {
    term.addEventListener("click", () => {
      const gap = /\S$/.test(box.value.slice(0, box.selectionStart)) ? " " : "";
      box.setRangeText(`${gap}${term.value} `, box.selectionStart, box.selectionEnd, "end");
      box.focus();
    });
  }
  const search = document.querySelector("#find-term");
  search.hidden = false;
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const term of terms) {
      const text = `${term.value} ${term.querySelector("small").textContent}`.toLowerCase();
      term.hidden = !words.every((word) => text.includes(word));
    }
  });
}

// Selects a line of the query, counted from 1, and scrolls it into view.
function selectLine(box, number) {
  const lines = box.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  box.scrollTop = ((number - 0.5) / lines.length) * box.scrollHeight - box.clientHeight / 2;
}
