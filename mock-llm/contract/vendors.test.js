// Gemini and Ollama, through their official clients.

import assert from "node:assert/strict";
import { test } from "node:test";

import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";

import { all } from "./clients.js";
import { ARGUMENTS, LIMIT, SCHEMA, TEXT, TOOL, startModel } from "./support.js";

const gemini = (model) => new GoogleGenAI({ apiKey: "any", httpOptions: { baseUrl: model.origin } });
const ollama = (model) => new Ollama({ host: model.origin });

for (const streamed of [false, true]) {
  test(`gemini, streamed ${streamed}: a call, its result and a text`, LIMIT, async (t) => {
    const tools = [{ functionDeclarations: [{ ...TOOL, parametersJsonSchema: SCHEMA }] }];
    const chat = gemini(await startModel(t)).chats.create({ model: "mock", config: { tools } });
    const send = async (message) => (streamed ? all(await chat.sendMessageStream({ message })) : [await chat.sendMessage({ message })]);
    const [{ id, name, args }] = (await send("tk-count")).at(-1).functionCalls;
    assert.deepEqual([name, args], [TOOL.name, ARGUMENTS]);
    const chunks = await send({ functionResponse: { id, name, response: { count: 12 } } });
    assert.equal(chunks.map(({ text }) => text).join(""), TEXT);
  });

  test(`ollama, streamed ${streamed}: a call, its result and a text`, LIMIT, async (t) => {
    const client = ollama(await startModel(t));
    const messages = [{ role: "user", content: "tk-count" }];
    const body = { model: "mock", messages, stream: streamed, tools: [{ type: "function", function: { ...TOOL, parameters: SCHEMA } }] };
    const send = async () => (streamed ? all(await client.chat(body)) : [await client.chat(body)]);
    const [{ message }] = await send();
    const { name, arguments: given } = message.tool_calls[0].function;
    assert.deepEqual([name, given], [TOOL.name, ARGUMENTS]);
    messages.push(message, { role: "tool", tool_name: name, content: "12" });
    assert.equal((await send()).map((line) => line.message.content).join(""), TEXT);
  });
}

test("gemini: models, tokens, embeddings and JSON", LIMIT, async (t) => {
  const { models } = gemini(await startModel(t));
  const body = { model: "mock", contents: "Hello." };
  assert.deepEqual((await all(await models.list())).map(({ name }) => name), ["models/mock"]);
  assert.ok((await models.countTokens(body)).totalTokens > 0);
  assert.equal((await models.embedContent({ ...body, config: { outputDimensionality: 8 } })).embeddings[0].values.length, 8);
  const config = { responseMimeType: "application/json", responseSchema: { type: "BOOLEAN" } };
  assert.equal((await models.generateContent({ ...body, config })).text, "false");
});

test("ollama: models, embeddings, JSON and errors", LIMIT, async (t) => {
  const client = ollama(await startModel(t));
  assert.deepEqual((await client.list()).models.map(({ name }) => name), ["mock"]);
  assert.ok((await client.show({ model: "mock" })).capabilities.includes("tools"));
  assert.equal((await client.embed({ model: "mock", input: ["a", "b"] })).embeddings.length, 2);
  const { message } = await client.chat({ model: "mock", format: "json", messages: [{ role: "user", content: "Hello." }] });
  assert.deepEqual(JSON.parse(message.content), { text: "Mock reply." });
  await assert.rejects(client.chat({ model: "mock", messages: [] }), /at least one message/);
});
