// The npm tarballs as a user gets them: installed in an empty folder, offline, with no Rust on PATH.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { DIST, VERSION, exits, newFolder, start } from "./support.js";

const PLATFORM = `hostproof-${process.platform}-${process.arch}`;
const NPX = ["npx", "hostproof"];
const LAUNCHER = "node_modules/.bin/hostproof";
const LIMIT = { timeout: 120_000 };

/** A folder of links to every program on PATH but Rust's, which may share a folder with Node or the browser. */
function pathWithoutRust() {
  const links = newFolder();
  const seen = new Set();
  for (const folder of process.env.PATH.split(":").filter(fs.existsSync)) {
    for (const name of fs.readdirSync(folder)) {
      if (/^(cargo|rust|hostproof)/.test(name) || seen.has(name)) continue;
      seen.add(name);
      fs.symlinkSync(join(folder, name), join(links, name));
    }
  }
  return links;
}

const env = {
  PATH: pathWithoutRust(),
  HOME: newFolder(),
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
  // npm would otherwise leave this cache in TMPDIR.
  NODE_DISABLE_COMPILE_CACHE: "1",
};

async function install(...names) {
  const project = { cwd: newFolder(), env };
  const tarballs = names.map((name) => join(DIST, `${name}-${VERSION}.tgz`));
  await exits(0, ["npm", "install", "--prefix", ".", ...tarballs], project);
  return project;
}

/** A project whose platform package holds a shell script in place of the binary. */
async function withStandIn(script, version = VERSION) {
  const project = await install("hostproof");
  const folder = join(project.cwd, "node_modules", PLATFORM);
  fs.mkdirSync(folder);
  fs.writeFileSync(join(folder, "package.json"), JSON.stringify({ version }));
  if (script) fs.writeFileSync(join(folder, "hostproof"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  return project;
}

/** The processes that are running, without zombies. */
function processes() {
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    try {
      const [, name, state, parent] = fs.readFileSync(`/proc/${pid}/stat`, "utf8").match(/\((.*)\) (\S) (\d+)/s);
      return state === "Z" ? [] : [{ pid: Number(pid), name, parent: Number(parent) }];
    } catch {
      return []; // It has just ended.
    }
  });
}

function descendants(pid, all = processes()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

const project = await install("hostproof", PLATFORM);

test("the packages have the workspace's version, a platform and no scripts", () => {
  const [launcher, platform] = ["hostproof", PLATFORM].map((name) =>
    JSON.parse(fs.readFileSync(join(project.cwd, "node_modules", name, "package.json"), "utf8")),
  );
  const platforms = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];
  assert.deepEqual(
    launcher.optionalDependencies,
    Object.fromEntries(platforms.map((name) => [`hostproof-${name}`, VERSION])),
  );
  assert.deepEqual([platform.os, platform.cpu, platform.libc], [["linux"], [process.arch], ["glibc"]]);
  for (const { version, scripts } of [launcher, platform]) assert.deepEqual([version, scripts], [VERSION, undefined]);
});

test("npx hostproof passes two checks without Rust", LIMIT, async () => {
  await exits(0, ["sh", "-c", "! command -v cargo && ! command -v rustc"], project);
  const { stdout } = await exits(0, [...NPX, "run", "resource/render", "callback/click"], project);
  assert.match(stdout, /GREEN.* 2 pass/);
});

test("the README's first commands work as they are typed", LIMIT, async () => {
  const readme = fs.readFileSync(new URL("../../README.md", import.meta.url), "utf8");
  const [, commands] = /```sh\n(.*?)```/s.exec(readme);
  const fresh = { cwd: newFolder(), env: { ...env, GIT_ALLOW_PROTOCOL: "file" } };
  fs.writeFileSync(join(fresh.cwd, "package.json"), "{}");
  fs.cpSync(DIST, join(fresh.cwd, "dist"), { recursive: true });
  const { stdout } = await exits(0, ["sh", "-ec", commands], fresh);
  assert.match(stdout, /Every link holds/);
});

test("npx passes on the exit code for bad usage", LIMIT, async () => {
  assert.match((await exits(2, [...NPX, "run", "--no-such-option"], project)).stderr, /--no-such-option/);
});

test("arguments, the three streams and every exit code are passed on", LIMIT, async () => {
  const standIn = await withStandIn('code=$1; shift; cat; printf "[%s]" "$@" >&2; exit "$code"');
  for (const code of [0, 1, 2, 3, 130]) {
    const result = await exits(code, [LAUNCHER, `${code}`, "a b", "", "*", "--help"], { ...standIn, input: "typed" });
    assert.deepEqual(result, { code, stdout: "typed", stderr: "[a b][][*][--help]" });
  }
});

test("a binary that is killed gives 128 plus the signal", LIMIT, async () => {
  await exits(137, [LAUNCHER], await withStandIn("kill -KILL $$"));
});

for (const [title, command, signal, toGroup] of [
  ["Ctrl-C on npx", NPX, "SIGINT", true],
  ["SIGINT to the launcher alone", [LAUNCHER], "SIGINT", false],
  ["SIGTERM to the launcher alone", [LAUNCHER], "SIGTERM", false],
  ["SIGHUP to the launcher alone", [LAUNCHER], "SIGHUP", false],
]) {
  test(`${title} ends a run, and leaves no process and no temporary folder`, LIMIT, async (t) => {
    const [temporary, out] = [newFolder(), newFolder()];
    const options = { ...project, env: { ...env, TMPDIR: temporary }, detached: true };
    const { child, printed, ended } = start([...command, "run", "--out", out], options);
    let isClosed = false;
    child.on("close", () => (isClosed = true));
    t.after(() => isClosed || process.kill(-child.pid, "SIGKILL"));

    // After the first verdict of the whole suite, the host and the browser are up, and most checks are still to come.
    await Promise.race([
      new Promise((resolve) => child.stdout.on("data", () => /^pass /m.test(printed.stdout) && resolve())),
      ended.then(({ stdout, stderr }) => assert.fail(`the run ended too early:\n${stdout}${stderr}`)),
    ]);
    const started = descendants(child.pid);
    assert.ok(started.some(({ name }) => name === "chromedriver"));
    assert.notDeepEqual(fs.readdirSync(temporary), []);

    process.kill(toGroup ? -child.pid : child.pid, signal);
    // Not `ended`, which also waits for any process that was left holding the output.
    const [code, endedBy] = await once(child, "exit");
    const left = processes().filter(({ pid }) => started.some((other) => other.pid === pid));
    assert.deepEqual(left, []);
    assert.deepEqual(fs.readdirSync(temporary), []);
    // npx may end itself with the signal, which a shell reports as the same number.
    assert.equal(code ?? 128 + constants.signals[endedBy], 128 + constants.signals[signal]);
    assert.equal(JSON.parse(fs.readFileSync(join(out, "report.json"), "utf8")).complete, false);
    await ended;
  });
}

test("the launcher says what to do when it has no binary", LIMIT, async () => {
  const alone = await install("hostproof");
  const says = async (message, where, pretence = "") => {
    const { stderr } = await exits(3, ["node", "--import", `data:text/javascript,${pretence}`, LAUNCHER], where);
    assert.match(stderr, message);
  };
  await says(new RegExp(`${PLATFORM}, .* is not installed.*--include=optional`), alone);
  await says(/Use WSL/, alone, 'Object.defineProperty(process, "platform", { value: "win32" })');
  await says(/no npm package for linux-s390x/, alone, 'Object.defineProperty(process, "arch", { value: "s390x" })');
  await says(/without glibc/, alone, "process.report.getReport = () => ({ header: {} })");
  await says(/is at 0\.0\.0\. Install again/, await withStandIn("exit 0", "0.0.0"));
  await says(/cannot start .*ENOENT/, await withStandIn(""));
});
