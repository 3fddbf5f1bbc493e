// Numbers as people read them.

/** @import { SampledEvent, Thread } from "./profile.js" */

const GROUPED = new Intl.NumberFormat("en");
const CLOCK_MEANINGS = new Map([
  ["off-cpu", "off-CPU time"],
  ["wall", "wall time"],
]);

/** @param {number} count */
export function formatCount(count) {
  return GROUPED.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/** @param {number} change In a share, as a fraction. */
export function formatChange(change) {
  return `${change < 0 ? "-" : "+"}${formatShare(Math.abs(change), 1)}`;
}

/** @param {number} nanoseconds */
function timeUnitFor(nanoseconds) {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(nanoseconds) / 3)));
  return { size: 1000 ** power, unit: ["ns", "µs", "ms", "s"][power] };
}

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
  const { size, unit } = timeUnitFor(nanoseconds);
  return `${+(nanoseconds / size).toPrecision(4)} ${unit}`;
}

/**
 * One of several times that are shown together.
 * @param {number} nanoseconds
 * @param {number} step The least difference that must show.
 * @param {number} latest Of them all.
 */
export function formatMoment(nanoseconds, step, latest) {
  const { size, unit } = timeUnitFor(latest);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(nanoseconds / size).toFixed(decimals)} ${unit}`;
}

/** @param {Thread} thread */
export function formatThread({ comm, pid, tid }) {
  return tid < 0 ? comm : pid === tid ? `${comm} ${tid}` : `${comm} ${pid}/${tid}`;
}

/**
 * @param {number} period
 * @param {SampledEvent} event
 */
export function formatPeriod(period, event) {
  if (!event.isClock) return `${formatCount(period)} ${event.name}`;
  return `${formatTime(period)} of ${CLOCK_MEANINGS.get(event.name) ?? "CPU time"}`;
}
