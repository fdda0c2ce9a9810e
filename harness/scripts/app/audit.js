// Runs axe-core in a view, which has been given the library already.

/** These are about a whole page, and so are the host's concern. */
const RULES_OF_PAGES = ["bypass", "document-title", "html-has-lang", "meta-viewport"];
const MOST_ELEMENTS = 3;

/** @param {{ backdrop: string }} args The colour that the user sees behind the view's content. */
export async function audit({ backdrop }) {
  const { body, documentElement: root } = document;
  const isClear = (/** @type {Element} */ element) => {
    const { backgroundColor, backgroundImage } = getComputedStyle(element);
    return backgroundColor === "rgba(0, 0, 0, 0)" && backgroundImage === "none";
  };
  // axe-core cannot see through a frame, and would take the host for white.
  if (isClear(root) && isClear(body)) root.style.backgroundColor = backdrop;

  const { violations } = await Reflect.get(window, "axe").run(document, {
    runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"],
    rules: Object.fromEntries(RULES_OF_PAGES.map((rule) => [rule, { enabled: false }])),
    resultTypes: ["violations"],
    iframes: false,
    preload: false,
  });
  /** @param {any} node */
  const describe = ({ target, any, all, none }) => `${target.join(" ")}: ${[...any, ...all, ...none][0]?.message}`;
  return violations.map((/** @type {any} */ { id, help, nodes }) => ({
    rule: id,
    help,
    count: nodes.length,
    examples: nodes.slice(0, MOST_ELEMENTS).map(describe),
  }));
}
