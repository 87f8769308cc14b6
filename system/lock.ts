import type { Disk, File } from "./disk.ts";
import { refuse } from "./errors.ts";

export const DEFAULT_LOCK_WAIT_MS = 10_000;

/** Most holders let go within one sync, far sooner than a timer can fire. */
const SPIN_MS = 2;
/** A turnstile that stays shut this long has a stalled holder, and is passed by for `BYPASS_MS`. */
const TURNSTILE_PATIENCE_MS = 200;
const BYPASS_MS = 1000;

/** Asks until the answer is yes or the time is up. */
export async function poll(attempt: () => boolean, waitMs: number, spinMs = 0): Promise<boolean> {
  const started = Date.now();
  while (!attempt()) {
    const waited = Date.now() - started;
    if (waited >= waitMs) return false;
    await new Promise((next) => (waited < spinMs ? setImmediate(next) : setTimeout(next, 1)));
  }
  return true;
}

export function refuseAsBusy(path: string, waitMs: number): never {
  refuse(
    "store-busy",
    `another process has held ${path} for ${waitMs} ms; nothing was written. Try again, or resume or end that process`,
    { path, waitMs },
  );
}

/** A lock on whichever file is at a path: one that was deleted or replaced excludes nobody. */
export class LockFile {
  private opened: { file: File; ino: number } | undefined;
  private held = false;

  constructor(
    private readonly disk: Disk,
    readonly path: string,
  ) {}

  get file(): File {
    if (!this.opened) {
      const file = this.disk.open(this.path, "create");
      this.opened = { file, ino: file.stat().ino };
    }
    return this.opened.file;
  }

  tryAcquire(): boolean {
    while (!this.held && this.file.tryLock()) {
      try {
        this.held = this.disk.stat(this.path)?.ino === this.opened?.ino;
      } finally {
        if (!this.held) this.closeFile();
      }
      if (this.held) return true;
    }
    return false;
  }

  release(): void {
    this.held = false;
    this.opened?.file.unlock();
  }

  close(): void {
    this.closeFile();
  }

  private closeFile(): void {
    this.opened?.file.close();
    this.opened = undefined;
    this.held = false;
  }
}

/** Runs occasional work under a lock of its own. */
export async function withLock<T>(
  disk: Disk,
  path: string,
  work: () => T | Promise<T>,
  waitMs = DEFAULT_LOCK_WAIT_MS,
): Promise<T> {
  const lock = new FairLock(disk, path);
  try {
    await lock.acquire(waitMs);
    return await work();
  } finally {
    lock.close();
  }
}

/**
 * A lock that a busy holder cannot keep to itself. A waiter holds a second lock, the turnstile,
 * which the holder must pass before its next turn.
 */
export class FairLock extends LockFile {
  private turnstile: File | undefined;
  private bypassUntil = 0;
  private passedAt = 0;

  constructor(
    private readonly files: Disk,
    path: string,
  ) {
    super(files, path);
  }

  /** Takes the lock at once, unless it is held or someone is waiting for it. */
  tryAcquireInTurn(): boolean {
    const now = Date.now();
    // A waiter loses a millisecond at most, and a busy writer saves two system calls on most turns.
    if (now !== this.passedAt) {
      if (!this.gate().tryLock()) return false;
      this.gate().unlock();
      this.passedAt = now;
    }
    return this.tryAcquire();
  }

  async acquire(waitMs: number): Promise<void> {
    const started = Date.now();
    const bypassing = started < this.bypassUntil;
    const queued = await poll(() => this.gate().tryLock(), bypassing ? 0 : Math.min(waitMs, TURNSTILE_PATIENCE_MS));
    if (!queued && !bypassing) this.bypassUntil = Date.now() + BYPASS_MS;
    try {
      const left = waitMs - (Date.now() - started);
      if (!(await poll(() => this.tryAcquire(), left, queued ? SPIN_MS : 0))) refuseAsBusy(this.path, waitMs);
      this.passedAt = Date.now();
    } finally {
      if (queued) this.turnstile?.unlock();
    }
  }

  override close(): void {
    super.close();
    this.turnstile?.close();
    this.turnstile = undefined;
  }

  private gate(): File {
    return (this.turnstile ??= this.files.open(`${this.path}.turnstile`, "create"));
  }
}
