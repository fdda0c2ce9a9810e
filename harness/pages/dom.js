// What the report and the matrix both do to their page. Text always goes in as text.

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/**
 * Wires up the search box and the other filters, and returns a function that clears them.
 * @param {(check: HTMLElement, choices: FormData) => boolean} fits
 */
export function offerFilters(fits) {
  const form = document.getElementById("filters");
  if (!(form instanceof HTMLFormElement)) return () => {};
  // Taken before any diagram is drawn, so that a search does not depend on what has been opened.
  const checks = all(".check").map((check) => ({ check, text: (check.textContent ?? "").toLowerCase() }));

  const apply = () => {
    const choices = new FormData(form);
    const words = String(choices.get("text")).toLowerCase().split(/\s+/);
    for (const { check, text } of checks) {
      check.hidden = !(fits(check, choices) && words.every((word) => text.includes(word)));
    }
    for (const group of all(".group")) group.hidden = !group.querySelector(".check:not([hidden])");
    const shown = checks.filter(({ check }) => !check.hidden).length;
    all("#shown")[0].textContent = `${shown} of ${checks.length} shown`;
  };

  form.hidden = false;
  form.addEventListener("input", apply);
  form.addEventListener("change", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    const [search] = all("input[type=search]", form);
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  apply();
  return () => {
    form.reset();
    apply();
  };
}
