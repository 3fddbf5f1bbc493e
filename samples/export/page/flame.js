// The flame graph: an element for each frame that is wide enough to see.

import { fill, find, make, makeName, makeTabStop } from "./dom.js";
import { formatChange, formatPeriod, formatPlural, formatShare } from "./format.js";
import { FrameTree } from "./frames.js";
import { isCode } from "./profile.js";

/** @import { Frame } from "./frames.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigate } from "./view.js" */

/** @typedef {{frame: Frame, left: number, width: number}} Box In fractions of the graph. */

const NARROWEST_BOX = 2; // Pixels.
const NARROWEST_LABEL = 24;
const MOST_BOXES = 4000;
const MOST_LEVELS = 500; // Below the zoomed frame.
const LEAST_ERRORS = 3; // A change of fewer standard errors is not coloured.

/**
 * From -1 to 1, so that neighbours of one kind differ a little.
 * @param {number} func
 */
function shadeOf(func) {
  return ((((func + 1) * 0.618034) % 1) * 2 - 1).toFixed(2);
}

/**
 * How a frame's share changed between two recordings. The strength is from 0 to 1.
 * @param {Frame} frame
 * @param {Selection} selection
 * @param {Selection} baseline
 */
function changeOf(frame, selection, baseline) {
  const [before, after] = [baseline.shareOf(frame.before.period), selection.shareOf(frame.period)];
  const variance = before ** 2 / (frame.before.samples || 1) + after ** 2 / (frame.samples || 1);
  const isClear = Math.abs(after - before) > LEAST_ERRORS * Math.sqrt(variance);
  const verdict = !isClear ? "noise" : after > before ? "grew" : "shrank";
  const text = `${formatShare(before, 1)} → ${formatShare(after, 1)} (${formatChange(after - before)})`;
  return { verdict, strength: Math.abs(after - before) / (Math.max(before, after) || 1), text };
}

export class FlameGraph {
  graph = find("flame", HTMLElement);
  status = find("status", HTMLElement);
  /** @type {Map<Frame, HTMLElement>} */
  elements = new Map();
  /** @type {Map<EventTarget | null, Frame>} */
  frames = new Map();

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    this.tree = new FrameTree(scene);
    this.zoomed = this.tree.root;

    /** @param {Event} event */
    const describe = (event) => this.describe(this.frames.get(event.target));
    this.graph.addEventListener("mouseover", describe);
    this.graph.addEventListener("focusin", describe);
    this.graph.addEventListener("mouseleave", () => this.describe());
    this.graph.addEventListener("click", (event) => this.choose(this.frames.get(event.target)));
    this.graph.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Scene} scene */
  show(scene) {
    const last = this.scene.view;
    const { selection, view } = (this.scene = scene);
    if (this.tree.selection !== selection || this.tree.inverted !== view.invert) {
      this.tree = new FrameTree(scene);
    }
    const hadFocus = this.graph.contains(document.activeElement);
    this.zoomed = this.tree.follow(view.zoom);
    this.elements.clear();
    this.frames.clear();

    const pixels = this.graph.clientWidth || 1;
    const boxes = this.layOut(NARROWEST_BOX / pixels);
    const elements = boxes.map((box) => this.draw(box, pixels));
    const rests = boxes.slice(this.zoomed.depth).flatMap((box) => this.drawRest(box, pixels));
    fill(this.graph, [...elements, ...rests]);
    const widest = elements[this.zoomed.depth];
    makeTabStop(this.graph, widest, hadFocus);
    if (
      `${view.zoom}` !== `${last.zoom}` ||
      view.invert !== last.invert ||
      view.focus !== last.focus
    ) {
      this.graph.scrollTop = widest.offsetTop - this.graph.clientHeight / 3;
    }
    this.describe();
  }

  /**
   * The way down to the zoomed frame, then all below it, level by level.
   * @param {number} narrowest
   * @returns {Box[]}
   */
  layOut(narrowest) {
    /** @type {Box[]} */
    const boxes = [];
    for (let frame = this.zoomed.parent; frame; frame = frame.parent) {
      boxes.push({ frame, left: 0, width: 1 });
    }
    boxes.reverse().push({ frame: this.zoomed, left: 0, width: 1 });
    for (let i = this.zoomed.depth; i < boxes.length; i++) {
      if (boxes[i].frame.depth - this.zoomed.depth === MOST_LEVELS) break;
      let { left } = boxes[i];
      for (const frame of this.tree.childrenOf(boxes[i].frame)) {
        const width = frame.size / (this.zoomed.size || 1);
        if (width < narrowest) break;
        boxes.push({ frame, left, width });
        left += width;
      }
      if (boxes.length - this.zoomed.depth > MOST_BOXES) return this.layOut(narrowest * 1.5);
    }
    return boxes;
  }

  /**
   * @param {Box} box
   * @param {number} pixels
   */
  draw({ frame, left, width }, pixels) {
    const { profile, view, matches, selection, baseline } = this.scene;
    const { name, kind } = profile.functions[frame.func] ?? { name: "all", kind: "other" };
    const change = baseline && changeOf(frame, selection, baseline);
    const element = make("div", `frame ${change?.verdict ?? kind}`);
    if (width * pixels >= NARROWEST_LABEL) element.append(makeName(name));
    if (frame.depth < this.zoomed.depth) element.classList.add("above");
    if (matches?.byFunction[frame.func]) element.classList.add("match");
    if (frame.func >= 0 && frame.func === view.func) element.classList.add("chosen");
    element.style.cssText = `left: ${100 * left}%; width: ${100 * width}%;
      --depth: ${frame.depth}; --shade: ${change ? change.strength : shadeOf(frame.func)}`;
    element.title = `${name}\n${change?.text ?? formatShare(frame.period, selection.period)}`;
    element.setAttribute("role", "treeitem");
    element.setAttribute("aria-level", String(frame.depth + 1));
    this.elements.set(frame, element);
    this.frames.set(element, frame);
    return element;
  }

  /**
   * One box for the children that are not drawn, lest they pass for the frame's own time.
   * @param {Box} box
   * @param {number} pixels
   */
  drawRest({ frame, left }, pixels) {
    let [drawn, width, count] = [0, 0, 0];
    for (const child of this.tree.childrenOf(frame)) {
      const share = child.size / (this.zoomed.size || 1);
      if (this.elements.has(child)) drawn += share;
      else [width, count] = [width + share, count + 1];
    }
    if (width * pixels < 2 * NARROWEST_BOX) return [];
    const element = make("div", "rest");
    element.style.cssText = `left: ${100 * (left + drawn)}%; width: ${100 * width}%;
      --depth: ${frame.depth + 1}`;
    element.title = `${formatPlural(count, "more frame")}; zoom in to see`;
    return [element];
  }

  /** Fill the status line. */
  describe(frame = this.zoomed) {
    const { profile, selection, baseline } = this.scene;
    const func = profile.functions[frame.func];
    const facts = baseline
      ? [
          changeOf(frame, selection, baseline).text,
          `${frame.before.samples} → ${formatPlural(frame.samples, "sample")}`,
        ]
      : [
          formatShare(frame.period, selection.period),
          formatPlural(frame.samples, "sample"),
          formatPeriod(frame.period, selection.event),
        ];
    if (func?.dso && func.dso !== func.name) facts.push(func.dso);
    if (!func) facts.push("click a frame to zoom in and see its code");
    const details = make("span", "faint", `   ${facts.join("  ·  ")}`);
    this.status.replaceChildren(make("b", "", func?.name ?? "all"), details);
  }

  /** @param {Frame | undefined} frame */
  choose(frame) {
    if (!frame) return;
    const hasCode = frame.func >= 0 && isCode(this.scene.profile.functions[frame.func]);
    this.navigate({ zoom: frame.path(), func: hasCode ? frame.func : -1, body: -1 });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const frame = this.frames.get(event.target);
    if (!frame || event.altKey) return;
    const level = [...this.elements.keys()].filter((each) => each.depth === frame.depth);
    /** @type {Record<string, Frame | undefined>} */
    const moves = {
      ArrowUp: frame.parent,
      ArrowDown: frame.children?.find((child) => this.elements.has(child)),
      ArrowLeft: level[level.indexOf(frame) - 1],
      ArrowRight: level[level.indexOf(frame) + 1],
    };
    if (event.key === "Enter" || event.key === " ") {
      this.choose(frame);
    } else if (event.key in moves) {
      const next = this.elements.get(moves[event.key] ?? frame);
      if (next) makeTabStop(this.graph, next, true);
    } else {
      return;
    }
    event.preventDefault();
  }
}
