// Starts the page. A panel asks for a change of view, and all the panels show the scene that
// follows from it.

import { CodePanel } from "./code.js";
import { find, keepingFocus } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { Lanes } from "./lanes.js";
import { loadProfile } from "./profile.js";
import { makeScene } from "./scene.js";
import { showSummary } from "./summary.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { Trail } from "./trail.js";
import { addressOf, readView, writeAddress } from "./view.js";

/** @import { Navigate } from "./view.js" */

async function start() {
  const profile = await loadProfile();
  let scene = makeScene(profile, readView(profile));

  /** @type {Navigate} */
  const navigate = (changes, amends = false) => {
    scene = makeScene(profile, { ...scene.view, ...changes }, scene);
    writeAddress(addressOf(profile, scene.view), amends);
    refresh();
  };
  const panels = [Toolbar, Timeline, Lanes, Trail, FlameGraph, FunctionTable, CodePanel].map(
    (Panel) => new Panel(scene, navigate),
  );
  const refresh = () => keepingFocus(() => Promise.all(panels.map((panel) => panel.show(scene))));
  addEventListener("popstate", () => navigate(readView(profile), true));
  addEventListener("resize", refresh);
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
