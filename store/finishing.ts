import type * as z from "zod";
import type { Receipt } from "../commands/command.ts";
import { interruptDispatch } from "../commands/dispatches.ts";
import type { Engine } from "../commands/engine.ts";
import { finishRun } from "../commands/runs.ts";
import { openAttempts } from "../projections/dispatches.ts";
import { RunlogError } from "../system/errors.ts";

/** Finishes a run. Open dispatches too many to give up in that one command are given up before it. */
export async function finish(
  engine: Engine,
  input: z.input<typeof finishRun.input> & { run: string },
): Promise<Receipt> {
  try {
    return await engine.execute(finishRun, input);
  } catch (error) {
    const isOversized = error instanceof RunlogError && error.code === "too-large" && "bytes" in error.details;
    if (!isOversized) throw error;
  }
  const { run, status } = input;
  const open = await engine.read((state) => openAttempts(state, run));
  // One that ends by itself meanwhile is refused here, and keeps its outcome.
  await Promise.allSettled(
    open.map(({ id, attempt }) =>
      engine.execute(interruptDispatch, { run, dispatchId: id, attempt, reason: `run ${status}` }),
    ),
  );
  // The expected seq held for the first try, and these interruptions have moved it.
  return engine.execute(finishRun, { ...input, expectedSeq: undefined });
}
