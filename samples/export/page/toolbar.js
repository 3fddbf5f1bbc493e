// The controls above the timeline, and the keys that work anywhere.

import { fill, find } from "./dom.js";
import { formatPlural, formatShare } from "./format.js";
import { defaultView } from "./view.js";

/** @import { Scene } from "./main.js" */
/** @import { Navigate } from "./view.js" */

/**
 * The threads that have samples of the event, busiest first.
 * @param {Scene} scene
 */
function makeThreadOptions({ profile: { rows, threads }, view }) {
  const periods = new Float64Array(threads.length);
  rows.event.forEach((event, row) => {
    if (event === view.event) periods[rows.thread[row]] += rows.period[row];
  });
  const whole = periods.reduce((sum, period) => sum + period, 0);
  const options = [...threads.keys()]
    .filter((thread) => periods[thread] || thread === view.thread)
    .sort((a, b) => periods[b] - periods[a])
    .map((thread) => {
      const { comm, pid, tid } = threads[thread];
      const ids = tid < 0 ? "" : pid === tid ? ` ${tid}` : ` ${pid}/${tid}`;
      return new Option(`${comm}${ids} (${formatShare(periods[thread], whole)})`, String(thread));
    });
  return [new Option(`All (${options.length})`, "-1"), ...options];
}

/** @param {Scene} scene */
function describeMatches({ profile, selection, matches }) {
  if (!matches) return "";
  const { total } = selection.sumBy(1, (node) => (matches[profile.func[node]] ? 0 : -1));
  return total.samples[0]
    ? `${formatShare(total.period[0], selection.period)} matched`
    : "No match";
}

export class Toolbar {
  event = find("event", HTMLSelectElement);
  thread = find("thread", HTMLSelectElement);
  search = find("search", HTMLInputElement);
  matched = find("matched", HTMLOutputElement);
  invert = find("invert", HTMLButtonElement);
  reset = find("reset", HTMLButtonElement);

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    const { from, to } = defaultView(scene.profile);
    this.wholeRange = { from, to };
    const events = scene.profile.events.map(
      ({ name, samples }, i) => new Option(`${name} (${formatPlural(samples, "sample")})`, `${i}`),
    );
    fill(this.event, events);
    fill(this.thread, makeThreadOptions(scene));

    this.event.addEventListener("change", () => navigate({ event: Number(this.event.value) }));
    this.thread.addEventListener("change", () => navigate({ thread: Number(this.thread.value) }));
    this.search.addEventListener("input", () => navigate({ search: this.search.value }, true));
    this.invert.addEventListener("click", () => this.toggleInversion());
    this.reset.addEventListener("click", () => navigate({ search: "", zoom: [], from, to }));
    addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view } = scene;
    if (view.event !== this.scene.view.event) fill(this.thread, makeThreadOptions(scene));
    this.scene = scene;
    this.event.value = String(view.event);
    this.thread.value = String(view.thread);
    if (this.search.value !== view.search) this.search.value = view.search;
    this.matched.value = describeMatches(scene);
    this.invert.setAttribute("aria-pressed", String(view.invert));
    this.reset.disabled =
      !view.search && !view.zoom.length && view.to - view.from === this.wholeRange.to;
  }

  toggleInversion() {
    this.navigate({ invert: !this.scene.view.invert, zoom: [] });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { search, zoom } = this.scene.view;
    const isTyping = event.target === this.search || event.target instanceof HTMLSelectElement;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") {
      this.search.blur();
      this.navigate(search ? { search: "" } : zoom.length ? { zoom: [] } : this.wholeRange);
    } else if (event.key === "/" && !isTyping) {
      this.search.focus();
      this.search.select();
    } else if (event.key === "i" && !isTyping) {
      this.toggleInversion();
    } else {
      return;
    }
    event.preventDefault();
  }
}
