// The counts in the docs are those of results/ and of the catalogue.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PAGES, read, withCounts } from "./counts.js";

for (const page of PAGES) {
  test(`the counts in ${page} are current`, () => {
    assert.match(read(page), /<!-- generated: /);
    assert.equal(read(page), withCounts(page), "run: ./run.sh docs");
  });
}
