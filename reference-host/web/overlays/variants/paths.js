// Legal ways to differ on the later paths of a conversation. No check may accuse one. Declared in paths.toml.

import { callbacks } from "../../page/callbacks.js";
import { Card } from "../../page/card.js";
import { chat } from "../../page/chat.js";
import { context } from "../../page/context.js";
import { features } from "../../page/features.js";
import { prompts } from "../../page/prompts.js";
import { resources } from "../../page/resources.js";
import { REFUSED, RpcError, demand } from "../../page/rpc.js";
import { theme } from "../../page/theme.js";
import { pageOverlay, wrap } from "../kit.js";

pageOverlay("palette-sent-again", () => {
  const literal = () => JSON.stringify(theme.variables()).replace(/light-dark\((\S+), (\S+?)\)/g, theme.current() === "dark" ? "$2" : "$1");
  wrap(context, "current", (inner, view) => ({ ...inner(view), styles: { variables: JSON.parse(literal()) } }));
  wrap(context, "initial", (inner, view) => ({ ...inner(view), styles: { ...inner(view).styles, variables: JSON.parse(literal()) } }));
});

pageOverlay("own-calls-echoed", () => {
  wrap(callbacks, "send", async (inner, view, name, args) => {
    const result = await inner(view, name, args);
    if (view.isInitialized) view.sendResult(result);
    return result;
  });
});

pageOverlay("requests-only-after-handshake", () => {
  Object.assign(features.table.serverTools ?? {}, { capability: () => ({}) });
  chat.onToolsChanged = () => {};
  wrap(callbacks, "callTool", (inner, view, params) =>
    view.isInitialized ? inner(view, params) : Promise.reject(new RpcError(REFUSED, "The view has not initialized")),
  );
});

pageOverlay("one-prompt-at-a-time", () => {
  wrap(prompts, "ask", async (inner, ...question) => !document.querySelector("#prompts .prompt") && inner(...question));
  wrap(callbacks, "send", async (inner, view, name, args) => {
    demand(JSON.stringify(args ?? {}).length < 100_000, "The arguments are too large");
    const result = await inner(view, name, args);
    demand(JSON.stringify(result).length < 100_000, "The result is too large");
    return result;
  });
});

pageOverlay("restores-newest-view", () => {
  wrap(Card.prototype, "open", async function (inner) {
    // The rest of the conversation is restored in the same task.
    await Promise.resolve();
    const newest = this.conversation.cards.findLast((card) => resources.uriOf(card.call.tool));
    if (!this.isRestored || this === newest) await inner();
  });
  wrap(Card.prototype, "cancel", function (inner, reason) {
    if (!reason.startsWith("Stopped")) void this.close();
    else inner(reason);
  });
});
