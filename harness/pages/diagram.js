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
const PARTIES = ["harness", "model", "server", "host", "view", "network"];

/**
 * @param {HTMLElement} diagram Its data attributes name the rows and the evidence.
 * @param {Record<string, Entry>} entries
 */
export function drawDiagram(diagram, entries) {
  const evidence = new Set(diagram.dataset.evidence?.split(" "));
  const lanes = PARTIES.map((party) => element("span", "", party === "harness" ? "hostproof" : party));
  diagram.style.setProperty("--lanes", String(PARTIES.length));
  diagram.setAttribute("role", "group");
  diagram.setAttribute("aria-label", "Messages around the evidence");
  diagram.append(element("div", "lanes", ...lanes));
  let previous = Infinity;
  for (const number of diagram.dataset.rows?.split(" ") ?? []) {
    const entry = entries[number];
    if (!entry) continue;
    const skipped = entry.place - previous - 1;
    if (skipped > 0) diagram.append(element("p", "gap", `${skipped} more in journal.jsonl`));
    diagram.append(messageRow(number, entry, evidence.has(number)));
    previous = entry.place;
  }
}

/**
 * @param {string} number
 * @param {Entry} entry
 * @param {boolean} isEvidence
 */
function messageRow(number, entry, isEvidence) {
  const route = entry.from === entry.to ? `in ${entry.from}` : `${entry.from} to ${entry.to}`;
  const name = isEvidence ? `${number} evidence` : number;
  const summary = element("summary", "", element("span", "number", name), track(entry));
  summary.setAttribute("aria-label", `${name}, ${route}: ${entry.summary}`);
  const row = element("details", isEvidence ? "message evidence" : "message", summary);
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
 */
function track(entry) {
  const [from, to] = [entry.from, entry.to].map((party) => PARTIES.indexOf(party) * 2 + 2);
  const [left, right] = [Math.min(from, to), Math.max(from, to)];
  const arrow = element("span", from === to ? "arrow still" : to < from ? "arrow leftward" : "arrow");
  arrow.style.gridColumn = from === to ? `${left}` : `${left} / ${right}`;
  // Near the right edge there is more room to the left.
  const runsLeft = left > PARTIES.length + 2;
  const label = element("span", runsLeft ? "label leftward" : "label", entry.summary);
  label.style.gridColumn = runsLeft ? `1 / ${right}` : `${left} / -1`;
  return element("span", "track", label, arrow);
}
