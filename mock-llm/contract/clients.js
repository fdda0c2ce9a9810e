// One way to hold a conversation through each official client, so that every API runs the same tests.
//
// `ask` returns the answer as { text, call, usage }, and adds it to the history in the API's own form.
// With `onFragment` it streams, and the client's own helper puts the answer together.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

import { SCHEMA, TOOL } from "./support.js";

export const openai = (model) => new OpenAI({ baseURL: model.url, apiKey: "any", maxRetries: 0 });
export const anthropic = (model) => new Anthropic({ baseURL: model.origin, apiKey: "any", maxRetries: 0 });

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

export const chat = {
  async ask(model, history, { onFragment, signal } = {}) {
    const { completions } = openai(model).chat;
    const tools = [{ type: "function", function: { ...TOOL, parameters: SCHEMA } }];
    const body = { model: "mock", messages: history, tools };
    const { choices, usage } = await (onFragment
      ? completions
          .stream({ ...body, stream_options: { include_usage: true } }, { signal })
          .on("tool_calls.function.arguments.delta", (event) => onFragment(event.arguments_delta))
          .finalChatCompletion()
      : completions.create(body, { signal }));
    const [{ message, finish_reason }] = choices;
    history.push(message);
    const call = finish_reason === "tool_calls" && message.tool_calls[0];
    return {
      text: message.content,
      call: call && { id: call.id, name: call.function.name, input: JSON.parse(call.function.arguments) },
      usage: [usage.prompt_tokens, usage.completion_tokens],
    };
  },
  result: (id, content) => ({ role: "tool", tool_call_id: id, content }),
};

export const responses = {
  async ask(model, history, { onFragment, signal } = {}) {
    const client = openai(model).responses;
    const body = { model: "mock", input: history, tools: [{ type: "function", ...TOOL, parameters: SCHEMA }] };
    const { output, usage } = await (onFragment
      ? client
          .stream(body, { signal })
          .on("response.function_call_arguments.delta", (event) => onFragment(event.delta))
          .finalResponse()
      : client.create(body, { signal }));
    history.push(...output);
    const [item] = output;
    return {
      text: item.content?.[0].text,
      call: item.type === "function_call" && { id: item.call_id, name: item.name, input: JSON.parse(item.arguments) },
      usage: [usage.input_tokens, usage.output_tokens],
    };
  },
  result: (id, text) => ({ type: "function_call_output", call_id: id, output: [{ type: "input_text", text }] }),
};

export const messages = {
  async ask(model, history, { onFragment, signal } = {}) {
    const client = anthropic(model).messages;
    const body = { model: "mock", max_tokens: 1024, messages: history, tools: [{ ...TOOL, input_schema: SCHEMA }] };
    const { content, stop_reason, usage } = await (onFragment
      ? client.stream(body, { signal }).on("inputJson", onFragment).finalMessage()
      : client.create(body, { signal }));
    history.push({ role: "assistant", content });
    const [block] = content;
    return {
      text: block.text,
      call: stop_reason === "tool_use" && block,
      usage: [usage.input_tokens, usage.output_tokens],
    };
  },
  result: (id, text) => ({
    role: "user",
    content: [{ type: "tool_result", tool_use_id: id, content: [{ type: "text", text }] }],
  }),
};
