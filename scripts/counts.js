// Writes the counts in the README and docs/hosts.md, from results/ and the catalogue. `./run.sh docs` runs it.
// A generated region starts with `<!-- generated: NAME -->` and ends with `<!-- end -->`.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const PAGES = ["README.md", "docs/hosts.md"];

/** The hosts of the README's table, in its order. Each has a title and an example of its findings. */
const HOSTS = {
  "mcp-use": ["mcp-use", "A view can fetch from any origin through its proxy's window"],
  inspector: ["MCP Inspector", "A view can run a tool that is meant for the model alone"],
  openclaw: ["OpenClaw", "A page that replaces a view can call tools"],
  "code-server": ["code-server", "A view has the workbench's origin, and can read its storage"],
  copilotkit: ["CopilotKit", "Every view gets the same permissive CSP; [a patch](docs/patches.md) fixes that"],
  "ai-sdk": ["AI SDK", "A view cannot call a tool that states no visibility"],
  "assistant-ui": ["assistant-ui", "Half-streamed arguments are sent as a tool's input"],
  "mcp-ui": ["mcp-ui", "The application's filter for a view's calls is never run; [a patch](docs/patches.md) fixes that"],
  cline: ["Cline", "No failure; it loads plugins and shows no views"],
  codex: ["Codex CLI", "It lists a plugin's invalid skills"],
  opencode: ["OpenCode", "The model is shown app-only tools"],
};

/** @typedef {{ since: number, id: string }} Check */

/** @param {string} path from the root of the repository */
const pathOf = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** @param {string} path */
export const read = (path) => readFileSync(pathOf(path), "utf8");

/** The checks of hosts, without those of apps. @returns {Check[]} */
function listChecks() {
  const binary = process.env.HOSTPROOF ?? pathOf("target/debug/hostproof");
  /** @type {Check[]} */
  const checks = JSON.parse(execFileSync(binary, ["list", "checks", "--json"], { encoding: "utf8" }));
  return checks.filter((check) => !check.id.startsWith("app/"));
}

/** What the first table of the matrix and the baseline say about one host. @param {string} host */
function resultOf(host) {
  const row = read("results/matrix.md").split("\n").find((line) => line.startsWith(`| ${host} `));
  const catalogue = /^catalogue = (\d+)/m.exec(read(`results/baselines/${host}.toml`))?.[1];
  if (!row || !catalogue) throw new Error(`results/ has no result of ${host}; run ./run.sh hosts ${host}`);
  const [name, , must, should, draft, advice, , tally] = row.split("|").slice(1).map((cell) => cell.trim());
  const columns = [must, should, draft, advice].map((cell) => cell.split(" of ").map(Number));
  return {
    version: name.slice(host.length).trim(),
    catalogue: Number(catalogue),
    passes: columns.reduce((sum, [passed]) => sum + passed, 0),
    failures: columns.map(([passed, judged]) => judged - passed),
    tally,
  };
}

/** @param {number} newest the number of today's catalogue */
function tableOfHosts(newest) {
  const hosts = Object.entries(HOSTS).map(([host, [title, example]]) => ({ title, example, ...resultOf(host) }));
  const rows = hosts.map(({ title, version, catalogue, passes, failures: [musts, ...others], example }) => {
    const name = `${title} ${version}${catalogue < newest ? " †" : ""}`;
    return `| ${[name, passes, `**${musts}**`, ...others, example].join(" | ")} |`;
  });
  const note = "† Measured with an older catalogue, which had fewer checks. Some checks have been corrected since, so this row may change.";
  return [
    "",
    "| Host | Pass | Fail: released must | Released should | Draft | Our advice | For example |",
    "|---|---|---|---|---|---|---|",
    ...rows,
    ...(hosts.some(({ catalogue }) => catalogue < newest) ? ["", note] : []),
    "",
  ].join("\n");
}

/** @param {string} name @param {Check[]} checks */
function region(name, checks) {
  const newest = Math.max(...checks.map((check) => check.since));
  if (name === "checks") return String(checks.length);
  if (name === "hosts") return `\n${tableOfHosts(newest)}\n`;
  const { tally, catalogue } = resultOf(name);
  return catalogue < newest ? `${tally}, measured with the older catalogue ${catalogue}.` : `${tally}.`;
}

/** The text of a page, with each generated region up to date. @param {string} page */
export function withCounts(page) {
  const checks = listChecks();
  const regions = /(<!-- generated: (\S+) -->).*?(<!-- end -->)/gs;
  return read(page).replace(regions, (_, start, name, end) => start + region(name, checks) + end);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const page of PAGES) writeFileSync(pathOf(page), withCounts(page));
}
