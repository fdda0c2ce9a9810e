// The diff page's behaviour.

import { offerChecks } from "./checks.js";
import { offerTheme } from "./theme.js";

offerTheme();
offerChecks(({ dataset }, { change }) => !change || dataset.change === change);
