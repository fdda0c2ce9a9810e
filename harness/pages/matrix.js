// The matrix page's behaviour.

import { all, offerFilters } from "./dom.js";
import { offerTheme } from "./theme.js";

offerTheme();
offerFilters(
  (check, choices) => !choices.has("differing") || new Set(all("td", check).map((cell) => cell.dataset.ending)).size > 1,
);
