// The top of the page: what was recorded, and what is missing from it.

import { fill, find, make } from "./dom.js";
import { formatPlural, formatTime } from "./format.js";

/** @import { Profile } from "./profile.js" */

/** @param {Record<string, string>} facts */
function makeFacts(facts) {
  const pairs = Object.entries(facts).map(([term, text]) => [
    make("dt", "", term),
    make("dd", "", text),
  ]);
  return make("dl", "", ...pairs.flat());
}

/**
 * The first line shows, and opens to the rest.
 * @param {string} message
 */
function makeWarning(message) {
  const [first, ...rest] = message.split("\n");
  const headline = [make("b", "", "Warning: "), first.replace(/:$/, "")];
  if (!rest.length) return make("p", "", ...headline);
  return make("details", "", make("summary", "", ...headline), make("p", "", rest.join("\n")));
}

/** @param {Profile} profile */
export function showSummary(profile) {
  const { title, recordings, recordingCount, events, duration, warnings, comparison } = profile;
  document.body.classList.toggle("comparison", !!comparison);
  document.body.classList.toggle("waits", profile.waits.includes(1));
  const [first] = recordings;
  const isMerged = recordingCount > 1;
  const samples = events.reduce((sum, event) => sum + event.samples, 0);
  const headline = [
    formatPlural(samples, "sample") +
      (duration && !comparison ? ` over ${formatTime(duration)}` : ""),
    ...(isMerged ? [] : [first.Host, first.Kernel, first.Architecture, first.Command]),
  ];
  document.title = `${title} – pdata`;
  find("title", HTMLElement).textContent = title;
  find("headline", HTMLElement).textContent = headline.filter(Boolean).join("  ·  ");
  fill(find("warnings", HTMLElement), warnings.map(makeWarning));

  const unlisted = recordingCount - recordings.length;
  const rest = unlisted ? [make("p", "faint", `and ${unlisted} more`)] : [];
  fill(find("facts", HTMLElement), [...recordings.map(makeFacts), ...rest]);

  const about = find("about", HTMLElement);
  const button = find("about-button", HTMLButtonElement);
  button.addEventListener("click", () => {
    about.hidden = !about.hidden;
    button.setAttribute("aria-expanded", String(!about.hidden));
  });
}
