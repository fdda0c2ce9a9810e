// A button beside each command, which copies it.

import { all, element } from "./dom.js";

export const offerCopies = () => all(".command").forEach(offerCopy);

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
