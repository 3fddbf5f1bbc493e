// The samples that are selected, added up in the ways that the panels need.

/** @import { Profile, SampledEvent } from "./profile.js" */

/** @typedef {{samples: Float64Array, period: Float64Array}} Weights */

/** @param {number} count */
function zeroWeights(count) {
  return { samples: new Float64Array(count), period: new Float64Array(count) };
}

export class Selection {
  /**
   * @param {Profile} profile
   * @param {SampledEvent} event
   * @param {(row: number) => boolean} isChosen
   * @param {number} [whole] What shares are of, if not of the selection itself.
   */
  constructor(profile, event, isChosen, whole) {
    const { rows, rowNode, parent } = profile;
    const self = zeroWeights(parent.length);
    for (let row = 0; row < rowNode.length; row++) {
      if (!isChosen(row)) continue;
      self.samples[rowNode[row]] += rows.samples[row];
      self.period[rowNode[row]] += rows.period[row];
    }
    const total = { samples: self.samples.slice(), period: self.period.slice() };
    for (let node = parent.length - 1; node > 0; node--) {
      total.samples[parent[node]] += total.samples[node];
      total.period[parent[node]] += total.period[node];
    }
    this.profile = profile;
    this.event = event;
    /** By node: the samples that end there. */
    this.self = self;
    /** By node: those that end there or below. */
    this.total = total;
    this.samples = total.samples[0];
    this.period = total.period[0];
    /** The period that shares are of. */
    this.whole = whole ?? this.period;
    this.functions = this.sumBy(profile.functions.length, (node) => profile.func[node]);
  }

  /** @param {number} period */
  shareOf(period) {
    return period / (this.whole || 1);
  }

  /**
   * Add up the nodes by group. A sample counts once in a group's total, however deep it recurses.
   * @param {number} count
   * @param {(node: number) => number} groupOf -1 for none.
   */
  sumBy(count, groupOf) {
    const { end } = this.profile;
    const self = zeroWeights(count);
    const total = zeroWeights(count);
    const countedUntil = new Int32Array(count);
    for (let node = 1; node < end.length; node++) {
      const group = this.total.samples[node] ? groupOf(node) : -1;
      if (group < 0) continue;
      self.samples[group] += this.self.samples[node];
      self.period[group] += this.self.period[node];
      if (node < countedUntil[group]) continue;
      countedUntil[group] = end[node];
      total.samples[group] += this.total.samples[node];
      total.period[group] += this.total.period[node];
    }
    return { self, total };
  }
}
