// An app on the official SDK that speaks only MCP 2026-07-28, and whose view loads a script from the origin in CDN.
// With a port as its argument it serves HTTP, and wants the header X-Key if KEY is set.

import { createServer } from "node:http";
import { Readable } from "node:stream";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const { CDN, KEY } = process.env;
const uri = "ui://modern/view";
const mimeType = "text/html;profile=mcp-app";

function view() {
  const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ source, data: { id, method, params } }) => {
    if (source !== parent) return;
    if (id === "hello") post({ method: "ui/notifications/initialized" });
    if (method === "ui/notifications/tool-result") document.body.textContent = window.draw(params.structuredContent.word);
  });
  const params = { appInfo: { name: "modern", version: "1" }, appCapabilities: {}, protocolVersion: "2026-01-26" };
  post({ id: "hello", method: "ui/initialize", params });
}

function server() {
  const made = new McpServer({ name: "modern", version: "7" });
  const tool = { annotations: { readOnlyHint: true }, _meta: { ui: { resourceUri: uri } } };
  made.registerTool("greet", tool, () => ({ content: [{ type: "text", text: `hello ${KEY}` }], structuredContent: { word: "hello" } }));
  const library = CDN ? `<script src="${CDN}/draw.js"></script>` : "<script>draw = String</script>";
  const text = `<!doctype html><body>Loading…${library}<script>(${view})()</script>`;
  const _meta = { ui: { csp: { resourceDomains: CDN ? [CDN] : [] } } };
  made.registerResource("view", uri, { mimeType }, () => ({ contents: [{ uri, mimeType, text, _meta }] }));
  return made;
}

const [port] = process.argv.slice(2);
if (port) {
  const handler = createMcpHandler(server, { legacy: "reject" });
  createServer(async (request, response) => {
    const { method, headers } = request;
    if (KEY && headers["x-key"] !== KEY) return response.writeHead(401).end();
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const answer = await handler.fetch(new Request(`http://127.0.0.1:${port}/mcp`, { method, headers, body, duplex: "half" }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  }).listen(Number(port), "127.0.0.1");
} else {
  serveStdio(server, { legacy: "reject" });
}
