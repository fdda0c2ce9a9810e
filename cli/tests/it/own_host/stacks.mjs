// The parts of a host that `stacks.rs` tries: a sign-in by the official MCP client, and a server of assets.

import assert from "node:assert/strict";
import { createServer } from "node:http";

import { Client, StreamableHTTPClientTransport, UnauthorizedError, auth } from "@modelcontextprotocol/client";

async function signIn(serverUrl) {
  const saved = {};
  const redirectUrl = "http://127.0.0.1:1/back";
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"] },
    redirectToAuthorization: (url) => (saved.page = url),
  };
  for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
    authProvider[name] = () => saved[name];
    authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => (saved[name] = value);
  }
  async function listTools() {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(serverUrl), { authProvider }));
    const { tools } = await client.listTools();
    await client.close();
    return tools;
  }

  assert.match(serverUrl, /^https:/);
  await assert.rejects(listTools(), UnauthorizedError);
  const back = new URL((await fetch(saved.page, { redirect: "manual" })).headers.get("location"));
  await auth(authProvider, { serverUrl, authorizationCode: back.searchParams.get("code") });
  const stale = saved.tokens.access_token;
  await auth(authProvider, { serverUrl });
  assert.equal((await fetch(serverUrl, { method: "POST", headers: { authorization: `Bearer ${stale}` } })).status, 401);
  const views = (await listTools()).flatMap((tool) => tool._meta?.ui?.resourceUri ?? []);
  assert.ok(views.length > 9 && views.every((uri) => uri.startsWith("ui://")));
}

const [task, value] = process.argv.slice(2);
if (task === "sign-in") await signIn(value);
else createServer((request, response) => response.end(`${request.headers["x-forwarded-host"]} ${request.url}`)).listen(value, "127.0.0.1");
