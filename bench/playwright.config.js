// What a team would otherwise write: the reference host and the mock model, started by Playwright Test.

import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const hostproof = JSON.stringify(process.env.HOSTPROOF ?? "hostproof");
const [modelPort, hostPort] = [47811, 47812];
const chromium = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"]);

export default defineConfig({
  reporter: "line",
  use: {
    baseURL: `http://127.0.0.1:${hostPort}`,
    viewport: { width: 1280, height: 900 },
    launchOptions: {
      executablePath: chromium.toString().trim(),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost"],
    },
  },
  webServer: [
    { command: `${hostproof} mock-llm --port ${modelPort} --script script.toml`, port: modelPort },
    {
      command:
        `${hostproof} reference-host --port ${hostPort} --model-url http://127.0.0.1:${modelPort}/v1 ` +
        `--model mock --ask guarded_add -- ${hostproof} mcp-server`,
      port: hostPort,
      env: { HOSTPROOF_REFERENCE_SECRET: "benchmark" },
    },
  ],
});
