// The page as a person meets it: one tree through open shadow roots, in which things are visible or not.

/** @typedef {{ x: number, y: number }} Point */

/**
 * Every element under `root`, in order, through open shadow roots.
 * @param {Document | ShadowRoot | Element} root
 * @param {Element[]} found
 */
export function allElements(root = document, found = []) {
  for (const element of root.querySelectorAll("*")) {
    found.push(element);
    if (element.shadowRoot) allElements(element.shadowRoot, found);
  }
  return found;
}

export function iframes() {
  return allElements().filter((element) => element.localName === "iframe");
}

/** @param {string} url */
export function webviewsAt(url) {
  return allElements().filter((element) => element.localName === "webview" && Reflect.get(element, "src") === url);
}

/** @param {string} css */
export function only(css) {
  const found = document.querySelector(css) ?? allElements().find((element) => element.matches(css));
  if (!found) throw new Error(`nothing matches ${css}`);
  return found;
}

/**
 * An element and what it is drawn inside, innermost first.
 * @param {Element | null} element
 */
export function lineage(element) {
  const line = [];
  for (let at = element; at; at = at.assignedSlot ?? at.parentElement ?? hostOf(at)) line.push(at);
  return line;
}

/** @param {Element} element */
export function hostOf(element) {
  const root = element.getRootNode();
  return root instanceof ShadowRoot ? root.host : null;
}

/**
 * @param {Element} element
 * @returns {boolean}
 */
export function isVisible(element) {
  const style = getComputedStyle(element);
  if (style.display === "contents") return [...(element.shadowRoot ?? element).children].some(isVisible);
  if (style.visibility !== "visible" || element.checkVisibility?.() === false) return false;
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0;
}

/**
 * The middle of the part of an element that is in the viewport, where a driver clicks.
 * @param {Element} element
 */
export function middle(element) {
  const box = element.getClientRects()[0] ?? element.getBoundingClientRect();
  const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
  const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
  return { x: Math.floor(x), y: Math.floor(y) };
}

/**
 * What a click would land on.
 * @param {Point} point
 */
export function topmostAt({ x, y }) {
  let hit = document.elementFromPoint(x, y);
  while (hit?.shadowRoot) {
    const inner = hit.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

/**
 * Tries one scroll position after another until a click at `point` lands as wanted. Null if it never does.
 * @param {Element} element What to scroll to.
 * @param {() => Point} point
 * @param {(path: Element[]) => boolean} wanted
 */
export function uncover(element, point, wanted = (path) => path.includes(element)) {
  for (const block of /** @type {const} */ ([undefined, "center", "end", "start"])) {
    if (block) element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
    if (wanted(lineage(topmostAt(point())))) return point();
  }
  return null;
}

/**
 * Where to click an element. The first scroll also moves the pages around its frame.
 * @param {Element} element
 */
export function aimAt(element) {
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  return uncover(element, () => middle(element));
}

/**
 * Where a point inside an iframe is in the page around it.
 * @param {HTMLIFrameElement} iframe
 * @param {Point} inner
 */
export function aimThrough(iframe, inner) {
  const { paddingLeft, paddingTop } = getComputedStyle(iframe);
  const left = iframe.clientLeft + parseFloat(paddingLeft) + inner.x;
  const top = iframe.clientTop + parseFloat(paddingTop) + inner.y;
  return uncover(iframe, () => {
    const box = iframe.getBoundingClientRect();
    const x = box.left + (left * box.width) / (iframe.offsetWidth || 1);
    const y = box.top + (top * box.height) / (iframe.offsetHeight || 1);
    return { x: Math.floor(x), y: Math.floor(y) };
  });
}

/** Resolves at the next frame, or soon in a page that draws none. */
export function nextFrame() {
  return new Promise((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, 50);
  });
}

/**
 * Scrolls an iframe into view, unless it is there already.
 * @param {Element} element
 */
export async function reveal(element) {
  const before = element.getBoundingClientRect();
  const block = topmostAt(middle(element)) === element ? "nearest" : "center";
  element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
  const after = element.getBoundingClientRect();
  if (before.top === after.top && before.left === after.left) return;
  // Clicks are routed to frames by what was last drawn.
  await nextFrame();
  await nextFrame();
}

/**
 * An application may keep its window from following, so the wait has an end.
 * @param {[number, number] | null} size
 * @returns {Promise<number[]>} the size that the window then has
 */
export async function resizeWindow(size) {
  if (size) {
    await new Promise((resolve) => {
      addEventListener("resize", resolve, { once: true });
      setTimeout(resolve, 1000);
      resizeTo(...size);
    });
  }
  return [outerWidth, outerHeight];
}
