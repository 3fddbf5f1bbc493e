// The table of functions.

import { fill, find, make, makeName, makeTabStop } from "./dom.js";
import { formatCount, formatShare } from "./format.js";

/** @import { Scene } from "./main.js" */
/** @import { Navigate } from "./view.js" */

const ROWS_AT_FIRST = 200;

/**
 * The functions that have samples and match the search, in the view's order.
 * @param {Scene} scene
 */
function sortedFunctions({ profile, selection, view, matches }) {
  const { functions } = profile;
  const { self, total } = selection.functions;
  const { compare } = new Intl.Collator("en");
  /** @type {Map<string, (a: number, b: number) => number>} */
  const orders = new Map([
    ["self", (a, b) => self.period[b] - self.period[a]],
    ["total", (a, b) => total.period[b] - total.period[a]],
    ["samples", (a, b) => self.samples[b] - self.samples[a]],
    ["name", (a, b) => compare(functions[a].name, functions[b].name)],
    ["dso", (a, b) => compare(functions[a].dso, functions[b].dso)],
  ]);
  const order = orders.get(view.sort.replace("-", "")) ?? (() => 0);
  const sign = view.sort.startsWith("-") ? -1 : 1;
  return [...functions.keys()]
    .filter((func) => total.samples[func] && functions[func].kind !== "other")
    .filter((func) => !matches || matches[func])
    .sort((a, b) => sign * order(a, b) || total.period[b] - total.period[a]);
}

/**
 * @param {number} part
 * @param {number} whole
 */
function makeBarCell(part, whole) {
  const share = formatShare(part, whole);
  const cell = make("td", "number bar", share);
  cell.style.setProperty("--share", share);
  return cell;
}

export class FunctionTable {
  rows = find("function-rows", HTMLElement);
  scroller = find("function-scroller", HTMLElement);
  more = find("more", HTMLButtonElement);
  headings = [...find("functions", HTMLElement).querySelectorAll("th")];
  limit = ROWS_AT_FIRST;

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    for (const heading of this.headings) {
      const column = heading.dataset.sort;
      heading.addEventListener("click", () => {
        navigate({ sort: this.scene.view.sort === column ? `-${column}` : column });
      });
    }
    this.more.addEventListener("click", () => {
      this.limit *= 4;
      this.show(this.scene);
    });
    this.rows.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Scene} scene */
  show(scene) {
    const isNewChoice = scene.view.func !== this.scene.view.func;
    this.scene = scene;
    const functions = sortedFunctions(scene);
    const hadFocus = this.rows.contains(document.activeElement);
    const rows = functions.slice(0, this.limit).map((func) => this.makeRow(func));
    fill(this.rows, rows);
    const stop = rows[functions.indexOf(scene.func)] ?? rows[0];
    if (stop) makeTabStop(this.rows, stop, hadFocus);
    if (isNewChoice && stop?.className === "chosen") this.reveal(stop);
    this.more.hidden = rows.length === functions.length;
    this.more.textContent = `Show more of the ${formatCount(functions.length)}`;
    this.markOrder(scene.view.sort);
  }

  /**
   * Scroll the table, but never the page, as scrollIntoView() might.
   * @param {HTMLElement} row
   */
  reveal(row) {
    const { scrollTop, clientHeight } = this.scroller;
    const top = row.offsetTop - scrollTop;
    if (top < row.offsetHeight || top > clientHeight - row.offsetHeight) {
      this.scroller.scrollTop = row.offsetTop - clientHeight / 2;
    }
  }

  /** @param {string} sort */
  markOrder(sort) {
    for (const heading of this.headings) {
      const descends = heading.classList.contains("number") !== sort.startsWith("-");
      if (heading.dataset.sort !== sort.replace("-", "")) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    }
  }

  /** @param {number} func */
  makeRow(func) {
    const { profile, selection } = this.scene;
    const { name, dso, kind } = profile.functions[func];
    const { self, total } = selection.functions;
    const row = make(
      "tr",
      func === this.scene.func ? "chosen" : "",
      makeBarCell(self.period[func], selection.period),
      makeBarCell(total.period[func], selection.period),
      make("td", "number faint", formatCount(self.samples[func])),
      make("td", "", make("div", `marked ${kind}`, makeName(name))),
      make("td", "faint", dso),
    );
    row.title = `${name}\n${dso}`;
    row.tabIndex = -1;
    row.addEventListener("click", () => this.navigate({ func, body: -1 }));
    return row;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const row = /** @type {HTMLElement} */ (event.target);
    const next = { ArrowUp: row.previousSibling, ArrowDown: row.nextSibling }[event.key];
    if (event.key === "Enter" || event.key === " ") row.click();
    else if (next instanceof HTMLElement) makeTabStop(this.rows, next, true);
    else return;
    event.preventDefault();
  }
}
