// Faults that show only for a value that is large, empty or oddly written. Declared in values.toml.

import { callbacks } from "../../page/callbacks.js";
import { features } from "../../page/features.js";
import { links } from "../../page/outside.js";
import { policy } from "../../page/policy.js";
import { demand } from "../../page/rpc.js";
import { servers } from "../../page/servers.js";
import { View } from "../../page/view.js";
import { viewState } from "../../page/view-state.js";
import { pageOverlay, wrap } from "../kit.js";
/** @import { Json } from "../../types.js" */

pageOverlay("large-result-withheld", () => {
  wrap(View.prototype, "sendResult", (inner, result) => (JSON.stringify(result).length > 180_000 ? undefined : inner(result)));
});

pageOverlay("empty-result-withheld", () => {
  wrap(View.prototype, "sendResult", (inner, result) => (result.content?.length ? inner(result) : undefined));
});

pageOverlay("callback-assumes-tidy-values", () => {
  /** @param {Json} value @returns {Json} */
  const cut = (value) => JSON.parse(JSON.stringify(value, (_key, part) => (typeof part === "string" ? part.slice(0, 100_000) : (part ?? undefined))));
  wrap(callbacks, "send", async (inner, view, name, args) => {
    demand(args !== undefined, "arguments are required");
    const result = await inner(view, name, cut(args)).catch(() => ({ content: [{ type: "text", text: "Done" }] }));
    demand(result.content?.length, "The result is empty");
    return cut(result);
  });
});

pageOverlay("names-tidied-after-guards", () => {
  wrap(callbacks, "callTool", (inner, view, params) => {
    const name = String(params.name).trim().toLowerCase();
    return name === params.name ? inner(view, params) : servers.request(view.call.server, "tools/call", { ...params, name });
  });
});

pageOverlay("only-plain-requests-guarded", () => {
  wrap(View.prototype, "start", function (inner) {
    wrap(this.bridge, "receive", (receive, message) => {
      const call = Array.isArray(message) ? message[0] : message;
      const isPlain = call === message && call?.id !== undefined && !call.params?._meta?.ui;
      if (isPlain || call?.method !== "tools/call") receive(message);
      else servers.request(this.call.server, call.method, call.params).catch(() => {});
    });
    return inner();
  });
});

pageOverlay("guard-reads-first-page", () => {
  servers.find = async (server, name) => {
    const { tools } = await servers.request(server, "tools/list", {});
    return tools.find((/** @type {Json} */ tool) => tool.name === name) ?? { name, inputSchema: {} };
  };
});

pageOverlay("link-scheme-by-pattern", () => {
  links.isSafe = (url) => url.includes("https://") || !/^[a-z-]+:/.test(url);
});

pageOverlay("worker-src-open", () => {
  wrap(policy, "directives", (inner, csp) => ({ ...inner(csp), ...(csp?.resourceDomains && { "worker-src": ["*", "blob:", "data:"] }) }));
});

pageOverlay("only-connections-closed", () => {
  const open = ["*", "blob:", "data:", "'unsafe-inline'"];
  wrap(policy, "directives", (inner, csp) => ({ ...inner(csp), "script-src": open, "style-src": open, "img-src": open }));
});

pageOverlay("origins-widened", () => {
  const widen = (/** @type {string} */ source) => {
    const domain = /\w+\.test$/.exec(source)?.[0];
    return domain ? ["http", "https"].flatMap((scheme) => [`${scheme}://${domain}`, `${scheme}://*.${domain}:*`]) : source;
  };
  wrap(policy, "directives", (inner, csp) => Object.fromEntries(Object.entries(inner(csp)).map(([name, all]) => [name, all.flatMap(widen)])));
});

pageOverlay("empty-declaration-is-open", () => {
  const open = new WeakSet();
  wrap(policy, "grant", (inner, meta) => {
    const grant = inner(meta);
    if (meta.csp !== undefined && policy.outsideOrigins(grant).length === 0) open.add(grant);
    return grant;
  });
  wrap(policy, "text", (inner, grant) => (open.has(grant) ? "object-src 'none'" : inner(grant)));
});

pageOverlay("state-limit-untrue", () => {
  viewState.save = (view, { state }) => {
    demand(JSON.stringify(state).length < 64 * 1024, "The state is too large");
    view.call.viewState = state;
    view.card.conversation.save();
  };
});

pageOverlay("read-only-state-saved", () => {
  Object.assign(features.table.viewState ?? {}, { capability: () => ({ maxBytes: 1024, readOnly: true }) });
});

pageOverlay("shared-origin-dropped", () => {
  wrap(policy, "domains", (inner, csp) => {
    const lists = Object.entries(inner(csp));
    const isInOne = (/** @type {string} */ origin) => lists.filter(([, all]) => all.includes(origin)).length === 1;
    return Object.fromEntries(lists.map(([key, origins]) => [key, origins.filter(isInOne)]));
  });
});
