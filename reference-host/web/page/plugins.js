// What the installed Agent Plugins add to a turn. The backend loads them: see reference-host/src/plugins.

import { api } from "./api.js";
/** @import { Json, Offer } from "../types.js" */

export const plugins = {
  /** @type {string[]} */
  servers: [],
  /** @type {{ name: string, description: string, body: string }[]} */
  skills: [],

  /** Asked for each turn, so that a plugin comes and goes without a reload. */
  async refresh() {
    Object.assign(plugins, await api.ask("plugins", {}));
  },

  /** The model is told what each skill is for, and reads the one that it needs. @returns {Offer[]} */
  skillOffers() {
    if (plugins.skills.length === 0) return [];
    const lines = plugins.skills.map(({ name, description }) => `- ${name}: ${description}`);
    const tool = {
      name: "read_skill",
      description: ["Gives the instructions of one of these skills:", ...lines].join("\n"),
      inputSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    };
    return [{ server: "plugins", tool, run: plugins.readSkill }];
  },

  /** @param {Json} args */
  async readSkill(args) {
    const skill = plugins.skills.find(({ name }) => name === args.name);
    if (!skill) throw new Error(`There is no skill named ${args.name}`);
    return { content: [{ type: "text", text: skill.body }] };
  },
};
