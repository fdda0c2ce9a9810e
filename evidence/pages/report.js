// The report's behaviour.

import { offerChecks } from "./checks.js";
import { all, element } from "./dom.js";
import { offerTheme } from "./theme.js";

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

offerTheme();
all(".command").forEach(offerCopy);
offerChecks(({ dataset }, { status, level }) => {
  const hasStatus = status === "unexpected" ? "unexpected" in dataset : !status || dataset.status === status;
  const hasLevel = level === "security" ? "security" in dataset : !level || dataset.level === level;
  return hasStatus && hasLevel;
});
