// The page's side of the Electron example, in each of the ways that Electron can hold a view. Declared in electron.toml.

import { links } from "../../page/outside.js";
import { prompts } from "../../page/prompts.js";
import { Sandbox } from "../../page/sandbox.js";
import { pageOverlay, wrap } from "../kit.js";

/** @returns {Record<string, (...values: any[]) => any>} what the shell's preload script has exposed */
const desktop = () => Reflect.get(window, "desktop");

/** The shell is the side that can be trusted, so it decides on links and enforces permissions. */
function useShell() {
  links.open = (url) => desktop().openLink?.(url);
  links.request = async (view, { url }) => {
    await prompts.confirm(view, "open a link", String(url));
    await desktop().openLink?.(url);
  };
  wrap(Sandbox.prototype, "listen", function (inner) {
    void desktop().grant?.(this.origin, Object.keys(this.grant.permissions));
    inner();
  });
}

/**
 * Shows the proxy as a page of its own. The frame's element is replaced by one that takes its place in the layout.
 * @param {string} tag
 * @param {(sandbox: Sandbox, url: string) => (message: unknown) => void} connect gives the way to post to the proxy
 */
function useGuest(tag, connect) {
  /** @type {WeakMap<Sandbox, (message: unknown) => void>} */
  const posters = new WeakMap();
  Sandbox.prototype.attach = function (stage) {
    const { src, style } = this.frame;
    this.frame = /** @type {HTMLIFrameElement} */ (document.createElement(tag));
    this.frame.style.cssText = `${style.cssText}; display: flex`;
    posters.set(this, connect(this, src));
    stage.append(this.frame);
  };
  Sandbox.prototype.post = function (message) {
    if (!this.removed.signal.aborted) posters.get(this)?.(message);
  };
}

pageOverlay("electron-iframe", useShell);

pageOverlay("electron-scheme", () => {
  useShell();
  Sandbox.confineFrames = () => document.head.append(Object.assign(document.createElement("meta"), { httpEquiv: "Content-Security-Policy", content: "frame-src mcp-view:" }));
  wrap(Sandbox.prototype, "listen", function (inner) {
    const { hostname, pathname } = new URL(this.frame.src);
    this.origin = `mcp-view://${hostname.replace(".localhost", "")}`;
    this.frame.src = this.origin + pathname;
    inner();
  });
});

pageOverlay("electron-webview", () => {
  useShell();
  useGuest("webview", (sandbox, url) => {
    const { frame } = sandbox;
    frame.setAttribute("src", url);
    frame.addEventListener("ipc-message", (event) => sandbox.receive(Reflect.get(event, "args")[0]));
    return (message) => Reflect.get(frame, "send").call(frame, "to-view", message);
  });
});

pageOverlay("electron-contents-view", () => {
  useShell();
  /** @type {Map<string, Sandbox>} */
  const open = new Map();
  desktop().onGuestMessage?.((/** @type {string} */ id, /** @type {unknown} */ message) => open.get(id)?.receive(message));
  useGuest("div", (sandbox, url) => {
    const id = crypto.randomUUID();
    const { signal } = sandbox.removed;
    const follow = () => {
      const { x, y, width, height } = sandbox.frame.getBoundingClientRect();
      desktop().placeGuest?.(id, { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) });
    };
    const resizes = new ResizeObserver(follow);
    resizes.observe(sandbox.frame);
    addEventListener("scroll", follow, { capture: true, signal });
    signal.addEventListener("abort", () => (resizes.disconnect(), open.delete(id), desktop().closeGuest?.(id)));
    open.set(id, sandbox);
    desktop().openGuest?.(id, url);
    return (message) => desktop().postToGuest?.(id, message);
  });
});
