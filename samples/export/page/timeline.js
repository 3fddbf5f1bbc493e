// The timeline: activity by kind of code, and the range of it that is selected.

import { fill, find, make } from "./dom.js";
import { formatTime } from "./format.js";
import { isChosenRow } from "./selection.js";

/** @import { Scene } from "./main.js" */
/** @import { Navigate } from "./view.js" */

const STACKED_KINDS = ["user", "jit", "kernel", "bpf"];

/**
 * For each kind, the period in each slice of it and the kinds before it.
 * @param {Scene} scene
 */
function stackedActivity({ profile, view }) {
  const { rows, rowNode } = profile;
  const layers = STACKED_KINDS.map(() => new Float64Array(profile.slices));
  const layerOf = profile.functions.map(({ kind }) => Math.max(0, STACKED_KINDS.indexOf(kind)));
  for (let row = 0; row < rowNode.length; row++) {
    if (!isChosenRow(profile, view, row)) continue;
    layers[layerOf[profile.func[rowNode[row]]]][rows.slice[row]] += rows.period[row];
  }
  for (let i = 1; i < layers.length; i++) {
    layers[i] = layers[i].map((period, slice) => period + layers[i - 1][slice]);
  }
  return layers;
}

/** @param {number} duration */
function makeTicks(duration) {
  const power = 10 ** Math.floor(Math.log10(duration / 10));
  const step = power * ([1, 2, 5].find((factor) => duration / (power * factor) <= 12) ?? 10);
  return Array.from({ length: Math.ceil((0.97 * duration) / step) }, (_, i) => {
    const tick = make("span", "", formatTime(i * step));
    tick.style.left = `${(100 * i * step) / duration}%`;
    return tick;
  });
}

export class Timeline {
  strip = find("timeline", HTMLElement);
  activity = find("activity", SVGSVGElement);
  range = find("range", HTMLElement);
  /** The slice where a drag began, or -1. */
  anchor = -1;

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    this.slices = scene.profile.slices;
    this.strip.hidden = !this.slices;
    if (!this.slices) return;
    fill(find("ticks", HTMLElement), makeTicks(scene.profile.duration));
    this.activity.setAttribute("viewBox", `0 -100 ${this.slices} 100`);
    this.drawActivity();

    this.strip.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      this.anchor = this.sliceAt(event);
      this.strip.setPointerCapture(event.pointerId);
    });
    this.strip.addEventListener("pointermove", (event) => {
      if (this.anchor >= 0) this.drawRange(this.dragged(event));
    });
    this.strip.addEventListener("pointerup", (event) => {
      if (this.anchor >= 0) navigate(this.dragged(event));
    });
    this.strip.addEventListener("lostpointercapture", () => (this.anchor = -1));
    this.strip.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Scene} scene */
  show(scene) {
    const { event, thread } = this.scene.view;
    this.scene = scene;
    if (!this.slices) return;
    if (event !== scene.view.event || thread !== scene.view.thread) this.drawActivity();
    this.drawRange(scene.view);
  }

  drawActivity() {
    const layers = stackedActivity(this.scene);
    const scale = -100 / (Math.max(...layers[layers.length - 1]) || 1);
    const paths = layers.map((tops, i) => {
      const bars = Array.from(tops, (top, slice) => {
        const bottom = i ? layers[i - 1][slice] : 0;
        return top > bottom
          ? `M${slice} ${scale * bottom}V${scale * top}h1V${scale * bottom}z`
          : "";
      });
      const path = document.createElementNS(this.activity.namespaceURI, "path");
      path.setAttribute("class", STACKED_KINDS[i]);
      path.setAttribute("d", bars.join(""));
      return path;
    });
    fill(this.activity, paths);
  }

  /** @param {{from: number, to: number}} range */
  drawRange({ from, to }) {
    this.range.hidden = to - from === this.slices;
    this.range.style.left = `${(100 * from) / this.slices}%`;
    this.range.style.width = `${(100 * (to - from)) / this.slices}%`;
  }

  /** @param {PointerEvent} event */
  sliceAt(event) {
    const { left, width } = this.strip.getBoundingClientRect();
    const slice = Math.round(((event.clientX - left) / width) * this.slices);
    return Math.max(0, Math.min(this.slices, slice));
  }

  /**
   * A click without a drag selects everything.
   * @param {PointerEvent} event
   */
  dragged(event) {
    const slice = this.sliceAt(event);
    if (slice === this.anchor) return { from: 0, to: this.slices };
    return { from: Math.min(slice, this.anchor), to: Math.max(slice, this.anchor) };
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || event.altKey) return;
    event.preventDefault();
    const step = Math.ceil(this.slices / 20);
    const { from, to } = this.scene.view;
    if (event.shiftKey) {
      const end = Math.max(from + 1, Math.min(this.slices, to + direction * step));
      this.navigate({ to: end }, true);
    } else if (to - from === this.slices) {
      this.navigate(direction > 0 ? { to: step } : { from: to - step });
    } else {
      const shift = Math.max(-from, Math.min(this.slices - to, direction * step));
      this.navigate({ from: from + shift, to: to + shift }, true);
    }
  }
}
