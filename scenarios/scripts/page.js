// Measures a view's frame from the host's side, as a person would see it.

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
