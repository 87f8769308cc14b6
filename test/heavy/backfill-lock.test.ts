import { writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { given, numbered, PRINT_PAGE, writeFiles } from "../fleet/backfill/support.ts";
import { until } from "../support.ts";

const [ROUNDS, RIVALS] = process.env.RUNLOG_HEAVY === "short" ? [2, 4] : [10, 16];

/** The winner's children wait for the test, so a loser that queued for the claim would never end. */
const gated = (gate) => `cat >/dev/null; until [ -e ${gate} ]; do sleep 0.05; done; ${PRINT_PAGE}`;

/** Starts the rivals together, and settles when all but one have ended. */
async function race(cli, gate) {
  const rivals = Array.from({ length: RIVALS }, () => cli(gated(gate)));
  const ended = () => rivals.filter(({ exitCode }) => exitCode !== null);
  await until(() => ended().length >= RIVALS - 1);
  return {
    winner: rivals.find(({ exitCode }) => exitCode === null),
    losers: await Promise.all(ended().map(({ done }) => done)),
  };
}

t.test(`of ${RIVALS} backfills started together one wins, and no claim outlives its holder`, async (t) => {
  const { cli, cwd, corpus, store, run, events } = await given(t, numbered(2));
  for (let round = 0; round < ROUNDS; round++) {
    writeFiles(corpus, { [`round-${round}.md`]: `Round ${round}.` });
    const gate = `gate-${round}`;
    const { winner, losers } = await race(cli, gate);
    t.strictSame(
      losers.map(({ code, json: { error } }) => [code, error.code, error.details.holder.pid]),
      Array.from({ length: RIVALS - 1 }, () => [1, "lock-busy", winner.pid]),
      `round ${round}: the others fail while the winner works, and name it`,
    );
    // Every other race is for the claim of a holder that was killed.
    const isKilled = round % 2 === 0;
    if (isKilled) winner.kill("SIGKILL");
    writeFileSync(join(cwd, gate), "");
    t.equal((await winner.done).code, isKilled ? null : 0);
  }
  const last = await run();
  t.strictSame([last.status, last.ids], ["ok", []]);
  t.equal((await events("dispatch.completed")).length, 2 + ROUNDS);
  t.strictSame(
    [(await store.runs.list({ status: "running" })).map(({ id }) => id), (await store.doctor()).status],
    [["main"], "OK"],
  );
});
