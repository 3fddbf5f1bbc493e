// The panel that shows a function's code, or says why it can't.

import { fill, find, make } from "./dom.js";
import { formatPlural, formatShare } from "./format.js";
import { ListingTable } from "./listing.js";
import { loadListings } from "./profile.js";

/** @import { Scene } from "./scene.js" */
/** @import { Func, Listing } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Navigate } from "./view.js" */

/**
 * The bodies of code that the function was seen in, heaviest first. There are several if it was
 * loaded more than once, or inlined.
 * @param {Selection} selection
 * @param {number} func
 */
function bodiesOf(selection, func) {
  const { places, nodes, func: funcOf } = selection.profile;
  const bodies = [
    ...new Set(places.body.filter((body, i) => body >= 0 && places.func[i] === func)),
  ];
  const indexes = new Map(bodies.map((body, index) => [body, index]));
  const { total } = selection.sumBy(bodies.length, (node) =>
    funcOf[node] === func ? (indexes.get(places.body[nodes.place[node]]) ?? -1) : -1,
  );
  const all = bodies
    .map((body, index) => ({ body, period: total.period[index] }))
    .sort((a, b) => b.period - a.period);
  return all.filter(({ period }, i) => period || !i);
}

/**
 * The samples that stand beside the code. In a comparison they are those of one recording.
 * @param {Scene} scene
 */
function samplesBesideCode({ selection, baseline, view, func }) {
  if (!baseline?.functions.total.samples[func]) return selection;
  return view.before || !selection.functions.total.samples[func] ? baseline : selection;
}

/** @param {Scene} scene */
function whyNoName({ profile, func }) {
  const shortfalls = profile.shortfalls.filter((each) => each.func === func);
  return [
    ...new Set(shortfalls.map(({ cause, remedy }) => `No symbol: ${cause}. ${remedy ?? ""}`)),
  ];
}

/**
 * @param {Scene} scene
 * @param {number | undefined} body
 * @param {Listing | undefined} listing
 */
function whyNoCode({ profile, func }, body, listing) {
  if (func < 0) return ["No samples are selected."];
  if (profile.functions[func].kind === "waiting")
    return ["This is a thread's state, not code. Its callers are where the thread left the CPU."];
  if (body === undefined || listing?.instructions.length) return [];
  if (listing)
    return [`No code: ${listing.cause ?? "the function is empty"}.`, listing.remedy ?? ""];
  return [
    "This function is too cold for its code to be in the page, which is kept small.",
    "pdata annotate shows it from the recording.",
  ];
}

export class CodePanel {
  name = find("code-name", HTMLElement);
  facts = find("code-facts", HTMLElement);
  bodies = find("body", HTMLSelectElement);
  byLine = find("by-line", HTMLButtonElement);
  before = find("before", HTMLButtonElement);
  notices = find("notices", HTMLElement);
  content = find("listing", HTMLElement);
  /** @type {ReturnType<typeof loadListings> | undefined} */
  listings;
  /** @type {unknown[]} What the content was made from. */
  shown = [];
  /** @type {Map<string, number[]>} */
  functionsByName = new Map();

  /**
   * @param {Scene} scene
   * @param {Navigate} navigate
   */
  constructor(scene, navigate) {
    this.scene = scene;
    this.navigate = navigate;
    scene.profile.functions.forEach(({ name }, func) => {
      if (!this.functionsByName.has(name)) this.functionsByName.set(name, []);
      this.functionsByName.get(name)?.push(func);
    });
    this.bodies.addEventListener("change", () => {
      navigate({ func: this.scene.func, body: Number(this.bodies.value) });
    });
    this.byLine.addEventListener("click", () => navigate({ lines: !this.scene.view.lines }));
    this.before.addEventListener("click", () => navigate({ before: !this.scene.view.before }));
  }

  /** @param {Scene} scene */
  async show(scene) {
    this.scene = scene;
    const listingOf = await (this.listings ??= loadListings());
    const selection = samplesBesideCode(scene);
    const wanted = [selection, scene.func, scene.view.body, scene.view.lines];
    if (scene !== this.scene || wanted.every((value, i) => value === this.shown[i])) return;
    this.shown = wanted;

    const bodies = bodiesOf(selection, scene.func);
    const body = (bodies.find((each) => each.body === scene.view.body) ?? bodies.at(0))?.body;
    const listing = body === undefined ? undefined : listingOf(body);
    const options = bodies.map((each) => {
      const where = listingOf(each.body);
      const label = where ? `${where.name} at ${where.address}` : "left out";
      const share = formatShare(each.period, selection.whole);
      return new Option(`${share}  ${label}`, String(each.body), false, each.body === body);
    });
    fill(this.bodies, options);
    this.bodies.hidden = bodies.length < 2;
    this.showHeading(selection, listing);

    const reasons = [...whyNoName(scene), ...whyNoCode(scene, body, listing)].filter(Boolean);
    this.notices.replaceChildren(...reasons.map((text) => make("p", "", text)));
    if (body !== undefined && listing?.instructions.length) this.showListing(body, listing);
    else this.content.replaceChildren();
  }

  /**
   * @param {Selection} selection
   * @param {Listing | undefined} listing
   */
  showHeading(selection, listing) {
    const { profile, baseline, func, view } = this.scene;
    const { name = "", kind = "other", dso = "" } = profile.functions[func] ?? {};
    this.name.className = `marked ${kind}`;
    this.name.textContent = this.name.title = name;
    const facts = [formatPlural(selection.functions.self.samples[func] ?? 0, "self sample")];
    if (listing && listing.name !== name) facts.push(`inlined in ${listing.name}`);
    if (listing && kind !== "waiting")
      facts.push(`${formatPlural(listing.size, "byte")} at ${listing.address}`);
    if (dso && dso !== name) facts.push(dso);
    this.facts.textContent = this.facts.title = facts.join("  ·  ");
    this.byLine.hidden = !listing?.lines.length;
    this.byLine.setAttribute("aria-pressed", String(view.lines));
    this.before.hidden = !baseline;
    this.before.setAttribute("aria-pressed", String(selection === baseline));
  }

  /**
   * The function that the shown code means by a name: that of its own object, or else the only one
   * that kernel code could mean. A program reaches another object only through a stub of its own.
   * @param {string} name
   */
  callee(name) {
    const { functions } = this.scene.profile;
    const caller = functions[this.scene.func];
    const inKernel = (/** @type {Func} */ { kind }) => kind === "kernel" || kind === "bpf";
    const namesakes = this.functionsByName.get(name) ?? [];
    const own = namesakes.find((func) => functions[func].dso === caller.dso);
    const others = namesakes.filter((func) => inKernel(caller) && inKernel(functions[func]));
    return own ?? (others.length === 1 ? others[0] : undefined);
  }

  /**
   * @param {number} body
   * @param {Listing} listing
   */
  showListing(body, listing) {
    const byLine = this.scene.view.lines && listing.lines.length > 0;
    const table = new ListingTable(samplesBesideCode(this.scene), body, listing, byLine, (name) => {
      const func = this.callee(name);
      return func === undefined ? undefined : () => this.navigate({ func, body: -1 });
    });
    this.content.replaceChildren(table.element);
    const hottest = table.hottestRow()?.offsetTop ?? 0;
    this.content.scrollTo(0, hottest - this.content.clientHeight / 2);
  }
}
