// The search box and the filters beside it, and links to checks that they may hide.
//
// Each entry of the browser's history keeps its own choices, so that Back restores the form and the rows together.

import { all } from "./dom.js";

const STATUSES = ["pass", "fail", "inconclusive", "error", "unsupported", "skipped"];
/** A check's own words, without the labels and advice that every check has. */
const SEARCHED = ".key, .requirement, .observed, .cases b, .cases .said, .steps .said, .tag, .level";

/** @typedef {Record<string, string>} Choices */

/**
 * @param {(check: HTMLElement, choices: Choices) => boolean} fits Applies the filters other than the search box.
 * @param {(check: HTMLElement) => void} reveal Is given the check that the address names.
 */
export function offerFilters(fits, reveal) {
  const form = document.getElementById("filters");
  if (!(form instanceof HTMLFormElement)) return;
  const checks = all(".check").map((check) => ({ check, hasWord: searchIn(check) }));

  const apply = () => {
    const choices = /** @type {Choices} */ (Object.fromEntries(new FormData(form)));
    const words = choices.text.toLowerCase().split(/\s+/);
    for (const { check, hasWord } of checks) check.hidden = !(fits(check, choices) && words.every(hasWord));
    for (const group of all(".group")) group.hidden = !group.querySelector(".check:not([hidden])");
    const shown = all(".check:not([hidden])").length;
    // A match must not stay out of sight in a closed fold.
    if (Object.values(choices).some(Boolean)) all("details.group").forEach((fold) => fold.setAttribute("open", ""));
    all("#shown")[0].textContent = `${shown} of ${checks.length} shown`;
    all("#no-match")[0].hidden = shown > 0;
    remember(choices);
  };

  /** @param {Choices | null} remembered The choices of a history entry that has been visited before. */
  const arrive = (remembered) => {
    if (remembered) choose(form, remembered);
    apply();
    const check = linkedCheck();
    if (check?.hidden && !remembered) {
      choose(form, {});
      apply();
    }
    if (check && !check.hidden) reveal(check);
  };

  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    apply();
    showFirstMatch();
  });
  focusOnSlash(form);
  // This fires for a link within the page too, with no state.
  addEventListener("popstate", () => arrive(history.state));
  document.addEventListener("click", ({ target }) => {
    // Following a link to the present address fires no event in some browsers.
    const link = target instanceof Element ? target.closest("a") : null;
    if (link?.href === location.href) arrive(null);
  });
  arrive(history.state);
}

/**
 * The name of a status finds the checks that ended so, and not those whose text happens to hold that word.
 * @param {HTMLElement} check
 */
function searchIn(check) {
  const text = all(SEARCHED, check).map((part) => part.textContent?.toLowerCase()).join("\n");
  const statuses = check.dataset.status?.split(" ") ?? [];
  return (/** @type {string} */ word) => (STATUSES.includes(word) ? statuses.includes(word) : text.includes(word));
}

/**
 * @param {HTMLFormElement} form
 * @param {Choices} choices
 */
function choose(form, choices) {
  for (const field of /** @type {HTMLInputElement[]} */ (all("[name]", form))) {
    if (field.type === "checkbox") field.checked = field.name in choices;
    else field.value = choices[field.name] ?? "";
  }
}

/** @param {Choices} choices */
function remember(choices) {
  try {
    history.replaceState(choices, "");
  } catch {
    // A browser may limit how often this is called. The rows still agree with the form.
  }
}

function showFirstMatch() {
  const [first] = all(".check:not([hidden]), #no-match:not([hidden])");
  const heading = first?.closest(".group:not(details)")?.firstElementChild;
  for (const part of [heading, first?.firstElementChild ?? first]) part?.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLFormElement} form */
function focusOnSlash(form) {
  const [search] = all("input[type=search]", form);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
}

function linkedCheck() {
  try {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    return target?.matches(".check") ? target : null;
  } catch {
    return null;
  }
}

/**
 * Keeps what is focused or linked clear of something sticky, by telling the style sheet its size.
 * @param {HTMLElement} sticky
 */
export function keepClearOf(sticky) {
  const measure = () => {
    const { width, height } = sticky.getBoundingClientRect();
    document.documentElement.style.setProperty("--sticky-width", `${width}px`);
    document.documentElement.style.setProperty("--sticky-height", `${height}px`);
  };
  new ResizeObserver(measure).observe(sticky);
  measure();
  document.addEventListener("focusin", ({ target }) => {
    // The browser leaves a covered element where it is. A click is exempt, or its target would move from under it.
    if (target instanceof Element && target.matches(".group :focus-visible")) {
      target.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  });
}
