export const WARN_FROM = 0.75;

export type Headroom = "ample" | "low" | "none";

export function headroom(used: number, bound: number): Headroom {
  if (used >= bound) return "none";
  return used >= Math.ceil(WARN_FROM * bound) ? "low" : "ample";
}

export function percentOf(used: number, bound: number): number {
  return Math.floor((used * 100) / bound);
}
