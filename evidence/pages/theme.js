// The switch between light and dark. Until it is used, the page follows the system.

import { all } from "./dom.js";

const THEME_KEY = "hostproof-theme";

export function offerTheme() {
  const [button] = all("#theme");
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const show = () => button.setAttribute("aria-pressed", String(isDark()));
  const recall = () => {
    const theme = withStorage((storage) => storage.getItem(THEME_KEY));
    if (theme === "light" || theme === "dark") root.dataset.theme = theme;
    show();
  };
  button.addEventListener("click", () => {
    const theme = isDark() ? "light" : "dark";
    root.dataset.theme = theme;
    withStorage((storage) => storage.setItem(THEME_KEY, theme));
    show();
  });
  system.addEventListener("change", show);
  // Back may bring a page from memory after another page has changed the theme.
  addEventListener("pageshow", recall);
  button.hidden = false;
  recall();
}

/**
 * An artifact viewer's sandbox may withhold storage. The choice then lasts only as long as the page.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
