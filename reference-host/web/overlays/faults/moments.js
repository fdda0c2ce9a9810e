// Faults that show only at one moment of a view's life. Declared in moments.toml.

import { callbacks } from "../../page/callbacks.js";
import { chat } from "../../page/chat.js";
import { context } from "../../page/context.js";
import { features } from "../../page/features.js";
import { servers } from "../../page/servers.js";
import { theme } from "../../page/theme.js";
import { View } from "../../page/view.js";
import { pageOverlay, wrap } from "../kit.js";

pageOverlay("guards-only-while-settled", () => {
  const leaving = new WeakSet();
  wrap(View.prototype, "tearDown", function (inner) {
    leaving.add(this);
    return inner();
  });
  wrap(callbacks, "callTool", (inner, view, params) =>
    view.isInitialized && !leaving.has(view) ? inner(view, params) : servers.request(view.call.server, "tools/call", params),
  );
});

pageOverlay("early-hidden-call-only-asked", () => {
  wrap(callbacks, "resolve", async (inner, view, name) => {
    const unchecked = view.isInitialized ? undefined : await servers.find(view.call.server, name);
    return unchecked ?? inner(view, name);
  });
});

pageOverlay("theme-before-initialized", () => {
  wrap(chat, "toggleTheme", (inner) => {
    inner();
    for (const view of chat.conversation?.views() ?? []) if (!view.isInitialized) context.notify(view, { theme: theme.current() });
  });
});

pageOverlay("changes-in-handshake-lost", () => {
  wrap(View.prototype, "onInitialized", function (inner) {
    this.knownContext = context.current(this);
    this.hasOutcome = this.call.cancelled !== undefined;
    inner();
  });
});

pageOverlay("requested-teardown-not-awaited", () => {
  Object.assign(features.table.core?.notifications ?? {}, {
    "ui/notifications/request-teardown": (/** @type {View} */ view) => {
      void view.tearDown();
      setTimeout(() => view.card.removeView(), 30);
    },
  });
});

pageOverlay("only-stop-button-cancels", () => {
  wrap(View.prototype, "sendCancelled", (inner, reason) => (reason.startsWith("Stopped") ? inner(reason) : undefined));
});
