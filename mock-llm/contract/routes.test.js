// What hosts ask beside a conversation, and the forms that the APIs guarantee, through the official clients.

import assert from "node:assert/strict";
import { test } from "node:test";

import OpenAI, { AzureOpenAI } from "openai";

import { anthropic, openai } from "./clients.js";
import { ARGUMENTS, LIMIT, SCHEMA, TEXT, TOOL, startModel } from "./support.js";

const messages = [{ role: "user", content: "Hello." }];
const tools = [{ type: "function", ...TOOL, parameters: SCHEMA }];
const schema = {
  type: "object",
  required: ["title", "mood", "tags"],
  properties: { title: { type: "string" }, mood: { $ref: "#/$defs/mood" }, tags: { type: "array", minItems: 1, items: { type: "integer" } } },
  $defs: { mood: { enum: ["calm", "wild"] } },
};
const fitting = { title: "Mock reply.", mood: "calm", tags: [1] };

test("Azure's paths, a base without /v1 and any model's name are served", LIMIT, async (t) => {
  const model = await startModel(t);
  const azure = new AzureOpenAI({ endpoint: model.origin, apiKey: "any", apiVersion: "2025-04-01", deployment: "mine" });
  for (const client of [azure, new OpenAI({ baseURL: model.origin, apiKey: "any" })]) {
    assert.equal((await client.chat.completions.create({ model: "any", messages })).choices[0].message.content, "Mock reply.");
    assert.equal((await client.responses.create({ model: "any", input: "Hello." })).output_text, "Mock reply.");
    assert.equal((await client.models.retrieve("gpt-9")).id, "gpt-9");
  }
});

test("embeddings have length 1, and are the same in both encodings", LIMIT, async (t) => {
  const { embeddings } = openai(await startModel(t));
  const body = { model: "any", input: ["red apple", "blue sky"], dimensions: 64 };
  const [packed, plain] = await Promise.all([body, { ...body, encoding_format: "float" }].map((each) => embeddings.create(each)));
  const [apple, sky] = packed.data.map(({ embedding }) => [...embedding]);
  assert.deepEqual(apple, plain.data[0].embedding.map(Math.fround));
  assert.deepEqual([apple.length, Math.hypot(...apple).toFixed(3)], [64, "1.000"]);
  assert.notDeepEqual(apple, sky);
});

test("responses: counted, compacted, and retrieved with the request's settings", LIMIT, async (t) => {
  const { responses } = openai(await startModel(t));
  assert.ok((await responses.inputTokens.count({ model: "mock", input: "Hello." })).input_tokens > 0);
  const { output } = await responses.compact({ model: "mock", input: [...messages, { role: "assistant", content: "Hi." }] });
  assert.deepEqual(output.map((item) => item.role ?? item.type), ["user", "compaction"]);
  const made = await responses.create({ model: "mock", input: output, tools });
  assert.deepEqual([made.tools, made.tool_choice, made.parallel_tool_calls], [tools, "auto", true]);
  assert.equal((await responses.retrieve(made.id)).output_text, "Mock reply.");
});

test("responses: a conversation on the server is shown to the model", LIMIT, async (t) => {
  const model = await startModel(t);
  const { conversations, responses } = openai(model);
  const { id } = await conversations.create();
  await conversations.items.create(id, { items: [{ type: "message", role: "user", content: "Context." }] });
  const [call] = (await responses.create({ model: "mock", conversation: id, input: "tk-count", tools })).output;
  const input = [{ type: "function_call_output", call_id: call.call_id, output: "12" }];
  assert.equal((await responses.create({ model: "mock", conversation: id, input, tools })).output_text, TEXT);
  const [, last] = await model.seen("request", 2);
  assert.deepEqual(last.messages.map(({ text }) => text), ["Context.", "tk-count", "", "12"]);
  assert.equal((await conversations.items.list(id)).data.length, 5);
});

for (const [found, answer] of [[tools, "call"], [[], "not_offered"]]) {
  test(`responses: the host's tool search is asked once, and leads to ${answer}`, LIMIT, async (t) => {
    const model = await startModel(t);
    const input = [{ role: "user", content: "tk-count" }];
    const body = { model: "mock", input, tools: [{ type: "tool_search", execution: "client" }] };
    const [search] = (await openai(model).responses.stream(body).finalResponse()).output;
    assert.deepEqual([search.type, search.arguments], ["tool_search_call", { query: "show" }]);
    input.push(search, { type: "tool_search_output", call_id: search.call_id, execution: "client", tools: found });
    await openai(model).responses.create(body);
    assert.deepEqual((await model.seen("replied", 2)).map((reply) => reply.answer.kind), ["search", answer]);
  });
}

test("messages: a search that is a tool of the host's own is used too", LIMIT, async (t) => {
  const client = anthropic(await startModel(t)).messages;
  const history = [{ role: "user", content: "tk-count" }];
  const offered = [{ name: "ToolSearch", input_schema: { type: "object", properties: { query: { type: "string" } } } }];
  async function ask() {
    const { content } = await client.create({ model: "mock", max_tokens: 99, messages: history, tools: offered });
    history.push({ role: "assistant", content }, { role: "user", content: [{ type: "tool_result", tool_use_id: content[0].id }] });
    return content[0].input ?? content[0].text;
  }
  assert.deepEqual(await ask(), { query: "show" });
  offered.push({ ...TOOL, input_schema: SCHEMA });
  assert.deepEqual([await ask(), await ask()], [ARGUMENTS, TEXT]);
});

test("JSON mode gets JSON that fits its schema", LIMIT, async (t) => {
  const client = openai(await startModel(t));
  const ask = async (response_format) =>
    JSON.parse((await client.chat.completions.create({ model: "mock", messages, response_format })).choices[0].message.content);
  assert.deepEqual(await ask({ type: "json_object" }), { text: "Mock reply." });
  assert.deepEqual(await ask({ type: "json_schema", json_schema: { name: "title", schema } }), fitting);
  assert.equal(await ask({ type: "json_schema", json_schema: { name: "endless", schema: { $ref: "#" } } }), null);
  const text = { format: { type: "json_schema", name: "title", schema } };
  assert.deepEqual(JSON.parse((await client.responses.create({ model: "mock", input: "Hello.", text })).output_text), fitting);
});

test("a forced or required tool gets a call", LIMIT, async (t) => {
  const client = anthropic(await startModel(t)).messages;
  const offered = ["bash", "final_answer"].map((name) => ({ name, input_schema: schema }));
  for (const [tool_choice, name] of [[{ type: "tool", name: "bash" }, "bash"], [{ type: "any" }, "final_answer"]]) {
    const [call] = (await client.create({ model: "mock", max_tokens: 99, messages, tools: offered, tool_choice })).content;
    assert.deepEqual([call.name, call.input], [name, fitting]);
  }
});
