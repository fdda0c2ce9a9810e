// What the tests of the packages share. HOSTPROOF_DIST names a folder that packaging/dist.sh has filled.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { after } from "node:test";

assert.ok(process.env.HOSTPROOF_DIST, "run `./run.sh dist`, then set HOSTPROOF_DIST=dist");

export const DIST = resolve(process.env.HOSTPROOF_DIST);
export const ROOT = resolve(import.meta.dirname, "../..");
export const VERSION = readFileSync(join(ROOT, "Cargo.toml"), "utf8").match(/^version = "(.*)"/m)[1];

// Chromium does not start when the path of TMPDIR is long.
const scratch = mkdtempSync("/tmp/packages-");
after(() => rmSync(scratch, { recursive: true, force: true }));

export const newFolder = () => mkdtempSync(join(scratch, "f"));

/** Starts a command. `ended` gives its exit code and what it printed. */
export function start([program, ...args], { input, ...options }) {
  const child = spawn(program, args, options);
  const printed = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (printed[stream] += text));
  }
  child.stdin.end(input);
  const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
  return { child, printed, ended };
}

/** Runs a command that must exit with `code`. */
export async function exits(code, command, options) {
  const result = await start(command, options).ended;
  assert.equal(result.code, code, `${command.join(" ")}\n${result.stdout}${result.stderr}`);
  return result;
}
