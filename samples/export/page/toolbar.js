// The controls above the timeline, and the keys that work anywhere.

import { fill, find } from "./dom.js";
import { formatPlural, formatShare, formatThread } from "./format.js";
import { choicesOf } from "./trail.js";
import { addressOf, inversionOf, resetView } from "./view.js";

/** @import { Scene } from "./scene.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigate } from "./view.js" */

/** @typedef {{value: number, label: string, period: number}} MenuItem */

/**
 * The threads that have samples of the event, busiest first, and the one that is chosen.
 * @param {Scene} scene
 * @returns {MenuItem[]}
 */
function threadItems({ profile: { rows, threads }, view }) {
  const items = threads.map((thread, value) => ({ value, label: formatThread(thread), period: 0 }));
  rows.event.forEach((event, row) => {
    if (event === view.event) items[rows.thread[row]].period += rows.period[row];
  });
  return items
    .filter(({ value, period }) => period || value === view.thread)
    .sort((a, b) => b.period - a.period);
}

/**
 * A process has the name of its main thread, or else of its busiest.
 * @param {Scene} scene
 * @param {MenuItem[]} threads
 * @returns {MenuItem[]}
 */
function processItems({ profile, view }, threads) {
  /** @type {Map<number, MenuItem & {hasMain: boolean}>} */
  const byPid = new Map();
  for (const { value, period } of threads) {
    const { comm, pid, tid } = profile.threads[value];
    if (pid < 0) continue;
    const label = `${comm} ${pid}`;
    const item = byPid.get(pid) ?? { value: pid, label, period: 0, hasMain: false };
    if (tid === pid && !item.hasMain) Object.assign(item, { label, hasMain: true });
    item.period += period;
    byPid.set(pid, item);
  }
  const isMissing = view.process >= 0 && !byPid.has(view.process);
  const missing = isMissing ? [{ value: view.process, label: `${view.process}`, period: 0 }] : [];
  return [...byPid.values(), ...missing].sort((a, b) => b.period - a.period);
}

/**
 * @param {HTMLSelectElement} menu
 * @param {MenuItem[]} items
 * @param {number} whole
 */
function fillMenu(menu, items, whole) {
  const options = items.map(
    ({ value, label, period }) =>
      new Option(`${label} (${formatShare(period, whole)})`, `${value}`),
  );
  fill(menu, [new Option(`All (${items.length})`, "-1"), ...options]);
}

/** @param {Scene} scene */
function describeMatches({ profile, selection, baseline, matches }) {
  if (!matches) return "";
  /** @param {Selection} samples */
  const matchedIn = (samples) =>
    samples.sumBy(1, (node) => (matches.byFunction[profile.func[node]] ? 0 : -1)).total;
  const sides = baseline ? [baseline, selection] : [selection];
  const totals = sides.map(matchedIn);
  if (!totals.some((total) => total.samples[0])) return "No match";
  const shares = totals.map((total, i) => formatShare(total.period[0], sides[i].whole));
  return `${shares.join(" → ")} matched${matches.isPattern ? " as a regular expression" : ""}`;
}

export class Toolbar {
  event = find("event", HTMLSelectElement);
  process = find("process", HTMLSelectElement);
  thread = find("thread", HTMLSelectElement);
  search = find("search", HTMLInputElement);
  matched = find("matched", HTMLOutputElement);
  invert = find("invert", HTMLButtonElement);
  reset = find("reset", HTMLButtonElement);
  /** Whether the last step in the history is a search that is still being typed. */
  isTyping = false;

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    const { profile } = (this.scene = scene);
    this.navigate = navigate;
    const events = profile.events.map(
      ({ name, samples }, i) => new Option(`${name} (${formatPlural(samples, "sample")})`, `${i}`),
    );
    fill(this.event, events);
    this.fillMenus(scene);
    find("process-label", HTMLElement).hidden = profile.threads.every(({ pid }) => pid < 0);
    find("thread-label", HTMLElement).hidden = !!profile.comparison;

    this.event.addEventListener("change", () => navigate({ event: Number(this.event.value) }));
    this.process.addEventListener("change", () => {
      navigate({ process: Number(this.process.value), thread: -1, comm: -1 });
    });
    this.thread.addEventListener("change", () => {
      navigate({ thread: Number(this.thread.value), comm: -1 });
    });
    this.search.addEventListener("input", () => {
      navigate({ search: this.search.value }, this.isTyping);
      this.isTyping = true;
    });
    this.search.addEventListener("blur", () => (this.isTyping = false));
    this.invert.addEventListener("click", () => navigate(inversionOf(profile, this.scene.view)));
    this.reset.addEventListener("click", () => navigate(resetView(profile, this.scene.view)));
    addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Scene} scene */
  fillMenus(scene) {
    const { profile, view, selection } = scene;
    const threads = threadItems(scene);
    const isOffered = (/** @type {MenuItem} */ { value }) =>
      view.process < 0 || profile.threads[value].pid === view.process || value === view.thread;
    fillMenu(this.process, processItems(scene, threads), selection.event.period);
    fillMenu(this.thread, threads.filter(isOffered), selection.event.period);
  }

  /** @param {Scene} scene */
  show(scene) {
    const { profile, view } = scene;
    const last = this.scene.view;
    if (view.event !== last.event || view.process !== last.process) this.fillMenus(scene);
    if (view !== last) this.isTyping = false;
    this.scene = scene;
    this.event.value = String(view.event);
    this.process.value = String(view.process);
    this.thread.value = String(view.thread);
    if (this.search.value !== view.search) this.search.value = view.search;
    this.matched.value = describeMatches(scene);
    this.invert.setAttribute("aria-pressed", String(view.invert));
    // A button that is really disabled would drop the focus.
    const isReset = addressOf(profile, view) === addressOf(profile, resetView(profile, view));
    this.reset.setAttribute("aria-disabled", String(isReset));
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const takesText = event.target === this.search || event.target instanceof HTMLSelectElement;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.key === "Escape") {
      if (event.target === this.search) find("toolbar", HTMLElement).focus();
      const undo = choicesOf(this.scene).at(-1)?.undo ?? { func: -1, body: -1 };
      this.navigate(this.scene.view.search ? { search: "" } : undo);
    } else if (event.key === "/" && !takesText) {
      this.search.focus();
      this.search.select();
    } else if (event.key === "i" && !takesText) {
      this.invert.click();
    } else {
      return;
    }
    event.preventDefault();
  }
}
