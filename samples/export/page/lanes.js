// A lane for each thread, which shows the selected range across the whole width of the page.

import { Activity, makeTicks, markRange, watchDrags } from "./activity.js";
import { fill, find, make, makeButton, makeTabStop } from "./dom.js";
import { formatPlural, formatThread } from "./format.js";
import { chosenThreads } from "./scene.js";

/** @import { Scene } from "./scene.js" */
/** @import { Navigate } from "./view.js" */

const MOST_LANES = 60;

/**
 * The rows that each thread has to show, busiest thread first. Choosing one thread leaves the lanes
 * of the others, so that the next can be chosen.
 * @param {Scene} scene
 */
function rowsByThread({ profile, view, isInZoom, selection }) {
  const { rows, rowNode } = profile;
  const isShown = chosenThreads(profile, { ...view, thread: -1 });
  const slicesPerPeriod = selection.event.isClock ? profile.slices / profile.duration : 0;
  const lanes = profile.threads.map((_, thread) => ({
    thread,
    running: 0,
    period: 0,
    rows: /** @type {number[]} */ ([]),
  }));
  for (let row = 0; row < rowNode.length; row++) {
    if (rows.event[row] !== view.event || !isShown[rows.thread[row]]) continue;
    const length = (slicesPerPeriod * rows.period[row]) / rows.samples[row];
    const end = rows.slice[row];
    if (end - length >= view.to || end < view.from || !isInZoom(rowNode[row])) continue;
    lanes[rows.thread[row]].period += rows.period[row];
    if (!profile.waits[rowNode[row]]) lanes[rows.thread[row]].running += rows.period[row];
    lanes[rows.thread[row]].rows.push(row);
  }
  return lanes
    .filter((lane) => lane.rows.length)
    .sort((a, b) => b.running - a.running || b.period - a.period);
}

export class Lanes {
  panel = find("lanes", HTMLElement);
  names = find("lane-names", HTMLElement);
  strip = find("lane-strip", HTMLElement);
  pictures = find("lane-pictures", HTMLElement);
  marker = find("lane-range", HTMLElement);
  ticks = find("lane-ticks", HTMLElement);
  rest = find("lane-rest", HTMLElement);
  /** @type {unknown[]} What the lanes were made from. */
  drawn = [];

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    this.panel.hidden = !scene.profile.slices;
    watchDrags(this.strip, {
      shown: () => this.scene.view,
      preview: (range) => markRange(this.marker, range ?? this.scene.view, this.scene.view),
      choose: navigate,
    });
    this.names.addEventListener("keydown", (event) => {
      const name = /** @type {HTMLElement} */ (event.target);
      const next = { ArrowUp: name.previousSibling, ArrowDown: name.nextSibling }[event.key];
      if (!(next instanceof HTMLElement)) return;
      makeTabStop(this.names, next, true);
      event.preventDefault();
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const { profile, view, selection } = (this.scene = scene);
    const wanted = [selection, this.panel.clientWidth];
    if (this.panel.hidden || wanted.every((value, i) => value === this.drawn[i])) return;
    this.drawn = wanted;

    const all = rowsByThread(scene);
    const lanes = all.filter(({ thread }, i) => i < MOST_LANES || thread === view.thread);
    this.showNames(lanes.map((lane) => lane.thread));
    this.rest.textContent = `${formatPlural(all.length, "thread")}${
      lanes.length < all.length ? `, ${lanes.length} shown` : ""
    }`;

    const pixels = this.strip.clientWidth || 1;
    const activities = lanes.map(({ rows }) => {
      const activity = new Activity(scene, view, pixels);
      for (const row of rows) activity.add(row);
      return activity;
    });
    // A thread can fill a column with no more time than the column spans.
    const peak = selection.event.isClock
      ? 1 / activities[0]?.columnsPerNanosecond
      : Math.max(...activities.map((activity) => activity.peak()));
    const pictures = activities.map((activity, i) => {
      const isLeftOut = view.thread >= 0 && view.thread !== lanes[i].thread;
      return make("div", isLeftOut ? "left-out" : "", activity.draw(peak));
    });
    fill(this.pictures, pictures);
    fill(this.ticks, makeTicks(profile, view, pixels));
  }

  /** @param {number[]} threads */
  showNames(threads) {
    const { profile, view } = this.scene;
    const focused = this.names.querySelector(":focus")?.textContent;
    const names = threads.map((thread) => {
      const name = makeButton(formatThread(profile.threads[thread]), () =>
        this.navigate({ thread: thread === view.thread ? -1 : thread }),
      );
      name.title = name.textContent ?? "";
      name.tabIndex = -1;
      name.setAttribute("aria-pressed", String(thread === view.thread));
      return name;
    });
    fill(this.names, names);
    const stop = names.find((name) => name.textContent === focused) ?? names[0];
    if (stop) makeTabStop(this.names, stop, focused !== undefined);
  }
}
