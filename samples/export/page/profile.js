// The data that page_write.c and page_listing.c write into the page.

import { find } from "./dom.js";

/**
 * @typedef {"user" | "kernel" | "jit" | "bpf" | "waiting" | "thread" | "other"} Kind
 * @typedef {{name: string, dso: string, kind: Kind}} Func
 * @typedef {{name: string, isClock: boolean, samples: number, period: number}} SampledEvent
 * @typedef {{comm: string, pid: number, tid: number}} Thread The ids are -1 in a merged profile.
 *
 * @typedef {"step" | "event" | "thread" | "slice" | "samples" | "period"} RowColumn
 *
 * @typedef {object} Stored Long tables are stored by column.
 * @property {string} title
 * @property {Record<string, string>[]} recordings Facts about the first few.
 * @property {number} recordingCount
 * @property {number} duration In nanoseconds.
 * @property {number} slices Equal parts of the duration; 0 where there is no timeline.
 * @property {string[]} warnings
 * @property {SampledEvent[]} events
 * @property {Thread[]} threads
 * @property {Func[]} functions
 * @property {{func: number, cause: string, remedy: string | null}[]} shortfalls Why functions have
 *   no names.
 * @property {{func: number[], body: number[], offset: number[]}} places Points in bodies of code;
 *   the body is -1 where the function is unknown.
 * @property {{up: number[], place: number[]}} nodes The tree of stacks in preorder, root first.
 *   A node's parent is `up` levels above the node before it.
 * @property {Record<RowColumn, number[]>} rows
 *   A row's node is `step` past that of the row before it. Where `step` is 0, `slice` too counts
 *   from the row before, until it is loaded.
 * @property {Comparison} [comparison] In a page of two recordings.
 *
 * @typedef {object} Comparison
 * @property {number[]} side By row: 0 for the earlier side and 1 for the later.
 * @property {{byShare: boolean, wholes: number[], changed: number[]}[]} events `wholes` has the
 *   period that each side's percentages are of, and `changed` the functions whose change is more
 *   than noise.
 *
 * @typedef {object} Links
 * @property {Int32Array} parent By node.
 * @property {Int32Array} end By node: the first that follows and is not below it.
 * @property {Int32Array} func By node; -1 at the root.
 * @property {Uint8Array} waits By node: 1 if its stack is time off the CPU.
 * @property {Int32Array} rowNode
 *
 * @typedef {Stored & Links} Profile
 *
 * @typedef {[file: string, line: number, text: string | null, inlined: string | null]} Line
 * @typedef {[offset: number, text: string, target: string | null, jump: number, line: number]}
 *   Instruction `jump` indexes the instructions and `line` the lines; either may be -1.
 *
 * @typedef {object} Listing
 * @property {string} name
 * @property {string} address
 * @property {number} size
 * @property {string | null} cause Why there are no instructions.
 * @property {string | null} remedy
 * @property {Instruction[]} instructions
 * @property {Line[]} lines
 */

/**
 * Threads' names and the calls that were left out have frames too.
 * @param {Func} func
 */
export function isCode({ kind }) {
  return kind !== "thread" && kind !== "other";
}

/** @param {string} id */
function unpack(id) {
  const text = atob(find(id, HTMLScriptElement).text);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const packed = /** @type {ReadableStream} */ (new Response(bytes).body);
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text();
}

/** @param {Stored} stored */
function linkNodes({ nodes, places, functions }) {
  const count = nodes.up.length;
  const parent = new Int32Array(count).fill(-1);
  const end = new Int32Array(count).fill(count);
  const func = new Int32Array(count).fill(-1);
  const waits = new Uint8Array(count);
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (let up = nodes.up[node]; up > 0; up--) {
      end[above] = node;
      above = parent[above];
    }
    parent[node] = above;
    func[node] = places.func[nodes.place[node]];
    waits[node] = waits[above] | Number(functions[func[node]].kind === "waiting");
  }
  return { parent, end, func, waits };
}

/** @returns {Promise<Profile>} */
export async function loadProfile() {
  /** @type {Stored} */
  const stored = JSON.parse(await unpack("profile-data"));
  const { step, slice } = stored.rows;
  const rowNode = new Int32Array(step);
  for (let row = 1; row < rowNode.length; row++) {
    rowNode[row] += rowNode[row - 1];
    if (!step[row]) slice[row] += slice[row - 1];
  }
  return { ...stored, ...linkNodes(stored), rowNode };
}

/**
 * Listings are stored one to a line, after the body's number, and parsed only when shown.
 * @returns {Promise<(body: number) => Listing | undefined>}
 */
export async function loadListings() {
  const lines = (await unpack("code-data")).split("\n");
  const byBody = new Map(lines.map((line) => [parseInt(line), line]));
  return (body) => {
    const line = byBody.get(body);
    return line && JSON.parse(line.slice(line.indexOf(" ")));
  };
}
