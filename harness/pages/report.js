// The report's behaviour. The text is all there without it; pictures and diagrams are added as a check is opened.

import { drawDiagram } from "./diagram.js";
import { all, element, offerFilters } from "./dom.js";
import { offerTheme } from "./theme.js";

/** @type {{entries: Record<string, import("./diagram.js").Entry>, pictures: Record<string, string>}} */
const embedded = JSON.parse(all("#data")[0].textContent ?? "");
const enlarged = /** @type {HTMLDialogElement} */ (all("#enlarged")[0]);

/** @param {HTMLElement} figure */
function showPicture(figure) {
  const address = embedded.pictures[figure.dataset.picture ?? ""];
  if (!address) return;
  const image = Object.assign(new Image(), { src: address, alt: "The host's page; press to enlarge" });
  const button = element("button", "", image);
  button.addEventListener("click", () => {
    all("img", enlarged)[0].setAttribute("src", address);
    enlarged.showModal();
  });
  // A picture that the page does not carry is missing when the page has left its folder.
  image.addEventListener("error", () => button.remove());
  figure.prepend(button);
}

/** @param {HTMLElement} command */
function offerCopy(command) {
  const button = element("button", "copy", "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // An artifact viewer's sandbox may withhold the clipboard.
      getSelection()?.selectAllChildren(command);
      button.textContent = "Selected";
    }
  });
  command.after(button);
}

/** @param {HTMLElement} check */
function furnish(check) {
  if ("furnished" in check.dataset) return;
  check.dataset.furnished = "";
  all("figure", check).forEach(showPicture);
  all(".command", check).forEach(offerCopy);
  for (const diagram of all(".diagram", check)) drawDiagram(diagram, embedded.entries);
}

/** Opens the check that the address names, even if a filter hides it. */
function followLink() {
  const check = linkedCheck();
  if (!(check instanceof HTMLDetailsElement)) return;
  if (check.hidden) clearFilters();
  check.open = true;
  furnish(check);
  check.scrollIntoView();
  all("summary", check)[0].focus({ preventScroll: true });
}

function linkedCheck() {
  try {
    return document.getElementById(decodeURIComponent(location.hash.slice(1)));
  } catch {
    return null;
  }
}

offerTheme();
const clearFilters = offerFilters(({ dataset }, choices) => {
  const [status, level] = [choices.get("status"), choices.get("level")];
  const hasStatus = status === "unexpected" ? "unexpected" in dataset : !status || dataset.status === status;
  return hasStatus && (!level || dataset.level === level);
});
for (const check of all(".check")) check.addEventListener("toggle", () => furnish(check));
all(".check[open]").forEach(furnish);
enlarged.addEventListener("click", () => enlarged.close());
addEventListener("hashchange", followLink);
followLink();
