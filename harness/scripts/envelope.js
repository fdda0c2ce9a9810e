// Wraps every script that the harness runs in a page. Values cross as JSON text, because drivers reorder keys, round
// numbers and mistake some objects for elements.

/**
 * @param {(args: unknown, element: Element | null, keep: (element: Element) => void) => Promise<unknown>} body
 * @param {string} argsText
 * @param {boolean} inFrame Whether the body is meant for a frame. Once that is removed, Chromium runs it in the top page.
 * @param {Element | null} element
 * @returns {Promise<(string | Element)[]>} The answer, then the elements that the body kept.
 */
export async function envelope(body, argsText, inFrame, element) {
  if (inFrame && window.top === window.self) return ['"misplaced"'];
  /** @type {Element[]} */
  const kept = [];
  try {
    const value = await body(JSON.parse(argsText), element, (found) => void kept.push(found));
    const text = `{"value":${JSON.stringify(value, wellFormed) ?? "null"}}`;
    return [text, ...kept.filter((found) => found.isConnected)];
  } catch (error) {
    return [JSON.stringify({ thrown: String(error) }, wellFormed)];
  }
}

/**
 * Replaces half a surrogate pair, which Rust cannot hold.
 * @param {string} _key
 * @param {unknown} value
 */
function wellFormed(_key, value) {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value;
}
