// The tree of a flame graph. It is grown only as far as it is looked at.

/** @import { Scene } from "./scene.js" */
/** @import { Selection } from "./selection.js" */

/** The nodes that are one box in the graph: the same function, reached by the same functions. */
export class Frame {
  samples = 0;
  period = 0;
  /** In a comparison, what the earlier recording has. */
  before = { samples: 0, period: 0 };
  /** Its share; in a comparison the sum of its two, so that what has gone still shows. */
  size = 0;
  /** @type {number[]} */
  nodes = [];
  /** @type {number[]} In an inverted graph, for each node, the one that it was reached from. */
  origins = [];
  /** @type {Frame[] | undefined} */
  children;

  /**
   * @param {number} func -1 at a root that stands for all.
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
  /** @param {Scene} scene */
  constructor({ profile, selection, baseline, view }) {
    this.profile = profile;
    this.selection = selection;
    this.baseline = baseline;
    this.inverted = view.invert;
    /** Whether the graph starts from the functions that were sampled. */
    this.fromLeaves = view.invert && view.focus < 0;
    this.root = new Frame(view.focus);
    if (view.focus < 0) {
      this.add(this.root, 0, 0, "total");
      return;
    }
    const { func, end } = profile;
    for (
      let node = 1;
      node < func.length;
      node = func[node] === view.focus ? end[node] : node + 1
    ) {
      if (func[node] === view.focus) this.add(this.root, node, node, "total");
    }
  }

  /**
   * @param {Frame} frame
   * @param {number} node
   * @param {number} origin
   * @param {"self" | "total"} which Of the origin's samples.
   */
  add(frame, node, origin, which) {
    /** @type {(sum: {samples: number, period: number}, side: Selection) => void} */
    const addSide = (sum, side) => {
      sum.samples += side[which].samples[origin];
      sum.period += side[which].period[origin];
      frame.size += side.shareOf(side[which].period[origin]);
    };
    frame.nodes.push(node);
    if (this.inverted) frame.origins.push(origin);
    addSide(frame, this.selection);
    if (this.baseline) addSide(frame.before, this.baseline);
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
    const { func } = this.profile;
    const which = this.fromLeaves ? "self" : "total";
    const [now, before] = [this.selection[which].samples, this.baseline?.[which].samples];
    /** @type {Map<number, Frame>} */
    const children = new Map();
    /** @type {Visit} */
    const visit = (node, origin) => {
      if (!now[origin] && !before?.[origin]) return;
      let child = children.get(func[node]);
      if (!child) children.set(func[node], (child = new Frame(func[node], frame)));
      this.add(child, node, origin, which);
    };
    if (this.inverted) this.visitCallers(frame, visit);
    else this.visitCallees(frame, visit);
    frame.nodes = frame.origins = [];
    frame.children = [...children.values()].sort((a, b) => b.size - a.size);
    return frame.children;
  }

  /**
   * @param {Frame} frame
   * @param {Visit} visit
   */
  visitCallees(frame, visit) {
    const { end } = this.profile;
    for (const node of frame.nodes) {
      for (let child = node + 1; child < end[node]; child = end[child]) visit(child, child);
    }
  }

  /**
   * @param {Frame} frame
   * @param {Visit} visit
   */
  visitCallers(frame, visit) {
    const { parent } = this.profile;
    if (frame === this.root && this.fromLeaves) {
      for (let node = 1; node < parent.length; node++) visit(node, node);
      return;
    }
    for (let i = 0; i < frame.nodes.length; i++) {
      const caller = parent[frame.nodes[i]];
      if (caller > 0) visit(caller, frame.origins[i]);
    }
  }
}
