// Reports what the host's page posts to its frames, for a message whose frame is removed before it can arrive.
//
// A window of another origin cannot be changed, so the page is handed a stand-in for each. A page could notice that,
// which is why this is used only after the view itself has heard nothing, and is taken out again.

/** Some hosts wrap a message in envelopes of their own. */
const DEEPEST_ENVELOPE = 4;

/**
 * @param {any} value
 * @returns {Record<string, any> | undefined} the JSON-RPC message that `value` is or holds
 */
function messageIn(value, depth = 0) {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || depth > DEEPEST_ENVELOPE) return;
  if ("jsonrpc" in value) return value;
  return Object.values(value).map((part) => messageIn(part, depth + 1)).find(Boolean);
}

/**
 * @param {unknown} data
 * @param {() => boolean} isOpen whether the frame that it is sent to is still in the page
 */
function report(data, isOpen) {
  const message = messageIn(data);
  if (!message) return;
  const posted = {
    method: typeof message.method === "string" ? message.method : "",
    hasId: message.id !== undefined,
    toOpenFrame: isOpen(),
  };
  console.debug("hostproof:" + JSON.stringify({ event: "posted", ...posted }));
}

/** @type {WeakMap<Window, unknown>} */
const standIns = new WeakMap();

/** @param {Window} target */
function standInFor(target) {
  /** @param {unknown[]} args */
  function postMessage(...args) {
    report(args[0], () => !target.closed);
    Reflect.apply(target.postMessage, target, args);
  }
  /** @type {ProxyHandler<object>} */
  const forward = {
    get(_, key) {
      const value = key === "postMessage" ? postMessage : Reflect.get(target, key);
      return value === target ? standIns.get(target) : typeof value === "function" ? value.bind(target) : value;
    },
    set: (_, key, value) => Reflect.set(target, key, value),
  };
  if (!standIns.has(target)) standIns.set(target, new Proxy({}, forward));
  return standIns.get(target);
}

/** @type {(() => void)[]} */
const restorers = [];

/**
 * @param {object} prototype
 * @param {string} name
 * @param {(own: PropertyDescriptor) => PropertyDescriptor} replace
 */
function override(prototype, name, replace) {
  const own = Object.getOwnPropertyDescriptor(prototype, name) ?? {};
  Object.defineProperty(prototype, name, { ...own, ...replace(own) });
  restorers.push(() => Object.defineProperty(prototype, name, own));
}

export function wiretap() {
  const isChild = (/** @type {any} */ value) => value?.window === value && value?.parent === window && value !== window;
  /** @type {(own: PropertyDescriptor) => PropertyDescriptor} */
  const withStandIns = (own) => ({
    get() {
      const value = own.get?.call(this);
      return standIns.get(value) ?? (isChild(value) ? standInFor(value) : value);
    },
  });
  override(HTMLIFrameElement.prototype, "contentWindow", withStandIns);
  override(MessageEvent.prototype, "source", withStandIns);
  override(MessagePort.prototype, "postMessage", (own) => ({
    /** @param {unknown[]} args */
    value(...args) {
      report(args[0], () => true);
      return own.value.apply(this, args);
    },
  }));
  Reflect.set(window, "hostproofUntap", () => restorers.splice(0).forEach((restore) => restore()));
}
