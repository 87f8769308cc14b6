import { setTimeout as sleep } from "node:timers/promises";

const SHORTEST_STREAK_MS = 100;
const LONGEST_STREAK_MS = 1600;
/** A rival needs the time to end its back-off, then to find the head, catch up and append. */
const PAUSE_MS = 20;
const PAUSE_ROUND_TRIPS = 6;

/**
 * With no lock to queue for, a busy writer would win every race, as it alone need not catch up first.
 * So it pauses after each streak of writes, and less often each time that nobody uses the pause.
 */
export class Courtesy {
  private allowedMs = SHORTEST_STREAK_MS;
  private streakFrom = 0;
  private lastWin = 0;
  private roundTripMs = 0;

  async giveWay(): Promise<void> {
    const now = performance.now();
    const pauseMs = PAUSE_MS + PAUSE_ROUND_TRIPS * this.roundTripMs;
    if (now - this.lastWin > pauseMs) this.streakFrom = now;
    if (now - this.streakFrom < this.allowedMs) return;
    await sleep(pauseMs);
    this.streakFrom = performance.now();
    this.allowedMs = Math.min(2 * this.allowedMs, LONGEST_STREAK_MS);
  }

  won(roundTripMs: number): void {
    this.lastWin = performance.now();
    this.roundTripMs += (roundTripMs - this.roundTripMs) / 8;
  }

  lost(): void {
    this.lastWin = 0;
    this.allowedMs = SHORTEST_STREAK_MS;
  }
}
