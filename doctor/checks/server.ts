import type { Engine } from "../../commands/engine.ts";
import { ServerLog } from "../../journal/servers/server-log.ts";
import { totalsOf } from "../../projections/store.ts";
import { codeOf, messageOf } from "../../system/errors.ts";
import { shellWord } from "../../system/text.ts";
import type { Check } from "../check.ts";

/** Beyond this, the next command on this machine has a noticeable wait. */
const MAX_LAG_EVENTS = 10_000;

const FIX_BY_CODE: Partial<Record<string, string>> = {
  "log-unreachable": "mend what the detail names; if the server has a new address, `runlog init --journal URL`",
  "foreign-log": "runlog init --journal URL",
  "store-busy": "finish `runlog migrate`",
};

const isShared = ({ log }: Engine): boolean => log instanceof ServerLog;

export const serverAnswers: Check = {
  name: "journal: server",
  healthy: "the server answers, and holds this folder's log",
  appliesTo: isShared,
  isVital: true,
  async examine({ engine }) {
    const log = engine.log as ServerLog;
    try {
      await log.head();
    } catch (error) {
      const fix = FIX_BY_CODE[codeOf(error) ?? ""];
      if (fix) return [{ status: "FAIL", detail: `${messageOf(error)}. Nothing else was checked`, fix }];
      // The server has answered, and damage is the next check's to report.
      if (codeOf(error) !== "corrupt") throw error;
    }
    const unsafe = await log.ask(async (server) => server.unsafeSettings?.());
    return (unsafe ?? []).map((setting) => ({
      status: "WARN",
      detail: `the server runs with ${setting}, so a power loss may take acknowledged events`,
      fix: "change that setting on the server",
    }));
  },
};

export const localLag: Check = {
  name: "views: lag",
  healthy: `this machine is within ${MAX_LAG_EVENTS} events of the shared log`,
  appliesTo: isShared,
  examine: ({ engine: { views }, read }) =>
    read(() => {
      const isOnDisk = views.file.database!.ino !== undefined;
      const lag = views.head.position - (isOnDisk ? views.folds[0]!.stored.position : 0);
      if (lag <= MAX_LAG_EVENTS) return [];
      return [{ status: "WARN", detail: `this machine is ${lag} events behind the shared log`, fix: "runlog recover" }];
    }),
};

export const notSealed: Check = {
  name: "journal: moved",
  async examine({ engine }) {
    // Why the views cannot be read is for other checks to say.
    const to = await engine.read((state) => totalsOf(state).movedTo).catch(() => undefined);
    if (to === undefined) return [];
    const fix = to.startsWith("file:")
      ? "in that folder, `runlog migrate --to files`; in any other, wait until the log is on a server and migrate there"
      : `runlog migrate --to ${shellWord(to)}`;
    return [{ status: "FAIL", detail: `this log is sealed, and takes no writes: it moved to ${to}`, fix }];
  },
};
