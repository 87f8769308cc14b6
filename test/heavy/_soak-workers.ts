// The programs that the soak kills. Each prints a line for every turn, and goes on for ever.

const loop = (turn) => `
  const { writeSync } = await import("node:fs");
  const [dir, name, first] = args;
  const store = await runlog.openStore({ dir, lockWaitMs: 120_000, onWarning() {} });
  const acknowledge = (key, { position }) => writeSync(1, JSON.stringify({ key, position }) + "\\n");
  for (let turn = first; ; turn++) {
    const key = name + "/" + turn;
    ${turn}
  }`;

export const PARTS = 3;

/** It starts by sending again the last command that its forerunner had acknowledged, and the one that was in doubt. */
export const APPENDER = loop(`
  const filler = "x".repeat(turn % 100 === 0 ? 100_000 : 10);
  const events = Array.from({ length: ${PARTS} }, () => ({ type: "x.part", data: { key, filler } }));
  acknowledge(key, await store.main.appendAll(events, { key }));`);

/** Two of these put the same few pages. */
export const PAGE_WRITER = loop(`
  acknowledge(key, await store.pages.put({ slug: "page-" + (turn % 7), content: "By " + key, key }));`);

/** It dies with a run and a dispatch open, which gives recovery something to settle. */
export const ORCHESTRATOR = loop(`
  globalThis.run ??= await store.runs.start({ onFull: "continue" });
  const dispatch = await run.dispatch(key);
  acknowledge(key, await dispatch.complete({ key }));`);

export const RECOVERER = loop(`
  const { failures } = await store.recover();
  if (failures.length > 0) throw new Error(JSON.stringify(failures));
  writeSync(1, "{}\\n");
  if (first % 3 === 1) await store.rebuild();
  if (first % 3 === 2) {
    await store.pages.put({ slug: "secret", content: "Known to " + process.pid });
    await store.pages.purge("secret");
  }`);
