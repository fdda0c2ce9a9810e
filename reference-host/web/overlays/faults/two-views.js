// Faults that mix up two views, or two requests that wait for the user. Declared in two-views.toml.

import { settings } from "../../page/api.js";
import { Bridge } from "../../page/bridge.js";
import { callbacks } from "../../page/callbacks.js";
import { Card } from "../../page/card.js";
import { context } from "../../page/context.js";
import { display } from "../../page/display.js";
import { prompts } from "../../page/prompts.js";
import { servers } from "../../page/servers.js";
import { speech } from "../../page/speech.js";
import { Turn } from "../../page/turn.js";
import { pageOverlay, wrap } from "../kit.js";

pageOverlay("replies-by-id-alone", () => {
  const askers = new Map();
  wrap(Bridge.prototype, "answer", function (inner, request) {
    askers.set(request.id, this);
    return inner(request);
  });
  Bridge.prototype.reply = (id, outcome) => askers.get(id).post({ jsonrpc: "2.0", id, ...outcome });
});

pageOverlay("one-height-for-all", () => {
  wrap(display, "resize", (inner, view, params) => view.card.conversation.views().forEach((each) => inner(each, params)));
});

pageOverlay("context-by-tool-name", () => {
  speech.keepContext = ({ card, call }, content) => void card.conversation.contexts.set(call.tool.name, { server: call.server, content });
});

pageOverlay("theme-to-newest-view", () => {
  wrap(context, "notify", (inner, view, changes) =>
    view === view.card.conversation.views().at(-1) || !changes.theme ? inner(view, changes) : undefined,
  );
});

pageOverlay("one-mode-for-all", () => {
  wrap(display, "enter", (inner, view, mode) => {
    inner(view, mode);
    for (const each of view.card.conversation.views()) context.notify(each, { displayMode: mode });
  });
});

pageOverlay("close-ends-every-bridge", () => {
  wrap(Card.prototype, "close", async function (inner) {
    await inner();
    for (const view of this.conversation.views()) if (view.call.tool.name === this.call.tool.name) view.sandbox.removed.abort();
  });
});

pageOverlay("consent-releases-all", () => {
  wrap(prompts, "ask", async (inner, ...question) => {
    const agreed = await inner(...question);
    if (agreed) for (const yes of document.querySelectorAll("#prompts .yes")) /** @type {HTMLElement} */ (yes).click();
    return agreed;
  });
});

pageOverlay("cancellation-to-every-view", () => {
  wrap(Turn.prototype, "stop", function (inner) {
    for (const view of this.conversation.views()) if (view.hasOutcome) view.sendCancelled("Stopped by the user");
    inner();
  });
});

pageOverlay("lists-of-last-server", () => {
  const last = () => settings.servers.at(-1) ?? "";
  callbacks.listTools = async () => ({ tools: await servers.refresh(last()) });
  wrap(callbacks, "forward", (inner, view, method, params) =>
    method.endsWith("/list") ? servers.request(last(), method, params) : inner(view, method, params),
  );
});
