import { useEffect, useState } from "preact/hooks";
import { get, Refusal, request } from "./api.ts";

export type Connection = "connecting" | "live" | "offline" | "locked";

const RECONNECT_MS = 1500;
const MIN_PAUSE_MS = 400;

/** A process can die with no event to say so. */
const RECHECK_MS = 10_000;

const changes = new EventTarget();

const sleep = (ms: number): Promise<void> => new Promise((wake) => setTimeout(wake, ms));

const next = (target: EventTarget, type: string, signal?: AbortSignal): Promise<unknown> =>
  new Promise((heard) => target.addEventListener(type, heard, { once: true, signal }));

async function whileHidden(): Promise<void> {
  while (document.hidden) await next(document, "visibilitychange");
}

/** A browser allows a server six connections, so a tab out of sight gives its own up. */
async function listen(report: (connection: Connection) => void): Promise<void> {
  const hidden = new AbortController();
  void next(document, "visibilitychange", hidden.signal).then(() => hidden.abort());
  try {
    const response = await request("/feed/head", hidden.signal);
    if (response.status === 401) return report("locked");
    report("live");
    const reader = response.body!.getReader();
    while (!(await reader.read()).done) changes.dispatchEvent(new Event("change"));
    report("offline");
  } catch {
    if (!hidden.signal.aborted) report("offline");
  } finally {
    hidden.abort();
  }
}

async function follow(report: (connection: Connection) => void): Promise<never> {
  for (;;) {
    await whileHidden();
    await listen(report);
    if (!document.hidden) await sleep(RECONNECT_MS);
  }
}

export function useConnection(): Connection {
  const [connection, setConnection] = useState<Connection>("connecting");
  useEffect(() => void follow(setConnection), []);
  return connection;
}

export interface Live<Data> {
  readonly data?: Data;
  readonly error?: string;
}

type Load<Data> = (path: string, signal: AbortSignal) => Promise<Data>;

interface LiveOptions<Data> {
  /** It rests this many times as long as a read took, so that watching a busy store does not slow it. */
  readonly patience?: number;
  readonly load?: Load<Data>;
  /** A new value has it read again at once. */
  readonly nudge?: number;
}

async function keepReading(read: () => Promise<void>, patience: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const round = new AbortController();
    const changed = next(changes, "change", round.signal);
    const started = performance.now();
    await read();
    const rest = sleep(Math.max(MIN_PAUSE_MS, patience * (performance.now() - started)));
    await Promise.all([rest, Promise.race([changed, sleep(RECHECK_MS)])]);
    round.abort();
    await whileHidden();
  }
}

/** What a path answers, kept up to date. The last answer stays on show while the server is away. */
export function useLive<Data>(path: string, { patience = 5, load = get, nudge }: LiveOptions<Data> = {}): Live<Data> {
  const [state, setState] = useState<Live<Data>>({});
  useEffect(() => {
    const unmounted = new AbortController();
    const { signal } = unmounted;
    const read = (): Promise<void> =>
      load(path, signal).then(
        (data) => setState({ data }),
        (error) => void (error instanceof Refusal && setState({ error: error.message })),
      );
    void keepReading(read, patience, signal);
    return () => unmounted.abort();
  }, [path, nudge]);
  return state;
}

/** The time, every second. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
