// `hostproof mock-llm` as a command.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

import { HOSTPROOF, LIMIT, startModel } from "./support.js";

const run = (...args) => spawnSync(HOSTPROOF, ["mock-llm", ...args], { encoding: "utf8", ...LIMIT });

test("the first line has a loopback URL and the format", LIMIT, async (t) => {
  const { events, url } = await startModel(t);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/v1$/);
  assert.deepEqual(events, [{ event: "listening", format: 1, url }]);
});

test("a missing script file is bad input", () => {
  const { status, stderr } = run("--script", "missing.toml");
  assert.equal(status, 2);
  assert.match(stderr, /cannot use the script file missing\.toml: No such file/);
});

test("a port in use is named, with the way out", LIMIT, async (t) => {
  const { port } = new URL((await startModel(t)).url);
  const { status, stderr } = run("--port", port);
  assert.equal(status, 3);
  assert.match(stderr, new RegExp(`127.0.0.1:${port}; give another --port`));
});

test("releasing an unknown token is an error", LIMIT, async (t) => {
  assert.equal((await (await startModel(t)).release("tk-typo")).status, 404);
});
