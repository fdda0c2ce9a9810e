// Listens for what goes wrong in an app's view: in its own document, and in the frames and workers that it starts.

/** @typedef {(what: string, details: Record<string, unknown>) => void} Tell */

/**
 * It is also written into workers, so it may use nothing from outside its body.
 * @param {Tell} tell
 * @param {(file: string, line: number) => string} placeOf
 */
export function troubleListeners(tell, placeOf) {
  const MOST_OF_A_KIND = 100;
  /** @type {Record<string, number>} */
  const told = {};

  /** @type {Tell} */
  function tellSome(what, details) {
    told[what] = (told[what] ?? 0) + 1;
    if (told[what] <= MOST_OF_A_KIND) tell(what, details);
  }

  /** Later, since the view's own listener may yet handle it. @param {Event} event @param {any} thrown @param {string} place */
  function onUncaught(event, thrown, place) {
    const text = String(thrown?.message === undefined || thrown instanceof Error ? thrown : thrown.message);
    setTimeout(() => event.defaultPrevented || tellSome("error", { text, place }));
  }

  /** @type {Record<string, (event: any) => void>} */
  const listeners = {
    error(event) {
      const { target, error, message, filename, lineno } = event;
      if (target.localName) {
        return tellSome("load", { element: target.localName, url: target.getAttribute("src") ?? target.getAttribute("href") });
      }
      // The browser's way of saying that it will finish a layout in the next frame.
      if (!error && message?.startsWith("ResizeObserver loop")) return;
      onUncaught(event, error ?? message, placeOf(filename, lineno));
    },
    unhandledrejection: (event) => onUncaught(event, event.reason, placeOf("", 0)),
    securitypolicyviolation({ effectiveDirective: directive, blockedURI: blocked, originalPolicy, disposition }) {
      const isOwn = blocked.startsWith(self.origin);
      if (disposition === "enforce") tellSome("violation", { directive, blocked, isOwn, policy: originalPolicy });
    },
  };
  return listeners;
}

/** @param {Record<string, (event: Event) => void>} listeners */
export function listenWith(listeners) {
  for (const [name, listener] of Object.entries(listeners)) addEventListener(name, listener, true);
}

/**
 * The console reaches the harness from any origin. It too is written into workers.
 * @param {number | null} depth How many frames deep this is. A worker has no depth.
 * @returns {Tell}
 */
export function tellByConsole(depth) {
  const { debug } = console;
  return (what, details) => debug("hostproof:" + JSON.stringify({ inner: { ...details, what, depth } }));
}

/** Runs first in every document. A page that was loaded from an address is not the view's own work. */
export function watchFrame() {
  if (window === top || !/^(about|blob|data):/.test(location.href)) return;
  let depth = 0;
  for (let outer = /** @type {Window} */ (window); outer !== top; outer = outer.parent) depth++;
  const listeners = troubleListeners(tellByConsole(depth), () => "in a frame of the view");
  listenWith(listeners);
  // Writing a document removes the listeners of its window.
  const { write } = Document.prototype;
  Document.prototype.write = function (...texts) {
    write.call(this, "");
    listenWith(listeners);
    write.apply(this, texts);
  };
}

/** Puts listeners ahead of the code of each worker that is made from a blob. */
export function watchWorkers() {
  // A worker's uncaught errors reach its document anyway.
  const listeners = `(${troubleListeners})((${tellByConsole})(null), () => "in a worker of the view")`;
  const start = `(${listenWith})({ ...${listeners}, error() {} });\n`;
  /** @type {Map<string, Blob>} */
  const blobs = new Map();
  const { createObjectURL, revokeObjectURL } = URL;
  URL.createObjectURL = (object) => {
    const url = createObjectURL(object);
    if (object instanceof Blob) blobs.set(url, object);
    return url;
  };
  URL.revokeObjectURL = (url) => {
    blobs.delete(url);
    revokeObjectURL(url);
  };
  window.Worker = new Proxy(Worker, {
    construct(inner, [url, ...rest], outer) {
      const code = blobs.get(String(url));
      const watched = code ? createObjectURL(new Blob([start, code], { type: code.type })) : url;
      return Reflect.construct(inner, [watched, ...rest], outer);
    },
  });
}
