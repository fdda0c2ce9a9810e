// The page's half of the steps: waits until an element can be used, and readies it for real input.

import { allElements, isVisible, lineage, middle, nextFrame, topmostAt, uncover } from "./dom.js";
import { CONTROLS, labelsOf, locate, locatorsFor, squeeze, textOf } from "./locate.js";

/**
 * @typedef {import("./dom.js").Point} Point
 * @typedef {import("./locate.js").Locator} Locator
 * @typedef {{ locator: Locator, goal: "visible" | "gone" | "text" | "click" | "fill", text: string | null, act: boolean,
 *   millis: number }} Search Without `act`, the search only looks.
 * @typedef {{ state: "done" | "absent" | "unusable" | "unmet" | "field" | "editor" | "target", why?: string,
 *   element?: Element, point?: Point }} Finding
 */

const POLL_MS = 15;
const WITNESS = Symbol.for("hostproof.click");
const EDITOR = Symbol.for("hostproof.editor");
const MOUSE_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click"];
const TEXT_FIELDS =
  "textarea, input:not([type]), input:is([type=text], [type=search], [type=url], [type=email], [type=tel], " +
  "[type=password], [type=number])";

/**
 * Looks until the goal is met or the time is up.
 * @param {Search} search
 * @param {(element: Element) => void} keep
 */
export async function seek(search, keep) {
  const deadline = performance.now() + search.millis;
  for (;;) {
    const began = performance.now();
    const { element, ...finding } = await look(search);
    if (element) keep(element);
    if (!finding.why || performance.now() >= deadline) return finding;
    // On a large page, leave most of the time to the host.
    await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MS, 2 * (performance.now() - began))));
  }
}

/**
 * The text of all visible matches, or null if there is none.
 * @param {Locator} locator
 */
export function visibleText(locator) {
  const visible = locate(locator).filter(isVisible);
  return visible.length > 0 ? visible.map(textOf).join("\n") : null;
}

/**
 * @param {Search} search
 * @returns {Promise<Finding>}
 */
async function look(search) {
  const { goal, text } = search;
  const all = locate(search.locator);
  // A styled checkbox is often hidden behind its label.
  const shown = goal === "click" ? all.map((one) => [one, ...labelsOf(one)].find(isVisible) ?? one) : all;
  const visible = shown.filter(isVisible);
  if (goal === "gone") return visible.length > 0 ? { state: "unmet", why: "it is still visible" } : { state: "done" };
  if (all.length === 0) return { state: "absent", why: "nothing matches" };
  if (visible.length === 0) return { state: "absent", why: "it is hidden" };
  if (goal === "visible") return { state: "done" };
  if (goal === "text") {
    const texts = visible.map(textOf);
    if (texts.some((said) => said.includes(squeeze(text)))) return { state: "done" };
    return { state: "unmet", why: `it says ${JSON.stringify(texts.join(" | ").slice(-400))}` };
  }
  let why;
  for (const element of visible) {
    const obstacle = obstacleTo(element, goal);
    if (!obstacle) return search.act ? prepare(element, search) : { state: "done" };
    why ??= obstacle;
  }
  return { state: "unusable", why };
}

/**
 * Why a person could not use an element now, if so. Scrolls to it where that helps.
 * @param {Element} element
 * @param {string} goal
 */
function obstacleTo(element, goal) {
  const disabled = ":is(button, input, select, textarea, option):disabled, [aria-disabled=true], [inert]";
  if (lineage(element).some((outer) => outer.matches(disabled))) return "it is disabled";
  if (goal === "fill" && element.matches("[readonly], [contenteditable=false]")) return "it is read-only";
  // A field takes the focus without a click, and often lies under its own placeholder.
  if (goal === "fill" && element.matches(TEXT_FIELDS)) {
    const field = element.parentElement ?? element;
    if (lineage(topmostAt(middle(element))).includes(field) && field !== document.body) return undefined;
  }
  const lands = (/** @type {Element[]} */ path) => reaches(path, element);
  if (uncover(element, () => middle(element), lands)) return undefined;
  const cover = topmostAt(middle(element));
  return cover ? `it is covered by ${locatorsFor(cover)[0]}` : "it is outside the window";
}

/**
 * Whether an event with this path works the element: it lands on it, on its label, or on the control around it.
 * @param {EventTarget[]} path
 * @param {Element} element
 */
function reaches(path, element) {
  const control = lineage(element).find((outer) => outer.matches("button, a[href], [role=button]"));
  return [element, control, ...labelsOf(element)].some((target) => target && path.includes(target));
}

/**
 * @param {Element} element
 * @param {Search} search
 * @returns {Promise<Finding>}
 */
async function prepare(element, { goal, text }) {
  if (goal === "fill" && element.matches(TEXT_FIELDS)) {
    const field = /** @type {HTMLInputElement} */ (element);
    field.focus();
    field.select();
    return focused() === field ? { state: "field" } : { state: "unusable", why: "it does not take the focus" };
  }
  if (goal === "fill" && element.matches("select, input")) {
    return choose(/** @type {HTMLInputElement | HTMLSelectElement} */ (element), text ?? "");
  }
  const before = middle(element);
  await nextFrame();
  if (!element.isConnected || hasMoved(element, before)) return { state: "unusable", why: "it keeps moving" };
  witnessClick(element);
  if (goal === "fill") Reflect.set(window, EDITOR, element);
  return { state: goal === "fill" ? "editor" : "target", element, point: before };
}

/**
 * @param {Element} element
 * @param {Point} before
 */
function hasMoved(element, before) {
  const now = middle(element);
  return now.x !== before.x || now.y !== before.y;
}

/**
 * Sets a control that is picked from and not typed in: a list, a date, a slider.
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} text
 * @returns {Finding}
 */
function choose(control, text) {
  const options = control instanceof HTMLSelectElement ? [...control.options] : null;
  const value = options ? options.find((option) => option.label === text || option.value === text)?.value : text;
  if (value === undefined) return { state: "unusable", why: `it has no option ${JSON.stringify(text)}` };
  // React watches the element's own `value`, and ignores an event for a change made through it.
  Reflect.set(Object.getPrototypeOf(control), "value", value, control);
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return { state: "done" };
}

function focused() {
  let active = document.activeElement;
  while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
  return active;
}

/**
 * Watches the coming click. If the page shifts and it lands elsewhere, it is swallowed, so that it can be made again.
 * @param {Element} element
 */
function witnessClick(element) {
  clickLanded();
  const aim = middle(element);
  /** @type {boolean | undefined} */
  let landed;
  /** @param {Event} event */
  const watch = (event) => {
    if (!event.isTrusted) return;
    landed ??= reaches(event.composedPath(), element);
    if (event.type === "click") stop();
    if (landed) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const stop = () => MOUSE_EVENTS.forEach((type) => removeEventListener(type, watch, true));
  MOUSE_EVENTS.forEach((type) => addEventListener(type, watch, true));
  Reflect.set(window, WITNESS, () => {
    stop();
    // With no event seen, the click went into an iframe: the element itself, or one that took its place.
    return landed ?? !(element.isConnected && hasMoved(element, aim));
  });
}

/** Ends the watch, and says whether the click hit. In a new document it did: it led there. */
export function clickLanded() {
  const verdict = Reflect.get(window, WITNESS);
  Reflect.deleteProperty(window, WITNESS);
  return verdict?.() ?? true;
}

/** After a click on the editor or wrapper that `seek` found, makes sure that the focus is on something that takes text. */
export function focusEditor() {
  /** @type {Element | undefined} */
  const editor = Reflect.get(window, EDITOR);
  Reflect.deleteProperty(window, EDITOR);
  if (!editor?.isConnected) throw new Error("the page replaced the editor after it was clicked");
  /** @param {Element | null} element */
  const takesText = (element) =>
    element instanceof HTMLElement &&
    (element.isContentEditable || element.matches(TEXT_FIELDS) || Boolean(Reflect.get(element, "editContext")));
  if (takesText(focused()) && lineage(focused()).includes(editor)) return true;
  const inner = [editor, ...allElements(editor), ...allElements(editor.shadowRoot ?? editor)].find(takesText);
  if (inner instanceof HTMLElement) inner.focus();
  return takesText(focused()) && (Boolean(inner) || !editor.matches(CONTROLS));
}
