// Reads what a view shows, and holds it still while the harness takes its picture.

const CONTROLS = "button, input, textarea, select, a[href], summary, [role=button], [contenteditable], [onclick]";
const PICTURES = "img, svg, video, iframe";
/** In pixels. Anything smaller is an icon or a spinner. */
const LEAST_PICTURE = 64;
const MOST_TEXTS = 400;
const LONGEST_TEXT = 20_000;

/** @typedef {{ paused: Animation[], own: Animation[] }} Hold */

/** @param {ParentNode} root @returns {Element[]} */
const elementsIn = (root) =>
  [...root.querySelectorAll("*")].flatMap((element) => [element, ...(element.shadowRoot ? elementsIn(element.shadowRoot) : [])]);

/** @param {Element} element */
function isShown(element) {
  const { width, height } = element.getBoundingClientRect();
  return width > 1 && height > 1 && (element.checkVisibility?.({ opacityProperty: true, visibilityProperty: true }) ?? true);
}

/** @param {DOMRect} rect */
const areaOf = ({ x, y, width, height }) => ({ x, y, width, height });

/** A page that is out of sight may draw nothing, so the wait is bounded. */
const drawn = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => requestAnimationFrame(resolve));
    setTimeout(resolve, 100);
  });

/** The first line of each text that a user is meant to read now. @param {Element} element */
function textsOf(element) {
  if (element.closest(":disabled, [aria-disabled=true], [aria-hidden=true]")) return [];
  if (/^transparent$|^rgba\(.*, 0\)$/.test(getComputedStyle(element).color)) return [];
  return [...(element.shadowRoot ?? element).childNodes].flatMap((node) => {
    if (!(node instanceof Text) || !/[\p{L}\p{N}]/u.test(node.data)) return [];
    const range = new Range();
    range.selectNode(node);
    const [line] = range.getClientRects();
    const root = /** @type {Document} */ (element.getRootNode());
    const isOnTop = line && root.elementFromPoint(line.x + line.width / 2, line.y + line.height / 2) === element;
    return isOnTop ? [{ text: node.data.trim().slice(0, 200).toWellFormed(), area: areaOf(line) }] : [];
  });
}

/** True also for WebGL, which keeps no picture to be read. @param {HTMLCanvasElement} canvas */
function readsAsClear(canvas) {
  const blank = Object.assign(document.createElement("canvas"), { width: canvas.width, height: canvas.height });
  try {
    return canvas.toDataURL() === blank.toDataURL();
  } catch {
    return false; // It holds a picture from another origin.
  }
}

/** @param {Element[]} elements @param {"right" | "bottom"} side */
function farthest(elements, side) {
  const reach = (/** @type {Element | undefined} */ element) => element?.getBoundingClientRect()[side] ?? 0;
  const element = elements.reduce((/** @type {Element | undefined} */ best, next) => (reach(next) > reach(best) ? next : best), undefined);
  return { reach: reach(element), name: element ? element.localName + (element.id ? `#${element.id}` : "") : "" };
}

function facts() {
  const { body, documentElement: root } = document;
  const all = body ? [body, ...elementsIn(body)] : [];
  const shown = all.filter(isShown);
  const matching = (/** @type {string} */ css) => shown.filter((element) => element.matches(css));
  const inShadows = shown.filter((element) => element.parentNode instanceof ShadowRoot);
  const text = [...(body?.checkVisibility?.() === false ? [] : [body]), ...inShadows].map((element) => Reflect.get(element ?? {}, "innerText") ?? "");
  const colours = [root, ...shown.slice(0, MOST_TEXTS)].map((element) => getComputedStyle(element));
  const page = document.scrollingElement ?? root;
  return {
    text: text.join("\n").slice(0, LONGEST_TEXT).toWellFormed(),
    texts: shown.flatMap(textsOf).slice(0, MOST_TEXTS),
    hasControls: matching(CONTROLS).length > 0,
    hasPictures: matching(PICTURES).some((element) => element.getBoundingClientRect().width > LEAST_PICTURE),
    canvases: shown
      .filter((element) => element instanceof HTMLCanvasElement)
      .map((canvas) => ({ area: areaOf(canvas.getBoundingClientRect()), readsAsClear: readsAsClear(canvas) })),
    palette: [...new Set(colours.flatMap(({ color, backgroundColor, fill }) => [color, backgroundColor, fill]))].sort(),
    width: innerWidth,
    height: innerHeight,
    scrollWidth: page.scrollWidth,
    scrollHeight: page.scrollHeight,
    contentBottom: farthest(shown.filter((element) => element !== body), "bottom").reach + scrollY,
    widest: farthest(shown, "right").name,
  };
}

/** Ends the animations that have an end, and pauses the others, so that two pictures of one state are alike. */
export async function hold() {
  /** @type {Hold} */
  const held = { paused: [], own: [] };
  Reflect.set(window, "hostproofHold", held);
  for (const animation of document.getAnimations().filter(({ playState }) => playState === "running")) {
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime) && animation.playbackRate !== 0) animation.finish();
    else held.paused.push(animation);
  }
  for (const animation of held.paused) {
    animation.pause();
    animation.currentTime = 0;
  }
  if (document.activeElement) held.own.push(document.activeElement.animate({ caretColor: "transparent" }, { fill: "forwards" }));
  await drawn();
  return facts();
}

/** Leaves only what is behind the view's content. An animation does that without a change to the document. */
export async function hide() {
  /** @type {Hold} */
  const held = Reflect.get(window, "hostproofHold");
  if (document.body) held.own.push(document.body.animate({ opacity: 0 }, { fill: "forwards" }));
  await drawn();
}

export function release() {
  /** @type {Hold} */
  const held = Reflect.get(window, "hostproofHold");
  for (const animation of held.own) animation.cancel();
  for (const animation of held.paused) animation.play();
  Reflect.deleteProperty(window, "hostproofHold");
}
