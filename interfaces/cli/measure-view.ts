import { type Bounds, percentOfBounds, type Size } from "../../measurements/bounds.ts";
import type { Environment } from "../../measurements/environment.ts";
import type { LatencyReport } from "../../measurements/latency.ts";
import type { Scanned } from "../../measurements/volume/scan.ts";
import type { ScannedStore } from "../../measurements/volume/scan-store.ts";
import type { Scenario } from "../../measurements/volume/scenarios.ts";
import type { VolumeReport } from "../../measurements/volume/volume.ts";
import { counted } from "../../system/text.ts";
import { type Cell, size, styled, table } from "./terminal.ts";

const SHOWN_RUNS = 20;
const SHOWN_DAYS = 14;

const SIZE_HEADER = ["EVENTS", "OF BOUND", "BYTES", "OF BOUND"];

const heading = (text: string): Cell[] => ["", styled(text, "bold")];

const describeEnvironment = ({ node, platform, fileSystem, directorySync }: Environment): string =>
  `Node ${node} on ${platform}, ${fileSystem}; folders ${directorySync ? "sync" : "do not sync"}`;

function sizeCells({ events, bytes }: Size, percent: Size): Cell[] {
  return [events, `${percent.events.toFixed(1)}%`, size(bytes), `${percent.bytes.toFixed(1)}%`];
}

function renderScenarios(scenarios: readonly Scenario[]): Cell[] {
  const rows = scenarios.map((scenario) => {
    const { name, seats, attempts, pauses, percent, hitCeiling } = scenario;
    return [name, seats, attempts, pauses, ...sizeCells(scenario, percent), hitCeiling ? styled("hit", "red") : "no"];
  });
  const types = [...new Set(scenarios.flatMap(({ byType }) => Object.keys(byType)))].sort();
  return [
    ...table(rows, ["SCENARIO", "SEATS", "ATTEMPTS", "PAUSES", ...SIZE_HEADER, "CEILING"]),
    ...scenarios.flatMap(({ name, stopped }) => (stopped ? [`${name}: ${stopped.bound} refused ${stopped.at}`] : [])),
    "",
    ...table(
      types.map((type) => [type, ...scenarios.map(({ byType }) => byType[type] ?? 0)]),
      ["TYPE", ...scenarios.map(({ name }) => name.toUpperCase())],
    ),
  ];
}

function renderRuns({ runs, aggregate }: Scanned, bounds: Bounds): Cell[] {
  if (!aggregate) return ["none"];
  const largest = runs.toSorted((a, b) => b.events - a.events).slice(0, SHOWN_RUNS);
  const rows = largest.map((run) => [run.id, ...sizeCells(run, percentOfBounds(run.fullestPart, bounds))]);
  const ranks = (["p50", "p95", "max"] as const).map((rank) => [
    ...[styled(rank, "bold"), aggregate.events[rank], "", size(aggregate.bytes[rank])],
  ]);
  return [
    ...table([...rows, ...ranks], ["RUN", ...SIZE_HEADER]),
    ...runs.flatMap(({ source, tornLine }) => (tornLine ? [`${source}:${tornLine} is torn, and is not counted.`] : [])),
    ...(runs.length > SHOWN_RUNS
      ? [`These are the ${SHOWN_RUNS} largest of ${runs.length}; --json has them all.`]
      : []),
  ];
}

function renderGrowth({ dir, days, bytes, maxBytes, lostEvents }: ScannedStore): Cell[] {
  const rows = days.slice(-SHOWN_DAYS).flatMap((day) => [
    [day.day, "all", day.events, size(day.bytes)],
    ...Object.entries(day.byType)
      .sort(([, a], [, b]) => b.bytes - a.bytes)
      .map(([type, { events, bytes }]) => ["", type, events, size(bytes)]),
  ]);
  return [
    ...heading(`Growth of ${dir}, which holds ${size(bytes)} of ${size(maxBytes)}`),
    ...table(rows, ["DAY", "TYPE", "EVENTS", "BYTES"]),
    ...(days.length > SHOWN_DAYS ? [`These are the last ${SHOWN_DAYS} days; --json has them all.`] : []),
    ...(lostEvents > 0 ? [`A salvage gave up ${counted(lostEvents, "event")}, which no run's figures include.`] : []),
  ];
}

function renderScanned(scanned: Scanned, bounds: Bounds): Cell[] {
  const { stores, omitted } = scanned;
  return [
    ...[...heading("Scanned runs"), ...renderRuns(scanned, bounds), ...stores.flatMap(renderGrowth)],
    ...(omitted.length > 0 ? heading("Omitted") : []),
    ...omitted.map(({ source, reason }) => (reason.includes(source) ? reason : `${source}: ${reason}`)),
  ];
}

export function renderVolume({ environment, bounds, scenarios, scanned, advice }: VolumeReport): Cell[] {
  return [
    describeEnvironment(environment),
    `A run may hold ${counted(bounds.maxEvents, "event")} and ${size(bounds.maxBytes)} in each part.`,
    ...["", ...renderScenarios(scenarios), ...(scanned ? renderScanned(scanned, bounds) : [])],
    ...[...heading("Advice"), advice.detail],
  ];
}

export function renderLatency({ environment, folder, count, bytes, milliseconds }: LatencyReport): Cell[] {
  const ranks = ["p50", "p95", "p99", "max"] as const;
  return [
    describeEnvironment(environment),
    `${counted(count, "durable append")} of ${size(bytes)} of text, one at a time, on the disk of ${folder}`,
    "",
    ...table(
      [ranks.map((rank) => `${milliseconds[rank].toFixed(3)} ms`)],
      ranks.map((rank) => rank.toUpperCase()),
    ),
  ];
}
