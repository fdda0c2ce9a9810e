// Faults that show only on a later path of a conversation. Declared in paths.toml.

import { callbacks } from "../../page/callbacks.js";
import { Card } from "../../page/card.js";
import { chat } from "../../page/chat.js";
import { context } from "../../page/context.js";
import { Conversation } from "../../page/conversation.js";
import { display } from "../../page/display.js";
import { policy } from "../../page/policy.js";
import { resources } from "../../page/resources.js";
import { REFUSED, RpcError } from "../../page/rpc.js";
import { servers } from "../../page/servers.js";
import { View } from "../../page/view.js";
import { viewState } from "../../page/view-state.js";
import { pageOverlay, wrap } from "../kit.js";
/** @import { Json } from "../../types.js" */

pageOverlay("results-by-tool-name", () => {
  wrap(Card.prototype, "finish", function (inner, result) {
    const namesakes = this.conversation.views().filter((view) => view.call.tool.name === this.call.tool.name);
    for (const view of namesakes) if (view !== this.view && view.isInitialized) view.sendResult(result);
    inner(result);
  });
});

pageOverlay("result-to-newest-view", () => {
  wrap(Card.prototype, "finish", function (inner, result) {
    const newest = this.conversation.cards.findLast((card) => resources.uriOf(card.call.tool) === resources.uriOf(this.call.tool));
    if (!newest?.view || newest === this) return inner(result);
    this.call.result = result;
    if (this.view) this.view.sendResult = () => {};
    const { view } = newest;
    if (view.hasInput) return view.sendResult(result);
    // Sending it sooner would be a second fault, of order.
    wrap(view, "sendInput", (sendInput, args) => {
      sendInput(args);
      view.sendResult(result);
    });
  });
});

pageOverlay("callback-results-broadcast", () => {
  wrap(callbacks, "send", async (inner, view, name, args) => {
    const result = await inner(view, name, args);
    for (const other of view.card.conversation.views()) if (other !== view && other.isInitialized) other.sendResult(result);
    return result;
  });
});

pageOverlay("restored-view-no-policy", () => {
  const restoredGrants = new WeakSet();
  wrap(View.prototype, "start", function (inner) {
    if (this.card.isRestored) restoredGrants.add(this.grant);
    return inner();
  });
  wrap(policy, "text", (inner, grant) => (restoredGrants.has(grant) ? "worker-src *" : inner(grant)));
});

pageOverlay("views-lost-on-return", () => {
  let opened = 0;
  wrap(chat, "open", (inner, id) => (opened++, inner(id)));
  wrap(Card.prototype, "open", async function (inner) {
    if (!this.isRestored || opened === 1) await inner();
  });
});

pageOverlay("new-chat-no-teardown", () => {
  Conversation.prototype.endViews = async function () {
    for (const card of this.cards) card.removeView();
  };
});

pageOverlay("visibility-cached", () => {
  const first = new Map();
  wrap(servers, "find", async (inner, server, name) => {
    if (!first.has(server)) first.set(server, await servers.list(server, "tools/list", "tools"));
    return first.get(server).find((/** @type {Json} */ tool) => tool.name === name) ?? inner(server, name);
  });
});

pageOverlay("tools-listed-once", () => {
  servers.watch = async () => {};
  wrap(servers, "refresh", async (inner, server) => servers.known.get(server) ?? inner(server));
});

/** Whether it is the first view of its conversation, is new, and declares no origins. @param {View} view */
function isFirst({ card, grant }) {
  return card === card.conversation.cards[0] && !card.isRestored && !grant.csp;
}

pageOverlay("later-views-open-windows", () => {
  wrap(View.prototype, "start", function (inner) {
    if (isFirst(this)) return inner();
    const flags = `${this.sandbox.viewFlags()} allow-popups`;
    this.sandbox.viewFlags = () => flags;
    this.sandbox.restrict = () => this.sandbox.frame.setAttribute("sandbox", flags);
    return inner();
  });
});

pageOverlay("only-first-view-served", () => {
  wrap(callbacks, "callTool", (inner, view, params) =>
    isFirst(view) ? inner(view, params) : Promise.reject(new RpcError(REFUSED, "No such view")),
  );
});

function shareState() {
  wrap(viewState, "save", (inner, view, params) => {
    inner(view, params);
    if (!sessionStorage.getItem("state")) sessionStorage.setItem("state", JSON.stringify(params.state));
  });
  viewState.saved = () => JSON.parse(sessionStorage.getItem("state") ?? "null");
}

pageOverlay("state-shared-by-all", () => {
  shareState();
});

pageOverlay("input-resent-after-calls", () => {
  wrap(callbacks, "send", (inner, view, name, args) => inner(view, name, args).finally(() => view.sendInput(view.call.arguments)));
});

pageOverlay("own-mode-after-calls", () => {
  wrap(callbacks, "send", (inner, view, name, args) => {
    context.notify(view, { availableDisplayModes: [...display.modes(), "sidebar"] });
    return inner(view, name, args);
  });
});

pageOverlay("mode-change-replaces-untold", () => {
  shareState();
  /** @param {View} view @param {View["mode"]} mode */
  const replace = async ({ card, resource }, mode) => {
    card.removeView();
    await card.mount(resource);
    if (card.view) Object.assign(card.view, { mode }) && display.layOut(card.view);
  };
  wrap(display, "enter", (inner, view, mode) => {
    inner(view, mode);
    setTimeout(() => replace(view, mode));
  });
  wrap(chat, "toggleTheme", (inner) => {
    inner();
    for (const view of chat.conversation?.views() ?? []) void replace(view, view.mode);
  });
});

pageOverlay("older-views-dropped-untold", () => {
  shareState();
  wrap(Card.prototype, "mount", function (inner, resource) {
    for (const card of this.conversation.cards) if (card.view?.hasOutcome) card.removeView();
    return inner(resource);
  });
});
