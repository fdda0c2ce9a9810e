// Looks at the host's page, and measures a view's frame in it, as a person would see them.

/**
 * @param {Element} element
 * @returns {Element[]} the element and all that is around it, through shadow roots
 */
function outwards(element) {
  const parent = element.assignedSlot ?? element.parentElement ?? Reflect.get(element.getRootNode(), "host");
  return parent instanceof Element ? [element, ...outwards(parent)] : [element];
}

/**
 * @param {Element} frame
 * @returns {number} how much of its height is not cut off by a wrapper that cannot be scrolled
 */
function unclippedHeight(frame) {
  let height = frame.getBoundingClientRect().height;
  for (const element of outwards(frame)) {
    const { display, overflowY, position } = getComputedStyle(element);
    if (element === document.body || overflowY === "auto" || overflowY === "scroll") break;
    const clips = overflowY !== "visible" && display !== "contents" && display !== "inline";
    if (clips) height = Math.min(height, element.getBoundingClientRect().height);
    if (position === "fixed" || position === "absolute") break;
  }
  return height;
}

/** @param {Element} frame */
export function placement(frame) {
  const { x, width } = frame.getBoundingClientRect();
  const height = unclippedHeight(frame);
  const styles = outwards(frame).map((element) => getComputedStyle(element));
  const room = outwards(frame).slice(1).map((element) => element.getBoundingClientRect().width).filter(Boolean);
  return {
    x,
    width,
    height,
    room: Math.min(innerWidth, ...room),
    coverage: (width * height) / (innerWidth * innerHeight),
    floating: styles.filter(({ position }) => position === "fixed" || position === "sticky").length,
    painted:
      x + width > 0 && getComputedStyle(frame).visibility === "visible" && styles.every(({ opacity }) => opacity !== "0"),
  };
}

/**
 * @param {string[]} colours in any notation, the lowest first
 * @returns {number} how light they are when painted over each other, from 0 to 1
 */
function lightness(colours) {
  const canvas = document.createElement("canvas").getContext("2d");
  if (!canvas) return 0.5;
  for (const colour of colours) {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
  }
  const [red = 0, green = 0, blue = 0] = canvas.getImageData(0, 0, 1, 1).data;
  return (0.299 * red + 0.587 * green + 0.114 * blue) / 255;
}

/**
 * The theme of the page around a frame. A wrapper that hugs the frame may be painted for the view's sake.
 * @param {Element} frame
 * @returns {"light" | "dark" | null} null when background and text do not agree on one
 */
export function shownTheme(frame) {
  const own = frame.getBoundingClientRect();
  const around = outwards(frame).filter((element) => {
    const { width, height } = element.getBoundingClientRect();
    return element === document.body || element === document.documentElement || width * height > 1.5 * own.width * own.height;
  });
  const styles = around.map((element) => getComputedStyle(element));
  const scheme = getComputedStyle(document.documentElement).colorScheme;
  const darkCanvas = scheme.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
  const background = lightness([darkCanvas ? "black" : "white", ...styles.map((style) => style.backgroundColor).reverse()]);
  const text = lightness([styles[0]?.color ?? "gray"]);
  if (background > 0.6 && text < background) return "light";
  return background < 0.4 && text > background ? "dark" : null;
}

/**
 * @param {ParentNode} [root]
 * @returns {HTMLElement[]} every element that is rendered, through shadow roots
 */
function rendered(root = document) {
  const all = Array.from(root.querySelectorAll("*"));
  const own = all.filter((element) => element instanceof HTMLElement).filter((element) => element.getClientRects().length > 0);
  return [...own, ...all.flatMap(({ shadowRoot }) => (shadowRoot ? rendered(shadowRoot) : []))];
}

export function buttonsShown() {
  return rendered().filter((element) => element.matches("button, [role=button], input[type=button], input[type=submit]")).length;
}

/** @param {string} text */
export function shows(text) {
  const saysIt = (/** @type {Node} */ node) => node instanceof Text && node.data.includes(text);
  return rendered().some((element) => Array.from(element.childNodes).some(saysIt));
}

/**
 * @param {string} word
 * @returns {string | null} the text of the editable field that holds it
 */
export function draftWith(word) {
  const texts = rendered().map((element) => {
    if (element instanceof HTMLTextAreaElement || element instanceof HTMLInputElement) return element.readOnly ? "" : element.value;
    return element.isContentEditable ? element.innerText : "";
  });
  return texts.find((text) => text.includes(word)) ?? null;
}
