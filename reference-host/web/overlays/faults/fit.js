// Faults in how a view fits into the page and the conversation. Declared in fit.toml.

import { display } from "../../page/display.js";
import { entrypoints } from "../../page/entrypoints.js";
import { features } from "../../page/features.js";
import { downloads } from "../../page/outside.js";
import { Sandbox } from "../../page/sandbox.js";
import { theme } from "../../page/theme.js";
import { transcript } from "../../page/transcript.js";
import { viewTools } from "../../page/view-tools.js";
import { pageOverlay, without, wrap } from "../kit.js";

pageOverlay("width-pinned", () => {
  wrap(display, "resize", (inner, view, params) => {
    inner(view, params);
    if (params.width > 0) Object.assign(view.sandbox.frame.style, { width: `${params.width}px`, maxWidth: "100%" });
  });
});

pageOverlay("frame-no-color-scheme", () => {
  wrap(Sandbox.prototype, "attach", function (inner, stage) {
    this.frame.style.colorScheme = "light";
    inner(stage);
  });
});

pageOverlay("frame-always-dark", () => {
  wrap(Sandbox.prototype, "attach", function (inner, stage) {
    this.frame.style.colorScheme = "dark";
    inner(stage);
  });
});

pageOverlay("palette-not-updated", () => {
  wrap(theme, "variables", (inner) => JSON.parse(JSON.stringify(inner()).replace(/light-dark\((\S+), (\S+?)\)/g, theme.current() === "dark" ? "$2" : "$1")));
});

pageOverlay("outer-frame-no-forms", () => {
  wrap(Sandbox.prototype, "restrict", function (inner) {
    inner();
    this.frame.sandbox.remove("allow-forms");
  });
});

pageOverlay("structured-replaces-text", () => {
  wrap(transcript, "result", (inner, result) => inner(result.structuredContent ? without(result, "content") : result));
});

pageOverlay("button-for-every-view", () => {
  display.canMaximize = () => true;
});

pageOverlay("preferred-mode-unchecked", () => {
  display.begin = (view) => view.resource.meta.preferredDisplayMode && display.enter(view, view.resource.meta.preferredDisplayMode);
});

pageOverlay("entrypoint-with-arguments", () => {
  wrap(entrypoints, "command", (inner, server, tool) => `${inner(server, tool)} {"text": "sidebar"}`);
});

pageOverlay("download-name-generic", () => {
  downloads.fileName = () => "download";
});

pageOverlay("view-tools-listed-once", () => {
  delete features.table.core?.notifications?.["notifications/tools/list_changed"];
});

pageOverlay("view-tools-only-added", () => {
  wrap(viewTools, "list", async (inner, view) => {
    const old = view.tools;
    return [...(await inner(view)), ...(await old)];
  });
});

pageOverlay("view-tools-shadow-server", () => {
  viewTools.needsConsent = () => false;
  wrap(transcript, "aliases", (inner, offers) => {
    const ofViews = offers.filter(({ server }) => server.endsWith("-view"));
    return inner(offers.filter((offer) => ofViews.includes(offer) || ofViews.every(({ tool }) => tool.name !== offer.tool.name)));
  });
});

pageOverlay("view-tools-in-every-chat", () => {
  const byConversation = new Map();
  wrap(viewTools, "offers", async (inner, conversation) => {
    byConversation.set(conversation.id, await inner(conversation));
    return [...byConversation.values()].flat();
  });
});

pageOverlay("outer-frame-from-blob", () => {
  Sandbox.confineFrames = () => {};
  Sandbox.prototype.isFromProxy = function (event) {
    return event.source === this.frame.contentWindow;
  };
  Sandbox.prototype.post = function (message) {
    this.frame.contentWindow?.postMessage(message, "*");
  };
  wrap(Sandbox.prototype, "attach", function (inner, stage) {
    this.frame.sandbox.remove("allow-same-origin");
    this.frame.src = URL.createObjectURL(new Blob([this.viewHtml()], { type: "text/html" }));
    inner(stage);
  });
});
