// Numbers as people read them.

/** @import { SampledEvent } from "./profile.js" */

const GROUPED = new Intl.NumberFormat("en");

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

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
  const units = ["ns", "µs", "ms", "s"];
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(nanoseconds) / 3)));
  return nanoseconds ? `${+(nanoseconds / 1000 ** power).toPrecision(4)} ${units[power]}` : "0";
}

/**
 * @param {number} period
 * @param {SampledEvent} event
 */
export function formatPeriod(period, event) {
  return event.isClock ? formatTime(period) : `${formatCount(period)} ${event.name}`;
}
