// Searching by name, in the page and in SVG flame graphs.

/**
 * A query is plain text, in any case. Only if no name holds it is it read as a regular expression,
 * and never if it is one word in brackets, which is how objects such as [vdso] are named.
 * @param {string} query
 * @param {string[]} names All that there are to search.
 * @returns {{isMatch: (name: string) => boolean, isPattern: boolean}}
 */
export function matcherFor(query, names) {
  const text = query.toLowerCase();
  const holdsText = (/** @type {string} */ name) => !!text && name.toLowerCase().includes(text);
  const literal = { isMatch: holdsText, isPattern: false };
  if (!text || /^\[[^\]]*\]$/.test(text) || names.some(holdsText)) return literal;
  try {
    const pattern = new RegExp(query, "i");
    return { isMatch: (name) => !!name && pattern.test(name), isPattern: true };
  } catch {
    return literal;
  }
}
