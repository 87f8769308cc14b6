import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

function canonical(value) {
  if (typeof value === "bigint") return String(value);
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const keys = Object.keys(value).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`).join(",")}}`;
}

const digestOf = (value) => createHash("sha256").update(canonical(value)).digest("hex");

export const timeOf = (sequence) => new Date(Date.UTC(2026, 2, 1, 0, 0, sequence)).toISOString().replace("Z", "456Z");

/** The lines, each with its newline, of a Brigade journal of `[type, payload]` pairs. A payload may hold bigints. */
export function brigadeLines(run, facts) {
  let previous = null;
  return facts.map(([type, payload = {}], index) => {
    const sequence = index + 1;
    const request = { event_type: type, payload, idempotency_key: `fact-${sequence}` };
    const covered = {
      ...{ ...request, request_digest: digestOf(request), previous_digest: previous },
      ...{ schema: "brigade.run_event.v1", schema_version: 1, run_id: run, sequence, recorded_at: timeOf(sequence) },
    };
    previous = digestOf(covered);
    const id = `${run}-${String(sequence).padStart(6, "0")}-${previous.slice(0, 12)}`;
    return `${canonical({ ...covered, event_digest: previous, event_id: id })}\n`;
  });
}

/** Writes a journal where Brigade keeps it, and returns its path. `edit` may change the lines first. */
export function writeBrigadeJournal(runsDir, run, facts, edit = (lines) => lines) {
  const file = join(runsDir, run, "events", "lifecycle.jsonl");
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, edit(brigadeLines(run, facts)).join(""));
  return file;
}

/** The three facts of one attempt. */
export const attemptFacts = (seat, attempt, outcome) =>
  ["requested", "observed", outcome].map((step) => [`run.dispatch.${step}`, { seat, attempt, detail: step }]);
