import { tmpdir } from "node:os";
import * as z from "zod";
import { parseInput } from "../../commands/fields.ts";
import { parseSetting } from "../../journal/settings.ts";
import { type Bounds, boundsIn } from "../bounds.ts";
import { type Environment, environmentOf } from "../environment.ts";
import { inScratchStore } from "../scratch.ts";
import { type Advice, advise } from "./advice.ts";
import { findSources, scan, type Scanned } from "./scan.ts";
import { runScenario, type Scenario, SCENARIO_NAMES, type ScenarioName, SCENARIOS, type Shape } from "./scenarios.ts";

export interface VolumeOptions extends Partial<Bounds> {
  /** The store whose bounds apply unless others are given. Nothing is appended to it, and it need not exist. */
  readonly dir?: string;
  readonly scenarios?: Partial<Record<ScenarioName, Partial<Shape>>>;
  /** runlog stores and folders of Brigade runs. */
  readonly scan?: readonly string[];
  readonly signal?: AbortSignal;
}

export interface VolumeReport {
  readonly environment: Environment;
  readonly bounds: Bounds;
  readonly scenarios: readonly Scenario[];
  readonly scanned?: Scanned;
  readonly advice: Advice;
}

const MAX_ATTEMPTS_IN_ALL = 100_000;

function shapeOf(name: ScenarioName, given: Partial<Shape> = {}): Shape {
  const usual = SCENARIOS[name];
  const shape = z
    .strictObject({
      seats: z.int().min(1).default(usual.seats),
      attempts: z.int().min(1).max(100).default(usual.attempts),
      pauses: z.int().min(0).max(10_000).default(usual.pauses),
    })
    .refine(
      ({ seats, attempts }) => seats * attempts <= MAX_ATTEMPTS_IN_ALL,
      `seats times attempts is over ${MAX_ATTEMPTS_IN_ALL}; lower either`,
    );
  return parseInput(shape, given, name);
}

async function chooseBounds({ dir, maxEvents, maxBytes }: VolumeOptions): Promise<Bounds> {
  const inForce = maxEvents === undefined || maxBytes === undefined ? await boundsIn(dir) : { maxEvents, maxBytes };
  return {
    maxEvents: parseSetting("journal.max_events", maxEvents ?? inForce.maxEvents),
    maxBytes: parseSetting("journal.max_bytes", maxBytes ?? inForce.maxBytes),
  };
}

/** Measures how near made-up runs, and real ones, come to the bounds, and says what to do about it. */
export async function measureVolume(options: VolumeOptions = {}): Promise<VolumeReport> {
  const { signal } = options;
  const shapes = SCENARIO_NAMES.map((name) => [name, shapeOf(name, options.scenarios?.[name])] as const);
  const sources = findSources(options.scan ?? []);
  const bounds = await chooseBounds(options);
  const scenarios: Scenario[] = [];
  await inScratchStore(tmpdir(), async (store) => {
    await store.config.set("journal.max_events", bounds.maxEvents);
    await store.config.set("journal.max_bytes", bounds.maxBytes);
    for (const [name, shape] of shapes) scenarios.push(await runScenario(store, name, shape, bounds, signal));
  });
  const scanned = sources.length > 0 ? await scan(sources, signal) : undefined;
  const advice = advise(scenarios, scanned, bounds);
  return { environment: environmentOf(tmpdir()), bounds, scenarios, scanned, advice };
}
