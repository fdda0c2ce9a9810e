// A server with two tools, each of which has a view unless the argument names it.

import { createInterface } from "node:readline";

const uri = "ui://pair/view";
const tools = ["alpha", "beta"].map((name) => ({
  name,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
  ...(name !== process.argv[2] && { _meta: { ui: { resourceUri: uri } } }),
}));

function view() {
  const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ data: { id, method } }) => {
    if (id === 1) post({ method: "ui/notifications/initialized" });
    else if (id !== undefined && method) post({ id, result: {} });
  });
  const params = { appInfo: { name: "pair", version: "1" }, appCapabilities: {}, protocolVersion: "2026-01-26" };
  post({ id: 1, method: "ui/initialize", params });
}

const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "pair", version: "1" } },
  "tools/list": { tools },
  "resources/list": { resources: [] },
  "resources/read": { contents: [{ uri, mimeType: "text/html;profile=mcp-app", text: `<!doctype html>Pair<script>(${view})()</script>` }] },
  "tools/call": { content: [{ type: "text", text: "Done" }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
}
