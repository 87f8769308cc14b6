import { percentOf } from "../../journal/bounds.ts";
import type { Attempt } from "../../projections/dispatches.ts";
import type { RunReport, RunSummary } from "../../store/run-reports.ts";
import { describeProcess } from "../../system/identity.ts";
import { counted } from "../../system/text.ts";
import { bar, type Cell, duration, line, moment, size, statusWord, styled, table } from "./terminal.ts";

export function ownerCell({ owner }: RunSummary): Cell {
  if (!owner) return undefined;
  const words = { alive: undefined, dead: styled("is gone", "red"), unknown: styled("cannot be checked", "dim") };
  return line(describeProcess(owner), words[owner.liveness]);
}

export function renderRuns(runs: readonly RunSummary[]): Cell[] {
  if (runs.length === 0) return ["no runs; start one with `runlog run start`"];
  const rows = runs.map((run) => {
    const { events, bytes, maxEvents, maxBytes } = run.part;
    const full = `${Math.max(percentOf(events, maxEvents), percentOf(bytes, maxBytes))}%`;
    return [run.id, statusWord(run.status), run.events, size(run.bytes), full, moment(run.updatedAt), ownerCell(run)];
  });
  return table(rows, ["RUN", "STATUS", "EVENTS", "SIZE", "FULL", "UPDATED", "OWNER"]);
}

function attemptCell({ status, requestedAt, endedAt, error, exitCode, signal }: Attempt): Cell {
  const took = endedAt && `after ${duration(Date.parse(endedAt) - Date.parse(requestedAt))}`;
  const cause = error ?? signal ?? (exitCode === undefined ? undefined : `exit ${exitCode}`);
  return line(statusWord(status), took, cause && `(${cause})`);
}

function timeline({ milestones, approvals, dispatches }: RunReport): Cell[] {
  const entries = [
    ...milestones.map(({ seq, at, type, detail }) => ({
      seq,
      row: [moment(at), type.slice("run.".length).replace("_", " "), detail],
    })),
    ...approvals.map(({ seq, id, status, requestedAt, decidedAt, question }) => ({
      seq,
      row: [moment(requestedAt ?? decidedAt), `approval ${id}`, line(statusWord(status), question)],
    })),
    ...dispatches.map((attempt) => ({
      seq: attempt.seq,
      row: [moment(attempt.requestedAt), `dispatch ${attempt.id} #${attempt.attempt}`, attemptCell(attempt)],
    })),
  ];
  return table(entries.sort((a, b) => a.seq - b.seq).map(({ row }) => row));
}

export function renderRun(run: RunReport): Cell[] {
  const { part } = run;
  const open = run.pauses.filter(({ status }) => status === "open").map(({ id }) => id);
  const facts: Cell[][] = [
    ["phase", run.phase],
    ["owner", ownerCell(run)],
    ["pauses", open.join(", ")],
    [
      "part",
      part.number > 1 ? `${part.number}; ${counted(run.events, "event")} and ${size(run.bytes)} in all` : undefined,
    ],
    ["events", line(bar(part.events, part.maxEvents), `${part.events}/${part.maxEvents}`)],
    ["bytes", line(bar(part.bytes, part.maxBytes), `${size(part.bytes)}/${size(part.maxBytes)}`)],
  ];
  return [
    line(styled(run.id, "bold"), statusWord(run.status), run.reason && `(${run.reason})`),
    ...table(facts.filter(([, value]) => value)),
    "",
    ...timeline(run),
  ];
}
