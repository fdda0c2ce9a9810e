// A server with two tools, each of which has a view unless the argument names it. No host would show those views,
// which spares a run the time to try them.

import { createInterface } from "node:readline";

const uri = "ui://pair/view";
const tools = ["alpha", "beta"].map((name) => ({
  name,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
  ...(name !== process.argv[2] && { _meta: { ui: { resourceUri: uri } } }),
}));

const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "pair", version: "1" } },
  "tools/list": { tools },
  "resources/list": { resources: [] },
  "resources/read": { contents: [{ uri, mimeType: "text/plain", text: "Pair" }] },
  "tools/call": { content: [{ type: "text", text: "Done" }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
}
