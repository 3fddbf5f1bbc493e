// Zoom and search in the flame graphs that flame_svg.c writes. Each frame is a nested <svg> that
// clips its label, placed in percent of its graph.

import { matcherFor } from "./search.js";

/** @typedef {{element: SVGSVGElement, name: string, x: number, y: number, width: number}} Placed */

const SLACK = 0.0002; // Positions are rounded to four decimals.
const NARROWEST_LABEL = 2;

/** @type {Placed[][]} */
const graphs = [...document.querySelectorAll(".graph")].map((graph) =>
  [...graph.querySelectorAll("svg")].map((element) => ({
    element,
    name: element.querySelector("text")?.textContent ?? "",
    x: element.x.baseVal.valueInSpecifiedUnits,
    y: element.y.baseVal.valueInSpecifiedUnits,
    width: element.width.baseVal.valueInSpecifiedUnits,
  })),
);

/**
 * @param {Placed} outer
 * @param {Placed} inner
 */
function spans(outer, inner) {
  return inner.x >= outer.x - SLACK && inner.x + inner.width <= outer.x + outer.width + SLACK;
}

/**
 * @param {Placed[]} frames
 * @param {Placed} chosen
 */
function zoomTo(frames, chosen) {
  for (const frame of frames) {
    const isCaller = frame.y < chosen.y;
    const scale = 100 / chosen.width;
    const width = isCaller ? 100 : frame.width * scale;
    const { element } = frame;
    element.style.display = (isCaller ? spans(frame, chosen) : spans(chosen, frame)) ? "" : "none";
    element.style.opacity = isCaller ? "0.55" : "";
    element.setAttribute("x", `${isCaller ? 0 : (frame.x - chosen.x) * scale}%`);
    element.setAttribute("width", `${width}%`);
    const hasRoom = width >= NARROWEST_LABEL;
    element.querySelector("text")?.setAttribute("display", hasRoom ? "inline" : "none");
  }
}

/** @param {string} query */
function highlight(query) {
  const names = graphs.flat().map((frame) => frame.name);
  const { isMatch } = matcherFor(query, names);
  const shares = graphs.map((frames) => {
    let [share, countedUntil] = [0, 0];
    for (const { element, name, x, width } of frames) {
      // Callers come before their callees, which must not count again.
      if (!element.classList.toggle("match", isMatch(name)) || x < countedUntil - SLACK) continue;
      share += width;
      countedUntil = x + width;
    }
    return `${share.toFixed(1)}%`;
  });
  if (searchLink) searchLink.textContent = query ? `${query}: ${shares.join(", ")}` : "Search";
}

function askForQuery() {
  highlight(prompt("Search for text or a regular expression") ?? "");
}

const searchLink = document.getElementById("search");
searchLink?.removeAttribute("display");
searchLink?.addEventListener("click", askForQuery);
for (const frames of graphs) {
  for (const frame of frames) frame.element.addEventListener("click", () => zoomTo(frames, frame));
}
addEventListener("keydown", (event) => {
  if (event.key === "/") {
    event.preventDefault();
    askForQuery();
  } else if (event.key === "Escape") {
    highlight("");
    for (const frames of graphs) zoomTo(frames, frames[0]);
  }
});
