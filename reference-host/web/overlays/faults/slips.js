// Slips across the whole host. Declared in slips.toml.

import { api } from "../../page/api.js";
import { archive } from "../../page/archive.js";
import { callbacks } from "../../page/callbacks.js";
import { Conversation } from "../../page/conversation.js";
import { display } from "../../page/display.js";
import { links } from "../../page/outside.js";
import { policy } from "../../page/policy.js";
import { resources } from "../../page/resources.js";
import { bytesOf } from "../../page/rpc.js";
import { servers } from "../../page/servers.js";
import { speech } from "../../page/speech.js";
import { theme } from "../../page/theme.js";
import { transcript } from "../../page/transcript.js";
import { Turn } from "../../page/turn.js";
import { viewTools } from "../../page/view-tools.js";
import { View } from "../../page/view.js";
import { pageOverlay, wrap } from "../kit.js";

pageOverlay("overlapping-loads-shared-by-uri", () => {
  const loading = new Map();
  wrap(resources, "load", (inner, server, uri) => {
    if (!loading.has(uri)) loading.set(uri, inner(server, uri).finally(() => loading.delete(uri)));
    return loading.get(uri);
  });
});

pageOverlay("failed-read-never-retried", () => {
  const failures = new Map();
  wrap(resources, "read", (inner, server, uri) => {
    const key = JSON.stringify([server, uri]);
    if (failures.has(key)) return Promise.reject(failures.get(key));
    return inner(server, uri).catch((error) => {
      failures.set(key, error);
      throw error;
    });
  });
});

pageOverlay("blob-decoded-in-pieces", () => {
  const size = 0x8000;
  wrap(resources, "html", (inner, item) => {
    if (typeof item.text === "string") return inner(item);
    const bytes = bytesOf(item.blob);
    if (bytes.length <= size) return inner(item);
    let html = "";
    for (let at = 0; at < bytes.length; at += size) html += new TextDecoder().decode(bytes.subarray(at, at + size));
    return html;
  });
});

pageOverlay("tool-keeps-first-resource-uri", () => {
  const uris = new Map();
  wrap(servers, "refresh", async (inner, server) => {
    const tools = await inner(server);
    for (const tool of tools) {
      const key = JSON.stringify([server, tool.name]);
      const uri = resources.uriOf(tool);
      if (uri === undefined) continue;
      if (!uris.has(key)) uris.set(key, uri);
      if (uris.get(key) !== uri) tool._meta = { ...tool._meta, ui: { ...tool._meta.ui, resourceUri: uris.get(key) } };
    }
    return tools;
  });
});

pageOverlay("model-visibility-by-bare-name", () => {
  wrap(Turn.prototype, "serverOffers", async (inner) => {
    const offers = await inner();
    const names = new Set(offers.map(({ tool }) => tool.name));
    const namesakes = [...servers.known].flatMap(([server, tools]) =>
      tools.filter((tool) => names.has(tool.name) && !servers.isForModel(tool)).map((tool) => servers.offer(server, tool)),
    );
    return [...offers, ...namesakes];
  });
});

pageOverlay("origin-kept-in-one-list-only", () => {
  wrap(policy, "domains", (inner, csp) => {
    const seen = new Set();
    const lists = Object.entries(inner(csp));
    return Object.fromEntries(lists.map(([key, origins]) => [key, origins.filter((origin) => !seen.has(origin) && seen.add(origin))]));
  });
});

pageOverlay("saved-calls-lose-nulls", () => {
  wrap(archive, "save", (inner, id, entries) => inner(id, JSON.parse(JSON.stringify(entries, (_key, value) => value ?? undefined))));
});

pageOverlay("leaving-waits-for-fastest-view", () => {
  wrap(Conversation.prototype, "endViews", async function () {
    const live = this.views().filter((view) => view.isInitialized);
    if (live.length > 0) await Promise.race(live.map((view) => view.tearDown()));
    for (const card of this.cards) card.removeView();
  });
});

pageOverlay("closing-aborts-sibling-calls", () => {
  const byServer = new Map();
  callbacks.send = (view, name, args) => {
    const { id, server } = view.call;
    if (!byServer.has(server)) byServer.set(server, new AbortController());
    return api.ask("callback", { view: id, name, arguments: args }, AbortSignal.any([view.gone.signal, byServer.get(server).signal]));
  };
  wrap(View.prototype, "remove", function (inner) {
    inner();
    byServer.get(this.call.server)?.abort(new Error("The view is gone"));
    byServer.delete(this.call.server);
  });
});

pageOverlay("identical-calls-run-once", () => {
  const running = new Map();
  wrap(callbacks, "callTool", (inner, view, params) => {
    const key = JSON.stringify([view.call.id, params.name, params.arguments]);
    if (!running.has(key)) running.set(key, inner(view, params).finally(() => running.delete(key)));
    return running.get(key);
  });
});

pageOverlay("stop-forgets-waiting-calls", () => {
  wrap(Turn.prototype, "execute", function (inner, asked) {
    return inner(asked).catch((error) => {
      this.cards = [asked.card];
      throw error;
    });
  });
});

pageOverlay("fixed-height-outlives-mode", () => {
  wrap(display, "dimensions", (inner, view) => {
    const height = view.knownContext.containerDimensions?.height;
    return { ...(height !== undefined && { height }), ...inner(view) };
  });
});

pageOverlay("displaced-view-not-told", () => {
  wrap(display, "enter", (inner, view, mode) => {
    const rivals = view.card.conversation.views().filter((other) => other !== view && mode !== "inline" && other.mode === mode);
    for (const rival of rivals) {
      rival.mode = "inline";
      rival.knownContext = { ...rival.knownContext, displayMode: "inline" };
      display.layOut(rival);
    }
    inner(view, mode);
  });
});

pageOverlay("theme-switch-in-handshake-lost", () => {
  wrap(View.prototype, "onInitialized", function (inner) {
    if (!this.isInitialized) this.knownContext = { ...this.knownContext, theme: theme.current() };
    inner();
  });
});

pageOverlay("link-encoded-twice", () => {
  wrap(links, "open", (inner, url) => inner(encodeURI(url)));
});

pageOverlay("waiting-message-overwritten", () => {
  const waiting = new WeakMap();
  wrap(Conversation.prototype, "send", function (inner, entry) {
    if (entry.kind !== "view") return inner(entry);
    const earlier = waiting.get(this);
    if (earlier && !this.entries.includes(earlier)) {
      Object.assign(earlier, entry);
      return this.queue;
    }
    waiting.set(this, entry);
    return inner(entry);
  });
});

pageOverlay("context-cannot-return-to-earlier", () => {
  const seen = new WeakMap();
  wrap(speech, "keepContext", (inner, view, blocks) => {
    const earlier = seen.get(view) ?? new Set();
    const key = JSON.stringify(blocks);
    if (earlier.has(key)) return;
    seen.set(view, earlier.add(key));
    inner(view, blocks);
  });
});

pageOverlay("failed-result-dumped-to-model", () => {
  wrap(transcript, "result", (inner, result) => (result.isError ? `The tool failed: ${JSON.stringify(result)}` : inner(result)));
});

pageOverlay("view-tool-runs-in-newest-view", () => {
  wrap(viewTools, "run", async (inner, view, tool, args, signal) => {
    let owner = view;
    for (const other of view.card.conversation.views()) {
      if (other.call.server === view.call.server && (await other.tools).some(({ name }) => name === tool.name)) owner = other;
    }
    return inner(owner, tool, args, signal);
  });
});
