// The reference host's reading of tool arguments that have only partly arrived.

import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { model } from "../web/page/model.js";

const settings = { seed: 1, numRuns: 500 };
const objects = fc.dictionary(fc.string(), fc.jsonValue({ stringUnit: "grapheme" }));
const texts = fc.tuple(objects, fc.constantFrom(0, 2)).map(([value, indent]) => JSON.stringify(value, null, indent));

/** Whether more text could make `whole` of `part`. */
function leadsTo(part, whole) {
  if (typeof part === "string") return typeof whole === "string" && whole.startsWith(part);
  if (typeof part === "number") return typeof whole === "number";
  if (part === null || typeof part !== "object") return part === whole;
  return Object.keys(part).every((key) => Object.hasOwn(whole, key) && leadsTo(part[key], whole[key]));
}

test("the whole text gives the whole object", () => {
  fc.assert(fc.property(texts, (text) => assert.deepEqual(model.repair(text), JSON.parse(text))), settings);
});

test("every start of it gives an object that leads to the whole", () => {
  const check = (text) => {
    for (let end = 1; end < text.length; end++) {
      const part = model.repair(text.slice(0, end));
      assert.ok(part && leadsTo(part, JSON.parse(text)), `${text.slice(0, end)} gave ${JSON.stringify(part)}`);
    }
  };
  fc.assert(fc.property(texts, check), { ...settings, numRuns: 100 });
});

test("any other text gives an object or nothing", () => {
  const scraps = fc.string({ unit: fc.constantFrom(...'{}[]":,\\ue1-. ') });
  const check = (text) => assert.ok([undefined, Object].includes(model.repair(text)?.constructor));
  fc.assert(fc.property(scraps, check), settings);
});
