// Records a view's messages from inside the view, in a host whose own code we cannot wrap.

/** @import { Tell } from "./troubles.js" */

/** @param {Tell} tell */
export function overhear(tell) {
  const host = parent;
  /** @param {unknown[]} args */
  function postMessage(...args) {
    // A host may add scripts of its own to the view, and what they post is not the view's.
    if (Object(args[0]).jsonrpc) tell("out", { message: args[0] });
    Reflect.apply(host.postMessage, host, args);
  }
  // A window of another origin cannot be changed, so the view is handed a stand-in.
  const standIn = new Proxy({}, { get: (_, key) => (key === "postMessage" ? postMessage : Reflect.get(host, key)) });
  Reflect.set(window, "parent", standIn);
  const source = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "source");
  Object.defineProperty(MessageEvent.prototype, "source", {
    ...source,
    get() {
      const sender = source?.get?.call(this);
      return sender === host ? standIn : sender;
    },
  });
  addEventListener("message", ({ data }) => data?.jsonrpc && tell("in", { message: data }), true);
}
