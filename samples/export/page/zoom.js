// Which stacks a zoom takes in. A zoom is a chain of calls, which starts at the function in focus,
// or else at the top of the graph.

/** @import { Profile } from "./profile.js" */
/** @import { View } from "./view.js" */

/** @param {View} view */
export function chainOf({ focus, zoom }) {
  return focus < 0 ? zoom : [focus, ...zoom];
}

/**
 * By node: how many links of the chain the stack that ends there follows. Where the function in
 * focus recurses, its outermost call counts.
 * @param {Profile} profile
 * @param {View} view
 */
export function reachByNode({ parent, func }, view) {
  const chain = chainOf(view);
  const hasFocus = view.focus >= 0;
  const reach = new Int32Array(parent.length);
  if (!chain.length) return reach;

  const isLastLink = new Uint8Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    const above = parent[node];
    if (!view.invert) {
      const canGoOn = reach[above] ? isLastLink[above] : hasFocus || !above;
      isLastLink[node] = Number(canGoOn && func[node] === chain[reach[above]]);
      reach[node] = reach[above] + isLastLink[node];
    } else if (hasFocus && reach[above]) {
      reach[node] = reach[above];
    } else {
      for (let at = node; at && func[at] === chain[reach[node]]; at = parent[at]) reach[node]++;
    }
  }
  return reach;
}

/**
 * The view with only so many links of its chain.
 * @param {View} view
 * @param {number} links
 * @returns {View}
 */
export function shortenZoom(view, links) {
  if (view.focus < 0) return { ...view, zoom: view.zoom.slice(0, links) };
  return links
    ? { ...view, zoom: view.zoom.slice(0, links - 1) }
    : { ...view, focus: -1, zoom: [] };
}
