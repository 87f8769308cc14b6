import { type AgentFact, recordAgentFact } from "../../commands/agent-facts.ts";
import type { Agent } from "../../journal/events/sessions.ts";
import { requireStore } from "../../journal/manifest.ts";
import { timestamp } from "../../journal/stamps.ts";
import { leaveNote } from "../../journal/unrecorded.ts";
import { locateStore, openEngine } from "../../store/open.ts";
import { systemDisk } from "../../system/disk.ts";
import { messageOf, type Warn } from "../../system/errors.ts";
import { type Layout, layoutOf } from "../../system/layout.ts";
import { systemProcesses } from "../../system/processes.ts";
import { findAgentPid } from "./agent-process.ts";
import { factOf } from "./payload.ts";

export interface HookOptions {
  readonly dir: string | undefined;
  readonly agent: Agent | undefined;
  readonly readPayload: () => Promise<string>;
  readonly warn: Warn;
}

/** How long a hook waits in all: for its payload, the lock or a server. Agents give it as little as a second. */
const PATIENCE_MS = 600;
const WATCH_EVERY_MS = 25;

/** Several times what a busy writer keeps in memory, and still quick to fold. */
const CATCH_UP_EVENTS = 20_000;

/** Counts only time spent waiting: when a whole fleet starts at once, hooks that are slow for want of a core go on. */
function outOfPatience(): Promise<never> {
  return new Promise((_, reject) => {
    setInterval(() => {
      if (performance.nodeTiming.idleTime < PATIENCE_MS) return;
      reject(new Error(`the hook gave up after waiting ${PATIENCE_MS} ms`));
    }, WATCH_EVERY_MS).unref();
  });
}

async function recordPayload(layout: Layout, { agent, readPayload, warn }: HookOptions): Promise<void> {
  const at = timestamp(Date.now() - Math.round(process.uptime() * 1000));
  const circumstances = { at, agent, process: systemProcesses.identify(findAgentPid()) };
  const patience = outOfPatience();
  let fact: AgentFact | undefined;
  try {
    const text = await Promise.race([readPayload(), patience]);
    fact = factOf(text, { ...circumstances, parent: process.env.RUNLOG_SESSION });
    if (!fact) return;
    const setup = { dir: layout.dir, catchUpLimit: CATCH_UP_EVENTS, onWarning: warn };
    const engine = await Promise.race([openEngine(setup), patience]);
    await Promise.race([engine.execute(recordAgentFact, { fact }), patience]);
    // The fact is durable. Closing saves the views, which spares the next hook some work.
    await Promise.race([engine.close(), patience]).catch(() => undefined);
  } catch (error) {
    leaveNote(systemDisk, layout, { reason: messageOf(error), fact });
    warn(`not recorded yet: ${messageOf(error)}; \`runlog doctor\` reports it`);
  }
}

/** Records one payload, or leaves a note. It never throws, and may leave work pending: exit when it returns. */
export async function runHook(options: HookOptions): Promise<void> {
  try {
    if (process.env.RUNLOG_BACKFILL === "1") {
      // An agent reports a broken pipe if its payload is not read.
      await Promise.race([options.readPayload(), outOfPatience()]);
      return;
    }
    const layout = layoutOf(locateStore(options.dir));
    requireStore(systemDisk, layout);
    await recordPayload(layout, options);
  } catch (error) {
    options.warn(`not recorded: ${messageOf(error)}`);
  }
}
