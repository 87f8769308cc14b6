import type { Transcript } from "../../journal/events/dispatches.ts";
import type { PageReceipt } from "../../store/pages/placing.ts";
import { messageOf } from "../../system/errors.ts";

export interface Task {
  /** The prompt and then the chunk: what a command gets on stdin. */
  readonly input: string;
  /** The chunk alone, masked. */
  readonly text: string;
  readonly transcript: Transcript;
  readonly run: string;
  readonly dispatch: string;
  /** Aborts on a timeout, and when the backfill is stopped. */
  readonly signal: AbortSignal;
  /** Stores a page under this dispatch. The receipt has the slug that it got. */
  readonly put: (slug: string, content: string) => Promise<PageReceipt>;
}

/** Returns a page or "SKIP", or puts its pages. An error with `exitCode: 75` reports an outage. */
export type Agent = (task: Task) => string | void | Promise<string | void>;

/** How a call ended: well, unless it has an `error`. */
export interface Answer {
  readonly output: string;
  readonly error?: string;
  readonly exitCode?: number;
  readonly signal?: string;
  readonly stderr?: string;
  /** The task's signal aborted before it was done. */
  readonly wasCutShort?: boolean;
}

/** Makes one call. The subagent gets its input only once `started` has put it in the journal. */
export type Caller = (task: Task, started: (pid?: number) => Promise<unknown>) => Promise<Answer>;

async function answerOf(agent: Agent, task: Task): Promise<Answer> {
  try {
    const output: unknown = (await agent(task)) ?? "";
    return typeof output === "string" ? { output } : { output: "", error: "the agent must return text, or nothing" };
  } catch (error) {
    const exitCode = (error as { exitCode?: number } | undefined)?.exitCode;
    return { output: "", error: messageOf(error), exitCode: Number.isSafeInteger(exitCode) ? exitCode : undefined };
  }
}

/** A function cannot be killed, so one that ignores its signal is left behind. */
export function functionCaller(agent: Agent): Caller {
  return async (task, started) => {
    await started();
    return new Promise((resolve) => {
      const cutShort = (): void => resolve({ output: "", wasCutShort: true });
      if (task.signal.aborted) return cutShort();
      task.signal.addEventListener("abort", cutShort);
      void answerOf(agent, task).then(resolve);
    });
  };
}
