// What is on show. It is kept in the address, so that links, reloading and Back all keep it.

/** @import { Profile } from "./profile.js" */

/**
 * @typedef {object} View Where a number chooses something, -1 chooses nothing.
 * @property {number} event
 * @property {number} process A pid.
 * @property {number} thread
 * @property {number} comm The function that stands for a thread's name.
 * @property {number} from The first slice of the range.
 * @property {number} to The slice after its last.
 * @property {boolean} invert
 * @property {number} focus The function at the root of the graph, from wherever it is called.
 * @property {number[]} zoom The functions on the way from the root to the widest frame.
 * @property {string} search
 * @property {string} sort A column of the table, after "-" to reverse it.
 * @property {number} func The function whose code is shown, in place of the hottest.
 * @property {number} body Which of its bodies, in place of the hottest.
 * @property {boolean} lines Show the code by source line.
 * @property {boolean} before In a comparison, show the code of the earlier recording.
 *
 * @typedef {(changes: Partial<View>, amends?: boolean) => void} Navigate Each change is a step in
 *   the history, unless it amends the last, as each further letter of a search does.
 */

/**
 * @param {Profile} profile
 * @returns {View}
 */
export function defaultView(profile) {
  const firstSampled = profile.events.findIndex((event) => event.samples);
  return {
    event: Math.max(0, firstSampled),
    process: -1,
    thread: -1,
    comm: -1,
    from: 0,
    to: profile.slices || 1,
    invert: false,
    focus: -1,
    zoom: [],
    search: "",
    sort: profile.comparison ? "change" : "self",
    func: -1,
    body: -1,
    lines: false,
    before: false,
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
  /** @type {(name: keyof View, isValid: (value: number) => unknown) => number} */
  const number = (name, isValid) => {
    const value = parseInt(given.get(name) ?? "");
    return value >= 0 && isValid(value) ? value : Number(usual[name]);
  };
  const { events, threads, functions } = profile;
  const to = number("to", (slice) => slice > 0 && slice < usual.to);
  return {
    event: number("event", (event) => events[event]),
    process: number("process", (pid) => threads.some((thread) => thread.pid === pid)),
    thread: number("thread", (thread) => threads[thread]),
    comm: number("comm", (func) => functions[func]?.kind === "thread"),
    from: number("from", (slice) => slice < to),
    to,
    invert: given.has("invert"),
    focus: number("focus", (func) => functions[func]),
    zoom: given.get("zoom")?.split(".").map(Number) ?? usual.zoom,
    search: given.get("search") ?? usual.search,
    sort: given.get("sort") ?? usual.sort,
    func: number("func", (func) => functions[func]),
    body: number("body", () => true),
    lines: given.has("lines"),
    before: given.has("before"),
  };
}

/**
 * @param {Profile} profile
 * @param {View} view
 */
export function addressOf(profile, view) {
  /** @type {(value: unknown) => string} */
  const spell = (value) => (Array.isArray(value) ? value.join(".") : String(value));
  const usual = new Map(Object.entries(defaultView(profile)));
  const changed = Object.entries(view)
    .map(([name, value]) => [name, spell(value)])
    .filter(([name, text]) => text !== spell(usual.get(name)));
  return `#${new URLSearchParams(changed)}`;
}

/**
 * @param {string} address
 * @param {boolean} amends
 */
export function writeAddress(address, amends) {
  if (address === (location.hash || "#")) return;
  try {
    if (amends) history.replaceState(null, "", address);
    else history.pushState(null, "", address);
  } catch (error) {
    // Browsers refuse changes as fast as a held key makes them. The next one catches up.
    if (!(error instanceof DOMException)) throw error;
  }
}

/**
 * The view with nothing searched for, chosen or left out.
 * @param {Profile} profile
 * @param {View} view
 * @returns {View}
 */
export function resetView(profile, { event, invert, sort, lines }) {
  return { ...defaultView(profile), event, invert, sort, lines };
}

/**
 * Turn the graph over around its widest frame: from what that function calls to what calls it,
 * or back.
 * @param {Profile} profile
 * @param {View} view
 * @returns {Partial<View>}
 */
export function inversionOf({ functions }, { invert, comm, focus, zoom }) {
  for (const func of zoom) {
    if (functions[func].kind === "thread") comm = func;
    else focus = func;
  }
  return { invert: !invert, comm, focus, zoom: [] };
}
