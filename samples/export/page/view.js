// What is on show. It lives in the address, so that links, reloading and Back all keep it.

/** @import { Profile } from "./profile.js" */

/**
 * @typedef {object} View
 * @property {number} event
 * @property {number} thread -1 for all.
 * @property {number} from The first slice of the range.
 * @property {number} to The slice after its last.
 * @property {boolean} invert
 * @property {number[]} zoom The functions on the way from the root to the widest frame.
 * @property {string} search
 * @property {string} sort A column of the table, after "-" to reverse it.
 * @property {number} func The function whose code is shown; -1 for the hottest.
 * @property {number} body Which of its bodies; -1 for the hottest.
 * @property {boolean} lines Show the code by source line.
 *
 * @typedef {(changes: Partial<View>, replace?: boolean) => void} Navigate With `replace`, the
 *   change is not a step in the history.
 */

/**
 * @param {Profile} profile
 * @returns {View}
 */
export function defaultView(profile) {
  const firstSampled = profile.events.findIndex((event) => event.samples);
  return {
    event: Math.max(0, firstSampled),
    thread: -1,
    from: 0,
    to: profile.slices || 1,
    invert: false,
    zoom: [],
    search: "",
    sort: "self",
    func: -1,
    body: -1,
    lines: false,
  };
}

/**
 * Whatever in the address makes no sense for this profile takes its default.
 * @param {Profile} profile
 * @returns {View}
 */
export function readView(profile) {
  const given = new URLSearchParams(location.hash.slice(1));
  const usual = defaultView(profile);
  /** @type {(name: "event" | "thread" | "from" | "to" | "func" | "body", end: number) => number} */
  const index = (name, end) => {
    const value = parseInt(given.get(name) ?? "");
    return value >= 0 && value < end ? value : usual[name];
  };
  const to = index("to", usual.to) || usual.to;
  return {
    event: index("event", profile.events.length),
    thread: index("thread", profile.threads.length),
    from: index("from", to),
    to,
    invert: given.has("invert"),
    zoom: given.get("zoom")?.split(".").map(Number) ?? usual.zoom,
    search: given.get("search") ?? usual.search,
    sort: given.get("sort") ?? usual.sort,
    func: index("func", profile.functions.length),
    body: index("body", Infinity),
    lines: given.has("lines"),
  };
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @param {boolean} replace
 */
export function writeView(profile, view, replace) {
  /** @type {(value: unknown) => string} */
  const spell = (value) => (Array.isArray(value) ? value.join(".") : String(value));
  const usual = new Map(Object.entries(defaultView(profile)));
  const changed = Object.entries(view)
    .map(([name, value]) => [name, spell(value)])
    .filter(([name, text]) => text !== spell(usual.get(name)));
  const address = `#${new URLSearchParams(changed)}`;
  if (replace) history.replaceState(null, "", address);
  else if (address !== (location.hash || "#")) history.pushState(null, "", address);
}
