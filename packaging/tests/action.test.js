// The action's choice between a released binary and a build, against a release on a loopback server.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";

import { DIST, ROOT, VERSION, exits, newFolder } from "./support.js";

const ACTION = join(ROOT, "packaging/action.sh");
const ARCHIVE = fs.readdirSync(DIST).find((name) => name.startsWith(`hostproof-${VERSION}-`) && name.endsWith(".tar.gz"));
const CHECKSUM = `${ARCHIVE}.sha256`;
const SOURCES = `hostproof-${VERSION}.sources`;

const RELEASE = {
  [ARCHIVE]: fs.readFileSync(join(DIST, ARCHIVE)),
  [CHECKSUM]: fs.readFileSync(join(DIST, CHECKSUM)),
  [SOURCES]: (await exits(0, [ACTION, "sources"], {})).stdout,
};

/** Runs the step against a release with these changes to its files. */
async function prebuilt(changes, repository = "owner/hostproof") {
  const files = { ...RELEASE, ...changes };
  const server = createServer(({ url }, response) => {
    // GitHub also answers with a redirect.
    const [, asset] = url.split(`/owner/hostproof/releases/download/v${VERSION}/`);
    if (asset) return response.writeHead(302, { location: `/${asset}` }).end();
    const body = files[url.slice(1)];
    response.writeHead(body ? 200 : 404).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const temporary = newFolder();
  const env = {
    PATH: process.env.PATH,
    ACTION_REPOSITORY: repository,
    GITHUB_SERVER_URL: `http://127.0.0.1:${server.address().port}`,
    GITHUB_OUTPUT: join(newFolder(), "outputs"),
    RUNNER_TEMP: temporary,
  };
  const { stdout } = await exits(0, [ACTION, "prebuilt"], { env }).finally(() => server.close());
  return { stdout, temporary, outputs: fs.readFileSync(env.GITHUB_OUTPUT, "utf8") };
}

const withChecksum = (archive) => ({
  [ARCHIVE]: archive,
  [CHECKSUM]: `${createHash("sha256").update(archive).digest("hex")}  ${ARCHIVE}\n`,
});

async function archiveOf(script) {
  const [cwd, name] = [newFolder(), ARCHIVE.replace(".tar.gz", "")];
  fs.mkdirSync(join(cwd, name));
  fs.writeFileSync(join(cwd, name, "hostproof"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  await exits(0, ["tar", "-czf", ARCHIVE, name], { cwd });
  return fs.readFileSync(join(cwd, ARCHIVE));
}

const otherArchive = await archiveOf(`echo hostproof ${VERSION}`);
const brokenArchive = await archiveOf("exit 1");

test("the action installs the released binary where its run step looks", async () => {
  const { outputs, temporary } = await prebuilt({});
  assert.equal(outputs, "found=true\n");
  assert.deepEqual(fs.readdirSync(temporary), ["hostproof"]);
  const { stdout } = await exits(0, [join(temporary, "hostproof/bin/hostproof"), "--version"], {});
  assert.equal(stdout, `hostproof ${VERSION}\n`);
});

for (const [title, message, changes, repository] of [
  ["it is used from a checkout", /^A local action/, {}, ""],
  ["there is no release", /^Release .* is not available/, {}, "owner/fork"],
  ["its sources are not the release's", /^The sources differ/, { [SOURCES]: "0".repeat(64) }],
  ["the release lacks this platform", /^hostproof.* is not available/, { [ARCHIVE]: undefined }],
  ["the checksum is missing", /^::warning::.* has no checksum/, { [CHECKSUM]: undefined }],
  ["the checksum is wrong", /^::warning::.* does not match/, { [ARCHIVE]: otherArchive }],
  ["the archive is damaged", /^::warning::.* holds no binary/, withChecksum("not an archive")],
  ["the binary does not start", /^::warning::.* does not run here/, withChecksum(brokenArchive)],
]) {
  test(`the action builds when ${title}`, async () => {
    const { stdout, outputs, temporary } = await prebuilt(changes, repository);
    assert.match(stdout, message);
    assert.equal(outputs, "found=false\n");
    assert.deepEqual(fs.readdirSync(temporary), []);
  });
}
