// The tree of a flame graph. It is grown only as far as it is looked at.

/** @import { Selection } from "./selection.js" */

/** The nodes that are one box in the graph: the same function, reached by the same functions. */
export class Frame {
  samples = 0;
  period = 0;
  /** @type {number[]} */
  nodes = [];
  /** @type {number[]} In an inverted graph, for each node, the one where its samples end. */
  origins = [];
  /** @type {Frame[] | undefined} */
  children;

  /**
   * @param {number} func -1 at the root.
   * @param {Frame} [parent]
   */
  constructor(func, parent) {
    this.func = func;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The functions that lead here from the root. */
  path() {
    const path = [];
    for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) {
      path.push(frame.func);
    }
    return path.reverse();
  }
}

/** @typedef {(node: number, origin: number) => void} Visit */

export class FrameTree {
  /**
   * @param {Selection} selection
   * @param {boolean} inverted
   */
  constructor(selection, inverted) {
    this.selection = selection;
    this.inverted = inverted;
    this.root = new Frame(-1);
    this.root.nodes = [0];
    this.root.samples = selection.samples;
    this.root.period = selection.period;
  }

  /**
   * The frame at the end of as much of the path as exists.
   * @param {number[]} path
   */
  follow(path) {
    let frame = this.root;
    for (const func of path) {
      const child = this.childrenOf(frame).find((each) => each.func === func);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * Widest first.
   * @param {Frame} frame
   */
  childrenOf(frame) {
    if (frame.children) return frame.children;
    const { func } = this.selection.profile;
    const weights = this.inverted ? this.selection.self : this.selection.total;
    /** @type {Map<number, Frame>} */
    const children = new Map();
    /** @type {Visit} */
    const add = (node, origin) => {
      if (!weights.samples[origin]) return;
      let child = children.get(func[node]);
      if (!child) children.set(func[node], (child = new Frame(func[node], frame)));
      child.nodes.push(node);
      if (this.inverted) child.origins.push(origin);
      child.samples += weights.samples[origin];
      child.period += weights.period[origin];
    };
    if (this.inverted) this.visitCallers(frame, add);
    else this.visitCallees(frame, add);
    frame.nodes = frame.origins = [];
    frame.children = [...children.values()].sort((a, b) => b.period - a.period);
    return frame.children;
  }

  /**
   * @param {Frame} frame
   * @param {Visit} visit
   */
  visitCallees(frame, visit) {
    const { end } = this.selection.profile;
    for (const node of frame.nodes) {
      for (let child = node + 1; child < end[node]; child = end[child]) visit(child, child);
    }
  }

  /**
   * @param {Frame} frame
   * @param {Visit} visit
   */
  visitCallers(frame, visit) {
    const { parent } = this.selection.profile;
    if (frame === this.root) {
      for (let node = 1; node < parent.length; node++) visit(node, node);
      return;
    }
    for (let i = 0; i < frame.nodes.length; i++) {
      const caller = parent[frame.nodes[i]];
      if (caller > 0) visit(caller, frame.origins[i]);
    }
  }
}
