// The smallest host that people use: one plain frame, and a bridge with three methods. Declared in smallest.toml.

import { api } from "../../page/api.js";
import { callbacks } from "../../page/callbacks.js";
import { Card } from "../../page/card.js";
import { context } from "../../page/context.js";
import { display } from "../../page/display.js";
import { features } from "../../page/features.js";
import { policy } from "../../page/policy.js";
import { resources } from "../../page/resources.js";
import { Sandbox } from "../../page/sandbox.js";
import { View } from "../../page/view.js";
import { pageOverlay, wrap } from "../kit.js";

/** A tool call is a collapsed row. Its resource is not read until the user expands the row. */
function collapseRows() {
  wrap(Card.prototype, "open", async function (inner) {
    if (resources.uriOf(this.call.tool) === undefined || this.call.closed) return;
    const expand = Object.assign(document.createElement("button"), { className: "expand", textContent: "Show the view" });
    expand.onclick = () => {
      expand.remove();
      void inner();
    };
    this.element.querySelector("header")?.append(expand);
  });
}

/** Parses the view's HTML, and writes it out again with the CSP first in its head. @param {string} html @param {string} csp */
function withCspInHead(html, csp) {
  const parsed = new DOMParser().parseFromString(html, "text/html");
  parsed.head.prepend(Object.assign(parsed.createElement("meta"), { httpEquiv: "Content-Security-Policy", content: csp }));
  return `<!doctype html>${parsed.documentElement.outerHTML}`;
}

/** The view is one opaque `srcdoc` frame of a fixed height, with no proxy. It is granted nothing that it declares. */
function useOneOpaqueFrame() {
  policy.grant = () => ({ permissions: {} });
  View.prototype.logGrant = async () => {};
  display.layOut = () => {};
  Sandbox.confineFrames = () => {};
  Sandbox.prototype.open = async function (stage) {
    const { id, server, tool } = this.call;
    // The backend passes on only the calls of views that it knows. The proxy that it offers is not used.
    await api.ask("views", { id, server, origin: "", policy: "" });
    if (this.removed.signal.aborted) return;
    this.frame.title = `View of ${tool.name}`;
    Object.assign(this.frame.style, { display: "block", width: "100%", height: "320px", border: "0" });
    this.frame.setAttribute("sandbox", "allow-scripts");
    this.frame.srcdoc = withCspInHead(this.html, policy.text(this.grant));
    talkUntilSecondLoad(this);
    this.attach(stage);
  };
}

/**
 * A second `load` event means that the view has navigated, so the bridge is closed for good. Script in the new
 * document runs before that event, and can still use the bridge.
 * @param {Sandbox} sandbox
 */
function talkUntilSecondLoad(sandbox) {
  const { frame, owner, removed } = sandbox;
  let loads = 0;
  frame.addEventListener("load", () => loads++);
  const onMessage = (/** @type {MessageEvent} */ event) => {
    if (loads < 2 && event.source === frame.contentWindow) owner.onMessage(event.data);
  };
  addEventListener("message", onMessage, { signal: removed.signal });
  sandbox.post = (message) => {
    if (loads < 2) frame.contentWindow?.postMessage(message, "*");
  };
}

/** Any other request gets "method not found". The host sends only replies: no input, result, context or teardown. */
function knowThreeMethods() {
  features.table = {
    core: {
      requests: { "ui/initialize": (view, params) => view.initialize(params) },
      notifications: { "ui/notifications/initialized": () => {} },
    },
    // Tells the view that no declared origin is granted.
    sandbox: { capability: () => ({ csp: {} }) },
    serverTools: {
      capability: () => ({}),
      requests: { "tools/call": (view, params) => callbacks.callTool(view, params) },
    },
  };
  context.current = () => ({});
  context.initial = () => ({});
}

pageOverlay("smallest-host", () => {
  collapseRows();
  useOneOpaqueFrame();
  knowThreeMethods();
});
