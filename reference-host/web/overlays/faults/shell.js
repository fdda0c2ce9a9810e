// The page's side of the faults of the Electron shell: it leaves to the shell what the shell then fails to stop.
// Declared in shell.toml.

import { Sandbox } from "../../page/sandbox.js";
import { pageOverlay, wrap } from "../kit.js";

/** @param {string} flag */
function allowInSandbox(flag) {
  wrap(Sandbox.prototype, "viewFlags", (inner) => `${inner()} ${flag}`);
  Sandbox.prototype.restrict = function () {
    this.frame.setAttribute("sandbox", this.viewFlags());
  };
}

pageOverlay("shell-opens-windows", () => allowInSandbox("allow-popups"));
pageOverlay("shell-navigates", () => allowInSandbox("allow-top-navigation"));
