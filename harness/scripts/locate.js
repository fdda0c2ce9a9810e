// Finds the elements of a locator, and suggests locators when there are none.

import { allElements, hostOf, isVisible, lineage } from "./dom.js";

/**
 * A locator as `profile/locator.rs` has parsed it.
 * @typedef {{ by: "css", selector: string } | { by: "xpath", path: string } | { by: "text", text: string, exact: boolean }
 *   | { by: "role", role: string, name: string | null }} Locator
 */

/** The roles that elements have without saying so. The first selector that matches wins. */
const ROLES = Object.entries({
  button: "button, summary, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file])",
  link: "a[href], area[href]",
  checkbox: "input[type=checkbox]",
  radio: "input[type=radio]",
  slider: "input[type=range]",
  spinbutton: "input[type=number]",
  searchbox: "input[type=search]",
  listbox: "select[multiple]",
  combobox: "select, input[list]",
  textbox: "textarea, input:not([type=hidden]), [contenteditable]:not([contenteditable=false])",
  option: "option",
  heading: "h1, h2, h3, h4, h5, h6",
  dialog: "dialog",
  img: "img",
  list: "ul, ol, menu",
  listitem: "li",
  table: "table",
  row: "tr",
  cell: "td",
  columnheader: "th",
  navigation: "nav",
  main: "main",
  complementary: "aside",
  article: "article",
  region: "section:is([aria-label], [aria-labelledby])",
  form: "form",
  group: "fieldset, details",
  status: "output",
  progressbar: "progress",
});

export const CONTROLS =
  "button, a[href], input, textarea, select, summary, [contenteditable], [role=button], [role=link], [role=tab], " +
  "[role^=menuitem], [role=option], [role=switch], [role=checkbox], [role=radio], [role=textbox], [role=combobox]";

/** @param {string | null | undefined} text */
export function squeeze(text) {
  return (text ?? "").replace(/\s+/g, " ").trim();
}

/**
 * The text that is drawn inside a node.
 * @param {Node} node
 * @param {Map<Node, string>} known Keeps a search of the whole page linear.
 * @returns {string}
 */
function drawnText(node, known) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element)) return "";
  let text = known.get(node);
  if (text !== undefined) return text;
  const { display } = getComputedStyle(node);
  if (display === "none" || node.matches("script, style, noscript, title")) text = "";
  else if (node instanceof HTMLInputElement) text = /^(button|submit|reset)$/.test(node.type) ? node.value : "";
  else {
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = slotted.length > 0 ? slotted : [...(node.shadowRoot ?? node).childNodes];
    text = children.map((child) => drawnText(child, known)).join("");
    if (node.localName === "br" || !/^(inline|contents)/.test(display)) text = ` ${text} `;
  }
  known.set(node, text);
  return text;
}

/**
 * What a person reads in an element: for a field, its value.
 * @param {Element} element
 */
export function textOf(element) {
  const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  return squeeze(isField ? element.value : drawnText(element, new Map()));
}

/** @param {Element} element */
function roleOf(element) {
  return squeeze(element.getAttribute("role")).split(" ")[0] || ROLES.find(([, css]) => element.matches(css))?.[0];
}

/** @param {Element} element */
export function labelsOf(element) {
  return [...(/** @type {HTMLInputElement} */ (element).labels ?? [])];
}

/**
 * The accessible name, by the common rules.
 * @param {Element} element
 */
function nameOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const names = [
    ids.map((id) => root.getElementById(id)?.textContent ?? "").join(" "),
    element.getAttribute("aria-label"),
    labelsOf(element).map(textOf).join(" "),
    element.getAttribute("alt"),
    element.matches("textarea, select, [contenteditable]") ? "" : drawnText(element, new Map()),
    element.querySelector("[aria-label]")?.getAttribute("aria-label"),
    element.querySelector("[alt]")?.getAttribute("alt"),
    element.getAttribute("title"),
    element.getAttribute("placeholder"),
  ];
  return names.map(squeeze).find(Boolean) ?? "";
}

/**
 * The elements that say exactly `wanted` if a visible one does, else those that contain it in any case.
 * @param {Element[]} elements
 * @param {(element: Element) => string} says
 * @param {string} wanted
 * @param {boolean} onlyExact
 */
function saying(elements, says, wanted, onlyExact) {
  const text = squeeze(wanted);
  const containing = elements.filter((element) => says(element).toLowerCase().includes(text.toLowerCase()));
  const exact = containing.filter((element) => says(element) === text);
  return onlyExact || exact.some(isVisible) ? exact : containing;
}

/**
 * Splits a selector at each `separator` that is outside brackets and quotes.
 * @param {string} selector
 * @param {string} separator
 */
function splitSelector(selector, separator) {
  const parts = [""];
  let depth = 0;
  for (const token of selector.match(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|\s*[>+~,]\s*|\s+|./gs) ?? []) {
    if (token === "(" || token === "[") depth += 1;
    if (token === ")" || token === "]") depth -= 1;
    if (depth === 0 && (token.trim() || " ") === separator) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts;
}

/**
 * Like `matches`, but a descendant combinator may cross into a shadow root.
 * @param {Element} element
 * @param {string[]} parts
 * @returns {boolean}
 */
function matchesAcross(element, parts) {
  const outside = lineage(hostOf(element));
  return parts.some(
    (_, cut) =>
      element.matches(parts.slice(cut).join(" ")) &&
      (cut === 0 || outside.some((outer) => matchesAcross(outer, parts.slice(0, cut)))),
  );
}

/** @param {string} path */
function byXpath(path) {
  const result = document.evaluate(path, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  const nodes = Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index));
  return nodes.flatMap((node) => (node instanceof Element ? node : (node?.parentElement ?? [])));
}

/**
 * All matches, visible or not, in the page's order.
 * @param {Locator} locator
 * @returns {Element[]}
 */
export function locate(locator) {
  switch (locator.by) {
    case "css": {
      const plain = new Set(document.querySelectorAll(locator.selector));
      const choices = splitSelector(locator.selector, ",").map((choice) => splitSelector(choice, " "));
      return allElements().filter((element) =>
        hostOf(element) ? choices.some((parts) => matchesAcross(element, parts)) : plain.has(element),
      );
    }
    case "xpath":
      return byXpath(locator.path);
    case "role": {
      const found = allElements().filter((element) => roleOf(element) === locator.role);
      return locator.name === null ? found : saying(found, nameOf, locator.name, false);
    }
    case "text": {
      const known = new Map();
      const inBody = document.body ? allElements(document.body, [document.body]) : [];
      const elements = inBody.filter((element) => element.localName !== "slot");
      const found = saying(elements, (element) => squeeze(drawnText(element, known)), locator.text, locator.exact);
      const outer = new Set(found.filter(isVisible).flatMap((element) => lineage(element).slice(1)));
      return found.filter((element) => !outer.has(element));
    }
  }
}

/**
 * The ways to write a locator for an element, best first.
 * @param {Element} element
 */
export function locatorsFor(element) {
  const [role, name, testId] = [roleOf(element), nameOf(element), element.getAttribute("data-testid")];
  const text = element.children.length === 0 ? textOf(element) : "";
  const classes = [...element.classList].slice(0, 2).map((word) => `.${CSS.escape(word)}`);
  const ways = [
    testId && `[data-testid=${JSON.stringify(testId)}]`,
    role && name && name.length <= 60 && `role=${role}[name=${JSON.stringify(name)}]`,
    element.id && `#${CSS.escape(element.id)}`,
    !role && text && text.length <= 60 && `text=${JSON.stringify(text)}`,
    element.localName + classes.join(""),
  ];
  return ways.flatMap((way) => way || []);
}

/** For each visible element that a step might mean: its locators, and whether it is a control. */
export function candidates() {
  const elements = allElements(document.body ?? document).filter(isVisible).slice(0, 3000);
  return elements.map((element) => ({ locators: locatorsFor(element), control: element.matches(CONTROLS) }));
}
