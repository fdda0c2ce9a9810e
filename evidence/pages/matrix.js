// The matrix page's behaviour.

import { all } from "./dom.js";
import { keepClearOf, offerFilters } from "./filters.js";
import { offerTheme } from "./theme.js";

/** @param {HTMLElement} check */
const differs = (check) => new Set(all("td", check).map((cell) => cell.dataset.ending)).size > 1;

offerTheme();
// The corner is as tall as the row of hosts and as wide as the column of checks.
keepClearOf(all(".grid thead th")[0]);
offerFilters(
  (check, { differing, standard }) =>
    (!differing || differs(check)) && (!standard || check.dataset.standard === standard),
  (check) => check.scrollIntoView({ block: "nearest" }),
);
