// The proxy's side of the slips. Declared in slips.toml.

import { proxy } from "../../proxy/proxy.js";
import { proxyOverlay, wrap } from "../kit.js";

proxyOverlay("fragment-counts-as-leaving", () => {
  wrap(proxy, "hasNavigated", (inner, frame) => inner(frame) || frame.contentDocument?.URL !== "about:srcdoc");
});
