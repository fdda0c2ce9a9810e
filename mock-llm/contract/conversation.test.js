// The same scripts give the same answers and the same events through every official client.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";

import { chat, messages, responses } from "./clients.js";
import { ARGUMENTS, LIMIT, TEXT, TOOL, startModel } from "./support.js";

const user = (content) => ({ role: "user", content });

for (const [api, client] of Object.entries({ chat, responses, messages })) {
  for (const streamed of [false, true]) {
    const name = `${api}, ${streamed ? "streamed" : "whole"}`;

    test(`${name}: a call, its result, a text, and a later turn`, LIMIT, async (t) => {
      const model = await startModel(t);
      const fragments = [];
      const options = streamed ? { onFragment: (fragment) => fragments.push(fragment) } : {};
      const history = [user("tk-count")];

      const { call, usage } = await client.ask(model, history, options);
      assert.deepEqual([call.name, call.input], [TOOL.name, ARGUMENTS]);
      assert.ok(usage.every((tokens) => tokens > 0));
      if (streamed) {
        assert.ok(fragments.length > 3);
        assert.deepEqual(JSON.parse(fragments.join("")), ARGUMENTS);
      }
      history.push(client.result(call.id, "count: 12"));
      assert.equal((await client.ask(model, history, options)).text, TEXT);
      history.push(user("And now?"));
      assert.equal((await client.ask(model, history, options)).text, "Mock reply.");

      const replies = await model.seen("replied", 3);
      assert.deepEqual(
        replies.map(({ request, token, answer }) => [request, token, answer]),
        [
          [1, "tk-count", { kind: "call", name: TOOL.name, arguments: ARGUMENTS }],
          [2, "tk-count", { kind: "text", text: TEXT }],
          [3, null, { kind: "text", text: "Mock reply." }],
        ],
      );
      const last = (await model.seen("request")).at(-1);
      assert.deepEqual([last.api, last.tools, last.body.model], [api, [TOOL], "mock"]);
      assert.deepEqual(
        last.messages.map(({ role, text }) => `${role}: ${text}`),
        ["user: tk-count", "assistant: ", "tool: count: 12", `assistant: ${TEXT}`, "user: And now?"],
      );
    });

    test(`${name}: a held call ends when the client leaves, and its retry on release`, LIMIT, async (t) => {
      const model = await startModel(t);
      const progress = new EventEmitter();
      const partial = once(progress, '{"count":12,');
      let received = "";
      const onFragment = (fragment) => progress.emit((received += fragment));
      const options = streamed ? { onFragment } : {};

      const leaving = new AbortController();
      const abandoned = client.ask(model, [user("tk-hold")], { ...options, signal: leaving.signal });
      await model.seen("holding");
      if (streamed) await partial;
      assert.equal(model.events.at(-1).event, "holding");
      leaving.abort();
      await assert.rejects(abandoned, /abort/i);
      await model.seen("replied");

      const retried = client.ask(model, [user("tk-hold")], options);
      await model.seen("holding", 2);
      assert.equal((await model.release("tk-hold")).status, 200);
      assert.deepEqual((await retried).call.input, { count: 12, label: "late" });
    });
  }
}
