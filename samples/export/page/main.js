// Starts the page. Every change goes through the address: a panel navigates, the view is read back,
// and all the panels show the scene that follows from it.

import { CodePanel } from "./code.js";
import { find } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { loadProfile } from "./profile.js";
import { matcherFor } from "./search.js";
import { Selection } from "./selection.js";
import { showSummary } from "./summary.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { readView, writeView } from "./view.js";

/** @import { Profile } from "./profile.js" */
/** @import { Navigate, View } from "./view.js" */

/**
 * @typedef {object} Scene
 * @property {Profile} profile
 * @property {View} view
 * @property {Selection} selection The same object for as long as the same samples are selected.
 * @property {boolean[] | undefined} matches By function, during a search.
 * @property {number} func The function whose code is shown, or -1.
 */

/** @param {View} view */
function selectionKey({ event, thread, from, to }) {
  return [event, thread, from, to].join();
}

/**
 * @param {Profile} profile
 * @param {Scene} [last]
 * @returns {Scene}
 */
function sceneFromAddress(profile, last) {
  const view = readView(profile);
  const isSame = last && selectionKey(last.view) === selectionKey(view);
  const selection = isSame ? last.selection : new Selection(profile, view);
  const isMatch = matcherFor(view.search);
  const matches = view.search ? profile.functions.map(({ name }) => isMatch(name)) : undefined;
  const func = view.func < 0 ? selection.hottestFunction() : view.func;
  return { profile, view, selection, matches, func };
}

async function start() {
  const profile = await loadProfile();
  let scene = sceneFromAddress(profile);

  /** @type {Navigate} */
  const navigate = (changes, replace = false) => {
    writeView(profile, { ...scene.view, ...changes }, replace);
    refresh();
  };
  const panels = [Toolbar, Timeline, FlameGraph, FunctionTable, CodePanel].map(
    (Panel) => new Panel(scene, navigate),
  );
  const refresh = () => {
    scene = sceneFromAddress(profile, scene);
    return Promise.all(panels.map((panel) => panel.show(scene)));
  };
  addEventListener("popstate", refresh);
  showSummary(profile);
  await refresh();
}

try {
  await start();
} catch (error) {
  find("headline", HTMLElement).textContent = `This page can't be shown: ${error}`;
  throw error;
} finally {
  document.body.removeAttribute("aria-busy");
}
