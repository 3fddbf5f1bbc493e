// One body of code as a table, by instruction or by source line, with the selected samples.

import { fill, make, makeButton } from "./dom.js";
import { formatPlural, formatShare } from "./format.js";

/** @import { Line, Listing } from "./profile.js" */
/** @import { Selection } from "./selection.js" */

const LONGEST_UNFOLDED = 400; // Instructions.
const CONTEXT = 8;

/**
 * The index of the instruction that holds an offset.
 * @param {Listing} listing
 * @param {number} offset
 */
function instructionAt({ instructions }, offset) {
  let [low, high] = [0, instructions.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (instructions[middle][0] <= offset) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {Line} line */
function positionOf([file, number, , inlined]) {
  const position = `${file.slice(file.lastIndexOf("/") + 1)}:${number}`;
  return inlined ? `${position} in ${inlined}` : position;
}

export class ListingTable {
  /** @type {Map<number, HTMLElement>} By instruction or by line. */
  rows = new Map();

  /**
   * @param {Selection} selection
   * @param {number} body
   * @param {Listing} listing
   * @param {boolean} byLine
   * @param {(name: string) => (() => void) | undefined} linkTo How to go to a function.
   */
  constructor(selection, body, listing, byLine, linkTo) {
    const { places, nodes } = selection.profile;
    const { instructions, lines } = listing;
    /** @param {number} node */
    const groupOf = (node) => {
      const place = nodes.place[node];
      const index = places.body[place] === body ? instructionAt(listing, places.offset[place]) : -1;
      return byLine && index >= 0 ? instructions[index][4] : index;
    };
    this.listing = listing;
    this.linkTo = linkTo;
    const { self, total } = selection.sumBy((byLine ? lines : instructions).length, groupOf);
    const calls = {
      samples: total.samples.map((samples, i) => samples - self.samples[i]),
      period: total.period.map((period, i) => period - self.period[i]),
    };
    this.sums = { self, calls, total };
    const inBody = (/** @type {number} */ node) =>
      places.body[nodes.place[node]] === body ? 0 : -1;
    const whole = selection.sumBy(1, inBody);
    this.wholes = { self: whole.self.period[0], calls: whole.total.period[0] };

    const headings = [
      make("th", "number", "Self"),
      make("th", "number", "Calls"),
      make("th", "number", byLine ? "Line" : "Offset"),
      make("th", "", byLine ? "Source" : "Instruction"),
    ];
    headings[0].title = "Share of the samples taken in this function";
    headings[1].title = "What is called from here, as a share of this function's total";
    const rows = make("tbody", "");
    fill(rows, byLine ? this.makeLines() : this.makeFolded());
    this.element = make("table", "", make("thead", "", make("tr", "", ...headings)), rows);
  }

  hottestRow() {
    const { period } = this.wholes.self ? this.sums.self : this.sums.total;
    return this.rows.get(period.reduce((best, value, i) => (value > period[best] ? i : best), 0));
  }

  /**
   * @param {number} index
   * @param {string} label
   * @param {(Node | string)[]} text
   */
  makeRow(index, label, ...text) {
    const shares = /** @type {const} */ (["self", "calls"]).map((column) => {
      const { samples, period } = this.sums[column];
      if (!samples[index]) return make("td", "number");
      const cell = make("td", "number heat", formatShare(period[index], this.wholes[column]));
      cell.style.setProperty("--share", String(period[index] / (this.wholes[column] || 1)));
      cell.title = formatPlural(samples[index], "sample");
      return cell;
    });
    const row = make(
      "tr",
      "",
      ...shares,
      make("td", "number faint", label),
      make("td", "", ...text),
    );
    this.rows.set(index, row);
    return row;
  }

  /**
   * A row with nothing in the columns of numbers.
   * @param {string} className
   * @param {(Node | string)[]} text
   */
  makeNote(className, ...text) {
    const gap = make("td", "");
    gap.colSpan = 3;
    return make("tr", className, gap, make("td", "", ...text));
  }

  makeLines() {
    const { lines } = this.listing;
    /** @type {(a: number, b: number) => number} */
    const byPosition = (a, b) =>
      lines[a][0].localeCompare(lines[b][0]) || lines[a][1] - lines[b][1];
    return [...lines.keys()].sort(byPosition).flatMap((index, i, order) => {
      const [file, number, text, inlined] = lines[index];
      const origin = make("span", "faint", inlined ? `  in ${inlined}` : "");
      const row = this.makeRow(index, String(number), text ?? "", origin);
      return i && lines[order[i - 1]][0] === file ? [row] : [this.makeNote("source", file), row];
    });
  }

  /** In a long function, stretches without samples wait behind a button. */
  makeFolded() {
    const count = this.listing.instructions.length;
    const isShown = new Uint8Array(count).fill(count <= LONGEST_UNFOLDED ? 1 : 0);
    this.sums.total.samples.forEach((samples, i) => {
      if (samples) isShown.fill(1, Math.max(0, i - CONTEXT), i + CONTEXT + 1);
    });
    const stretches = [];
    for (let from = 0, to = 0; from < count; from = to) {
      while (to < count && isShown[to] === isShown[from]) to++;
      const isFolded = !isShown[from] && to - from > CONTEXT;
      stretches.push(isFolded ? [this.makeFold(from, to)] : this.makeInstructions(from, to));
    }
    return stretches.flat();
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  makeFold(from, to) {
    const label = `${formatPlural(to - from, "instruction")} without samples`;
    const unfold = () => {
      const rows = document.createDocumentFragment();
      for (const row of this.makeInstructions(from, to)) rows.append(row);
      fold.replaceWith(rows);
      this.focusRow(from);
    };
    const fold = this.makeNote("fold faint", makeButton(label, unfold));
    for (let i = from; i < to; i++) this.rows.set(i, fold);
    return fold;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  makeInstructions(from, to) {
    const { instructions, lines } = this.listing;
    return instructions.slice(from, to).flatMap(([offset, text, , , line], i) => {
      const row = this.makeRow(from + i, offset.toString(16), text, this.makeTarget(from + i));
      if (line < 0 || (i && instructions[from + i - 1][4] === line)) return [row];
      const source = lines[line][2]?.trim();
      const position = make("span", "faint", positionOf(lines[line]));
      position.title = lines[line][0];
      return [this.makeNote("source", source ? `${source}  ` : "", position), row];
    });
  }

  /** @param {number} index */
  makeTarget(index) {
    const [, , target, jump] = this.listing.instructions[index];
    if (jump >= 0) {
      const label = `${jump > index ? "↓" : "↑"} ${this.listing.instructions[jump][0].toString(16)}`;
      const button = makeButton(label, () => this.reveal(jump));
      return make("span", "faint", "  ", button);
    }
    if (!target) return "";
    const action = this.linkTo(target);
    return make("span", "faint", "  ", action ? makeButton(target, action) : target);
  }

  /** @param {number} index */
  reveal(index) {
    this.rows.get(index)?.closest(".fold")?.querySelector("button")?.click();
    this.element.querySelector(".chosen")?.classList.remove("chosen");
    this.rows.get(index)?.classList.add("chosen");
    this.focusRow(index);
  }

  /** @param {number} index */
  focusRow(index) {
    this.rows.get(index)?.setAttribute("tabindex", "-1");
    this.rows.get(index)?.focus();
  }
}
