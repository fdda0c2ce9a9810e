// What only one API has, and errors as the official clients see them.

import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

import { all, anthropic, openai } from "./clients.js";
import { LIMIT, SCHEMA, TEXT, TOOL, startModel } from "./support.js";

const messages = [{ role: "user", content: "Hello." }];

test("both clients list the model", LIMIT, async (t) => {
  const model = await startModel(t);
  for (const client of [openai(model), anthropic(model)]) {
    assert.deepEqual((await all(client.models.list())).map(({ id }) => id), ["mock"]);
    assert.equal((await client.models.retrieve("mock")).id, "mock");
  }
});

test("chat: a stream has no chunk without choices unless usage is asked for", LIMIT, async (t) => {
  const client = openai(await startModel(t));
  const chunks = await all(await client.chat.completions.create({ model: "any", messages, stream: true }));
  assert.ok(chunks.every(({ choices, model }) => choices.length === 1 && model === "any"));
  assert.equal(chunks[0].choices[0].delta.role, "assistant");
  assert.equal(chunks.at(-1).choices[0].finish_reason, "stop");
});

test("responses: a namespaced call, continued by previous_response_id", LIMIT, async (t) => {
  const model = await startModel(t);
  const client = openai(model);
  const tools = ["other", "demo"].map((server) => ({
    type: "namespace",
    name: `mcp__${server}`,
    description: server,
    tools: [{ type: "function", name: "show", description: `[${server}/show]`, parameters: SCHEMA }],
  }));
  const events = await all(await client.responses.create({ model: "mock", input: "tk-count", tools, stream: true }));
  assert.deepEqual(events.map((event) => event.sequence_number), [...events.keys()]);
  const { response } = events.at(-1);
  const [call] = response.output;
  assert.deepEqual([call.namespace, call.name], ["mcp__demo", "show"]);
  assert.deepEqual(events.at(-2).item, call);

  const input = [{ type: "function_call_output", call_id: call.call_id, output: "count: 12" }];
  const next = await client.responses.create({ model: "mock", previous_response_id: response.id, input, tools });
  assert.equal(next.output_text, TEXT);
  const [request] = await model.seen("request");
  assert.deepEqual(request.tools.map(({ namespace }) => namespace), ["mcp__other", "mcp__demo"]);
});

test("messages: tokens can be counted, and system blocks are joined", LIMIT, async (t) => {
  const model = await startModel(t);
  const client = anthropic(model);
  assert.ok((await client.messages.countTokens({ model: "mock", messages })).input_tokens > 0);
  const system = ["One.", "Two."].map((text) => ({ type: "text", text }));
  await client.messages.create({ model: "mock", max_tokens: 16, system, messages });
  const [request] = await model.seen("request");
  assert.deepEqual(request.messages[0], { role: "system", text: "One.\nTwo." });
});

test("a malformed request raises each client's own error", LIMIT, async (t) => {
  const model = await startModel(t);
  const isOpenAis = (error) => error instanceof OpenAI.BadRequestError && error.type === "invalid_request_error";
  await assert.rejects(openai(model).chat.completions.create({ model: "mock", messages: [] }), isOpenAis);
  await assert.rejects(openai(model).responses.create({ model: "mock", input: 7 }), isOpenAis);
  await assert.rejects(
    anthropic(model).messages.create({ model: "mock", max_tokens: 16, messages: [] }),
    (error) => error instanceof Anthropic.BadRequestError && error.error.error.type === "invalid_request_error",
  );
  assert.deepEqual((await model.seen("refused", 3)).map(({ status }) => status), [400, 400, 400]);
});

/** Each gives the id and the arguments of every call in one streamed answer. `single` rules out more than one. */
const severalCalls = {
  async chat(model, messages, single) {
    const tools = [{ type: "function", function: { ...TOOL, parameters: SCHEMA } }];
    const body = { model: "mock", messages, tools, parallel_tool_calls: !single };
    const { choices } = await openai(model).chat.completions.stream(body).finalChatCompletion();
    return choices[0].message.tool_calls.map((call) => [call.id, JSON.parse(call.function.arguments)]);
  },
  async responses(model, input, single) {
    const tools = [{ type: "function", ...TOOL, parameters: SCHEMA }];
    const body = { model: "mock", input, tools, parallel_tool_calls: !single };
    const { output } = await openai(model).responses.stream(body).finalResponse();
    return output.map((call) => [call.call_id, JSON.parse(call.arguments)]);
  },
  async messages(model, messages, single) {
    const tool_choice = { type: "auto", disable_parallel_tool_use: single };
    const body = { model: "mock", max_tokens: 1024, messages, tools: [{ ...TOOL, input_schema: SCHEMA }], tool_choice };
    const { content } = await anthropic(model).messages.stream(body).finalMessage();
    return content.map((call) => [call.id, call.input]);
  },
};

for (const [api, ask] of Object.entries(severalCalls)) {
  for (const [single, counts] of [[false, [1, 2]], [true, [1]]]) {
    test(`${api}: two calls in one answer, ${single ? "ruled out" : "allowed"}`, LIMIT, async (t) => {
      const calls = new Map(await ask(await startModel(t), [{ role: "user", content: "tk-both" }], single));
      assert.deepEqual([...calls.values()], counts.map((count) => ({ count })));
    });
  }
}
