// Draws journal entries as a sequence diagram. Each row is a <details>, so the keyboard can open it.

import { element } from "./dom.js";

/**
 * @typedef {object} Entry
 * @property {number} place Its position among its scenario's entries.
 * @property {number} at Milliseconds since the run began.
 * @property {string} kind
 * @property {string} from
 * @property {string} to
 * @property {string} source
 * @property {string} summary
 * @property {unknown} data
 */

/** In this order the host stands beside the parties that it talks to most. */
const PARTIES = ["harness", "model", "server", "host", "view", "browser", "network"];

/**
 * @param {HTMLElement} diagram Its data attributes name the rows and the evidence.
 * @param {Record<string, Entry>} entries
 */
export function drawDiagram(diagram, entries) {
  const evidence = new Set(diagram.dataset.evidence?.split(" "));
  const numbers = (diagram.dataset.rows?.split(" ") ?? []).filter((number) => number in entries);
  const takesPart = (/** @type {string} */ party) =>
    numbers.some((number) => entries[number].from === party || entries[number].to === party);
  const parties = PARTIES.filter(takesPart);
  diagram.style.setProperty("--lanes", String(parties.length));
  diagram.setAttribute("role", "group");
  diagram.setAttribute("aria-label", "Messages around the evidence");
  diagram.append(element("div", "lanes", ...parties.map((party) => element("span", "", nameOf(party)))));
  let previous = Infinity;
  for (const number of numbers) {
    const entry = entries[number];
    const skipped = entry.place - previous - 1;
    if (skipped > 0) diagram.append(element("p", "gap", `${skipped} more in journal.jsonl`));
    diagram.append(messageRow(number, entry, evidence.has(number), parties));
    previous = entry.place;
  }
}

/** @param {string} party */
function nameOf(party) {
  return { harness: "hostproof", browser: "browser itself" }[party] ?? party;
}

/**
 * @param {string} number
 * @param {Entry} entry
 * @param {boolean} isEvidence
 * @param {string[]} parties
 */
function messageRow(number, entry, isEvidence, parties) {
  const [from, to] = [entry.from, entry.to].map(nameOf);
  const route = from === to ? `in ${from}` : `${from} to ${to}`;
  const name = isEvidence ? `${number} evidence` : number;
  // Where there is no room for lanes, the style sheet shows the route in words.
  const parts = [element("span", "number", name), element("span", "route", route), track(entry, parties)];
  const summary = element("summary", "", ...parts);
  summary.setAttribute("aria-label", `${name}, ${route}: ${entry.summary}`);
  const row = element("details", isEvidence ? "message evidence" : "message", summary);
  row.dataset.from = entry.from;
  const fill = () => {
    const facts = [entry.kind, route, entry.source, `at ${(entry.at / 1000).toFixed(3)} s`].filter(Boolean);
    const data = entry.data === null ? "" : `\n${JSON.stringify(entry.data, null, 2)}`;
    const text = element("pre", "", entry.summary + data);
    row.append(element("div", "payload", element("p", "", facts.join(" · ")), text));
  };
  row.addEventListener("toggle", fill, { once: true });
  return row;
}

/**
 * An arrow between two lifelines, or a dot on one, with a label that may run on past it.
 * @param {Entry} entry
 * @param {string[]} parties
 */
function track(entry, parties) {
  const [from, to] = [entry.from, entry.to].map((party) => parties.indexOf(party) * 2 + 2);
  const [left, right] = [Math.min(from, to), Math.max(from, to)];
  const arrow = element("span", from === to ? "arrow still" : to < from ? "arrow leftward" : "arrow");
  arrow.style.gridColumn = from === to ? `${left}` : `${left} / ${right}`;
  // The label starts at one end of the arrow, and runs to the side that has more room.
  const runsLeft = right - 1 > parties.length * 2 + 1 - left;
  const label = element("span", runsLeft ? "label leftward" : "label", entry.summary);
  label.style.gridColumn = runsLeft ? `1 / ${right}` : `${left} / -1`;
  return element("span", "track", label, arrow);
}
