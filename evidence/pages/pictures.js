// Screenshots: their thumbnails, the dialog that enlarges one, and a note in place of one that cannot be shown.

import { all, element } from "./dom.js";

/**
 * @param {HTMLElement} figure
 * @param {Record<string, string | null>} pictures A picture that had no room in the page is null.
 * @param {boolean} isInFolder Whether the page was written into the run's folder, so that it can load the others.
 */
export function showPicture(figure, pictures, isInFolder) {
  const path = figure.dataset.picture ?? "";
  const explain = (/** @type {string} */ why) => figure.prepend(element("p", "missing", why));
  if (!Object.hasOwn(pictures, path)) return explain(`The run's folder had no ${path} when this page was made.`);
  const elsewhere = `This picture is not inside the page. It is ${path} in the run's folder.`;
  const address = pictures[path] ?? (isInFolder ? path : null);
  if (!address) return explain(elsewhere);

  const caption = all("figcaption", figure)[0].textContent ?? "";
  const image = Object.assign(new Image(), { src: address, alt: `Enlarge the picture: ${caption}` });
  const button = element("button", "", image);
  button.addEventListener("click", () => enlarge(address, caption));
  image.addEventListener("error", () => {
    button.remove();
    explain(pictures[path] ? `${path} is damaged.` : `${elsewhere} Open the report from that folder to see it.`);
  });
  figure.prepend(button);
}

/**
 * Shows the picture large enough to be read, to be scrolled if the screen is smaller.
 * @param {string} address
 * @param {string} caption
 */
function enlarge(address, caption) {
  const dialog = /** @type {HTMLDialogElement} */ (all("#enlarged")[0]);
  all("img", dialog)[0].setAttribute("src", address);
  all("p", dialog)[0].textContent = caption;
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  dialog.showModal();
  // A conversation is in the middle of its page.
  const [frame] = all("div", dialog);
  frame.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, 0);
}
