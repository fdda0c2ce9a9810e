// A correct MCP App, but for the oddity that its first argument names.
// With a second, `json` or `sse`, it answers over HTTP in that form, and prints its URL.

import { createServer } from "node:http";
import { createInterface } from "node:readline";

const [oddity, transport] = process.argv.slice(2);
const key = process.env.API_KEY;

/** @param {string} loopsOn The notification that sends the view into an endless loop. */
function view(loopsOn) {
  const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ data: { id, method } }) => {
    while (method === `ui/notifications/${loopsOn}`);
    if (method === "ui/resource-teardown") post({ id, result: {} });
    else if (id === 1) post({ method: "ui/notifications/initialized" });
  });
  const params = { appInfo: { name: "odd", version: "1" }, appCapabilities: {}, protocolVersion: "2026-01-26" };
  post({ id: 1, method: "ui/initialize", params });
}

/** Each secret in the forms that a server might quote it in, the first long enough to be cut. @param {string[]} secrets */
function echo(secrets) {
  const forms = secrets.flatMap((secret) => [secret, btoa(`a${secret}`), encodeURIComponent(secret)]);
  const text = `Sunny ${"-".repeat(134)} ${forms.join(" ")}`;
  return { content: [{ type: "text", text }], structuredContent: Object.fromEntries(forms.map((form) => [form, 1])) };
}

const text = (text) => JSON.stringify({ content: [{ type: "text", text }] });
/** The JSON of a call's result. @type {Record<string, () => string>} */
const oddResults = {
  deep: () => `{"content":[],"structuredContent":${'{"a":'.repeat(200)}1${"}".repeat(200)}}`,
  surrogate: () => text("half of 😀".slice(0, -1)),
  nan: () => '{"content":[],"structuredContent":{"mean":NaN}}',
  large: () => text("y".repeat(17 << 20)),
  huge: () => text("y".repeat(65 << 20)),
};

const _meta = { ui: { resourceUri: "ui://odd/view" } };
const html = `<!doctype html>Odd<script>(${view})(${JSON.stringify(oddity)})</script>`;
const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "weather", version: "1" } }),
  "tools/list": () => ({
    tools: [{ name: key ? `for_${key}` : "forecast", inputSchema: { type: "object" }, annotations: { readOnlyHint: true }, _meta }],
  }),
  "resources/list": () => ({ resources: [] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, mimeType: "text/html;profile=mcp-app", text: html }] }),
  "tools/call": (_params, secrets) => echo(secrets),
};

/** @param {string} line @param {string[]} secrets @returns {string | undefined} */
function answer(line, secrets) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || oddity === `ignores:${method}`) return undefined;
  const odd = method === "tools/call" && oddResults[oddity]?.();
  return `{"jsonrpc":"2.0","id":${id},"result":${odd || JSON.stringify(methods[method](params, secrets))}}`;
}

if (transport) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const login = request.headers.authorization?.replace("Basic ", "") ?? "";
    const secrets = [...new URL(request.url, "http://odd.test").searchParams.values(), ...atob(login).split(":"), login];
    let body = "";
    for await (const chunk of request) body += chunk;
    const reply = answer(body, secrets);
    if (!reply) response.writeHead(202).end();
    else if (transport === "json") response.writeHead(200, { "content-type": "application/json" }).end(reply);
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(`data:\n\ndata: ${reply}\n\n`);
  });
  server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`));
} else {
  for await (const line of createInterface({ input: process.stdin })) {
    console.error(`asked for ${JSON.parse(line).method}`);
    const reply = answer(line, key ? [key] : []);
    if (reply) console.log(reply);
  }
}
