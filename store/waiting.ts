import type { Engine } from "../commands/engine.ts";
import type { State } from "../projections/projection.ts";
import { refuse } from "../system/errors.ts";

export interface WaitOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** Asks the views again after each write, by any process, until they give an answer. */
export async function waitFor<T>(
  engine: Engine,
  what: string,
  query: (state: State) => T | undefined,
  { timeoutMs, signal }: WaitOptions = {},
): Promise<T> {
  const timeout = new AbortController();
  const timer =
    timeoutMs === undefined ? undefined : setTimeout(() => timeout.abort(), Math.min(timeoutMs, 2 ** 31 - 1));
  const ended = AbortSignal.any([engine.signal, timeout.signal, ...(signal ? [signal] : [])]);
  try {
    for (;;) {
      const [answer, position] = await engine.read((state) => [query(state), engine.views.head.position] as const);
      if (answer !== undefined) return answer;
      signal?.throwIfAborted();
      if (timeout.signal.aborted) refuse("timed-out", `gave up waiting for ${what} after ${timeoutMs} ms; wait again`);
      await engine.log.changed(position, ended);
    }
  } finally {
    clearTimeout(timer);
  }
}
