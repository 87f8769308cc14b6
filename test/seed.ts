/** Fixed, so that a failure repeats. RUNLOG_SEED tries another. */
export const SEED = Number(process.env.RUNLOG_SEED ?? 1);

/** Numbers from 0 up to 1, by a linear congruential generator. */
export function seededRandom(seed = SEED) {
  let state = seed;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}
