// The report's behaviour.

import { offerChecks } from "./checks.js";
import { offerCopies } from "./copy.js";
import { offerTheme } from "./theme.js";

offerTheme();
offerCopies();
offerChecks(({ dataset }, { status, level }) => {
  const hasStatus = status === "unexpected" ? "unexpected" in dataset : !status || dataset.status === status;
  const hasLevel = level === "security" ? "security" in dataset : !level || dataset.level === level;
  return hasStatus && hasLevel;
});
