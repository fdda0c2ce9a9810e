// Runs the real `hostproof mock-llm` for one test, and collects its events.

import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const HOSTPROOF = process.env.HOSTPROOF ?? here("../../target/debug/hostproof");

// What script.toml says.
export const ARGUMENTS = { count: 12, label: "zähle 🎉" };
export const TEXT = "The counter is up: 日本語 🎉";

export const TOOL = { name: "mcp__demo__show", description: "Shows a counter. [demo/show]" };
export const SCHEMA = { type: "object", properties: {} };

/** Only so that a broken model fails a test instead of hanging it. */
export const LIMIT = { timeout: 60_000 };

export async function startModel(t) {
  const child = spawn(HOSTPROOF, ["mock-llm", "--script", here("script.toml")], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => child.kill());
  const events = [];
  const news = new EventEmitter();
  createInterface({ input: child.stdout }).on("line", (line) => {
    events.push(JSON.parse(line));
    news.emit("event");
  });
  child.on("error", (cause) => {
    news.emit("error", new Error(`cannot run ${HOSTPROOF}; run cargo build, or set HOSTPROOF`, { cause }));
  });

  /** Waits for `count` events of a kind, and returns all of that kind. */
  async function seen(kind, count = 1) {
    const ofKind = () => events.filter(({ event }) => event === kind);
    while (ofKind().length < count) await once(news, "event");
    return ofKind();
  }

  const [{ url }] = await seen("listening");
  const { origin } = new URL(url);
  const release = (token) => fetch(`${origin}/release/${token}`, { method: "POST" });
  return { url, origin, events, seen, release };
}
