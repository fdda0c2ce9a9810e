// The tools whose views the user can open without the model.

import { settings } from "./api.js";
import { part } from "./dom.js";
import { servers } from "./servers.js";
/** @import { Tool } from "../types.js" */

export const entrypoints = {
  /** An entry of another type than `global` is ignored. @param {Tool} tool */
  isEntry(tool) {
    const declared = tool._meta?.ui?.entrypoints;
    return Array.isArray(declared) && declared.some((entry) => entry?.type === "global");
  },

  /** The tool is called with no arguments. @param {string} server @param {Tool} tool */
  command: (server, tool) => `/call ${server} ${tool.name}`,

  /** @param {(command: string) => unknown} run */
  async show(run) {
    const ofServers = settings.servers.map(async (server) =>
      (await servers.refresh(server).catch(() => [])).filter(entrypoints.isEntry).map((tool) =>
        Object.assign(document.createElement("button"), {
          name: tool.name,
          textContent: tool.title ?? tool.name,
          onclick: () => run(entrypoints.command(server, tool)),
        }),
      ),
    );
    part(document, "#apps").replaceChildren(...(await Promise.all(ofServers)).flat());
  },
};
