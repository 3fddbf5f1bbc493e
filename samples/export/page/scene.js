// All that follows from a view: one selection of samples, which every panel shows.

import { matcherFor } from "./search.js";
import { Selection } from "./selection.js";
import { chainOf, reachByNode, shortenZoom } from "./zoom.js";

/** @import { Profile } from "./profile.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} Samples
 * @property {Selection} selection The same object for as long as the same samples are selected.
 * @property {Selection | undefined} baseline In a comparison, its like in the earlier recording.
 * @property {number} links How much of the zoom has samples.
 * @property {(node: number) => boolean} isInZoom
 *
 * @typedef {object} Choices
 * @property {Profile} profile
 * @property {View} view
 * @property {{byFunction: boolean[], isPattern: boolean} | undefined} matches During a search.
 * @property {number} func The function whose code is shown, or -1.
 *
 * @typedef {Samples & Choices} Scene
 */

/**
 * By thread: whether the view takes it in.
 * @param {Profile} profile
 * @param {View} view
 */
export function chosenThreads({ threads, functions }, view) {
  return threads.map(
    ({ pid, comm }, thread) =>
      (view.process < 0 || pid === view.process) &&
      (view.thread < 0 || thread === view.thread) &&
      (view.comm < 0 || comm === functions[view.comm].name),
  );
}

/** @param {View} view */
function selectionKey(view) {
  const { event, process, thread, comm, from, to, invert, focus, zoom } = view;
  return [
    event,
    process,
    thread,
    comm,
    from,
    to,
    focus,
    chainOf(view).length && invert,
    zoom,
  ].join();
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @returns {Samples}
 */
function selectSamples(profile, view) {
  const { rows, rowNode, comparison } = profile;
  const threads = chosenThreads(profile, view);
  /** @param {number} row */
  const isChosen = (row) =>
    rows.event[row] === view.event &&
    threads[rows.thread[row]] &&
    rows.slice[row] >= view.from &&
    rows.slice[row] < view.to;

  const reach = reachByNode(profile, view);
  const most = chainOf(view).length;
  let links = 0;
  for (let row = 0; row < rowNode.length && links < most; row++) {
    if (reach[rowNode[row]] > links && isChosen(row)) links = reach[rowNode[row]];
  }
  const isInZoom = (/** @type {number} */ node) => reach[node] >= links;

  const isSelected = (/** @type {number} */ row) => isChosen(row) && isInZoom(rowNode[row]);
  const event = profile.events[view.event];
  if (!comparison) {
    return {
      selection: new Selection(profile, event, isSelected),
      baseline: undefined,
      links,
      isInZoom,
    };
  }
  // Here shares are not of the zoom, or the frame that is zoomed to could never be seen to grow.
  const [baseline, selection] = comparison.events[view.event].wholes.map((whole, side) => {
    const isOfSide = (/** @type {number} */ row) =>
      comparison.side[row] === side && isSelected(row);
    return new Selection(profile, event, isOfSide, whole);
  });
  return { selection, baseline, links, isInZoom };
}

/**
 * @param {Profile} profile
 * @param {string} query
 */
function findMatches({ functions }, query) {
  if (!query) return undefined;
  const names = functions.flatMap(({ name, dso }) => [name, dso]);
  const { isMatch, isPattern } = matcherFor(query, names);
  return { byFunction: functions.map(({ name, dso }) => isMatch(name) || isMatch(dso)), isPattern };
}

/**
 * @param {Samples} samples
 * @param {number} func
 */
export function hasSamples({ selection, baseline }, func) {
  return !!(selection.functions.total.samples[func] || baseline?.functions.total.samples[func]);
}

/**
 * A function's own share; in a comparison, how far that has risen.
 * @param {Samples} samples
 * @param {number} func
 */
export function heatOf({ selection, baseline }, func) {
  const share = selection.shareOf(selection.functions.self.period[func]);
  return baseline ? share - baseline.shareOf(baseline.functions.self.period[func]) : share;
}

/**
 * @param {Profile} profile
 * @param {Samples} samples
 */
function hottestFunction({ functions }, samples) {
  let [best, most] = [-1, -Infinity];
  for (let func = 0; func < functions.length; func++) {
    const heat = samples.selection.functions.self.samples[func] ? heatOf(samples, func) : -Infinity;
    if (heat > most) [best, most] = [func, heat];
  }
  return best;
}

/**
 * The scene's view lacks whatever the one that was asked for zooms to or chooses in vain, since
 * other samples are selected now.
 * @param {Profile} profile
 * @param {View} asked
 * @param {Scene} [last]
 * @returns {Scene}
 */
export function makeScene(profile, asked, last) {
  const isSame = last && selectionKey(last.view) === selectionKey(asked);
  const samples = isSame ? last : selectSamples(profile, asked);
  let view = shortenZoom(asked, samples.links);
  if (!isSame && view.func === last?.view.func && !hasSamples(samples, view.func)) {
    view = { ...view, func: -1, body: -1 };
  }
  const matches =
    view.search === last?.view.search ? last.matches : findMatches(profile, view.search);
  const func = view.func < 0 ? hottestFunction(profile, samples) : view.func;
  return { ...samples, profile, view, matches, func };
}
