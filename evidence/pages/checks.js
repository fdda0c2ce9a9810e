// A list of checks that open, as in the report and the diff. The text is all there without this script; pictures and
// diagrams are added as a check is opened.

import { drawDiagram } from "./diagram.js";
import { all } from "./dom.js";
import { keepClearOf, offerFilters } from "./filters.js";
import { showPicture } from "./pictures.js";

/**
 * For each run on the page, by the name that `data-run` gives it.
 * @type {Record<string, {entries: Record<string, import("./diagram.js").Entry>, pictures: Record<string, string | null>}>}
 */
const runs = JSON.parse(all("#data")[0].textContent ?? "");

/** @param {(check: HTMLElement, choices: import("./filters.js").Choices) => boolean} fits */
export function offerChecks(fits) {
  for (const check of all(".check")) check.addEventListener("toggle", () => furnish(check));
  all(".check[open]").forEach(furnish);
  for (const bar of all("#filters")) {
    bar.hidden = false;
    keepClearOf(bar);
  }
  offerFilters(fits, openCheck);
}

/** @param {HTMLElement} check */
function openCheck(check) {
  check.closest("details.group")?.setAttribute("open", "");
  check.setAttribute("open", "");
  furnish(check);
  check.scrollIntoView();
  // The browser's own handling of a link comes later, and would take the focus away.
  const focus = () => setTimeout(() => all("summary", check)[0].focus({ preventScroll: true }));
  if (document.readyState === "complete") focus();
  else addEventListener("load", focus);
}

/** @param {HTMLElement} check */
function furnish(check) {
  if ("furnished" in check.dataset) return;
  check.dataset.furnished = "";
  for (const part of all("[data-run]", check)) {
    const { entries, pictures } = runs[part.dataset.run ?? ""];
    for (const figure of all("figure", part)) showPicture(figure, pictures, part.dataset.run === "this");
    for (const diagram of all(".diagram", part)) drawDiagram(diagram, entries);
  }
}
