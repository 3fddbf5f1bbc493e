// The timeline: the whole recording's activity, and the range of it that is selected.

import { Activity, makeTicks, markRange, watchDrags } from "./activity.js";
import { fill, find } from "./dom.js";
import { chosenThreads } from "./scene.js";

/** @import { Scene } from "./scene.js" */
/** @import { Navigate } from "./view.js" */

const KEY_STEPS = 20;
const COLUMN_PIXELS = 3;

export class Timeline {
  strip = find("timeline", HTMLElement);
  picture = find("activity", HTMLElement);
  ticks = find("ticks", HTMLElement);
  marker = find("range", HTMLElement);
  /** What the picture was made from. */
  drawn = "";

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    this.whole = { from: 0, to: scene.profile.slices };
    this.strip.hidden = !scene.profile.slices;
    watchDrags(this.strip, {
      shown: () => this.whole,
      preview: (range) => markRange(this.marker, range ?? this.scene.view, this.whole),
      choose: navigate,
    });
    this.strip.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Scene} scene */
  show(scene) {
    this.scene = scene;
    if (this.strip.hidden) return;
    markRange(this.marker, scene.view, this.whole);
    const { event, process, thread, comm, invert, focus, zoom } = scene.view;
    const pixels = this.strip.clientWidth || 1;
    const wanted = [pixels, event, process, thread, comm, invert, focus, zoom].join();
    if (wanted !== this.drawn) this.draw(pixels);
    this.drawn = wanted;
  }

  /** @param {number} pixels */
  draw(pixels) {
    const { profile, view, isInZoom } = this.scene;
    const { rows, rowNode } = profile;
    const threads = chosenThreads(profile, view);
    const activity = new Activity(this.scene, this.whole, Math.ceil(pixels / COLUMN_PIXELS));
    for (let row = 0; row < rowNode.length; row++) {
      if (rows.event[row] !== view.event || !threads[rows.thread[row]]) continue;
      if (isInZoom(rowNode[row])) activity.add(row);
    }
    this.picture.replaceChildren(activity.draw(activity.peak()));
    fill(this.ticks, makeTicks(profile, this.whole, pixels));
  }

  /**
   * The range that a key asks for. It may reach past either end.
   * @param {KeyboardEvent} event
   */
  rangeAfter({ key, shiftKey }) {
    const { from, to } = this.scene.view;
    const [slices, length] = [this.whole.to, to - from];
    const step = Math.min(length, Math.ceil(slices / KEY_STEPS));
    if (key === "+" || key === "=")
      return { from: from + (length >> 2), length: (length + 1) >> 1 };
    if (key === "-") return { from: from - (length >> 1), length: 2 * length };
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!direction) return undefined;
    if (shiftKey && direction > 0) return { from, length: Math.min(length + step, slices - from) };
    if (shiftKey) return { from, length: length - Math.min(step, length >> 1) };
    if (length === slices) return { from: direction > 0 ? 0 : slices, length: step };
    return { from: from + direction * step, length };
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const range = this.rangeAfter(event);
    if (!range || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const length = Math.min(range.length, this.whole.to);
    const from = Math.max(0, Math.min(this.whole.to - length, range.from));
    this.navigate({ from, to: from + length }, event.repeat);
  }
}
