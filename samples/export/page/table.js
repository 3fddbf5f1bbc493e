// The table of functions.

import { fill, find, make, makeName, makeTabStop } from "./dom.js";
import { formatChange, formatCount, formatShare } from "./format.js";
import { isCode } from "./profile.js";
import { hasSamples, heatOf } from "./scene.js";

/** @import { Scene } from "./scene.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigate } from "./view.js" */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} [hint] Columns of numbers have one.
 * @property {(a: number, b: number) => number} compare
 * @property {(func: number) => HTMLElement} makeCell
 */

const ROWS_AT_FIRST = 200;

/**
 * @param {Selection} side
 * @param {"self" | "total"} which
 */
function shareColumn(side, which) {
  const { period } = side.functions[which];
  return {
    /** @type {Column["compare"]} */
    compare: (a, b) => period[b] - period[a],
    /** @type {Column["makeCell"]} */
    makeCell: (func) => {
      const share = formatShare(period[func], side.whole);
      const cell = make("td", "number bar", share);
      cell.style.setProperty("--share", share);
      return cell;
    },
  };
}

/**
 * @param {Scene} scene
 * @returns {Column[]}
 */
function profileColumns({ selection }) {
  const { samples } = selection.functions.self;
  const hint = "Share of the selection";
  return [
    {
      key: "self",
      title: "Self",
      hint: `${hint} in the function itself`,
      ...shareColumn(selection, "self"),
    },
    {
      key: "total",
      title: "Total",
      hint: `${hint} in it and all that it calls`,
      ...shareColumn(selection, "total"),
    },
    {
      key: "samples",
      title: "Self samples",
      hint: "Samples taken in the function itself",
      compare: (a, b) => samples[b] - samples[a],
      makeCell: (func) => make("td", "number faint", formatCount(samples[func])),
    },
  ];
}

/**
 * What `pdata diff` found to be more than noise comes first. It judged the recordings as a whole,
 * so nothing is called noise inside a zoom.
 * @param {Scene} scene
 * @param {Selection} baseline
 * @returns {Column[]}
 */
function comparisonColumns(scene, baseline) {
  const real = new Set(scene.profile.comparison?.events[scene.view.event].changed);
  const isNoise = (/** @type {number} */ func) => !scene.links && !real.has(func);
  const size = (/** @type {number} */ func) =>
    Math.abs(heatOf(scene, func)) - Number(isNoise(func));
  const hint = "In the function itself";
  return [
    { key: "before", title: "Before", hint, ...shareColumn(baseline, "self") },
    { key: "self", title: "After", hint, ...shareColumn(scene.selection, "self") },
    {
      key: "change",
      title: "Change",
      hint: "In percentage points. Grey where sampling alone would explain it",
      compare: (a, b) => size(b) - size(a),
      makeCell: (func) => {
        const change = heatOf(scene, func);
        const verdict = isNoise(func) || !change ? "noise" : change > 0 ? "grew" : "shrank";
        const cell = make("td", `number change ${verdict}`, formatChange(change));
        if (isNoise(func)) cell.title = "Within sampling noise";
        return cell;
      },
    },
  ];
}

/**
 * @param {Scene} scene
 * @returns {Column[]}
 */
function columnsOf(scene) {
  const { functions } = scene.profile;
  const { compare } = new Intl.Collator("en");
  return [
    ...(scene.baseline ? comparisonColumns(scene, scene.baseline) : profileColumns(scene)),
    {
      key: "name",
      title: "Function",
      compare: (a, b) => compare(functions[a].name, functions[b].name),
      makeCell: (func) => {
        const { name, kind } = functions[func];
        return make("td", "", make("div", `marked ${kind}`, makeName(name)));
      },
    },
    {
      key: "dso",
      title: "Object",
      compare: (a, b) => compare(functions[a].dso, functions[b].dso),
      makeCell: (func) => make("td", "faint", functions[func].dso),
    },
  ];
}

/**
 * The functions that have samples and match the search, in the view's order.
 * @param {Scene} scene
 * @param {Column[]} columns
 */
function sortedFunctions(scene, columns) {
  const { profile, selection, view, matches } = scene;
  const { period } = selection.functions.total;
  const { compare } = columns.find(({ key }) => key === view.sort.replace("-", "")) ?? columns[0];
  const sign = view.sort.startsWith("-") ? -1 : 1;
  return [...profile.functions.keys()]
    .filter((func) => hasSamples(scene, func) && isCode(profile.functions[func]))
    .filter((func) => !matches || matches.byFunction[func])
    .sort((a, b) => sign * compare(a, b) || period[b] - period[a]);
}

export class FunctionTable {
  rows = find("function-rows", HTMLElement);
  scroller = find("function-scroller", HTMLElement);
  more = find("more", HTMLButtonElement);
  limit = ROWS_AT_FIRST;

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    this.headings = columnsOf(scene).map((column) => this.makeHeading(column));
    fill(find("function-headings", HTMLElement), this.headings);
    this.more.addEventListener("click", () => {
      const firstNew = this.limit;
      this.limit *= 4;
      this.show(this.scene);
      makeTabStop(this.rows, /** @type {HTMLElement} */ (this.rows.children[firstNew]), true);
    });
    this.rows.addEventListener("keydown", (event) => this.onKey(event));
    find("search", HTMLElement).addEventListener("keydown", (event) => this.onSearchKey(event));
  }

  /** @param {Column} column */
  makeHeading({ key, title, hint }) {
    const heading = make("th", hint ? "number" : "", make("button", "", title));
    heading.dataset.sort = key;
    heading.title = hint ?? "";
    heading.addEventListener("click", () => {
      this.navigate({ sort: this.scene.view.sort === key ? `-${key}` : key });
    });
    return heading;
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, selection } = scene;
    const last = this.scene;
    const isNewList =
      selection !== last.selection ||
      view.sort !== last.view.sort ||
      view.search !== last.view.search;
    this.scene = scene;
    if (isNewList) this.limit = ROWS_AT_FIRST;

    const columns = columnsOf(scene);
    const functions = sortedFunctions(scene, columns);
    const hadFocus = this.rows.contains(document.activeElement);
    const rows = functions.slice(0, this.limit).map((func) => this.makeRow(func, columns));
    fill(this.rows, rows);
    const chosen = isNewList ? undefined : rows[functions.indexOf(scene.func)];
    if (rows.length) makeTabStop(this.rows, chosen ?? rows[0], hadFocus);
    if (isNewList) this.scroller.scrollTop = 0;
    else if (chosen && view.func !== last.view.func) this.reveal(chosen);
    this.more.hidden = rows.length === functions.length;
    this.more.textContent = `Show more of the ${formatCount(functions.length)}`;
    this.markOrder(view.sort);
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

  /**
   * @param {number} func
   * @param {Column[]} columns
   */
  makeRow(func, columns) {
    const { name, dso } = this.scene.profile.functions[func];
    const cells = columns.map((column) => column.makeCell(func));
    const row = make("tr", func === this.scene.func ? "chosen" : "", ...cells);
    row.title = `${name}\n${dso}`;
    row.tabIndex = -1;
    row.dataset.func = String(func);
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

  /**
   * Down leads from the search to its first result, and Enter also shows that function's code.
   * @param {KeyboardEvent} event
   */
  onSearchKey(event) {
    const first = this.rows.firstChild;
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
    if (!(first instanceof HTMLElement)) return;
    event.preventDefault();
    makeTabStop(this.rows, first, true);
    const isPartOfSearch = !!this.scene.view.search;
    if (event.key === "Enter")
      this.navigate({ func: Number(first.dataset.func), body: -1 }, isPartOfSearch);
  }
}
