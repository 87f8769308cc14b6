import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Command, Option } from "commander";
import type { ScenarioName, Shape } from "../../../measurements/volume/scenarios.ts";
import { messageOf, refuse } from "../../../system/errors.ts";
import { action } from "../action.ts";
import { repeated, whole } from "../input.ts";
import { progressOf, tell } from "../output.ts";

interface Output {
  readonly output?: string;
}

type VolumeFlags = Output & { scan?: string[]; maxEvents?: number; maxBytes?: number } & Record<string, unknown>;

/** The plain flags shape the run that stands for the user's own fleet. */
const FLAG_PREFIXES: Record<ScenarioName, string> = {
  "roster-sized": "",
  "worst-case": "worst-",
  representative: "representative-",
};

const SHAPE_FIELDS: Record<keyof Shape, string> = {
  seats: "subagents",
  attempts: "attempts by each subagent",
  pauses: "pauses for approval",
};

const shapeOption = (scenario: string, prefix: string, [field, about]: [string, string]): Option =>
  new Option(`--${prefix}${field} <n>`, `${about} in the ${scenario} run`).argParser(whole);

function shapesFrom(flags: VolumeFlags): Record<string, Partial<Shape>> {
  const shapeOf = (scenario: string, prefix: string): Partial<Shape> =>
    Object.fromEntries(
      Object.entries(SHAPE_FIELDS).map((field) => [
        field[0],
        flags[shapeOption(scenario, prefix, field).attributeName()],
      ]),
    );
  return Object.fromEntries(Object.entries(FLAG_PREFIXES).map(([name, prefix]) => [name, shapeOf(name, prefix)]));
}

function save(file: string, report: object): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${JSON.stringify(report, null, 2)}\n`);
  } catch (error) {
    refuse("io-error", `cannot write the report to ${file} (${messageOf(error)}); name another file`);
  }
  tell(`the report is in ${file}`);
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Takes a measurement and saves it. A signal ends the process only once the scratch store is gone. */
async function take<Report extends object>(
  { output }: Output,
  measure: (signal: AbortSignal) => Promise<Report>,
): Promise<Report> {
  const stopping = new AbortController();
  const stop = (name: NodeJS.Signals): void => stopping.abort(name);
  for (const name of STOP_SIGNALS) process.on(name, stop);
  const report = await measure(stopping.signal).finally(() => {
    for (const name of STOP_SIGNALS) process.off(name, stop);
    if (stopping.signal.aborted) process.kill(process.pid, stopping.signal.reason as NodeJS.Signals);
  });
  if (output !== undefined) save(output, report);
  return report;
}

const outputOption = (): Option => new Option("--output <file>", "also write the report there, as JSON");

function volumeCommand(measure: Command): void {
  const volume = measure
    .command("volume")
    .description("see how near runs come to the bounds, and whether to change them")
    .option("--scan <dir>", "also measure the real runs in a store or a folder of Brigade runs (repeatable)", repeated)
    .option("--max-events <n>", "try this in place of the store's journal.max_events", whole)
    .option("--max-bytes <n>", "try this in place of the store's journal.max_bytes", whole);
  for (const [scenario, prefix] of Object.entries(FLAG_PREFIXES)) {
    for (const field of Object.entries(SHAPE_FIELDS)) volume.addOption(shapeOption(scenario, prefix, field));
  }
  volume.addOption(outputOption()).action(
    action<VolumeFlags>(async ({ dir, options }) => {
      const { measureVolume } = await import("../../../measurements/volume/volume.ts");
      const { renderVolume } = await import("../measure-view.ts");
      const { scan, maxEvents, maxBytes } = options;
      const scenarios = shapesFrom(options);
      const report = await take(options, (signal) =>
        measureVolume({ dir, scan, maxEvents, maxBytes, scenarios, signal }),
      );
      return { json: report, text: () => renderVolume(report) };
    }),
  );
}

function latencyCommand(measure: Command): void {
  measure
    .command("latency")
    .description("time durable appends on the store's disk, in a scratch store")
    .option("--count <n>", "how many appends (default: 1000)", whole)
    .option("--bytes <n>", "the size of the text in each (default: 100)", whole)
    .addOption(outputOption())
    .action(
      action<Output & { count?: number; bytes?: number }>(async ({ dir, options }) => {
        const { measureLatency } = await import("../../../measurements/latency.ts");
        const { renderLatency } = await import("../measure-view.ts");
        const onProgress = progressOf("appending");
        const report = await take(options, (signal) => measureLatency({ ...options, dir, signal, onProgress }));
        return { json: report, text: () => renderLatency(report) };
      }),
    );
}

export function measureCommands(program: Command): void {
  const measure = program.command("measure").description("measure run sizes against the bounds, or the disk's speed");
  volumeCommand(measure);
  latencyCommand(measure);
}
