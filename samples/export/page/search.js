// Searching by name, in the page and in SVG flame graphs.

/**
 * A name matches if it holds the query as text or as a regular expression, in any case.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function matcherFor(query) {
  const text = query.toLowerCase();
  if (!text) return () => false;
  try {
    const pattern = new RegExp(query, "i");
    return (name) => name.toLowerCase().includes(text) || pattern.test(name);
  } catch {
    return (name) => name.toLowerCase().includes(text);
  }
}
