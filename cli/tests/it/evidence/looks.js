// What the tests of the HTML pages look for, inside the page.

export const all = (selector) => [...document.querySelectorAll(selector)];
export const visible = (selector) => all(selector).filter((part) => part.checkVisibility());
export const texts = (selector) => visible(selector).map((part) => part.textContent);
export const shownChecks = () => visible(".check").map((check) => check.id);

/** Events that an action queued have run by the second frame. */
export async function settled() {
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
}

/** Whether the top left of `part` is on the screen, with nothing over it. */
export function inSight(part) {
  const [box] = part.getClientRects();
  return part.contains(document.elementFromPoint(box.left + Math.min(box.width / 2, 12), box.top + 4));
}

export function focusFault() {
  const focused = document.activeElement;
  // A region that scrolls may be taller than the screen.
  if (focused.matches("body, [role=region]")) return null;
  if (getComputedStyle(focused).outlineStyle === "none") return `no focus ring on ${focused.outerHTML}`;
  return inSight(focused) ? null : `out of sight: ${focused.outerHTML}`;
}

/** Opens every check, and lists whatever is then hard to read. */
export async function readingFaults() {
  for (const part of all("details:not(.message)")) part.open = true;
  await settled();
  const faults = [];
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  for (const part of visible(".check .key, .label, .headline")) {
    const box = part.getBoundingClientRect();
    if (box.width < Math.min(100, part.textContent.length * 6)) faults.push(`squeezed: ${part.textContent}`);
    if (box.right > width) faults.push(`off the screen: ${part.textContent}`);
  }
  for (const part of visible("h1, .headline, .key, .status, .observed, .label, .level, .tag, a:not(:empty), small")) {
    if (contrast(part) < 4.5) faults.push(`faint: ${part.outerHTML}`);
  }
  return faults;
}

const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** As WCAG defines it, for colours that are painted over each other. */
function luminance(colours) {
  for (const colour of colours) {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
  }
  const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(part) {
  const layers = [];
  for (let layer = part; layer; layer = layer.parentElement) layers.unshift(getComputedStyle(layer).backgroundColor);
  const [behind, ink] = [layers, [getComputedStyle(part).color]].map((colours) => luminance(colours) + 0.05);
  return Math.max(behind / ink, ink / behind);
}
