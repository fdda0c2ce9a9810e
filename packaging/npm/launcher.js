#!/usr/bin/env node
// The `hostproof` command of the npm package. It runs the binary from this platform's optional package.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { dirname, join } from "node:path";

/** hostproof's own exit code for a run that broke. Node's default, 1, would mean findings. */
const BROKE = 3;

const require = createRequire(import.meta.url);

/**
 * @param {string} message
 * @returns {never}
 */
function giveUp(message) {
  console.error(`error: ${message}`);
  process.exit(BROKE);
}

function lacksGlibc() {
  const report = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  return process.platform === "linux" && !report.header.glibcVersionRuntime;
}

/** @param {string} platform */
function unsupported(platform) {
  return giveUp(
    `hostproof has no npm package for ${platform}. The packages are for Linux with glibc and for macOS, ` +
      "on x64 and arm64. Use one of those, or build hostproof with Rust: see docs/install.md in this package.",
  );
}

function findBinary() {
  /** @type {{ version: string, optionalDependencies: Record<string, string> }} */
  const { version, optionalDependencies } = require("./package.json");
  const platform = `${process.platform}-${process.arch}`;
  const name = `hostproof-${platform}`;
  if (process.platform === "win32") {
    giveUp("hostproof does not run on Windows. Use WSL 2: install Node inside WSL, then install hostproof there.");
  }
  if (!(name in optionalDependencies)) unsupported(platform);

  const advice =
    "Install again with `npm install --include=optional`. If that does not help, remove node_modules and " +
    `package-lock.json first. If you install from tarballs, name ${name}-${version}.tgz too.`;
  let manifest;
  try {
    manifest = require.resolve(`${name}/package.json`);
  } catch {
    if (lacksGlibc()) unsupported("Linux without glibc, such as Alpine");
    giveUp(`the package ${name}, which holds the hostproof binary, is not installed. ${advice}`);
  }
  const found = require(manifest).version;
  if (found !== version) giveUp(`hostproof is at version ${version}, but ${name} is at ${found}. ${advice}`);
  return join(dirname(manifest), "hostproof");
}

/** @param {string} binary */
function run(binary) {
  /** @param {Error} error */
  const cannotStart = (error) => giveUp(`cannot start ${binary}: ${error.message}. Install hostproof again.`);

  // The binary stays in our process group, so that it can read the terminal and Ctrl-Z stops it. Ctrl-C therefore
  // reaches it twice, once from here. That is harmless: it acts on the first signal and ignores later ones.
  // We listen before it starts and stay until it ends, so the caller resumes only after the clean-up.
  /** @type {import("node:child_process").ChildProcess} */
  let child;
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  try {
    child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
  } catch (error) {
    return cannotStart(/** @type {Error} */ (error));
  }
  child.on("error", cannotStart);
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
}

run(findBinary());
