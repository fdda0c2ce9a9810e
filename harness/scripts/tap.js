// Listens, and only listens, in the host's page and in its proxy: messages between the two reach no other witness.

/** @typedef {{ at: number, source: unknown, message: Record<string, unknown> }} Heard */

const MOST_KEPT = 2000;

/** @param {boolean} early whether this runs before the document's own scripts */
export function tap(early) {
  if (Reflect.has(window, "hostproofTap")) return;
  /** @type {Heard[]} */
  const heard = [];
  /** @type {string[]} */
  const downloads = [];
  Object.defineProperty(window, "hostproofTap", { value: { early, heard, downloads } });
  addEventListener(
    "message",
    ({ data, source }) => {
      if (typeof data?.method !== "string") return;
      const hasHtml = typeof data.params?.html === "string";
      heard.push({ at: Date.now(), source, message: { method: data.method, id: data.id, hasHtml } });
      if (heard.length > MOST_KEPT) heard.shift();
    },
    true,
  );
  // The browser tidies a file's name before it saves; this is the name that the host asked for.
  /** @type {EventTarget | undefined} */
  const navigation = Reflect.get(window, "navigation");
  navigation?.addEventListener("navigate", (event) => {
    const name = Reflect.get(event, "downloadRequest");
    if (name) downloads.push(name);
  });
}
