// Wraps every script that the harness runs in a page. Values cross as JSON text, because drivers reorder keys, round
// numbers and mistake some objects for elements.

/** @typedef {(args: unknown, element: Element | null, keep: (element: Element) => void) => Promise<unknown>} Body */

const LATEST = Symbol.for("hostproof.script");

/**
 * Runs the body at most once, and only where it was meant to run. chromedriver alone would run it in the top page
 * once its frame is removed, and again in the document that replaces its own.
 * @param {Body} body
 * @param {string} argsText
 * @param {{ id: string, inFrame: boolean, sentAt: number | null }} meant
 * @param {Element | null} element
 * @returns {Promise<(string | Element)[]>} The answer, then the elements that the body kept.
 */
export async function envelope(body, argsText, meant, element) {
  if (Reflect.get(window, LATEST)?.id !== meant.id) {
    if (meant.sentAt !== null && Date.now() - meant.sentAt > performance.now()) return ['"replaced"'];
    if (meant.inFrame && window.top === window.self) return ['"misplaced"'];
    Reflect.set(window, LATEST, { id: meant.id, answer: answer(body, argsText, element) });
  }
  return Reflect.get(window, LATEST).answer;
}

/**
 * Like `envelope`, over BiDi. BiDi also passes an element that has been removed, and it names a frame's browsing context
 * only when it is given the frame's window.
 * @param {Body} body
 * @param {string} argsText
 * @param {string} meantText
 * @param {Element | null} element
 * @returns {Promise<unknown[]>} The answer, then each kept element followed by its window, if it has one.
 */
export async function envelopeForBidi(body, argsText, meantText, element) {
  if (element && !element.isConnected) return [];
  const [text, ...kept] = await envelope(body, argsText, JSON.parse(meantText), element);
  return [text, ...kept.flatMap((found) => [found, Reflect.get(Object(found), "contentWindow") ?? null])];
}

/**
 * @param {Body} body
 * @param {string} argsText
 * @param {Element | null} element
 */
async function answer(body, argsText, element) {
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
