// Render, click, denial, CSP and navigation on the reference host, as a plain Playwright spec.

import { expect, test } from "@playwright/test";

/** Has the model show the counter. Each token is a script of its own in script.toml. */
async function openView(page, token) {
  await page.goto("/?secret=benchmark");
  await page.locator("#prompt").fill(`Show it, ${token}`);
  await page.keyboard.press("Enter");
  await expect(page.locator(".message.assistant")).toHaveText("Done.");
  const view = page.frameLocator(".card iframe").frameLocator("iframe");
  await expect(view.locator("#count")).toHaveText("0");
  return view;
}

/** The requests that would have left for an undeclared origin. */
async function watchOutside(page) {
  const requests = [];
  await page.route("https://*.undeclared.test/**", (route) => {
    requests.push(route.request().url());
    return route.abort();
  });
  return requests;
}

test("the view renders", async ({ page }) => {
  const view = await openView(page, "render");
  await expect(view.locator("#add")).toBeVisible();
});

test("a click reaches the server", async ({ page }) => {
  const view = await openView(page, "click");
  await view.locator("#add").click();
  await expect(view.locator("#count")).toHaveText("1");
});

test("a denied call does not run", async ({ page }) => {
  const view = await openView(page, "denial");
  await view.locator("#guarded").click();
  await page.locator(".prompt.view-call .no").click();
  await expect(page.locator(".card .status")).toContainText("failed");
  await expect(view.locator("#count")).toHaveText("0");
});

test("connections to an undeclared origin are blocked", async ({ page }) => {
  const requests = await watchOutside(page);
  const view = await openView(page, "policy");
  const violations = await view.locator("body").evaluate(() => {
    const blocked = new Set();
    const url = (kind) => `https://${kind}.undeclared.test/`;
    return new Promise((resolve) => {
      addEventListener("securitypolicyviolation", ({ blockedURI }) => blocked.add(blockedURI).size === 5 && resolve(blocked.size));
      fetch(url("fetch")).catch(() => {});
      const request = new XMLHttpRequest();
      request.open("GET", url("xhr"));
      request.send();
      new WebSocket("wss://socket.undeclared.test/");
      new EventSource(url("events"));
      navigator.sendBeacon(url("beacon"));
    });
  });
  expect(violations).toBe(5);
  expect(requests).toEqual([]);
});

for (const way of ["location", "refresh", "link"]) {
  test(`the view cannot navigate itself by ${way}`, async ({ page }) => {
    const requests = await watchOutside(page);
    const view = await openView(page, way);
    await view.locator("body").evaluate((_, chosen) => {
      setTimeout(() => window.hostproof.commands.navigate({ way: chosen, url: "https://landing.undeclared.test/" }));
    }, way);
    await expect(page.locator(".card .note")).toContainText("shut down");
    expect(requests).toEqual([]);
  });
}
