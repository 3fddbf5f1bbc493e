// Samples over time as a picture, for the timeline and for each thread's lane. A picture has a
// column for each pixel, and is drawn afresh for each range, so it is as sharp as the samples are.

import { make } from "./dom.js";
import { formatMoment } from "./format.js";

/** @import { Profile } from "./profile.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{from: number, to: number}} SliceRange */

const STACKED_KINDS = ["user", "jit", "kernel", "bpf", "waiting"];
const PICTURE_HEIGHT = 40;
const SHORTEST_DRAG = 3; // Pixels.
const TICK_SPACING = 90;

export class Activity {
  /**
   * @param {Scene} scene
   * @param {SliceRange} range
   * @param {number} columns
   */
  constructor({ profile, selection }, range, columns) {
    this.profile = profile;
    this.isClock = selection.event.isClock;
    this.from = range.from;
    this.columns = columns;
    this.columnsPerSlice = columns / (range.to - range.from);
    this.columnsPerNanosecond = (this.columnsPerSlice * profile.slices) / profile.duration;
    this.layers = STACKED_KINDS.map(() => new Float64Array(columns));
  }

  /** @param {number} row */
  add(row) {
    const { rows, rowNode, func, functions, waits } = this.profile;
    const kind = waits[rowNode[row]] ? "waiting" : functions[func[rowNode[row]]].kind;
    const layer = this.layers[Math.max(0, STACKED_KINDS.indexOf(kind))];
    // A clock's sample stands for the time that led up to it.
    const length = this.isClock ? rows.period[row] / rows.samples[row] : 0;
    const width = Math.max(length * this.columnsPerNanosecond, this.columnsPerSlice);
    const left = (rows.slice[row] + 1 - this.from) * this.columnsPerSlice - width;
    const right = Math.min(left + width, this.columns);
    for (let column = Math.max(0, Math.floor(left)); column < right; column++) {
      const overlap = Math.min(column + 1, right) - Math.max(column, left);
      layer[column] += (rows.period[row] * overlap) / width;
    }
  }

  /** The period in the fullest column. */
  peak() {
    let peak = 0;
    for (let column = 0; column < this.columns; column++) {
      peak = Math.max(
        peak,
        this.layers.reduce((sum, layer) => sum + layer[column], 0),
      );
    }
    return peak;
  }

  /**
   * The kinds of code, stacked. A column with any period at all shows.
   * @param {number} peak The period that fills a column.
   */
  draw(peak) {
    const namespace = "http://www.w3.org/2000/svg";
    const picture = document.createElementNS(namespace, "svg");
    picture.setAttribute("viewBox", `0 ${-PICTURE_HEIGHT} ${this.columns} ${PICTURE_HEIGHT}`);
    picture.setAttribute("preserveAspectRatio", "none");
    const tops = new Float64Array(this.columns);
    this.layers.forEach((layer, i) => {
      if (!layer.some(Boolean)) return;
      let [outline, last] = ["M0 0", 0];
      layer.forEach((period, column) => {
        const height = Math.ceil((PICTURE_HEIGHT * (tops[column] += period)) / peak - 1e-6);
        if (height !== last) outline += `H${column}V${-height}`;
        last = height;
      });
      const path = document.createElementNS(namespace, "path");
      path.setAttribute("class", STACKED_KINDS[i]);
      path.setAttribute("d", `${outline}H${this.columns}V0z`);
      picture.prepend(path);
    });
    return picture;
  }
}

/**
 * Nanoseconds from the first sample.
 * @param {Profile} profile
 * @param {number} slice
 */
export function timeOfSlice({ duration, slices }, slice) {
  return (duration * slice) / slices;
}

/**
 * @param {Profile} profile
 * @param {SliceRange} range
 * @param {number} pixels
 */
export function makeTicks(profile, range, pixels) {
  const [start, end] = [timeOfSlice(profile, range.from), timeOfSlice(profile, range.to)];
  const least = Math.max(1, ((end - start) * TICK_SPACING) / pixels);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  const ticks = [];
  for (let i = Math.ceil(start / step); i * step < end - least / 2; i++) {
    const tick = make("span", "", formatMoment(i * step, step, end));
    tick.style.left = `${(100 * (i * step - start)) / (end - start)}%`;
    ticks.push(tick);
  }
  return ticks;
}

/**
 * Shade all of a strip but a part.
 * @param {HTMLElement} marker
 * @param {SliceRange} part
 * @param {SliceRange} whole
 */
export function markRange(marker, part, whole) {
  const length = whole.to - whole.from;
  marker.hidden = part.to - part.from === length;
  marker.style.left = `${(100 * (part.from - whole.from)) / length}%`;
  marker.style.width = `${(100 * (part.to - part.from)) / length}%`;
}

/**
 * Let a range be dragged out on a strip. A click without a drag gives all that the strip shows.
 * @param {HTMLElement} strip
 * @param {object} handlers
 * @param {() => SliceRange} handlers.shown
 * @param {(range?: SliceRange) => void} handlers.preview Gets no range once the drag is over.
 * @param {(range: SliceRange) => void} handlers.choose
 */
export function watchDrags(strip, { shown, preview, choose }) {
  /** @type {number | undefined} */
  let anchor;
  /** @type {(start: number, end: number) => SliceRange} */
  const between = (start, end) => {
    const { from, to } = shown();
    if (Math.abs(end - start) < SHORTEST_DRAG) return { from, to };
    const { left, width } = strip.getBoundingClientRect();
    const [first, last] = [Math.min(start, end), Math.max(start, end)].map((x) =>
      Math.max(from, Math.min(to, Math.round(from + ((x - left) / width) * (to - from)))),
    );
    return { from: Math.min(first, to - 1), to: Math.max(last, Math.min(first + 1, to)) };
  };
  strip.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    anchor = event.clientX;
    strip.setPointerCapture(event.pointerId);
  });
  strip.addEventListener("pointermove", (event) => {
    if (anchor !== undefined) preview(between(anchor, event.clientX));
  });
  strip.addEventListener("pointerup", (event) => {
    if (anchor !== undefined) choose(between(anchor, event.clientX));
  });
  strip.addEventListener("lostpointercapture", () => {
    anchor = undefined;
    preview();
  });
}
