// What only the view's own document can tell: uncaught errors, CSP violations, and whether anything is painted.
//
// It is written into the view ahead of the view's own markup.

import { overhear } from "./overhear.js";
import { listenWith, troubleListeners, watchWorkers } from "./troubles.js";
/** @import { Tell } from "./troubles.js" */

const MOST_KEPT = 5000;

/** A view can post what JSON cannot hold. @param {Record<string, unknown>} happening */
function toLine(happening) {
  try {
    return JSON.stringify(happening, (_, value) => value?.toWellFormed?.() ?? value);
  } catch (error) {
    return JSON.stringify({ ...happening, message: `(no JSON: ${error})` });
  }
}

/**
 * @param {{ linesAdded: number, clearStorage?: boolean, isCollected?: boolean }} options
 *   The workbench is told of each thing at once. In any other host, the harness comes to collect the record.
 */
export function witness({ linesAdded, clearStorage, isCollected }) {
  const PICTURES = "img, svg, canvas, video, audio, iframe, input, textarea, select, button, progress, meter";
  const host = parent;
  /** @type {string[]} */
  const kept = [];
  let wasPainted = false;
  let isDue = false;

  /** @type {Tell} */
  function tell(what, details) {
    if (!isCollected) host.postMessage({ hostproofSaw: { what, ...details } }, "*");
    else if (kept.length < MOST_KEPT) kept.push(toLine({ what, ...details }));
  }

  /** @param {Element} element */
  function hasInk(element) {
    const isClear = (/** @type {string} */ colour) => /^transparent$|^rgba\(.*, 0\)$/.test(colour);
    const hasText = [...(element.shadowRoot ?? element).childNodes].some((node) => node instanceof Text && node.data.trim());
    const style = getComputedStyle(element);
    if (hasText || element.matches(PICTURES) || style.backgroundImage !== "none") return true;
    if (["::before", "::after"].some((part) => /^"\S|^url/.test(getComputedStyle(element, part).content))) return true;
    // A backdrop that fills the width is no content.
    const isShape = element.getBoundingClientRect().width < document.body.clientWidth;
    return isShape && (!isClear(style.backgroundColor) || parseFloat(style.borderTopWidth) > 0);
  }

  /** @param {Element} element @returns {boolean} */
  function isPainted(element) {
    const { width, height } = element.getBoundingClientRect();
    const isShown = element.checkVisibility?.({ opacityProperty: true, visibilityProperty: true }) ?? true;
    if (isShown && width > 0 && height > 0 && hasInk(element)) return true;
    return [...element.children, ...(element.shadowRoot?.children ?? [])].some(isPainted);
  }

  function look() {
    isDue = false;
    // The harness is taking a picture of what is behind the content.
    if ("hostproofHold" in window) return;
    const painted = document.body !== null && isPainted(document.body);
    if (painted !== wasPainted) tell("paint", { painted });
    wasPainted = painted;
  }

  /** @param {string} file @param {number} line */
  function placeOf(file, line) {
    if (!line) return "a rejected promise";
    return !file || file.startsWith("about:") || file === location.href ? `line ${line - linesAdded}` : `${file}:${line}`;
  }

  listenWith(troubleListeners(tell, placeOf));
  watchWorkers();
  if (isCollected) {
    const identity = { id: String(Math.random()), startedAt: Date.now() };
    const collect = () => {
      look();
      return { ...identity, lines: kept.splice(0) };
    };
    Object.defineProperty(window, "hostproofCollect", { value: collect });
    overhear(tell);
  }
  addEventListener("message", (event) => {
    if (event.source !== host || event.data?.hostproofLook === undefined) return;
    event.stopImmediatePropagation();
    look();
    setTimeout(() => tell("looked", { number: event.data.hostproofLook }));
  });

  // Only what lasts until a frame is drawn is seen by anyone. Styles and shadow roots change unobserved.
  new MutationObserver(() => {
    if (!isDue) requestAnimationFrame(look);
    isDue = true;
  }).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
  setInterval(look, 100);

  // An opaque origin has no storage.
  if (clearStorage && origin !== "null") for (const storage of [localStorage, sessionStorage]) storage.clear();
  document.currentScript?.remove();
}
