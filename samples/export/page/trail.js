// The line that says which samples are selected, with a button to undo each choice.

import { timeOfSlice } from "./activity.js";
import { fill, find, makeButton } from "./dom.js";
import { formatMoment, formatPeriod, formatPlural, formatShare, formatThread } from "./format.js";
import { defaultView } from "./view.js";

/** @import { Scene } from "./scene.js" */
/** @import { Navigate, View } from "./view.js" */

/**
 * What narrows the selection, the first to be undone last.
 * @param {Scene} scene
 * @returns {{label: string, undo: Partial<View>}[]}
 */
export function choicesOf({ profile, view }) {
  const { functions, threads } = profile;
  const { from, to } = defaultView(profile);
  const choices = [];
  if (view.process >= 0) choices.push({ label: `process ${view.process}`, undo: { process: -1 } });
  if (view.thread >= 0) {
    choices.push({ label: `thread ${formatThread(threads[view.thread])}`, undo: { thread: -1 } });
  }
  if (view.comm >= 0) choices.push({ label: functions[view.comm].name, undo: { comm: -1 } });
  if (view.to - view.from < to) {
    const [start, end] = [timeOfSlice(profile, view.from), timeOfSlice(profile, view.to)];
    const moments = [start, end].map((time) => formatMoment(time, (end - start) / 100, end));
    choices.push({ label: moments.join(" to "), undo: { from, to } });
  }
  if (view.focus >= 0) {
    const label = `${view.invert ? "callers" : "callees"} of ${functions[view.focus].name}`;
    choices.push({ label, undo: { focus: -1, zoom: [] } });
  }
  if (view.zoom.length) {
    const { name } = functions[view.zoom[view.zoom.length - 1]];
    choices.push({ label: `zoomed to ${name}`, undo: { zoom: [] } });
  }
  return choices;
}

/** @param {Scene} scene */
function describeSelection({ profile, view, selection, baseline }) {
  const { samples, period, event } = selection;
  const amount = `${formatPlural(samples, "sample")}, ${formatPeriod(period, event)}`;
  if (baseline) {
    const before = `${formatPlural(baseline.samples, "sample")}, ${formatPeriod(baseline.period, event)}`;
    const meaning = profile.comparison?.events[view.event].byShare
      ? "Percentages are each side's shares."
      : "Percentages are costs: parts of the total before, for one run.";
    return `Before: ${before}. After: ${amount}. ${meaning}`;
  }
  return samples < event.samples
    ? `${amount}: ${formatShare(period, event.period)} of all`
    : amount;
}

export class Trail {
  choices = find("choices", HTMLElement);
  amount = find("amount", HTMLElement);

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.navigate = navigate;
  }

  /** @param {Scene} scene */
  show(scene) {
    const buttons = choicesOf(scene).map(({ label, undo }) => {
      const button = makeButton(label, () => this.navigate(undo));
      button.title = `Undo: ${label}`;
      return button;
    });
    fill(this.choices, buttons);
    this.amount.textContent = describeSelection(scene);
  }
}
