// The sandbox proxy's side of electron.js.

import { proxy } from "../../proxy/proxy.js";
import { proxyOverlay } from "../kit.js";

/** A proxy that is a top page has no parent. The shell's preload script stands in for one. */
function useGuestPreload() {
  proxy.toHost = (message) => postMessage({ toHost: message }, location.origin);
  addEventListener("message", ({ source, data }) => source === window && data?.toView && proxy.onHostMessage(data.toView));
}

proxyOverlay("electron-webview", useGuestPreload);
proxyOverlay("electron-contents-view", useGuestPreload);
